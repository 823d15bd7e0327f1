//! `scrutinize`: a review leaves no grave fault. The gates' own fixes do not call for another.

use devgate_model::finding::Rule;

use crate::flow::{Flow, need};
use crate::job::Remark;
use crate::opening::Mode;
use crate::output::Edited;
use crate::run::Run;
use crate::step::{Edit, EditJob};
use crate::verdict::{Gate, Severity, Status, Verdict};

pub fn verdict(run: &Run) -> Flow<Verdict> {
    let review = latest(run);
    let is_stopped = run.blocked().is_some() && review.is_some_and(|review| review.work.blocked);
    let is_first = review.is_none() && !matches!(run.opening.mode, Mode::Follow(_));
    let is_unfinished = review.is_some_and(|review| review.work.blocked);
    if (is_first || is_unfinished || run.has_unreviewed_commits()) && !is_stopped {
        if run.is_prose() {
            return Ok(Verdict::skipped(Gate::Scrutinize, "only prose changed"));
        }
        let attempt = run.edits().filter(|(job, _)| **job == EditJob::Scrutinize).count();
        return need(Edit { job: EditJob::Scrutinize, attempt });
    }
    let Some(review) = review else {
        return Ok(Verdict::skipped(Gate::Scrutinize, "no commit was added that needs a review"));
    };
    let mut verdict = Verdict::new(Gate::Scrutinize);
    for remark in &review.work.remarks {
        if is_mended(run, review, remark) {
            verdict.note(Rule::ReviewFixed, &remark.message);
        } else if is_grave(remark) || review.work.blocked && remark.severity.is_none() {
            verdict.block(Rule::Review, &remark.message);
        } else {
            verdict.note(Rule::Review, &remark.message);
        }
    }
    if review.work.blocked {
        verdict.status = Status::Fail;
    } else if !review.files.is_empty() && !verdict.failed() {
        verdict.reason = Some(format!("it made corrections, in {}", review.commit.short()));
    }
    Ok(verdict)
}

pub fn latest(run: &Run) -> Option<&Edited> {
    run.edits().rfind(|(job, _)| **job == EditJob::Scrutinize).map(|(_, review)| review)
}

/// The jobs that were to mend what the latest review left.
pub fn fixes(run: &Run) -> impl Iterator<Item = &Edited> {
    let since = run.edits().rev().take_while(|(job, _)| **job != EditJob::Scrutinize);
    since.filter(|(job, _)| job.fixes(Gate::Scrutinize)).map(|(_, fix)| fix)
}

/// What the latest review found and did not mend itself.
pub fn left_by_review(run: &Run) -> impl Iterator<Item = &Remark> {
    latest(run).into_iter().flat_map(|review| {
        review.work.remarks.iter().filter(|remark| !is_mended_by_review(review, remark))
    })
}

pub fn is_grave(remark: &Remark) -> bool {
    remark.severity == Some(Severity::Block)
}

/// A review that edited nothing has fixed nothing, whatever it says.
fn is_mended_by_review(review: &Edited, remark: &Remark) -> bool {
    remark.fixed == Some(true) && !review.files.is_empty()
}

fn is_mended(run: &Run, review: &Edited, remark: &Remark) -> bool {
    is_mended_by_review(review, remark)
        || is_grave(remark) && fixes(run).any(|fix| !fix.files.is_empty() && !fix.work.blocked)
}
