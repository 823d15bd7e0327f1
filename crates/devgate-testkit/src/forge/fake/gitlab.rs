//! The routes of the fake GitLab. Like the real one, it runs `/close` in a note or a description.

use serde_json::{Value, json};

use super::server::{Request, Response};
use super::state::{Check, Comment, FORK_PATH, Issue, Place, State};
use crate::forge::wire::{items, text};
use crate::forge::{Ci, Person, Pull, PullState, Verdict};

const UPSTREAM_ID: u64 = 71;
const FORK_ID: u64 = 72;
const DRAFT: &str = "Draft: ";
/// Stands for a note that the user may not see. It is dropped only after paging.
const HIDDEN: &str = "[hidden]";

pub(super) fn route(state: &mut State, request: &Request) -> Response {
    let found = if request.is_signed_in(state, "Bearer ") {
        api(state, request)
    } else {
        Some(Response::refusal(401, "401 Unauthorized"))
    };
    found.unwrap_or_else(|| Response::refusal(404, "404 Not found"))
}

fn api(state: &mut State, request: &Request) -> Option<Response> {
    let segments = request.segments("/api/v4/");
    let (name, rest) = match &segments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["user"] => return Some(Response::ok(user(state.viewer()))),
        ["users"] => {
            let found = Person::ALL
                .map(Person::login)
                .into_iter()
                .filter(|l| request.allows("username", l));
            return Some(request.page(found.map(user)));
        }
        ["projects", name, rest @ ..] => (*name, rest.to_vec()),
        _ => return None,
    };
    let is_named = |path: &&str| *path == name || project_id(path).to_string() == name;
    let path = [state.upstream_path(), state.own_path()].into_iter().find(is_named)?;
    let is_own = path == state.own_path();
    state.follow_pushes();
    match (&*request.method, &rest[..]) {
        ("GET", []) => Some(Response::ok(project(state, path))),
        ("POST", ["merge_requests"]) if is_own => Some(create_request(state, &request.body)),
        ("GET", ["pipelines"]) if !is_own => Some(request.page([])),
        ("GET", ["pipelines" | "jobs", ..]) => pipelines(state, request, &rest),
        _ if path == FORK_PATH => None,
        ("POST", ["uploads"]) => {
            let form = text(&request.body);
            let name = form.split_once("name=\"file\"; filename=\"")?.1.split('"').next()?;
            let url = format!("/uploads/{:032x}/{name}", state.next_id());
            let full_path = format!("/-/project/{UPSTREAM_ID}{url}");
            Some(Response::new(201, json!({ "url": url, "full_path": full_path })))
        }
        (_, ["issues", rest @ ..]) => issues(state, request, rest),
        (_, ["merge_requests", rest @ ..]) => merge_requests(state, request, rest),
        ("GET", ["repository", "commits", commit, "merge_requests"]) => {
            let holding = state.pulls.iter().filter(|pull| pull.head == *commit);
            Some(request.page(holding.map(|pull| merge_request(state, pull))))
        }
        ("GET", ["members", "all", id]) => {
            let person = person(id.parse().ok()?).filter(|login| state.can_write(login))?;
            Some(Response::ok(json!({ "username": person, "access_level": 30, "state": "active" })))
        }
        _ => None,
    }
}

fn issues(state: &mut State, request: &Request, path: &[&str]) -> Option<Response> {
    Some(match (&*request.method, path) {
        ("GET", []) => {
            let all = state.issues.iter().rev().filter(|issue| {
                let has_label = request
                    .param("labels")
                    .is_none_or(|label| issue.labels.iter().any(|l| l == label));
                has_label
                    && request.allows("state", issue_state(issue))
                    && request.allows("author_username", &issue.note.author)
            });
            request.page(all.map(|found| issue(state, found)))
        }
        ("POST", []) => {
            state.add_issue(
                text(&request.body["title"]),
                state.viewer(),
                text(&request.body["description"]),
            );
            Response::new(201, issue(state, state.issues.last()?))
        }
        ("GET", [iid]) => Response::ok(issue(state, state.issue(iid)?)),
        ("PUT", [iid]) if request.body["state_event"] == "close" => {
            state.close_issue(iid)?;
            Response::ok(issue(state, state.issue(iid)?))
        }
        (_, [iid, "notes", rest @ ..]) => {
            notes(state, request, state.issue(iid)?.number, Place::Issue, rest)?
        }
        _ => return None,
    })
}

