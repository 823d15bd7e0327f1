//! How each test-plan line stands, by the tester's word and the engine's run of its command.

use devgate_formats::test_plan::{Method, TpLine};
use devgate_model::check::{Check, CheckRun, Exit, TestOutcome, TestResult};
use devgate_model::proof::Proof;

use super::{baseline, content, failures, inspection, judge, looks, proof};
use crate::flow::{Flow, all};
use crate::job::{TestReport, Trial, TrialOutcome};
use crate::output::Checked;
use crate::run::Run;
use crate::step::{RunCheck, TryOnOldCode};
use crate::verdict::{Severity, Status};

#[derive(Clone, Debug)]
pub struct Line<'a> {
    pub plan: &'a TpLine,
    pub outcome: TrialOutcome,
    pub exit: Option<u8>,
    pub proof: Option<Proof>,
    /// Why it did not pass, or what the agent saw on a `manual` line.
    pub detail: String,
    pub command: Option<&'a str>,
    pub run: Option<&'a CheckRun>,
    /// The command passes, and the tester says that the line does not.
    pub is_contradicted: bool,
}

/// Whether to run passing commands on the old code where that has not been done.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnOldCode {
    Try,
    IfKnown,
}

impl<'a> Line<'a> {
    /// A line that no command decides.
    pub fn bare(plan: &'a TpLine, outcome: TrialOutcome, detail: &str) -> Self {
        let detail = detail.to_owned();
        let (exit, proof, command, run) = (None, None, None, None);
        Self { plan, outcome, exit, proof, detail, command, run, is_contradicted: false }
    }

    pub fn account(&self) -> String {
        format!("{}: {}: {}", self.plan.id, self.command.unwrap_or("no command"), self.detail)
    }
}

fn plan(run: &Run) -> &[TpLine] {
    run.brief().map_or(&[], |brief| &brief.test_plan)
}

/// Whether exit codes alone can say how the report's lines stand on another commit.
pub fn rests_on_commands(run: &Run, report: &TestReport) -> bool {
    let has_block = report.findings.iter().flatten().any(|found| found.severity == Severity::Block);
    let decides = |line: &TpLine, trial: &Trial| {
        command(line, trial)
            .is_some_and(|command| trial.outcome == TrialOutcome::Pass || has_failed(run, command))
    };
    let is_commanded = |line: &TpLine| {
        trials(report, line).next().is_some() && trials(report, line).all(|it| decides(line, it))
    };
    !has_block && !plan(run).is_empty() && plan(run).iter().all(is_commanded)
}

/// Whether the engine has seen the command fail, and so knows that it can.
fn has_failed(run: &Run, command: &str) -> bool {
    let mut runs = run.all::<RunCheck>();
    runs.any(|(step, checked)| step.check.run.trim() == command && !checked.run.exit.success())
}

fn trials<'a>(report: &'a TestReport, line: &TpLine) -> impl Iterator<Item = &'a Trial> {
    report.results.iter().filter(|trial| trial.tp == line.id)
}

fn command<'a>(line: &TpLine, trial: &'a Trial) -> Option<&'a str> {
    let command = trial.command.as_deref().map(str::trim);
    command.filter(|command| !command.is_empty() && line.method != Method::Manual)
}

pub fn judge<'a>(run: &'a Run, report: &'a TestReport) -> Flow<Vec<Line<'a>>> {
    all(plan(run).iter().map(|plan| {
        let judged = all(trials(report, plan).map(|trial| judge_trial(run, plan, trial)))?;
        let worst = judged.into_iter().rev().max_by_key(|line| line.outcome);
        Ok(worst.unwrap_or_else(|| {
            Line::bare(plan, TrialOutcome::Skip, "the test job gave no result for it")
        }))
    }))
}

fn check_for<'a>(run: &'a Run, command: &str) -> Option<&'a Check> {
    run.settings.checks().iter().find(|check| check.run.trim() == command && check.dir.is_none())
}

fn judge_trial<'a>(run: &'a Run, plan: &'a TpLine, trial: &'a Trial) -> Flow<Line<'a>> {
    let Some(command) = command(plan, trial) else {
        return Ok(match trial.outcome {
            TrialOutcome::Pass if plan.method != Method::Manual => {
                Line::bare(plan, TrialOutcome::Skip, "the test job named no command for it")
            }
            outcome => Line::bare(plan, outcome, &trial.observed),
        });
    };
    let (checked, (mut outcome, mut detail)) = match check_for(run, command) {
        Some(check) => (looks::latest(run, check)?, as_a_check(run, check)?),
        None => {
            let checked = run_of(run, &Check::new("qa", command))?;
            (checked, by_itself(run, checked)?)
        }
    };
    let head = &checked.run;
    let is_contradicted = outcome == TrialOutcome::Pass
        && trial.outcome != TrialOutcome::Pass
        && !has_failed(run, command);
    if is_contradicted {
        outcome = trial.outcome;
        detail = format!("its command exits 0, but the tester saw otherwise: {}", trial.observed);
    } else if trial.outcome == TrialOutcome::Pass && loads_nothing(run, command, head) {
        outcome = TrialOutcome::Skip;
        detail =
            format!("its command cannot load its tests{}", failures::cause(&head.results()[0]));
    } else if outcome == TrialOutcome::Pass && verifies_nothing(run, command, head)? {
        outcome = TrialOutcome::Skip;
        detail = "its command runs and reads nothing of the project".to_owned();
    }
    let exit = if let Exit::Code(code) = head.exit { u8::try_from(code).ok() } else { None };
    let (command, run) = (Some(command), Some(head));
    Ok(Line { plan, outcome, exit, proof: None, detail, command, run, is_contradicted })
}

