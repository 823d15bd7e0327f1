//! `ci`: the forge's checks pass on the pushed commit.

use devgate_formats::ci::describe;
use devgate_model::finding::Rule;
use devgate_model::forge::CiStatus;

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
            for failure in &result.failures {
                let finding = match failure.fails_on_base {
                    // No fix of this change would mend it, and it may hide a failure of its own.
                    true => verdict.doubt(
                        Rule::CiFailedBefore,
                        format!("the CI check {} fails, as it does on the base", failure.name),
                    ),
                    false => verdict
                        .block(Rule::CiFailed, format!("the CI check {} fails", failure.name)),
                };
                finding.output = Some(failure.log.clone());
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
