//! `next`: from a run's facts to its end, or to the steps that it needs.
//!
//! There is no fix loop. A fix moves the head, and `next` starts from the top and finds no
//! results for that commit.

#[cfg(test)]
mod chance;
mod intake;
#[cfg(test)]
mod properties;
mod publish;
mod red_base;
mod ship;
mod steer;
mod strength;
pub mod survey;
mod work;
mod world;

pub use self::publish::Fork;
use crate::flow::{Flow, Halt, all, stop};
use crate::gates;
use crate::opening::{CheckOptions, FollowUp, Mode};
use crate::question::{Answer, Choice, Question};
use crate::run::Run;
use crate::step::{Ask, EditJob, Report, Step};
use crate::verdict::{End, Gate, Outcome, Reason, Status, Verdict};

pub fn next(run: &Run) -> Flow<End> {
    if let Some((end, _)) = run.conclusion() {
        return Ok(end.clone());
    }
    let end = match work_towards_end(run) {
        Err(Halt::Stop(end)) if run.opening.publish_failed && is_failed_work(run, &end) => {
            publish::publish_failure(run, end)?
        }
        Ok(end) | Err(Halt::Stop(end)) => end,
        Err(Halt::Need(steps)) => return Err(Halt::Need(in_turn(steps))),
    };
    run.need(Report { at: run.head().clone(), end: end.clone() })?;
    Ok(end)
}

/// A step that needs quiet waits for all the others, and then runs alone.
fn in_turn(steps: Vec<Step>) -> Vec<Step> {
    let (mut quiet, others): (Vec<_>, Vec<_>) = steps.into_iter().partition(Step::needs_quiet);
    quiet.truncate(1);
    if others.is_empty() { quiet } else { others }
}

/// A gate or a job gave up on a change. What a person or a budget stopped stays unpublished.
fn is_failed_work(run: &Run, end: &End) -> bool {
    let gave_up = end.outcome == Outcome::Failed || matches!(end.reason, Some(Reason::Job(_)));
    gave_up && run.head() != run.base()
}

fn work_towards_end(run: &Run) -> Flow<End> {
    if let Some(end) = &run.halted {
        return stop(end.clone());
    }
    if let Some(end) = run.blocked() {
        work::gather_parts(run)?;
        return stop(end.clone());
    }
    publish::settle_target(run)?;
    match &run.opening.mode {
        Mode::Implement => {
            intake::settle(run)?;
            work::code(run)?;
            work::polish(run)?;
            ship::ship(run)
        }
        Mode::Revalidate => {
            intake::settle(run)?;
            work::polish(run)?;
            ship::ship(run)
        }
        Mode::Follow(found) => follow(run, found),
        Mode::Plan => {
            intake::brief(run)?;
            Ok(End { outcome: Outcome::Pass, reason: None, message: "The plan is written.".into() })
        }
        Mode::Check(options) => check(run, options),
    }
}

fn follow(run: &Run, found: &FollowUp) -> Flow<End> {
    intake::settle(run)?;
    if found.conflicts {
        work::take_in(run, run.base())?;
    }
    if !found.feedback.is_empty() {
        work::edit(run, EditJob::ReviewFix)?;
    }
    work::amend(run)?;
    // What CI has already refused is not worth a review.
    if found.red_ci && run.opening.pushed.as_ref() == Some(run.head()) {
        ship::pass(run, [gates::ci::verdict(run)])?;
    }
    ship::ship(run)
}

fn check(run: &Run, options: &CheckOptions) -> Flow<End> {
    if !options.static_only {
        survey::find_tests(run)?;
        world::settle(run)?;
        // What the head shows decides how much of the base must be run.
        all(run.settings.checks().iter().map(|check| gates::looks::first(run, check)))?;
        gates::baseline::runs(run)?;
        survey::mend_base(run)?;
    }
    let message = match options.static_only {
        true => "No finding blocks. Nothing was run.",
        false if run.is_review() => "No check fails, and no counter-example was confirmed.",
        false => "No check fails and no finding blocks.",
    };
    succeed(run, Outcome::Pass, message.to_owned())
}

/// The only way to a good end: no gate fails on the head, and none is in doubt.
fn succeed(run: &Run, outcome: Outcome, message: String) -> Flow<End> {
    let verdicts = all(gates::of(run).iter().map(|&gate| gates::verdict(run, gate)))?;
    let failed = verdicts.iter().find(|verdict| verdict.failed());
    let short = failed.map(|verdict| failure(verdict, "")).or_else(|| unverified(&verdicts));
    Ok(short.unwrap_or(End { outcome, reason: None, message }))
}

fn ask(run: &Run, question: Question) -> Flow<&Answer> {
    let topic = question.topic;
    let answer = run.need(Ask { question })?;
    if answer.choice != Choice::Stop {
        return Ok(answer);
    }
    let base = run.opening.base.branch.as_ref();
    let place = run
        .branch()
        .zip(base)
        .map(|(branch, base)| format!(" The branch is {branch}, from {base}."));
    stop(End::new(
        Outcome::Blocked,
        Reason::Question(topic),
        topic.stopped() + &place.unwrap_or_default(),
    ))
}

fn failure(verdict: &Verdict, after: &str) -> End {
    let more = match verdict.blocking().count() {
        0 | 1 => String::new(),
        count => format!(" (and {} more)", count - 1),
    };
    let (gate, reason) = (verdict.gate, verdict.reason.as_deref().unwrap_or_default());
    End::new(
        Outcome::Failed,
        Reason::Gate(gate),
        format!("The {gate} gate failed{after}: {reason}{more}"),
    )
}

fn unverified(verdicts: &[Verdict]) -> Option<End> {
    let unknown: Vec<(Gate, &str)> = verdicts
        .iter()
        .filter(|verdict| verdict.status == Status::Unknown)
        .map(|verdict| (verdict.gate, verdict.reason.as_deref().unwrap_or_default()))
        .collect();
    let reasons: Vec<String> = unknown.iter().map(|(gate, why)| format!("{gate}: {why}")).collect();
    let message = format!("Nothing failed, but not all could be verified. {}", reasons.join("; "));
    unknown.first().map(|(gate, _)| End::new(Outcome::Unverified, Reason::Gate(*gate), message))
}
