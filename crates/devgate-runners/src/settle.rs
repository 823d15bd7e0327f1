//! The second run of a failed check, which finds flaky tests and what a failure was hiding.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use devgate_model::check::{Check, CheckRun, Exit, TestOutcome, TestResult};

use crate::bench::{Bench, Error, Selection, Steps};
use crate::runners::RUNNERS;

/// A suite that takes longer has its failures tried alone before it is run again as a whole.
const QUICK_SUITE: Duration = Duration::from_secs(10);

impl Bench {
    /// Runs the whole check, and once more if a test fails. Tests with a split result are `Flaky`.
    ///
    /// A failure can also stop `make` or `a && b` early. Such a command is run again with failures
    /// hidden from it, and is complete only if it then passes.
    pub async fn run_settled(&self, check: &Check) -> Result<CheckRun, Error> {
        let mut run = self.settle(check).await?;
        // Files that have never loaded would otherwise pass for old failures, with nothing tested.
        let loaded_nothing = has_failure(&run)
            && run
                .results()
                .iter()
                .all(|test| matches!(test.outcome, TestOutcome::NotLoaded | TestOutcome::Skipped));
        if let Some(tests) = &mut run.tests {
            tests.complete &= !loaded_nothing;
        }
        Ok(run)
    }

    async fn settle(&self, check: &Check) -> Result<CheckRun, Error> {
        let started = Instant::now();
        let first = self.run(check, &Selection::All).await?;
        let Some(tests) = first.tests.as_ref().filter(|_| first.exit != Exit::TimedOut) else {
            return Ok(first);
        };
        let is_suspect = |test: &&TestResult| test.outcome == TestOutcome::Failed;
        let suspects: Vec<_> = tests.failures().filter(is_suspect).cloned().collect();
        let may_hide_steps = may_hide_steps(check, &first);
        if !may_hide_steps {
            let is_slow = started.elapsed() > QUICK_SUITE;
            let alone = Selection::Tests(suspects.clone());
            if suspects.is_empty()
                || (is_slow && !passes_any(&self.run(check, &alone).await?, &suspects))
            {
                return Ok(first);
            }
        }

        // Passing alone is not enough: a neighbour may break the test every time.
        let mut second = if may_hide_steps {
            self.run_past_failures(check).await?
        } else {
            self.run(check, &Selection::All).await?
        };
        if !may_hide_steps && !passes_any(&second, &suspects) {
            return Ok(first);
        }
        mark_flaky(&mut second, &first);
        if has_failure(&second) && !first.exit.success() {
            second.exit = first.exit;
        }
        Ok(second)
    }

    /// Hides failed tests from the command, so that its later steps run. It is complete only if
    /// they pass.
    pub async fn run_past_failures(&self, check: &Check) -> Result<CheckRun, Error> {
        self.attempt(check, &Selection::All, Steps::KeepGoing).await
    }
}

/// Whether a failed test may have stopped `make` or `a && b` before its end.
pub fn may_hide_steps(check: &Check, run: &CheckRun) -> bool {
    run.tests.as_ref().is_some_and(|tests| tests.complete)
        && !run.exit.success()
        && has_failure(run)
        && !ends_with_one_runner(&check.run)
}

pub(crate) fn ends_with_one_runner(command: &str) -> bool {
    let only_prepares_the_shell = regex::regex!(r"^((export|cd|set|unset|source|\.) [^;&|\n]*; )*");
    let command = &*only_prepares_the_shell.replace(command, "");
    let is_launcher = |word: &&str| RUNNERS.iter().any(|runner| runner.launchers().contains(word));
    let words = command.split_whitespace();
    let call: Vec<_> = words.skip_while(|word| word.contains('=') || is_launcher(word)).collect();
    let call = call.join(" ") + " ";
    let mut calls = RUNNERS.iter().flat_map(|runner| runner.calls());
    !command.contains(['&', '|', ';', '\n'])
        && calls.any(|start| call.starts_with(&format!("{start} ")))
}

fn has_failure(run: &CheckRun) -> bool {
    run.results().iter().any(|test| test.outcome.is_failure())
}

fn passes_any(run: &CheckRun, tests: &[TestResult]) -> bool {
    let ids: HashSet<_> = tests.iter().map(|test| &test.id).collect();
    run.results().iter().any(|test| test.outcome == TestOutcome::Passed && ids.contains(&test.id))
}

/// Marks the tests of `second` that passed in just one of the runs. A failure that the second run
/// did not come back to still stands.
fn mark_flaky(second: &mut CheckRun, first: &CheckRun) {
    use TestOutcome::{Failed, Flaky, Passed, Skipped};
    let tests = &mut second.tests.get_or_insert_default().results;
    let places: HashMap<_, _> = tests.iter().map(|test| test.id.clone()).zip(0..).collect();
    for earlier in first.results() {
        match places.get(&earlier.id).and_then(|&at: &usize| tests.get_mut(at)) {
            Some(test)
                if matches!(
                    (earlier.outcome, test.outcome),
                    (Failed, Passed) | (Passed, Failed)
                ) =>
            {
                test.outcome = Flaky;
                test.message.push_str(&earlier.message);
            }
            Some(test) if earlier.outcome == Failed && test.outcome == Skipped => {
                test.clone_from(earlier)
            }
            None if earlier.outcome == Failed => tests.push(earlier.clone()),
            _ => {}
        }
    }
}
