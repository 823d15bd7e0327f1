//! From a git remote to a forge's API.

use std::time::Duration;

use devgate_model::forge::{ForgeKind, Repository};
pub use devgate_model::forge::{Location, PrTarget};
use url::Url;

use crate::environment::Environment;
use crate::error::{Error, ErrorKind, Result};
use crate::forge::{Forge, PRODUCTS, Product};
use crate::http::{Auth, Client, parse_url};

const PROBE_DEADLINE: Duration = Duration::from_secs(3);

/// A remote on another machine.
struct Remote {
    root: Url,
    is_web: bool,
    path: String,
}

/// The forge of the first of `remote_urls` that names a host. `None` is the `local` forge.
///
/// Uses no network. `user_url` is the server's address from the user's own settings: it is sent
/// the token, so it must never come from a file in the repository.
pub fn locate(
    remote_urls: &[String],
    kind: Option<ForgeKind>,
    user_url: Option<&str>,
    env: &Environment,
) -> Result<Option<Location>> {
    if kind == Some(ForgeKind::Local) {
        return Ok(None);
    }
    let remote = Remote::first(remote_urls, env);
    let known = remote.as_ref().and_then(|remote| public_product(&remote.root));
    let product = match (kind, known) {
        (Some(kind), Some(known)) if known.kind() != kind => {
            let known = known.kind();
            let message = format!(
                "the forge is set to `{kind}`, but the remote is on {known}; set it to `{known}`"
            );
            return Err(Error::new(ErrorKind::NotConfigured, message));
        }
        (Some(kind), _) => Some(product(kind)?),
        (None, _) => known.or_else(|| {
            let remote = remote.as_ref()?;
            let names_it =
                |product: &&dyn Product| product.servers(env).iter().any(|s| remote.is_on(s));
            PRODUCTS.iter().copied().find(names_it)
        }),
    };
    let user_url = user_url.filter(|_| known.is_none()).map(parse_url).transpose()?;
    product.map(|product| place(product, remote.as_ref(), user_url, env)).transpose()
}

/// Asks a host that [`locate`] does not know what it is, without a token.
pub async fn probe(
    remote_urls: &[String],
    user_url: Option<&str>,
    env: &Environment,
) -> Option<Location> {
    let remote = Remote::first(remote_urls, env)?;
    let user_url = user_url.and_then(|url| parse_url(url).ok());
    let ask_each = async {
        for &product in PRODUCTS {
            let Ok(location) = place(product, Some(&remote), user_url.clone(), env) else {
                continue;
            };
            if remote.is_on(&parse_url(&location.api).ok()?) || user_url.is_some() {
                let client = Client::new(&location.api, None).ok()?;
                if product.answers(&client).await.ok()? {
                    return Some(location);
                }
            }
        }
        None
    };
    tokio::time::timeout(PROBE_DEADLINE, ask_each).await.ok()?
}

/// Finds the user's token for that host, and reads the repository with it.
pub async fn connect(location: &Location, env: &Environment) -> Result<Box<dyn Forge>> {
    let product = product(location.kind)?;
    let api = parse_url(&location.api)?;
    let token = product.token(&api, env).await.map_err(|next_step| {
        let message = format!("no {} token for {}; {next_step}", location.kind, api.authority());
        Error::new(ErrorKind::NotConfigured, message)
    })?;
    product.open(Client::new(&location.api, Some(Auth::Bearer(token)))?, location).await
}

fn product(kind: ForgeKind) -> Result<&'static dyn Product> {
    let found = PRODUCTS.iter().copied().find(|product| product.kind() == kind);
    found.ok_or_else(|| {
        Error::new(ErrorKind::NotConfigured, format!("the `{kind}` forge has no API"))
    })
}

fn public_product(root: &Url) -> Option<&'static dyn Product> {
    PRODUCTS.iter().copied().find(|product| product.runs(root.host_str().unwrap_or_default()))
}

fn place(
    product: &dyn Product,
    remote: Option<&Remote>,
    user_url: Option<Url>,
    env: &Environment,
) -> Result<Location> {
    let mut servers = product.servers(env).into_iter();
    let server = user_url.or_else(|| servers.find(|server| remote.is_none_or(|r| r.is_on(server))));
    let mut root = server.as_ref().or(remote.map(|remote| &remote.root)).map(without_slash);
    let mut path = remote.map(|remote| remote.path.as_str());
    if let Some(whole) = path {
        let subpath = server.as_ref().map_or("", |server| server.path().trim_matches('/'));
        let below = whole.strip_prefix(subpath).and_then(|rest| rest.strip_prefix('/'));
        path = below.or(path);
        // Without subgroups, all that is before `owner/name` is the server's own path.
        if let Some((at, _)) = whole.rmatch_indices('/').nth(1).filter(|_| !product.has_subgroups())
        {
            path = Some(&whole[at + 1..]);
            if server.is_none() && remote.is_some_and(|remote| remote.is_web) {
                root = root.map(|root| format!("{root}/{}", &whole[..at]));
            }
        }
    }
    let api = product.api(root.as_deref(), env).map(|api| parse_url(&api)).transpose()?;
    let repository = env.get(product.repository_variable()).or(path).filter(|path| is_path(path));
    let (Some(api), Some(repository)) = (api, repository) else {
        let (kind, variable) = (product.kind(), product.repository_variable());
        let server = product.server_variables(env).first().copied().unwrap_or_default();
        let message = format!(
            "the forge is `{kind}`, but no remote names a repository there; add one, or set {server} and {variable} (OWNER/NAME)"
        );
        return Err(Error::new(ErrorKind::NotConfigured, message));
    };
    // A CI job's token is good for its own repository only.
    let in_job = env.first(&["GITHUB_ACTIONS", "GITLAB_CI"]).is_some();
    let target = if in_job { PrTarget::Own } else { PrTarget::Parent };
    Ok(Location {
        kind: product.kind(),
        api: without_slash(&api),
        repository: repository.into(),
        target,
    })
}

