//! Gitea's API has no threads: comments on the same line are one.

use std::collections::BTreeMap;

use devgate_model::forge::{Thread, ThreadKind};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::error::Result;
use crate::forge::Outgoing;
use crate::forge::hub::{Hub, wire};

/// A thread's id starts with the side of the diff that it is on.
const OLD_SIDE: &str = "old";
const NEW_SIDE: &str = "new";

#[derive(Deserialize)]
struct LineComment {
    #[serde(flatten)]
    comment: wire::Comment,
    path: String,
    position: u64,
    original_position: u64,
    resolver: Option<IgnoredAny>,
}

pub(super) async fn read(hub: &Hub, pr: u64, reviews: &[wire::Review]) -> Result<Vec<Thread>> {
    let mut all: Vec<LineComment> = Vec::new();
    for review in reviews.iter().filter(|review| review.comments_count != Some(0)) {
        let path = hub.path(format!("pulls/{pr}/reviews/{}/comments", review.comment.id));
        all.extend(hub.client.get::<Vec<_>>(&path, &[]).await?);
    }
    all.sort_by_key(|found| found.comment.id);
    let mut threads = BTreeMap::new();
    for LineComment { comment, path, position, original_position, resolver } in all {
        let (side, line) =
            if position == 0 { (OLD_SIDE, original_position) } else { (NEW_SIDE, position) };
        let thread = threads.entry((path.clone(), side, line)).or_insert_with(|| Thread {
            id: format!("{side}-{}", comment.id),
            kind: ThreadKind::Inline { path, line: Some(line) },
            resolved: resolver.is_some(),
            comments: Vec::new(),
        });
        thread.comments.push(comment.into());
    }
    Ok(threads.into_values().collect())
}

pub(super) async fn reply(hub: &Hub, pr: u64, thread: &Thread, body: Outgoing<'_>) -> Result<()> {
    let ThreadKind::Inline { path, line } = &thread.kind else {
        return hub.add_comment(pr, body).await.map(drop);
    };
    let position = if thread.id.starts_with(OLD_SIDE) { "old_position" } else { "new_position" };
    let review = json!({ "event": "COMMENT", "comments": [{ "path": path, position: line, "body": body.0 }] });
    hub.client
        .create::<IgnoredAny>(&hub.path(format!("pulls/{pr}/reviews")), review)
        .await
        .map(drop)
}
