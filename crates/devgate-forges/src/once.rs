//! Making something exactly once on a service that takes no idempotency key.

use std::time::Duration;

use devgate_model::forge::Comment;
use devgate_model::scrub::Scrubbed;

use crate::error::{ErrorKind, Result};

const TRIES: usize = 3;
/// A write can land after its connection has died.
const LATE_WRITE: Duration = Duration::from_secs(2);

/// Looks before every try, and twice after one whose fate is unknown.
pub(crate) async fn create_once<T>(
    find: impl AsyncFn() -> Result<Option<T>>,
    create: impl AsyncFn() -> Result<T>,
) -> Result<T> {
    let mut tries = 0;
    let mut found = find().await?;
    loop {
        if let Some(found) = found {
            return Ok(found);
        }
        let error = match create().await {
            Err(error) if error.kind() == ErrorKind::Unavailable || error.says("exists") => error,
            other => return other,
        };
        tries += 1;
        found = find().await?;
        if found.is_none() {
            tokio::time::sleep(LATE_WRITE).await;
            found = find().await?;
        }
        if found.is_none() && (tries == TRIES || !error.is_transient()) {
            return Err(error);
        }
    }
}

/// Posts a comment unless `ours`, oldest first, has one; then deletes what a late write has added.
pub(crate) async fn comment_once(
    ours: impl AsyncFn() -> Result<Vec<Comment>>,
    post: impl AsyncFn() -> Result<()>,
    delete: impl AsyncFn(&str) -> Result<()>,
) -> Result<()> {
    create_once(async || Ok(ours().await?.pop().map(drop)), post).await?;
    // The comment is there, so a twin that cannot be seen or deleted is no reason to fail.
    if let [first, later @ ..] = &ours().await.unwrap_or_default()[..] {
        for twin in later.iter().filter(|later| later.body == first.body) {
            delete(&twin.id).await.ok();
        }
    }
    Ok(())
}

/// The text, with the marker as its last line unless it has it already.
pub(crate) fn marked(text: &Scrubbed, marker: &str) -> String {
    if has_marker(text.as_str(), marker) { text.to_string() } else { format!("{text}\n\n{marker}") }
}

/// A marker counts only at the start of a line, so a quoted one does not.
pub(crate) fn has_marker(text: &str, marker: &str) -> bool {
    text.lines().any(|line| line.starts_with(marker))
}

/// Anyone can paste a marker, so the author counts too.
pub(crate) fn own_marked(
    comments: impl IntoIterator<Item = Comment>,
    viewer: &str,
    marker: &str,
) -> Vec<Comment> {
    let is_ours = |comment: &Comment| comment.author == viewer && has_marker(&comment.body, marker);
    comments.into_iter().filter(is_ours).collect()
}
