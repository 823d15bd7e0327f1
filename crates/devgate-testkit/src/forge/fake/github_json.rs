//! GitHub's objects, with every field that its description requires.

use serde_json::{Value, json};

use super::state::{Check, Comment, FORK_PATH, Issue, Place, State};
use crate::forge::{Ci, Pull, PullState, Verdict};

const TIME: &str = "2026-01-02T03:04:05Z";

/// Adds the fields that no test reads. A name ends in its type: `@` is `_url`, `#` a number,
/// `?` false, `~` null, `*` a list, `^` a link, and nothing a text.
fn padded(mut object: Value, fields: &str) -> Value {
    for field in fields.split_whitespace() {
        let name = field.trim_end_matches(['@', '#', '?', '~', '*', '^']);
        let (name, value) = match &field[name.len()..] {
            "@" => (format!("{name}_url"), json!("")),
            "#" => (name.into(), json!(1)),
            "?" => (name.into(), json!(false)),
            "~" => (name.into(), Value::Null),
            "*" => (name.into(), json!([])),
            "^" => (name.into(), json!({ "href": "" })),
            _ => (name.into(), json!(if name.ends_with("_at") { TIME } else { "" })),
        };
        object[name] = value;
    }
    object
}

pub fn user(login: &str) -> Value {
    padded(
        json!({ "login": login, "type": "User" }),
        "avatar@ events@ followers@ following@ gists@ gravatar_id~ html@ id# node_id organizations@
         received_events@ repos@ site_admin? starred@ subscriptions@ url",
    )
}

pub fn profile(login: &str) -> Value {
    padded(
        user(login),
        "bio~ blog~ company~ email~ followers# following# hireable~ location~ name~ public_gists#
         public_repos# created_at updated_at",
    )
}

pub fn repository(state: &State, path: &str) -> Value {
    let push = path == FORK_PATH || state.can_write(state.viewer());
    let mut known = json!({
        "full_name": path, "owner": user(path.split('/').next().unwrap_or_default()),
        "default_branch": "main", "visibility": "public", "fork": path == FORK_PATH,
        "html_url": format!("{}/{path}", state.url), "clone_url": state.git_dir(path),
        "permissions": { "admin": false, "push": push, "pull": !state.is_job },
    });
    if path == FORK_PATH {
        known["parent"] = repository(state, state.upstream_path());
    }
    padded(
        known,
        "archive@ assignees@ blobs@ branches@ collaborators@ comments@ commits@ compare@ contents@
         contributors@ deployments@ description~ downloads@ events@ forks@ git_commits@ git_refs@
         git_tags@ hooks@ id# node_id issue_comment@ issue_events@ issues@ keys@ labels@ languages@
         merges@ milestones@ name notifications@ private? pulls@ releases@ stargazers@ statuses@
         subscribers@ subscription@ tags@ teams@ trees@ url forks# forks_count# git@ has_downloads?
         has_issues? has_projects? has_wiki? has_pages? has_discussions? homepage~ language~
         archived? disabled? mirror_url~ open_issues# open_issues_count# license~ pushed_at size#
         ssh@ stargazers_count# svn@ watchers# watchers_count# created_at updated_at network_count#
         subscribers_count#",
    )
}

fn page(state: &State, rest: String) -> String {
    format!("{}/{}/{rest}", state.url, state.upstream_path())
}

pub fn labels(names: &[String]) -> Value {
    let rest = "id# node_id url description color default? archived_at~ archived_by~";
    names.iter().map(|name| padded(json!({ "name": name }), rest)).collect()
}

pub fn issue(state: &State, issue: &Issue) -> Value {
    let body = Some(&issue.note.body).filter(|body| !body.is_empty());
    padded(
        json!({
            "number": issue.number, "title": issue.title, "body": body,
            "state": if issue.is_open { "open" } else { "closed" },
            "user": user(&issue.note.author), "labels": labels(&issue.labels),
            "html_url": page(state, format!("issues/{}", issue.number)),
        }),
        "assignee~ closed_at~ comments# comments@ events@ id# node_id labels@ milestone~ repository@
         locked? url created_at updated_at",
    )
}

pub fn pull_as_issue(state: &State, pull: &Pull) -> Value {
    let note = crate::forge::Note { author: state.viewer().into(), body: pull.body.clone() };
    let (title, labels) = (pull.title.clone(), pull.labels.clone());
    let mut json = issue(
        state,
        &Issue {
            number: pull.number,
            uuid: String::new(),
            title,
            note,
            labels,
            is_open: pull.state == PullState::Open,
        },
    );
    json["pull_request"] = padded(json!({}), "diff@ html@ patch@ url");
    json
}

