//! How commands start in a tree: confined to it, and with services of their own.

use std::path::PathBuf;

use devgate_core::run::Run;
use devgate_git::Repo;
use devgate_process::Launcher;
use devgate_runners::Bench;
use devgate_services::Live;

use crate::stage::{Needs, briefing, local};
use crate::store::{RunDir, Store};
use crate::{Result, sandbox};

/// What a tree needs of the engine that works in it.
#[derive(Clone)]
pub struct Grounds<'a> {
    pub repo: &'a Repo,
    pub store: &'a Store,
    pub dir: &'a RunDir,
    /// Every child holds it until its descendants are dead.
    pub busy_lock: Option<PathBuf>,
}

impl Grounds<'_> {
    pub fn new_log(&self, name: &str) -> Result<PathBuf> {
        fs_err::create_dir_all(self.dir.logs())?;
        let prefix = format!("{name}-");
        let mut log = tempfile::Builder::new();
        let log = log.prefix(&prefix).suffix(".log").disable_cleanup(true);
        Ok(log.tempfile_in(self.dir.logs())?.path().to_owned())
    }

    pub(super) async fn bench(&self, run: &Run, tree: PathBuf) -> Result<Bench> {
        let launcher = sandbox::launcher(self.repo, &run.settings)?.allow(&tree);
        let launcher = self.busy_lock.iter().cloned().fold(launcher, Launcher::holding);
        let blocked = local::blocked_ports(run, self.store)?;
        let launcher = blocked.into_iter().fold(launcher, Launcher::blocking);
        let needs = Needs::of(run, self.store);
        let stage = needs.stage(needs.cast().await?, &tree, &launcher);
        fs_err::create_dir_all(self.dir.logs())?;
        let checkout = run.opening.checkout.clone();
        Ok(Bench { launcher, tree, checkout, logs: self.dir.logs(), stage })
    }
}

/// Starts children that can write the bench's tree, and find its tools.
pub(super) fn launcher(bench: &Bench) -> Launcher {
    let path: Vec<_> =
        bench.launcher.var("PATH").into_iter().flat_map(std::env::split_paths).collect();
    let variables = devgate_runners::environment(&bench.tree, &bench.checkout, &path).into_iter();
    variables.fold(bench.launcher.clone(), |launcher, (name, value)| launcher.env(name, value))
}

/// If the change broke `prepare`, the job is there to mend it.
pub(super) async fn launcher_for_job(bench: &Bench) -> Result<(Launcher, Live)> {
    let (services, _) = bench.stage.open_even_if_broken(&bench.launcher).await?;
    let services = services.without(briefing::steers_agent);
    Ok((services.lead(launcher(bench)), services))
}
