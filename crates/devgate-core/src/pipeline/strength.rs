//! The one `strength-fix`, whose commit is dropped rather than mended.

use crate::fact::{Fact, Record};
use crate::flow::{Flow, Halt, need};
use crate::gates::{self, strength};
use crate::run::Run;
use crate::step::{Edit, EditJob, Need, Push, Retract, Step};
use crate::verdict::{End, Gate, Outcome, Reason, Status};

/// Asks for tests where the head has gaps, once in a run.
pub fn strengthen(run: &Run) -> Flow<()> {
    strength::verdict(run)?;
    let has_gaps = strength::measured(run).is_some_and(|strength| strength.has_gaps());
    // A commit that is out already, and was found good, is not changed for a note.
    if has_gaps && run.fixes(Gate::Strength) == 0 && !has_pushed(run) {
        return need(Edit { job: EditJob::Fix { gate: Gate::Strength, round: 0 }, attempt: 0 });
    }
    let doubted =
        gates::of(run).iter().find(|gate| **gate != Gate::Ci && is_newly_doubted(run, **gate));
    doubted.and_then(|gate| retraction(run, *gate)).map_or(Ok(()), need)
}

/// Passes `gates` on, unless it would mend the added tests or give up because of them.
pub fn drop_failed_tests(run: &Run, gates: Flow<End>) -> Flow<End> {
    let failed = match &gates {
        Err(Halt::Need(steps)) => steps.iter().find_map(gate_to_mend),
        Err(Halt::Stop(End { reason: Some(Reason::Gate(gate)), .. })) => Some(*gate),
        _ => None,
    };
    failed.and_then(|gate| retraction(run, gate)).map_or(gates, need)
}

fn gate_to_mend(step: &Step) -> Option<Gate> {
    match step {
        Step::Edit(Edit { job: EditJob::Fix { gate, .. }, .. }) => Some(*gate),
        Step::Ask(ask) => {
            End::new(Outcome::Blocked, Reason::Question(ask.question.topic), "").gate()
        }
        Step::Declare(_) => Some(Gate::Guard),
        Step::Rebuild(_) => Some(Gate::Secrets),
        _ => None,
    }
}

fn has_pushed(run: &Run) -> bool {
    run.all::<Push>().any(|(push, _)| push.at == *run.head())
}

/// The step that drops the added tests, while they are the head and have not left this machine.
fn retraction(run: &Run, gate: Gate) -> Option<Retract> {
    let (commit, parent) = strength::added_tests(run)?;
    let why = format!("the tests of the strength-fix were dropped, as they did not pass {gate}");
    (commit == run.head() && !has_pushed(run)).then(|| Retract { to: parent.clone(), why })
}

fn is_newly_doubted(run: &Run, gate: Gate) -> bool {
    let is_doubted =
        |run: &Run| gates::verdict(run, gate).is_ok_and(|it| it.status == Status::Unknown);
    let Some(step) = retraction(run, gate).filter(|_| is_doubted(run)) else { return false };
    let mut without = run.clone();
    without.apply(Record { at: run.last_record, fact: Fact::Finished(step.finish(())) });
    !is_doubted(&without)
}
