//! How each test did in a mixed tree, over all its runs.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use devgate_lang::paths::stem;
use devgate_lang::syntax::has_grammar;
use devgate_lang::words::mentions;
use devgate_lang::{LANGUAGES, Language};
use devgate_model::check::{CheckRun, Exit, TestOutcome, TestResult};
use regex::regex;

use super::{Plan, has_passed, has_run, ids, whole_output};
use crate::gap::{Gap, is_environmental, is_missing_package, summary};
use crate::salvage::Losses;

/// How often a test must fail, with no pass between. A coin does so once in 128 times.
pub const FAILURES: usize = 7;
/// Why a test that twice ran out of time has failed.
pub const HANGS: &str = "runs far longer than on its own commit";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Seen {
    Passed,
    /// Every time, for a reason other than a missing name.
    Failed(String),
    /// It cannot build, import or run without something that the code lacks.
    Lacks(String),
    /// Its file raises an error while loading, for another reason.
    FailsToLoad(String),
    Flaky,
    /// It has no result; this says why, as far as is known.
    Absent(String),
    Unclear(String),
}

pub struct Observation {
    first: CheckRun,
    /// Each test's results, by its id on its own commit.
    results: HashMap<String, Vec<TestResult>>,
    /// The ids of tests whose module has another name under this code.
    aliases: HashMap<String, String>,
    losses: Losses,
    unloaded: Vec<TestResult>,
    /// The output of the builds that failed before the run.
    build_errors: String,
    /// What the code lacks by the word of those builds, or of a run that started no test.
    build_lack: OnceCell<Option<String>>,
}

impl Observation {
    pub fn new(
        first: CheckRun,
        reference: &[TestResult],
        losses: Losses,
        build_errors: String,
    ) -> Self {
        let aliases = aliases(first.results(), reference);
        let unloaded = first.results().iter().filter(|unit| unit.outcome == TestOutcome::NotLoaded);
        let (unloaded, results) = (unloaded.cloned().collect(), HashMap::new());
        let mut observation = Self {
            first: first.clone(),
            results,
            aliases,
            losses,
            unloaded,
            build_errors,
            build_lack: OnceCell::new(),
        };
        observation.add(first);
        observation
    }

    pub fn add(&mut self, run: CheckRun) {
        for test in run.tests.unwrap_or_default().results {
            let id = self.aliases.get(&test.id).unwrap_or(&test.id).clone();
            let earlier = self.results.entry(id).or_default();
            // A narrowed run reports the tests that it left out as skipped.
            if earlier.is_empty() || test.outcome != TestOutcome::Skipped {
                earlier.push(test);
            }
        }
    }

    /// Adds a run of `test` alone that it hung or crashed. Returns whether that must be seen again.
    pub fn add_cut_short(&mut self, test: &TestResult, cause: &str) -> bool {
        let message = if cause == HANGS { cause.to_owned() } else { format!("crashes: {cause}") };
        let runs = self.results.entry(test.id.clone()).or_default();
        runs.push(TestResult { outcome: TestOutcome::Failed, message, ..test.clone() });
        !is_confirmed(runs)
    }

    pub fn runs_of(&self, test: &TestResult) -> usize {
        self.of(test).len()
    }

    /// Drops the cases with no result of a test that has failed in another, which decides its label.
    pub fn drop_decided(&self, tests: &mut Vec<&TestResult>) {
        let firsts = self.results.values().filter_map(|runs| runs.first());
        let failed = firsts.filter(|it| it.outcome == TestOutcome::Failed && !it.path.is_empty());
        let failed: HashSet<_> = failed.map(|it| (&it.file, &it.path)).collect();
        tests.retain(|it| self.runs_of(it) > 0 || !failed.contains(&(&it.file, &it.path)));
    }

