//! The issues of GitHub and Gitea.

use async_trait::async_trait;
use devgate_model::forge::Issue;
use devgate_model::scrub::Scrubbed;
use serde_json::json;

use super::{Hub, wire};
use crate::error::{Absent, Error, ErrorKind, Result};
use crate::forge::Outgoing;
use crate::http::{Method, Query};
use crate::tracker::{RECENT_ISSUES, Tracker, by_marker, no_issue, reference};

impl Hub {
    fn issue(&self, wire: wire::Issue) -> Issue {
        let id = wire.number.to_string();
        Issue {
            link_line: self.link_line(&id),
            id,
            title: wire.title,
            body: wire.body.unwrap_or_default(),
            url: wire.html_url,
            is_open: wire.state == "open",
            labels: wire.labels.into_iter().flatten().map(|label| label.name).collect(),
            kind: wire.r#type.map(|kind| kind.name),
            comments: Vec::new(),
        }
    }

    /// Newest first.
    async fn issues(&self, query: Query<'_>, limit: usize) -> Result<Vec<wire::Issue>> {
        let query = [query, self.dialect.issues_only].concat();
        let enough = |issues: &[wire::Issue]| issues.len() >= limit;
        let mut issues = self.client.pages(&self.path("issues"), &query, "", enough).await?;
        issues.retain(|issue| issue.pull_request.is_none());
        Ok(issues)
    }

    async fn read_viewer(&self) -> Result<String> {
        match self.client.get::<wire::User>("/user", &[]).await {
            // The token of a GitHub App or an Actions job has no user, but GraphQL names its bot.
            Err(error) if error.says("not accessible by integration") => {
                let query = "query { viewer { login } }";
                let bot: String = self.client.graphql(query, json!({}), "/viewer/login").await?;
                Ok(format!("{}[bot]", bot.trim_end_matches("[bot]")))
            }
            user => Ok(user?.login),
        }
    }
}

#[async_trait(?Send)]
impl Tracker for Hub {
    fn parse_ref(&self, text: &str) -> Result<String> {
        reference::numbered(text, self.repository.upstream())
    }

    fn link_line(&self, id: &str) -> String {
        format!("Closes #{id}")
    }

    fn secrets(&self) -> Vec<String> {
        self.client.secrets()
    }

    async fn viewer(&self) -> Result<String> {
        self.viewer.get_or_try_init(|| self.read_viewer()).await.cloned()
    }

    async fn fetch(&self, id: &str) -> Result<Issue> {
        let (id, place) = (self.parse_ref(id)?, &self.repository.upstream().path);
        let read = self.client.get(&self.path(format!("issues/{id}")), &[]).await;
        let wire: wire::Issue = read.when_missing(|| no_issue(place, &format!("#{id}")))?;
        if wire.pull_request.is_some() {
            let message = format!("#{id} of {place} is a pull request; give an issue's number");
            return Err(Error::new(ErrorKind::BadReference, message));
        }
        // GitHub redirects to a moved issue, whose new number would close another one here.
        if !self.parse_ref(&wire.html_url).is_ok_and(|found| found == id) {
            let message =
                format!("#{id} has moved to {}; run devgate in that repository", wire.html_url);
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        Ok(Issue { comments: self.comments(&id).await?, ..self.issue(wire) })
    }

    async fn open_issues(&self, label: &str) -> Result<Vec<Issue>> {
        let found = self.issues(&[("state", "open"), ("labels", label)], usize::MAX).await?;
        let issues = found.into_iter().rev().map(|wire| self.issue(wire));
        // Gitea drops the filter when no label has that name.
        let label = label.to_lowercase();
        Ok(issues
            .filter(|issue| issue.labels.iter().any(|has| has.to_lowercase() == label))
            .collect())
    }

    async fn create(&self, title: &Scrubbed, body: &Scrubbed, marker: &str) -> Result<Issue> {
        by_marker::create(self, title, body, marker).await
    }

    async fn comment(&self, id: &str, body: &Scrubbed, marker: &str) -> Result<()> {
        by_marker::comment(self, id, body, marker).await
    }
}

#[async_trait(?Send)]
impl by_marker::IssueCalls for Hub {
    async fn own_issues(&self) -> Result<Vec<Issue>> {
        let viewer = self.viewer().await?;
        let mut query = vec![("state", "all")];
        query.extend((!viewer.ends_with("[bot]")).then_some((self.dialect.creator, &*viewer)));
        let issues = self.issues(&query, RECENT_ISSUES).await?.into_iter();
        let own =
            issues.filter(|issue| issue.user.as_ref().is_some_and(|user| user.login == viewer));
        Ok(own.map(|wire| self.issue(wire)).collect())
    }

    async fn post_issue(&self, title: &str, body: &str) -> Result<Issue> {
        let fields = json!({ "title": title, "body": body });
        Ok(self.issue(self.client.create(&self.path("issues"), fields).await?))
    }

    async fn close_issue(&self, id: &str) -> Result<()> {
        let fields = json!({ "state": "closed", "state_reason": "not_planned" });
        self.client.put(Method::PATCH, &self.path(format!("issues/{id}")), fields).await
    }

    async fn post_issue_comment(&self, id: &str, body: &str) -> Result<()> {
        self.add_comment(id, Outgoing(body)).await.map(drop)
    }

    async fn delete_issue_comment(&self, _: &str, comment: &str) -> Result<()> {
        self.delete_comment(comment).await
    }
}
