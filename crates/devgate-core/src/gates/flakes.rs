//! Decides by repeated runs whether a split result is the change's doing.

use std::fmt;

use devgate_model::check::{Check, TestResult};
use devgate_model::ids::Commit;

use super::content;
use crate::flow::Flow;
use crate::run::Run;
use crate::step::{REPEATS, Repeat};

/// Ten runs cannot tell a coin flip from a rare failure, so an unclear count is taken further.
const MOST_ROUNDS: usize = 3;
/// The chance of a difference as large as the one seen, below which it is no chance.
const CLEAR_EARLY: f64 = 0.02;
const CLEAR_AT_LAST: f64 = 0.05;

/// What is repeated: a test, or a whole check that names none.
pub struct Subject<'a> {
    pub test: Option<&'a TestResult>,
    /// It is the change's own, so the base has no say.
    pub is_fresh: bool,
}

/// How often a subject failed.
#[derive(Clone, Copy, Default)]
pub struct Count {
    head: usize,
    base: usize,
    runs: usize,
    is_fresh: bool,
}

impl Count {
    /// `None` while more runs are worth making.
    fn decide(self) -> Option<bool> {
        let is_last = self.runs >= MOST_ROUNDS * REPEATS;
        let clear = if is_last { CLEAR_AT_LAST } else { CLEAR_EARLY };
        if self.is_fresh || self.head <= self.base {
            Some(self.head > self.base)
        } else if self.chance() < clear {
            Some(true)
        } else {
            is_last.then_some(false)
        }
    }

    pub fn is_worse(self) -> bool {
        self.decide() == Some(true)
    }

    /// Fisher's exact test: the chance that so many of the failures fall to head, if both are alike.
    fn chance(self) -> f64 {
        let failures = self.head + self.base;
        let ways = |on_head| choose(self.runs, on_head) * choose(self.runs, failures - on_head);
        (self.head..=failures).map(ways).sum::<f64>() / choose(2 * self.runs, failures)
    }
}

fn choose(from: usize, take: usize) -> f64 {
    (0..take).map(|taken| from.saturating_sub(taken) as f64 / (taken + 1) as f64).product()
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "it failed in {} of {} more runs", self.head, self.runs)?;
        if self.head > 0 && !self.is_fresh {
            write!(f, ", and in {} on the base", self.base)?;
        }
        Ok(())
    }
}

/// A count that decides, for each subject.
pub fn count(run: &Run, check: &Check, subjects: &[Subject]) -> Flow<Vec<Count>> {
    let start = |subject: &Subject| Count { is_fresh: subject.is_fresh, ..Count::default() };
    let mut counts: Vec<Count> = subjects.iter().map(start).collect();
    let mut open: Vec<usize> = (0..subjects.len()).collect();
    for round in 0..MOST_ROUNDS {
        let head = repeat(run, check, content(run)?, round, subjects, &open)?;
        for (&index, failures) in open.iter().zip(head) {
            counts[index].head += failures;
            counts[index].runs += REPEATS;
        }
        open.retain(|&index| counts[index].head > 0 && !counts[index].is_fresh);
        let base = repeat(run, check, run.base().clone(), round, subjects, &open)?;
        for (&index, failures) in open.iter().zip(base) {
            counts[index].base += failures;
        }
        open.retain(|&index| counts[index].decide().is_none());
    }
    Ok(counts)
}

fn repeat<'a>(
    run: &'a Run,
    check: &Check,
    at: Commit,
    round: usize,
    subjects: &[Subject],
    open: &[usize],
) -> Flow<&'a [usize]> {
    if open.is_empty() {
        return Ok(&[]);
    }
    let tests = open.iter().filter_map(|&index| subjects[index].test);
    let tests = tests
        .map(|it| TestResult::new(it.id.clone(), it.file.clone(), it.path.clone(), it.outcome));
    Ok(run.need(Repeat { check: check.clone(), at, tests: tests.collect(), round })?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn which_counts_are_the_changes_doing() {
        let table = [
            ("never again", 0, 0, 10, false, Some(false)),
            ("as on the base", 4, 5, 10, false, Some(false)),
            ("half the time", 5, 0, 10, false, Some(true)),
            ("perhaps", 2, 0, 10, false, None),
            ("a little more", 6, 4, 10, false, None),
            ("rare after all", 2, 0, 30, false, Some(false)),
            ("a sixth of the time", 5, 0, 30, false, Some(true)),
            ("always, and flaky before", 20, 10, 20, false, Some(true)),
            ("a new test, once", 1, 0, 10, true, Some(true)),
            ("a new test, never again", 0, 0, 10, true, Some(false)),
        ];
        for (name, head, base, runs, is_fresh, expected) in table {
            assert_eq!(Count { head, base, runs, is_fresh }.decide(), expected, "{name}");
        }
    }
}
