//! Which results a run forgets when the user takes it up again.

use devgate_model::check::Check;
use devgate_model::forge::CiStatus;
use devgate_model::ids::Commit;

use super::Run;
use crate::output::Checked;
use crate::question::Choice;
use crate::step::{Done, Recheck};

impl Run {
    /// Results that may come out otherwise when the user asks again.
    pub(super) fn is_worth_another_look(&self, done: &Done) -> bool {
        if let Some((check, at, checked)) = as_check_run(done) {
            // A split result stays, or resuming would be a new throw of the dice.
            let mut again =
                self.all::<Recheck>().filter(|(it, _)| it.check == *check && it.at == *at);
            let is_split = again.any(|(_, later)| later.run.exit.success());
            return at == self.content() && !checked.run.exit.success() && !is_split;
        }
        match done {
            Done::Report(..) => true,
            Done::Ask(_, answer) => answer.choice == Choice::Stop,
            Done::Push(_, pushed) => pushed.lost_base().is_some(),
            Done::PrePush(_, refusal) => refusal.is_some(),
            Done::AwaitCi(step, result) => {
                step.at == *self.head() && result.status != CiStatus::Passing
            }
            _ => false,
        }
    }

    /// Results of running the project's code, which settings and copied files have a part in.
    pub(super) fn rests_on_surroundings(&self, done: &Done) -> bool {
        match as_check_run(done) {
            Some((_, at, _)) => at == self.content() || at == self.base(),
            None => matches!(
                done,
                Done::Baseline(..)
                    | Done::Repeat(..)
                    | Done::Blindfold(..)
                    | Done::TryOnOldCode(..)
                    | Done::Prove(..)
            ),
        }
    }
}

fn as_check_run(done: &Done) -> Option<(&Check, &Commit, &Checked)> {
    match done {
        Done::RunCheck(step, checked) => Some((&step.check, &step.at, checked)),
        Done::Recheck(step, checked) => Some((&step.check, &step.at, checked)),
        Done::RunFiles(step, checked) => Some((&step.check, &step.at, checked)),
        _ => None,
    }
}
