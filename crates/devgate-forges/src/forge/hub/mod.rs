//! The calls that GitHub and Gitea have in common.

mod issues;
pub(super) mod wire;

use devgate_model::forge::{Comment, Pr, Repository, Thread, ThreadKind};
use devgate_model::ids::{Branch, Commit};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::product::no_repository;
use super::{Outgoing, Review};
use crate::error::{Absent, MISSING, Result};
use crate::http::{Client, Method, segment};
use crate::locate::{Location, PrTarget};

/// Keeps the ids of conversation comments apart from those of reviews.
const CONVERSATION: &str = "comment-";

pub(super) struct Hub {
    pub client: Client,
    pub repository: Repository,
    dialect: Dialect,
    viewer: OnceCell<String>,
}

/// The query parameters in which the two differ.
pub(super) struct Dialect {
    pub issues_only: &'static [(&'static str, &'static str)],
    pub creator: &'static str,
    pub recently_updated: &'static [(&'static str, &'static str)],
}

impl Hub {
    pub async fn open(client: Client, location: &Location, dialect: Dialect) -> Result<Self> {
        let path = format!("/repos/{}", location.repository);
        let read = client.get::<wire::Repository>(&path, &[]).await;
        let mut repository = Repository::from(read.when_missing(|| no_repository(location))?);
        repository.parent.take_if(|_| location.target == PrTarget::Own);
        Ok(Self { client, repository, dialect, viewer: OnceCell::new() })
    }

    /// A path of the upstream repository.
    pub fn path(&self, rest: impl std::fmt::Display) -> String {
        format!("/repos/{}/{rest}", self.repository.upstream().path)
    }

    /// `OWNER:BRANCH`.
    pub fn qualified(&self, branch: &Branch) -> String {
        format!("{}:{branch}", self.repository.path.split('/').next().unwrap_or_default())
    }

    pub fn is_from(&self, pr: &Pr, branch: &Branch) -> bool {
        pr.head_branch == *branch && pr.head_repository.as_ref() == Some(&self.repository.path)
    }

    pub async fn can_write(&self, login: &str) -> Result<bool> {
        if login.is_empty() {
            return Ok(false);
        }
        let path = self.path(format!("collaborators/{}/permission", segment(login)));
        let rights: Option<Value> = self.client.get(&path, &[]).await.none_if(MISSING)?;
        Ok(matches!(
            rights.unwrap_or_default()["permission"].as_str(),
            Some("owner" | "admin" | "write")
        ))
    }

    pub async fn job_log(&self, id: &str) -> Result<String> {
        Ok(self
            .client
            .read(&self.path(format!("actions/jobs/{}/logs", segment(id))), &[])
            .await?
            .text())
    }

    pub async fn pull(&self, number: u64) -> Result<wire::Pull> {
        self.client.get(&self.path(format!("pulls/{number}")), &[]).await.when_missing(|| {
            let path = &self.repository.upstream().path;
            format!("{path} has no pull request #{number}; check the number")
        })
    }

    pub async fn edit_pull(&self, number: u64, fields: Value) -> Result<()> {
        self.client.put(Method::PATCH, &self.path(format!("pulls/{number}")), fields).await
    }

    pub async fn merged_titles(&self, limit: usize) -> Result<Vec<String>> {
        #[derive(serde::Deserialize)]
        struct Closed {
            title: String,
            merged_at: Option<String>,
        }
        let query = [&[("state", "closed")], self.dialect.recently_updated].concat();
        let enough = |pulls: &[Closed]| pulls.len() >= limit.saturating_mul(2);
        let closed = self.client.pages(&self.path("pulls"), &query, "", enough).await?;
        let merged = closed.into_iter().filter(|pull| pull.merged_at.is_some());
        Ok(merged.map(|pull| pull.title).take(limit).collect())
    }

    pub async fn add_labels(&self, pr: u64, labels: &[String]) -> Result<()> {
        let path = self.path(format!("issues/{pr}/labels"));
        self.client.put(Method::POST, &path, json!({ "labels": labels })).await
    }

