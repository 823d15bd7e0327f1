//! A real Gitea with one repository, driven through its API.

mod server;

use std::cell::Cell;

use serde_json::{Value, json};
use server::{Server, eventually};

use super::wire::{items, text};
use super::{Ci, Note, Person, Pull, PullState, TestForge, TestTracker, Ticket, Verdict};

/// The one that the user pushes to.
const REPOSITORY: &str = "dev/shop";
const TIME: &str = "2026-01-02T03:04:05Z";

pub struct Gitea {
    server: Server,
    /// Who owns the repository. The user pushes to a fork when it is somebody else.
    owner: Cell<Person>,
}

impl Gitea {
    /// Needs the installed `gitea`. The server stops when this is dropped.
    pub fn start() -> Self {
        let gitea = Self { server: Server::start(), owner: Cell::new(Person::Dev) };
        let made = gitea.try_api(Person::Dev, "POST", "/user/repos", json!({ "name": "shop" }));
        made.expect("Gitea makes a repository");
        gitea.api(Person::Dev, "PUT", "collaborators/writer", json!({ "permission": "write" }));
        gitea
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.server.address)
    }

    /// Calls a path of the repository's API, and panics on a refusal.
    pub fn api(&self, person: Person, method: &str, path: &str, body: Value) -> Value {
        let reply = self.try_api(person, method, &self.path(path), body);
        reply.unwrap_or_else(|refusal| panic!("{refusal}"))
    }

    /// Stands in for a runner: finishes the oldest queued `ubuntu-latest` job, and runs no step.
    pub fn finish_job(&self, passes: bool, log: &str) {
        let rpc = |name: &str, runner: &Value, body: Value| {
            let headers = vec![
                ("x-runner-uuid", text(&runner["uuid"])),
                ("x-runner-token", text(&runner["token"])),
            ];
            let path = format!("/api/actions/runner.v1.RunnerService/{name}");
            self.server
                .send("POST", &path, headers, &body)
                .unwrap_or_else(|refusal| panic!("{refusal}"))
        };
        let token =
            &self.api(self.owner.get(), "POST", "actions/runners/registration-token", Value::Null)
                ["token"];
        let registration =
            json!({ "token": token, "name": "stand-in", "labels": ["ubuntu-latest"] });
        let runner = &rpc("Register", &Value::Null, registration)["runner"];
        let id = eventually("a queued job", || {
            rpc("FetchTask", runner, json!({})).pointer("/task/id").cloned()
        });
        let rows: Vec<_> =
            log.split('\n').map(|line| json!({ "time": TIME, "content": line })).collect();
        rpc("UpdateLog", runner, json!({ "taskId": id, "index": 0, "noMore": true, "rows": rows }));
        let result = if passes { "RESULT_SUCCESS" } else { "RESULT_FAILURE" };
        rpc(
            "UpdateTask",
            runner,
            json!({ "state": { "id": id, "result": result, "stoppedAt": TIME } }),
        );
    }

    fn path(&self, rest: &str) -> String {
        format!("/repos/{}/shop/{rest}", self.owner.get().login()).trim_end_matches('/').into()
    }

    /// Calls any path of the API.
    pub fn try_api(
        &self,
        person: Person,
        method: &str,
        path: &str,
        body: Value,
    ) -> Result<Value, String> {
        let headers = vec![("authorization", format!("token {}", self.server.token(person)))];
        self.server.send(method, &format!("/api/v1{path}"), headers, &body)
    }

    fn get(&self, path: &str) -> Value {
        self.api(Person::Dev, "GET", path, Value::Null)
    }

    /// Every page, by number.
    fn numbered(&self, path: &str) -> Vec<Value> {
        let pages = (1..).map(|page| {
            items(&self.get(&format!("{path}&page={page}"))).cloned().collect::<Vec<_>>()
        });
        let mut all: Vec<_> = pages.take_while(|page| !page.is_empty()).flatten().collect();
        all.sort_by_key(|item| item["number"].as_u64());
        all
    }

    fn notes(&self, path: &str) -> Vec<Note> {
        let note =
            |json: &Value| Note { author: text(&json["user"]["login"]), body: text(&json["body"]) };
        items(&self.get(path)).map(note).collect()
    }

    fn label(&self, name: &str) -> Value {
        let known =
            items(&self.get("labels?limit=50")).find(|label| label["name"] == name).cloned();
        let fields = json!({ "name": name, "color": "#888888" });
        known.unwrap_or_else(|| self.api(self.owner.get(), "POST", "labels", fields))["id"].take()
    }
}

impl TestTracker for Gitea {
    fn kind(&self) -> &'static str {
        "gitea"
    }

    fn env(&self) -> Vec<(String, String)> {
        vec![
            ("GITEA_TOKEN".into(), self.server.token(Person::Dev).into()),
            ("GITEA_URL".into(), self.url()),
        ]
    }

    fn add_issue(&self, title: &str, body: &str, labels: &[&str]) -> String {
        let labels: Vec<_> = labels.iter().map(|name| self.label(name)).collect();
        let fields = json!({ "title": title, "body": body, "labels": labels });
        self.api(Person::Writer, "POST", "issues", fields)["number"].to_string()
    }

    fn add_issue_comment(&self, id: &str, author: Person, body: &str) {
        self.api(author, "POST", &format!("issues/{id}/comments"), json!({ "body": body }));
    }

    fn issues(&self) -> Vec<Ticket> {
        let ticket = |json: Value| Ticket {
            id: json["number"].to_string(),
            title: text(&json["title"]),
            body: text(&json["body"]),
            is_open: json["state"] == "open",
            comments: self.notes(&format!("issues/{}/comments", json["number"])),
        };
        self.numbered("issues?state=all&type=issues").into_iter().map(ticket).collect()
    }
}

