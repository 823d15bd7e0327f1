//! From a request to a branch, a brief and a baseline. Questions that need no plan come first,
//! so that stopping costs nothing.

use super::{ask, red_base, steer};
use crate::brief::Brief;
use crate::flow::{Flow, both, stop};
use crate::gates::baseline;
use crate::opening::Mode;
use crate::question::{Choice, Question, Topic};
use crate::run::Run;
use crate::step::{Begin, FileIssue};
use crate::verdict::{End, Outcome, Reason};

pub fn settle(run: &Run) -> Flow<()> {
    let opening = &run.opening;
    if let Some(unpushed) = &opening.base.unpushed {
        let question = Question { topic: Topic::Unpushed, subjects: unpushed.commits.clone() };
        if ask(run, question)?.choice == Choice::Exclude && opening.base.published.is_none() {
            let message = "The remote has no commit to start from, so yours cannot be left out. \
                           Push a base, and run devgate again.";
            return stop(End::new(Outcome::Blocked, Reason::Question(Topic::Unpushed), message));
        }
    }
    super::survey::find_tests(run)?;
    if run.settings.checks.is_none() {
        ask(run, Question::about(Topic::NoChecks))?;
    }
    let strict = opening.requires_evidence() && !matches!(opening.mode, Mode::Follow(_));
    // Setup is what asks for an issue, and work on an existing branch has none.
    let lacks_issue = strict && opening.branch.is_none() && opening.request.issue.is_none();
    let excused = run.answers(Topic::TicketLink).next().is_some();
    if lacks_issue && !opening.has_tracker {
        ask(run, Question::about(Topic::TicketLink))?;
    }
    super::world::settle(run)?;
    let (brief, _) = both(brief(run), baseline::runs(run))?;
    red_base::settle(run)?;
    if lacks_issue && opening.has_tracker && !excused {
        run.need(FileIssue {})?;
        if run.issue().is_none() {
            ask(run, Question::about(Topic::TicketLink))?;
        }
    }
    run.need(Begin {})?;
    if strict && brief.test_plan.is_empty() {
        ask(run, Question::about(Topic::TestPlan))?;
    }
    Ok(())
}

pub fn brief(run: &Run) -> Flow<&Brief> {
    steer::agreed_brief(run)
}