    pub async fn request_reviews(&self, pr: u64, reviewers: &[String]) -> Result<()> {
        let people: Vec<_> = reviewers.iter().filter(|name| !name.contains('/')).collect();
        let teams: Vec<_> =
            reviewers.iter().filter_map(|name| Some(name.split_once('/')?.1)).collect();
        let body = json!({ "reviewers": people, "team_reviewers": teams });
        self.client
            .put(Method::POST, &self.path(format!("pulls/{pr}/requested_reviewers")), body)
            .await
    }

    pub async fn edit_comment(&self, id: &str, body: Outgoing<'_>) -> Result<()> {
        let path = self.path(format!("issues/comments/{id}"));
        self.client.put(Method::PATCH, &path, json!({ "body": body.0 })).await
    }

    pub async fn delete_comment(&self, id: &str) -> Result<()> {
        let id = id.trim_start_matches(CONVERSATION);
        self.client
            .put(Method::DELETE, &self.path(format!("issues/comments/{id}")), Value::Null)
            .await
    }

    /// Without those that their authors have not sent yet.
    pub async fn submitted_reviews(&self, pr: u64) -> Result<Vec<wire::Review>> {
        let path = self.path(format!("pulls/{pr}/reviews"));
        let mut reviews: Vec<wire::Review> = self.client.list(&path, &[]).await?;
        reviews.retain(|review| !matches!(&*review.state, "PENDING" | "REQUEST_REVIEW"));
        Ok(reviews)
    }

    pub async fn deciding_reviews(&self, pr: u64) -> Result<Vec<Review>> {
        let all = self.submitted_reviews(pr).await?.into_iter();
        let deciding =
            all.filter(|review| !review.state.starts_with("COMMENT")).map(|review| Review {
                approves: review.state == "APPROVED" && !review.dismissed,
                author: Comment::from(review.comment).author,
            });
        Ok(deciding.collect())
    }

    /// The feedback that takes no reply of its own: review summaries and the conversation.
    pub async fn flat_feedback(&self, pr: u64, reviews: Vec<wire::Review>) -> Result<Vec<Thread>> {
        let alone = |prefix, kind, resolved, comment: Comment| {
            let id = format!("{prefix}{}", comment.id);
            Thread { id: id.clone(), kind, resolved, comments: vec![Comment { id, ..comment }] }
        };
        let summaries = reviews.into_iter().map(|review| {
            let dismissed = review.dismissed || review.state == "DISMISSED";
            alone("review-", ThreadKind::Review, dismissed, review.comment.into())
        });
        let conversation = self.comments(pr).await?.into_iter();
        let conversation =
            conversation.map(|c| alone(CONVERSATION, ThreadKind::Conversation, false, c));
        let has_text = |thread: &Thread| thread.comments.iter().any(|c| !c.body.trim().is_empty());
        Ok(summaries.chain(conversation).filter(has_text).collect())
    }

    /// Of a pull request or an issue.
    pub async fn comments(&self, number: impl std::fmt::Display) -> Result<Vec<Comment>> {
        let path = self.path(format!("issues/{number}/comments"));
        let comments: Vec<wire::Comment> = self.client.list(&path, &[]).await?;
        Ok(comments.into_iter().map(Comment::from).collect())
    }

    pub async fn add_comment(
        &self,
        number: impl std::fmt::Display,
        body: Outgoing<'_>,
    ) -> Result<Comment> {
        let path = self.path(format!("issues/{number}/comments"));
        Ok(self.client.create::<wire::Comment>(&path, json!({ "body": body.0 })).await?.into())
    }

    /// The latest of each context.
    pub async fn statuses(&self, commit: &Commit) -> Result<Vec<wire::Status>> {
        let path = self.path(format!("commits/{commit}/status"));
        self.client.pages(&path, &[], "/statuses", |_| false).await
    }
}
