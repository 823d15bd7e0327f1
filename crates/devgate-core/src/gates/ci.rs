//! `ci`: the forge's checks pass on the pushed commit.

use devgate_formats::ci::describe;
use devgate_model::finding::Rule;
use devgate_model::forge::{CiFailure, CiResult, CiState, CiStatus};

use crate::flow::{Flow, Halt};
use crate::run::Run;
use crate::step::{AwaitCi, OpenPr};
use crate::verdict::{Gate, Verdict};

pub fn verdict(run: &Run) -> Flow<Verdict> {
    let at = run.head().clone();
    if run.pr().is_none() {
        run.peek(&OpenPr { at }).ok_or(Halt::Need(Vec::new()))?;
        return Ok(Verdict::skipped(Gate::Ci, "NO_PR: the local forge has no CI"));
    }
    let result = run.need(AwaitCi { at })?;
    let mut verdict = Verdict::new(Gate::Ci);
    let said = format!("{}: {}", result.status, describe(result));
    match result.status {
        CiStatus::Passing => {}
        CiStatus::NoCi => return Ok(Verdict::skipped(Gate::Ci, said)),
        CiStatus::Failing if !result.failures.is_empty() => {
            // What has really failed comes first, and so gives the reason.
            let (cancelled, failed): (Vec<_>, Vec<_>) =
                result.failures.iter().partition(|failure| was_cancelled(result, failure));
            for CiFailure { name, log, fails_on_base, .. } in failed {
                let finding = if *fails_on_base {
                    // No fix of this change would mend it, and it may hide a failure of its own.
                    let message = format!("the CI check {name} fails, as it does on the base");
                    verdict.doubt(Rule::CiFailedBefore, message)
                } else {
                    verdict.block(Rule::CiFailed, format!("the CI check {name} fails"))
                };
                finding.output = Some(log.clone());
            }
            for CiFailure { name, .. } in cancelled {
                let message = format!("the CI check {name} was cancelled; run it again");
                verdict.doubt(Rule::CiUnsettled, message);
            }
        }
        CiStatus::Failing => {
            verdict.block(Rule::CiFailed, said);
        }
        // A pull request was opened, so one that is gone is a doubt.
        CiStatus::Pending | CiStatus::Indeterminate | CiStatus::NoPr => {
            verdict.doubt(Rule::CiUnsettled, said);
        }
    }
    Ok(verdict)
}

fn was_cancelled(result: &CiResult, failure: &CiFailure) -> bool {
    let has = |state| result.checks.iter().any(|it| it.name == failure.name && it.state == state);
    has(CiState::Cancelled) && !has(CiState::Failed)
}
