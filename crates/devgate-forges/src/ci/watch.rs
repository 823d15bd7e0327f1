//! Decides from a row of polls when the wait is over. It has no clock and no network.

use std::collections::BTreeSet;
use std::time::Duration;

use devgate_model::forge::{CiCheck, CiReason, CiResult, CiState, CiStatus};
use devgate_model::ids::Commit;

use super::CiWait;
use super::config::CiConfig;

#[cfg(test)]
mod tests;

/// How long a forge may take to show a pushed head, or CI to show its first check.
const START_GRACE: Duration = Duration::from_secs(90);
/// How long no new check must appear before the set counts as whole.
const QUIET: Duration = Duration::from_secs(30);
const FAILED_POLLS: usize = 3;
const MAX_CHECKS: usize = 1000;

/// The signs of which checks will come.
#[derive(Clone, Default)]
pub(super) struct Expected {
    pub required: Vec<String>,
    /// Those of the previous head, or at first of the base.
    pub earlier: Vec<CiCheck>,
    pub base_has_checks: bool,
}

pub(super) enum Poll {
    Failed,
    Unreadable,
    NoPr,
    OtherHead(Commit),
    Seen { checks: Vec<CiCheck>, conflicts: bool, expected: Expected },
}

pub(super) enum Step {
    Wait(CiResult),
    Done(CiResult),
}

pub(super) struct Watch<'a> {
    wait: &'a CiWait,
    failed_polls: usize,
    names: BTreeSet<String>,
    last_new_check: Duration,
}

/// What a poll amounts to.
enum Verdict {
    Now(CiStatus),
    Unknown(CiReason),
    /// Worth another poll. The reason applies if the time is up instead.
    Later(Option<CiReason>),
}

impl<'a> Watch<'a> {
    pub fn new(wait: &'a CiWait) -> Self {
        Self { wait, failed_polls: 0, names: BTreeSet::new(), last_new_check: Duration::ZERO }
    }

    pub fn observe(&mut self, waited: Duration, poll: Poll) -> Step {
        let blank = CiResult::new(CiStatus::Pending, self.wait.pr, self.wait.commit.clone());
        let mut result = CiResult { waited, ..blank };
        self.failed_polls = if matches!(poll, Poll::Failed) { self.failed_polls + 1 } else { 0 };
        let verdict = match poll {
            Poll::NoPr => Verdict::Now(CiStatus::NoPr),
            Poll::Failed if self.failed_polls >= FAILED_POLLS => {
                Verdict::Unknown(CiReason::GhFailed)
            }
            Poll::Failed => Verdict::Later(Some(CiReason::Deadline)),
            Poll::Unreadable => Verdict::Unknown(CiReason::Unparseable),
            Poll::OtherHead(head) => {
                result.other_head = Some(head);
                // Once this commit's checks were seen, another head is no lag but a later push.
                Verdict::unknown_if(
                    waited >= START_GRACE || !self.names.is_empty(),
                    CiReason::HeadMismatch,
                )
            }
            Poll::Seen { checks, conflicts, expected } => {
                (result.checks, result.conflicts) = (checks, conflicts);
                self.judge(&mut result, &expected)
            }
        };
        let reason = match verdict {
            Verdict::Now(status) => return Step::Done(CiResult { status, ..result }),
            Verdict::Later(_) if waited < self.wait.timeout => return Step::Wait(result),
            Verdict::Later(None) => return Step::Done(result),
            Verdict::Later(Some(reason)) | Verdict::Unknown(reason) => Some(reason),
        };
        Step::Done(CiResult { status: CiStatus::Indeterminate, reason, ..result })
    }

    fn judge(&mut self, result: &mut CiResult, expected: &Expected) -> Verdict {
        let CiResult { checks, conflicts, waited, .. } = result;
        if checks.len() > MAX_CHECKS {
            return Verdict::Unknown(CiReason::Unparseable);
        }
        for check in checks.iter() {
            if self.names.insert(check.name.clone()) {
                self.last_new_check = *waited;
            }
        }
        let is_quiet = waited.saturating_sub(self.last_new_check) >= QUIET;
        let is_in_time = *waited < self.wait.timeout;
        let has_all_earlier = has_all(checks, &expected.earlier);
        let any = |state| checks.iter().any(|check| check.state == state);
        let may_run_again = self.wait.left_draft && any(CiState::Skipped);
        let is_whole = is_quiet || has_all_earlier && !may_run_again;
        let has_ci_config = self.wait.config == CiConfig::Runs;
        let unreported =
            expected.required.iter().filter(|name| !checks.iter().any(|c| is_named(c, name)));
        let missing: Vec<_> = unreported.map(|name| CiCheck::new(name, CiState::Pending)).collect();
        let has_ci = has_ci_config
            || expected.base_has_checks
            || !(expected.earlier.is_empty() && missing.is_empty() && self.names.is_empty());
        // A conflict keeps a pull request's workflows from starting, while bots still report.
        let is_held_up = *conflicts && (!missing.is_empty() || has_ci_config && !has_all_earlier);
        let verdict = match devgate_formats::ci::status(checks) {
            // Whatever cancelled a run may be about to run in its place.
            (CiStatus::Failing, _) if !any(CiState::Failed) && !is_quiet && is_in_time => {
                Verdict::Later(None)
            }
            (CiStatus::Failing, _) => return Verdict::Now(CiStatus::Failing),
            (_, Some(reason @ CiReason::AwaitingApproval)) => Verdict::Unknown(reason),
            (CiStatus::Pending, _) => Verdict::Later(None),
            (CiStatus::NoCi, _) if !has_ci => Verdict::Now(CiStatus::NoCi),
            _ if is_held_up => Verdict::unknown_if(is_quiet, CiReason::Conflict),
            (CiStatus::NoCi, _) => Verdict::unknown_if(
                missing.is_empty() && *waited >= START_GRACE,
                CiReason::DidNotRun,
            ),
            _ if !missing.is_empty() => Verdict::Later(None),
            (_, Some(reason)) => Verdict::unknown_if(is_whole, reason),
            (status, None) if is_whole => Verdict::Now(status),
            (_, None) => Verdict::Later(None),
        };
        checks.extend(missing);
        verdict
    }
}

impl Verdict {
    fn unknown_if(is_sure: bool, reason: CiReason) -> Self {
        if is_sure { Self::Unknown(reason) } else { Self::Later(Some(reason)) }
    }
}

/// Every earlier check has reported again, as often as before, and there was one.
fn has_all(checks: &[CiCheck], earlier: &[CiCheck]) -> bool {
    let count = |among: &[CiCheck], name: &str| among.iter().filter(|c| c.name == name).count();
    !earlier.is_empty()
        && earlier.iter().all(|old| count(checks, &old.name) >= count(earlier, &old.name))
}

fn is_named(check: &CiCheck, pattern: &str) -> bool {
    let glob = || globset::Glob::new(pattern).ok();
    check.name == pattern || glob().is_some_and(|glob| glob.compile_matcher().is_match(&check.name))
}
