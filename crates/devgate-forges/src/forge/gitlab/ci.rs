//! A commit's CI on GitLab: pipelines, their jobs and their children.

use devgate_model::forge::{CiCheck, CiRun, CiState};
use devgate_model::ids::Commit;
use serde::Deserialize;
use serde_json::Value;

use super::Connection;
use crate::ci::{newest_by, with_run};
use crate::error::{Absent, HIDDEN, Result};

#[derive(Deserialize)]
struct Pipeline {
    id: u64,
    project_id: Option<u64>,
    sha: Commit,
    r#ref: String,
    source: Option<String>,
    status: String,
    web_url: String,
}

#[derive(Deserialize)]
struct Job {
    id: u64,
    name: String,
    status: String,
    #[serde(default)]
    allow_failure: bool,
    web_url: Option<String>,
    failure_reason: Option<String>,
    downstream_pipeline: Option<Pipeline>,
}

#[derive(Deserialize)]
struct Request {
    iid: u64,
    sha: Option<Commit>,
    head_pipeline: Option<Pipeline>,
}

impl Connection {
    pub(super) async fn pipeline_checks(&self, commit: &Commit) -> Result<Vec<CiCheck>> {
        let mut checks = Vec::new();
        for pipeline in self.pipelines(commit).await? {
            let jobs = self.jobs(&pipeline).await?;
            let whole = CiCheck::new("pipeline", state(&pipeline.status));
            checks.extend(with_run(jobs, CiCheck { url: Some(pipeline.web_url), ..whole }));
        }
        Ok(checks)
    }

    pub(super) async fn pipeline_runs(&self, commit: &Commit) -> Result<Vec<CiRun>> {
        let run = |Pipeline { id, status, web_url, .. }| CiRun {
            id,
            attempt: 1,
            commit: commit.clone(),
            state: state(&status),
            url: web_url,
        };
        Ok(self.pipelines(commit).await?.into_iter().map(run).collect())
    }

    /// The newest for each ref and cause, in the fork and in its parent.
    async fn pipelines(&self, commit: &Commit) -> Result<Vec<Pipeline>> {
        let mut projects = vec![self.own_id, self.upstream_id];
        projects.dedup();
        let mut all = self.merged_results(commit).await?;
        for project in projects {
            // A project that has CI turned off refuses.
            let listed = self
                .client
                .list(&format!("/projects/{project}/pipelines"), &[("sha", commit.as_str())])
                .await;
            all.extend(listed.none_if(HIDDEN)?.unwrap_or_default());
        }
        Ok(newest_by(all, |p| ((p.project_id, p.r#ref.clone(), p.source.clone()), p.id)))
    }

    /// The pipelines that run on a merge of the commit with its target, and so have another id.
    async fn merged_results(&self, commit: &Commit) -> Result<Vec<Pipeline>> {
        let holding = self
            .client
            .list(&self.path(format!("repository/commits/{commit}/merge_requests")), &[])
            .await;
        let holding: Vec<Request> = holding.none_if(HIDDEN)?.unwrap_or_default();
        let mut found = Vec::new();
        for Request { iid, .. } in
            holding.into_iter().filter(|request| request.sha.as_ref() == Some(commit))
        {
            let request: Request =
                self.client.get(&self.path(format!("merge_requests/{iid}")), &[]).await?;
            let Some(pipeline) = request.head_pipeline.filter(|p| p.r#ref.ends_with("/merge"))
            else {
                continue;
            };
            let merge = self
                .client
                .get::<Value>(&self.path(format!("repository/commits/{}", pipeline.sha)), &[])
                .await;
            let merge = merge.none_if(HIDDEN)?.unwrap_or_default();
            if merge["parent_ids"]
                .as_array()
                .is_some_and(|ids| ids.iter().any(|id| id == commit.as_str()))
            {
                found.push(pipeline);
            }
        }
        Ok(found)
    }

    async fn jobs(&self, pipeline: &Pipeline) -> Result<Vec<CiCheck>> {
        let project = format!("/projects/{}", pipeline.project_id.unwrap_or(self.upstream_id));
        let path = format!("{project}/pipelines/{}", pipeline.id);
        let mut jobs: Vec<Job> = self.client.list(&format!("{path}/jobs"), &[]).await?;
        jobs.extend(self.client.list(&format!("{path}/bridges"), &[]).await?);
        let mut checks = Vec::new();
        for job in jobs {
            let state = match state(&job.status) {
                CiState::Failed | CiState::Cancelled | CiState::AwaitingApproval
                    if job.allow_failure =>
                {
                    CiState::Skipped
                }
                state => state,
            };
            // A failed trigger has no log, but its pipeline's jobs have.
            if let Some(child) = job.downstream_pipeline.filter(|_| state == CiState::Failed) {
                let below = Box::pin(self.jobs(&child)).await.none_if(HIDDEN)?.unwrap_or_default();
                checks.extend(below.into_iter().filter(CiCheck::is_failing));
            }
            checks.push(CiCheck {
                url: job.web_url,
                summary: job.failure_reason.unwrap_or_default(),
                log_id: Some(format!("{project}/jobs/{}/trace", job.id)),
                ..CiCheck::new(job.name, state)
            });
        }
        Ok(checks)
    }
}

fn state(status: &str) -> CiState {
    match status {
        "created"
        | "waiting_for_resource"
        | "waiting_for_callback"
        | "preparing"
        | "pending"
        | "running"
        | "scheduled"
        | "canceling" => CiState::Pending,
        "manual" => CiState::AwaitingApproval,
        "success" => CiState::Passed,
        "skipped" => CiState::Skipped,
        "failed" => CiState::Failed,
        "canceled" => CiState::Cancelled,
        _ => CiState::Unknown,
    }
}