    /// The failures that must be seen again before they count.
    pub fn unconfirmed(&self, plan: &Plan<'_>, gap: &Gap<'_>) -> Vec<TestResult> {
        let failures = plan.reference.iter().filter(|test| has_passed(test)).filter_map(|test| {
            let runs = self.of(test);
            let is_open =
                runs.iter().all(|run| run.outcome == TestOutcome::Failed) && !is_confirmed(runs);
            runs.first().filter(|first| is_open && self.lacks(test, &first.message, gap).is_none())
        });
        failures.cloned().collect()
    }

    /// The wanted tests that have no result because the run crashed or was out of time.
    pub fn cut_off<'p>(&self, plan: &Plan<'p>, gap: &Gap<'_>) -> Vec<&'p TestResult> {
        let is_cut_short = self.first.exit == Exit::TimedOut || crash(&self.first).is_some();
        let is_hidden =
            |test: &&TestResult| is_cut_short && matches!(self.see(test, gap), Seen::Absent(_));
        plan.wanted.iter().copied().filter(is_hidden).collect()
    }

    /// No test ran, and salvage does not explain why.
    pub fn is_empty(&self, plan: &Plan<'_>) -> bool {
        !self.ran_any()
            && self.first.exit != Exit::TimedOut
            && crash(&self.first).is_none()
            && !plan.is_lost(&self.losses)
    }

    fn ran_any(&self) -> bool {
        self.first.results().iter().any(has_run)
    }

    pub fn passed_any(&self) -> bool {
        self.first.results().iter().any(has_passed)
    }

    pub fn has_failed(&self, test: &TestResult) -> bool {
        self.of(test).iter().any(|result| result.outcome.is_failure())
            || self.unloaded(test).is_some()
    }

    pub fn see(&self, test: &TestResult, gap: &Gap<'_>) -> Seen {
        if let Some(reason) = self.losses.reason(test) {
            return Seen::Lacks(reason.to_owned());
        }
        if let Some(foreign) = &self.first.foreign_code {
            return Seen::Unclear(foreign.clone());
        }
        // A program that was not built again still holds head's code.
        let is_stale = |file: &str| {
            !has_grammar(file) && Language::of(file).is_none_or(|it| it.facts.style.is_compiled)
        };
        if !self.build_errors.is_empty() && is_stale(&gap.sources.place(gap.tests, test).0) {
            return self.lack_of_build(gap).unwrap_or(Seen::Unclear("did not build".into()));
        }
        let results = self.of(test);
        let Some(failure) = results.iter().find(|result| result.outcome.is_failure()) else {
            return match results.last().map(|result| result.outcome) {
                Some(TestOutcome::Passed) => Seen::Passed,
                Some(TestOutcome::Flaky) => Seen::Flaky,
                Some(_) => Seen::Unclear("was skipped".into()),
                None => self.without_result(test, gap),
            };
        };
        if results.iter().any(has_passed) {
            Seen::Flaky
        } else if let Some(lack) = self.lacks(test, &failure.message, gap) {
            lack
        } else if is_environmental(&failure.message) {
            Seen::Unclear(format!("could not finish: {}", summary(&failure.message)))
        } else if !is_confirmed(results) {
            Seen::Unclear("failed, and could not be run often enough to rule out chance".into())
        } else {
            Seen::Failed(summary(&failure.message))
        }
    }

    fn of(&self, test: &TestResult) -> &[TestResult] {
        self.results.get(&test.id).map_or(&[], Vec::as_slice)
    }

    fn lacks(&self, test: &TestResult, message: &str, gap: &Gap<'_>) -> Option<Seen> {
        if message.contains("Couldn't compile the test.") {
            return Some(Seen::Lacks(summary(message.lines().next().unwrap_or(message))));
        }
        let erased = self.losses.name_in(message).map(str::to_owned);
        erased.or_else(|| gap.missing_name(test, message)).map(needs)
    }

