//! Runs the lab's experiments in the check tree.

use devgate_core::gates::{baseline, validate};
use devgate_core::run::Run;
use devgate_core::step::TryOnOldCode;
use devgate_lab::{Lab, Suite, experiments};
use devgate_lang::Language;
use devgate_lang::paths::{Role, role};
use devgate_model::check::Check;
use devgate_model::ids::Commit;
use devgate_model::proof::{Experiment, Proof};

use crate::Result;
use crate::engine::Engine;
use crate::pool::Use;

/// Whether the check passes although no source file can be read.
pub async fn blindfold(engine: &Engine, run: &Run, check: &Check) -> Result<bool> {
    let files = engine.repo.files(run.head(), &[]).await?;
    if !files.iter().any(|path| Language::of(path).is_some() && role(path) == Role::Test) {
        return Ok(false);
    }
    in_lab(engine, run, run.head(), async |lab| experiments::blindfold(lab, check, &files).await)
        .await
}

pub async fn prove(engine: &Engine, run: &Run, at: &Commit) -> Result<Experiment> {
    let (base, head) =
        (baseline::runs(run).unwrap_or_default(), validate::head_runs(run).unwrap_or_default());
    let suites = head.iter().map(|(check, head)| {
        let base = base.iter().find(|(same, _)| same == check).map(|(_, base)| &base.run);
        Suite { check, base, head: &head.run }
    });
    let suites: Vec<_> = suites.collect();
    in_lab(engine, run, at, async |lab| experiments::prove(lab, &suites).await).await
}

pub async fn try_on_old_code(engine: &Engine, run: &Run, step: &TryOnOldCode) -> Result<Proof> {
    let command = Check::new("qa", &step.command);
    in_lab(engine, run, &step.at, async |lab| experiments::on_old_code(lab, &command).await).await
}

/// Sets the check tree up at `at`, and hands it to `experiment`.
pub async fn in_lab<T>(
    engine: &Engine,
    run: &Run,
    at: &Commit,
    experiment: impl AsyncFnOnce(&mut Lab<'_>) -> std::result::Result<T, devgate_lab::Error>,
) -> Result<T> {
    let changes = engine.changes(run, at).await?;
    let mut workspace = engine.enter(run, Use::Check).await?;
    workspace.prepare(engine, run, at).await?;
    workspace.mark_mixed()?;
    let bench = workspace.bench(engine, run).await?;
    Ok(experiment(&mut Lab::new(&bench, &changes)).await?)
}
