//! `validate`: every check exits 0, or fails only by what may be excused.

use devgate_model::check::{Check, CheckRun};
use devgate_model::finding::Rule;

use super::looks::{self, Look};
use super::ruling::Ruling;
use super::{baseline, failures, judge};
use crate::flow::{Flow, all};
use crate::output::Checked;
use crate::run::Run;
use crate::step::{Blindfold, PrePush};
use crate::verdict::{Gate, Verdict};

pub fn head_runs(run: &Run) -> Flow<Vec<(&Check, &Checked)>> {
    baseline::runs(run)?;
    all(run.settings.checks().iter().map(|check| Ok((check, looks::latest(run, check)?))))
}

/// The commit hooks, all checks but the tests, and the test files that are most likely to fail.
pub fn fast(run: &Run) -> Flow<Verdict> {
    let mut verdict = Verdict::new(Gate::Validate);
    if let Some(edited) = run.rejected_head() {
        verdict.block(Rule::CommitRefused, "the commit was refused").output =
            edited.rejected.clone();
        return Ok(verdict);
    }
    super::ignored::judge(run, &mut verdict)?;
    let (tests, others): (Vec<_>, Vec<_>) =
        run.settings.checks().iter().partition(|it| it.is_test());
    verdict.absorb(all(others.into_iter().map(|check| judge::check(run, check)))?);
    if !verdict.failed() {
        let early = all(tests.into_iter().map(|check| likely_failures(run, check)))?;
        verdict.absorb(early.into_iter().filter(Verdict::failed));
    }
    Ok(verdict)
}

/// A narrow run can fail the change's own tests. Any other failure in it calls for the whole check.
fn likely_failures(run: &Run, check: &Check) -> Flow<Verdict> {
    let mut verdict = Verdict::new(Gate::Validate);
    let Some(checked) = looks::narrow(run, check)? else { return Ok(verdict) };
    let fresh = failures::fresh_in_narrow_run(run, check)?;
    if !fresh.is_empty() && looks::idle_fixes(run) == 0 {
        failures::block(&fresh, &mut verdict);
        return Ok(verdict);
    }
    let failed = failures::gather(run, check, &[Look { checked, is_disturbed: false }])?;
    let is_new = |it: &failures::Failed| {
        !matches!(it.facts.ruling(), Ruling::Old | Ruling::Known | Ruling::Unjudged)
    };
    if failed.iter().any(is_new) { judge::check(run, check) } else { Ok(verdict) }
}

pub fn verdict(run: &Run) -> Flow<Verdict> {
    let mut verdict = fast(run)?;
    if verdict.failed() && !run.is_check() {
        return Ok(verdict);
    }
    let tests = run.settings.checks().iter().filter(|check| check.is_test());
    verdict.absorb(all(tests.clone().map(|check| judge::check(run, check)))?);
    for check in tests {
        let head = &looks::latest(run, check)?.run;
        if is_unseen_pass(check, head) && *run.need(Blindfold { check: check.clone() })? {
            let message = format!(
                "`{}` passes even with the code made unreadable, so it does not test this commit",
                check.run
            );
            verdict.doubt(Rule::CheckBlind, message);
        }
    }
    if let Some(Some(output)) = run.peek(&PrePush { at: run.head().clone() }) {
        verdict.block(Rule::PushRefused, "the pre-push hook refused the commit").output =
            Some(output.clone());
    }
    super::unrun::judge(run, &mut verdict)?;
    match &run.settings.checks {
        None => {
            let lacking = run.settings.left_out.iter().find(|it| it.ends_with("is not installed"));
            let remedy = lacking.map_or_else(
                || "Name one under `[checks]` in devgate.toml".to_owned(),
                |step| format!("Left out: {step}"),
            );
            verdict.doubt(
                Rule::NoChecks,
                format!("no check is set or detected on the base. {remedy}"),
            );
        }
        Some(checks) if checks.is_empty() && verdict.findings.is_empty() => {
            return Ok(Verdict::skipped(Gate::Validate, "the settings name no checks, on purpose"));
        }
        Some(_) => {}
    }
    Ok(verdict)
}

/// A pass with no test ids could come from other files. `true` plainly claims to test nothing.
fn is_unseen_pass(check: &Check, head: &CheckRun) -> bool {
    head.exit.success()
        && head.tests.is_none()
        && !matches!(check.run.trim(), "true" | ":" | "exit 0")
}
