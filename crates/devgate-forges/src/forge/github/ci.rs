//! A commit's CI on GitHub: workflow runs, check runs and statuses.

use devgate_model::forge::{CiCheck, CiOrigin, CiRun, CiState};
use devgate_model::ids::{Branch, Commit};
use serde::Deserialize;
use serde_json::Value;

use crate::ci::{newest_by, origin_of, with_run, without_cancelled_twins};
use crate::error::{Absent, ErrorKind, HIDDEN, MISSING, Result};
use crate::forge::hub::{Hub, wire};
use crate::http::segment;

const ACTIONS: &str = "github-actions";

#[derive(Deserialize)]
struct Progress {
    status: Option<String>,
    conclusion: Option<String>,
}

#[derive(Deserialize)]
struct WorkflowRun {
    id: u64,
    name: Option<String>,
    workflow_id: u64,
    event: String,
    path: Option<String>,
    head_branch: Option<String>,
    head_sha: Commit,
    check_suite_id: Option<u64>,
    run_attempt: Option<u32>,
    html_url: String,
    #[serde(flatten)]
    progress: Progress,
}

/// A job of a workflow run has the same fields.
#[derive(Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    html_url: Option<String>,
    check_suite: Option<Suite>,
    app: Option<App>,
    #[serde(default)]
    output: Value,
    #[serde(flatten)]
    progress: Progress,
}

#[derive(Deserialize)]
struct Suite {
    id: u64,
}

#[derive(Deserialize)]
struct App {
    slug: Option<String>,
}

impl Progress {
    fn state(&self) -> CiState {
        let is_done = self.status.as_deref() == Some("completed");
        let word = if is_done { &self.conclusion } else { &self.status };
        wire::ci_state(word.as_deref().unwrap_or_default())
    }
}

impl WorkflowRun {
    fn origin(&self) -> CiOrigin {
        // GitHub's default code scanning has no file and no event, and runs for pull requests.
        let is_scan = self.path.as_ref().is_some_and(|path| path.contains("github-code-scanning/"));
        if is_scan { CiOrigin::Unknown } else { origin_of(&self.event) }
    }
}

impl CheckRun {
    fn app(&self) -> &str {
        self.app.as_ref().map_or(ACTIONS, |app| app.slug.as_deref().unwrap_or_default())
    }

    fn suite(&self) -> Option<u64> {
        self.check_suite.as_ref().map(|suite| suite.id)
    }

    fn check(self) -> CiCheck {
        let said = ["title", "summary", "text"].map(|part| self.output[part].as_str());
        let is_dependabot = self.name == "Dependabot" || self.app() == "dependabot";
        CiCheck {
            origin: if is_dependabot { CiOrigin::Unrelated } else { CiOrigin::Unknown },
            summary: said.into_iter().flatten().collect::<Vec<_>>().join("\n"),
            log_id: (self.app() == ACTIONS).then(|| self.id.to_string()),
            url: self.html_url,
            ..CiCheck::new(self.name, self.progress.state())
        }
    }
}

pub(super) async fn checks(hub: &Hub, commit: &Commit) -> Result<Vec<CiCheck>> {
    let all_runs = workflow_runs(hub, commit).await?;
    let suites: Vec<_> = all_runs.iter().filter_map(|run| run.check_suite_id).collect();
    let mut check_runs = check_runs(hub, commit).await?;
    let mut checks = Vec::new();
    for run in current(all_runs) {
        let jobs = match &mut check_runs {
            Some(all) => all.extract_if(.., |job| job.suite() == run.check_suite_id).collect(),
            None => {
                let path = hub.path(format!("actions/runs/{}/jobs", run.id));
                hub.client.pages(&path, &[], "/jobs", |_| false).await?
            }
        };
        let origin = run.origin();
        let name = run.name.unwrap_or_else(|| format!("run {}", run.id));
        let whole = CiCheck { url: Some(run.html_url), ..CiCheck::new(name, run.progress.state()) };
        let all = with_run(jobs.into_iter().map(CheckRun::check).collect(), whole);
        checks.extend(all.into_iter().map(|check| CiCheck { origin, ..check }));
    }
    // What is left of a workflow's suite belongs to a run that was replaced.
    let others = check_runs.into_iter().flatten();
    let others = others.filter(|check| !check.suite().is_some_and(|suite| suites.contains(&suite)));
    let others = without_cancelled_twins(others.collect(), |check| {
        ((check.app().to_owned(), check.name.clone()), check.progress.state())
    });
    checks.extend(others.into_iter().map(CheckRun::check));
    checks.extend(hub.statuses(commit).await?.into_iter().map(wire::Status::check));
    Ok(checks)
}

