//! Where journals, logs and trees live: a folder per repository below `DEVGATE_HOME`.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use devgate_core::outcome::{Liveness, Summary};
use devgate_core::run::Run;
use devgate_git::Repo;
use devgate_model::ids::RunId;
use devgate_model::text::digest;
use etcetera::BaseStrategy;

use crate::lock::Lock;
use crate::{Error, Result, files, journal};

fn platform() -> Result<impl BaseStrategy> {
    etcetera::choose_base_strategy().map_err(|_| Error::new("there is no home folder", "set HOME"))
}

pub fn home() -> Result<PathBuf> {
    if let Some(home) = std::env::var_os("DEVGATE_HOME").filter(|home| !home.is_empty()) {
        return Ok(std::path::absolute(home)?);
    }
    let platform = platform()?;
    Ok(platform.state_dir().unwrap_or_else(|| platform.data_dir()).join("devgate"))
}

pub fn user_settings() -> Option<PathBuf> {
    Some(platform().ok()?.config_dir().join("devgate/config.toml"))
}

/// One repository's part of the state.
#[derive(Clone, Debug)]
pub struct Store(PathBuf);

impl Store {
    pub fn of(repo: &Repo) -> Result<Self> {
        let key = digest(repo.common_dir().as_os_str().as_bytes());
        Ok(Self(home()?.join("repos").join(key)))
    }

    /// Logs and copied files are private, whatever the umask. The path is made free of links,
    /// since programs in a tree report their files by real paths.
    pub fn create(self) -> Result<Self> {
        let made = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.0);
        made.map_err(|error| {
            Error::new(
                format!("cannot create {}: {error}", self.0.display()),
                "set DEVGATE_HOME to a folder that you can write",
            )
        })?;
        Ok(Self(fs_err::canonicalize(&self.0)?))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn trees(&self) -> PathBuf {
        self.0.join("trees")
    }

    pub fn baselines(&self) -> PathBuf {
        self.0.join("baselines")
    }

    pub fn run(&self, id: &RunId) -> RunDir {
        RunDir { path: self.0.join("runs").join(id.as_str()), id: id.clone() }
    }

    /// Oldest first.
    pub fn runs(&self) -> Vec<RunDir> {
        self.folders().filter(|run| run.journal().exists()).collect()
    }

    /// Checks that are over, and whose findings name a log.
    pub(crate) fn ended_checks(&self) -> impl Iterator<Item = RunDir> {
        self.folders().filter(|check| check.end_of_check().exists())
    }

    fn folders(&self) -> impl Iterator<Item = RunDir> {
        let named = |path: PathBuf| Some(self.run(&path.file_name()?.to_str()?.parse().ok()?));
        files::entries(&self.0.join("runs")).into_iter().filter_map(named)
    }
}

pub fn new_run_id() -> Result<RunId> {
    let now = jiff::Timestamp::now();
    let fraction = (now.subsec_microsecond() / 245) as u32;
    let id = format!("{}-{fraction:03x}{:02x}", now.strftime("%y%m%d-%H%M%S"), fastrand::u8(..));
    id.parse().map_err(Error::plain)
}

/// Finds a run by its id, from any folder. With no id, the latest run of the repository here.
pub async fn find_run(id: Option<&str>) -> Result<RunDir> {
    let list = "list this repository's runs with `devgate runs`";
    let Some(id) = id else {
        let latest = Store::of(&crate::preflight::repository().await?)?.runs().pop();
        return latest.ok_or_else(|| {
            Error::new(
                "this repository has no runs",
                "start one with `devgate implement \"some task\"`",
            )
        });
    };
    let stores = files::entries(&home()?.join("repos")).into_iter().map(Store);
    let mut found = stores.filter_map(|store| Some(store.run(&id.parse().ok()?)));
    found
        .find(|run| run.journal().exists())
        .ok_or_else(|| Error::new(format!("there is no run `{id}`"), list))
}

#[derive(Clone, Debug)]
pub struct RunDir {
    pub id: RunId,
    path: PathBuf,
}

impl RunDir {
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn journal(&self) -> PathBuf {
        self.path.join("journal.jsonl")
    }

    pub(crate) fn lock(&self) -> PathBuf {
        self.path.join("lock")
    }

    pub(crate) fn cancellation(&self) -> PathBuf {
        self.path.join("cancel")
    }

    pub(crate) fn end_of_check(&self) -> PathBuf {
        self.path.join("ended")
    }

    pub fn logs(&self) -> PathBuf {
        self.path.join("logs")
    }

    /// Where the `test` job keeps its own scripts.
    pub(crate) fn scripts(&self) -> PathBuf {
        self.path.join("scripts")
    }

    pub fn job_file(&self, number: usize) -> PathBuf {
        self.path.join(format!("jobs/{number}/job.json"))
    }

    pub(crate) fn report_file(&self, number: usize) -> PathBuf {
        self.job_file(number).with_file_name("report.json")
    }

    /// Names the tree that holds a job's unfinished edits.
    pub(crate) fn worktree_note(&self) -> PathBuf {
        self.path.join("worktree.json")
    }

    pub fn is_live(&self) -> bool {
        Lock::is_held(&self.lock())
    }

    pub fn read(&self) -> Result<Run> {
        Ok(journal::read(&self.journal())?.0)
    }

    pub fn summary(&self) -> Result<Summary> {
        // Asked first, so that a run which ends in between is not taken for a killed one.
        let liveness = if self.is_live() { Liveness::Live } else { Liveness::Stopped };
        let run = self.read()?;
        // A run that has ended keeps the verdicts that it ended with, whatever later releases ask.
        let saved = run.conclusion().and_then(|_| self.saved_summary());
        Ok(saved.unwrap_or_else(|| self.summarise(&run, liveness)))
    }

    pub(crate) fn summarise(&self, run: &Run, liveness: Liveness) -> Summary {
        Summary::of(run, liveness, files::read_json(&self.worktree_note()), |number| {
            self.job_file(number)
        })
    }

    /// For lists: the summary that the last engine left, if nothing has happened since.
    pub fn quick_summary(&self) -> Result<Summary> {
        self.saved_summary().map_or_else(|| self.summary(), Ok)
    }

    fn saved_summary(&self) -> Option<Summary> {
        let (saved_at, summary): (u64, _) = files::read_json(&self.path.join("summary.json"))?;
        (saved_at == self.journal().metadata().ok()?.len()).then_some(summary)
    }

    pub(crate) fn save_summary(&self, summary: &Summary) -> Result<()> {
        let length = fs_err::metadata(self.journal())?.len();
        files::write_json(&self.path.join("summary.json"), &(length, summary))
    }

    /// Asks the engine that runs this run to stop.
    pub fn ask_to_stop(&self) -> Result<()> {
        files::write_whole(&self.cancellation(), "")
    }
}
