//! `validate`: every check exits 0, or fails only as it did on the base.

use devgate_model::check::{Check, CheckRun};
use devgate_model::finding::Rule;
use devgate_model::text::clip;

use super::{inspection, test_runs};
use crate::flow::{Flow, all};
use crate::output::Checked;
use crate::question::Topic;
use crate::run::Run;
use crate::step::{Baseline, Blindfold, PrePush, RunCheck};
use crate::verdict::{Finding, Gate, Verdict};

const LONGEST_PATCH: usize = 8_000;

pub fn baseline_step(run: &Run) -> Baseline {
    let settings = &run.settings;
    Baseline {
        at: run.base().clone(),
        setup: settings.setup.clone(),
        checks: settings.checks().to_vec(),
    }
}

pub fn baseline(run: &Run) -> Flow<Vec<(&Check, &Checked)>> {
    Ok(run.settings.checks().iter().zip(&run.need(baseline_step(run))?.runs).collect())
}

pub fn base_run<'a>(run: &'a Run, check: &Check) -> Flow<Option<&'a Checked>> {
    Ok(baseline(run)?.into_iter().find(|(known, _)| *known == check).map(|(_, checked)| checked))
}

pub fn head_runs(run: &Run) -> Flow<Vec<(&Check, &Checked)>> {
    runs(run, |_| true)
}

fn runs(run: &Run, wanted: fn(&Check) -> bool) -> Flow<Vec<(&Check, &Checked)>> {
    baseline(run)?;
    let checks = run.settings.checks().iter().filter(|check| wanted(check));
    all(checks.map(|check| {
        Ok((check, run.need(RunCheck { check: check.clone(), at: run.head().clone() })?))
    }))
}

/// The checks that fail on the base in a way that cannot be told from a new failure.
pub fn red_without_ids(run: &Run) -> Flow<Vec<(&Check, &Checked)>> {
    Ok(baseline(run)?.into_iter().filter(|(_, base)| is_red_without_ids(&base.run)).collect())
}

/// Such a failure is often the machine's, so until it is accepted, `resume` looks at it again.
pub fn has_unaccepted_red_base(run: &Run) -> bool {
    run.answers(Topic::RedBaseline).next().is_none()
        && red_without_ids(run).is_ok_and(|red| !red.is_empty())
}

pub fn is_red_without_ids(run: &CheckRun) -> bool {
    // Some runners exit non-zero only to say that there are no tests yet.
    let explained = |tests: &devgate_model::check::TestRun| {
        tests.failures().next().is_some() || tests.complete && tests.results.is_empty()
    };
    !run.exit.success() && !run.tests.as_ref().is_some_and(explained)
}

/// All checks but the tests, and the commit hooks.
pub fn fast(run: &Run) -> Flow<Verdict> {
    let mut verdict = Verdict::new(Gate::Validate);
    if let Some(edited) = run.rejected_head() {
        verdict.block(Rule::CommitRefused, "the commit was refused").output =
            edited.rejected.clone();
        return Ok(verdict);
    }
    for (check, head) in runs(run, |check| !check.is_test())? {
        judge(run, check, head, &mut verdict)?;
    }
    Ok(verdict)
}

pub fn verdict(run: &Run) -> Flow<Verdict> {
    let mut verdict = fast(run)?;
    if verdict.failed() && !run.is_check() {
        return Ok(verdict);
    }
    for (check, head) in runs(run, Check::is_test)? {
        judge(run, check, head, &mut verdict)?;
        if is_unseen_pass(check, &head.run) && *run.need(Blindfold { check: check.clone() })? {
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
    if run.answers(Topic::RedBaseline).next().is_some() && !red_without_ids(run)?.is_empty() {
        verdict.doubt(Rule::RedBaseline, "a check fails on the base without naming a test");
    }
    match &run.settings.checks {
        None => {
            verdict.doubt(Rule::NoChecks, "no check is set or detected");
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

/// Holds one check's run on the head against `verdict`.
pub(super) fn judge(run: &Run, check: &Check, head: &Checked, verdict: &mut Verdict) -> Flow<()> {
    let base = base_run(run, check)?;
    let command = format!("`{}`", check.run);
    let first = verdict.findings.len();
    let base_ran_tests =
        base.and_then(|base| base.run.tests.as_ref()).is_some_and(|tests| tests.ran_any());
    if let Some(foreign) = &head.run.foreign_code {
        verdict.doubt(
            Rule::ForeignCode,
            format!("{command} ran code from outside the commit: {foreign}"),
        );
    }
    if let Some(exit) = head.failed_setup {
        verdict
            .block(Rule::SetupFailed, format!("`setup` failed ({exit}), so {command} did not run"));
    } else if head.run.failures().next().is_some() {
        test_runs::judge_failures(
            run,
            inspection(run)?,
            check,
            (base.map(|base| &base.run), &head.run),
            verdict,
        );
    } else if head.run.exit.success()
        || head.run.tests.as_ref().is_some_and(|t| t.complete && t.results.is_empty())
    {
        test_runs::judge_pass(
            check,
            (base.map(|base| &base.run), &head.run),
            base_ran_tests,
            verdict,
        );
    } else if base
        .is_some_and(|base| is_red_without_ids(&base.run) && base.run.exit == head.run.exit)
    {
        verdict.doubt(
            Rule::RedBaseline,
            format!("{command} fails ({}), as it does on the base", head.run.exit),
        );
    } else {
        verdict.block(Rule::CheckFailed, format!("{command} failed ({})", head.run.exit));
    }
    if let Some(finding) = verdict.findings[first..].iter_mut().find(|finding| is_blocking(finding))
    {
        (finding.output, finding.log) = (Some(head.run.output.clone()), Some(head.run.log.clone()));
    }
    if !head.rewrites.is_empty() {
        let message =
            format!("{command} rewrites tracked files, so it did not judge the commit as it is");
        let finding = match base.is_some_and(|base| !base.rewrites.is_empty()) {
            true => verdict.doubt(Rule::CheckRewrites, message),
            false => verdict.block(Rule::CheckRewrites, message),
        };
        finding.output = Some(clip(&head.rewrites, LONGEST_PATCH).into_owned());
    }
    Ok(())
}

fn is_blocking(finding: &Finding) -> bool {
    finding.severity == crate::verdict::Severity::Block
}
