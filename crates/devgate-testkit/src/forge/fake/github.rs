//! The routes of the fake GitHub, laid out as on an Enterprise server.

use serde_json::{Value, json};

use super::github_json as shape;
use super::server::{Request, Response};
use super::state::{Comment, Place, State};
use crate::forge::wire::{items, text};
use crate::forge::{Ci, Person, PullState};

const BODY_LIMIT: usize = 65_536;

pub(super) fn route(state: &mut State, request: &Request) -> Response {
    let found = if let Some(id) = request.path.strip_prefix("/storage/") {
        stored_log(state, id)
    } else if !request.is_signed_in(state, "Bearer ") {
        Some(Response::refusal(401, "Bad credentials"))
    } else if text(&request.body["body"]).chars().count() > BODY_LIMIT {
        Some(invalid("body is too long (maximum is 65536 characters)"))
    } else {
        api(state, request)
    };
    found.unwrap_or_else(|| Response::refusal(404, "Not Found")).with("x-github-request-id", "1")
}

fn api(state: &mut State, request: &Request) -> Option<Response> {
    let segments = request.segments("/api/");
    match &segments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["graphql"] => {
            graphql(state, &request.body).map(|data| Response::ok(json!({ "data": data })))
        }
        ["v3", "user"] if state.is_job => {
            Some(Response::refusal(403, "Resource not accessible by integration"))
        }
        ["v3", "user"] => Some(Response::ok(shape::profile(state.viewer()))),
        ["v3", "repos", owner, name, rest @ ..] => {
            let path = format!("{owner}/{name}");
            let is_upstream = path == state.upstream_path();
            match rest {
                [] if is_upstream || path == state.own_path() => {
                    Some(Response::ok(shape::repository(state, &path)))
                }
                _ if !is_upstream => None,
                ["issues", rest @ ..] => issues(state, request, rest),
                ["pulls", "comments", id]
                    if request.method == "DELETE" && is_on_a_line(state, id) =>
                {
                    state.delete_comment(id)
                }
                ["pulls", rest @ ..] => pulls(state, request, rest),
                _ if request.method == "GET" => facts(state, request, rest),
                _ => None,
            }
        }
        _ => None,
    }
}

fn issues(state: &mut State, request: &Request, path: &[&str]) -> Option<Response> {
    let (viewer, body) = (state.viewer(), text(&request.body["body"]));
    Some(match (&*request.method, path) {
        ("GET", []) => {
            let pulls = state.pulls.iter().map(|pull| shape::pull_as_issue(state, pull));
            let mut all: Vec<_> =
                state.issues.iter().map(|issue| shape::issue(state, issue)).chain(pulls).collect();
            all.retain(|issue| request.allows("creator", &text(&issue["user"]["login"])));
            if let Some(label) = request.param("labels") {
                all.retain(|issue| items(&issue["labels"]).any(|has| has["name"] == label));
            }
            all.sort_by_key(|issue| issue["number"].as_u64());
            request.page(all.into_iter().rev())
        }
        ("POST", []) => {
            state.add_issue(text(&request.body["title"]), viewer, body);
            Response::new(201, shape::issue(state, state.issues.last()?))
        }
        ("GET", [number]) => Response::ok(match state.issue(number) {
            Some(issue) => shape::issue(state, issue),
            None => shape::pull_as_issue(state, &state.pulls[state.pull_index(number)?]),
        }),
        ("PATCH", ["comments", id]) => {
            let index = state.comment_index(id)?;
            state.comments[index].note.body = body;
            Response::ok(shape::comment(&state.comments[index]))
        }
        ("PATCH", [number]) if request.body["state"] == "closed" => {
            state.close_issue(number)?;
            Response::ok(shape::issue(state, state.issue(number)?))
        }
        ("DELETE", ["comments", id]) if !is_on_a_line(state, id) => state.delete_comment(id)?,
        (method, [number, "comments"]) => {
            let on_pull = || state.pull_index(number).map(|_| Place::Conversation);
            let place = state.issue(number).map(|_| Place::Issue).or_else(on_pull)?;
            let number = number.parse().ok()?;
            match method {
                "POST" => Response::new(
                    201,
                    shape::comment(state.add_comment(number, place, viewer, body)),
                ),
                _ => {
                    request.page(state.comments_at(number, &place).into_iter().map(shape::comment))
                }
            }
        }
        ("POST", [number, "labels"]) => {
            let index = state.pull_index(number)?;
            add_new(&mut state.pulls[index].labels, &request.body["labels"]);
            Response::ok(shape::labels(&state.pulls[index].labels))
        }
        _ => return None,
    })
}

