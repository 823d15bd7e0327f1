//! `setup` and the checks on the base, and the cache of their results.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::time::Duration;

use devgate_core::gates::{partial_base, red_base};
use devgate_core::opening::Mode;
use devgate_core::output::BaseRuns;
use devgate_core::run::Run;
use devgate_core::step::Baseline;
use devgate_git::Tree;
use devgate_model::text::{clip, digest, one_line};
use devgate_runners::Selection;

use super::checks::{How, QUOTED_OUTPUT, run_at, run_in};
use super::partial_base::run_partly;
use crate::copied::copied_digest;
use crate::engine::Engine;
use crate::event::Event;
use crate::pool::Use;
use crate::{Error, Result, files};

/// Services and system packages change without any sign that a key could hold.
const BASELINE_LIFE: Duration = Duration::from_secs(24 * 60 * 60);
/// With more kinds of file than this, a folder is a build's and is left out whole.
const MOST_KINDS: usize = 20;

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

pub async fn cached_baseline(engine: &Engine, run: &Run, step: &Baseline) -> Result<BaseRuns> {
    let stamp = |tool| {
        Some((which::which(tool).ok()?.canonicalize().ok()?).metadata().ok()?.modified().ok())
    };
    // Another build of devgate may give tests other ids.
    let own = std::env::current_exe().and_then(|exe| exe.metadata()?.modified()).ok();
    let tools = devgate_lang::LANGUAGES.iter().flat_map(|it| {
        it.facts.tools.installers.split_whitespace().chain([it.ecosystem.toolchain.program])
    });
    let stamps: Vec<_> = tools.map(stamp).collect();
    let surroundings = (own, stamps, run.settings.sandbox, &run.settings.writable);
    let world = crate::stage::Needs::of(run, &engine.store).cast().await?.summary();
    let key = digest(format!("{step:?} {surroundings:?} {world} {}", copied_digest(run)));
    let cache = engine.store.baselines().join(key);
    let is_fresh = cache
        .metadata()
        .and_then(|found| found.modified())
        .is_ok_and(|at| at.elapsed().is_ok_and(|age| age < BASELINE_LIFE));
    if let Some(cached) = is_fresh.then(|| files::read_json(&cache)).flatten()
        && still_fails(engine, run, step, &cached).await?
    {
        return Ok(cached);
    }
    let baseline = run_baseline(engine, run, step).await?;
    // A failure that names no test is often the machine's, and soon mended.
    let lacks_submodule =
        !engine.enter(run, Use::Check).await?.tree.unreachable_submodules().is_empty();
    let is_whole = step.checks.iter().all(|check| partial_base::clean_head(run, check).is_none());
    if is_whole
        && !lacks_submodule
        && !baseline.runs.iter().any(|checked| red_base::is_red_without_ids(&checked.run))
    {
        files::write_json(&cache, &baseline)?;
    }
    Ok(baseline)
}

/// An old failure excuses a new one, so it is believed only after it is seen again. Its cause may
/// have been a service that was down.
async fn still_fails(
    engine: &Engine,
    run: &Run,
    step: &Baseline,
    cached: &BaseRuns,
) -> Result<bool> {
    for (check, checked) in step.checks.iter().zip(&cached.runs) {
        let failures: Vec<_> = checked.run.failures().cloned().collect();
        if failures.is_empty() {
            continue;
        }
        let only = How::Only(Selection::Tests(failures));
        let again = run_at(engine, run, check, &step.at, &only).await?;
        let failing: HashMap<_, _> = again.run.failures().map(|test| (&test.id, test)).collect();
        let is_alike = checked
            .run
            .failures()
            .all(|it| failing.get(&it.id).is_some_and(|now| now.fails_like(it)));
        if !is_alike || again.hindrances != checked.hindrances {
            return Ok(false);
        }
    }
    Ok(true)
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
        if let Some(red) = super::survey::red_until_surveyed(run, step, &failure) {
            return Ok(red);
        }
        return Err(failure.on_the_base(run));
    }
    let mut runs = Vec::new();
    for check in &step.checks {
        if let Some(dir) = check.dir.as_ref().filter(|dir| !workspace.path().join(dir).is_dir()) {
            return Err(Error::new(
                format!("the check `{}` cannot start: the base has no folder `{dir}`", check.name),
                format!("correct its `dir` in devgate.toml{reload}"),
            ));
        }
        let checked = match run_partly(engine, run, &mut workspace, check).await? {
            Some(part) => part,
            None => run_in(engine, run, &mut workspace, check, &step.at, &How::Settled).await?,
        };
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
    // Such a hook often copies the user's `.env`, and so would lead tests to their database.
    if runs.iter().any(|it| !it.run.exit.success()) && workspace.tree.has_checkout_hook().await? {
        engine.tell_once(
            "devgate's trees do not run the post-checkout hook; if the checks need what it makes, \
             name that in `setup` or `copy`",
        );
    }
    Ok(BaseRuns { runs, litter: litter(&workspace.tree).await? })
}

/// Patterns for what the checks left. In a folder that they made, only files of the same kinds
/// match, since an agent may put work of its own there.
async fn litter(tree: &Tree) -> Result<Vec<String>> {
    let (places, files) = tokio::try_join!(tree.untracked(), tree.untracked_files())?;
    let patterns = places.iter().flat_map(|place| {
        let whole = Tree::pattern_for(place);
        let kind = |file: &str| {
            let name = file.rsplit('/').next().unwrap_or(file);
            match Path::new(name).extension().and_then(|ending| ending.to_str()) {
                Some(ending) => format!("{whole}**/*.{}", &Tree::pattern_for(ending)[1..]),
                None => format!("{whole}**{}", Tree::pattern_for(name)),
            }
        };
        let inside = files.iter().filter(|_| place.ends_with('/'));
        let kinds: BTreeSet<String> =
            inside.filter_map(|file| file.strip_prefix(place.as_str())).map(kind).collect();
        if (1..=MOST_KINDS).contains(&kinds.len()) { kinds } else { BTreeSet::from([whole]) }
    });
    Ok(patterns.collect())
}