fn merge_requests(state: &mut State, request: &Request, path: &[&str]) -> Option<Response> {
    let [iid, rest @ ..] = path else {
        let all = state
            .pulls
            .iter()
            .rev()
            .filter(|pull| request.allows("source_branch", &pull.head_branch));
        let all = all.map(|pull| merge_request(state, pull));
        let in_state = |json: &Value| {
            request.allows("state", "all") || request.allows("state", &text(&json["state"]))
        };
        return (request.method == "GET").then(|| request.page(all.filter(in_state)));
    };
    let index = state.pull_index(iid)?;
    let number = state.pulls[index].number;
    if request.method != "GET" {
        run_quick_actions(&mut state.pulls[index], &request.body);
    }
    let reviews =
        state.comments.iter().filter(|c| c.number == number && matches!(c.place, Place::Review(_)));
    Some(match (&*request.method, rest) {
        ("GET" | "PUT", []) => {
            update(&mut state.pulls[index], &request.body);
            let mut json = merge_request(state, &state.pulls[index]);
            let is_clean = state.merged_tree(&state.pulls[index]).is_some();
            json["has_conflicts"] = json!(!is_clean);
            json["detailed_merge_status"] = json!(if is_clean { "mergeable" } else { "conflict" });
            Response::ok(json)
        }
        ("GET", ["approvals"]) => {
            let latest =
                |person: &Person| reviews.clone().rfind(|c| c.note.author == person.login());
            let approving = Person::ALL
                .iter()
                .filter_map(latest)
                .filter(|c| c.place == Place::Review(Verdict::Approve));
            let approved_by: Vec<_> =
                approving.map(|c| json!({ "user": user(&c.note.author) })).collect();
            Response::ok(json!({ "approved_by": approved_by }))
        }
        ("GET", ["discussions"]) => {
            let all = notes_of(state, number, &Place::Conversation);
            let discussions = all.iter().filter(|c| c.first == c.id).map(|first| {
                let notes: Vec<_> = all.iter().filter(|c| c.first == first.id).map(|c| note(c)).collect();
                let is_alone = notes.len() == 1 && !matches!(first.place, Place::Line { .. });
                json!({ "id": format!("d{}", first.id), "individual_note": is_alone, "notes": notes })
            });
            let event = json!({ "id": "d1", "individual_note": true, "notes": [system_note()] });
            request.page([event].into_iter().chain(discussions))
        }
        ("POST", ["discussions", id, "notes"]) => {
            let first = state.comments[state.comment_index(id.strip_prefix('d')?)?].clone();
            let place = if let Place::Line { .. } = first.place {
                first.place
            } else {
                Place::Conversation
            };
            let made = notes(state, request, number, place, &[])?;
            state.comments.last_mut()?.first = first.id;
            made
        }
        (_, ["notes", rest @ ..]) => notes(state, request, number, Place::Conversation, rest)?,
        _ => return None,
    })
}

fn notes(
    state: &mut State,
    request: &Request,
    number: u64,
    place: Place,
    path: &[&str],
) -> Option<Response> {
    let body = text(&request.body["body"]).trim_end().to_owned();
    Some(match (&*request.method, path) {
        ("GET", []) => {
            let mut all = vec![system_note()];
            all.extend(notes_of(state, number, &place).into_iter().map(note));
            if request.param("sort") != Some("asc") {
                all.reverse();
            }
            let mut page = request.page(all);
            page.body.as_array_mut()?.retain(|note| note["body"] != HIDDEN);
            page
        }
        ("POST", []) => {
            Response::new(201, note(state.add_comment(number, place, state.viewer(), body)))
        }
        ("PUT", [id]) => {
            let index = state.comment_index(id)?;
            state.comments[index].note.body = body;
            Response::ok(note(&state.comments[index]))
        }
        ("DELETE", [id]) => state.delete_comment(id)?,
        _ => return None,
    })
}

