//! `qa`: each test-plan line holds, by the exit code of a command that the engine ran.

use devgate_formats::test_plan::{Method, TpLine};
use devgate_model::check::{Check, CheckRun, Exit};
use devgate_model::finding::Rule;
use devgate_model::proof::Proof;

use super::{allow_overruling, inspection, proof, validate};
use crate::flow::{Flow, all};
use crate::job::{TestReport, Trial, TrialOutcome};
use crate::run::Run;
use crate::step::{RunCheck, Try, TryOnOldCode};
use crate::verdict::{Gate, Severity, Status, Verdict};

/// How one test-plan line stands on the head.
#[derive(Clone, Debug)]
pub struct Line<'a> {
    pub plan: &'a TpLine,
    pub outcome: TrialOutcome,
    pub exit: Option<u8>,
    pub proof: Option<Proof>,
    /// Why it did not pass, or what the agent saw on a `manual` line.
    pub detail: String,
    command: Option<&'a str>,
    run: Option<&'a CheckRun>,
}

/// Whether to run passing commands on the old code where that has not been done.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnOldCode {
    Try,
    IfKnown,
}

pub fn verdict(run: &Run) -> Flow<Verdict> {
    let (mut verdict, mut passed) = (Verdict::new(Gate::Qa), Vec::new());
    for line in lines(run, OnOldCode::IfKnown)? {
        let (id, scenario) = (line.plan.id, &line.plan.scenario);
        match line.outcome {
            TrialOutcome::Pass => passed.push(id),
            TrialOutcome::Skip => drop(
                verdict.doubt(Rule::NotVerified, format!("{id} was not verified: {}", line.detail)),
            ),
            TrialOutcome::Fail => {
                let finding = verdict.block(
                    Rule::ScenarioFailed,
                    format!("{id} ({scenario}) fails: {}", line.detail),
                );
                finding.output = line
                    .command
                    .zip(line.run)
                    .map(|(command, run)| format!("$ {command}\n{}", run.output));
                finding.log = line.run.map(|run| run.log.clone());
            }
        }
    }
    // The exit code decides, but a reviewer should hear of a tester who saw otherwise.
    let tree = &inspection(run)?.tree;
    let observed = run.all::<Try>().next_back().filter(|(job, _)| job.tree == *tree);
    for trial in observed.iter().flat_map(|(_, report)| &report.results) {
        if trial.outcome == TrialOutcome::Fail && passed.contains(&trial.tp) {
            let (id, seen) = (trial.tp, &trial.observed);
            verdict.note(
                Rule::Scenario,
                format!("The command of {id} passes, yet the tester saw it fail: {seen}"),
            );
        }
    }
    for remark in report(run)?.findings.iter().flatten() {
        match remark.severity {
            Severity::Block => verdict.block(Rule::Scenario, &remark.message),
            Severity::Note => verdict.note(Rule::Scenario, &remark.message),
        };
    }
    allow_overruling(run, verdict)
}

pub fn lines(run: &Run, on_old_code: OnOldCode) -> Flow<Vec<Line<'_>>> {
    let lines = judge_lines(run, report(run)?)?;
    all(lines.into_iter().map(|line| match (label(run, &line), on_old_code) {
        (Ok(proof), _) => Ok(Line { proof, ..line }),
        (Err(_), OnOldCode::IfKnown) => Ok(line),
        (Err(need), OnOldCode::Try) => Err(need),
    }))
}

fn plan(run: &Run) -> &[TpLine] {
    run.brief().map_or(&[], |brief| &brief.test_plan)
}

/// The last job's commands serve a new commit too; an observation does not.
fn report(run: &Run) -> Flow<&TestReport> {
    let tree = &inspection(run)?.tree;
    let rests_on_commands = |report: &TestReport| {
        let has_block =
            report.findings.iter().flatten().any(|found| found.severity == Severity::Block);
        let is_commanded =
            |line: &TpLine| trials(report, line).all(|trial| command(line, trial).is_some());
        !has_block
            && !plan(run).is_empty()
            && plan(run)
                .iter()
                .all(|line| trials(report, line).next().is_some() && is_commanded(line))
    };
    let last = run.all::<Try>().next_back();
    let (void_before, report) =
        match last.filter(|(job, report)| job.tree == *tree || rests_on_commands(report)) {
            Some((job, report)) => (&job.void[..], report),
            None => (&[][..], run.need(Try { tree: tree.clone(), void: Vec::new() })?),
        };
    // A command that ran nothing is the tester's slip, which no change to the code would mend.
    let lines = judge_lines(run, report)?;
    let void = lines.iter().filter(|line| line.outcome == TrialOutcome::Skip && line.run.is_some());
    let void: Vec<String> = void
        .map(|line| {
            format!("{}: {}: {}", line.plan.id, line.command.unwrap_or_default(), line.detail)
        })
        .collect();
    if void.is_empty() || !void_before.is_empty() {
        Ok(report)
    } else {
        run.need(Try { tree: tree.clone(), void })
    }
}

