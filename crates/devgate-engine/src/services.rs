//! The forge, the tracker and the scrubber of a run, each made when first needed.

use std::path::Path;

use devgate_core::run::Run;
use devgate_forges::{Environment, Forge, Tracker, TrackerSettings};
use devgate_formats::settings::{Provider, Resolved};
use devgate_model::scrub::{Scrubbed, Scrubber};
use devgate_model::secret::{self, KnownSecret};
use tokio::sync::OnceCell;

use crate::copied::copied_files;
use crate::engine::Engine;
use crate::{Error, Result, store};

#[derive(Default)]
pub struct Services {
    forge: OnceCell<Box<dyn Forge>>,
    scrubber: OnceCell<Scrubber>,
}

impl Services {
    pub fn with(forge: Option<Box<dyn Forge>>) -> Self {
        Self { forge: OnceCell::new_with(forge), scrubber: OnceCell::new() }
    }
}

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
    let copied = copied_files(checkout, copy).into_iter().flat_map(|(path, bytes)| {
        secret::in_file(&path.strip_prefix(checkout).unwrap_or(&path).to_string_lossy(), &bytes)
    });
    let tokens = Environment::current()
        .secrets()
        .into_iter()
        .chain(forge.into_iter().flat_map(Forge::secrets));
    let exported = std::env::vars_os().flat_map(|(name, value)| {
        secret::in_variable(&name.to_string_lossy(), &value.to_string_lossy())
    });
    let tokens = tokens.filter_map(|token| KnownSecret::token(&token));
    Scrubber::knowing(tokens.chain(copied).chain(exported))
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

    pub(crate) async fn scrubber(&self, run: &Run) -> &Scrubber {
        // A forge that is down is reported by the step that needs it.
        let make = || async {
            scrubber(
                self.forge(run).await.ok().flatten(),
                &run.opening.checkout,
                &run.settings.copy,
            )
        };
        self.services.scrubber.get_or_init(make).await
    }

    pub(crate) async fn masked(&self, run: &Run, text: &str) -> String {
        self.scrubber(run).await.scrub(text).as_str().to_owned()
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
        self.scrubber(run).await.scrub(&text)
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
