//! What a fake remembers, and the bare repository behind it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use super::server::{Exchange, Request, Response, Trap};
use super::{PROJECT_KEY, Service};
use crate::forge::{Ci, Note, Person, Pull, PullState, Verdict};

pub(super) const FORK_PATH: &str = "dev/shop";

pub(super) struct State {
    pub service: Service,
    pub url: String,
    pub issues: Vec<Issue>,
    pub pulls: Vec<Pull>,
    pub comments: Vec<Comment>,
    pub checks: Vec<Check>,
    pub required: Vec<String>,
    /// By the end of the path.
    pub answers: BTreeMap<String, (u16, Value)>,
    pub traps: Vec<Trap>,
    /// The write that `Fault::Late` holds back.
    pub late: Option<Request>,
    pub log: Vec<Exchange>,
    /// How many issues Jira's search shows.
    pub indexed: usize,
    pub has_drafts: bool,
    pub token_is_good: bool,
    pub can_push: bool,
    pub is_job: bool,
    pub is_forked: bool,
    pub is_stopped: bool,
    last_id: u64,
    folder: TempDir,
}

pub(super) struct Issue {
    pub number: u64,
    pub uuid: String,
    pub title: String,
    pub note: Note,
    pub labels: Vec<String>,
    pub is_open: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Place {
    Issue,
    Conversation,
    Review(Verdict),
    Line { thread: u64, path: String, line: u64 },
}

#[derive(Clone)]
pub(super) struct Comment {
    pub id: u64,
    /// Of the issue or pull request.
    pub number: u64,
    pub uuid: String,
    pub place: Place,
    /// The comment that starts its GitLab discussion.
    pub first: u64,
    pub note: Note,
}

/// One attempt: a run with a single job.
pub(super) struct Check {
    pub id: u64,
    pub commit: String,
    pub name: String,
    pub event: &'static str,
    pub state: Ci,
    pub log: String,
}

impl State {
    pub fn new(service: Service, url: String) -> Self {
        let state = Self {
            service,
            url,
            issues: Vec::new(),
            pulls: Vec::new(),
            comments: Vec::new(),
            checks: Vec::new(),
            required: Vec::new(),
            answers: BTreeMap::new(),
            traps: Vec::new(),
            late: None,
            log: Vec::new(),
            indexed: usize::MAX,
            has_drafts: true,
            token_is_good: true,
            can_push: true,
            is_job: false,
            is_forked: false,
            is_stopped: false,
            // Beyond 32 bits, as real ids are.
            last_id: 5_000_000_000,
            folder: TempDir::new().expect("a temporary folder"),
        };
        state.git(&["init", "--bare", "--initial-branch=main"]).expect("git makes a repository");
        state
    }

    pub fn viewer(&self) -> &'static str {
        if self.is_job { "github-actions[bot]" } else { Person::Dev.login() }
    }

