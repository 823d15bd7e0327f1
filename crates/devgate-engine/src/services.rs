//! The forge, the tracker and the scrubber of a run, each made when first needed.

use std::path::Path;

use devgate_core::run::Run;
use devgate_forges::{Environment, Forge, Tracker, TrackerSettings};
use devgate_formats::settings::{Provider, Resolved};
use devgate_git::Repo;
use devgate_model::ids::Commit;
use devgate_model::scrub::{Scrubbed, Scrubber};
use devgate_model::secret::{self, KnownSecret};

use crate::copied::copied_files;
use crate::engine::Engine;
pub use crate::engine::Services;
use crate::{Error, Result, store};

pub enum TrackerHandle<'a> {
    Forge(&'a dyn Forge),
    Own(Box<dyn Tracker>),
}

impl TrackerHandle<'_> {
    pub fn get(&self) -> &dyn Tracker {
        match self {
            Self::Forge(forge) => forge.tracker(),
            Self::Own(tracker) => &**tracker,
        }
    }
}

/// A forge's issues never stand in for another tracker's. The error says why there is none.
pub fn tracker<'a>(devflow: &Resolved, forge: Option<&'a dyn Forge>) -> Result<TrackerHandle<'a>> {
    let settings = &devflow.settings;
    if settings.tracker == Provider::Github {
        let none =
            || Error::plain("tracker not configured: the remote is no forge that devgate knows");
        return forge.map(TrackerHandle::Forge).ok_or_else(none);
    }
    let provider = &settings.tracker.to_string();
    let wanted =
        TrackerSettings { provider, site: settings.site.as_deref(), key: settings.key.as_deref() };
    Ok(TrackerHandle::Own(devgate_forges::open_tracker(wanted, &Environment::current())?))
}

pub fn scrubber(forge: Option<&dyn Forge>, checkout: &Path, copy: &[String]) -> Scrubber {
    Scrubber::knowing(tokens(forge).into_iter().chain(suspects(checkout, copy)))
}

/// Secret whatever they look like, and wherever else they stand.
fn tokens(forge: Option<&dyn Forge>) -> Vec<KnownSecret> {
    let exported = variables().filter(|(name, _)| secret::names_forge_token(name));
    let tokens = exported.map(|(_, value)| value).chain(forge.into_iter().flat_map(Forge::secrets));
    tokens.filter_map(|token| KnownSecret::token(&token)).collect()
}

/// The values of the environment and of the copied files that look secret.
fn suspects(checkout: &Path, copy: &[String]) -> Vec<KnownSecret> {
    let copied = copied_files(checkout, copy).into_iter().flat_map(|(path, bytes)| {
        secret::in_file(&path.strip_prefix(checkout).unwrap_or(&path).to_string_lossy(), &bytes)
    });
    copied.chain(variables().flat_map(|(name, value)| secret::in_variable(&name, &value))).collect()
}

fn variables() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os()
        .map(|(name, value)| (name.display().to_string(), value.display().to_string()))
}

/// Without what everybody who can read the repository knows: its text, and the ids of its commits.
/// If git cannot tell, a value stays secret.
async fn unknown_to(repo: &Repo, base: &Commit, suspects: Vec<KnownSecret>) -> Vec<KnownSecret> {
    let values: Vec<&str> = suspects.iter().map(|suspect| suspect.value.as_str()).collect();
    let held = repo.mentions(base, &values).await.unwrap_or_default();
    let mut unknown = Vec::new();
    for suspect in suspects {
        let is_commit = match suspect.value.parse() {
            Ok(id) => repo.has_commit(&id).await.unwrap_or_default(),
            Err(_) => false,
        };
        if !is_commit && !held.iter().any(|(_, value)| *value == suspect.value) {
            unknown.push(suspect);
        }
    }
    unknown
}