fn trials<'a>(report: &'a TestReport, line: &TpLine) -> impl Iterator<Item = &'a Trial> {
    report.results.iter().filter(|trial| trial.tp == line.id)
}

fn command<'a>(line: &TpLine, trial: &'a Trial) -> Option<&'a str> {
    let command = trial.command.as_deref().map(str::trim);
    command.filter(|command| !command.is_empty() && line.method != Method::Manual)
}

fn judge_lines<'a>(run: &'a Run, report: &'a TestReport) -> Flow<Vec<Line<'a>>> {
    all(plan(run).iter().map(|plan| {
        let judged = all(trials(report, plan).map(|trial| judge_trial(run, plan, trial)))?;
        let worst = judged.into_iter().rev().max_by_key(|line| line.outcome);
        Ok(worst.unwrap_or_else(|| {
            bare(plan, TrialOutcome::Skip, "the test job gave no result for it")
        }))
    }))
}

fn bare<'a>(plan: &'a TpLine, outcome: TrialOutcome, detail: &str) -> Line<'a> {
    Line {
        plan,
        outcome,
        exit: None,
        proof: None,
        detail: detail.to_owned(),
        command: None,
        run: None,
    }
}

fn check_for<'a>(run: &'a Run, command: &str) -> Option<&'a Check> {
    run.settings.checks().iter().find(|check| check.run.trim() == command && check.dir.is_none())
}

fn judge_trial<'a>(run: &'a Run, plan: &'a TpLine, trial: &'a Trial) -> Flow<Line<'a>> {
    let Some(command) = command(plan, trial) else {
        return Ok(match trial.outcome {
            TrialOutcome::Pass if plan.method != Method::Manual => {
                bare(plan, TrialOutcome::Skip, "the test job named no command for it")
            }
            outcome => bare(plan, outcome, &trial.observed),
        });
    };
    let known = check_for(run, command);
    let check = known.cloned().unwrap_or_else(|| Check::new("qa", command));
    let checked = run.need(RunCheck { check: check.clone(), at: run.head().clone() })?;
    let head = &checked.run;
    let mut as_check = Verdict::new(Gate::Validate);
    if known.is_some() {
        validate::judge(run, &check, checked, &mut as_check)?;
    }
    let tests = head.tests.as_ref();
    let (outcome, detail) = match head.exit {
        _ if head.foreign_code.is_some() => {
            (TrialOutcome::Skip, "its command ran code from outside the commit".to_owned())
        }
        Exit::Code(0) if known.is_some() && as_check.status == Status::Pass => {
            (TrialOutcome::Pass, String::new())
        }
        // Such an exit code cannot vouch for the line, and no change to the code would mend it.
        _ if known.is_some() && as_check.status == Status::Pass => {
            (TrialOutcome::Skip, "its command runs tests that fail on the base too".to_owned())
        }
        _ if as_check.status == Status::Unknown => {
            (TrialOutcome::Skip, as_check.reason.unwrap_or_default())
        }
        Exit::Code(0) if !checked.rewrites.is_empty() => {
            (TrialOutcome::Skip, "its command rewrites tracked files".to_owned())
        }
        exit if exit.could_not_start() => {
            (TrialOutcome::Skip, format!("its command could not start ({exit})"))
        }
        Exit::Code(0) if tests.is_some_and(|tests| !tests.ran_any()) => {
            (TrialOutcome::Skip, "its command ran no test".to_owned())
        }
        Exit::Code(0) if tests.is_some_and(|tests| tests.failures().next().is_some()) => {
            (TrialOutcome::Fail, "its command exits 0, though a test in it fails".to_owned())
        }
        Exit::Code(0) if tests.is_some_and(|tests| !tests.complete) => {
            (TrialOutcome::Skip, "its tests were cut short".to_owned())
        }
        Exit::Code(0) if known.is_none() => (TrialOutcome::Pass, String::new()),
        exit => (TrialOutcome::Fail, format!("its command ended with {exit}")),
    };
    let exit = if let Exit::Code(code) = head.exit { u8::try_from(code).ok() } else { None };
    Ok(Line { plan, outcome, exit, proof: None, detail, command: Some(command), run: Some(head) })
}

/// What a passing command does without the change. Tests that `proof` has judged are not run again.
fn label(run: &Run, line: &Line) -> Flow<Option<Proof>> {
    let (TrialOutcome::Pass, Some(command), Some(head)) = (line.outcome, line.command, line.run)
    else {
        return Ok(None);
    };
    let proofs = &proof::experiment(run)?.proofs;
    let ran = |id: &str| {
        let mut results = head.tests.iter().flat_map(|tests| &tests.results);
        results.any(|test| {
            test.id
                .strip_prefix(id)
                .is_some_and(|case| case.is_empty() || case.starts_with(['[', '/']))
        })
    };
    let best = proofs.iter().filter(|test| ran(&test.id)).map(|test| test.proof).min();
    if best.is_some() || head.tests.is_some() && check_for(run, command).is_some() {
        return Ok(best.or(Some(Proof::NotRed)));
    }
    Ok(Some(*run.need(TryOnOldCode { command: command.to_owned(), at: run.head().clone() })?))
}
