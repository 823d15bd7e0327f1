//! GitLab's JSON.

use devgate_model::forge::{Comment, Repository, Thread, ThreadKind, Visibility};
use devgate_model::ids::{Branch, Commit};
use serde::Deserialize;
use serde_json::Value;

use super::{DEVELOPER, quick_actions};

#[derive(Deserialize)]
pub struct Id {
    pub id: u64,
}

#[derive(Deserialize)]
pub struct User {
    pub id: u64,
    pub username: String,
    #[serde(default)]
    pub is_admin: bool,
}

pub fn login(user: Option<User>) -> String {
    user.map(|user| user.username).unwrap_or_default()
}

#[derive(Deserialize)]
pub struct Project {
    pub id: u64,
    path_with_namespace: String,
    default_branch: Option<Branch>,
    visibility: Visibility,
    web_url: String,
    http_url_to_repo: String,
    ssh_url_to_repo: Option<String>,
    #[serde(default)]
    permissions: Value,
    pub forked_from_project: Option<Id>,
    /// A fork can be set to take its own merge requests.
    pub mr_default_target_self: Option<bool>,
    pub archived: Option<bool>,
}

impl From<Project> for Repository {
    fn from(wire: Project) -> Self {
        let level = |source: &str| wire.permissions[source]["access_level"].as_u64();
        Self {
            can_push: level("project_access")
                .max(level("group_access"))
                .map(|level| level >= DEVELOPER),
            path: wire.path_with_namespace,
            default_branch: wire.default_branch,
            visibility: wire.visibility,
            web_url: wire.web_url,
            clone_url: wire.http_url_to_repo,
            ssh_url: wire.ssh_url_to_repo,
            parent: None,
        }
    }
}

#[derive(Deserialize)]
pub struct MergeRequest {
    pub iid: u64,
    pub web_url: String,
    pub title: String,
    pub description: Option<String>,
    pub state: String,
    pub draft: bool,
    pub author: Option<User>,
    /// Null while the diff is made, and when the branch was gone by then.
    pub sha: Option<Commit>,
    pub source_branch: Branch,
    pub target_branch: Branch,
    pub source_project_id: Option<u64>,
    #[serde(default)]
    pub has_conflicts: bool,
    pub detailed_merge_status: Option<String>,
    pub reviewers: Option<Vec<Id>>,
}

#[derive(Deserialize)]
pub struct Note {
    id: u64,
    body: String,
    author: Option<User>,
    system: bool,
    resolved: Option<bool>,
    pub position: Option<Position>,
}

#[derive(Deserialize)]
pub struct Position {
    new_path: Option<String>,
    new_line: Option<u64>,
    old_line: Option<u64>,
}

impl From<Note> for Comment {
    fn from(note: Note) -> Self {
        Self {
            id: note.id.to_string(),
            author: login(note.author),
            body: quick_actions::restore(&note.body),
        }
    }
}

/// What people wrote, without GitLab's own record of events.
pub fn comments(notes: Vec<Note>) -> Vec<Comment> {
    notes.into_iter().filter(|note| !note.system).map(Comment::from).collect()
}

#[derive(Deserialize)]
pub struct Discussion {
    id: String,
    notes: Vec<Note>,
}

impl Discussion {
    pub fn thread(self) -> Option<Thread> {
        let first = self.notes.iter().find(|note| !note.system)?;
        let kind = match &first.position {
            Some(Position { new_path: Some(path), new_line, old_line }) => {
                ThreadKind::Inline { path: path.clone(), line: new_line.or(*old_line) }
            }
            _ => ThreadKind::Conversation,
        };
        Some(Thread {
            id: self.id,
            kind,
            resolved: first.resolved == Some(true),
            comments: comments(self.notes),
        })
    }
}
