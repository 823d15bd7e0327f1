//! What was asked, and what changed as of the last commit.

use devgate_formats::plan::Guidance;
use devgate_formats::settings::Provider;
use devgate_model::change::FileChange;
use devgate_model::forge::ForgeKind;

use super::markdown::{Room, code, line, paragraphs, prose, quote, titled};
use super::risks::Lines;
use super::words::count;
use crate::opening::{Amendment, Mode};
use crate::question::{Choice, Topic};
use crate::run::Run;
use crate::step::EditJob;

/// What a plan document wants said. An amendment may have made it untrue.
pub fn guidance(run: &Run) -> Guidance {
    let plan = run.opening.request.plan.as_ref().filter(|_| run.amendments().is_empty());
    plan.map(|plan| plan.guidance.clone()).unwrap_or_default()
}

/// `None` when the run was given no request of its own.
pub fn request(run: &Run) -> Option<String> {
    let request = &run.opening.request;
    let (source, text) = match (&request.plan, &request.issue) {
        (Some(plan), _) => {
            let said = [&plan.guidance.problem, &plan.problem, &plan.title];
            ("The plan asks", said.into_iter().find(|text| !text.trim().is_empty())?.clone())
        }
        _ if !request.text.trim().is_empty() => ("The request", request.text.clone()),
        (None, Some(issue)) if is_as_open_as_the_pr(run) => {
            ("The issue asks", format!("{}\n\n{}", issue.title, issue.body))
        }
        (None, Some(issue)) => ("The issue asks", issue.title.clone()),
        (None, None) => return None,
    };
    Some(format!("{source}:\n\n{}", quote(&text)))
}

/// Another tracker, or a confidential issue on GitLab, may have fewer readers than the repository.
fn is_as_open_as_the_pr(run: &Run) -> bool {
    let forge = run.opening.remote.as_ref().and_then(|remote| remote.forge.as_ref());
    run.opening.devflow.as_ref().is_some_and(|devflow| devflow.settings.tracker == Provider::Github)
        && forge.is_some_and(|forge| forge.kind != ForgeKind::Gitlab)
}

pub fn criteria(run: &Run, room: Room) -> String {
    let Some(brief) = run.brief() else { return String::new() };
    let criteria = match room.numbered(brief.criteria.iter().map(|text| line(text))) {
        none if none.is_empty() => "The request gives no criteria to test it by.".to_owned(),
        listed => titled("Done when (the criteria)", listed),
    };
    let was_assumed = run.answers(Topic::Clarify).any(|(question, answer)| {
        answer.choice == Choice::Assume && question.subjects == brief.questions
    });
    let open = brief.questions.iter().filter(|_| was_assumed);
    let open =
        open.map(|question| format!("The author left this to the agent: {}", line(question)));
    let assumed = brief.assumptions.iter().map(|text| line(text)).chain(open);
    paragraphs([
        titled("The author then added", room.bullets(run.amendments().iter().map(amendment))),
        criteria,
        titled("Assumed, since the request does not say", room.bullets(assumed)),
    ])
}

fn amendment(Amendment { text, questions }: &Amendment) -> String {
    let text = prose(text).replace('\n', "\n  ");
    if questions.is_empty() {
        text
    } else {
        format!("Asked \"{}\", they answered:\n  {text}", line(&questions.join(" ")))
    }
}

/// What the agent last said of the change as a whole. Each job that edits it says that anew.
pub fn account(run: &Run) -> Option<String> {
    let mut parts = Vec::new();
    for (job, edited) in run.edits().filter(|(_, edited)| !edited.work.summary.trim().is_empty()) {
        let is_news = !edited.files.is_empty() && !edited.work.blocked;
        match job {
            EditJob::Implement | EditJob::Phase(_) | EditJob::Part(_) if !edited.work.blocked => {}
            job if is_news && job.restates_change() => parts.clear(),
            _ => continue,
        }
        parts.push(edited.work.summary.trim());
    }
    (!parts.is_empty()).then(|| parts.join("\n\n"))
}

/// The commits are listed when not all of them are the work that the agent's account is of.
pub fn files(run: &Run, changes: &[FileChange], subjects: &[String], room: Room) -> String {
    let is_all_told = run.opening.mode == Mode::Implement
        && run.users_head() == run.base()
        && run.pushes().all(|pushed| run.has_been_at(pushed));
    let commits = subjects.iter().filter(|_| !is_all_told).map(|subject| line(subject));
    let as_of = format!("{} changed, as of {}", count(changes.len(), "file"), run.head().short());
    paragraphs([
        titled("Commits", room.bullets(commits)),
        titled(&as_of, room.bullets(changes.iter().map(file))),
    ])
}

fn file(change: &FileChange) -> String {
    let Lines { added, removed } = Lines::of(change);
    let how = match (&change.old, &change.new) {
        (None, _) => "new".to_owned(),
        (_, None) => "deleted".to_owned(),
        (Some(old), Some(new)) if old.path != new.path => format!("was {}", code(&old.path)),
        _ => String::new(),
    };
    let size =
        (added.len() + removed.len() > 0).then(|| format!("+{} −{}", added.len(), removed.len()));
    let facts: Vec<String> = [how].into_iter().chain(size).filter(|it| !it.is_empty()).collect();
    if facts.is_empty() {
        code(change.path())
    } else {
        format!("{} ({})", code(change.path()), facts.join(", "))
    }
}

/// `None` when nobody has declared any.
pub fn breaking(run: &Run) -> Option<String> {
    let mut declared = Vec::new();
    for (job, edited) in run.edits() {
        if let Some(text) = edited.work.breaking.as_ref().filter(|text| !text.trim().is_empty()) {
            if job.restates_change() {
                declared.clear();
            }
            declared.push(text.as_str());
        }
    }
    (!declared.is_empty()).then(|| prose(&declared.join("\n\n")))
}
