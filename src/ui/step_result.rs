//! What a finished step found, in a few words.

use std::collections::HashSet;

use devgate_core::counterexample;
use devgate_core::gates::{baseline, guard};
use devgate_core::job::Alignment;
use devgate_core::output::Pushed;
use devgate_core::run::Run;
use devgate_core::step::{Recheck, RunCheck, Step};
use devgate_model::check::{Check, CheckRun, TestOutcome};
use devgate_model::finding::Rule;
use devgate_model::strength::Measurement;

use super::count;

/// Whether the step went well, and what it found. `None` for bookkeeping that needs no line.
pub fn result_of(run: &Run, step: &Step) -> Option<(bool, String)> {
    let well = |text: String| Some((true, text));
    match step {
        Step::Plan(_) | Step::Revise(_) => {
            well(count(run.brief()?.test_plan.len(), "test-plan line"))
        }
        Step::Baseline(step) => {
            let failing =
                run.peek(step)?.runs.iter().filter(|checked| !checked.run.exit.success()).count();
            Some(match failing {
                0 => (true, String::new()),
                _ => (false, format!("{} failing before the change", count(failing, "check"))),
            })
        }
        Step::TryWorld(step) => {
            well(Vec::from_iter(step.world.services.keys().cloned()).join(", "))
        }
        Step::Begin(_) => well(run.branch()?.to_string()),
        Step::FileIssue(_) => Some((
            run.issue().is_some(),
            run.issue().map(|issue| issue.url.clone()).unwrap_or_default(),
        )),
        Step::Edit(step) => run.peek(step).map(|edited| match edited.files.len() {
            _ if edited.work.blocked => (false, "blocked".to_owned()),
            0 => (true, "no edits".to_owned()),
            files => (edited.rejected.is_none(), count(files, "file")),
        }),
        // One failing run confirms nothing, so only the gate speaks of these.
        Step::RunCheck(RunCheck { check, .. }) | Step::Recheck(Recheck { check, .. })
            if check.name == counterexample::CHECK_NAME =>
        {
            None
        }
        Step::RunCheck(step) => Some(check_result(run, &step.check, &run.peek(step)?.run)),
        Step::Recheck(step) => Some(check_result(run, &step.check, &run.peek(step)?.run)),
        Step::RunFiles(step) => Some(check_result(run, &step.check, &run.peek(step)?.run)),
        Step::Repeat(step) => {
            let failures: usize = run.peek(step)?.iter().sum();
            Some((failures == 0, count(failures, "failure")))
        }
        Step::Evaluate(step) => run.peek(step).map(|report| match report.status {
            Alignment::Aligned => (true, "aligned".to_owned()),
            Alignment::Misaligned => (false, "misaligned".to_owned()),
        }),
        Step::Prove(step) => {
            let found = run.peek(step)?;
            let red = found.proofs.iter().filter(|test| test.counts).count();
            let broken = found.findings.iter().filter(|finding| finding.rule == Rule::OldTestFails);
            let is_meant =
                broken.clone().all(|test| matches!(guard::excuse(run, test), Ok(Some(_))));
            Some(match (broken.count(), found.proofs.len()) {
                (0, 0) => (true, "no new or edited test".to_owned()),
                (0, all) => {
                    (true, format!("{red} of {} red without the change", count(all, "test")))
                }
                (broken, _) if is_meant => (
                    true,
                    format!(
                        "{red} red without the change; {} changed on purpose",
                        count(broken, "old test")
                    ),
                ),
                (broken, _) => {
                    (false, format!("the change breaks {} of the base", count(broken, "test")))
                }
            })
        }
        Step::Mutate(step) => well(match run.peek(step)? {
            Measurement::Measured { strength, .. } => strength.totals(),
            Measurement::Skipped(reason) => format!("skipped: {reason}"),
        }),
        Step::Retract(step) => Some((false, step.why.clone())),
        Step::Push(step) => run
            .peek(step)
            .filter(|pushed| **pushed == Pushed::Done)
            .and(well(step.at.short().to_owned())),
        Step::OpenPr(_) => well(run.pr()?.url.clone()),
        Step::AwaitCi(step) => run
            .peek(step)
            .map(|result| (result.failures.is_empty(), devgate_formats::ci::describe(result))),
        Step::Try(_)
        | Step::Survey(_)
        | Step::Merge(_)
        | Step::Declare(_)
        | Step::Rebuild(_)
        | Step::AnswerReviews(_) => well(String::new()),
        Step::Ask(_)
        | Step::Inspect(_)
        | Step::RunOutside(_)
        | Step::Blindfold(_)
        | Step::TrySettings(_)
        | Step::FindTests(_)
        | Step::TryOnOldCode(_)
        | Step::PrePush(_)
        | Step::Report(_) => None,
    }
}

fn check_result(run: &Run, check: &Check, head: &CheckRun) -> (bool, String) {
    let base = baseline::of(run, check).ok().flatten().map(|base| &base.run);
    let Some(tests) = &head.tests else { return (head.exit.success(), head.exit.to_string()) };
    let passed = tests.results.iter().filter(|test| test.outcome == TestOutcome::Passed).count();
    let old: HashSet<&String> =
        base.into_iter().flat_map(CheckRun::failures).map(|test| &test.id).collect();
    match tests.failures().count() {
        0 => (head.exit.success(), format!("{passed} passed")),
        failed if tests.failures().all(|test| old.contains(&test.id)) => {
            (false, format!("{passed} passed; {failed} failed, and on the base too"))
        }
        failed => (false, format!("{failed} failed, {passed} passed")),
    }
}
