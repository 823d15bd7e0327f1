//! GitLab, hosted or one's own.

mod ci;
mod issues;
mod merge_requests;
mod quick_actions;
mod wire;

use async_trait::async_trait;
use devgate_model::forge::{Comment, ForgeKind, Repository};
use serde_json::{Value, json};
use url::Url;

use super::product::no_repository;
use super::{Forge, Product};
use crate::environment::{Environment, Token};
use crate::error::{Absent, MISSING, Result};
use crate::http::{Client, Method, segment};
use crate::locate::{Location, PrTarget};

/// The lowest access level that may push.
const DEVELOPER: u64 = 30;

pub(super) struct Gitlab;

struct Connection {
    client: Client,
    repository: Repository,
    viewer: String,
    own_id: u64,
    upstream_id: u64,
}

#[async_trait(?Send)]
impl Product for Gitlab {
    fn kind(&self) -> ForgeKind {
        ForgeKind::Gitlab
    }

    fn runs(&self, host: &str) -> bool {
        host == "gitlab.com"
    }

    fn has_subgroups(&self) -> bool {
        true
    }

    fn server_variables(&self, _: &Environment) -> &'static [&'static str] {
        &["GITLAB_URL", "GITLAB_HOST", "GITLAB_URI", "GL_HOST", "CI_SERVER_URL"]
    }

    fn repository_variable(&self) -> &'static str {
        "GITLAB_REPOSITORY"
    }

    fn api(&self, root: Option<&str>, _: &Environment) -> Option<String> {
        Some(format!("{}/api/v4", root?))
    }

    async fn answers(&self, client: &Client) -> Result<bool> {
        let said = client.peek("/version").await?.json_at::<String>("/message");
        Ok(said.is_ok_and(|said| said == "401 Unauthorized"))
    }

    async fn token(&self, api: &Url, env: &Environment) -> std::result::Result<Token, String> {
        let named = env.token(&["GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN"]);
        if let Some(token) = named.filter(|_| self.variables_apply_to(api, env)) {
            return Ok(token);
        }
        let host = api.authority();
        env.token_from("glab", &["config", "get", "token", "--host", host]).await.ok_or_else(|| {
            format!("set GITLAB_TOKEN, with GITLAB_URL naming that server, or run `glab auth login --hostname {host}`")
        })
    }

    async fn open(&self, client: Client, location: &Location) -> Result<Box<dyn Forge>> {
        let user: wire::User = client.get("/user", &[]).await?;
        let read = client.get(&format!("/projects/{}", segment(&location.repository)), &[]).await;
        let own: wire::Project = read.when_missing(|| no_repository(location))?;
        let aims_at_parent =
            location.target == PrTarget::Parent && own.mr_default_target_self != Some(true);
        let parent = own.forked_from_project.as_ref().filter(|_| aims_at_parent);
        let is_archived = own.archived == Some(true);
        let (own_id, upstream_id) = (own.id, parent.map_or(own.id, |parent| parent.id));
        let mut repository = Repository::from(own);
        if upstream_id != own_id {
            let parent: wire::Project =
                client.get(&format!("/projects/{upstream_id}"), &[]).await?;
            repository.parent = Some(Box::new(parent.into()));
        }
        if is_archived {
            repository.can_push = Some(false);
        } else if repository.can_push != Some(true) {
            // The project tells neither of an admin's rights nor of those through a shared group.
            repository.can_push =
                Some(user.is_admin || is_developer(&client, own_id, user.id).await?);
        }
        Ok(Box::new(Connection { client, repository, viewer: user.username, own_id, upstream_id }))
    }
}

impl Connection {
    /// A path of the upstream project.
    fn path(&self, rest: impl std::fmt::Display) -> String {
        format!("/projects/{}/{rest}", self.upstream_id)
    }

    /// Of `issues/N` or `merge_requests/N`, oldest first, without those on the diff.
    async fn notes(&self, subject: &str) -> Result<Vec<Comment>> {
        let query = [("sort", "asc"), ("order_by", "created_at")];
        let mut notes = self.client.list(&self.path(format!("{subject}/notes")), &query).await?;
        notes.retain(|note: &wire::Note| note.position.is_none());
        Ok(wire::comments(notes))
    }

    async fn add_note(&self, subject: &str, body: &str) -> Result<Comment> {
        let fields = json!({ "body": quick_actions::disarm(body) });
        Ok(self
            .client
            .create::<wire::Note>(&self.path(format!("{subject}/notes")), fields)
            .await?
            .into())
    }

    fn note_path(&self, subject: &str, id: &str) -> String {
        self.path(format!("{subject}/notes/{}", segment(id)))
    }

    async fn delete_note(&self, subject: &str, id: &str) -> Result<()> {
        self.client.put(Method::DELETE, &self.note_path(subject, id), Value::Null).await
    }

    async fn user_id(&self, login: &str) -> Result<Option<u64>> {
        let users: Vec<wire::User> = self.client.get("/users", &[("username", login)]).await?;
        Ok(users.iter().find(|user| user.username.eq_ignore_ascii_case(login)).map(|user| user.id))
    }
}

async fn is_developer(client: &Client, project: u64, user: u64) -> Result<bool> {
    let member = client.get::<Value>(&format!("/projects/{project}/members/all/{user}"), &[]).await;
    Ok(member
        .none_if(MISSING)?
        .is_some_and(|member| member["access_level"].as_u64() >= Some(DEVELOPER)))
}
