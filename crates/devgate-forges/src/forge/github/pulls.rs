//! GitHub as a `Forge`.

use async_trait::async_trait;
use devgate_model::forge::{CiCheck, CiRun, Comment, Pr, Repository, Thread, ThreadKind};
use devgate_model::ids::{Branch, Commit};
use devgate_model::scrub::Scrubbed;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{Connection, ci, threads};
use crate::error::{Absent, ErrorKind, Result};
use crate::forge::hub::wire;
use crate::forge::{Forge, NewPr, Outgoing, Review};
use crate::http::{Method, segment};
use crate::tracker::Tracker;

const NO_DRAFTS: &str = "draft pull requests are not supported";
const NO_MAINTAINER_EDITS: &str = "fork collab can't be granted";
const REVIEWS_BY: &str = "query($search: String!, $login: String!) {
  search(type: ISSUE, query: $search, first: 5) { nodes { ... on PullRequest {
    reviews(author: $login, first: 1) { nodes { authorCanPushToRepository } } } } } }";

#[async_trait(?Send)]
impl Forge for Connection {
    fn repository(&self) -> &Repository {
        &self.0.repository
    }

    fn tracker(&self) -> &dyn Tracker {
        &self.0
    }

    async fn pr(&self, number: u64) -> Result<Pr> {
        Ok(self.0.pull(number).await?.into())
    }

    async fn prs_from(&self, branch: &Branch) -> Result<Vec<Pr>> {
        let query = [("state", "all"), ("head", &self.0.qualified(branch))];
        let pulls: Vec<wire::Pull> = self.0.client.list(&self.0.path("pulls"), &query).await?;
        Ok(pulls.into_iter().map(Pr::from).filter(|pr| self.0.is_from(pr, branch)).collect())
    }

    async fn merged_titles(&self, limit: usize) -> Result<Vec<String>> {
        self.0.merged_titles(limit).await
    }

    async fn set_body(&self, pr: u64, body: &Scrubbed) -> Result<()> {
        self.0.edit_pull(pr, json!({ "body": body.as_str() })).await
    }

    async fn set_title(&self, pr: u64, title: &Scrubbed) -> Result<()> {
        self.0.edit_pull(pr, json!({ "title": title })).await
    }

    async fn set_draft(&self, pr: u64, draft: bool) -> Result<Pr> {
        let pull = self.0.pull(pr).await?;
        if pull.draft == draft {
            return Ok(pull.into());
        }
        let name =
            if draft { "convertPullRequestToDraft" } else { "markPullRequestReadyForReview" };
        let query = format!(
            "mutation($id: ID!) {{ {name}(input: {{pullRequestId: $id}}) {{ pullRequest {{ isDraft }} }} }}"
        );
        let pointer = format!("/{name}/pullRequest/isDraft");
        match self.0.client.graphql(&query, json!({ "id": pull.node_id }), &pointer).await {
            Err(error) if error.says(NO_DRAFTS) => Ok(pull.into()),
            draft => Ok(Pr { draft: draft?, ..pull.into() }),
        }
    }

    async fn add_labels(&self, pr: u64, labels: &[String]) -> Result<()> {
        self.0.add_labels(pr, labels).await
    }

    async fn request_reviews(&self, pr: u64, reviewers: &[String]) -> Result<()> {
        self.0.request_reviews(pr, reviewers).await
    }

    async fn comments(&self, pr: u64) -> Result<Vec<Comment>> {
        self.0.comments(pr).await
    }

    async fn feedback(&self, pr: u64) -> Result<Vec<Thread>> {
        let mut threads = threads::read(&self.0, pr).await?;
        threads.extend(self.0.flat_feedback(pr, self.0.submitted_reviews(pr).await?).await?);
        Ok(threads)
    }

    async fn reviews(&self, pr: u64) -> Result<Vec<Review>> {
        self.0.deciding_reviews(pr).await
    }

    async fn can_write(&self, login: &str) -> Result<bool> {
        if let Some(can_write) = self.0.can_write(login).await.none_if(&[ErrorKind::Forbidden])? {
            return Ok(can_write);
        }
        // Only writers may ask that, and a fork's owner is none. But any review tells it of its author.
        let repository = &self.0.repository.upstream().path;
        let search = format!("repo:{repository} is:pr reviewed-by:{login}");
        let variables = json!({ "search": search, "login": login });
        let pulls: Vec<Value> =
            self.0.client.graphql(REVIEWS_BY, variables, "/search/nodes").await?;
        Ok(pulls
            .iter()
            .any(|pull| pull["reviews"]["nodes"][0]["authorCanPushToRepository"] == true))
    }

    async fn checks(&self, commit: &Commit) -> Result<Vec<CiCheck>> {
        ci::checks(&self.0, commit).await
    }

    async fn required_checks(&self, base: &Branch) -> Result<Vec<String>> {
        ci::required(&self.0, base).await
    }

    async fn runs(&self, commit: &Commit) -> Result<Vec<CiRun>> {
        ci::runs(&self.0, commit).await
    }

    async fn raw_log(&self, log_id: &str) -> Result<String> {
        self.0.job_log(log_id).await
    }

    async fn post_pr(&self, new: &NewPr) -> Result<Pr> {
        let (hub, path) = (&self.0, self.0.path("pulls"));
        let mut fields = json!({
            "title": new.title, "body": new.body, "draft": new.draft,
            "head": hub.qualified(&new.head), "base": new.base,
        });
        if hub.repository.parent.is_some() {
            fields["head_repo"] = json!(hub.repository.path);
        }
        loop {
            let error = match hub.client.create::<wire::Pull>(&path, fields.clone()).await {
                Ok(pull) => return Ok(pull.into()),
                Err(error) => error,
            };
            // A plan may lack drafts, and an app's token may not open a fork's branch to maintainers.
            let extras = [(NO_DRAFTS, "draft"), (NO_MAINTAINER_EDITS, "maintainer_can_modify")];
            match extras
                .into_iter()
                .find(|(words, name)| error.says(words) && fields[name] != false)
            {
                Some((_, name)) => fields[name] = json!(false),
                None => return Err(error),
            }
        }
    }

    async fn post_comment(&self, pr: u64, body: Outgoing<'_>) -> Result<Comment> {
        self.0.add_comment(pr, body).await
    }

    async fn edit_comment(&self, _pr: u64, id: &str, body: Outgoing<'_>) -> Result<()> {
        self.0.edit_comment(id, body).await
    }

    async fn delete_comment(&self, _pr: u64, id: &str) -> Result<()> {
        self.0.delete_comment(id).await
    }

    async fn post_reply(&self, pr: u64, thread: &Thread, body: Outgoing<'_>) -> Result<()> {
        let (ThreadKind::Inline { .. }, Some(first)) = (&thread.kind, thread.comments.first())
        else {
            return self.0.add_comment(pr, body).await.map(drop);
        };
        let path = self.0.path(format!("pulls/{pr}/comments/{}/replies", segment(&first.id)));
        self.0.client.create::<IgnoredAny>(&path, json!({ "body": body.0 })).await.map(drop)
    }

    async fn delete_reply(&self, _pr: u64, thread: &Thread, id: &str) -> Result<()> {
        let ThreadKind::Inline { .. } = thread.kind else { return self.0.delete_comment(id).await };
        let path = self.0.path(format!("pulls/comments/{}", segment(id)));
        self.0.client.put(Method::DELETE, &path, Value::Null).await
    }
}
