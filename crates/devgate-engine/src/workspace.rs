//! One tree of a slot: brought to a commit, set up, and kept warm.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use devgate_core::run::Run;
use devgate_git::{Sweep, Tree};
use devgate_model::ids::{Commit, RunId};
use devgate_model::text::digest;
use devgate_process::{Finished, Launcher};
use devgate_runners::{BUILD_FOLDERS, Bench};
use serde::{Deserialize, Serialize};

use crate::copied::{self, copied_digest};
use crate::engine::Engine;
use crate::lock::Lock;
use crate::pool::Use;
use crate::{Result, files, store};

pub struct Workspace {
    pub tree: Tree,
    purpose: Use,
    stamp: Stamp,
}

/// What is known about the tree. It is saved before anything makes it untrue.
#[derive(Default, Serialize, Deserialize)]
struct Stamp {
    run: Option<RunId>,
    /// The commit that the ignored files were built from.
    at: Option<Commit>,
    /// The files are exactly that commit's.
    is_clean: bool,
    /// The job whose edits it holds, and the head that the job started from.
    job: Option<(usize, Commit)>,
    setup: Option<Setup>,
    /// The last `setup` failed or was killed.
    has_half_setup: bool,
}

#[derive(Serialize, Deserialize)]
struct Setup {
    /// Of the command and the copied files.
    key: String,
    at: Commit,
    /// Patterns for what it made.
    made: Vec<String>,
}

impl Setup {
    /// What was built from the code is stale after any change; what was installed is not.
    fn depends_on(&self, path: &str, command: &str) -> bool {
        devgate_runners::is_manifest(path)
            || command.contains(path)
            || self.made.iter().any(|made| devgate_runners::is_built_code(made))
    }
}

pub struct SetupFailure {
    pub finished: Finished,
    pub log: PathBuf,
}

impl Workspace {
    pub fn open(tree: Tree, purpose: Use) -> Self {
        let stamp =
            files::read_json(&tree.path().with_extension("json")).filter(|_| tree.path().is_dir());
        Self { tree, purpose, stamp: stamp.unwrap_or_default() }
    }

    fn restamp(&mut self, change: impl FnOnce(&mut Stamp)) -> Result<()> {
        change(&mut self.stamp);
        files::write_json(&self.tree.path().with_extension("json"), &self.stamp)
    }

    pub fn path(&self) -> &Path {
        self.tree.path()
    }

    pub fn holds_job(&self, run: &Run, number: usize) -> bool {
        self.start_of_job(run, number) == Some(run.head())
    }

    /// The head that the job started from, if the tree holds its edits.
    pub fn start_of_job(&self, run: &Run, number: usize) -> Option<&Commit> {
        let (held, head) = self.stamp.job.as_ref()?;
        (*held == number && self.stamp.run.as_ref() == Some(&run.opening.id)).then_some(head)
    }

    pub fn give_to_job(&mut self, run: &Run, number: usize) -> Result<()> {
        self.restamp(|stamp| {
            (stamp.job, stamp.is_clean) = (Some((number, run.head().clone())), false)
        })
    }

    /// Something is about to run that may leave the files changed.
    pub fn mark_dirty(&mut self) -> Result<()> {
        self.restamp(|stamp| stamp.is_clean = false)
    }

    /// Code of another commit is about to be built here.
    pub fn mark_mixed(&mut self) -> Result<()> {
        self.restamp(|stamp| (stamp.at, stamp.is_clean) = (None, false))
    }

    /// A job's number stays, since its result may not be in the journal yet.
    pub fn mark_clean(&mut self, at: &Commit) -> Result<()> {
        self.restamp(|stamp| (stamp.at, stamp.is_clean) = (Some(at.clone()), true))
    }

    /// Patterns for what `copy` and `setup` put here.
    pub fn additions(&self, run: &Run) -> Vec<String> {
        let copied = run.settings.copy.iter().map(|path| Tree::pattern_for(path));
        copied.chain(self.stamp.setup.iter().flat_map(|setup| setup.made.clone())).collect()
    }

    fn spared(&self, run: &Run) -> Vec<String> {
        let warm = self.holding(run, BUILD_FOLDERS).into_iter().chain(self.additions(run));
        warm.filter(|_| self.purpose != Use::Review).collect()
    }

    /// Those of the patterns that hold for this tree's projects.
    pub fn holding(&self, run: &Run, patterns: &[&str]) -> Vec<String> {
        let dirs = run.settings.checks().iter().filter_map(|check| check.dir.as_deref());
        let folders: Vec<PathBuf> = dirs.chain([""]).map(|dir| self.path().join(dir)).collect();
        devgate_runners::patterns_for(patterns, &folders)
    }

    /// Makes the tree hold `commit`, without setting it up.
    pub async fn fill(&mut self, run: &Run, commit: &Commit) -> Result<()> {
        let same_run = self.stamp.run.as_ref() == Some(&run.opening.id);
        let same_commit = same_run && self.stamp.at.as_ref() == Some(commit);
        if same_commit && self.stamp.is_clean {
            return Ok(());
        }
        // One check may build what the next needs, and an agent may want its own ignored files.
        let keeps_ignored =
            same_commit || same_run && matches!(self.purpose, Use::Agent | Use::Part(_));
        let sweep = if keeps_ignored { Sweep::KeepIgnored } else { Sweep::All };
        self.restamp(|stamp| (stamp.is_clean, stamp.job) = (false, None))?;
        self.switch(commit, sweep, &self.spared(run)).await?;
        self.stamp.run = Some(run.opening.id.clone());
        self.mark_clean(commit)
    }

