//! Do the base's tests still pass on head's code?

use devgate_model::change::Side;
use devgate_model::finding::{GuardFinding, Rule};

use crate::gap::Gap;
use crate::judge::findings::Evidence;
use crate::judge::{Change, replay};
use crate::trial::Trial;
use crate::{Error, Lab};

/// A flake would have to fail this often to cost a needless declaration, and each is a whole run.
pub const FAILURES_BY_EXIT_CODE: usize = 2;

pub async fn run<'a>(
    lab: &mut Lab<'_>,
    change: Change<'a>,
    evidence: &mut Evidence<'a>,
) -> Result<(), Error> {
    let variant = replay::variant(change);
    let touched = replay::touched_files(change, &variant);
    let gap = Gap::new(change.sources, change.analysis, Side::Base);
    let mut trial = Trial::new(lab, &gap, variant.clone());
    for suite in change.suites_with_ids() {
        if let Some(plan) = replay::plan(change, suite, &touched, &variant.old_examples) {
            let observation = trial.observe(&plan).await?;
            evidence.replayed.extend(replay::outcomes(change, &plan, &observation, &gap));
        } else if !suite.has_baseline() && !change.analysis.only_adds_tests {
            let message = format!(
                "`{}` has no results on the base, so its old tests were not replayed",
                suite.check.name
            );
            evidence.dynamic.push(GuardFinding::new(Rule::NotAnalysed, "", None, message));
        }
    }
    evidence.dynamic.extend(replay::findings(change, &evidence.replayed));
    for suite in change.suites_without_ids() {
        let files = change.left_to(suite, touched.iter().map(String::as_str));
        if !files.is_empty() {
            let seen = trial.observe_exit(change, suite, FAILURES_BY_EXIT_CODE).await?;
            evidence.replayed_whole.push(replay::Whole { check: suite.check, files, seen });
        }
    }
    Ok(())
}
