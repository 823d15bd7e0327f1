//! The routes of the fake Jira, as Cloud or as Data Center.

use serde_json::{Value, json};

use super::server::{Request, Response};
use super::state::{Issue, Place, State};
use super::{PROJECT_KEY, Service};
use crate::forge::wire::text;

/// The address and the token, in Base64.
const CLOUD_LOGIN: &str = "ZGV2QGV4YW1wbGUuaW52YWxpZDptYWRlLXVwLWNyZWRlbnRpYWwtN2MxZjA5ZDJiNA==";
const PAGE: usize = 50;
const TEXT_LIMIT: usize = 32_767;
const TASK: &str = "10002";
const TO_DONE: &str = "31";

pub(super) fn route(state: &mut State, request: &Request) -> Response {
    let is_signed_in = match state.service {
        Service::JiraCloud => {
            state.token_is_good && request.authorization == Some(format!("Basic {CLOUD_LOGIN}"))
        }
        _ => request.is_signed_in(state, "Bearer "),
    };
    // A bad token is taken for no token, so most calls just find nothing.
    if !is_signed_in && request.path.ends_with("/myself") {
        return Response::new(401, json!("Client must be authenticated to access this resource."));
    }
    let found = is_signed_in.then(|| api(state, request)).flatten();
    found.unwrap_or_else(|| {
        refusal(404, "Issue does not exist or you do not have permission to see it.")
    })
}

fn api(state: &mut State, request: &Request) -> Option<Response> {
    let is_cloud = state.service == Service::JiraCloud;
    let (segments, fields) = (request.segments("/rest/api/2/"), &request.body["fields"]);
    if text(&fields["description"]).len().max(text(&request.body["body"]).len()) > TEXT_LIMIT {
        return Some(refusal(400, "The entered text is too long."));
    }
    Some(match (&*request.method, &segments.iter().map(String::as_str).collect::<Vec<_>>()[..]) {
        ("GET", ["myself"]) => Response::ok(user(state, state.viewer())),
        ("GET", ["search"]) if !is_cloud => by_offset(request, "issues", search(state, request)?),
        ("GET", ["search"]) => refusal(410, "The requested API has been removed."),
        ("GET", ["search", "jql"]) if is_cloud => {
            let (all, start) =
                (search(state, request)?, request.number("nextPageToken").unwrap_or(0));
            let size = page_size(request);
            let next = (all.len() > start + size).then(|| (start + size).to_string());
            let page: Vec<_> = all.into_iter().skip(start).take(size).collect();
            Response::ok(json!({ "issues": page, "isLast": next.is_none(), "nextPageToken": next }))
        }
        ("GET", ["issue", "createmeta", PROJECT_KEY, "issuetypes"]) => {
            let types = json!([{ "id": "10001", "name": "Epic", "subtask": false }, { "id": TASK, "name": "Task", "subtask": false }]);
            let list = if is_cloud { "issueTypes" } else { "values" };
            Response::ok(json!({ list: types }))
        }
        ("POST", ["issue"])
            if fields["project"]["key"] == PROJECT_KEY && fields["issuetype"]["id"] == TASK =>
        {
            let number = state
                .add_issue(text(&fields["summary"]), state.viewer(), text(&fields["description"]))
                .number;
            Response::new(201, json!({ "id": number.to_string(), "key": state.issue_id(number) }))
        }
        ("GET", ["issue", key]) => Response::ok(issue(state, state.issue(key)?)),
        ("GET", ["issue", key, "comment"]) => {
            let all = state.comments_at(state.issue(key)?.number, &Place::Issue).into_iter();
            let all = all.map(
                |c| json!({ "id": c.uuid, "author": user(state, &c.note.author), "body": c.note.body }),
            );
            by_offset(request, "comments", all.collect())
        }
        ("POST", ["issue", key, "comment"]) => {
            let (number, body) = (state.issue(key)?.number, text(&request.body["body"]));
            Response::new(
                201,
                json!({ "id": state.add_comment(number, Place::Issue, state.viewer(), body).uuid }),
            )
        }
        ("DELETE", ["issue", _, "comment", id]) => state.delete_comment(id)?,
        ("GET", ["issue", _, "transitions"]) => Response::ok(json!({ "transitions": [
            { "id": "21", "to": status("indeterminate") }, { "id": TO_DONE, "to": status("done") },
        ] })),
        ("POST", ["issue", key, "transitions"]) if request.body["transition"]["id"] == TO_DONE => {
            state.close_issue(key)?;
            Response::new(204, Value::Null)
        }
        _ => return None,
    })
}

/// Knows the few conditions that devgate uses, and no others.
fn search(state: &State, request: &Request) -> Option<Vec<Value>> {
    let (conditions, order) = request.param("jql")?.split_once(" ORDER BY ")?;
    let mut found: Vec<_> = state.issues.iter().take(state.indexed).collect();
    for condition in conditions.split(" AND ") {
        match condition.split_once(" = ") {
            Some(("project", key)) => found.retain(|_| key.trim_matches('"') == PROJECT_KEY),
            Some(("labels", label)) => {
                found.retain(|issue| issue.labels.iter().any(|has| has == label.trim_matches('"')))
            }
            Some(("creator", "currentUser()")) => {
                found.retain(|issue| issue.note.author == state.viewer())
            }
            None if condition == "statusCategory != Done" => found.retain(|issue| issue.is_open),
            _ => return None,
        }
    }
    if order.ends_with(" DESC") {
        found.reverse();
    }
    Some(found.into_iter().map(|found| issue(state, found)).collect())
}

fn by_offset(request: &Request, name: &str, all: Vec<Value>) -> Response {
    let (total, start) = (all.len(), request.number("startAt").unwrap_or(0));
    let page: Vec<_> = all.into_iter().skip(start).take(page_size(request)).collect();
    Response::ok(
        json!({ "startAt": start, "maxResults": page_size(request), "total": total, name: page }),
    )
}

fn page_size(request: &Request) -> usize {
    request.number("maxResults").unwrap_or(PAGE).min(PAGE)
}

fn user(state: &State, login: &str) -> Value {
    let field = if state.service == Service::JiraCloud { "accountId" } else { "name" };
    json!({ field: login })
}

fn status(category: &str) -> Value {
    json!({ "statusCategory": { "key": category } })
}

fn issue(state: &State, issue: &Issue) -> Value {
    let is_bug = issue.labels.iter().any(|label| label == "bug");
    json!({ "key": state.issue_id(issue.number), "fields": {
        "summary": issue.title, "description": Some(&issue.note.body).filter(|body| !body.is_empty()),
        "labels": issue.labels, "status": status(if issue.is_open { "new" } else { "done" }),
        "creator": user(state, &issue.note.author),
        "issuetype": { "name": if is_bug { "Bug" } else { "Task" } },
    } })
}

fn refusal(status: u16, message: &str) -> Response {
    Response::new(status, json!({ "errorMessages": [message], "errors": {} }))
}
