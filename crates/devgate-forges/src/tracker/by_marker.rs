//! Making issues and comments once, on trackers that choose the ids: the marker goes in the text.

use devgate_model::forge::Issue;
use devgate_model::scrub::Scrubbed;
use devgate_model::text::one_line;

use super::{TITLE_LIMIT, Tracker};
use crate::error::Result;
use crate::once::{create_once, has_marker, marked, own_marked};

/// The first that was made, of issues listed newest first.
pub(crate) fn find(own_issues: impl IntoIterator<Item = Issue>, marker: &str) -> Option<Issue> {
    own_issues.into_iter().filter(|issue| has_marker(&issue.body, marker)).last()
}

/// `post` takes the title and the body.
pub(crate) async fn create(
    tracker: &dyn Tracker,
    title: &Scrubbed,
    body: &Scrubbed,
    marker: &str,
    post: impl AsyncFn(&str, &str) -> Result<Issue>,
) -> Result<Issue> {
    let (title, body) = (one_line(title.as_str(), TITLE_LIMIT), marked(body, marker));
    create_once(async || tracker.find(marker).await, async || post(&title, &body).await).await
}

/// `post` takes the issue's id and the body.
pub(crate) async fn comment(
    tracker: &dyn Tracker,
    id: &str,
    body: &Scrubbed,
    marker: &str,
    post: impl AsyncFn(&str, &str) -> Result<()>,
) -> Result<()> {
    let (id, viewer, body) =
        (tracker.parse_ref(id)?, tracker.viewer().await?, marked(body, marker));
    let find = async || {
        Ok(own_marked(tracker.fetch(&id).await?.comments, &viewer, marker).pop().map(drop))
    };
    create_once(find, async || post(&id, &body).await).await
}