fn without_slash(url: &Url) -> String {
    url.as_str().trim_end_matches('/').into()
}

fn is_path(path: &str) -> bool {
    let is_name = |name: &str| {
        !matches!(name, "" | "." | "..")
            && name.chars().all(|c| c.is_alphanumeric() || "._-+".contains(c))
    };
    path.contains('/') && path.split('/').all(is_name)
}

impl Remote {
    fn first(urls: &[String], env: &Environment) -> Option<Self> {
        urls.iter().find_map(|url| Self::parse(url.trim(), env))
    }

    fn parse(text: &str, env: &Environment) -> Option<Self> {
        let (url, path) = split_remote(text)?;
        let is_web = matches!(url.scheme(), "http" | "https");
        // `ssh` would take a host that starts with a dash for an option.
        let host = url.host_str().filter(|host| !host.starts_with('-'))?;
        let mut root = if is_web { parse_url(text).ok()? } else { web_root(host, env)? };
        root.set_path("");
        if root.host_str() == Some("www.github.com") {
            root.set_host(Some("github.com")).ok()?;
        }
        // A public host takes a token over TLS only, however the remote is written.
        if public_product(&root).is_some() {
            root.set_scheme("https").ok()?;
        }
        Some(Self { root, is_web, path })
    }

    /// An SSH remote says nothing of the web server's scheme and port.
    fn is_on(&self, server: &Url) -> bool {
        self.root.host() == server.host() && (!self.is_web || self.root.port() == server.port())
    }
}

/// A remote's address, and its path without `.git`. `None` for a folder on this machine.
fn split_remote(text: &str) -> Option<(Url, String)> {
    let url = if text.contains("://") {
        Url::parse(text)
    } else {
        // Git reads `host:path` as SSH unless a slash comes before the colon.
        let after_brackets = text.find("]:").unwrap_or_default();
        let (host, path) = text.split_at(after_brackets + text[after_brackets..].find(':')?);
        Url::parse(&format!("ssh://{}/{}", Some(host).filter(|h| !h.contains('/'))?, &path[1..]))
    };
    let url = url.ok().filter(|url| url.scheme() != "file")?;
    let path = url.path().trim_matches('/');
    let path = path.strip_suffix(".git").unwrap_or(path).to_owned();
    Some((url, path))
}

/// Whether a git remote leads to that repository. `None` when its address does not tell.
pub fn leads_to(remote_urls: &[String], repository: &Repository) -> Option<bool> {
    if remote_urls.contains(&repository.clone_url) {
        return Some(true);
    }
    let (_, path) = remote_urls.iter().find_map(|url| split_remote(url.trim()))?;
    let wanted = format!("/{}", repository.path.to_lowercase());
    Some(format!("/{}", path.to_lowercase()).ends_with(&wanted))
}

/// The web server behind an SSH host, which may be an alias in the user's SSH settings.
fn web_root(ssh_host: &str, env: &Environment) -> Option<Url> {
    let root_of = |host: &str| {
        let front = host.strip_prefix("ssh.").or(host.strip_prefix("altssh."));
        let public =
            front.and_then(|host| parse_url(host).ok()).filter(|r| public_product(r).is_some());
        public.or_else(|| parse_url(host).ok())
    };
    let named = root_of(ssh_host);
    if named.as_ref().and_then(public_product).is_some() {
        return named;
    }
    let settings = env.command("ssh").args(["-G", ssh_host]).output().map(|output| output.stdout);
    let settings = String::from_utf8(settings.unwrap_or_default()).unwrap_or_default();
    let real = settings.lines().find_map(|line| root_of(line.strip_prefix("hostname ")?));
    real.filter(|real| !ssh_host.contains('.') || public_product(real).is_some()).or(named)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn garbled_input_never_panics() {
        let samples = [
            "https://user:pw@host.test:8080/sub/owner/name.git",
            "git@host.test:owner/name.git",
            "ssh://git@[::1]:22/a/b/",
        ];
        devgate_testkit::garble::never_panics(&samples, |text| {
            for kind in [ForgeKind::Github, ForgeKind::Gitlab] {
                let _ = locate(
                    &[text.to_owned()],
                    Some(kind),
                    None,
                    &Environment::from_iter(Vec::<(String, String)>::new()),
                );
            }
        });
    }
}
