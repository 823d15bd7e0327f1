//! A commit's CI on GitLab: pipelines, their jobs and their children.

use devgate_model::forge::{CiCheck, CiRun, CiState};
use devgate_model::ids::Commit;
use serde::Deserialize;
use serde_json::Value;

use super::Connection;
use crate::ci::{newest_by, with_run};
use crate::error::{Absent, HIDDEN, Result};

/// The causes of pipelines that GitLab runs for its own features, and leaves out of a commit's status.
const NOT_CI: &[&str] = &[
    "webide",
    "ondemand_dast_scan",
    "ondemand_dast_validation",
    "security_orchestration_policy",
    "container_registry_push",
    "duo_workflow",
    "pipeline_execution_policy_schedule",
    "dependency_management_security_update",
];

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
    allow_failure: Option<bool>,
    web_url: Option<String>,
    failure_reason: Option<String>,
    downstream_pipeline: Option<Pipeline>,
}

/// What another CI system has reported.
#[derive(Deserialize)]
struct Status {
    name: String,
    status: String,
    allow_failure: Option<bool>,
    pipeline_id: Option<u64>,
    target_url: Option<String>,
    description: Option<String>,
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
            let mut jobs = self.jobs(&pipeline).await?;
            let whole = CiCheck::new("pipeline", state(&pipeline.status));
            if whole.is_failing() && !jobs.iter().any(CiCheck::is_failing) {
                jobs.extend(
                    self.other_failures(&pipeline).await.none_if(HIDDEN)?.unwrap_or_default(),
                );
            }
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
        all.retain(|pipeline| !pipeline.source.as_deref().is_some_and(|s| NOT_CI.contains(&s)));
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

    fn project_of(&self, pipeline: &Pipeline) -> String {
        format!("/projects/{}", pipeline.project_id.unwrap_or(self.upstream_id))
    }

    /// What fails a pipeline besides its jobs: its own configuration, or another system's status.
    async fn other_failures(&self, pipeline: &Pipeline) -> Result<Vec<CiCheck>> {
        let project = self.project_of(pipeline);
        let whole: Value =
            self.client.get(&format!("{project}/pipelines/{}", pipeline.id), &[]).await?;
        if let Some(errors) = whole["yaml_errors"].as_str() {
            let check = CiCheck::new("configuration", CiState::Failed);
            return Ok(vec![CiCheck {
                url: Some(pipeline.web_url.clone()),
                summary: errors.into(),
                ..check
            }]);
        }
        let path = format!("{project}/repository/commits/{}/statuses", pipeline.sha);
        let statuses = self.client.list::<Status>(&path, &[]).await?.into_iter();
        let counted = statuses.filter(|status| {
            status.allow_failure != Some(true)
                && status.pipeline_id.is_none_or(|id| id == pipeline.id)
        });
        let checks = counted.map(|status| CiCheck {
            url: status.target_url,
            summary: status.description.unwrap_or_default(),
            ..CiCheck::new(status.name, state(&status.status))
        });
        Ok(checks.filter(CiCheck::is_failing).collect())
    }

    async fn jobs(&self, pipeline: &Pipeline) -> Result<Vec<CiCheck>> {
        let project = self.project_of(pipeline);
        let path = format!("{project}/pipelines/{}", pipeline.id);
        let mut jobs: Vec<Job> = self.client.list(&format!("{path}/jobs"), &[]).await?;
        jobs.extend(self.client.list(&format!("{path}/bridges"), &[]).await?);
        let mut checks = Vec::new();
        for job in jobs {
            let state = job.state_in(pipeline);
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

impl Job {
    fn state_in(&self, pipeline: &Pipeline) -> CiState {
        let child =
            self.downstream_pipeline.as_ref().filter(|p| p.project_id == pipeline.project_id);
        let own = match (state(&self.status), child.map(|child| state(&child.status))) {
            // Unless told to wait, a trigger passes as soon as it has started its child pipeline.
            (
                CiState::Passed,
                Some(child @ (CiState::Pending | CiState::Failed | CiState::Cancelled)),
            ) => child,
            (own, _) => own,
        };
        match own {
            CiState::Failed | CiState::Cancelled | CiState::AwaitingApproval
                if self.allow_failure == Some(true) =>
            {
                CiState::Skipped
            }
            // The jobs beside a manual one run on, and may yet fail.
            CiState::AwaitingApproval if state(&pipeline.status) == CiState::Pending => {
                CiState::Pending
            }
            own => own,
        }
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
