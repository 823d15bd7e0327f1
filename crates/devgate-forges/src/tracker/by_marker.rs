//! Making issues and comments once, on trackers that choose the ids: the marker goes in the text.

use async_trait::async_trait;
use devgate_model::forge::Issue;
use devgate_model::scrub::Scrubbed;
use devgate_model::text::one_line;

use super::{TITLE_LIMIT, Tracker};
use crate::error::Result;
use crate::once::{comment_once, create_once, has_marker, marked, own_marked};

/// The single calls, which may duplicate.
#[async_trait(?Send)]
pub(crate) trait IssueCalls: Tracker {
    /// The user's recent ones in all states, newest first.
    async fn own_issues(&self) -> Result<Vec<Issue>>;
    async fn post_issue(&self, title: &str, body: &str) -> Result<Issue>;
    async fn close_issue(&self, id: &str) -> Result<()>;
    async fn post_issue_comment(&self, id: &str, body: &str) -> Result<()>;
    async fn delete_issue_comment(&self, id: &str, comment: &str) -> Result<()>;
}

/// Gives the oldest issue with that marker, and closes the twins that a late write has left.
pub(crate) async fn create(
    tracker: &impl IssueCalls,
    title: &Scrubbed,
    body: &Scrubbed,
    marker: &str,
) -> Result<Issue> {
    let (title, body) = (one_line(title.as_str(), TITLE_LIMIT), marked(body, marker));
    let ours = async || -> Result<Vec<Issue>> {
        let own = tracker.own_issues().await?.into_iter().rev();
        Ok(own.filter(|issue| has_marker(&issue.body, marker)).collect())
    };
    let post = async || tracker.post_issue(&title, &body).await;
    let made = create_once(async || Ok(ours().await?.into_iter().next()), post).await?;
    // The issue is there, so a twin that cannot be seen or closed is no reason to fail.
    let mut all = ours().await.unwrap_or_default();
    // A list may lag behind a write.
    if all.iter().all(|issue| issue.id != made.id) {
        all.push(made);
    }
    let kept = all.remove(0);
    // With another title it is a person's copy, and beside a closed one their choice.
    for twin in all.iter().filter(|twin| twin.is_open && kept.is_open && twin.title == kept.title) {
        tracker.close_issue(&twin.id).await.ok();
    }
    Ok(kept)
}

pub(crate) async fn comment(
    tracker: &impl IssueCalls,
    id: &str,
    body: &Scrubbed,
    marker: &str,
) -> Result<()> {
    let (id, viewer, body) =
        (tracker.parse_ref(id)?, tracker.viewer().await?, marked(body, marker));
    comment_once(
        async || Ok(own_marked(tracker.fetch(&id).await?.comments, &viewer, marker)),
        async || tracker.post_issue_comment(&id, &body).await,
        async |twin| tracker.delete_issue_comment(&id, twin).await,
    )
    .await
}
