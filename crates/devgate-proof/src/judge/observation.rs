//! How each test did in a mixed tree, over all its runs.

use std::collections::HashMap;

use devgate_guard::Language;
use devgate_model::check::{CheckRun, Exit, TestOutcome, TestResult};
use regex::regex;

use super::{Plan, has_passed, has_run, ids, results};
use crate::cause::{Gap, is_environmental, is_missing_package, summary};
use crate::salvage::Losses;
use crate::syntax::{mentions, stem};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Seen {
    Passed,
    /// Twice, for a reason other than a missing name.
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
    /// The ids of tests whose Rust module has another name under this code.
    aliases: HashMap<String, String>,
    losses: Losses,
    unloaded: Vec<TestResult>,
}

impl Observation {
    pub fn new(first: CheckRun, reference: &[TestResult], losses: Losses) -> Self {
        let aliases = aliases(results(&first), reference);
        let unloaded = results(&first).iter().filter(|unit| unit.outcome == TestOutcome::NotLoaded);
        let (unloaded, results) = (unloaded.cloned().collect(), HashMap::new());
        let mut observation = Self { first: first.clone(), results, aliases, losses, unloaded };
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

    /// Adds a run of `test` alone. Returns whether the test crashed it, which is a failure.
    pub fn add_solo(&mut self, test: &TestResult, run: CheckRun) -> bool {
        let crash = crash(&run).filter(|_| results(&run).is_empty());
        let Some(message) = crash.map(|cause| format!("crashes: {cause}")) else {
            self.add(run);
            return false;
        };
        let failure = TestResult { outcome: TestOutcome::Failed, message, ..test.clone() };
        self.results.entry(test.id.clone()).or_default().push(failure);
        true
    }

    /// No test ran, and salvage does not explain why.
    pub fn is_empty(&self, plan: &Plan<'_>) -> bool {
        !self.ran_any()
            && self.first.exit != Exit::TimedOut
            && crash(&self.first).is_none()
            && !plan.is_lost(&self.losses)
    }

    fn ran_any(&self) -> bool {
        results(&self.first).iter().any(has_run)
    }

    pub fn passed_any(&self) -> bool {
        results(&self.first).iter().any(has_passed)
    }

    pub fn has_failed(&self, test: &TestResult) -> bool {
        self.of(test).iter().any(|result| result.outcome.is_failure())
            || self.unloaded(test).is_some()
    }

    /// The failures that must be seen again before they count.
    pub fn failed_once(&self, plan: &Plan<'_>, gap: &Gap<'_>) -> Vec<TestResult> {
        let failures = plan.reference.iter().filter(|test| has_passed(test)).filter_map(|test| {
            let [only] = self.of(test) else { return None };
            (only.outcome == TestOutcome::Failed && self.lacks(test, &only.message, gap).is_none())
                .then(|| only.clone())
        });
        failures.collect()
    }

    pub fn hidden_by_crash<'p>(&self, plan: &Plan<'p>, gap: &Gap<'_>) -> Vec<&'p TestResult> {
        // A runner that only writes a report cannot be told to run one test.
        let has_crashed = plan.check.junit.is_none() && crash(&self.first).is_some();
        let is_hidden =
            |test: &&TestResult| has_crashed && matches!(self.see(test, gap), Seen::Absent(_));
        plan.wanted.iter().copied().filter(is_hidden).collect()
    }

    pub fn see(&self, test: &TestResult, gap: &Gap<'_>) -> Seen {
        if let Some(reason) = self.losses.reason(test) {
            return Seen::Lacks(reason.to_owned());
        }
        if let Some(foreign) = &self.first.foreign_code {
            return Seen::Unclear(foreign.clone());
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
        } else if results.iter().filter(|result| result.outcome.is_failure()).count() < 2 {
            Seen::Unclear("failed once, and did not run a second time".into())
        } else {
            Seen::Failed(summary(&failure.message))
        }
    }

    fn of(&self, test: &TestResult) -> &[TestResult] {
        self.results.get(&test.id).map_or(&[], Vec::as_slice)
    }

    fn lacks(&self, test: &TestResult, message: &str, gap: &Gap<'_>) -> Option<Seen> {
        if test.id.contains("(doctest)") && message.contains("Couldn't compile the test.") {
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
            let is_script = language.is_some_and(|language| language != Language::Rust);
            return match self.lacks(test, &unit.message, gap).filter(|_| is_script) {
                Some(lack) => lack,
                None if is_script && !is_missing_package(&unit.message) => {
                    Seen::FailsToLoad(summary(&unit.message))
                }
                None => Seen::Unclear(format!("did not build or load: {}", summary(&unit.message))),
            };
        }
        let has_failed_to_build = !self.first.exit.success() && !self.ran_any();
        match gap.name_in_build_output(test, &self.first.output).filter(|_| has_failed_to_build) {
            _ if self.first.exit == Exit::TimedOut => Seen::Unclear("timed out".into()),
            Some(name) => needs(name),
            None if has_failed_to_build => {
                Seen::Absent(format!("did not run, as the check ended with {}", self.first.exit))
            }
            None => Seen::Absent("did not run".into()),
        }
    }
}

/// What killed a run's test process, if something did.
fn crash(run: &CheckRun) -> Option<&str> {
    let is_cut_short = run.tests.as_ref().is_some_and(|tests| !tests.complete);
    let cause = regex!(
        r"has overflowed its stack|SIG(ABRT|SEGV|BUS|ILL|TRAP)\b|Fatal Python error: .*|fatal error: stack overflow"
    );
    let cause = cause.find(&run.output).filter(|_| is_cut_short && run.exit != Exit::TimedOut);
    cause.map(|found| found.as_str())
}

fn needs(name: String) -> Seen {
    Seen::Lacks(format!("needs `{name}`"))
}

fn aliases(seen: &[TestResult], reference: &[TestResult]) -> HashMap<String, String> {
    let (seen_ids, own_ids) = (ids(seen), ids(reference));
    let is_rust = |test: &&TestResult| test.file.as_deref().is_some_and(|f| f.ends_with(".rs"));
    let unseen = reference.iter().filter(is_rust).filter(|own| !seen_ids.contains(own.id.as_str()));
    let unseen: Vec<_> = unseen.collect();
    let strangers = seen.iter().filter(is_rust).filter(|test| !own_ids.contains(test.id.as_str()));
    let pairs = strangers.filter_map(|test| {
        let mut namesakes = unseen.iter().filter(|own| own.path.last() == test.path.last());
        let only = namesakes.next().filter(|_| namesakes.next().is_none())?;
        Some((test.id.clone(), only.id.clone()))
    });
    pairs.collect()
}
