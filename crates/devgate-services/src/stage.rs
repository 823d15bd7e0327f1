//! A cast in one tree, from which each command gets services of its own.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use devgate_process::Launcher;

use crate::cast::Cast;
use crate::live::{Live, replace_copy};
use crate::opening::{Opening, Venue};
use crate::{Broken, Error};

/// The default has no services, and costs nothing.
#[derive(Clone, Default)]
pub struct Stage {
    set: Option<Arc<(Cast, Venue)>>,
    overlooked: BTreeSet<String>,
}

impl Stage {
    pub fn new(cast: Cast, venue: Venue) -> Self {
        Self { set: (!cast.is_empty()).then(|| (cast, venue).into()), ..Self::default() }
    }

    /// For trying many small edits of these files: data that was prepared before the edit is used.
    pub fn overlooking(self, files: impl IntoIterator<Item = String>) -> Self {
        Self { overlooked: files.into_iter().collect(), ..self }
    }

    /// The user's variables, in the environment or a copied file, that children of `launcher` lack
    /// even here.
    pub fn withheld(&self, launcher: &Launcher) -> Vec<String> {
        let mut names = launcher.withheld();
        if let Some((cast, _)) = self.set.as_deref() {
            names.extend(cast.withheld_in_files());
            let given = cast.variable_names();
            names.retain(|name| !given.contains(&name.as_str()) && !cast.passed.contains_key(name));
        }
        names
    }

    /// Takes the user's addresses out of the files that were just copied.
    pub fn withhold_from_files(&self) -> io::Result<()> {
        let Some((cast, venue)) = self.set.as_deref() else { return Ok(()) };
        cast.files.iter().try_for_each(|file| {
            let text = file.render(&|_| None);
            replace_copy(&venue.tree, &venue.tree.join(&file.path), text.as_bytes()).map(drop)
        })
    }

    /// Empty, prepared services. `launcher` runs `prepare`.
    pub async fn open(&self, launcher: &Launcher) -> Result<Live, Error> {
        let (live, broken) = self.open_even_if_broken(launcher).await?;
        broken.map_or(Ok(live), |broken| Err(broken.into()))
    }

    /// As `open`, for whoever is there to mend the project's own commands.
    pub async fn open_even_if_broken(
        &self,
        launcher: &Launcher,
    ) -> Result<(Live, Option<Broken>), Error> {
        let Some((cast, venue)) = self.set.as_deref() else { return Ok(Default::default()) };
        let mut opening = Opening::new(cast, venue, launcher.is_isolated())?;
        match opening.prepared(launcher, &self.overlooked).await {
            Ok(()) => Ok((opening.live, None)),
            Err(Error::Broken(broken)) => Ok((opening.live, Some(broken))),
            Err(error) => Err(error),
        }
    }

    /// For `setup`, without which neither `prepare` nor a command of the project can run.
    pub async fn open_bare(&self) -> Result<Live, Error> {
        let Some((cast, venue)) = self.set.as_deref() else { return Ok(Live::default()) };
        let mut opening = Opening::new(cast, venue, false)?;
        opening.start_servers(None).await?;
        Ok(opening.live)
    }
}
