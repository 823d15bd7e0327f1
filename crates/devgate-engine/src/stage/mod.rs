//! Gives a run's trees their services and variables.

pub mod briefing;
pub mod local;

use std::path::{Path, PathBuf};

use devgate_core::run::Run;
use devgate_core::settings::Settings;
use devgate_model::service::store::Store;
use devgate_process::Launcher;
use devgate_services::{Cast, Outside, Stage, Venue};
use serde::{Deserialize, Serialize};

use crate::{Error, Result, files, sandbox};

/// All that decides which services a tree gets. It is kept beside the tree, for `devgate exec`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Needs {
    pub settings: Settings,
    pub checkout: PathBuf,
    /// The kinds that the project uses and of which the user runs a server.
    pub local: Vec<String>,
    /// Keeps the data of servers that have never run.
    pub blanks: PathBuf,
    #[serde(skip)]
    is_in_job: bool,
}

impl Needs {
    pub fn new(
        settings: &Settings,
        checkout: &Path,
        local: &[String],
        store: &crate::store::Store,
    ) -> Self {
        let blanks = store.baselines().join("blanks");
        Self {
            settings: settings.clone(),
            checkout: checkout.to_owned(),
            local: local.to_vec(),
            blanks,
            is_in_job: false,
        }
    }

    pub fn of(run: &Run, store: &crate::store::Store) -> Self {
        Self::new(&run.settings, &run.opening.checkout, &run.opening.local_servers.kinds, store)
    }

    fn file(tree: &Path) -> PathBuf {
        tree.with_extension("needs.json")
    }

    pub fn saved_for(tree: &Path) -> Option<Self> {
        files::read_json(&Self::file(tree)).map(|saved| Self { is_in_job: true, ..saved })
    }

    pub fn save_for(&self, tree: &Path) -> Result<()> {
        if files::read_json(&Self::file(tree)).as_ref() == Some(self) {
            return Ok(());
        }
        files::write_json(&Self::file(tree), self)
    }

    pub async fn cast(&self) -> Result<Cast> {
        let local: Vec<Store> = self.local.iter().filter_map(|kind| Store::named(kind)).collect();
        let outside = Outside {
            variables: Outside::own_variables(),
            pass_env: &self.settings.pass_env,
            checkout: &self.checkout,
            copy: &self.settings.copy,
            local: &local,
            is_in_job: self.is_in_job,
        };
        Ok(Cast::new(&self.settings.world, &outside, &sandbox::unconfined(&self.settings)?).await)
    }

    /// For one of devgate's own trees. `launcher` starts the servers.
    pub fn venue(&self, tree: &Path, launcher: Launcher) -> Venue {
        Venue {
            tree: tree.to_owned(),
            is_users: false,
            launcher,
            variables: devgate_runners::environment(
                tree,
                &self.checkout,
                &self.settings.toolchains,
            ),
            setup: self.settings.setup.clone(),
            prepared: tree.with_extension("prepared"),
            blanks: self.blanks.clone(),
        }
    }

    pub fn stage(&self, cast: Cast, tree: &Path, launcher: &Launcher) -> Stage {
        if cast.is_empty() {
            Stage::default()
        } else {
            Stage::new(cast, self.venue(tree, launcher.clone()))
        }
    }
}

impl From<devgate_services::Error> for Error {
    fn from(error: devgate_services::Error) -> Self {
        Self { message: error.to_string(), hint: error.hint().map(str::to_owned) }
    }
}

impl From<devgate_runners::Error> for Error {
    fn from(error: devgate_runners::Error) -> Self {
        match error {
            devgate_runners::Error::Services(error) => error.into(),
            other => Self::plain(other),
        }
    }
}