pub(super) async fn runs(hub: &Hub, commit: &Commit) -> Result<Vec<CiRun>> {
    let upstream = hub.repository.upstream();
    let workflows = current(workflow_runs(hub, commit).await?).into_iter().map(|run| {
        let attempt = run.run_attempt.unwrap_or(1);
        let url = format!("{}/attempts/{attempt}", run.html_url);
        CiRun { id: run.id, attempt, commit: run.head_sha, state: run.progress.state(), url }
    });
    let apps = check_runs(hub, commit).await?.into_iter().flatten();
    let apps = apps.filter(|check| check.app() != ACTIONS).map(|check| CiRun {
        id: check.id,
        attempt: 1,
        commit: commit.clone(),
        state: check.progress.state(),
        url: format!("{}/runs/{}", upstream.web_url, check.id),
    });
    let statuses = hub.statuses(commit).await?.into_iter().map(|s| s.run(upstream, commit));
    Ok(workflows.chain(apps).chain(statuses).collect())
}

/// Rulesets and branch protection are separate, and either may be hidden from the token.
pub(super) async fn required(hub: &Hub, base: &Branch) -> Result<Vec<String>> {
    let base = segment(base.as_str());
    let rules = hub.client.list::<Value>(&hub.path(format!("rules/branches/{base}")), &[]).await;
    let branch = hub.client.get::<Value>(&hub.path(format!("branches/{base}")), &[]).await;
    let (rules, branch) = (rules.none_if(HIDDEN)?, branch.none_if(HIDDEN)?.unwrap_or_default());
    let ruled = rules.iter().flatten().map(|rule| &rule["parameters"]["required_status_checks"]);
    let ruled = ruled.filter_map(Value::as_array).flatten().map(|check| &check["context"]);
    let protection = &branch["protection"]["required_status_checks"];
    let protected =
        protection["contexts"].as_array().filter(|_| protection["enforcement_level"] != "off");
    let names = ruled.chain(protected.into_iter().flatten()).filter_map(Value::as_str);
    Ok(names.map(str::to_owned).collect())
}

/// Empty on a server without Actions. A token that may not read them is an error: without them,
/// a run that has not started would go unseen.
async fn workflow_runs(hub: &Hub, commit: &Commit) -> Result<Vec<WorkflowRun>> {
    let (path, query) = (hub.path("actions/runs"), [("head_sha", commit.as_str())]);
    let runs = hub.client.pages(&path, &query, "/workflow_runs", |_| false).await;
    Ok(runs.none_if(MISSING)?.unwrap_or_default())
}

fn current(runs: Vec<WorkflowRun>) -> Vec<WorkflowRun> {
    let newest = newest_by(runs, |run| {
        ((run.workflow_id, run.event.clone(), run.head_branch.clone()), run.id)
    });
    without_cancelled_twins(newest, |run| (run.workflow_id, run.progress.state()))
}

/// `None` for a fine-grained token, which may not read them.
async fn check_runs(hub: &Hub, commit: &Commit) -> Result<Option<Vec<CheckRun>>> {
    let path = hub.path(format!("commits/{commit}/check-runs"));
    let all = hub.client.pages(&path, &[], "/check_runs", |_| false).await;
    // Jobs of different workflows, or of one, may share a name.
    let key = |check: &CheckRun| {
        let job = (check.app() == ACTIONS).then_some(check.id);
        ((check.app().to_owned(), check.name.clone(), job), check.id)
    };
    Ok(all.none_if(&[ErrorKind::Forbidden])?.map(|all| newest_by(all, key)))
}
