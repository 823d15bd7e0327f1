//! GitLab's issues.

use async_trait::async_trait;
use devgate_model::forge::Issue;
use devgate_model::scrub::Scrubbed;
use serde::Deserialize;
use serde_json::json;

use super::{Connection, quick_actions};
use crate::error::{Absent, Result};
use crate::http::{Method, Query};
use crate::tracker::{RECENT_ISSUES, Tracker, by_marker, no_issue, reference};

#[derive(Deserialize)]
struct WireIssue {
    iid: u64,
    title: String,
    description: Option<String>,
    web_url: String,
    state: String,
    labels: Vec<String>,
    issue_type: Option<String>,
}

impl Connection {
    fn issue(&self, wire: WireIssue) -> Issue {
        Issue {
            id: wire.iid.to_string(),
            title: wire.title,
            body: quick_actions::restore(&wire.description.unwrap_or_default()),
            url: wire.web_url,
            is_open: wire.state == "opened",
            labels: wire.labels,
            kind: wire.issue_type.filter(|kind| kind != "issue"),
            comments: Vec::new(),
            link_line: self.link_line(&wire.iid.to_string()),
        }
    }

    /// Newest first.
    async fn issues(&self, query: Query<'_>, limit: usize) -> Result<Vec<Issue>> {
        let found =
            self.client.pages(&self.path("issues"), query, "", |seen| seen.len() >= limit).await?;
        Ok(found.into_iter().map(|wire| self.issue(wire)).collect())
    }
}

#[async_trait(?Send)]
impl Tracker for Connection {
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
        Ok(self.viewer.clone())
    }

    async fn fetch(&self, id: &str) -> Result<Issue> {
        let (id, place) = (self.parse_ref(id)?, &self.repository.upstream().path);
        let subject = format!("issues/{id}");
        let read = self.client.get(&self.path(&subject), &[]).await;
        let issue = self.issue(read.when_missing(|| no_issue(place, &format!("#{id}")))?);
        Ok(Issue { comments: self.notes(&subject).await?, ..issue })
    }

    async fn open_issues(&self, label: &str) -> Result<Vec<Issue>> {
        let found = self.issues(&[("state", "opened"), ("labels", label)], usize::MAX).await?;
        Ok(found.into_iter().rev().collect())
    }

    async fn create(&self, title: &Scrubbed, body: &Scrubbed, marker: &str) -> Result<Issue> {
        by_marker::create(self, title, body, marker).await
    }

    async fn comment(&self, id: &str, body: &Scrubbed, marker: &str) -> Result<()> {
        by_marker::comment(self, id, body, marker).await
    }
}

#[async_trait(?Send)]
impl by_marker::IssueCalls for Connection {
    async fn own_issues(&self) -> Result<Vec<Issue>> {
        self.issues(&[("author_username", &self.viewer)], RECENT_ISSUES).await
    }

    async fn post_issue(&self, title: &str, body: &str) -> Result<Issue> {
        let fields = json!({ "title": title, "description": quick_actions::disarm(body) });
        Ok(self.issue(self.client.create(&self.path("issues"), fields).await?))
    }

    async fn close_issue(&self, id: &str) -> Result<()> {
        let fields = json!({ "state_event": "close" });
        self.client.put(Method::PUT, &self.path(format!("issues/{id}")), fields).await
    }

    async fn post_issue_comment(&self, id: &str, body: &str) -> Result<()> {
        self.add_note(&format!("issues/{id}"), body).await.map(drop)
    }

    async fn delete_issue_comment(&self, id: &str, comment: &str) -> Result<()> {
        self.delete_note(&format!("issues/{id}"), comment).await
    }
}
