//! The jobs whose edits are thrown away: `plan`, `evaluate` and `test`.

use devgate_core::brief::Brief;
use devgate_core::job::{EvaluationReport, TestReport};
use devgate_core::run::Run;
use devgate_core::step::Step;
use serde::de::DeserializeOwned;

use super::Stepped;
use super::job::Job;
use crate::engine::Engine;
use crate::pool::Use;

pub async fn plan(engine: &Engine, run: &Run, step: &Step) -> Stepped<Brief> {
    Ok(Brief::from_report(&run.opening.request, read_only(engine, run, step).await?))
}

pub async fn revise(engine: &Engine, run: &Run, step: &Step) -> Stepped<Brief> {
    let under_way = run.brief().filter(|_| run.edits().next().is_some());
    Ok(Brief::revised(&run.opening.request, read_only(engine, run, step).await?, under_way))
}

pub async fn evaluate(engine: &Engine, run: &Run, step: &Step) -> Stepped<EvaluationReport> {
    read_only(engine, run, step).await
}

async fn read_only<R: DeserializeOwned>(engine: &Engine, run: &Run, step: &Step) -> Stepped<R> {
    let mut workspace = engine.enter(run, Use::Review).await?;
    Job::start(engine, run, step, &mut workspace, run.head()).await?.report(&workspace).await
}

pub async fn try_out(engine: &Engine, run: &Run, step: &Step) -> Stepped<TestReport> {
    let mut workspace = engine.enter(run, Use::Agent).await?;
    let job = Job::start(engine, run, step, &mut workspace, run.head()).await?;
    let mut report: TestReport = job.report(&workspace).await?;
    // The commands run in the check tree, and must not reach back into this one.
    let own = workspace.path().to_string_lossy().into_owned();
    for command in report.results.iter_mut().filter_map(|trial| trial.command.as_mut()) {
        *command = command.replace(&own, ".");
    }
    // A script may name this tree all the same, so it must hold the commit and nothing else.
    if !crate::files::entries(&engine.dir.scripts()).is_empty() {
        workspace.fill(run, run.head()).await?;
    }
    Ok(report)
}
