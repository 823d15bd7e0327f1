//! `qa`: each test-plan line holds by the exit code of a command that the engine ran, and no
//! counter-example stands.

use devgate_model::finding::Rule;

pub use super::qa_lines::{Line, OnOldCode};
use super::{allow_overruling, looks, qa_lines};
use crate::counterexample::{self, Example, Standing};
use crate::flow::{Flow, both};
use crate::job::{TestReport, TrialOutcome};
use crate::question::Topic;
use crate::run::Run;
use crate::step::Try;
use crate::verdict::{Gate, Severity, Verdict};

pub fn verdict(run: &Run) -> Flow<Verdict> {
    let mut verdict = Verdict::new(Gate::Qa);
    let (lines, examples) = both(lines(run, OnOldCode::IfKnown), counterexample::all(run))?;
    for line in lines {
        let (id, scenario) = (line.plan.id, &line.plan.scenario);
        match line.outcome {
            TrialOutcome::Pass => {}
            TrialOutcome::Skip => {
                verdict.doubt(Rule::NotVerified, format!("{id} was not verified: {}", line.detail));
            }
            TrialOutcome::Fail => {
                let message = format!("{id} ({scenario}) fails: {}", line.detail);
                let finding = verdict.block(Rule::ScenarioFailed, message);
                if let Some((command, run)) = line.command.zip(line.run) {
                    finding.show(run);
                    finding.output = Some(format!("$ {command}\n{}", run.output));
                }
            }
        }
    }
    for criterion in uncovered_criteria(run) {
        verdict.doubt(Rule::NotVerified, format!("AC-{criterion} has no line in the test plan"));
    }
    for example in &examples {
        hold_against(example, &mut verdict);
    }
    // In a review, every finding is a command that fails.
    for remark in report(run)?.findings.iter().flatten().filter(|_| !run.is_check()) {
        match remark.severity {
            Severity::Block => verdict.block(Rule::Scenario, &remark.message),
            Severity::Note => verdict.note(Rule::Scenario, &remark.message),
        };
    }
    allow_overruling(run, verdict)
}

fn uncovered_criteria(run: &Run) -> Vec<usize> {
    let is_excepted = run.answers(Topic::TestPlan).next().is_some();
    let Some(brief) = run.brief().filter(|_| !is_excepted) else { return Vec::new() };
    let is_covered = |criterion: &usize| brief.test_plan.iter().any(|line| line.ac == *criterion);
    (1..=brief.criteria.len()).filter(|criterion| !is_covered(criterion)).collect()
}

fn hold_against(example: &Example, verdict: &mut Verdict) {
    let Example { id, claim, .. } = example;
    if example.standing == Standing::Confirmed {
        let message = format!("{id} ({}): {}", claim.kind, claim.summary);
        let finding = verdict.block(Rule::CounterExample, message);
        finding.output = Some(example.transcript());
        finding.log = example.after.map(|run| run.log.clone());
    }
}

pub fn lines(run: &Run, on_old_code: OnOldCode) -> Flow<Vec<Line<'_>>> {
    qa_lines::label(run, qa_lines::judge(run, report(run)?)?, on_old_code)
}

/// The last job's commands serve a new commit too; an observation does not.
fn report(run: &Run) -> Flow<&TestReport> {
    if let Some(report) = super::evaluate::in_place_of_tester(run)? {
        return Ok(report);
    }
    let tree = super::strength::reviewed_tree(run)?;
    let last = run.all::<Try>().next_back();
    let serves = |(job, report): &(&Try, &TestReport)| {
        job.tree == *tree || qa_lines::rests_on_commands(run, report)
    };
    let Some((job, report)) = last.filter(serves) else {
        return run.need(Try { tree: tree.clone(), void: Vec::new() });
    };
    let lines = qa_lines::judge(run, report)?;
    let mut void = Vec::new();
    if run.all::<Try>().count() <= run.tries_under_old_settings {
        void.extend(
            lines.iter().filter(|line| line.outcome != TrialOutcome::Pass).map(Line::account),
        );
        if !void.is_empty() {
            void.push(format!("The settings have changed since (reload {}).", run.reloads));
        }
    } else if job.void.is_empty() {
        // These are the tester's slips or bad luck, which no change to the code would mend.
        let was_disturbed = looks::may_have_disturbed(run, job);
        let is_void = |line: &&Line| match line.run {
            Some(_) if line.outcome == TrialOutcome::Skip => true,
            Some(seen) => line.is_contradicted && seen.tests.is_some() && was_disturbed,
            None => false,
        };
        void.extend(lines.iter().filter(is_void).map(Line::account));
    }
    if void.is_empty() { Ok(report) } else { run.need(Try { tree: tree.clone(), void }) }
}