    pub fn upstream_path(&self) -> &'static str {
        if self.service == Service::Gitlab { "acme/web/shop" } else { "acme/shop" }
    }

    /// The repository that the user pushes to.
    pub fn own_path(&self) -> &'static str {
        if self.is_forked { FORK_PATH } else { self.upstream_path() }
    }

    pub fn git_dir(&self, path: &str) -> String {
        let name = if path == FORK_PATH { "fork.git" } else { "upstream.git" };
        PathBuf::from_iter([self.folder.path(), name.as_ref()]).display().to_string()
    }

    pub fn can_write(&self, login: &str) -> bool {
        login == Person::Writer.login()
            || login == Person::Dev.login() && self.can_push && !self.is_forked
    }

    pub fn fork(&mut self) {
        let (from, to) = (self.git_dir(self.upstream_path()), self.git_dir(FORK_PATH));
        self.git(&["clone", "--bare", &from, &to]).expect("git clones");
        self.is_forked = true;
    }

    pub fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    /// GitHub counts issues and pull requests together.
    fn next_number(&self, of_its_kind: usize) -> u64 {
        let is_shared = self.service == Service::Github;
        1 + if is_shared { self.issues.len() + self.pulls.len() } else { of_its_kind } as u64
    }

    pub fn issue_id(&self, number: u64) -> String {
        match self.service {
            Service::Github | Service::Gitlab => number.to_string(),
            _ => format!("{PROJECT_KEY}-{number}"),
        }
    }

    pub fn issue(&self, id: &str) -> Option<&Issue> {
        self.issues.iter().find(|issue| self.issue_id(issue.number) == id || issue.uuid == id)
    }

    pub fn close_issue(&mut self, id: &str) -> Option<&Issue> {
        let number = self.issue(id)?.number;
        self.issues.iter_mut().find(|issue| issue.number == number)?.is_open = false;
        self.issue(id)
    }

    pub fn delete_comment(&mut self, id: &str) -> Option<Response> {
        self.comments.remove(self.comment_index(id)?);
        Some(Response::new(204, Value::Null))
    }

    pub fn add_issue(&mut self, title: String, author: &str, body: String) -> &mut Issue {
        let (number, note) =
            (self.next_number(self.issues.len()), Note { author: author.into(), body });
        let uuid = format!("00000000-0000-4000-8000-{number:012}");
        self.issues.push_mut(Issue { number, uuid, title, note, labels: Vec::new(), is_open: true })
    }

    pub fn add_comment(
        &mut self,
        number: u64,
        place: Place,
        author: &str,
        body: String,
    ) -> &mut Comment {
        let (id, note) = (self.next_id(), Note { author: author.into(), body });
        self.comments.push_mut(Comment { id, number, uuid: id.to_string(), place, first: id, note })
    }

    pub fn comments_at(&self, number: u64, place: &Place) -> Vec<&Comment> {
        self.comments.iter().filter(|c| c.number == number && c.place == *place).collect()
    }

    pub fn comment_index(&self, id: &str) -> Option<usize> {
        self.comments.iter().position(|comment| comment.id.to_string() == id)
    }

    /// The review threads, each oldest first.
    pub fn threads(&self, pr: u64) -> Vec<Vec<&Comment>> {
        let starts = |c: &&Comment| matches!(c.place, Place::Line { thread, .. } if thread == c.id);
        let firsts = self.comments.iter().filter(|c| c.number == pr).filter(starts);
        firsts.map(|first| self.comments_at(pr, &first.place)).collect()
    }

    pub fn pull_index(&self, number: &str) -> Option<usize> {
        self.pulls.iter().position(|pull| pull.number.to_string() == number)
    }

    pub fn has_open_pull(&self, head_branch: &str) -> bool {
        self.pulls
            .iter()
            .any(|pull| pull.head_branch == head_branch && pull.state == PullState::Open)
    }

    /// `None` when a branch does not exist.
    pub fn add_pull(
        &mut self,
        head: &str,
        base: &str,
        title: &str,
        body: &str,
    ) -> Option<&mut Pull> {
        let number = self.next_number(self.pulls.len());
        self.tip(base)?;
        let pull = Pull {
            number,
            title: title.into(),
            body: body.into(),
            state: PullState::Open,
            draft: false,
            head: self.take_head(number, head)?,
            head_branch: head.into(),
            base_branch: base.into(),
            labels: Vec::new(),
            reviewers: Vec::new(),
        };
        Some(self.pulls.push_mut(pull))
    }

    /// Moves each open pull request to its branch's tip.
    pub fn follow_pushes(&mut self) {
        let mut pulls = std::mem::take(&mut self.pulls);
        let format = "--format=%(objectname) %(refname:lstrip=2)";
        let own = format!("--git-dir={}", self.git_dir(self.own_path()));
        let tips =
            (!pulls.is_empty()).then(|| self.git(&[&own, "for-each-ref", format, "refs/heads"]));
        for (tip, branch) in
            tips.iter().flatten().flat_map(|tips| tips.lines()).filter_map(|l| l.split_once(' '))
        {
            let has_moved = |p: &&mut Pull| {
                p.state == PullState::Open && p.head_branch == branch && p.head != tip
            };
            for pull in pulls.iter_mut().filter(has_moved) {
                pull.head = self.take_head(pull.number, branch).unwrap_or(tip.into());
            }
        }
        self.pulls = pulls;
    }

    fn take_head(&self, pr: u64, branch: &str) -> Option<String> {
        let kind = if self.service == Service::Gitlab { "merge-requests" } else { "pull" };
        let head_ref = format!("refs/{kind}/{pr}/head");
        let refspec = format!("+refs/heads/{branch}:{head_ref}");
        self.git(&["fetch", "--no-auto-gc", &self.git_dir(self.own_path()), &refspec])?;
        self.git(&["rev-parse", &head_ref])
    }

    pub fn tip(&self, branch: &str) -> Option<String> {
        self.git(&["rev-parse", "--verify", &format!("refs/heads/{branch}")])
    }

    /// `None` on a conflict.
    pub fn merged_tree(&self, pull: &Pull) -> Option<String> {
        self.git(&["merge-tree", "--write-tree", &pull.base_branch, &pull.head])
    }

    pub fn merge(&self, pull: &Pull) -> Option<String> {
        let (tree, base) = (self.merged_tree(pull)?, &pull.base_branch);
        let commit =
            self.git(&["commit-tree", &tree, "-p", base, "-p", &pull.head, "-m", &pull.title])?;
        self.git(&["update-ref", &format!("refs/heads/{base}"), &commit])
    }

    fn git(&self, args: &[&str]) -> Option<String> {
        let output = Command::new("git")
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .args(["-c", "user.name=Forge", "-c", "user.email=forge@example.invalid"])
            .args(["--git-dir", &self.git_dir(self.upstream_path())])
            .args(args)
            .output()
            .expect("git is installed");
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}