impl Engine {
    /// `None` for the `local` forge.
    pub(crate) async fn forge(&self, run: &Run) -> Result<Option<&dyn Forge>> {
        let Some(location) = run.opening.remote.as_ref().and_then(|remote| remote.forge.as_ref())
        else {
            return Ok(None);
        };
        let connect = || async { devgate_forges::connect(location, &Environment::current()).await };
        Ok(Some(&**self.services.forge.get_or_try_init(connect).await?))
    }

    pub(crate) async fn tracker(&self, run: &Run) -> Result<TrackerHandle<'_>> {
        let devflow =
            run.opening.devflow.as_ref().ok_or_else(|| Error::plain("this run has no tracker"))?;
        tracker(devflow, self.forge(run).await?)
    }

    /// Searches the whole base the first time. [`Self::wary_scrubber`] can often spare that.
    pub(crate) async fn scrubber(&self, run: &Run) -> &Scrubber {
        let make = || async {
            let base = run.published_base().unwrap_or(run.base());
            let suspects = suspects(&run.opening.checkout, &self.private_files(run).await);
            let secrets = unknown_to(&self.repo, base, suspects).await;
            Scrubber::knowing(tokens(self.forge_if_up(run).await).into_iter().chain(secrets))
        };
        self.services.scrubber.get_or_init(make).await
    }

    /// Finds all that [`Self::scrubber`] does, and values that the base holds as well.
    pub(crate) async fn wary_scrubber(&self, run: &Run) -> &Scrubber {
        let make = || async {
            let private = self.private_files(run).await;
            scrubber(self.forge_if_up(run).await, &run.opening.checkout, &private)
        };
        self.services.wary_scrubber.get_or_init(make).await
    }

    /// An agent can read the checkout's ignored `.env` files whether or not they are copied.
    async fn private_files(&self, run: &Run) -> Vec<String> {
        let ignored = self.repo.ignored().await.unwrap_or_default().into_iter();
        let settings =
            ignored.filter(|path| !path.ends_with('/') && devgate_services::is_dotenv(path));
        settings.chain(run.settings.copy.iter().cloned()).collect()
    }

    /// A forge that is down is reported by the step that needs it.
    async fn forge_if_up(&self, run: &Run) -> Option<&dyn Forge> {
        self.forge(run).await.ok().flatten()
    }

    async fn scrubbed(&self, run: &Run, text: &str) -> Scrubbed {
        let scrubbed = self.wary_scrubber(run).await.scrub(text);
        if scrubbed.as_str() == text { scrubbed } else { self.scrubber(run).await.scrub(text) }
    }

    pub(crate) async fn masked(&self, run: &Run, text: &str) -> String {
        self.scrubbed(run, text).await.to_string()
    }

    /// Text for others to read: no credential, and no path of this machine.
    pub(crate) async fn publishable(&self, run: &Run, text: &str) -> Scrubbed {
        let trees = self
            .leased_slot()
            .into_iter()
            .flat_map(|slot| crate::files::entries(slot.path()))
            .filter(|path| path.is_dir());
        let mut text = text.to_owned();
        for root in trees.chain([self.dir.path().to_owned(), run.opening.checkout.clone()]) {
            text = text.replace(&format!("{}/", root.display()), "");
        }
        let others = [
            Some(self.store.path().to_owned()),
            store::home().ok(),
            Some(run.opening.checkout.clone()),
            std::env::home_dir(),
        ];
        for folder in others.into_iter().flatten().filter(|folder| folder.parent().is_some()) {
            text = without_folder(&text, &folder.to_string_lossy());
        }
        self.scrubbed(run, &text).await
    }
}

/// Only where it stands as a whole path: `/root` is also the middle of `src/rooted.rs`.
fn without_folder(text: &str, folder: &str) -> String {
    let is_name = |c: char| c.is_alphanumeric() || "_-".contains(c);
    let mut parts = text.split(folder);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |before, after| {
        let is_whole = !before.ends_with(is_name) && !after.starts_with(is_name);
        before + if is_whole { "~" } else { folder } + after
    })
}
