//! GitHub and GitHub Enterprise.

mod ci;
mod pulls;
mod threads;

use async_trait::async_trait;
use devgate_model::forge::ForgeKind;
use url::Url;

use super::hub::{Dialect, Hub};
use super::{Forge, Product};
use crate::environment::{Environment, Token};
use crate::error::Result;
use crate::http::{Client, parse_url};
use crate::locate::Location;

const DIALECT: Dialect = Dialect {
    issues_only: &[],
    creator: "creator",
    recently_updated: &[("sort", "updated"), ("direction", "desc")],
};

pub(super) struct Github;

struct Connection(Hub);

#[async_trait(?Send)]
impl Product for Github {
    fn kind(&self) -> ForgeKind {
        ForgeKind::Github
    }

    fn runs(&self, host: &str) -> bool {
        host == "github.com" || host.ends_with(".ghe.com")
    }

    fn server_variables(&self, env: &Environment) -> &'static [&'static str] {
        // Gitea's jobs set GitHub's variables too.
        match env.first(&["GITEA_ACTIONS", "FORGEJO_ACTIONS"]) {
            Some(_) => &["GH_HOST"],
            None => &["GH_HOST", "GITHUB_SERVER_URL"],
        }
    }

    fn repository_variable(&self) -> &'static str {
        "GITHUB_REPOSITORY"
    }

    fn api(&self, root: Option<&str>, env: &Environment) -> Option<String> {
        let root = root.unwrap_or("https://github.com");
        Some(match (env.get("GITHUB_API_URL"), root.split_once("://")) {
            (Some(api), _) => api.into(),
            (None, Some((_, host))) if self.runs(host) => format!("https://api.{host}"),
            (None, _) => format!("{root}/api/v3"),
        })
    }

    async fn answers(&self, client: &Client) -> Result<bool> {
        Ok(client.peek("/meta").await?.header("x-github-request-id").is_some())
    }

    async fn token(&self, api: &Url, env: &Environment) -> std::result::Result<Token, String> {
        let cloud = api.authority().strip_prefix("api.").filter(|host| self.runs(host));
        let host = cloud.unwrap_or(api.authority());
        let is_at = |name| {
            env.get(name)
                .is_some_and(|url| parse_url(url).is_ok_and(|url| url.origin() == api.origin()))
        };
        let mut names = Vec::new();
        if cloud.is_none() && self.variables_apply_to(api, env) {
            names.extend(["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"]);
        }
        if cloud.is_some() || is_at("GITHUB_API_URL") || is_at("GITHUB_SERVER_URL") {
            names.splice(..0, ["GH_TOKEN", "GITHUB_TOKEN"]);
        }
        if let Some(token) = env.token(&names) {
            return Ok(token);
        }
        env.token_from("gh", &["auth", "token", "--hostname", host]).await.ok_or_else(|| {
            let variable = names.first().unwrap_or(&"GH_HOST and GH_ENTERPRISE_TOKEN");
            format!("set {variable}, or run `gh auth login --hostname {host}`")
        })
    }

    async fn open(&self, client: Client, location: &Location) -> Result<Box<dyn Forge>> {
        Ok(Box::new(Connection(Hub::open(client, location, DIALECT).await?)))
    }
}
