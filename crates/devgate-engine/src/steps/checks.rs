//! Checks and experiments on the head, in the check tree.

use devgate_core::gates::baseline;
use devgate_core::output::Checked;
use devgate_core::run::Run;
use devgate_model::check::{Check, CheckRun, Exit};
use devgate_model::ids::Commit;
use devgate_model::text::clip;
use devgate_runners::Selection;

use super::hindrances;
use crate::engine::Engine;
use crate::pool::Use;
use crate::preflight::in_checkout;
use crate::workspace::Workspace;
use crate::{Result, sandbox};

pub const QUOTED_OUTPUT: usize = 2_000;

/// How much of a check is run.
pub enum How {
    AsWritten,
    /// Its later steps run even after a test has failed.
    PastFailures,
    /// Twice if a test fails, for a result that a flake or an early stop does not decide.
    Settled,
    Only(Selection),
}

pub async fn run_check(engine: &Engine, run: &Run, check: &Check, at: &Commit) -> Result<Checked> {
    match baseline::of(run, check) {
        Ok(Some(base)) if at == run.base() => Ok(base.clone()),
        _ => run_at(engine, run, check, at, &How::AsWritten).await,
    }
}

pub async fn run_at(
    engine: &Engine,
    run: &Run,
    check: &Check,
    at: &Commit,
    how: &How,
) -> Result<Checked> {
    let mut workspace = engine.enter(run, Use::Check).await?;
    if let Some(failure) = workspace.prepare(engine, run, at).await? {
        let output =
            format!("`setup` failed before the check could run:\n{}", failure.finished.output);
        let exit = Exit::Code(1);
        let run = CheckRun::new(exit, output, failure.log);
        let failed_setup = Some(failure.finished.exit);
        return Ok(Checked { failed_setup, ..Checked::new(run) });
    }
    if run.settings.checks().contains(check) {
        return run_in(engine, run, &mut workspace, check, at, how).await;
    }
    // An agent's command must leave nothing, ignored or not, for the checks after it to find.
    let built = workspace.tree.extras().await?;
    let checked = run_in(engine, run, &mut workspace, check, at, how).await?;
    workspace.restore(run, at, &built).await?;
    Ok(checked)
}

pub async fn run_in(
    engine: &Engine,
    run: &Run,
    workspace: &mut Workspace,
    check: &Check,
    at: &Commit,
    how: &How,
) -> Result<Checked> {
    workspace.fill(run, at).await?;
    workspace.mark_dirty()?;
    let bench = workspace.bench(engine, run).await?;
    let mut checked = Checked::new(match how {
        How::AsWritten => bench.run(check, &Selection::All).await?,
        How::PastFailures => bench.run_past_failures(check).await?,
        How::Settled => bench.run_settled(check).await?,
        How::Only(selection) => bench.run_tests(check, selection).await?,
    });
    let result = &mut checked.run;
    if !result.exit.success() && run.settings.checks().contains(check) {
        checked.hindrances = hindrances::find(engine, run, &bench, at, result).await?;
        checked.may_hide_steps =
            matches!(how, How::AsWritten) && devgate_runners::may_hide_steps(check, result);
        if result.failures().next().is_none() {
            checked.lints = devgate_runners::findings(check, &result.log, &bench.tree)?;
            checked.chains_tools =
                in_checkout(&bench.tree, |project| devgate_detect::chains_tools(check, project));
        }
    }
    if !matches!(how, How::Only(_)) && run.settings.checks().contains(check) {
        checked.hindered_skips = hindrances::behind_skips(engine, run, &bench, at, result).await?;
    }
    if !result.exit.success() {
        result.output = sandbox::explain(&run.settings, &result.output);
    }
    let edited = workspace.tree.edited_files().await?;
    if edited.is_empty() {
        workspace.mark_clean(at)?;
    }
    let rewrites = clip(&workspace.tree.patch_of(&edited).await?, 4 * QUOTED_OUTPUT).into_owned();
    Ok(Checked { rewrites, rewritten: super::edit_stamps::rewritten(&edited), ..checked })
}
