//! Progress, for whoever shows it.

use std::cell::Cell;
use std::rc::Rc;

use devgate_core::question::Choice;
use devgate_core::run::Run;
use devgate_core::step::Step;
use jiff::Timestamp;
use tokio::sync::watch;

use crate::budget::Purse;

pub enum Event<'a> {
    /// An engine has taken up the run.
    Opened,
    Started(&'a Step),
    /// What a running step is doing now.
    Doing(&'a Step, &'a str),
    Finished(&'a Step),
    /// The step ended with no result: it waits, failed, or is no longer needed.
    Dropped(&'a Step),
    /// Something that the user should read, such as a wait for a usage limit.
    Notice(&'a str),
    /// The engine has left the run.
    Closed,
}

pub trait Observer {
    fn see(&self, run: &Run, event: Event);
}

/// What the runs of one command have in common.
#[derive(Clone)]
pub struct Session {
    pub observer: Rc<dyn Observer>,
    /// Turns true on Ctrl-C.
    pub interrupted: watch::Receiver<bool>,
    pub shared: Rc<Shared>,
}

/// One budget and one pause for all of `batch` or `follow`.
#[derive(Default)]
pub struct Shared {
    pub max_cost: Option<f64>,
    pub deadline: Option<tokio::time::Instant>,
    pub spent: Cell<f64>,
    pub purse: Purse,
    /// How many runs may be at work beside any one.
    pub other_runs: Cell<usize>,
    pub limited_until: Cell<Option<Timestamp>>,
    pub ask: Option<Ask>,
}

/// Puts a question to the terminal.
pub type Ask = fn(&str, &[Choice]) -> Option<(Choice, String)>;

impl Shared {
    pub fn time_left(&self) -> Option<std::time::Duration> {
        self.deadline.map(|end| end.saturating_duration_since(tokio::time::Instant::now()))
    }

    pub fn is_spent(&self) -> bool {
        self.max_cost.is_some_and(|most| self.spent.get() >= most)
            || self.deadline.is_some_and(|end| tokio::time::Instant::now() >= end)
    }
}

impl Session {
    pub async fn interruption(&self) {
        if self.interrupted.clone().wait_for(|interrupted| *interrupted).await.is_err() {
            std::future::pending().await
        }
    }
}
