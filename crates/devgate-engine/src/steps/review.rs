//! The jobs that only read: `plan` and `evaluate`.

use devgate_core::brief::Brief;
use devgate_core::job::EvaluationReport;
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
