//! The mark beside a finished step. A tick is only for what was seen to go well.

use console::{StyledObject, style};
use devgate_core::gates::scrutinize;
use devgate_core::job::TrialOutcome;
use devgate_core::run::Run;
use devgate_core::step::{EditJob, Step};
use devgate_core::verdict::Severity;
use devgate_model::forge::CiStatus;
use devgate_model::strength::Measurement;

pub fn of(run: &Run, step: &Step, is_well: bool) -> StyledObject<&'static str> {
    match is_well.then(|| has_passed(run, step)) {
        Some(Some(true)) => style("✓").green(),
        Some(None) => style("-").dim(),
        Some(Some(false)) | None => style("✗").red(),
    }
}

/// `None` for a step that ended without showing anything either way.
fn has_passed(run: &Run, step: &Step) -> Option<bool> {
    match step {
        Step::Try(step) => {
            let report = run.peek(step)?;
            let worst = report.results.iter().map(|trial| trial.outcome).max();
            let blocks = report.findings.iter().flatten().any(|it| it.severity == Severity::Block);
            let claims = report.counterexamples.iter().flatten().next().is_some();
            match worst {
                _ if blocks => Some(false),
                Some(TrialOutcome::Fail) => Some(false),
                Some(TrialOutcome::Pass) if !claims => Some(true),
                _ => None,
            }
        }
        Step::Edit(edit) if edit.job == EditJob::Scrutinize => {
            Some(!scrutinize::left_by_review(run).any(scrutinize::is_grave))
        }
        Step::Evaluate(step) => Some(!run.peek(step)?.findings.iter().any(scrutinize::is_grave)),
        Step::RunCheck(step) => {
            run.peek(step)?.run.tests.as_ref().is_none_or(|it| it.ran_any()).then_some(true)
        }
        Step::Prove(step) => run.peek(step)?.proofs.iter().any(|test| test.counts).then_some(true),
        Step::Mutate(step) => match run.peek(step)? {
            Measurement::Measured { strength, .. } => {
                (strength.complete && !strength.has_gaps()).then_some(true)
            }
            Measurement::Skipped(_) => None,
        },
        Step::AwaitCi(step) => match run.peek(step)?.status {
            CiStatus::Passing => Some(true),
            CiStatus::Failing => Some(false),
            _ => None,
        },
        _ => Some(true),
    }
}
