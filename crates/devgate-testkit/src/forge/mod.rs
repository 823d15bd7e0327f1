//! Forges for tests: a real Gitea, and fakes of the rest, behind one trait.

mod fake;
mod gitea;
mod wire;

pub use fake::{Exchange, Fake, Fault, PROJECT_KEY};
pub use gitea::Gitea;

pub use crate::tracker::{Note, Person, TestTracker, Ticket};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ci {
    Pending,
    Passed,
    Failed,
    /// An error on Gitea, whose statuses cannot be cancelled.
    Cancelled,
    /// Only pending on Gitea.
    AwaitingApproval,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Approve,
    RequestChanges,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PullState {
    Open,
    Closed,
    Merged,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pull {
    pub number: u64,
    /// Without a draft prefix.
    pub title: String,
    pub body: String,
    pub state: PullState,
    pub draft: bool,
    pub head: String,
    pub head_branch: String,
    pub base_branch: String,
    pub labels: Vec<String>,
    pub reviewers: Vec<String>,
}

/// One repository, empty at first, whose default branch is `main`.
pub trait TestForge: TestTracker {
    /// What to push to. It needs no further credentials.
    fn remote_url(&self) -> String;

    /// Forks the repository as it is now. From here on, `remote_url` and `env` name the fork, and
    /// the user may not push to its parent.
    fn fork(&self);

    /// Reports a check on a pushed commit. Setting a finished one again is a new attempt.
    fn set_status(&self, commit: &str, name: &str, state: Ci, log: &str);

    /// Makes a check required for `main`. GitLab has no such thing.
    fn require_check(&self, name: &str);

    /// Opens a pull request as the user, without devgate, and gives its number.
    fn add_pull(&self, head_branch: &str, base_branch: &str, title: &str, body: &str) -> u64;

    /// In all states, oldest first.
    fn pulls(&self) -> Vec<Pull>;

    fn edit_body(&self, pr: u64, body: &str);

    /// The conversation.
    fn comments(&self, pr: u64) -> Vec<Note>;

    fn add_comment(&self, pr: u64, author: Person, body: &str);

    fn review(&self, pr: u64, author: Person, verdict: Verdict, summary: &str);

    /// Starts a review thread on a line of the new code.
    fn comment_on_line(&self, pr: u64, author: Person, path: &str, line: u64, body: &str);

    /// The comments of every review thread, replies too.
    fn line_comments(&self, pr: u64) -> Vec<Note>;

    fn merge(&self, pr: u64);

    fn close(&self, pr: u64);
}
