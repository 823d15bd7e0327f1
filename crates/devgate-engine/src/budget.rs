//! What a run may still spend.

use std::time::Duration;

use devgate_core::flow::Halt;
use devgate_core::pipeline::next;
use devgate_core::run::Run;
use devgate_core::verdict::{End, Outcome, Reason};
use tokio::time::Instant;

use crate::event::Shared;

/// In dollars; `None` when there is no limit.
pub fn money_left(run: &Run, shared: &Shared) -> Option<f64> {
    let own = run.budget.max_cost.map(|most| most - run.usage().cost_usd.unwrap_or_default());
    let common = shared.max_cost.map(|most| most - shared.spent.get());
    own.into_iter().chain(common).reduce(f64::min)
}

/// The jobs that the run needs at this moment, which may all be spending.
pub fn jobs_at_once(run: &Run) -> usize {
    let Err(Halt::Need(steps)) = next(run) else { return 1 };
    steps.iter().filter(|step| step.role().is_some()).count().max(1)
}

/// Only time in which an engine worked on the run counts, not time spent waiting for a person.
pub fn time_left(run: &Run, shared: &Shared) -> Option<Duration> {
    let since_record =
        jiff::Timestamp::now().duration_since(run.last_record).try_into().unwrap_or_default();
    let own = run.budget.max_time.map(|most| most.saturating_sub(run.active + since_record));
    let common = shared.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
    own.into_iter().chain(common).min()
}

pub fn out_of_money(run: &Run) -> End {
    let spent = run.usage().cost_usd.unwrap_or_default();
    let message = format!("The budget of --max-cost is used up; this run has spent ${spent:.2}.");
    End::new(Outcome::Blocked, Reason::MaxCost, message)
}

pub fn out_of_time() -> End {
    End::new(Outcome::Blocked, Reason::MaxTime, "The time of --max-time is used up.")
}
