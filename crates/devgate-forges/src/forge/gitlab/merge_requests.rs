//! GitLab as a `Forge`.

use async_trait::async_trait;
use devgate_model::forge::{CiCheck, CiRun, Comment, Pr, PrState, Repository, Thread};
use devgate_model::ids::{Branch, Commit};
use devgate_model::scrub::Scrubbed;
use serde_json::{Value, json};

use super::quick_actions::{disarm, restore};
use super::{Connection, is_developer, wire};
use crate::error::{Absent, Error, ErrorKind, Result};
use crate::forge::draft::DraftPrefixes;
use crate::forge::{Forge, NewPr, Outgoing, Review, Upload};
use crate::http::{Method, parse_url, segment};
use crate::tracker::Tracker;

const DRAFT: DraftPrefixes = DraftPrefixes(&["Draft:", "[Draft]", "(Draft)"]);

fn subject(pr: u64) -> String {
    format!("merge_requests/{pr}")
}

impl Connection {
    fn pr_of(&self, wire: wire::MergeRequest) -> Result<Pr> {
        let head = wire.sha.ok_or_else(|| {
            let message = format!(
                "GitLab shows no commit for {} yet; try again later, or close it if its branch is gone",
                wire.web_url
            );
            Error::new(ErrorKind::Unavailable, message)
        })?;
        let known =
            [(self.own_id, &self.repository), (self.upstream_id, self.repository.upstream())];
        let source = known.into_iter().find(|(id, _)| wire.source_project_id == Some(*id));
        let is_checking = matches!(
            wire.detailed_merge_status.as_deref(),
            Some("unchecked" | "checking" | "preparing")
        );
        Ok(Pr {
            number: wire.iid,
            url: wire.web_url,
            title: DRAFT.strip(&wire.title).into(),
            body: restore(&wire.description.unwrap_or_default()),
            state: match wire.state.as_str() {
                "merged" => PrState::Merged,
                "closed" => PrState::Closed,
                _ => PrState::Open,
            },
            draft: wire.draft,
            author: wire::login(wire.author),
            head,
            head_branch: wire.source_branch,
            head_repository: source.map(|(_, repository)| repository.path.clone()),
            from_fork: wire.source_project_id != Some(self.upstream_id),
            base_branch: wire.target_branch,
            conflicts: wire.has_conflicts && !is_checking,
        })
    }

    async fn merge_request(&self, pr: u64) -> Result<wire::MergeRequest> {
        self.client.get(&self.path(subject(pr)), &[]).await.when_missing(|| {
            format!(
                "{} has no merge request !{pr}; check the number",
                self.repository.upstream().path
            )
        })
    }

    async fn update(&self, pr: u64, fields: Value) -> Result<()> {
        self.client.put(Method::PUT, &self.path(subject(pr)), fields).await
    }
}

#[async_trait(?Send)]
impl Forge for Connection {
    fn repository(&self) -> &Repository {
        &self.repository
    }

    fn tracker(&self) -> &dyn Tracker {
        self
    }

    fn head_ref(&self, pr: u64) -> String {
        format!("refs/merge-requests/{pr}/head")
    }

    async fn pr(&self, number: u64) -> Result<Pr> {
        self.pr_of(self.merge_request(number).await?)
    }

    async fn prs_from(&self, branch: &Branch) -> Result<Vec<Pr>> {
        let query = [("state", "all"), ("source_branch", branch.as_str())];
        let all: Vec<wire::MergeRequest> =
            self.client.list(&self.path("merge_requests"), &query).await?;
        let ours = all.into_iter().filter(|request| request.source_project_id == Some(self.own_id));
        let usable = ours.filter(|request| request.sha.is_some() || request.state == "opened");
        usable.map(|request| self.pr_of(request)).collect()
    }

    async fn merged_titles(&self, limit: usize) -> Result<Vec<String>> {
        let (path, query) =
            (self.path("merge_requests"), [("state", "merged"), ("order_by", "updated_at")]);
        let merged: Vec<Value> =
            self.client.pages(&path, &query, "", |seen| seen.len() >= limit).await?;
        Ok(merged
            .iter()
            .filter_map(|request| Some(request["title"].as_str()?.into()))
            .take(limit)
            .collect())
    }

    async fn set_body(&self, pr: u64, body: &Scrubbed) -> Result<()> {
        self.update(pr, json!({ "description": disarm(body.as_str()) })).await
    }

    async fn set_title(&self, pr: u64, title: &Scrubbed) -> Result<()> {
        let title = DRAFT.title(title.as_str(), self.merge_request(pr).await?.draft);
        self.update(pr, json!({ "title": title })).await
    }

