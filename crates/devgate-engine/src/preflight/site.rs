//! Where a run takes place: the repository, its remote, and the forge behind that.

use std::time::Instant;

use devgate_core::opening::Remote;
use devgate_core::settings::Settings;
use devgate_forges::{Environment, Forge, leads_to};
use devgate_git::{Listing, Repo};
use devgate_model::forge::{Pr, PrState, PrTarget, Repository};
use devgate_model::ids::{Branch, Commit};

use super::target::{self, GhDefault};
use crate::{Error, Result};

pub const USUAL_DEFAULTS: [&str; 4] = ["main", "master", "trunk", "develop"];

pub struct Site {
    pub repo: Repo,
    pub current: Option<Branch>,
    pub remote: Option<Remote>,
    pub forge: Option<Box<dyn Forge>>,
    /// The branches where the base comes from. `None` with no remote, or when it was not asked.
    pub listing: Option<Listing>,
    /// When preflight began.
    pub since: Instant,
    is_target_stated: bool,
}

impl Site {
    /// Uses no network.
    pub async fn local(repo: Repo) -> Result<Self> {
        let since = Instant::now();
        let (current, ()) = tokio::try_join!(repo.current_branch(), repo.read_config())?;
        let remote = match repo.remote_for(current.as_ref()).await? {
            Some(fetch) => Some(Remote {
                push: push_remote(&repo, current.as_ref(), &fetch).await?,
                fetch: match target::gh_default(&repo).await? {
                    Some(GhDefault::Remote(name)) => name.to_owned(),
                    _ => fetch,
                },
                forge: None,
                viewer: None,
            }),
            None => None,
        };
        Ok(Self {
            repo,
            current,
            remote,
            forge: None,
            listing: None,
            since,
            is_target_stated: true,
        })
    }

    /// Takes the base from the remote that `base` names or follows, whichever the current branch
    /// follows. With no name, the base is the default branch.
    pub async fn follow_base(&mut self, base: Option<&str>) -> Result<()> {
        let (repo, Some(remote)) = (&self.repo, &mut self.remote) else { return Ok(()) };
        let names = repo.remote_names().await?;
        if names.len() < 2 {
            return Ok(());
        }
        let mut source = base.and_then(|base| Some(base.split_once('/')?.0));
        source.take_if(|prefix| !names.contains(prefix));
        if source.is_none() && target::gh_default(repo).await?.is_none() {
            let default = repo.remembered_default(&remote.push).await?;
            let meant = base.or(default.as_ref().map(Branch::as_str));
            for branch in meant.map_or(USUAL_DEFAULTS.to_vec(), |branch| vec![branch]) {
                source = source.or(repo.setting(&format!("branch.{branch}.remote")).await?);
            }
        }
        if let Some(source) = source.filter(|source| names.contains(source)) {
            remote.fetch = source.to_owned();
        }
        Ok(())
    }

    /// Signs in to the forge, if the remote is one. A fork with no stated target reads its parent.
    pub async fn connect(&mut self, settings: &Settings) -> Result<()> {
        self.connect_to(settings, None).await
    }

