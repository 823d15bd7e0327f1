//! What a run may still spend.

use std::cell::Cell;
use std::time::Duration;

use devgate_core::flow::Halt;
use devgate_core::pipeline::next;
use devgate_core::run::Run;
use devgate_core::verdict::{End, Outcome, Reason};
use tokio::sync::RwLock;

use crate::event::Shared;

/// In dollars; `None` when there is no limit.
pub fn money_left(run: &Run, shared: &Shared) -> Option<f64> {
    let own = run.budget.max_cost.map(|most| most - run.usage().cost_usd.unwrap_or_default());
    let common = shared.max_cost.map(|most| most - shared.spent.get());
    own.into_iter().chain(common).reduce(f64::min)
}

/// The money that calls under way may still spend, which no other call can have.
#[derive(Default)]
pub struct Purse {
    /// Read by calls that share the money, and written by one that needs it all.
    pub(crate) turn: RwLock<()>,
    granted: Cell<f64>,
    calls: Cell<usize>,
}

/// One call's part of the money, set aside until it is dropped.
pub struct Share<'a> {
    purse: &'a Purse,
    pub dollars: f64,
    pub is_all: bool,
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        self.purse.granted.update(|granted| granted - self.dollars);
        self.purse.calls.update(|calls| calls - 1);
    }
}

/// `None` when there is no limit. Room is left for the run's other jobs, and for other runs.
pub fn share<'a>(run: &Run, shared: &'a Shared) -> Option<Share<'a>> {
    let (left, purse) = (money_left(run, shared)?, &shared.purse);
    let (other_runs, calls) = (shared.other_runs.get(), purse.calls.get());
    let unserved = (other_runs + jobs_at_once(run)).saturating_sub(calls);
    let parts = unserved.max(if other_runs > 0 { 2 } else { 1 });
    let dollars = (left - purse.granted.get()).max(0.0) / parts as f64;
    purse.granted.update(|granted| granted + dollars);
    purse.calls.set(calls + 1);
    Some(Share { purse, dollars, is_all: calls == 0 && parts == 1 })
}

fn jobs_at_once(run: &Run) -> usize {
    let Err(Halt::Need(steps)) = next(run) else { return 1 };
    steps.iter().filter(|step| step.role().is_some()).count().max(1)
}

/// Only time in which an engine worked on the run counts, not time spent waiting for a person.
pub fn time_left(run: &Run, shared: &Shared) -> Option<Duration> {
    let since_record =
        jiff::Timestamp::now().duration_since(run.last_record).try_into().unwrap_or_default();
    let own = run.budget.max_time.map(|most| most.saturating_sub(run.active + since_record));
    own.into_iter().chain(shared.time_left()).min()
}

pub fn out_of_money(run: &Run) -> End {
    let spent = run.usage().cost_usd.unwrap_or_default();
    let message = format!("The budget of --max-cost is used up; this run has spent ${spent:.2}.");
    End::new(Outcome::Blocked, Reason::MaxCost, message)
}

pub fn out_of_time() -> End {
    End::new(Outcome::Blocked, Reason::MaxTime, "The time of --max-time is used up.")
}