/// The tester left out something that the checks set, such as a variable. No edit would mend that,
/// and a file that the change breaks fails `validate`.
fn loads_nothing(run: &Run, command: &str, head: &CheckRun) -> bool {
    let is_unloaded = |test: &TestResult| test.outcome == TestOutcome::NotLoaded;
    let mut runs = run.all::<RunCheck>().filter(|(step, _)| step.check.run.trim() == command);
    !head.results().is_empty()
        && head.results().iter().all(is_unloaded)
        && check_for(run, command).is_none()
        && runs.all(|(_, checked)| !checked.run.exit.success())
}

/// A failure is run again after a fix job that edited nothing, unless one of the change's own
/// tests was at fault.
fn run_of<'a>(run: &'a Run, check: &Check) -> Flow<&'a Checked> {
    let (first, change) = (looks::first(run, check)?, inspection(run)?);
    let stands = first.run.exit.success()
        || looks::idle_fixes(run) == 0
        || first.run.failures().any(|test| failures::is_touched(test, change));
    if stands { Ok(first) } else { looks::again(run, check) }
}

fn as_a_check(run: &Run, check: &Check) -> Flow<(TrialOutcome, String)> {
    let (verdict, head) = (judge::check(run, check)?, &looks::latest(run, check)?.run);
    let reason = verdict.reason.unwrap_or_default();
    Ok(match verdict.status {
        Status::Fail => (TrialOutcome::Fail, reason),
        Status::Unknown => (TrialOutcome::Skip, reason),
        _ if head.exit.success() => (TrialOutcome::Pass, String::new()),
        _ => (TrialOutcome::Skip, OLD_FAILURES.to_owned()),
    })
}

/// Such an exit code cannot vouch for the line, and no change to the code would mend it.
const OLD_FAILURES: &str = "its command runs tests that fail on the base too";

fn by_itself(run: &Run, checked: &Checked) -> Flow<(TrialOutcome, String)> {
    let (head, baseline) = (&checked.run, baseline::runs(run)?);
    let tests = head.tests.as_ref();
    let old = Vec::from_iter(baseline.iter().flat_map(|(_, base)| base.run.failures()));
    let has_failure = head.failures().next().is_some();
    let is_old =
        |test: &TestResult| old.iter().any(|old| old.id == test.id && old.fails_like(test));
    let skip = |why: &str| (TrialOutcome::Skip, why.to_owned());
    Ok(match head.exit {
        _ if head.foreign_code.is_some() => skip("its command ran code from outside the commit"),
        _ if has_failure && head.failures().all(is_old) => skip(OLD_FAILURES),
        exit if exit.could_not_start() => skip(&format!("its command could not start ({exit})")),
        Exit::Code(0) if checked.rewrites_more_than(baseline.iter().map(|(_, base)| *base)) => {
            skip("its command rewrites tracked files")
        }
        Exit::Code(0) if has_failure => {
            (TrialOutcome::Fail, "its command exits 0, though a test in it fails".to_owned())
        }
        Exit::Code(0) if tests.is_some_and(|it| !it.ran_any()) => skip("its command ran no test"),
        Exit::Code(0) if tests.is_some_and(|it| !it.complete) => skip("its tests were cut short"),
        Exit::Code(0) => (TrialOutcome::Pass, String::new()),
        exit => (TrialOutcome::Fail, format!("its command ended with {exit}")),
    })
}

/// A command may pass in an empty folder because it looks for something that must be gone. Then it
/// fails on the old code.
fn verifies_nothing(run: &Run, command: &str, head: &CheckRun) -> Flow<bool> {
    Ok(head.tests.is_none()
        && looks::ignores_project(run, command, head)?
        && on_old_code(run, command)? == Proof::NotRed)
}

fn on_old_code(run: &Run, command: &str) -> Flow<Proof> {
    run.need(TryOnOldCode { command: command.to_owned(), at: content(run)? }).copied()
}

pub fn label<'a>(run: &Run, lines: Vec<Line<'a>>, when: OnOldCode) -> Flow<Vec<Line<'a>>> {
    all(lines.into_iter().map(|line| match (proof_of(run, &line), when) {
        (Ok(proof), _) => Ok(Line { proof, ..line }),
        (Err(_), OnOldCode::IfKnown) => Ok(line),
        (Err(need), OnOldCode::Try) => Err(need),
    }))
}

/// What a passing command does without the change. Tests that `proof` has judged are not run again.
fn proof_of(run: &Run, line: &Line) -> Flow<Option<Proof>> {
    let (TrialOutcome::Pass, Some(command), Some(head)) = (line.outcome, line.command, line.run)
    else {
        return Ok(None);
    };
    let proofs = &proof::experiment(run)?.proofs;
    let best = proofs.iter().filter(|test| ran(head, &test.id)).map(|test| test.proof).min();
    if best.is_some() || head.tests.is_some() && check_for(run, command).is_some() {
        return Ok(best.or(Some(Proof::NotRed)));
    }
    on_old_code(run, command).map(Some)
}

fn ran(head: &CheckRun, id: &str) -> bool {
    let results = head.results().iter();
    let mut cases = results.filter_map(|test| test.id.strip_prefix(id));
    cases.any(|case| case.is_empty() || case.starts_with(['[', '/']))
}
