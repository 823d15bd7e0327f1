//! Gitea and Forgejo.

mod ci;
mod pulls;
mod threads;

use async_trait::async_trait;
use devgate_model::forge::ForgeKind;
use serde::Deserialize;
use url::Url;

use super::hub::{Dialect, Hub};
use super::{Forge, Product};
use crate::environment::{Environment, Token};
use crate::error::Result;
use crate::http::{Client, PageSize, parse_url};
use crate::locate::Location;

const DIALECT: Dialect = Dialect {
    issues_only: &[("type", "issues")],
    creator: "created_by",
    recently_updated: &[("sort", "recentupdate")],
};

pub(super) struct Gitea;

struct Connection(Hub);

#[async_trait(?Send)]
impl Product for Gitea {
    fn kind(&self) -> ForgeKind {
        ForgeKind::Gitea
    }

    fn runs(&self, host: &str) -> bool {
        matches!(host, "gitea.com" | "codeberg.org")
    }

    fn server_variables(&self, _: &Environment) -> &'static [&'static str] {
        &["GITEA_URL", "GITEA_INSTANCE_URL", "GITEA_SERVER_URL", "FORGEJO_SERVER_URL"]
    }

    fn repository_variable(&self) -> &'static str {
        "GITEA_REPOSITORY"
    }

    fn api(&self, root: Option<&str>, _: &Environment) -> Option<String> {
        Some(format!("{}/api/v1", root?))
    }

    async fn answers(&self, client: &Client) -> Result<bool> {
        let reply = client.peek("/version").await?;
        Ok(reply.json_at::<String>("/version").is_ok()
            || reply.text().contains("Only signed in user"))
    }

    async fn token(&self, api: &Url, env: &Environment) -> std::result::Result<Token, String> {
        let named = env
            .token(&["GITEA_TOKEN", "FORGEJO_TOKEN"])
            .filter(|_| self.variables_apply_to(api, env));
        let next_step =
            "set GITEA_TOKEN, with GITEA_URL naming that server, or run `tea login add`";
        named.or_else(|| tea_login(api, env)).ok_or(next_step.into())
    }

    async fn open(&self, client: Client, location: &Location) -> Result<Box<dyn Forge>> {
        let client = client.paged_by(PageSize("limit", 50));
        Ok(Box::new(Connection(Hub::open(client, location, DIALECT).await?)))
    }
}

/// The token that `tea` keeps for that server.
fn tea_login(api: &Url, env: &Environment) -> Option<Token> {
    #[derive(Deserialize)]
    struct Settings {
        logins: Vec<Login>,
    }
    #[derive(Deserialize)]
    struct Login {
        url: String,
        token: Option<String>,
    }
    let usual = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
    let in_home = || Some(format!("{}/{usual}", env.get("HOME")?));
    let file = env.get("XDG_CONFIG_HOME").map(str::to_owned).or_else(in_home)? + "/tea/config.yml";
    let settings: Settings = serde_saphyr::from_slice(&std::fs::read(&file).ok()?).ok()?;
    let is_here =
        |login: &Login| parse_url(&login.url).is_ok_and(|url| url.origin() == api.origin());
    let mut tokens = settings.logins.into_iter().filter(is_here).filter_map(|login| login.token);
    tokens.find(|token| !token.is_empty()).map(|token| Token::new(&token, &file))
}