fn is_on_a_line(state: &State, id: &str) -> bool {
    state.comment_index(id).is_some_and(|at| matches!(state.comments[at].place, Place::Line { .. }))
}

fn pulls(state: &mut State, request: &Request, path: &[&str]) -> Option<Response> {
    state.follow_pushes();
    let (body, viewer) = (&request.body, state.viewer());
    let owner = format!("{}:", state.own_path().split('/').next()?);
    let [number, rest @ ..] = path else {
        if request.method == "POST" {
            return Some(create_pull(state, body, &owner));
        }
        let wanted = request.param("state").unwrap_or("open");
        let all = state.pulls.iter().rev().filter(|pull| {
            let is_in_state =
                wanted == "all" || (wanted == "open") == (pull.state == PullState::Open);
            is_in_state && request.allows("head", &format!("{owner}{}", pull.head_branch))
        });
        return Some(request.page(all.map(|pull| shape::listed_pull(state, pull))));
    };
    let index = state.pull_index(number)?;
    let pull = &mut state.pulls[index];
    let number = pull.number;
    Some(match (&*request.method, rest) {
        ("GET" | "PATCH", []) => {
            pull.title = body["title"].as_str().unwrap_or(&pull.title).into();
            pull.body = body["body"].as_str().unwrap_or(&pull.body).into();
            Response::ok(shape::pull(state, &state.pulls[index]))
        }
        ("POST", ["requested_reviewers"]) => {
            if items(&body["reviewers"]).any(|login| !state.can_write(&text(login))) {
                return Some(invalid("Reviews may only be requested from collaborators"));
            }
            add_new(&mut state.pulls[index].reviewers, &body["reviewers"]);
            Response::new(201, shape::listed_pull(state, &state.pulls[index]))
        }
        ("GET", ["reviews"]) => {
            let is_review =
                |c: &&Comment| c.number == number && matches!(c.place, Place::Review(_));
            request.page(state.comments.iter().filter(is_review).map(shape::comment))
        }
        ("POST", ["comments", id, "replies"]) => {
            let threads = state.threads(number);
            let place =
                threads.iter().find(|thread| thread[0].id.to_string() == *id)?[0].place.clone();
            Response::new(
                201,
                shape::comment(state.add_comment(number, place, viewer, text(&body["body"]))),
            )
        }
        _ => return None,
    })
}

fn create_pull(state: &mut State, fields: &Value, owner: &str) -> Response {
    let [head, base, title, body] =
        ["head", "base", "title", "body"].map(|name| text(&fields[name]));
    let branch = head.strip_prefix(owner).unwrap_or(if state.is_forked { "" } else { &head });
    if state.has_open_pull(branch) {
        return invalid(&format!("A pull request already exists for {head}."));
    }
    if fields["draft"] == true && !state.has_drafts {
        return invalid("Draft pull requests are not supported in this repository.");
    }
    if state.is_forked && state.is_job && fields["maintainer_can_modify"] != false {
        return invalid("fork_collab Fork collab can't be granted by someone without permission");
    }
    let Some(pull) = state.add_pull(branch, &base, &title, &body) else {
        return invalid("head or base is invalid");
    };
    pull.draft = fields["draft"] == true;
    let pull = pull.clone();
    Response::new(201, shape::pull(state, &pull))
}

