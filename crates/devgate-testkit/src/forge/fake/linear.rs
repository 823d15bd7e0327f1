//! The one route of the fake Linear.

use serde_json::{Value, json};

use super::PROJECT_KEY;
use super::server::{Request, Response};
use super::state::{Issue, Place, State};
use crate::forge::wire::text;

const TEAM: &str = "11111111-1111-4111-8111-111111111111";
const PAGE: usize = 50;

pub(super) fn route(state: &mut State, request: &Request) -> Response {
    if !request.is_signed_in(state, "") {
        return error(401, "AUTHENTICATION_ERROR", "Authentication required, not authenticated");
    }
    let id = text(&request.body["variables"]["input"]["id"]);
    if state.issue(&id).is_some() || state.comments.iter().any(|comment| comment.uuid == id) {
        return error(
            200,
            "INPUT_ERROR",
            "conflict on insert: an entity with this id already exists",
        );
    }
    match answer(state, &text(&request.body["query"]), &request.body["variables"]) {
        Some(data) if request.path == "/graphql" => Response::ok(json!({ "data": data })),
        _ => error(200, "INPUT_ERROR", "Entity not found: Issue"),
    }
}

pub(super) fn error(status: u16, code: &str, message: &str) -> Response {
    Response::new(
        status,
        json!({ "errors": [{ "message": message, "extensions": { "code": code } }] }),
    )
}

fn answer(state: &mut State, query: &str, variables: &Value) -> Option<Value> {
    let (input, viewer) = (&variables["input"], state.viewer());
    let field = query.split_once('{')?.1.split(['(', '{']).next()?.trim();
    let value = match field {
        "viewer" => json!({ "id": viewer }),
        "teams" => {
            page(variables, (variables["key"] == PROJECT_KEY).then(|| json!({ "id": TEAM })))
        }
        "issue" => issue(state, state.issue(variables["id"].as_str()?)?, variables),
        "issues" => {
            let label = variables["filter"]["labels"]["some"]["name"]["eqIgnoreCase"].as_str()?;
            let found = state
                .issues
                .iter()
                .rev()
                .filter(|issue| issue.labels.iter().any(|has| has == label));
            page(variables, found.map(|found| issue(state, found, &Value::Null)))
        }
        "issueCreate" if input["teamId"] == TEAM => {
            state.add_issue(text(&input["title"]), viewer, text(&input["description"])).uuid =
                text(&input["id"]);
            json!({ "issue": issue(state, state.issues.last()?, variables) })
        }
        "commentCreate" => {
            let number = state.issue(input["issueId"].as_str()?)?.number;
            state.add_comment(number, Place::Issue, viewer, text(&input["body"])).uuid =
                text(&input["id"]);
            json!({ "comment": { "id": input["id"] } })
        }
        _ => return None,
    };
    Some(json!({ field: value }))
}

fn issue(state: &State, issue: &Issue, variables: &Value) -> Value {
    let id = state.issue_id(issue.number);
    let comments = state.comments_at(issue.number, &Place::Issue).into_iter().rev().map(|c| {
        let created = format!("2026-01-02T03:04:05.{}Z", c.id);
        json!({ "id": c.uuid, "body": c.note.body, "createdAt": created, "user": { "id": c.note.author } })
    });
    json!({
        "id": issue.uuid, "identifier": id, "title": issue.title, "state": { "type": "unstarted" },
        "description": Some(&issue.note.body).filter(|body| !body.is_empty()),
        "url": format!("https://linear.app/acme/issue/{id}/title"), "comments": page(variables, comments),
        "labels": page(&Value::Null, issue.labels.iter().map(|name| json!({ "name": name }))),
    })
}

fn page(variables: &Value, all: impl IntoIterator<Item = Value>) -> Value {
    let start = text(&variables["after"]).parse().unwrap_or(0);
    let mut rest = all.into_iter().skip(start);
    let nodes: Vec<_> = rest.by_ref().take(PAGE).collect();
    let info =
        json!({ "hasNextPage": rest.next().is_some(), "endCursor": (start + PAGE).to_string() });
    json!({ "nodes": nodes, "pageInfo": info })
}
