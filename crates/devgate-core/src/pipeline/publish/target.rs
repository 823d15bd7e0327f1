//! The `target` question: whether a fork's pull request goes to its parent.

use serde::{Deserialize, Serialize};

use crate::flow::{Flow, stop};
use crate::opening::Opening;
use crate::pipeline::ask;
use crate::question::{Choice, Question, Topic};
use crate::run::Run;
use crate::step::Done;
use crate::verdict::{End, Outcome, Reason};

/// The base, the policy and the issue all depend on the answer. So preflight prepares a run for
/// each, opens one, and keeps the other here.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fork {
    pub question: Question,
    /// The answer that `other` is for.
    pub other_choice: Choice,
    /// The error says why no run can start there.
    pub other: Result<Opening, String>,
}

impl Run {
    /// The opening that takes the place of the run's own, if `done` is the answer that picks it.
    pub(crate) fn opening_chosen_by(&self, done: &Done) -> Option<Opening> {
        let (Some(fork), Done::Ask(ask, answer)) = (&self.opening.fork, done) else { return None };
        let is_chosen = ask.question.topic == Topic::Target && answer.choice == fork.other_choice;
        let mut opening = fork.other.as_ref().ok().filter(|_| is_chosen)?.clone();
        opening.request.amendments = self.amendments().to_vec();
        Some(opening)
    }
}

pub fn settle_target(run: &Run) -> Flow<()> {
    let Some(fork) = &run.opening.fork else { return Ok(()) };
    let choice = ask(run, fork.question.clone())?.choice;
    match &fork.other {
        Err(why) if choice == fork.other_choice => {
            stop(End::new(Outcome::Error, Reason::Question(Topic::Target), why))
        }
        _ => Ok(()),
    }
}
