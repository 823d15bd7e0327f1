//! A test check, and what its run on the head says about any later run.

use std::collections::BTreeSet;
use std::time::Duration;

use devgate_model::check::{Check, CheckRun, Exit, TestOutcome, TestResult};
use devgate_runners::Selection;

use crate::protocol::Ran;

#[derive(Clone, Copy)]
pub struct Suite<'a> {
    pub check: &'a Check,
    pub head: &'a CheckRun,
}

/// How a run compares with the head's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Passed,
    Failed,
    NotBuilt,
}

impl Suite<'_> {
    pub(crate) fn time(&self) -> Duration {
        self.head.took
    }

    pub(crate) fn results(&self) -> impl Iterator<Item = &TestResult> {
        self.head.results().iter()
    }

    /// A check that names no tests may hold any.
    pub(crate) fn may_hold(&self, selection: &Selection) -> bool {
        let holds = |test: &TestResult| match selection {
            Selection::Files(files) => test.file.as_ref().is_some_and(|file| files.contains(file)),
            Selection::Tests(tests) => tests.iter().any(|wanted| wanted.id == test.id),
            _ => true,
        };
        self.head.tests.is_none()
            || matches!(selection, Selection::All)
            || self.results().any(holds)
    }

    /// The tests that fail in `run`, though they did not on the head.
    pub(crate) fn new_failures<'r>(&self, run: &'r CheckRun) -> Vec<&'r TestResult> {
        let unsteady = self.results().filter(|test| is_unsteady(test));
        let old: BTreeSet<&String> = unsteady.map(|test| &test.id).collect();
        run.failures().filter(|test| !old.contains(&test.id)).collect()
    }

    pub(crate) fn outcome(&self, run: &CheckRun, selection: &Selection) -> Outcome {
        let failures = self.new_failures(run);
        let is_complete = |run: &CheckRun| run.tests.as_ref().is_some_and(|tests| tests.complete);
        let exits_as_before = run.exit.success() || !self.head.exit.success();
        if run.exit == Exit::TimedOut {
            Outcome::Failed
        } else if failures.iter().any(|test| test.outcome == TestOutcome::NotLoaded)
            || !exits_as_before && run.tests.is_none() && self.head.tests.is_some()
        {
            Outcome::NotBuilt
        } else if !failures.is_empty() || is_complete(self.head) && !is_complete(run) {
            Outcome::Failed
        } else if exits_as_before || is_complete(run) && !matches!(selection, Selection::All) {
            // A part of the suite may miss a threshold on coverage.
            Outcome::Passed
        } else {
            Outcome::Failed
        }
    }
}

pub fn is_unsteady(test: &TestResult) -> bool {
    test.outcome.is_failure() || test.outcome == TestOutcome::Flaky
}

/// Whether a warm runner's test is this one, a case of it, or the file that holds it.
pub fn is_same_test(ran: &Ran, test: &TestResult) -> bool {
    let is_in_file = match (&ran.file, &test.file) {
        (Some(absolute), Some(relative)) => absolute.ends_with(relative),
        _ => !ran.path.is_empty() && !test.path.is_empty(),
    };
    is_in_file && (ran.path.is_empty() || ran.path.starts_with(&test.path))
}