    fn unloaded(&self, test: &TestResult) -> Option<&TestResult> {
        self.unloaded.iter().find(|unit| match (&unit.file, &test.file) {
            (Some(unloaded), Some(file)) => unloaded == file,
            (None, Some(file)) => mentions(&unit.id, stem(file)),
            (_, None) => test.id.starts_with(&unit.id),
        })
    }

    fn without_result(&self, test: &TestResult, gap: &Gap<'_>) -> Seen {
        if let Some(reason) = self.losses.likely_reason(test) {
            return Seen::Lacks(reason.to_owned());
        }
        if let Some(unit) = self.unloaded(test) {
            let language = test.file.as_deref().and_then(Language::of);
            let is_script = language.is_some_and(|it| it.facts.style.inline_tests.is_empty());
            return match self.lacks(test, &unit.message, gap).filter(|_| is_script) {
                Some(lack) => lack,
                None if is_script && !is_missing_package(&unit.message) => {
                    Seen::FailsToLoad(summary(&unit.message))
                }
                None => Seen::Unclear(format!("did not build or load: {}", summary(&unit.message))),
            };
        }
        if self.first.exit == Exit::TimedOut {
            Seen::Absent("timed out".into())
        } else if self.first.exit.success() || self.ran_any() {
            Seen::Absent("did not run".into())
        } else {
            let absent = || {
                Seen::Absent(format!("did not run, as the check ended with {}", self.first.exit))
            };
            // Where salvage reads the language, the tests that need the name are known already.
            let is_unread = !has_grammar(&gap.sources.place(gap.tests, test).0);
            self.lack_of_build(gap).filter(|_| is_unread).unwrap_or_else(absent)
        }
    }

    fn lack_of_build(&self, gap: &Gap<'_>) -> Option<Seen> {
        let name = self.build_lack.get_or_init(|| {
            gap.missing_in_suite(&format!("{}\n{}", self.build_errors, whole_output(&self.first)))
        });
        name.clone().map(needs)
    }
}

fn is_confirmed(runs: &[TestResult]) -> bool {
    let failures = runs.iter().filter(|run| run.outcome.is_failure());
    failures.clone().count() >= FAILURES || failures.filter(|run| run.message == HANGS).count() >= 2
}

/// What killed a run's test process, if something did.
pub fn crash(run: &CheckRun) -> Option<&str> {
    let is_cut_short = run.tests.as_ref().is_some_and(|tests| !tests.complete);
    if !is_cut_short || run.exit == Exit::TimedOut {
        return None;
    }
    let runtimes = LANGUAGES.iter().flat_map(|it| &it.facts.idioms.crash).map(|it| it.regex());
    let causes = runtimes.chain([regex!(r"SIG(ABRT|SEGV|BUS|ILL|TRAP)\b")]);
    let first = causes.filter_map(|cause| cause.find(&run.output)).min_by_key(|it| it.start());
    first.map(|found| found.as_str())
}

pub fn needs(name: String) -> Seen {
    Seen::Lacks(format!("needs `{name}`"))
}

fn aliases(seen: &[TestResult], reference: &[TestResult]) -> HashMap<String, String> {
    let (seen_ids, own_ids) = (ids(seen), ids(reference));
    let is_inline = |test: &&TestResult| {
        test.file
            .as_deref()
            .and_then(Language::of)
            .is_some_and(|it| !it.facts.style.inline_tests.is_empty())
    };
    let unseen =
        reference.iter().filter(is_inline).filter(|own| !seen_ids.contains(own.id.as_str()));
    let unseen: Vec<_> = unseen.collect();
    let strangers =
        seen.iter().filter(is_inline).filter(|test| !own_ids.contains(test.id.as_str()));
    let pairs = strangers.filter_map(|test| {
        let mut namesakes = unseen.iter().filter(|own| own.path.last() == test.path.last());
        let only = namesakes.next().filter(|_| namesakes.next().is_none())?;
        Some((test.id.clone(), only.id.clone()))
    });
    pairs.collect()
}