impl TestForge for Gitea {
    fn remote_url(&self) -> String {
        format!(
            "http://dev:{}@{}/{REPOSITORY}.git",
            self.server.token(Person::Dev),
            self.server.address
        )
    }

    /// Hands the repository to the writer, so that the fork can have the old name.
    fn fork(&self) {
        self.api(Person::Dev, "POST", "transfer", json!({ "new_owner": "writer" }));
        self.api(Person::Writer, "POST", "transfer/accept", Value::Null);
        self.owner.set(Person::Writer);
        self.api(Person::Writer, "DELETE", "collaborators/dev", Value::Null);
        self.api(Person::Dev, "POST", "forks", json!({}));
    }

    fn set_status(&self, commit: &str, name: &str, state: Ci, log: &str) {
        let state = match state {
            Ci::Pending | Ci::AwaitingApproval => "pending",
            Ci::Passed => "success",
            Ci::Failed => "failure",
            Ci::Cancelled => "error",
        };
        let fields = json!({ "context": name, "state": state, "description": log });
        self.api(self.owner.get(), "POST", &format!("statuses/{commit}"), fields);
    }

    fn require_check(&self, name: &str) {
        let rule = json!({ "rule_name": "main", "enable_push": true, "enable_status_check": true, "status_check_contexts": [name] });
        self.api(self.owner.get(), "POST", "branch_protections", rule);
    }

    fn add_pull(&self, head_branch: &str, base_branch: &str, title: &str, body: &str) -> u64 {
        let fields =
            json!({ "head": head_branch, "base": base_branch, "title": title, "body": body });
        let path = self.path("pulls");
        eventually("the pull request", || {
            self.try_api(Person::Dev, "POST", &path, fields.clone()).ok()?["number"].as_u64()
        })
    }

    fn pulls(&self) -> Vec<Pull> {
        // An empty repository has no list of pull requests.
        let listed = self.numbered("issues?state=all&type=pulls").into_iter();
        let pull = |json: Value| Pull {
            number: json["number"].as_u64().unwrap_or_default(),
            title: text(&json["title"]).trim_start_matches("WIP: ").into(),
            body: text(&json["body"]),
            state: match (json["merged"] == true, json["state"] == "open") {
                (true, _) => PullState::Merged,
                (_, true) => PullState::Open,
                _ => PullState::Closed,
            },
            draft: json["draft"] == true,
            head: text(&json["head"]["sha"]),
            head_branch: text(&json["head"]["label"]),
            base_branch: text(&json["base"]["ref"]),
            labels: items(&json["labels"]).map(|label| text(&label["name"])).collect(),
            // Gitea's order differs from one answer to the next.
            reviewers: items(&json["requested_reviewers"])
                .map(|user| text(&user["login"]))
                .collect::<std::collections::BTreeSet<_>>()
                .into_iter()
                .collect(),
        };
        listed.map(|issue| pull(self.get(&format!("pulls/{}", issue["number"])))).collect()
    }

    fn edit_body(&self, pr: u64, body: &str) {
        self.api(Person::Writer, "PATCH", &format!("pulls/{pr}"), json!({ "body": body }));
    }

    fn comments(&self, pr: u64) -> Vec<Note> {
        self.notes(&format!("issues/{pr}/comments"))
    }

    fn add_comment(&self, pr: u64, author: Person, body: &str) {
        self.add_issue_comment(&pr.to_string(), author, body);
    }

    fn review(&self, pr: u64, author: Person, verdict: Verdict, summary: &str) {
        let event = if verdict == Verdict::Approve { "APPROVED" } else { "REQUEST_CHANGES" };
        self.api(
            author,
            "POST",
            &format!("pulls/{pr}/reviews"),
            json!({ "event": event, "body": summary }),
        );
    }

    fn comment_on_line(&self, pr: u64, author: Person, path: &str, line: u64, body: &str) {
        let review = json!({ "event": "COMMENT", "comments": [{ "path": path, "new_position": line, "body": body }] });
        self.api(author, "POST", &format!("pulls/{pr}/reviews"), review);
    }

    fn line_comments(&self, pr: u64) -> Vec<Note> {
        let reviews = self.get(&format!("pulls/{pr}/reviews?limit=50"));
        items(&reviews)
            .flat_map(|review| self.notes(&format!("pulls/{pr}/reviews/{}/comments", review["id"])))
            .collect()
    }

    fn merge(&self, pr: u64) {
        let path = self.path(&format!("pulls/{pr}/merge"));
        eventually("the merge", || {
            self.try_api(Person::Writer, "POST", &path, json!({ "Do": "merge" })).ok()
        });
    }

    fn close(&self, pr: u64) {
        self.api(Person::Writer, "PATCH", &format!("pulls/{pr}"), json!({ "state": "closed" }));
    }
}
