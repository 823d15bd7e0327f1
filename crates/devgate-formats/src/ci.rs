//! What one poll's checks add up to, and how a CI result is written.

use devgate_model::forge::{CiCheck, CiReason, CiResult, CiState, CiStatus};

const NAMES_SHOWN: usize = 4;
const NAME_LIMIT: usize = 40;

/// The status of one poll, with the reason when it is `INDETERMINATE`.
pub fn status(checks: &[CiCheck]) -> (CiStatus, Option<CiReason>) {
    let any = |state| checks.iter().any(|check| check.state == state);
    let failing = checks.iter().any(CiCheck::is_failing);
    if checks.is_empty() {
        (CiStatus::NoCi, None)
    } else if any(CiState::AwaitingApproval) && !failing {
        (CiStatus::Indeterminate, Some(CiReason::AwaitingApproval))
    } else if any(CiState::Pending) && !any(CiState::AwaitingApproval) {
        (CiStatus::Pending, None)
    } else if failing {
        (CiStatus::Failing, None)
    } else if any(CiState::Passed) && !any(CiState::Unknown) {
        (CiStatus::Passing, None)
    } else {
        (CiStatus::Indeterminate, Some(CiReason::UnrecognisedBucket))
    }
}

/// The `CI …` line, for programs.
pub fn line(result: &CiResult) -> String {
    let reason = result.reason.map(|reason| format!(" reason={reason}")).unwrap_or_default();
    format!(
        "CI {} pr={} head={} failing={} pending={} waited={}{reason}",
        result.status,
        result.pr,
        result.commit.short(),
        names(result, CiStatus::Failing, CiCheck::is_failing),
        names(result, CiStatus::Pending, is_pending),
        result.waited.as_secs(),
    )
}

/// The result in words, for people. Names are cleaned as in [`line`].
pub fn describe(result: &CiResult) -> String {
    let words = match (result.reason, result.status) {
        (Some(CiReason::HeadMismatch), _) => {
            let other = result.other_head.as_ref().map_or("another commit", |head| head.short());
            format!("the pull request's head is {other}, not {}", result.commit.short())
        }
        (Some(CiReason::Conflict), _) => {
            return "CI cannot run while the pull request conflicts with its base".into();
        }
        (Some(CiReason::GhFailed | CiReason::Deadline), _) => "the forge did not answer".into(),
        (Some(CiReason::Unparseable), _) => "the forge's checks could not be read".into(),
        (Some(CiReason::UnrecognisedBucket), _) => "the checks gave no verdict".into(),
        (Some(CiReason::DidNotRun), _) => "CI did not run".into(),
        (Some(CiReason::AwaitingApproval), _) => "CI awaits a maintainer's approval".into(),
        (None, CiStatus::Passing) => "CI passed".into(),
        (None, CiStatus::Failing) => {
            format!("CI failed: {}", names(result, CiStatus::Failing, CiCheck::is_failing))
        }
        (None, CiStatus::Pending) if result.checks.iter().any(is_pending) => {
            format!("CI has not finished: {}", names(result, CiStatus::Pending, is_pending))
        }
        (None, CiStatus::Pending) => "more checks may still start".into(),
        (None, CiStatus::Indeterminate) => "the state of CI is unknown".into(),
        (None, CiStatus::NoCi) => "the repository has no CI".into(),
        (None, CiStatus::NoPr) => "the pull request does not exist".into(),
    };
    if result.conflicts { words + "; the pull request conflicts with its base" } else { words }
}

fn is_pending(check: &CiCheck) -> bool {
    check.state == CiState::Pending
}

fn names(result: &CiResult, shown_for: CiStatus, wanted: fn(&CiCheck) -> bool) -> String {
    let checks: Vec<_> = result.checks.iter().filter(|check| wanted(check)).collect();
    if result.status != shown_for || checks.is_empty() {
        return "-".into();
    }
    let mut names: Vec<_> = checks.iter().take(NAMES_SHOWN).map(|c| clean(&c.name)).collect();
    if checks.len() > NAMES_SHOWN {
        names.push(format!("+{}", checks.len() - NAMES_SHOWN));
    }
    names.join(",")
}

fn clean(name: &str) -> String {
    let allowed = |c: char| c.is_ascii_alphanumeric() || " ._()/:+-".contains(c);
    let name: String =
        name.chars().take(NAME_LIMIT).map(|c| if allowed(c) { c } else { '_' }).collect();
    match name.strip_prefix('+') {
        Some(count) if !count.is_empty() && count.bytes().all(|b| b.is_ascii_digit()) => {
            format!("_{count}")
        }
        _ if name.is_empty() || name == "-" => "_".into(),
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_that_awaits_approval_is_not_waited_for() {
        let checks = [CiState::Pending, CiState::AwaitingApproval].map(|is| CiCheck::new("ci", is));
        assert_eq!(status(&checks), (CiStatus::Indeterminate, Some(CiReason::AwaitingApproval)));
    }
}