pub fn listed_pull(state: &State, pull: &Pull) -> Value {
    let end = |path, branch: &str, commit: &str| json!({ "label": branch, "ref": branch, "sha": commit, "repo": repository(state, path), "user": user("acme") });
    let links = "comments^ commits^ statuses^ html^ issue^ review_comments^ review_comment^ self^";
    padded(
        json!({
            "number": pull.number, "node_id": format!("PR_{}", pull.number), "title": pull.title,
            "body": Some(&pull.body).filter(|body| !body.is_empty()), "draft": pull.draft,
            "state": if pull.state == PullState::Open { "open" } else { "closed" },
            "merged_at": (pull.state == PullState::Merged).then_some(TIME),
            "head": end(state.own_path(), &pull.head_branch, &pull.head),
            "base": end(state.upstream_path(), &pull.base_branch, ""),
            "html_url": page(state, format!("pull/{}", pull.number)), "labels": labels(&pull.labels),
            "user": user(state.viewer()), "author_association": "MEMBER", "_links": padded(json!({}), links),
        }),
        "assignee~ closed_at~ comments@ commits@ created_at diff@ id# issue@ merge_commit_sha~
         milestone~ patch@ review_comment@ review_comments@ statuses@ locked? updated_at url auto_merge~",
    )
}

pub fn pull(state: &State, pull: &Pull) -> Value {
    let mut json = listed_pull(state, pull);
    let is_clean = state.merged_tree(pull).is_some();
    json["mergeable"] = json!(is_clean);
    json["mergeable_state"] = json!(if is_clean { "clean" } else { "dirty" });
    json["merged"] = json!(pull.state == PullState::Merged);
    padded(
        json,
        "additions# changed_files# comments# commits# deletions# maintainer_can_modify? merged_by~ review_comments#",
    )
}

pub fn comment(comment: &Comment) -> Value {
    let mut json = json!({
        "id": comment.id, "user": user(&comment.note.author), "body": comment.note.body,
        "author_association": "NONE",
    });
    let links = padded(json!({}), "self^ html^ pull_request^");
    let rest = match &comment.place {
        Place::Issue | Place::Conversation => "issue@ url created_at updated_at",
        Place::Review(verdict) => {
            let state = if *verdict == Verdict::Approve { "APPROVED" } else { "CHANGES_REQUESTED" };
            (json["state"], json["_links"]) = (json!(state), links);
            "commit_id~ pull_request@"
        }
        Place::Line { path, .. } => {
            (json["path"], json["_links"]) = (json!(path), links);
            "url pull_request_review_id~ diff_hunk commit_id original_commit_id created_at updated_at pull_request@"
        }
    };
    padded(padded(json, "node_id html@"), rest)
}

fn progress(check: &Check) -> Value {
    let conclusion = match check.state {
        Ci::Pending => None,
        Ci::Passed => Some("success"),
        Ci::Failed => Some("failure"),
        Ci::Cancelled => Some("cancelled"),
        Ci::AwaitingApproval => Some("action_required"),
    };
    let status = if conclusion.is_some() { "completed" } else { "in_progress" };
    json!({ "id": check.id, "name": check.name, "head_sha": check.commit, "status": status, "conclusion": conclusion })
}

pub fn check_run(state: &State, check: &Check) -> Value {
    let mut json = progress(check);
    json["check_suite"] = json!({ "id": check.id });
    json["html_url"] = json!(page(state, format!("actions/runs/{0}/job/{0}", check.id)));
    json["output"] = padded(json!({}), "title~ summary~ text~ annotations_count# annotations@");
    json["app"] = padded(
        json!({ "slug": "github-actions", "owner": user("github"), "permissions": {} }),
        "id# node_id name description~ external@ html@ created_at updated_at events*",
    );
    padded(json, "node_id url details_url~ started_at~ completed_at~ external_id~ pull_requests*")
}

pub fn workflow_run(state: &State, check: &Check) -> Value {
    let mut json = progress(check);
    let workflow =
        state.checks.iter().filter(|other| other.name == check.name).map(|other| other.id).min();
    for (field, value) in [
        ("workflow_id", json!(workflow)),
        ("check_suite_id", json!(check.id)),
        ("event", json!(check.event)),
        ("html_url", json!(page(state, format!("actions/runs/{}", check.id)))),
        ("repository", repository(state, state.upstream_path())),
        ("head_repository", repository(state, state.own_path())),
    ] {
        json[field] = value;
    }
    padded(
        json,
        "node_id head_branch~ run_number# run_attempt# display_title path url created_at updated_at
         head_commit~ jobs@ logs@ check_suite@ cancel@ rerun@ artifacts@ workflow@ pull_requests*",
    )
}

pub fn no_statuses(state: &State, commit: &str) -> Value {
    let repository = repository(state, state.upstream_path());
    let known =
        json!({ "state": "pending", "sha": commit, "total_count": 0, "repository": repository });
    padded(known, "statuses* commit@ url")
}

pub fn branch(state: &State, name: &str, tip: &str) -> Value {
    let tree = padded(json!({}), "sha url");
    let inner = padded(json!({ "tree": tree }), "author~ committer~ comment_count# message url");
    let commit = json!({ "sha": tip, "commit": inner });
    let required = if name == "main" { &state.required[..] } else { &[] };
    padded(
        json!({
            "name": name, "protected": !required.is_empty(), "_links": padded(json!({}), "html self"),
            "commit": padded(commit, "url node_id html@ comments@ author~ committer~ parents*"),
            "protection": { "required_status_checks": { "contexts": required, "checks": [] } },
        }),
        "protection@",
    )
}