/// A merge request's notes include those on its diff.
fn notes_of<'a>(state: &'a State, number: u64, place: &Place) -> Vec<&'a Comment> {
    let is_there = |c: &&Comment| (c.place == Place::Issue) == (*place == Place::Issue);
    let all = state.comments.iter().filter(|c| c.number == number && !c.note.body.is_empty());
    all.filter(is_there).collect()
}

fn system_note() -> Value {
    json!({ "id": 1, "body": "changed the description", "author": user("dev"), "system": true })
}

/// A commit has one pipeline, whose jobs are the latest attempts of its checks.
fn pipelines(state: &State, request: &Request, path: &[&str]) -> Option<Response> {
    let by_id = |id: &str| state.checks.iter().find(|check| check.id.to_string() == id);
    let jobs_on = |commit: &str| {
        let all = state.checks.iter().filter(|check| check.commit == commit);
        let is_latest = |check: &&Check| {
            !all.clone().any(|other| other.name == check.name && other.id > check.id)
        };
        all.clone().filter(is_latest).collect::<Vec<_>>()
    };
    let page = |kind, id| format!("{}/{}/-/{kind}/{id}", state.url, state.own_path());
    Some(match path {
        ["pipelines"] => {
            let commit = request.param("sha")?;
            let id = state.checks.iter().filter(|check| check.commit == commit).map(|check| check.id).min();
            let jobs = jobs_on(commit);
            let order = [Ci::Pending, Ci::Failed, Ci::Cancelled, Ci::AwaitingApproval, Ci::Passed];
            let whole = order.into_iter().find(|ci| jobs.iter().any(|job| job.state == *ci));
            request.page(id.zip(whole).map(|(id, ci)| {
                json!({
                    "id": id, "project_id": project_id(state.own_path()), "sha": commit, "ref": "branch",
                    "source": "push", "status": status(ci), "web_url": page("pipelines", id),
                })
            }))
        }
        ["pipelines", id, "jobs"] => request.page(jobs_on(&by_id(id)?.commit).into_iter().map(|job| {
            let url = page("jobs", job.id);
            json!({ "id": job.id, "name": job.name, "status": status(job.state), "allow_failure": false, "web_url": url })
        })),
        ["pipelines", _, "bridges"] => request.page([]),
        ["jobs", id, "trace"] => {
            Response::ok(json!(format!("section_start:1:step_script\r\x1b[0K\x1b[31m{}\x1b[0m\n", by_id(id)?.log)))
        }
        _ => return None,
    })
}

fn create_request(state: &mut State, fields: &Value) -> Response {
    let [head, base] = ["source_branch", "target_branch"].map(|name| text(&fields[name]));
    if state.has_open_pull(&head) {
        return Response::new(
            409,
            json!({ "message": ["Another open merge request already exists for this source branch"] }),
        );
    }
    let is_aimed = !state.is_forked || fields["target_project_id"] == UPSTREAM_ID;
    let Some(pull) = is_aimed.then(|| state.add_pull(&head, &base, "", "")).flatten() else {
        return Response::new(400, json!({ "message": { "source_branch": ["does not exist"] } }));
    };
    update(pull, fields);
    run_quick_actions(pull, fields);
    let pull = pull.clone();
    Response::new(201, merge_request(state, &pull))
}