    /// The base comes from the repository that takes the pull request.
    pub async fn connect_to(
        &mut self,
        settings: &Settings,
        mut target: Option<PrTarget>,
    ) -> Result<()> {
        let Some(remote) = &mut self.remote else {
            return match settings
                .forge
                .filter(|kind| *kind != devgate_model::forge::ForgeKind::Local)
            {
                Some(kind) => Err(Error::new(
                    format!("the {kind} forge needs a git remote, and there is none"),
                    "add one with `git remote add origin URL`, or pass --forge local",
                )),
                None => Ok(()),
            };
        };
        let (urls, environment) =
            (self.repo.remote_urls(&remote.push).await?, Environment::current());
        let user_url = settings.forge_url.as_deref();
        remote.forge = devgate_forges::locate(&urls, settings.forge, user_url, &environment)?;
        if remote.forge.is_none() && settings.forge.is_none() {
            remote.forge = devgate_forges::probe(&urls, user_url, &environment).await;
        }
        let Some(mut location) = remote.forge.clone() else { return Ok(()) };
        let mut forge = devgate_forges::connect(&location, &environment).await?;
        if forge.repository().parent.is_some() {
            if target.is_none() {
                target = target::stated(&self.repo, remote, forge.repository()).await?;
            }
            self.is_target_stated = target.is_some();
            if target == Some(PrTarget::Own) {
                location.target = PrTarget::Own;
                forge = devgate_forges::connect(&location, &environment).await?;
            }
        }
        remote.fetch = match &forge.repository().parent {
            None => remote.push.clone(),
            Some(parent) => {
                let is_ssh = |url: &String| url.contains(':') && !url.starts_with("http");
                let by_ssh = parent.ssh_url.as_ref().filter(|_| urls.last().is_some_and(is_ssh));
                let named = target::parents_remote(&self.repo, remote, forge.repository()).await?;
                named.unwrap_or_else(|| by_ssh.unwrap_or(&parent.clone_url).clone())
            }
        };
        (remote.forge, remote.viewer) = (Some(location), Some(forge.viewer().await?));
        self.forge = Some(forge);
        Ok(())
    }

    /// The repository, if it is a fork and nothing says where its pull requests go.
    pub fn undecided_fork(&self) -> Option<&Repository> {
        self.forge.as_ref().filter(|_| !self.is_target_stated).map(|forge| forge.repository())
    }

    pub async fn list(&mut self) -> Result<()> {
        if let Some(remote) = &self.remote {
            let unreachable = Error::during(
                "the remote cannot be read",
                "check the network and your credentials with `git fetch`",
            );
            self.listing = Some(self.repo.list_remote(&remote.fetch).await.map_err(unreachable)?);
        }
        Ok(())
    }

    pub async fn default_branch(&self) -> Result<Option<Branch>> {
        let from_forge = self
            .forge
            .as_ref()
            .and_then(|forge| forge.repository().upstream().default_branch.clone());
        let stated = self.listing.as_ref().and_then(|listing| listing.default_branch.clone());
        let known = match (stated.or(from_forge), &self.remote) {
            (None, Some(remote)) => self.repo.remembered_default(&remote.fetch).await?,
            (known, _) => known,
        };
        // After a rename, this clone or the remote's `HEAD` may still name the old branch.
        let Some(listing) = &self.listing else { return Ok(known) };
        let is_there = known.as_ref().is_some_and(|known| listing.branches.contains_key(known));
        Ok(if is_there { known } else { likely_default(listing).or(known) })
    }

    /// The branch of the base's remote that a local one follows, which may have another name.
    pub async fn followed_by(&self, branch: &Branch) -> Result<Option<Branch>> {
        let source = self.repo.setting(&format!("branch.{branch}.remote")).await?;
        let name = self.repo.setting(&format!("branch.{branch}.merge")).await?;
        let is_there = self.remote.as_ref().is_some_and(|remote| source == Some(&remote.fetch));
        Ok(name.filter(|_| is_there).and_then(|it| it.strip_prefix("refs/heads/")?.parse().ok()))
    }

    /// Fetched if the remote was listed; else as this clone last saw it.
    pub async fn remote_tip(&self, branch: &Branch) -> Result<Option<Commit>> {
        let Some(remote) = &self.remote else { return Ok(None) };
        let Some(listing) = &self.listing else {
            return Ok(self
                .repo
                .resolve(&format!("refs/remotes/{}/{branch}", remote.fetch))
                .await?);
        };
        let Some(tip) = listing.branches.get(branch) else { return Ok(None) };
        self.repo.obtain(&remote.fetch, &branch.full_ref(), tip).await?;
        Ok(Some(tip.clone()))
    }

