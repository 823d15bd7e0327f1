//! Takes the head through every local gate.

use devgate_model::finding::GuardFinding;

use super::{ask, failure, publish, strength, work};
use crate::flow::{Flow, all, need, stop};
use crate::gates::{evaluate, guard, inspection, proof, qa, secrets, validate};
use crate::question::{Question, Topic};
use crate::run::Run;
use crate::step::{Declare, Edit, EditJob, Rebuild};
use crate::verdict::{End, Gate, Outcome, Reason, Verdict};

const FIXES: usize = 2;
/// Before a person is asked, the agent gets one chance to make the question needless.
const FIXES_BEFORE_ASKING: usize = 1;

pub fn ship(run: &Run) -> Flow<End> {
    publish::catch_up(run)?;
    strength::drop_failed_tests(run, ship_head(run))
}

fn ship_head(run: &Run) -> Flow<End> {
    work::require_change(run)?;
    keep_secrets_out(run)?;
    pass(run, [guard::before_running(run)])?;
    pass(run, [validate::fast(run)])?;
    work::scrutinize(run)?;
    pass(run, [validate::verdict(run), evaluate::verdict(run), qa::verdict(run)])?;
    // A trailer makes a new commit, so proof waits for those that are known without it.
    record_declarations(run, &inspection(run)?.findings)?;
    pass(run, [guard::verdict(run), proof::verdict(run)])?;
    record_declarations(run, guard::findings(run)?)?;
    strength::strengthen(run)?;
    qa::lines(run, qa::OnOldCode::Try)?;
    publish::publish(run)
}

fn record_declarations(run: &Run, findings: &[GuardFinding]) -> Flow<()> {
    let trailers = guard::unrecorded(run, findings)?;
    if trailers.is_empty() { Ok(()) } else { need(Declare { at: run.head().clone(), trailers }) }
}

fn keep_secrets_out(run: &Run) -> Flow<()> {
    let verdict = secrets::verdict(run)?;
    if secrets::in_fixed_commit(run)? {
        let advice = ". devgate never rewrites your commits: take it out of their history.";
        let message = failure(&verdict, "").message + advice;
        return stop(End::new(Outcome::Blocked, Reason::Gate(Gate::Secrets), message));
    }
    if is_rebuild_due(run)? {
        mend_refusal(run)?;
        return need(Rebuild { at: run.head().clone() });
    }
    pass(run, [Ok(verdict)])
}

/// Only a job can call for a rebuild, so there are never more rebuilds than jobs.
pub fn is_rebuild_due(run: &Run) -> Flow<bool> {
    Ok(secrets::needs_rebuild(run)? && run.all::<Rebuild>().count() < run.edits().count())
}

/// A commit that the engine made on top of a refused one would hide the refusal.
pub fn mend_refusal(run: &Run) -> Flow<()> {
    run.rejected_head().map_or(Ok(()), |_| pass(run, [validate::fast(run)]))
}

/// Goes on only if none of the gates fails. The first that does gets a fix, a question or a stop.
pub fn pass<const N: usize>(run: &Run, verdicts: [Flow<Verdict>; N]) -> Flow<()> {
    let Some(verdict) = all(verdicts)?.into_iter().find(Verdict::failed) else { return Ok(()) };
    let gate = verdict.gate;
    let question = match gate {
        Gate::Guard => guard::question(&verdict),
        Gate::Proof => Some(Question::about(Topic::Proof)),
        _ => None,
    };
    let round = run.fixes(gate);
    let allowance = if question.is_some() { FIXES_BEFORE_ASKING } else { FIXES };
    if round < allowance + run.extra_fixes(gate) {
        return need(Edit { job: EditJob::Fix { gate, round }, attempt: 0 });
    }
    if let Some(question) = question {
        // Once it is accepted the gate no longer fails, so only a stop comes back here.
        ask(run, question)?;
    }
    stop(failure(&verdict, &format!(" after {round} fixes")))
}
