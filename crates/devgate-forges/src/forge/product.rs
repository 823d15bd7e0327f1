//! How one kind of forge is recognised and signed in to.

use async_trait::async_trait;
use devgate_model::forge::ForgeKind;
use url::Url;

use super::Forge;
use crate::environment::{Environment, Token};
use crate::error::Result;
use crate::http::{Client, parse_url};
use crate::locate::Location;

#[async_trait(?Send)]
pub(crate) trait Product {
    fn kind(&self) -> ForgeKind;

    /// Whether this well-known host runs the product.
    fn runs(&self, host: &str) -> bool;

    fn has_subgroups(&self) -> bool {
        false
    }

    /// The variables in which users and CI jobs name their server.
    fn server_variables(&self, env: &Environment) -> &'static [&'static str];

    fn repository_variable(&self) -> &'static str;

    fn servers(&self, env: &Environment) -> Vec<Url> {
        let named = self.server_variables(env).iter().filter_map(|name| env.get(name));
        named.filter_map(|server| parse_url(server).ok()).collect()
    }

    /// A token in a variable is for the server that the environment names, if it names one.
    fn variables_apply_to(&self, api: &Url, env: &Environment) -> bool {
        let servers = self.servers(env);
        servers.is_empty() || servers.iter().any(|server| server.origin() == api.origin())
    }

    /// The API of the server at `root`.
    fn api(&self, root: Option<&str>, env: &Environment) -> Option<String>;

    /// Whether the API, asked without a token, is this product's.
    async fn answers(&self, client: &Client) -> Result<bool>;

    /// The user's token for that API, or how to give one.
    async fn token(&self, api: &Url, env: &Environment) -> std::result::Result<Token, String>;

    async fn open(&self, client: Client, location: &Location) -> Result<Box<dyn Forge>>;
}

pub(super) fn no_repository(location: &Location) -> String {
    format!(
        "{} has no repository {} that the token may see; check the remote and the token's access",
        location.api, location.repository
    )
}
