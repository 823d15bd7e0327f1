//! The label that each candidate earns on the base's code.

use std::collections::HashSet;

use devgate_guard::ChangedTest;
use devgate_lang::Language;
use devgate_lang::paths::{is_prose, is_runner_settings, stem};
use devgate_model::change::Side;
use devgate_model::check::{TestOutcome, TestResult};
use devgate_model::proof::{Proof, TestProof};

use super::candidates::{Candidates, may_be_edited};
use super::observation::{Observation, Seen};
use super::{Change, Function, Suite, has_passed};
use crate::gap::Gap;
use crate::identity::may_hold;

const STRONGEST_FIRST: [Proof; 4] = [Proof::Proven, Proof::NewApi, Proof::Unknown, Proof::NotRed];

/// With no `observation`, the code under these tests is the same on both commits.
pub fn of(
    candidates: &Candidates<'_>,
    observation: Option<&Observation>,
    gap: &Gap<'_>,
) -> Vec<TestProof> {
    let change = candidates.change;
    let see = |test: &TestResult| match observation {
        _ if candidates.is_in_new_module(test) => Seen::Lacks("its module is new".into()),
        Some(observation) => observation.see(test, gap),
        None => Seen::Passed,
    };
    let others = observation.map(|seen| other_failures(candidates, seen, gap)).unwrap_or_default();
    let may_be_edited = may_be_edited(change);
    let (edited, unchanged): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|test| may_be_edited(test));
    let is_broken = !unchanged.is_empty() && observation.is_some_and(|seen| !seen.passed_any());
    let verdict = |test: &TestResult| {
        let doubt = match test.outcome {
            TestOutcome::Passed if !is_broken => return label_of(see(test)),
            TestOutcome::Passed => "unchanged tests fail on the base's code too, and none passes",
            TestOutcome::Skipped => "is skipped on head",
            TestOutcome::Flaky => "is flaky on head",
            TestOutcome::Failed | TestOutcome::NotLoaded => "fails on head",
        };
        (Proof::Unknown, doubt.to_owned())
    };
    // A new id that only head's code produces is no new test.
    let is_real = |test: &&TestResult| {
        candidates.source(test).is_some() || !matches!(see(test), Seen::Absent(_))
    };
    let functions = change.functions(Side::Head, candidates.all().filter(is_real).chain(edited));
    let proofs = functions.iter().map(|function| {
        let source = function.cases.iter().find_map(|case| candidates.source(case));
        let is_red = |(proof, _): &(Proof, String)| matches!(proof, Proof::Proven | Proof::NewApi);
        proof(function, source, &function.judge_cases(verdict, is_red))
    });
    let mut proofs: Vec<_> = proofs.collect();
    // Tests that cannot be found in their file were edited too, although none of them fails.
    for file in change.test_files(Side::Head).filter(|file| change.is_opaque(file)) {
        let mut held =
            candidates.suite.on_head().iter().filter(|test| may_hold(file, test)).peekable();
        let is_source = Language::of(file).is_some() || stem(file).contains("test");
        if is_source
            && proofs.is_empty()
            && held.peek().is_some()
            && held.all(|it| see(it) == Seen::Passed)
        {
            proofs.push(labelled(file.to_owned(), file, label_of(Seen::Passed)));
        }
    }
    proofs
}

/// The new and edited tests of a check that names none.
pub struct Unnamed<'a> {
    check: &'a str,
    /// Each as its id and file. A file stands for its tests when they cannot be found in it.
    tests: Vec<(String, String)>,
    asserts: bool,
}