    async fn set_draft(&self, pr: u64, draft: bool) -> Result<Pr> {
        let before = self.pr(pr).await?;
        if before.draft == draft {
            return Ok(before);
        }
        self.update(pr, json!({ "title": DRAFT.title(&before.title, draft) })).await?;
        self.pr(pr).await
    }

    async fn add_labels(&self, pr: u64, labels: &[String]) -> Result<()> {
        self.update(pr, json!({ "add_labels": labels.join(",") })).await
    }

    async fn request_reviews(&self, pr: u64, reviewers: &[String]) -> Result<()> {
        let present = self.merge_request(pr).await?.reviewers.into_iter().flatten();
        let mut ids: Vec<_> = present.map(|reviewer| reviewer.id).collect();
        for login in reviewers {
            let unknown = || {
                Error::new(
                    ErrorKind::NotFound,
                    format!("there is no user `{login}`; check the name"),
                )
            };
            let id = self.user_id(login).await?.ok_or_else(unknown)?;
            ids.extend((!ids.contains(&id)).then_some(id));
        }
        self.update(pr, json!({ "reviewer_ids": ids })).await
    }

    async fn comments(&self, pr: u64) -> Result<Vec<Comment>> {
        self.notes(&subject(pr)).await
    }

    async fn feedback(&self, pr: u64) -> Result<Vec<Thread>> {
        let all = self.client.list(&self.path(subject(pr) + "/discussions"), &[]).await?;
        Ok(all.into_iter().filter_map(wire::Discussion::thread).collect())
    }

    async fn reviews(&self, pr: u64) -> Result<Vec<Review>> {
        let reply = self.client.read(&self.path(subject(pr) + "/approvals"), &[]).await?;
        let approvals: Vec<Value> = reply.json_at("/approved_by")?;
        let authors = approvals.iter().filter_map(|approval| approval["user"]["username"].as_str());
        Ok(authors.map(|author| Review { author: author.into(), approves: true }).collect())
    }

    async fn can_write(&self, login: &str) -> Result<bool> {
        match self.user_id(login).await? {
            Some(user) => is_developer(&self.client, self.upstream_id, user).await,
            None => Ok(false),
        }
    }

    async fn checks(&self, commit: &Commit) -> Result<Vec<CiCheck>> {
        self.pipeline_checks(commit).await
    }

    /// GitLab requires a whole pipeline, never a job by name.
    async fn required_checks(&self, _base: &Branch) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    async fn runs(&self, commit: &Commit) -> Result<Vec<CiRun>> {
        self.pipeline_runs(commit).await
    }

    async fn raw_log(&self, log_id: &str) -> Result<String> {
        Ok(self.client.read(log_id, &[]).await?.text())
    }

    async fn post_pr(&self, new: &NewPr) -> Result<Pr> {
        let fields = json!({
            "source_branch": new.head, "target_branch": new.base, "target_project_id": self.upstream_id,
            "title": DRAFT.title(new.title.as_str(), new.draft), "description": disarm(new.body.as_str()),
        });
        let path = format!("/projects/{}/merge_requests", self.own_id);
        self.pr_of(self.client.create(&path, fields).await?)
    }

    async fn store_once(&self, pr: u64, file: &Upload<'_>) -> Result<Option<String>> {
        #[derive(serde::Deserialize)]
        struct Stored {
            full_path: String,
        }
        let server = parse_url(&self.repository.upstream().web_url)?.origin().ascii_serialization();
        // Only maintainers may list uploads, so the description tells what is there already.
        let description = self.pr(pr).await?.body;
        let mut addresses = description.split(|c: char| c.is_whitespace() || "()<>\"".contains(c));
        let (start, end) = (format!("{server}/"), format!("/{}", file.name));
        if let Some(known) = addresses.find(|url| url.starts_with(&start) && url.ends_with(&end)) {
            return Ok(Some(known.to_owned()));
        }
        let stored: Stored = self.client.upload(&self.path("uploads"), "file", file).await?;
        Ok(Some(server + &stored.full_path))
    }

    async fn post_comment(&self, pr: u64, body: Outgoing<'_>) -> Result<Comment> {
        self.add_note(&subject(pr), body.0).await
    }

    async fn edit_comment(&self, pr: u64, id: &str, body: Outgoing<'_>) -> Result<()> {
        self.client
            .put(Method::PUT, &self.note_path(&subject(pr), id), json!({ "body": disarm(body.0) }))
            .await
    }

    async fn delete_comment(&self, pr: u64, id: &str) -> Result<()> {
        self.delete_note(&subject(pr), id).await
    }

    async fn post_reply(&self, pr: u64, thread: &Thread, body: Outgoing<'_>) -> Result<()> {
        let discussion = format!("{}/discussions/{}", subject(pr), segment(&thread.id));
        self.add_note(&discussion, body.0).await.map(drop)
    }
}
