//! What forges and issue trackers report.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::ids::{Branch, Commit};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[derive(strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum ForgeKind {
    Local,
    Github,
    Gitea,
    Gitlab,
}

/// Where a repository's API is. It holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    pub kind: ForgeKind,
    pub api: String,
    /// The repository that is pushed to, such as `owner/name`.
    pub repository: String,
    pub target: PrTarget,
}

/// Where a fork's issues and pull requests go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PrTarget {
    Parent,
    /// The fork is treated as a repository of its own.
    Own,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Visibility {
    Public,
    Internal,
    Private,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repository {
    /// Such as `owner/name` or `group/subgroup/name`.
    pub path: String,
    /// `None` in an empty repository.
    pub default_branch: Option<Branch>,
    pub visibility: Visibility,
    /// `None` when the forge does not say, as for a CI job's token.
    pub can_push: Option<bool>,
    pub web_url: String,
    pub clone_url: String,
    pub ssh_url: Option<String>,
    /// Where a fork's issues and pull requests live.
    pub parent: Option<Box<Repository>>,
}

impl Repository {
    /// The repository that takes the pull requests: the parent of a fork, else this one.
    pub fn upstream(&self) -> &Repository {
        self.parent.as_deref().unwrap_or(self)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Issue {
    /// Such as `42` or `SHOP-42`.
    pub id: String,
    pub title: String,
    pub body: String,
    pub url: String,
    pub is_open: bool,
    pub labels: Vec<String>,
    /// The issue's type, such as `Bug`, where the tracker has types.
    pub kind: Option<String>,
    /// Oldest first.
    pub comments: Vec<Comment>,
    /// Such as `Closes #42` or `Refs SHOP-42`.
    pub link_line: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Comment {
    pub id: String,
    /// A login. Empty for a deleted account.
    pub author: String,
    pub body: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum PrState {
    Open,
    Closed,
    Merged,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pr {
    pub number: u64,
    pub url: String,
    /// Without a forge's draft prefix.
    pub title: String,
    pub body: String,
    pub state: PrState,
    pub draft: bool,
    pub author: String,
    pub head: Commit,
    pub head_branch: Branch,
    /// The path of the repository that holds the branch. `None` when it is gone or hidden.
    pub head_repository: Option<String>,
    /// Also when the head repository is unknown.
    pub from_fork: bool,
    pub base_branch: Branch,
    /// The forge is sure of a conflict with the base. Only git can tell that there is none.
    pub conflicts: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ThreadKind {
    /// On a place in the diff.
    Inline {
        path: String,
        line: Option<u64>,
    },
    /// The summary of a review.
    Review,
    Conversation,
}

/// A piece of feedback on a pull request, with its replies.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thread {
    /// Stable, and unique within the pull request.
    pub id: String,
    pub kind: ThreadKind,
    pub resolved: bool,
    /// Oldest first, and never empty.
    pub comments: Vec<Comment>,
}

/// How a check or a run stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CiState {
    Pending,
    /// Goes on only when a person allows it.
    AwaitingApproval,
    Passed,
    /// Skipped, neutral or allowed to fail: no failure, and no evidence.
    Skipped,
    Failed,
    Cancelled,
    Unknown,
}

/// The latest attempt of one job or commit status.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CiCheck {
    pub name: String,
    pub state: CiState,
    pub url: Option<String>,
    /// What the check says about itself.
    pub summary: String,
    /// The forge's own handle for the log.
    pub log_id: Option<String>,
    #[serde(default)]
    pub origin: CiOrigin,
}

/// What made a check run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CiOrigin {
    /// The forge does not say, as for another service's status.
    #[default]
    Unknown,
    /// A workflow file, on a push or a pull request.
    Workflow,
    /// Something that no change brings about, such as a schedule or Dependabot.
    Unrelated,
}

impl CiCheck {
    pub fn new(name: impl Into<String>, state: CiState) -> Self {
        let (name, summary) = (name.into(), String::new());
        Self { name, state, url: None, summary, log_id: None, origin: CiOrigin::Unknown }
    }

    pub fn is_failing(&self) -> bool {
        matches!(self.state, CiState::Failed | CiState::Cancelled)
    }
}

/// The latest attempt of a workflow run, pipeline or commit status.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CiRun {
    pub id: u64,
    pub attempt: u32,
    pub commit: Commit,
    pub state: CiState,
    /// A page of the repository that shows the run.
    pub url: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum CiStatus {
    Passing,
    Failing,
    Pending,
    Indeterminate,
    NoCi,
    NoPr,
}

/// Why a result is `INDETERMINATE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum CiReason {
    /// The forge failed three polls in a row.
    GhFailed,
    Unparseable,
    HeadMismatch,
    UnrecognisedBucket,
    /// The last poll before the deadline failed.
    Deadline,
    DidNotRun,
    AwaitingApproval,
    Conflict,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CiFailure {
    pub name: String,
    pub url: Option<String>,
    /// Cleaned and bounded, but not scrubbed.
    pub log: String,
    pub fails_on_base: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CiResult {
    pub status: CiStatus,
    pub reason: Option<CiReason>,
    pub pr: u64,
    pub commit: Commit,
    /// A required check that has not reported is listed as pending.
    pub checks: Vec<CiCheck>,
    /// Filled for `FAILING`.
    pub failures: Vec<CiFailure>,
    /// The pull request's head, when it is not `commit`.
    pub other_head: Option<Commit>,
    pub conflicts: bool,
    pub waited: Duration,
}

impl CiResult {
    /// A result with no checks, after no wait.
    pub fn new(status: CiStatus, pr: u64, commit: Commit) -> Self {
        Self {
            status,
            reason: None,
            pr,
            commit,
            checks: Vec::new(),
            failures: Vec::new(),
            other_head: None,
            conflicts: false,
            waited: Duration::ZERO,
        }
    }
}

/// What has become of the remote's base, where that keeps a commit from being pushed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BaseChange {
    /// It has moved to this commit, and the merge conflicts or fails a check.
    Moved(Commit),
    /// It was rewritten, and `head` is the run's change on the new `base`.
    Rebuilt { base: Commit, head: Commit },
    /// It was rewritten or deleted, and the run cannot follow. Says why, and what to do.
    Lost(String),
}

impl BaseChange {
    /// The commit that the change is compared with from here on.
    pub fn new_base(&self) -> Option<&Commit> {
        match self {
            Self::Moved(base) | Self::Rebuilt { base, .. } => Some(base),
            Self::Lost(_) => None,
        }
    }
}