fn facts(state: &State, request: &Request, path: &[&str]) -> Option<Response> {
    let counted = |name: &str, all: Vec<Value>| {
        let total = all.len();
        let page = request.page(all);
        Response { body: json!({ "total_count": total, name: page.body }), ..page }
    };
    Some(match path {
        ["actions", "runs"] => {
            let runs =
                state.checks.iter().filter(|check| request.allows("head_sha", &check.commit));
            counted("workflow_runs", runs.map(|check| shape::workflow_run(state, check)).collect())
        }
        ["commits", commit, "check-runs"] => {
            let jobs = state
                .checks
                .iter()
                .filter(|c| c.commit == *commit && c.state != Ci::AwaitingApproval);
            counted("check_runs", jobs.map(|check| shape::check_run(state, check)).collect())
        }
        ["commits", commit, "status"] => Response::ok(shape::no_statuses(state, commit)),
        ["actions", "jobs", id, "logs"] => {
            // Another origin, as the real store is.
            let store = state.url.replace("127.0.0.1", "localhost");
            Response::new(302, Value::Null).with("location", format!("{store}/storage/{id}"))
        }
        ["rules", "branches", _] => request.page([]),
        ["branches", name] => Response::ok(shape::branch(state, name, &state.tip(name)?)),
        ["collaborators", _, "permission"] if !state.can_write(Person::Dev.login()) => {
            Response::refusal(403, "Must have push access to view collaborator permission.")
        }
        ["collaborators", login, "permission"] => {
            let right = if state.can_write(login) { "write" } else { "read" };
            Response::ok(json!({ "permission": right, "role_name": right, "user": null }))
        }
        _ => return None,
    })
}

fn stored_log(state: &State, id: &str) -> Option<Response> {
    let check = state.checks.iter().find(|check| check.id.to_string() == id)?;
    let lines = check.log.lines().map(|line| format!("2026-01-02T03:04:05.0000000Z {line}\r\n"));
    Some(Response::ok(json!(format!("\u{feff}{}", lines.collect::<String>()))))
}

fn graphql(state: &mut State, request: &Value) -> Option<Value> {
    let (query, variables) = (text(&request["query"]), &request["variables"]);
    let page = |nodes: Vec<Value>| json!({ "nodes": nodes, "pageInfo": { "hasNextPage": false, "endCursor": null } });
    if query.contains("viewer") {
        return Some(json!({ "viewer": { "login": state.viewer() } }));
    }
    if query.contains("authorCanPushToRepository") {
        // Everybody has reviewed some pull request before.
        let login = text(&variables["login"]);
        let review = json!({ "authorCanPushToRepository": state.can_write(&login) });
        let is_known = Person::ALL.map(Person::login).contains(&&*login);
        let pulls = Vec::from_iter(is_known.then(|| json!({ "reviews": { "nodes": [review] } })));
        return Some(json!({ "search": { "nodes": pulls } }));
    }
    if query.contains("reviewThreads") {
        let comment = |c: &&Comment| {
            let bot = c.note.author.strip_suffix("[bot]");
            let author = json!({ "__typename": bot.map_or("User", |_| "Bot"), "login": bot.unwrap_or(&c.note.author) });
            json!({ "fullDatabaseId": c.id.to_string(), "state": "SUBMITTED", "body": c.note.body, "author": author })
        };
        let threads = state.threads(variables["pr"].as_u64()?).into_iter().filter_map(|comments| {
            let Place::Line { thread, path, line } = &comments[0].place else { return None };
            let comments = page(comments.iter().map(comment).collect());
            Some(json!({ "id": format!("PRRT_{thread}"), "isResolved": false, "path": path, "line": line, "comments": comments }))
        });
        return Some(
            json!({ "repository": { "pullRequest": { "reviewThreads": page(threads.collect()) } } }),
        );
    }
    let mutations = [("convertPullRequestToDraft", true), ("markPullRequestReadyForReview", false)];
    let (name, draft) = mutations.into_iter().find(|(name, _)| query.contains(name))?;
    let index = state.pull_index(variables["id"].as_str()?.strip_prefix("PR_")?)?;
    state.pulls[index].draft = draft;
    Some(json!({ name: { "pullRequest": { "isDraft": draft } } }))
}

fn add_new(list: &mut Vec<String>, names: &Value) {
    let new: Vec<_> = items(names).map(text).filter(|name| !list.contains(name)).collect();
    list.extend(new);
}

fn invalid(message: &str) -> Response {
    let mut response = Response::refusal(422, "Validation Failed");
    response.body["errors"] = json!([{ "code": "custom", "message": message }]);
    response
}
