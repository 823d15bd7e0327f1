//! One tree of a slot: brought to a commit, set up, and kept warm.

mod children;
mod purpose;
mod setup;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use devgate_core::run::Run;
use devgate_git::{Sweep, Tree};
use devgate_lang::paths;
use devgate_model::ids::{Commit, RunId};
use devgate_model::text::{clip, digest};
use devgate_process::{Finished, Launcher};
use devgate_runners::Bench;
use devgate_services::Live;
use serde::{Deserialize, Serialize};

pub use self::children::Grounds;
pub use self::purpose::Use;
use self::setup::Setup;
use crate::copied::{self, copied_digest};
use crate::lock::Lock;
use crate::stage::Needs;
use crate::{Error, Result, files, sandbox, store};

const QUOTED_OUTPUT: usize = 2_000;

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

pub struct SetupFailure {
    pub finished: Finished,
    pub log: PathBuf,
}

impl SetupFailure {
    pub fn on_the_base(&self, run: &Run) -> Error {
        let (command, exit) =
            (run.settings.setup.as_deref().unwrap_or_default(), self.finished.exit);
        let output =
            sandbox::explain_setup(&run.settings, &clip(&self.finished.output, QUOTED_OUTPUT));
        let reload = if run.is_check() { "" } else { ", then resume with --reload" };
        Error::new(
            format!("`setup` fails on the base: `{command}`, {exit}\n{output}"),
            format!("install what it needs, or set `setup` in devgate.toml{reload}"),
        )
    }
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
        let warm =
            paths::build_folders(|file| self.has(run, file)).into_iter().chain(self.additions(run));
        warm.filter(|_| self.purpose != Use::Review).collect()
    }

    /// Whether one of this tree's projects has the file at its top.
    pub fn has(&self, run: &Run, file: &str) -> bool {
        let dirs = run.settings.checks().iter().filter_map(|check| check.dir.as_deref());
        dirs.chain([""]).any(|dir| self.path().join(dir).join(file).exists())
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
        self.remake_empty_folders();
        self.mark_clean(commit)
    }

    pub async fn switch(&mut self, commit: &Commit, sweep: Sweep, spared: &[String]) -> Result<()> {
        if self.tree.switch(commit, sweep, spared).await.is_err() {
            // Nothing here is worth keeping: a broken index or a locked folder is cured by a new start.
            self.wipe()?;
            self.tree.switch(commit, Sweep::All, &[]).await?;
        }
        self.remake_empty_folders();
        Ok(())
    }

    /// As `fill`, then `copy` and, unless an earlier one still holds, `setup`.
    pub async fn prepare(
        &mut self,
        grounds: impl Into<Grounds<'_>>,
        run: &Run,
        commit: &Commit,
    ) -> Result<Option<SetupFailure>> {
        let (grounds, settings) = (grounds.into(), &run.settings);
        let key =
            digest(format!("{:?} {:?} {}", settings.setup, settings.world.env, copied_digest(run)));
        if self.stamp.setup.as_ref().is_some_and(|setup| setup.key != key) {
            // What other settings made must not be spared.
            self.restamp(|stamp| (stamp.setup, stamp.run) = (None, None))?;
        }
        self.fill(run, commit).await?;
        let bench = self.bring_copies(grounds.clone(), run).await?;
        Needs::of(run, grounds.store).save_for(self.path())?;
        let Some(command) = &run.settings.setup else { return Ok(None) };
        if let Some(setup) = &self.stamp.setup
            && let Ok(changed) = grounds.repo.changed_paths(&setup.at, commit).await
            && !changed.iter().any(|path| setup.depends_on(path, command))
            && setup.made.iter().all(|made| {
                self.path().join(made[1..].replace('\\', "")).symlink_metadata().is_ok()
            })
        {
            return Ok(None);
        }
        let earlier = self.stamp.setup.take();
        // A plain `mkdir` fails on a folder that is there.
        for folder in earlier.iter().flat_map(|setup| &setup.empty_folders) {
            let inner = Path::new(folder).ancestors().filter(|it| !it.as_os_str().is_empty());
            let _ = inner.map(|it| self.path().join(it)).try_for_each(std::fs::remove_dir);
        }
        let earlier = earlier.map(|setup| setup.made).unwrap_or_default();
        if self.stamp.has_half_setup {
            // Half an environment may pass for a whole one, so no folder of packages is spared.
            self.switch(commit, Sweep::All, &self.additions(run)).await?;
        }
        self.restamp(|stamp| (stamp.is_clean, stamp.has_half_setup) = (false, true))?;
        let before = self.tree.extras().await?;
        let log = grounds.new_log("setup")?;
        let services = bench.stage.open_bare().await?;
        let process = services.lead(children::launcher(&bench)).shell(command).dir(self.path());
        // Yarn 1 corrupts its cache when two installs fill it at once.
        let turn = match command.contains("yarn") || self.path().join("yarn.lock").exists() {
            true => Some(Lock::take(&store::home()?.join("yarn.lock")).await?),
            false => None,
        };
        let finished = process.log(&log).run().await?;
        drop((turn, services));
        if !finished.exit.success() {
            return Ok(Some(SetupFailure { finished, log }));
        }
        let is_made =
            |path: &String| !before.contains(path) || earlier.contains(&Tree::pattern_for(path));
        let extras = self.tree.extras().await?;
        let empty_folders = self.empty_folders(&extras);
        let made =
            extras.into_iter().filter(is_made).map(|path| Tree::pattern_for(&path)).collect();
        let mut setup =
            Setup { key, at: commit.clone(), made, empty_folders, only_installs: false };
        let known = [
            paths::litter(|file| self.has(run, file)),
            paths::build_folders(|file| self.has(run, file)),
        ]
        .concat();
        setup.only_installs =
            setup.is_installation(command, self.path(), &self.tree.extras_except(&known).await?);
        self.stamp.setup = Some(setup);
        self.stamp.has_half_setup = false;
        if !self.tree.rewrites().await?.is_empty() {
            self.fill(run, commit).await?;
        }
        self.mark_clean(commit)?;
        Ok(None)
    }

    /// The files of `copy`, without the addresses of the user's databases.
    pub async fn bring_copies(&self, grounds: impl Into<Grounds<'_>>, run: &Run) -> Result<Bench> {
        copied::bring(run, self.path())?;
        let bench = self.bench(grounds, run).await?;
        bench.stage.withhold_from_files()?;
        Ok(bench)
    }

    fn wipe(&mut self) -> Result<()> {
        self.restamp(|stamp| *stamp = Stamp::default())?;
        files::remove(&self.path().with_extension("index"))?;
        remove_stubborn(self.path())
    }

    pub async fn bench(&self, grounds: impl Into<Grounds<'_>>, run: &Run) -> Result<Bench> {
        grounds.into().bench(run, self.path().to_owned()).await
    }

    /// Starts children that can write this tree, and no other. They get no services.
    pub async fn launcher(&self, grounds: impl Into<Grounds<'_>>, run: &Run) -> Result<Launcher> {
        Ok(children::launcher(&self.bench(grounds, run).await?))
    }

    /// For hooks, which may run tests. The services last until the second value is dropped.
    pub async fn launcher_with_services(
        &self,
        grounds: impl Into<Grounds<'_>>,
        run: &Run,
    ) -> Result<(Launcher, Live)> {
        let bench = self.bench(grounds, run).await?;
        // A broken `prepare` is for the checks to report.
        let (services, _) = bench.stage.open_even_if_broken(&bench.launcher).await?;
        Ok((services.lead(children::launcher(&bench)), services))
    }

    /// As `launcher_with_services`. A job that only reads gets none.
    pub async fn launcher_for_job(
        &self,
        grounds: impl Into<Grounds<'_>>,
        run: &Run,
    ) -> Result<(Launcher, Live)> {
        let bench = self.bench(grounds, run).await?;
        if self.purpose == Use::Review {
            return Ok((children::launcher(&bench), Live::default()));
        }
        children::launcher_for_job(&bench).await
    }

    /// The folders that hold nothing, but for those inside `extras`. Git neither lists nor keeps them.
    fn empty_folders(&self, extras: &[String]) -> Vec<String> {
        let (mut found, mut pending) = (Vec::new(), vec![String::new()]);
        while let Some(folder) = pending.pop() {
            let entries = self.path().join(&folder).read_dir().into_iter().flatten().flatten();
            let mut entries = entries.peekable();
            if entries.peek().is_none() && !folder.is_empty() {
                found.push(folder.trim_end_matches('/').to_owned());
            }
            let folders = entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_dir()));
            let names = folders.map(|entry| entry.file_name()).filter(|name| name != ".git");
            let paths = names.map(|name| format!("{folder}{}/", name.display()));
            pending.extend(paths.filter(|path| !extras.contains(path)));
        }
        found
    }

    /// They come back empty, so that no commit finds what the tests of another left in them.
    fn remake_empty_folders(&self) {
        for folder in self.stamp.setup.iter().flat_map(|setup| &setup.empty_folders) {
            // The commit may have a file or a link of that name.
            if let Ok(folder) = files::inside(self.path(), folder) {
                let _ = std::fs::create_dir_all(folder);
            }
        }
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
