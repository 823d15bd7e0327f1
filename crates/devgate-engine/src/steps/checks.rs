//! Everything that runs in the check tree.

use std::time::Duration;

use devgate_core::gates::validate;
use devgate_core::opening::Mode;
use devgate_core::output::{BaseRuns, Checked};
use devgate_core::run::Run;
use devgate_core::step::{Baseline, TryOnOldCode};
use devgate_git::Tree;
use devgate_guard::Language;
use devgate_model::check::{Check, CheckRun, Exit, TestOutcome};
use devgate_model::ids::Commit;
use devgate_model::proof::{Experiment, Proof};
use devgate_model::text::{clip, digest, one_line};
use devgate_proof::Suite;
use devgate_runners::Selection;

use crate::engine::Engine;
use crate::event::Event;
use crate::pool::Use;
use crate::workspace::{Workspace, copied_digest};
use crate::{Error, Result, files, sandbox};

/// Services and system packages change without any sign that a key could hold.
const BASELINE_LIFE: Duration = Duration::from_secs(24 * 60 * 60);
const TOOLS: [&str; 6] = ["cargo", "go", "java", "node", "python3", "uv"];
const QUOTED_OUTPUT: usize = 2_000;

pub async fn baseline(engine: &Engine, run: &Run, step: &Baseline) -> Result<BaseRuns> {
    let warm_agent_tree = async {
        if run.opening.mode == Mode::Implement && run.edits().next().is_none() {
            let mut workspace = engine.enter(run, Use::Agent).await?;
            if !run.has_unfinished_job() {
                workspace.prepare(engine, run, &step.at).await?;
            }
        }
        Ok(())
    };
    Ok(tokio::try_join!(cached_baseline(engine, run, step), warm_agent_tree)?.0)
}

async fn cached_baseline(engine: &Engine, run: &Run, step: &Baseline) -> Result<BaseRuns> {
    let stamp = |tool| {
        Some((which::which(tool).ok()?.canonicalize().ok()?).metadata().ok()?.modified().ok())
    };
    let surroundings =
        (env!("CARGO_PKG_VERSION"), TOOLS.map(stamp), run.settings.sandbox, &run.settings.writable);
    let key = digest(format!("{step:?} {surroundings:?} {}", copied_digest(run)));
    let cache = engine.store.baselines().join(key);
    let is_fresh = cache
        .metadata()
        .and_then(|found| found.modified())
        .is_ok_and(|at| at.elapsed().is_ok_and(|age| age < BASELINE_LIFE));
    if let Some(cached) = is_fresh.then(|| files::read_json(&cache)).flatten() {
        return Ok(cached);
    }
    let baseline = run_baseline(engine, run, step).await?;
    // A failure that names no test is often the machine's, and soon mended.
    let lacks_submodule =
        !engine.enter(run, Use::Check).await?.tree.unreachable_submodules().is_empty();
    if !lacks_submodule
        && !baseline.runs.iter().any(|checked| validate::is_red_without_ids(&checked.run))
    {
        files::write_json(&cache, &baseline)?;
    }
    Ok(baseline)
}

pub async fn run_baseline(engine: &Engine, run: &Run, step: &Baseline) -> Result<BaseRuns> {
    let mut workspace = engine.enter(run, Use::Check).await?;
    let reload = if run.is_check() { "" } else { ", then resume with --reload" };
    let failure = workspace.prepare(engine, run, &step.at).await?;
    for (path, why) in workspace.tree.unreachable_submodules() {
        let notice = format!("the submodule {path} stays empty: {}", one_line(&why, 300));
        engine.tell(Event::Notice(&engine.masked(run, &notice).await));
    }
    if let Some(failure) = failure {
        let (command, exit) = (step.setup.as_deref().unwrap_or_default(), failure.finished.exit);
        let output =
            sandbox::explain(&run.settings, &clip(&failure.finished.output, QUOTED_OUTPUT));
        let message = format!("`setup` fails on the base: `{command}`, {exit}\n{output}");
        return Err(Error::new(
            message,
            format!("install what it needs, or set `setup` in devgate.toml{reload}"),
        ));
    }
    let mut runs = Vec::new();
    for check in &step.checks {
        let checked = run_in(engine, run, &mut workspace, check, &step.at, &[]).await?;
        if checked.run.exit.could_not_start() {
            let output = clip(checked.run.output.trim(), QUOTED_OUTPUT);
            let message = format!(
                "the check `{}` cannot start: `{}`, {}\n{output}",
                check.name, check.run, checked.run.exit
            );
            return Err(Error::new(
                message,
                format!("install the program, or correct the check in devgate.toml{reload}"),
            ));
        }
        runs.push(checked);
    }
    let litter =
        workspace.tree.untracked().await?.iter().map(|path| Tree::pattern_for(path)).collect();
    Ok(BaseRuns { runs, litter })
}

