//! The JSON that GitHub and Gitea have in common.

use devgate_model::forge::{self, CiCheck, CiRun, CiState, PrState, Visibility};
use devgate_model::ids::{Branch, Commit};
use serde::Deserialize;
use serde::de::IgnoredAny;

#[derive(Deserialize)]
pub struct User {
    pub login: String,
    visibility: Option<String>,
}

pub fn login(user: Option<User>) -> String {
    user.map(|user| user.login).unwrap_or_default()
}

#[derive(Deserialize)]
pub struct Named {
    pub name: String,
}

#[derive(Deserialize)]
pub struct Repository {
    full_name: String,
    default_branch: Option<String>,
    private: bool,
    #[serde(default)]
    archived: bool,
    visibility: Option<String>,
    owner: Option<User>,
    permissions: Option<Permissions>,
    html_url: String,
    clone_url: String,
    ssh_url: Option<String>,
    parent: Option<Box<Repository>>,
}

#[derive(Deserialize)]
struct Permissions {
    pull: bool,
    push: bool,
}

impl From<Repository> for forge::Repository {
    fn from(wire: Repository) -> Self {
        let stated = wire.visibility.or(wire.owner.and_then(|owner| owner.visibility));
        Self {
            path: wire.full_name,
            default_branch: wire.default_branch.and_then(|name| name.parse().ok()),
            visibility: match (stated.as_deref(), wire.private) {
                (Some("internal"), _) | (Some("limited"), false) => Visibility::Internal,
                (Some("private"), _) | (_, true) => Visibility::Private,
                _ => Visibility::Public,
            },
            // An app's token is told that it may not even read what it has just read.
            can_push: if wire.archived {
                Some(false)
            } else {
                wire.permissions.filter(|may| may.pull).map(|may| may.push)
            },
            web_url: wire.html_url,
            clone_url: wire.clone_url,
            ssh_url: wire.ssh_url,
            parent: wire.parent.map(|parent| Box::new((*parent).into())),
        }
    }
}

#[derive(Deserialize)]
pub struct Issue {
    pub number: u64,
    pub title: String,
    pub body: Option<String>,
    pub html_url: String,
    pub state: String,
    pub user: Option<User>,
    pub labels: Option<Vec<Named>>,
    pub r#type: Option<Named>,
    pub pull_request: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub struct Comment {
    pub id: u64,
    user: Option<User>,
    body: Option<String>,
}

impl From<Comment> for forge::Comment {
    fn from(wire: Comment) -> Self {
        Self {
            id: wire.id.to_string(),
            author: login(wire.user),
            body: wire.body.unwrap_or_default(),
        }
    }
}

#[derive(Deserialize)]
pub struct Review {
    #[serde(flatten)]
    pub comment: Comment,
    pub state: String,
    #[serde(default)]
    pub dismissed: bool,
    pub comments_count: Option<u64>,
}

#[derive(Deserialize)]
pub struct Pull {
    number: u64,
    pub node_id: Option<String>,
    html_url: String,
    pub title: String,
    body: Option<String>,
    state: String,
    pub merged_at: Option<String>,
    #[serde(default)]
    pub draft: bool,
    user: Option<User>,
    head: Head,
    base: Base,
    mergeable_state: Option<String>,
}

#[derive(Deserialize)]
struct Head {
    r#ref: Branch,
    label: Option<String>,
    sha: Commit,
    repo: Option<FullName>,
}

#[derive(Deserialize)]
struct Base {
    r#ref: Branch,
    repo: FullName,
}

#[derive(Deserialize)]
struct FullName {
    full_name: String,
}

impl From<Pull> for forge::Pr {
    fn from(wire: Pull) -> Self {
        let Head { r#ref, label, sha, repo } = wire.head;
        let head_repository = repo.map(|repo| repo.full_name);
        // Once the branch is deleted, Gitea keeps its name only in the label.
        let label = label.filter(|_| r#ref.as_str().starts_with("refs/pull/"));
        Self {
            number: wire.number,
            url: wire.html_url,
            title: wire.title,
            body: wire.body.unwrap_or_default(),
            state: match (wire.state.as_str(), wire.merged_at) {
                ("open", _) => PrState::Open,
                (_, Some(_)) => PrState::Merged,
                (_, None) => PrState::Closed,
            },
            draft: wire.draft,
            author: login(wire.user),
            head: sha,
            head_branch: label.and_then(|name| name.parse().ok()).unwrap_or(r#ref),
            from_fork: head_repository.as_ref() != Some(&wire.base.repo.full_name),
            head_repository,
            base_branch: wire.base.r#ref,
            conflicts: wire.mergeable_state.as_deref() == Some("dirty"),
        }
    }
}

#[derive(Deserialize)]
pub struct Status {
    id: u64,
    context: String,
    #[serde(alias = "status")]
    state: String,
    description: Option<String>,
    target_url: Option<String>,
}

impl Status {
    pub fn check(self) -> CiCheck {
        CiCheck {
            url: self.target_url.filter(|url| !url.is_empty()),
            summary: self.description.unwrap_or_default(),
            ..CiCheck::new(self.context, ci_state(&self.state))
        }
    }

    /// A status may link anywhere, so its page is the commit's.
    pub fn run(self, repository: &forge::Repository, commit: &Commit) -> CiRun {
        let url = format!("{}/commit/{commit}", repository.web_url);
        CiRun { id: self.id, attempt: 1, commit: commit.clone(), state: ci_state(&self.state), url }
    }
}

/// A conclusion, or the status of what has none yet.
pub fn ci_state(word: &str) -> CiState {
    match word {
        "queued" | "in_progress" | "requested" | "pending" => CiState::Pending,
        "action_required" | "waiting" => CiState::AwaitingApproval,
        "success" => CiState::Passed,
        "skipped" | "neutral" | "warning" => CiState::Skipped,
        "failure" | "error" | "timed_out" | "startup_failure" => CiState::Failed,
        "cancelled" => CiState::Cancelled,
        _ => CiState::Unknown,
    }
}
