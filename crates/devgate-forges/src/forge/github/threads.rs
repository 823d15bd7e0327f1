//! Review threads, whose resolved state only GraphQL gives.

use devgate_model::forge::{Comment, Thread, ThreadKind};
use serde::Deserialize;
use serde_json::json;

use crate::error::Result;
use crate::forge::hub::Hub;
use crate::http::Page;

const THREADS: &str = "query($owner: String!, $name: String!, $pr: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $pr) {
    reviewThreads(first: 50, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { id isResolved path line comments(first: 100) { ...comments } } } } } }";
const MORE_COMMENTS: &str = "query($id: ID!, $after: String) { node(id: $id) {
  ... on PullRequestReviewThread { comments(first: 100, after: $after) { ...comments } } } }";
const COMMENTS: &str = "fragment comments on PullRequestReviewCommentConnection {
  pageInfo { hasNextPage endCursor }
  nodes { fullDatabaseId state body author { __typename login } } }";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WireThread {
    id: String,
    is_resolved: bool,
    path: String,
    line: Option<u64>,
    comments: Page<WireComment>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WireComment {
    full_database_id: String,
    state: String,
    body: String,
    author: Option<Author>,
}

#[derive(Deserialize)]
struct Author {
    #[serde(rename = "__typename")]
    kind: String,
    login: String,
}

pub(super) async fn read(hub: &Hub, pr: u64) -> Result<Vec<Thread>> {
    let (owner, name) = hub.repository.upstream().path.split_once('/').unwrap_or_default();
    let variables = json!({ "owner": owner, "name": name, "pr": pr });
    let (query, pointer) =
        (format!("{THREADS} {COMMENTS}"), "/repository/pullRequest/reviewThreads");
    let mut threads = Vec::new();
    for wire in hub.client.nodes::<WireThread>(&query, variables, pointer).await? {
        let comments = if wire.comments.page_info.has_next_page {
            let query = format!("{MORE_COMMENTS} {COMMENTS}");
            hub.client.nodes(&query, json!({ "id": wire.id }), "/node/comments").await?
        } else {
            wire.comments.nodes
        };
        let sent = comments.into_iter().filter(|comment| comment.state != "PENDING");
        threads.push(Thread {
            id: wire.id,
            kind: ThreadKind::Inline { path: wire.path, line: wire.line },
            resolved: wire.is_resolved,
            comments: sent.map(comment).collect(),
        });
    }
    threads.retain(|thread| !thread.comments.is_empty());
    Ok(threads)
}

fn comment(wire: WireComment) -> Comment {
    // Without the suffix that REST gives it, a bot would pass for the person of the same name.
    let login = |Author { kind, login }| if kind == "Bot" { login + "[bot]" } else { login };
    let author = wire.author.map(login).unwrap_or_default();
    Comment { id: wire.full_database_id, author, body: wire.body }
}