impl<'a> Unnamed<'a> {
    pub fn of(change: Change<'_>, suite: &Suite<'a>, unseen: &[&ChangedTest]) -> Self {
        let found: Vec<_> = unseen.iter().filter(|test| suite.may_run(&test.file)).collect();
        let mut tests: Vec<_> = found.iter().map(|it| (source_id(it), it.file.clone())).collect();
        if tests.is_empty() {
            let unread = change.test_files(Side::Head).filter(|file| {
                !is_runner_settings(file)
                    && !is_prose(file)
                    && (change.is_opaque(file) || !change.has_tests(Side::Head, file))
            });
            tests
                .extend(change.left_to(suite, unread).into_iter().map(|file| (file.clone(), file)));
        }
        Self {
            check: &suite.check.name,
            tests,
            asserts: found.is_empty() || found.iter().any(|it| it.asserts),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.tests.is_empty()
    }

    /// An exit code does not say which of several tests failed, so they then share one label.
    pub fn labels(mut self, seen: Seen) -> Vec<TestProof> {
        let (proof, mut detail) = label_of(seen);
        if let ([(_, file), _, ..], Proof::Proven | Proof::NewApi) = (&self.tests[..], proof) {
            let ids: Vec<_> = self.tests.iter().map(|(id, _)| id.as_str()).collect();
            detail = format!("at least one of {}: {detail}", ids.join(", "));
            let is_one_file = self.tests.iter().all(|(_, other)| other == file);
            self.tests =
                vec![(if is_one_file { file } else { self.check }.to_owned(), file.clone())];
        }
        let detail = format!("by the exit code of `{}`, {detail}", self.check);
        let labels =
            self.tests.into_iter().map(|(id, file)| labelled(id, &file, (proof, detail.clone())));
        labels
            .map(|it| TestProof {
                counts: it.counts && (self.asserts || proof == Proof::Proven),
                ..it
            })
            .collect()
    }
}

fn labelled(id: String, file: &str, (proof, detail): (Proof, String)) -> TestProof {
    TestProof {
        id,
        file: file.to_owned(),
        proof,
        detail,
        counts: matches!(proof, Proof::Proven | Proof::NewApi),
    }
}

fn source_id(test: &ChangedTest) -> String {
    format!("{}::{}", test.file, test.path.join("::"))
}

/// Two checks may run the same test.
pub fn without_repeats(mut proofs: Vec<TestProof>) -> Vec<TestProof> {
    let mut seen = HashSet::new();
    proofs.retain(|label| seen.insert((label.id.clone(), label.detail.clone())));
    proofs
}

/// The label of a test that is in the source and that no check ran.
pub fn not_run(test: &ChangedTest) -> TestProof {
    labelled(source_id(test), &test.file, (Proof::Unknown, "did not run on head".into()))
}

/// For a change whose code is all in what stays installed at head's version.
pub fn doubt_if_not_red(label: &mut TestProof) {
    if label.proof == Proof::NotRed {
        label.proof = Proof::Unknown;
        label.detail = "was not tried with the base's version of a dependency or submodule".into();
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

fn proof(
    function: &Function<'_>,
    source: Option<&ChangedTest>,
    cases: &[(Proof, String)],
) -> TestProof {
    let with = |label: Proof| cases.iter().filter(move |(proof, _)| *proof == label);
    let strongest = STRONGEST_FIRST.into_iter().find_map(|label| with(label).next());
    let (proof, mut detail) = strongest.cloned().unwrap_or((Proof::Unknown, String::new()));
    if cases.len() > 1 {
        detail = format!("{} of {} cases: {detail}", with(proof).count(), cases.len());
    }
    let is_idle = proof == Proof::NewApi && source.is_some_and(|source| !source.asserts);
    if is_idle {
        detail.push_str("; it asserts nothing");
    }
    TestProof {
        id: function.id.clone(),
        file: source.map_or(&function.file, |source| &source.file).clone(),
        proof,
        detail,
        counts: matches!(proof, Proof::Proven | Proof::NewApi) && !is_idle,
    }
}

/// Tests that seem unchanged and pass on both commits, yet fail in the mixed tree.
fn other_failures<'a>(
    candidates: &Candidates<'a>,
    observation: &Observation,
    gap: &Gap<'_>,
) -> Vec<&'a TestResult> {
    let sound = candidates.suite.on_base().iter().filter(|test| has_passed(test));
    let sound: HashSet<_> = sound.map(|test| &test.id).collect();
    let head = candidates.suite.on_head().iter();
    head.filter(|test| has_passed(test) && sound.contains(&test.id) && !candidates.contains(test))
        .filter(|test| observation.has_failed(test))
        .filter(|test| matches!(observation.see(test, gap), Seen::Failed(_)))
        .collect()
}
