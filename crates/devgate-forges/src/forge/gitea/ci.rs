//! A commit's CI on Gitea. Its Actions jobs show as commit statuses, so those are all of it.

use devgate_model::forge::{CiCheck, CiOrigin, CiState};
use devgate_model::ids::Commit;
use serde_json::Value;

use crate::ci::{job, origin_of, without_cancelled_twins};
use crate::error::{Absent, Error, ErrorKind, HIDDEN, Result};
use crate::forge::hub::{Hub, wire};
use crate::http::parse_url;

/// What a job says while it waits for approval, or for another job.
const BLOCKED: &str = "Blocked by required conditions";
/// A cancelled job is a failed status with these words.
const CANCELLED: &str = "Has been cancelled";

pub(super) async fn checks(hub: &Hub, commit: &Commit) -> Result<Vec<CiCheck>> {
    let home = parse_url(&hub.repository.upstream().web_url)?;
    let runs = format!("{}/actions/runs/", home.path());
    let statuses = hub.statuses(commit).await?.into_iter().map(wire::Status::check);
    let checks = statuses.map(|check| {
        let page = check.url.as_ref().and_then(|url| home.join(url).ok());
        let job = page.as_ref().filter(|page| page.path().starts_with(&runs));
        let event = check.name.rsplit_once(" (").map(|(_, event)| event.trim_end_matches(')'));
        let is_cancelled = job.is_some() && check.summary == CANCELLED;
        CiCheck {
            origin: event.filter(|_| job.is_some()).map_or(CiOrigin::Unknown, origin_of),
            state: if is_cancelled { CiState::Cancelled } else { check.state },
            log_id: job.map(|job| format!("{commit}{}", job.path())),
            url: page.map(String::from),
            ..check
        }
    });
    let checks =
        without_cancelled_twins(checks.collect(), |check| (job(check).to_owned(), check.state));
    // When all of a fork's run is blocked, no job is left to wait for: it waits for a person.
    let awaits_approval = |check: &CiCheck| {
        let mut jobs = checks.iter().filter(|job| run_of(job) == run_of(check));
        let is_in_fork = hub.repository.parent.is_some();
        is_in_fork && jobs.all(|job| job.state == CiState::Pending && job.summary == BLOCKED)
    };
    let judged = |check: &CiCheck| {
        if awaits_approval(check) {
            CiCheck { state: CiState::AwaitingApproval, ..check.clone() }
        } else {
            check.clone()
        }
    };
    Ok(checks.iter().map(judged).collect())
}

fn run_of(check: &CiCheck) -> Option<&str> {
    Some(check.log_id.as_ref()?.rsplit_once("/jobs/")?.0)
}

/// A status names its job only by the job's page, so the id is the commit and that page's path.
pub(super) async fn log(hub: &Hub, log_id: &str) -> Result<String> {
    let (commit, page) = log_id.split_once('/').unwrap_or_default();
    let (path, query) = (hub.path("actions/runs"), [("head_sha", commit)]);
    let runs = hub.client.pages::<Value>(&path, &query, "/workflow_runs", |_| false).await;
    let Some(runs) = runs.none_if(&[ErrorKind::Forbidden])? else {
        return public_log(hub, page).await;
    };
    for run in runs {
        let path = hub.path(format!("actions/runs/{}/jobs", run["id"]));
        let jobs: Vec<Value> = hub.client.pages(&path, &[], "/jobs", |_| false).await?;
        let is_there =
            |job: &&Value| job["html_url"].as_str().is_some_and(|url| url.ends_with(page));
        if let Some(job) = jobs.iter().find(is_there) {
            return hub.job_log(&job["id"].to_string()).await;
        }
    }
    Err(Error::new(ErrorKind::NotFound, format!("no job has the page {page}")))
}

/// Only owners may list runs, but a public job's page offers its log to all.
async fn public_log(hub: &Hub, page: &str) -> Result<String> {
    let reply = hub.client.read_page(&format!("/{page}/logs")).await.none_if(HIDDEN)?;
    // A server that wants a login answers with its form.
    let log = reply.filter(|reply| {
        reply.header("content-type").is_some_and(|kind| kind.starts_with("text/plain"))
    });
    log.map(|log| log.text()).ok_or_else(|| {
        let message = "Gitea gives it only to the repository's owners; read it on the job's page";
        Error::new(ErrorKind::Rejected, message)
    })
}
