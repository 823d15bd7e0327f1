//! Pushes a head that passed the local gates, opens its pull request and judges its CI.

mod present;
mod target;

use devgate_model::forge::BaseChange;

pub use self::target::{Fork, settle_target};
use super::ship::{is_rebuild_due, pass};
use super::{succeed, work};
use crate::flow::{Flow, Halt, need, stop};
use crate::gates::{ci, secrets, validate};
use crate::opening::Mode;
use crate::output::Pushed;
use crate::run::Run;
use crate::step::{AnswerReviews, OpenPr, PrePush, Push, Rebuild};
use crate::verdict::{End, Outcome, Reason};

/// A base that the change does not work with is merged in, before any gate compares the two.
pub fn catch_up(run: &Run) -> Flow<()> {
    match run.base_change() {
        Some(BaseChange::Moved(tip)) => work::take_in(run, tip),
        _ => Ok(()),
    }
}

pub fn publish(run: &Run) -> Flow<End> {
    let at = run.head().clone();
    if run.settings.pre_push && run.opening.remote.is_some() {
        run.need(PrePush { at: at.clone() })?;
        pass(run, [validate::verdict(run)])?;
    }
    match run.need(Push { at: at.clone() })? {
        Pushed::Done | Pushed::NoRemote => {}
        Pushed::HeldBack(BaseChange::Lost(why)) => {
            return stop(End::new(Outcome::Blocked, Reason::BaseRewritten, why));
        }
        // Taking a commit in moves the head, so this stop is only for a merge that did not.
        Pushed::Behind(theirs)
        | Pushed::HeldBack(BaseChange::Moved(theirs) | BaseChange::Rebuilt { base: theirs, .. }) => {
            work::take_in(run, theirs)?;
            let message = format!("The remote has moved to {theirs}, which could not be taken in.");
            return stop(End::new(Outcome::Blocked, "remote-moved", message));
        }
    }
    run.need(OpenPr { at })?;
    if matches!(&run.opening.mode, Mode::Follow(found) if !found.feedback.is_empty()) {
        run.need(AnswerReviews {})?;
    }
    pass(run, [ci::verdict(run)])?;
    succeed(run, Outcome::Ready, format!("Every gate passed on {}.", run.head().short()))
}

/// `--publish-failed`, which never gets past `secrets` or a hook's refusal.
pub fn publish_failure(run: &Run, end: End) -> Flow<End> {
    let at = run.head().clone();
    let publish = || {
        if run.rejected_head().is_some() {
            return Ok(());
        }
        if is_rebuild_due(run)? {
            return need(Rebuild { at: at.clone() });
        }
        let asks_hook = run.settings.pre_push && run.opening.remote.is_some();
        if secrets::verdict(run)?.failed()
            || asks_hook && run.need(PrePush { at: at.clone() })?.is_some()
        {
            return Ok(());
        }
        match run.need(Push { at: at.clone() })? {
            Pushed::Behind(_) | Pushed::HeldBack(_) => Ok(()),
            Pushed::Done | Pushed::NoRemote => run.need(OpenPr { at: at.clone() }).map(drop),
        }
    };
    match publish() {
        Err(need @ Halt::Need(_)) => Err(need),
        Ok(()) | Err(Halt::Stop(_)) => Ok(end),
    }
}
