//! What a finished step found, in a few words.

use devgate_core::gates::guard;
use devgate_core::job::Alignment;
use devgate_core::output::{Checked, Pushed};
use devgate_core::run::Run;
use devgate_core::step::Step;
use devgate_model::check::TestOutcome;
use devgate_model::finding::Rule;

use super::count;

/// Whether the step went well, and what it found. `None` for bookkeeping that needs no line.
pub fn result_of(run: &Run, step: &Step) -> Option<(bool, String)> {
    let well = |text: String| Some((true, text));
    match step {
        Step::Plan(_) => well(count(run.brief()?.test_plan.len(), "test-plan line")),
        Step::Baseline(step) => {
            let failing =
                run.peek(step)?.runs.iter().filter(|checked| !checked.run.exit.success()).count();
            well(if failing == 0 {
                String::new()
            } else {
                format!("{} failing before the change", count(failing, "check"))
            })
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
        Step::RunCheck(step) => run.peek(step).map(check_result),
        Step::Evaluate(step) => run.peek(step).map(|report| match report.status {
            Alignment::Aligned => (true, "aligned".to_owned()),
            Alignment::Misaligned => (false, "misaligned".to_owned()),
        }),
        Step::Prove(step) => {
            let found = run.peek(step)?;
            let red = found.proofs.iter().filter(|test| test.counts).count();
            let broken = found.findings.iter().filter(|finding| finding.rule == Rule::OldTestFails);
            Some(match (broken.count(), found.proofs.len()) {
                (0, 0) => (true, "no new or edited test".to_owned()),
                (0, all) => {
                    (true, format!("{red} of {} red without the change", count(all, "test")))
                }
                (broken, _) if guard::verdict(run).is_ok_and(|verdict| !verdict.failed()) => (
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
        Step::Push(step) => run
            .peek(step)
            .filter(|pushed| **pushed == Pushed::Done)
            .and(well(step.at.short().to_owned())),
        Step::OpenPr(_) => well(run.pr()?.url.clone()),
        Step::AwaitCi(step) => run
            .peek(step)
            .map(|result| (result.failures.is_empty(), devgate_formats::ci::describe(result))),
        Step::Try(_)
        | Step::Merge(_)
        | Step::Declare(_)
        | Step::Rebuild(_)
        | Step::AnswerReviews(_) => well(String::new()),
        Step::Ask(_)
        | Step::Inspect(_)
        | Step::Blindfold(_)
        | Step::TryOnOldCode(_)
        | Step::PrePush(_)
        | Step::Report(_) => None,
    }
}

fn check_result(Checked { run, .. }: &Checked) -> (bool, String) {
    let tests = run.tests.as_ref().map(|tests| {
        let passed =
            tests.results.iter().filter(|test| test.outcome == TestOutcome::Passed).count();
        match tests.failures().count() {
            0 => format!("{passed} passed"),
            failed => format!("{failed} failed, {passed} passed"),
        }
    });
    (run.exit.success(), tests.unwrap_or_else(|| run.exit.to_string()))
}
