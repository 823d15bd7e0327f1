//! Where journals, logs and trees live: a folder per repository below `DEVGATE_HOME`.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use devgate_core::outcome::{Liveness, Summary};
use devgate_core::run::Run;
use devgate_git::Repo;
use devgate_model::ids::RunId;
use devgate_model::text::digest;
use etcetera::BaseStrategy;

use crate::lock::Lock;
use crate::{Error, Result, files, journal, locate};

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

/// What a git directory keeps when it is renamed, and a copy of it lacks. A number alone is given
/// out again.
#[derive(PartialEq, serde::Serialize, serde::Deserialize)]
struct Identity {
    inode: u64,
    created: SystemTime,
}

impl Identity {
    fn of(repo: &Repo) -> Option<Self> {
        let folder = repo.common_dir().metadata().ok()?;
        Some(Self { inode: folder.ino(), created: folder.created().ok()? })
    }
}

/// One repository's part of the state.
#[derive(Clone, Debug)]
pub struct Store(PathBuf);

impl Store {
    /// Named after the repository's first path, which it may have left since.
    pub fn of(repo: &Repo) -> Result<Self> {
        let all = home()?.join("repos");
        let by_path = Self(all.join(digest(repo.common_dir().as_os_str().as_bytes())));
        if by_path.belongs_to(repo) {
            return Ok(by_path);
        }
        let mut others = files::entries(&all).into_iter().map(Self);
        Ok(others.find(|store| store.belongs_to(repo)).unwrap_or(by_path))
    }

    fn belongs_to(&self, repo: &Repo) -> bool {
        Identity::of(repo).is_some_and(|it| files::read_json(&self.owner_file()) == Some(it))
    }

    pub(crate) fn assign_to(&self, repo: &Repo) -> Result<()> {
        files::write_json(&self.owner_file(), &Identity::of(repo))
    }

    /// A new clone at the old path of one that was renamed does not take its runs away.
    pub(crate) fn assign_if_free(&self, repo: &Repo) -> Result<()> {
        if self.owner_file().exists() && !self.runs().is_empty() {
            Ok(())
        } else {
            self.assign_to(repo)
        }
    }

    fn owner_file(&self) -> PathBuf {
        self.0.join("repository.json")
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
        let latest = Store::of(&locate::repository().await?)?.runs().pop();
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

    pub(crate) fn store(&self) -> Store {
        Store(self.path.ancestors().nth(2).unwrap_or(&self.path).to_owned())
    }

    /// The checkout that the run began in, or the one here if that has moved.
    pub(crate) async fn repository(&self, run: &Run) -> Result<Repo> {
        let recorded = &run.opening.checkout;
        let mut candidates = Vec::new();
        for start in [recorded.as_path(), Path::new(".")] {
            match locate::discover(start).await {
                Ok(repo) if self.store().belongs_to(&repo) => return Ok(repo),
                Ok(repo) => candidates.push(repo),
                Err(_) => {}
            }
        }
        for repo in candidates {
            if repo.checkout() == recorded || repo.has_commit(run.head()).await? {
                return Ok(repo);
            }
        }
        locate::discover(recorded).await.map_err(|error| {
            let hint = "if the checkout has moved, run this command in its new place";
            if recorded.exists() { error } else { Error::new(error.message, hint) }
        })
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
