//! Where a run takes place: the repository, its remote, and the forge behind that.

use devgate_core::opening::Remote;
use devgate_core::settings::Settings;
use devgate_forges::{Environment, Forge};
use devgate_git::{Listing, Repo};
use devgate_model::forge::{Pr, PrState};
use devgate_model::ids::{Branch, Commit};

use crate::{Error, Result};

pub struct Site {
    pub repo: Repo,
    pub current: Option<Branch>,
    pub remote: Option<Remote>,
    pub forge: Option<Box<dyn Forge>>,
    /// The branches where the base comes from. `None` with no remote, or when it was not asked.
    pub listing: Option<Listing>,
}

impl Site {
    /// Uses no network.
    pub async fn local(repo: Repo) -> Result<Self> {
        let (current, ()) = tokio::try_join!(repo.current_branch(), repo.read_config())?;
        let remote = match repo.remote_for(current.as_ref()).await? {
            Some(fetch) => Some(Remote {
                push: repo.push_remote(&fetch).await?,
                fetch,
                forge: None,
                viewer: None,
            }),
            None => None,
        };
        Ok(Self { repo, current, remote, forge: None, listing: None })
    }

    /// Signs in to the forge, if the remote is one. A fork's base is its parent's.
    pub async fn connect(&mut self, settings: &Settings) -> Result<()> {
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
        let Some(location) = &remote.forge else { return Ok(()) };
        let forge = devgate_forges::connect(location, &environment).await?;
        remote.viewer = Some(forge.viewer().await?);
        if let Some(parent) =
            forge.repository().parent.as_ref().filter(|_| remote.fetch == remote.push)
        {
            let is_ssh = |url: &String| url.contains(':') && !url.starts_with("http");
            let by_ssh = parent.ssh_url.as_ref().filter(|_| urls.last().is_some_and(is_ssh));
            remote.fetch = by_ssh.unwrap_or(&parent.clone_url).clone();
        }
        self.forge = Some(forge);
        Ok(())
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
        match (
            self.listing.as_ref().and_then(|listing| listing.default_branch.clone()).or(from_forge),
            &self.remote,
        ) {
            (None, Some(remote)) => Ok(self.repo.remembered_default(&remote.fetch).await?),
            (known, _) => Ok(known),
        }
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

    pub async fn check_can_push(&self, commit: &Commit) -> Result<()> {
        if let Some(forge) = &self.forge {
            forge.ensure_can_push()?;
        }
        let Some(remote) = &self.remote else { return Ok(()) };
        let refused = Error::during(
            "you cannot push to the remote",
            "check your credentials and rights with `git push --dry-run`",
        );
        self.repo.check_can_push(&remote.push, commit).await.map_err(refused)
    }
}
