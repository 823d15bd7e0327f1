//! What a test does to a fake, straight on its state.

use super::state::{Check, Comment, Place};
use super::{Fake, JIRA_EMAIL, Service, TOKEN};
use crate::forge::{Ci, Note, Person, Pull, PullState, TestForge, TestTracker, Ticket, Verdict};

fn notes(comments: Vec<&Comment>) -> Vec<Note> {
    comments.into_iter().map(|comment| comment.note.clone()).collect()
}

impl Fake {
    /// A run of GitHub's workflow `name` that `event` started.
    pub fn add_workflow_run(&self, commit: &str, name: &str, event: &'static str, ci: Ci) {
        let mut state = self.state();
        let (id, commit, name) = (state.next_id(), commit.into(), name.into());
        state.checks.push(Check { id, commit, name, event, state: ci, log: String::new() });
    }

    fn change_pull(&self, pr: u64, change: impl FnOnce(&mut Pull)) {
        let mut state = self.state();
        state.follow_pushes();
        let index = state.pull_index(&pr.to_string()).expect("the pull request exists");
        change(&mut state.pulls[index]);
    }
}

impl TestTracker for Fake {
    fn kind(&self) -> &'static str {
        match self.state().service {
            Service::Github => "github",
            Service::Gitlab => "gitlab",
            Service::JiraCloud | Service::JiraDataCenter => "jira",
            Service::Linear => "linear",
        }
    }

    fn env(&self) -> Vec<(String, String)> {
        let state = self.state();
        let (url, path, api) = (&*state.url, state.own_path(), format!("{}/api/v3", state.url));
        let pairs: &[_] = match state.service {
            Service::Github => {
                &[("GH_TOKEN", TOKEN), ("GITHUB_API_URL", &api), ("GITHUB_REPOSITORY", path)]
            }
            Service::Gitlab => {
                &[("GITLAB_TOKEN", TOKEN), ("GITLAB_URL", url), ("GITLAB_REPOSITORY", path)]
            }
            Service::JiraCloud => {
                &[("JIRA_API_TOKEN", TOKEN), ("JIRA_URL", url), ("JIRA_EMAIL", JIRA_EMAIL)]
            }
            Service::JiraDataCenter => &[("JIRA_API_TOKEN", TOKEN), ("JIRA_URL", url)],
            Service::Linear => &[("LINEAR_API_KEY", TOKEN), ("LINEAR_API_URL", url)],
        };
        pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect()
    }

    fn add_issue(&self, title: &str, body: &str, labels: &[&str]) -> String {
        let mut state = self.state();
        let issue = state.add_issue(title.into(), Person::Writer.login(), body.into());
        issue.labels.extend(labels.iter().map(|&label| label.to_owned()));
        let number = issue.number;
        state.issue_id(number)
    }

    fn add_issue_comment(&self, id: &str, author: Person, body: &str) {
        let mut state = self.state();
        let number = state.issue(id).expect("the issue exists").number;
        state.add_comment(number, Place::Issue, author.login(), body.into());
    }

    fn issues(&self) -> Vec<Ticket> {
        let state = self.state();
        let tickets = state.issues.iter().map(|issue| Ticket {
            id: state.issue_id(issue.number),
            title: issue.title.clone(),
            body: issue.note.body.clone(),
            is_open: issue.is_open,
            comments: notes(state.comments_at(issue.number, &Place::Issue)),
        });
        tickets.collect()
    }

    fn as_fake(&self) -> Option<&Fake> {
        Some(self)
    }
}

impl TestForge for Fake {
    fn remote_url(&self) -> String {
        let state = self.state();
        state.git_dir(state.own_path())
    }

    fn fork(&self) {
        self.state().fork();
    }

    fn set_status(&self, commit: &str, name: &str, ci: Ci, log: &str) {
        let mut state = self.state();
        let is_running = |check: &Check| {
            let is_open = matches!(check.state, Ci::Pending | Ci::AwaitingApproval);
            is_open && check.commit == commit && check.name == name
        };
        let running = state.checks.iter().position(is_running);
        let id =
            running.map(|index| state.checks.remove(index).id).unwrap_or_else(|| state.next_id());
        state.checks.push(Check {
            id,
            commit: commit.into(),
            name: name.into(),
            event: "pull_request",
            state: ci,
            log: log.into(),
        });
    }

    fn require_check(&self, name: &str) {
        self.state().required.push(name.into());
    }

    fn add_pull(&self, head_branch: &str, base_branch: &str, title: &str, body: &str) -> u64 {
        self.state()
            .add_pull(head_branch, base_branch, title, body)
            .expect("both branches exist")
            .number
    }

    fn pulls(&self) -> Vec<Pull> {
        let mut state = self.state();
        state.follow_pushes();
        state.pulls.clone()
    }

    fn edit_body(&self, pr: u64, body: &str) {
        self.change_pull(pr, |pull| pull.body = body.into());
    }

    fn comments(&self, pr: u64) -> Vec<Note> {
        notes(self.state().comments_at(pr, &Place::Conversation))
    }

    fn add_comment(&self, pr: u64, author: Person, body: &str) {
        self.state().add_comment(pr, Place::Conversation, author.login(), body.into());
    }

    fn review(&self, pr: u64, author: Person, verdict: Verdict, summary: &str) {
        self.state().add_comment(pr, Place::Review(verdict), author.login(), summary.into());
    }

    fn comment_on_line(&self, pr: u64, author: Person, path: &str, line: u64, body: &str) {
        let mut state = self.state();
        let first = state.add_comment(pr, Place::Conversation, author.login(), body.into());
        first.place = Place::Line { thread: first.id, path: path.into(), line };
    }

    fn line_comments(&self, pr: u64) -> Vec<Note> {
        notes(self.state().threads(pr).concat())
    }

    fn merge(&self, pr: u64) {
        let pull = self.pulls().into_iter().find(|pull| pull.number == pr);
        self.change_pull(pr, |pull| pull.state = PullState::Merged);
        pull.and_then(|pull| self.state().merge(&pull)).expect("the pull request merges cleanly");
    }

    fn close(&self, pr: u64) {
        self.change_pull(pr, |pull| pull.state = PullState::Closed);
    }
}