fn update(pull: &mut Pull, fields: &Value) {
    if let Some(title) = fields["title"].as_str() {
        pull.draft = title.starts_with(DRAFT);
        pull.title = title.trim_start_matches(DRAFT).into();
    }
    pull.body = fields["description"].as_str().map_or(&*pull.body, str::trim_end).into();
    let labels = fields["add_labels"].as_str().into_iter().flat_map(|labels| labels.split(','));
    let new: Vec<_> =
        labels.map(str::to_owned).filter(|label| !pull.labels.contains(label)).collect();
    pull.labels.extend(new);
    if fields["reviewer_ids"].is_array() {
        pull.reviewers = items(&fields["reviewer_ids"])
            .filter_map(|id| Some(person(id.as_u64()?)?.into()))
            .collect();
    }
}

fn run_quick_actions(pull: &mut Pull, fields: &Value) {
    let written = (text(&fields["description"]) + &text(&fields["body"])).replace('\r', "");
    if written.lines().any(|line| line.trim_end().eq_ignore_ascii_case("/close")) {
        pull.state = PullState::Closed;
    }
}

fn project_id(path: &str) -> u64 {
    if path == FORK_PATH { FORK_ID } else { UPSTREAM_ID }
}

fn person(id: u64) -> Option<&'static str> {
    Person::ALL.get(usize::try_from(id).ok()?.checked_sub(1)?).map(|person| person.login())
}

fn user(login: &str) -> Value {
    json!({ "id": (1..=3).find(|id| person(*id) == Some(login)), "username": login })
}

fn project(state: &State, path: &str) -> Value {
    let level = if path == FORK_PATH || state.can_write(state.viewer()) { 30 } else { 20 };
    json!({
        "id": project_id(path), "path_with_namespace": path, "default_branch": "main", "visibility": "public",
        "web_url": format!("{}/{path}", state.url), "http_url_to_repo": state.git_dir(path),
        "permissions": { "project_access": null, "group_access": { "access_level": level } },
        "forked_from_project": (path == FORK_PATH).then(|| json!({ "id": UPSTREAM_ID })),
    })
}

fn issue(state: &State, issue: &Issue) -> Value {
    json!({
        "id": issue.number + 900, "iid": issue.number, "title": issue.title, "state": issue_state(issue),
        "description": Some(&issue.note.body).filter(|body| !body.is_empty()), "labels": issue.labels,
        "author": user(&issue.note.author), "issue_type": "issue",
        "web_url": format!("{}/{}/-/issues/{}", state.url, state.upstream_path(), issue.number),
    })
}

fn issue_state(issue: &Issue) -> &'static str {
    if issue.is_open { "opened" } else { "closed" }
}

fn merge_request(state: &State, pull: &Pull) -> Value {
    let reviewers: Vec<_> = pull.reviewers.iter().map(|login| user(login)).collect();
    json!({
        "id": pull.number + 800, "iid": pull.number, "description": pull.body, "draft": pull.draft,
        "title": format!("{}{}", if pull.draft { DRAFT } else { "" }, pull.title),
        "state": match pull.state { PullState::Open => "opened", PullState::Closed => "closed", PullState::Merged => "merged" },
        "author": user(state.viewer()), "reviewers": reviewers, "sha": pull.head,
        "source_branch": pull.head_branch, "target_branch": pull.base_branch,
        "source_project_id": project_id(state.own_path()), "target_project_id": UPSTREAM_ID,
        "web_url": format!("{}/{}/-/merge_requests/{}", state.url, state.upstream_path(), pull.number),
    })
}

fn note(comment: &Comment) -> Value {
    let mut json = json!({
        "id": comment.id, "body": comment.note.body, "author": user(&comment.note.author), "system": false,
    });
    if let Place::Line { path, line, .. } = &comment.place {
        json["position"] = json!({ "new_path": path, "new_line": line });
        json["resolved"] = json!(false);
    }
    json
}

fn status(state: Ci) -> &'static str {
    match state {
        Ci::Pending => "running",
        Ci::Passed => "success",
        Ci::Failed => "failed",
        Ci::Cancelled => "canceled",
        Ci::AwaitingApproval => "manual",
    }
}
