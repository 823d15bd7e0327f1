//! Which of head's tests to try on the base's code, and the label that each earns.

use std::collections::{BTreeSet, HashMap, HashSet};

use devgate_guard::{ChangedTest, Language, Side, SourceTest};
use devgate_model::check::{TestOutcome, TestResult};
use devgate_model::proof::{Proof, TestProof};
use devgate_runners::Selection;

use super::observation::{Observation, Seen};
use super::{Change, Function, Plan, has_passed, ids, results};
use crate::Suite;
use crate::cause::Gap;
use crate::identity::{has_name, is_result_of, likely_files, may_hold};
use crate::sources::Commit;
use crate::syntax::split_path;

/// One check's tests that the change wrote or edited.
pub struct Candidates<'a> {
    change: Change<'a>,
    suite: &'a Suite<'a>,
    /// By id, with the source that the guard saw change.
    written: HashMap<&'a str, &'a ChangedTest>,
    /// New ids with no changed source: cases, generated tests, other languages.
    arrived: HashSet<&'a str>,
}

impl<'a> Candidates<'a> {
    pub fn of(change: Change<'a>, suite: &'a Suite<'a>) -> Self {
        let head = results(suite.head);
        let mut written = HashMap::new();
        for test in &change.analysis.tests {
            written.extend(results_of(change, test, head).iter().map(|r| (r.id.as_str(), test)));
        }
        let base = suite.base.map(results).unwrap_or_default();
        let (base_ids, head_ids) = (ids(base), ids(head));
        let gone = base.iter().filter(|test| !head_ids.contains(test.id.as_str()));
        let moved: HashSet<_> = gone
            .map(|test| test.path.last())
            .filter(|_| !change.analysis.only_adds_tests)
            .collect();
        let old_functions: HashSet<_> = base.iter().map(|test| (&test.file, &test.path)).collect();
        let is_arrival = |test: &&TestResult| {
            let is_case = old_functions.contains(&(&test.file, &test.path));
            let is_unread = || {
                !moved.contains(&test.path.last())
                    && change.sources.locate(Commit::Head, test).is_none()
            };
            !base_ids.contains(test.id.as_str())
                && !written.contains_key(test.id.as_str())
                && (is_case || is_unread())
        };
        let is_comparable =
            suite.base.is_some_and(|base| base.tests.as_ref().is_some_and(|t| t.complete));
        let arrived =
            head.iter().filter(|test| is_comparable && has_passed(test)).filter(is_arrival);
        let arrived =
            arrived.filter(|test| !is_doctest(change, test)).map(|t| t.id.as_str()).collect();
        Self { change, suite, written, arrived }
    }