    /// Back to `commit`, with no untracked path but the warm ones and those of `kept`.
    pub async fn restore(&mut self, run: &Run, commit: &Commit, kept: &[String]) -> Result<()> {
        let mut spared = self.spared(run);
        spared.extend(kept.iter().map(|path| Tree::pattern_for(path)));
        self.mark_mixed()?;
        self.tree.switch(commit, Sweep::All, &spared).await?;
        self.mark_clean(commit)
    }

    pub async fn switch(&mut self, commit: &Commit, sweep: Sweep, spared: &[String]) -> Result<()> {
        if self.tree.switch(commit, sweep, spared).await.is_err() {
            // Nothing here is worth keeping: a broken index or a locked folder is cured by a new start.
            self.wipe()?;
            self.tree.switch(commit, Sweep::All, &[]).await?;
        }
        Ok(())
    }

    /// As `fill`, then `copy` and, unless an earlier one still holds, `setup`.
    pub async fn prepare(
        &mut self,
        engine: &Engine,
        run: &Run,
        commit: &Commit,
    ) -> Result<Option<SetupFailure>> {
        let key = digest(format!("{:?} {}", run.settings.setup, copied_digest(run)));
        if self.stamp.setup.as_ref().is_some_and(|setup| setup.key != key) {
            // What other settings made must not be spared.
            self.restamp(|stamp| (stamp.setup, stamp.run) = (None, None))?;
        }
        self.fill(run, commit).await?;
        copied::bring(run, self.path())?;
        let Some(command) = &run.settings.setup else { return Ok(None) };
        if let Some(setup) = &self.stamp.setup
            && let Ok(changed) = engine.repo.changed_paths(&setup.at, commit).await
            && !changed.iter().any(|path| setup.depends_on(path, command))
            && setup.made.iter().all(|made| {
                self.path().join(made[1..].replace('\\', "")).symlink_metadata().is_ok()
            })
        {
            return Ok(None);
        }
        let earlier = self.stamp.setup.take().map(|setup| setup.made).unwrap_or_default();
        if self.stamp.has_half_setup {
            // What it left would not be seen as made by this one, and so would not be spared.
            self.switch(commit, Sweep::All, &self.spared(run)).await?;
        }
        self.restamp(|stamp| (stamp.is_clean, stamp.has_half_setup) = (false, true))?;
        let before = self.tree.extras().await?;
        let log = engine.new_log("setup")?;
        let process = self.launcher(engine, run).await?.shell(command).dir(self.path());
        // Yarn 1 corrupts its cache when two installs fill it at once.
        let turn = match command.contains("yarn") || self.path().join("yarn.lock").exists() {
            true => Some(Lock::take(&store::home()?.join("yarn.lock")).await?),
            false => None,
        };
        let finished = process.log(&log).run().await?;
        drop(turn);
        if !finished.exit.success() {
            return Ok(Some(SetupFailure { finished, log }));
        }
        let is_made =
            |path: &String| !before.contains(path) || earlier.contains(&Tree::pattern_for(path));
        let made = self
            .tree
            .extras()
            .await?
            .into_iter()
            .filter(is_made)
            .map(|path| Tree::pattern_for(&path));
        self.stamp.setup = Some(Setup { key, at: commit.clone(), made: made.collect() });
        self.stamp.has_half_setup = false;
        if !self.tree.rewrites().await?.is_empty() {
            self.fill(run, commit).await?;
        }
        self.mark_clean(commit)?;
        Ok(None)
    }

    fn wipe(&mut self) -> Result<()> {
        self.restamp(|stamp| *stamp = Stamp::default())?;
        files::remove(&self.path().with_extension("index"))?;
        remove_stubborn(self.path())
    }

    /// Starts children that can write this tree, and no other.
    pub async fn launcher(&self, engine: &Engine, run: &Run) -> Result<Launcher> {
        let Bench { launcher, .. } = self.bench(engine, run).await?;
        let environment = devgate_runners::environment(self.path(), &run.opening.checkout);
        Ok(environment
            .into_iter()
            .fold(launcher, |launcher, (name, value)| launcher.env(name, value)))
    }

    pub async fn bench(&self, engine: &Engine, run: &Run) -> Result<Bench> {
        let launcher = crate::sandbox::launcher(&engine.repo, &run.settings)?;
        Ok(Bench {
            launcher: launcher.allow(self.path()).holding(engine.slot().await?.busy_lock()),
            tree: self.path().to_owned(),
            checkout: run.opening.checkout.clone(),
            logs: engine.logs()?,
        })
    }
}

/// Some tools, Go among them, leave folders that even their owner cannot empty.
pub fn remove_stubborn(path: &Path) -> Result<()> {
    if files::remove(path).is_ok() {
        return Ok(());
    }
    let mut pending = vec![path.to_owned()];
    while let Some(folder) = pending.pop() {
        if folder.is_dir() && !folder.is_symlink() {
            fs_err::set_permissions(&folder, PermissionsExt::from_mode(0o700))?;
            pending.extend(files::entries(&folder));
        }
    }
    files::remove(path)
}
