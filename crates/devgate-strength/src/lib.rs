//! Finds the changed lines that no test runs, and the wrong edits of them that no test notices.
//!
//! All mutants go into one build, behind switches. Runners stay warm and try them as devgate
//! orders, the change's own tests first. What survives that is confirmed cold, as a plain edit.

mod cold;
mod ledger;
mod plans;
mod protocol;
mod referee;
mod scratch;
mod session;
mod suite;
mod sweep;
mod worker;

use std::io;
use std::time::Duration;

use devgate_model::change::FileChange;
use devgate_model::proof::TestProof;
use devgate_model::strength::{Budget, Measurement, Strength, Touch};
use devgate_runners::Bench;

use crate::ledger::Ledger;
use crate::plans::Plans;
use crate::session::Session;
pub use crate::suite::Suite;
pub use crate::worker::intercept;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Runner(#[from] devgate_runners::Error),
    #[error(transparent)]
    Process(#[from] devgate_process::Error),
    #[error(transparent)]
    Files(#[from] io::Error),
}

/// A change, and what is known of its tests.
pub struct Subject<'a> {
    pub changes: &'a [FileChange],
    pub suites: &'a [Suite<'a>],
    /// The new and edited tests.
    pub proofs: &'a [TestProof],
    /// How near those tests must come to the change to prove it.
    pub needed_touch: Touch,
    /// Whether `setup` built a copy of the code, which the tests may load in its place.
    pub has_built_copy: bool,
    pub budget: Budget,
}

/// Why the experiment ends before it has judged everything.
enum Stop {
    OutOfTime,
    /// It cannot judge, for this reason.
    Skipped(String),
    Error(Error),
}

impl<E: Into<Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Error(error.into())
    }
}

/// The bench's tree must hold the head. It holds the same files afterwards, even after a kill.
pub async fn measure(bench: &Bench, subject: &Subject<'_>) -> Result<Measurement, Error> {
    let plans = Plans::of(&bench.tree, subject.changes);
    let ledger = Ledger::new(plans, fs_err::canonicalize(&bench.tree)?);
    if ledger.is_empty() {
        let touch = |test: &TestProof| Some((test.id.clone(), ledger.touch_by([].iter())?));
        let touches = subject.proofs.iter().filter_map(touch).collect();
        let strength = Strength { complete: ledger.report().complete, ..Strength::default() };
        return Ok(Measurement::Measured { strength, touches });
    }
    let suite_time: Duration = subject.suites.iter().map(Suite::time).sum();
    // Reach takes one run of the suite, however few the mutants are.
    let time = subject.budget.for_suite(suite_time) + suite_time;
    log::debug!("strength: begins, with {time:.0?} in all");
    let mut session = Session::open(bench, subject, ledger, time)?;
    match session.judge().await {
        Ok(()) | Err(Stop::OutOfTime) => Ok(session.finish()),
        Err(Stop::Skipped(reason)) => Ok(Measurement::Skipped(reason)),
        Err(Stop::Error(error)) => Err(error),
    }
}