    /// The tip of a work branch, which in a fork is not where the base is.
    pub async fn pushed_tip(&self, branch: &Branch) -> Result<Option<Commit>> {
        let Some(remote) = self.remote.as_ref().filter(|remote| remote.fetch != remote.push) else {
            return self.remote_tip(branch).await;
        };
        let Some(tip) = self.repo.list_remote(&remote.push).await?.branches.remove(branch) else {
            return Ok(None);
        };
        self.repo.obtain(&remote.push, &branch.full_ref(), &tip).await?;
        Ok(Some(tip))
    }

    pub async fn open_pr_of(&self, branch: &Branch) -> Result<Option<Pr>> {
        let Some(forge) = &self.forge else { return Ok(None) };
        Ok(forge.find_pr(branch).await?.filter(|pr| pr.state == PrState::Open))
    }

    /// Fetches a pull request's head and base.
    pub async fn obtain_pr(&self, pr: &Pr) -> Result<()> {
        let remote = self.remote.as_ref().map_or("", |remote| &remote.fetch);
        self.repo.obtain(remote, &self.require_forge()?.head_ref(pr.number), &pr.head).await?;
        self.remote_tip(&pr.base_branch).await.map(drop)
    }

    /// Whether the pull request's branch is in the repository that this clone pushes to.
    pub fn is_own(&self, pr: &Pr) -> bool {
        let paths = self.forge.as_ref().zip(pr.head_repository.as_ref());
        paths.is_some_and(|(forge, path)| path.eq_ignore_ascii_case(&forge.repository().path))
    }

    pub fn require_forge(&self) -> Result<&dyn Forge> {
        let none = || {
            Error::new(
                "this needs a forge, and the remote is none that devgate knows",
                "name it with --forge, or `kind` under [forge] in devgate.toml",
            )
        };
        self.forge.as_deref().ok_or_else(none)
    }

    /// The branch would reach one repository, and the pull request look for it in another.
    async fn refuse_split_remote(&self, name: &str, repository: &Repository) -> Result<()> {
        let Some(url) = self.repo.setting(&format!("remote.{name}.pushurl")).await? else {
            return Ok(());
        };
        // Of several addresses, git pushes to all; the first is usually the remote's own.
        let urls = [url.to_owned(), self.repo.push_url(name).await?];
        if !urls.into_iter().all(|url| leads_to(&[url], repository) == Some(false)) {
            return Ok(());
        }
        Err(Error::new(
            format!(
                "the remote `{name}` reads {}, and pushes to another repository",
                repository.path
            ),
            "give that one a remote of its own: `git remote add fork URL`, then `git config remote.pushDefault fork`",
        ))
    }

    pub async fn check_can_push(&self, commit: &Commit) -> Result<()> {
        let Some(remote) = &self.remote else { return Ok(()) };
        if let Some(forge) = &self.forge {
            self.refuse_split_remote(&remote.push, forge.repository()).await?;
            forge.ensure_can_push()?;
        }
        let refused = Error::during(
            "you cannot push to the remote",
            "check your credentials and rights with `git push --dry-run`",
        );
        self.repo.check_can_push(&remote.push, commit).await.map_err(refused)
    }
}

/// Where the user's own `git push` would go.
async fn push_remote(repo: &Repo, branch: Option<&Branch>, fetch: &str) -> Result<String> {
    if let Some(branch) = branch
        && let Some(own) = repo.setting(&format!("branch.{branch}.pushremote")).await?
        && repo.remote_names().await?.contains(&own)
    {
        return Ok(own.to_owned());
    }
    Ok(repo.push_remote(fetch).await?)
}

/// The remote's default branch, for one whose `HEAD` names none that exists.
pub fn likely_default(listing: &Listing) -> Option<Branch> {
    let mut usual = USUAL_DEFAULTS.into_iter().filter_map(|name| name.parse().ok());
    usual.find(|name| listing.branches.contains_key(name))
}