    /// `None` when no run could add to what is known.
    pub fn plan(&self) -> Option<Plan<'a>> {
        let (change, reference) = (self.change, results(self.suite.head));
        let listed: Vec<_> = self.listed().filter(|test| has_passed(test)).collect();
        let wanted: Vec<_> = listed.iter().copied().filter(|t| !self.is_in_new_module(t)).collect();
        let changed = || change.sources.all_changed(Commit::Head).map(|version| &version.path);
        let holds_tests = |file: &&String| reference.iter().any(|test| may_hold(file, test));
        let edited_files = changed().filter(|file| change.sources.side(file) == Side::Test);
        let own_files = wanted.iter().map(|test| change.sources.place(Commit::Head, test).0);
        let files: BTreeSet<_> = edited_files
            .filter(|file| {
                !change.analysis.only_adds_tests || listed.is_empty() || change.is_opaque(file)
            })
            .filter(holds_tests)
            .cloned()
            .chain(own_files.filter(|file| !file.is_empty()))
            .collect();
        // Any test may read a fixture. One that comes with new tests is taken to be theirs.
        let is_shared = |file: &&String| {
            let is_edit = change.sources.changed(Commit::Base, file).is_some();
            change.is_opaque(file)
                && (listed.is_empty() || (is_edit && !change.analysis.only_adds_tests))
        };
        let selection =
            if changed().any(|file| is_shared(&file)) || (files.is_empty() && !wanted.is_empty()) {
                Selection::All
            } else if files.is_empty() {
                return None;
            } else {
                Selection::Files(files.into_iter().collect())
            };
        let check = self.suite.trial_check();
        (!reference.is_empty()).then_some(Plan { check, selection, reference, wanted })
    }

    /// With no `observation`, the base's code under these tests is head's.
    pub fn label(&self, observation: Option<&Observation>, gap: &Gap<'_>) -> Vec<TestProof> {
        let see = |test: &TestResult| match observation {
            _ if self.is_in_new_module(test) => Seen::Lacks("its module is new".into()),
            Some(observation) => observation.see(test, gap),
            None => Seen::Passed,
        };
        let bystanders =
            observation.map(|seen| self.failing_bystanders(seen, gap)).unwrap_or_default();
        let is_broken = observation.is_some_and(|seen| !seen.passed_any())
            && bystanders.iter().any(|test| !self.may_be_edited(test));
        let is_shown = |test: &&TestResult| {
            self.written.contains_key(test.id.as_str()) || !matches!(see(test), Seen::Absent(_))
        };
        // A test that passed on the base and fails there now was edited through what it reads.
        let indirect = bystanders
            .into_iter()
            .filter(|test| !is_broken && matches!(see(test), Seen::Failed(_)));
        let functions =
            self.change.functions(Commit::Head, self.listed().filter(is_shown).chain(indirect));
        let verdict = |test: &TestResult| match test.outcome {
            TestOutcome::Passed if is_broken => (
                Proof::Unknown,
                "unchanged tests fail on the base's code too, and none passes".into(),
            ),
            TestOutcome::Passed => label_of(see(test)),
            TestOutcome::Skipped => (Proof::Unknown, "is skipped on head".into()),
            TestOutcome::Flaky => (Proof::Unknown, "is flaky on head".into()),
            TestOutcome::Failed | TestOutcome::NotLoaded => {
                (Proof::Unknown, "fails on head".into())
            }
        };
        functions.iter().map(|function| self.proof(function, verdict)).collect()
    }

    pub fn includes(&self, test: &ChangedTest) -> bool {
        // A title that is computed hides the tie between a test and its results.
        let is_untied = |result: &TestResult| {
            result.file.as_ref() == Some(&test.file)
                && matches!(
                    Language::of(&test.file),
                    Some(Language::JavaScript | Language::TypeScript)
                )
                && self.change.sources.locate(Commit::Head, result).is_none()
        };
        self.written.values().any(|written| *written == test)
            || results(self.suite.head).iter().any(is_untied)
    }

    fn listed(&self) -> impl Iterator<Item = &'a TestResult> {
        results(self.suite.head).iter().filter(|test| self.is_listed(test))
    }

    fn is_listed(&self, test: &TestResult) -> bool {
        self.written.contains_key(test.id.as_str()) || self.arrived.contains(test.id.as_str())
    }

    /// Tests that seem unchanged, pass on both commits, and fail for no missing name in red.
    fn failing_bystanders(&self, observation: &Observation, gap: &Gap<'_>) -> Vec<&'a TestResult> {
        let base = self.suite.base.map(results).unwrap_or_default();
        let sound: HashSet<_> =
            base.iter().filter(|t| has_passed(t)).map(|t| t.id.as_str()).collect();
        let head = results(self.suite.head).iter();
        head.filter(|test| {
            has_passed(test) && sound.contains(test.id.as_str()) && !self.is_listed(test)
        })
        .filter(|test| observation.has_failed(test))
        .filter(|test| matches!(observation.see(test, gap), Seen::Failed(_)))
        .collect()
    }

    /// Whether data changed that the guard cannot tie to a test, or this test's own file with no
    /// other test to account for it.
    fn may_be_edited(&self, test: &TestResult) -> bool {
        let is_accounted_for =
            |file| self.change.analysis.tests.iter().any(|other| other.file == file);
        self.change.sources.all_changed(Commit::Head).any(|version| {
            let file = version.path.as_str();
            (self.change.is_opaque(file) && !is_setting(file))
                || (may_hold(file, test) && !is_accounted_for(file))
        })
    }

    /// A test with nothing to be built against: the base lacks its Go package, or its Rust module
    /// or crate.
    fn is_in_new_module(&self, test: &TestResult) -> bool {
        let Some(root) = test.file.as_deref() else { return false };
        let sources = self.change.sources;
        let is_absent = |file: &String| sources.text(Commit::Base, file).is_none();
        if !root.ends_with(".rs") {
            let is_code = |file: &str| file.ends_with(".go") && !file.ends_with("_test.go");
            let changed = |commit| {
                sources.all_changed(commit).any(|v| is_code(&v.path) && may_hold(&v.path, test))
            };
            return changed(Commit::Head)
                && !changed(Commit::Base)
                && sources.go_files(test).all(|file| !is_code(&file) || is_absent(&file));
        }
        let modules = likely_files(test);
        let mut added = sources.changes.iter().filter(|change| change.old.is_none());
        added.any(|change| match (sources.side(change.path()), split_path(change.path())) {
            // `a.rs` may only have become `a/mod.rs`.
            (Side::Code, _) => modules[1..].chunks(2).chain([&modules[..1]]).any(|spellings| {
                spellings.iter().any(|file| file == change.path())
                    && spellings.iter().all(is_absent)
            }),
            (Side::Manifest, (folder, "Cargo.toml")) => root.starts_with(&format!("{folder}/")),
            _ => false,
        })
    }

    fn proof(
        &self,
        function: &Function<'_>,
        verdict: impl Fn(&TestResult) -> (Proof, String),
    ) -> TestProof {
        let mut verdicts: Vec<_> =
            function.cases.iter().map(|case| (case.id == function.id, verdict(case))).collect();
        // A parent's result only sums up those of its subtests, unless it fails on its own.
        let cases = || verdicts.iter().filter(|(is_parent, _)| !is_parent);
        let all_pass = verdicts.iter().all(|(_, (proof, _))| *proof == Proof::NotRed);
        if cases().any(|(_, (proof, _))| all_pass || matches!(proof, Proof::Proven | Proof::NewApi))
        {
            verdicts.retain(|(is_parent, _)| !is_parent);
        }
        let strongest = [Proof::Proven, Proof::NewApi, Proof::Unknown, Proof::NotRed]
            .into_iter()
            .find_map(|label| {
                verdicts.iter().map(|(_, verdict)| verdict).find(|(proof, _)| *proof == label)
            });
        let (proof, mut detail) = strongest.cloned().unwrap_or((Proof::Unknown, String::new()));
        if verdicts.len() > 1 {
            let alike = verdicts.iter().filter(|(_, (other, _))| *other == proof).count();
            detail = format!("{alike} of {} cases: {detail}", verdicts.len());
        }
        let source = function.cases.iter().find_map(|case| self.written.get(case.id.as_str()));
        let asserts = source.is_none_or(|source| source.asserts);
        if proof == Proof::NewApi && !asserts {
            detail.push_str("; it asserts nothing");
        }
        let counts = proof == Proof::Proven || (proof == Proof::NewApi && asserts);
        let file = source.map_or(&function.file, |source| &source.file).clone();
        TestProof { id: function.id.clone(), file, proof, detail, counts }
    }
}

