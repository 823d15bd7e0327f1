//! The brief as the author has agreed to it: planned, clarified, approved and amended.

use super::ask;
use crate::brief::Brief;
use crate::flow::{Flow, all, need};
use crate::question::{Question, Topic};
use crate::run::Run;
use crate::step::{Plan, Revise};

/// An answer with text is an amendment, and so comes back here as a plan to revise.
pub fn agreed_brief(run: &Run) -> Flow<&Brief> {
    if run.is_plan_outdated() {
        all(run.steps_to_see_out().map(|step| need::<()>(step.clone())))?;
        return need(Revise { amendments: run.amendments().len() });
    }
    let brief = run.brief().map_or_else(|| run.need(Plan {}), Ok)?;
    if !brief.questions.is_empty() {
        ask(run, Question { topic: Topic::Clarify, subjects: brief.questions.clone() })?;
    }
    if run.opening.approve_plan {
        ask(run, Question { topic: Topic::Plan, subjects: outline(brief) })?;
    }
    Ok(brief)
}

/// The plan as a person reads it before approving it.
fn outline(brief: &Brief) -> Vec<String> {
    let mut lines = vec![format!("{}: {}", brief.kind, brief.title)];
    for (number, criterion) in (1..).zip(&brief.criteria) {
        lines.push(format!("{number}. {criterion}"));
        let own = brief.test_plan.iter().filter(|line| line.ac == number);
        lines.extend(own.map(|line| format!("   tested by: {}", brief.scenario(line))));
    }
    if brief.criteria.is_empty() {
        lines.push("It has no criteria, so nothing can be tested against it.".to_owned());
    }
    lines.extend(brief.amendments.iter().map(|amendment| format!("You added: {}", amendment.text)));
    lines.extend(brief.assumptions.iter().map(|assumption| format!("It assumes: {assumption}")));
    lines.extend(brief.subtasks.iter().map(|subtask| format!("Subtask: {}", subtask.title)));
    lines.extend(brief.steps.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned));
    lines
}
