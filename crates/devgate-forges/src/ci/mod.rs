//! Waiting for CI on one commit.

pub(crate) mod config;
pub(crate) mod log;
mod watch;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use devgate_model::forge::{CiCheck, CiFailure, CiOrigin, CiResult, CiState, CiStatus};
use devgate_model::ids::Commit;
use tokio::time::Instant;
use watch::{Expected, Poll, Step, Watch};

use self::config::CiConfig;
use crate::error::{Absent, ErrorKind, MISSING, Result};
use crate::forge::Forge;

const QUICKEST_POLL: Duration = Duration::from_millis(200);
const SLOWEST_POLL: Duration = Duration::from_secs(3);
/// A matrix can fail a hundred jobs for one cause.
const LOGS_READ: usize = 10;

#[derive(Clone, Debug)]
pub struct CiWait {
    pub pr: u64,
    pub commit: Commit,
    /// The commit of the base branch that the work starts from.
    pub base: Commit,
    /// The head that was pushed before this one.
    pub previous_head: Option<Commit>,
    pub config: CiConfig,
    /// The pull request was a draft until just now, so what CI has skipped may still run.
    pub left_draft: bool,
    pub timeout: Duration,
}

/// Polls until CI has a verdict or the time is up. `on_progress` gets every poll's result but the
/// last. A forge that is down gives `INDETERMINATE`; only one that refuses gives an error.
pub async fn wait_for_ci(
    forge: &dyn Forge,
    wait: &CiWait,
    mut on_progress: impl FnMut(&CiResult),
) -> Result<CiResult> {
    let started = Instant::now();
    let mut watch = Watch::new(wait);
    let mut expected = None;
    let mut result = loop {
        let poll = match poll(forge, wait, &mut expected).await {
            Err(error) if error.is_transient() => Poll::Failed,
            Err(error) if error.kind() == ErrorKind::Unreadable => Poll::Unreadable,
            poll => poll?,
        };
        let waited = started.elapsed();
        match watch.observe(waited, poll) {
            Step::Done(result) => break result,
            Step::Wait(so_far) => on_progress(&so_far),
        }
        let pause = (waited / 4).clamp(QUICKEST_POLL, SLOWEST_POLL);
        tokio::time::sleep(pause.min(wait.timeout.saturating_sub(waited))).await;
    };
    if result.status == CiStatus::Failing {
        result.failures = failures(forge, wait, &result.checks).await;
    }
    Ok(result)
}

async fn poll(forge: &dyn Forge, wait: &CiWait, known: &mut Option<Expected>) -> Result<Poll> {
    let Some(pr) = forge.pr(wait.pr).await.none_if(MISSING)? else { return Ok(Poll::NoPr) };
    if pr.head != wait.commit {
        return Ok(Poll::OtherHead(pr.head));
    }
    let expected = match known {
        Some(expected) => expected,
        None => {
            let on_base = earlier_checks(forge, &wait.base, wait.config).await?;
            let base_has_checks = !on_base.is_empty();
            let earlier = match &wait.previous_head {
                Some(previous) => earlier_checks(forge, previous, wait.config).await?,
                None => on_base,
            };
            let required = forge.required_checks(&pr.base_branch).await?;
            known.insert(Expected { required, earlier, base_has_checks })
        }
    };
    let checks = forge.checks(&wait.commit).await?;
    Ok(Poll::Seen { checks, conflicts: pr.conflicts, expected: expected.clone() })
}

/// Those of an earlier commit's checks that may run for this one too. A commit that the forge has
/// never seen has none.
async fn earlier_checks(
    forge: &dyn Forge,
    commit: &Commit,
    config: CiConfig,
) -> Result<Vec<CiCheck>> {
    let unknown = [ErrorKind::NotFound, ErrorKind::Rejected];
    let mut checks = forge.checks(commit).await.none_if(&unknown)?.unwrap_or_default();
    checks.retain(|check| match check.origin {
        CiOrigin::Unknown => true,
        CiOrigin::Workflow => config != CiConfig::Idle,
        CiOrigin::Unrelated => false,
    });
    Ok(checks)
}

/// The verdict stands even when a log, or the base's checks, cannot be read.
async fn failures(forge: &dyn Forge, wait: &CiWait, checks: &[CiCheck]) -> Vec<CiFailure> {
    let on_base = forge.checks(&wait.base).await.unwrap_or_default();
    let mut failing: Vec<_> = checks.iter().filter(|check| check.is_failing()).collect();
    failing.sort_by_key(|check| check.state == CiState::Cancelled);
    let mut failures = Vec::new();
    for check in failing {
        let log = if failures.len() < LOGS_READ {
            let read = forge.check_log(check).await;
            read.unwrap_or_else(|error| format!("The log could not be read: {error}"))
        } else {
            log::clean(&check.summary)
        };
        let is_twin = |base: &CiCheck| base.state == CiState::Failed && job(base) == job(check);
        let fails_on_base = on_base.iter().any(is_twin);
        failures.push(CiFailure {
            name: check.name.clone(),
            url: check.url.clone(),
            log,
            fails_on_base,
        });
    }
    failures
}

/// Gitea names a job after its event too, which differs between the base and a pull request.
pub(crate) fn job(check: &CiCheck) -> &str {
    check.name.trim_end_matches(" (push)").trim_end_matches(" (pull_request)")
}

/// What the event of a workflow run says about it.
pub(crate) fn origin_of(event: &str) -> CiOrigin {
    match event {
        "push" | "pull_request" | "pull_request_target" | "merge_group" | "workflow_run" => {
            CiOrigin::Workflow
        }
        _ => CiOrigin::Unrelated,
    }
}

/// Of two runs of the same work on one commit, a concurrency group cancels one. The other decides.
pub(crate) fn without_cancelled_twins<T, K: Ord>(
    mut items: Vec<T>,
    work_and_state: impl Fn(&T) -> (K, CiState),
) -> Vec<T> {
    let deciding: BTreeSet<K> = items
        .iter()
        .map(&work_and_state)
        .filter(|(_, state)| !matches!(state, CiState::Cancelled | CiState::Skipped))
        .map(|(work, _)| work)
        .collect();
    items.retain(|item| {
        let (work, state) = work_and_state(item);
        state != CiState::Cancelled || !deciding.contains(&work)
    });
    items
}

/// A run's jobs, and the run itself where they do not tell its state: later jobs may not exist yet.
pub(crate) fn with_run(mut jobs: Vec<CiCheck>, run: CiCheck) -> Vec<CiCheck> {
    let is_told = match run.state {
        CiState::Passed | CiState::Skipped => !jobs.is_empty(),
        CiState::Failed | CiState::Cancelled => jobs.iter().any(CiCheck::is_failing),
        state => jobs.iter().any(|job| job.state == state),
    };
    jobs.extend((!is_told).then_some(run));
    jobs
}

/// Of the items with the same key, the one with the highest id.
pub(crate) fn newest_by<T, K: Ord>(
    mut items: Vec<T>,
    key_and_id: impl Fn(&T) -> (K, u64),
) -> Vec<T> {
    items.sort_by_key(|item| key_and_id(item).1);
    let newest: BTreeMap<_, _> =
        items.into_iter().map(|item| (key_and_id(&item).0, item)).collect();
    newest.into_values().collect()
}