/// The label of a test that is in the source and that no check ran.
pub fn not_run(test: &ChangedTest) -> TestProof {
    TestProof {
        id: format!("{}::{}", test.file, test.path.join("::")),
        file: test.file.clone(),
        proof: Proof::Unknown,
        detail: "did not run on head".into(),
        counts: false,
    }
}

fn label_of(seen: Seen) -> (Proof, String) {
    match seen {
        Seen::Passed => (Proof::NotRed, "passes on the base's code too".into()),
        Seen::Failed(why) if why.is_empty() => (Proof::Proven, "fails on the base's code".into()),
        Seen::Failed(why) => (Proof::Proven, why),
        Seen::Lacks(why) | Seen::FailsToLoad(why) => (Proof::NewApi, why),
        Seen::Flaky => (Proof::Unknown, "is flaky on the base's code".into()),
        Seen::Absent(why) | Seen::Unclear(why) => {
            (Proof::Unknown, format!("on the base's code it {why}"))
        }
    }
}

fn results_of<'r>(
    change: Change<'_>,
    test: &ChangedTest,
    head: &'r [TestResult],
) -> Vec<&'r TestResult> {
    let is_heir = |result: &TestResult| {
        test.path.last().is_some_and(|name| has_name(name, result))
            && !test.file.ends_with(".go")
            && change.sources.locate(Commit::Head, result).is_none()
    };
    let is_result = |result: &&TestResult| {
        let is_nearest = |(_, source): (String, SourceTest)| source.path == test.path;
        is_result_of(&test.file, &test.path, result)
            && change.sources.locate(Commit::Head, result).is_none_or(is_nearest)
    };
    let is_direct = head.iter().any(|result| is_result(&result));
    let inherits =
        |result: &TestResult| (!is_direct || may_hold(&test.file, result)) && is_heir(result);
    head.iter().filter(|result| is_result(result) || inherits(result)).collect()
}

/// Doctests stay with the code, so a mixed tree says nothing about them.
pub fn is_doctest(change: Change<'_>, test: &TestResult) -> bool {
    test.file.as_deref().is_some_and(|file| match file.rsplit('.').next() {
        Some("rs" | "md") => test.id.contains(" - "),
        Some("py") => change.sources.side(file) == Side::Code,
        _ => false,
    })
}

fn is_setting(file: &str) -> bool {
    let name = split_path(file).1;
    name.starts_with('.') || name.ends_with(".ini") || name.contains(".config.")
}