pub async fn run_check(engine: &Engine, run: &Run, check: &Check, at: &Commit) -> Result<Checked> {
    let base = validate::base_run(run, check).ok().flatten();
    if let Some(base) = base.filter(|_| at == run.base()) {
        return Ok(base.clone());
    }
    let mut workspace = engine.enter(run, Use::Check).await?;
    if let Some(failure) = workspace.prepare(engine, run, at).await? {
        let output =
            format!("`setup` failed before the check could run:\n{}", failure.finished.output);
        let exit = Exit::Code(1);
        let run = CheckRun { exit, output, log: failure.log, tests: None, foreign_code: None };
        return Ok(Checked { run, rewrites: String::new() });
    }
    let old_failures = base
        .and_then(|base| base.run.tests.as_ref())
        .into_iter()
        .flat_map(|tests| tests.failures());
    let old_failures: Vec<String> = old_failures.map(|test| test.id.clone()).collect();
    if run.settings.checks().contains(check) {
        return run_in(engine, run, &mut workspace, check, at, &old_failures).await;
    }
    // An agent's command must leave nothing, ignored or not, for the checks after it to find.
    let built = workspace.tree.extras().await?;
    let checked = run_in(engine, run, &mut workspace, check, at, &old_failures).await?;
    workspace.restore(run, at, &built).await?;
    Ok(checked)
}

async fn run_in(
    engine: &Engine,
    run: &Run,
    workspace: &mut Workspace,
    check: &Check,
    at: &Commit,
    old_failures: &[String],
) -> Result<Checked> {
    workspace.fill(run, at).await?;
    workspace.mark_dirty()?;
    let mut result = workspace.bench(engine, run).await?.run_settled(check, old_failures).await?;
    if !result.exit.success() {
        result.output = sandbox::explain(&run.settings, &result.output);
    }
    let rewrites = workspace.tree.rewrites().await?;
    if rewrites.is_empty() {
        workspace.mark_clean(at)?;
    }
    Ok(Checked { run: result, rewrites: clip(&rewrites, 4 * QUOTED_OUTPUT).into_owned() })
}

/// Spoils every source file. A check that reads this tree cannot pass then.
pub async fn blindfold(engine: &Engine, run: &Run, check: &Check) -> Result<bool> {
    let head = run.head();
    let changed = engine.changes(run, head).await?;
    let files = engine.repo.files(head, &[]).await?;
    if !files.iter().any(|path| {
        Language::of(path).is_some() && devgate_guard::side(path) == devgate_guard::Side::Test
    }) {
        return Ok(false);
    }
    let mut workspace = engine.enter(run, Use::Check).await?;
    workspace.prepare(engine, run, head).await?;
    workspace.mark_mixed()?;
    let is_source = |path: &&String| {
        Language::of(path).is_some() || changed.iter().any(|change| change.path() == *path)
    };
    for path in
        files.iter().filter(is_source).filter_map(|path| files::inside(workspace.path(), path).ok())
    {
        if path.symlink_metadata().is_ok_and(|found| found.is_file()) {
            fs_err::write(path, "}{ ) ( made unreadable by devgate \" '\n")?;
        }
    }
    Ok(workspace.bench(engine, run).await?.run(check, &Selection::All).await?.exit.success())
}

pub async fn prove(engine: &Engine, run: &Run, at: &Commit) -> Result<Experiment> {
    let changes = engine.changes(run, at).await?;
    let analysis = devgate_guard::analyse(&changes);
    let (base, head) =
        (validate::baseline(run).unwrap_or_default(), validate::head_runs(run).unwrap_or_default());
    let suites = base.iter().zip(&head).map(|((check, base), (_, head))| Suite {
        check,
        base: Some(&base.run),
        head: &head.run,
    });
    let workspace = mixed_tree(engine, run, at).await?;
    let bench = workspace.bench(engine, run).await?;
    Ok(devgate_proof::experiment(&bench, &changes, &analysis, &suites.collect::<Vec<_>>()).await?)
}

pub async fn try_on_old_code(engine: &Engine, run: &Run, step: &TryOnOldCode) -> Result<Proof> {
    const MISSING_NAME: [&str; 6] = [
        "ImportError",
        "ModuleNotFoundError",
        "could not compile",
        "Cannot find module",
        "does not provide an export",
        "undefined: ",
    ];
    let changes = engine.changes(run, &step.at).await?;
    let workspace = mixed_tree(engine, run, &step.at).await?;
    let bench = workspace.bench(engine, run).await?;
    let old =
        devgate_proof::run_on_old_code(&bench, &changes, &Check::new("qa", &step.command)).await?;
    let did_not_load = old
        .tests
        .iter()
        .flat_map(|tests| &tests.results)
        .any(|test| test.outcome == TestOutcome::NotLoaded);
    Ok(match old.exit {
        Exit::Code(0) => Proof::NotRed,
        Exit::TimedOut => Proof::Unknown,
        exit if exit.could_not_start()
            || did_not_load
            || MISSING_NAME.iter().any(|sign| old.output.contains(sign)) =>
        {
            Proof::NewApi
        }
        Exit::Code(_) => Proof::Proven,
    })
}

async fn mixed_tree(
    engine: &Engine,
    run: &Run,
    at: &Commit,
) -> Result<tokio::sync::OwnedMutexGuard<Workspace>> {
    let mut workspace = engine.enter(run, Use::Check).await?;
    workspace.prepare(engine, run, at).await?;
    workspace.mark_mixed()?;
    Ok(workspace)
}
