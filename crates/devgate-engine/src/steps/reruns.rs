//! Further runs of a check or a command, which tell what its first result means.

use std::time::Duration;

use devgate_core::output::Checked;
use devgate_core::run::Run;
use devgate_core::step::{REPEATS, Recheck, Repeat, RunCheck, RunFiles};
use devgate_model::check::{CheckRun, TestResult};
use devgate_runners::Selection;

use super::checks::{How, run_at};
use crate::Result;
use crate::engine::Engine;
use crate::pool::Use;

/// A command that waits for something of the project must not wait for ever.
const OUTSIDE_LIMIT: Duration = Duration::from_secs(10);

pub async fn recheck(engine: &Engine, run: &Run, step: &Recheck) -> Result<Checked> {
    let first = run.peek(&RunCheck { check: step.check.clone(), at: step.at.clone() });
    let was_cut_short = first.is_some_and(|first| first.may_hide_steps);
    let how = if was_cut_short { How::PastFailures } else { How::AsWritten };
    run_at(engine, run, &step.check, &step.at, &how).await
}

pub async fn run_files(engine: &Engine, run: &Run, step: &RunFiles) -> Result<Checked> {
    let how = How::Only(Selection::Files(step.files.clone()));
    run_at(engine, run, &step.check, &step.at, &how).await
}

/// Each run is a process of its own, since hash seeds and the like are drawn once a process.
pub async fn repeat(engine: &Engine, run: &Run, step: &Repeat) -> Result<Vec<usize>> {
    let how = if step.tests.is_empty() {
        How::AsWritten
    } else {
        How::Only(Selection::Tests(step.tests.clone()))
    };
    let mut failures = vec![0; step.tests.len().max(1)];
    for _ in 0..REPEATS {
        let seen = run_at(engine, run, &step.check, &step.at, &how).await?.run;
        for (index, count) in failures.iter_mut().enumerate() {
            *count += usize::from(has_failed(&seen, step.tests.get(index)));
        }
    }
    Ok(failures)
}

/// With no result of its own, a test has the run's.
fn has_failed(seen: &CheckRun, test: Option<&TestResult>) -> bool {
    let own = test.and_then(|test| seen.results().iter().find(|result| result.id == test.id));
    own.map_or(!seen.exit.success(), TestResult::has_failed)
}

pub async fn run_outside(engine: &Engine, run: &Run, command: &str) -> Result<CheckRun> {
    let workspace = engine.enter(run, Use::Check).await?;
    let (empty, log) = (tempfile::tempdir()?, engine.new_log("empty-folder")?);
    let launcher = workspace.bench(engine, run).await?.launcher.allow(empty.path());
    let process = launcher.shell(command).dir(empty.path()).deadline(OUTSIDE_LIMIT);
    let finished = process.log(&log).run().await?;
    Ok(CheckRun::new(finished.exit, finished.output, log))
}
