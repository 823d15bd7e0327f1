//! The pull request's words. Whatever an agent, an issue or a user wrote is made inert here.

mod evidence;
mod published;
mod template;

use devgate_formats::{conventions, exception, splice, test_plan};
use devgate_model::inert::{code_span, inert, inert_title};
use devgate_model::text::clip;

pub use self::evidence::{evidence, missing_answers};
pub use self::published::{disagreements, recovered_brief, vouches_for};
pub use self::template::TEMPLATE_PATHS;
use crate::gates::{self, proof};
use crate::run::Run;
use crate::step::{Begin, EditJob};
use crate::verdict::{End, Outcome};

pub const APPROVAL_NEEDED: &str =
    "The evidence policy asks for approval by someone other than the author; that is still needed.";
const LONGEST_SECTION: usize = 6_000;
const MOST_FILES: usize = 30;

pub fn title(run: &Run) -> String {
    let Some(brief) = run.brief() else { return String::new() };
    let conventions = run.peek(&Begin {}).and_then(|begun| begun.conventions.as_ref());
    conventions::pr_title(
        brief.kind,
        None,
        &inert_title(&brief.title),
        run.issue().map(|issue| issue.id.as_str()),
        conventions,
    )
}

/// What the agent last said of the change as a whole. Each job that edits it says that anew.
pub fn account(run: &Run) -> Option<String> {
    let mut parts = Vec::new();
    for (job, edited) in run.edits().filter(|(_, edited)| !edited.work.summary.trim().is_empty()) {
        let is_news = !edited.files.is_empty() && !edited.work.blocked;
        match job {
            EditJob::Implement | EditJob::Phase(_) | EditJob::Part(_) => {}
            job if is_news && job.restates_change() => parts.clear(),
            _ => continue,
        }
        parts.push(edited.work.summary.trim());
    }
    (!parts.is_empty()).then(|| parts.join("\n\n"))
}

/// The body of a new pull request, inside the repository's template if it has one.
pub fn body(run: &Run, repository_template: Option<&str>) -> String {
    let mut sections = prose(run);
    sections.retain(|(_, text)| !text.trim().is_empty());
    let prose = template::fill(repository_template.unwrap_or_default(), &sections);
    let evidence = evidence(run).map(|evidence| splice::EVIDENCE.wrap(&evidence));
    let evidence = evidence.or_else(|| missing_answers(run, ""));
    let parts = [prose].into_iter().chain(evidence).chain(missing_sections(run, ""));
    parts.collect::<Vec<_>>().join("\n\n") + "\n"
}

/// The issue link, test plan and exceptions, as far as `body` lacks them.
pub fn missing_sections(run: &Run, body: &str) -> Vec<String> {
    let lacks = |wanted: &str| !body.lines().any(|line| Some(line.trim()) == wanted.lines().next());
    let link = run.issue().map(|issue| &issue.link_line).filter(|link| lacks(link));
    let plan = run.brief().map(|brief| &brief.test_plan).filter(|lines| !lines.is_empty());
    let sections = [
        link.map(|link| format!("## Related Issues\n\n{link}")),
        plan.map(|lines| test_plan::block(lines)).filter(|block| lacks(block)),
        exception::section(&run.exceptions()).filter(|section| lacks(section)),
    ];
    sections.into_iter().flatten().collect()
}

/// Unless the run is ready, a notice goes first, where nobody can miss it.
pub fn with_draft_notice(body: &str, end: &End) -> Result<String, splice::Malformed> {
    let body = splice::DRAFT.remove(body)?;
    if end.outcome == Outcome::Ready {
        return Ok(body);
    }
    let why = inert(&clip(end.message.lines().next().unwrap_or_default(), 1_000));
    let notice = format!("**Not ready: devgate ended `{}`.** {why}", end.outcome);
    Ok(format!("{}\n\n{body}", splice::DRAFT.wrap(&notice)))
}

fn prose(run: &Run) -> Vec<(&'static str, String)> {
    let guidance =
        run.opening.request.plan.as_ref().map(|plan| plan.guidance.clone()).unwrap_or_default();
    let or = |planned: &str, derived: String| match planned.trim() {
        "" => derived,
        planned => inert(&clip(planned, LONGEST_SECTION)),
    };
    let joined = |texts: Vec<&str>| inert(&clip(&texts.join("\n\n"), LONGEST_SECTION));
    let is_first_hand =
        |job: &EditJob| matches!(job, EditJob::Implement | EditJob::Phase(_) | EditJob::Part(_));
    let summaries: Vec<&str> = run
        .edits()
        .filter(|(job, _)| is_first_hand(job))
        .map(|(_, edited)| edited.work.summary.as_str())
        .collect();
    let summary = if summaries.is_empty() {
        run.brief().map(|brief| brief.title.as_str()).into_iter().collect()
    } else {
        summaries
    };
    let breaking: Vec<&str> = run
        .edits()
        .filter_map(|(_, edited)| edited.work.breaking.as_deref())
        .filter(|text| !text.trim().is_empty())
        .collect();
    let reviews = run
        .edits()
        .filter(|(job, _)| **job == EditJob::Scrutinize)
        .flat_map(|(_, edited)| &edited.work.remarks);
    let remarks =
        bullets(reviews.map(|remark| inert(&devgate_model::text::one_line(&remark.message, 400))));
    vec![
        ("Summary", or(&guidance.problem, joined(summary))),
        ("Changes", or(&guidance.key_changes, changes(run))),
        (
            "Breaking Changes",
            or(
                &guidance.breaking_changes,
                if breaking.is_empty() { "None".to_owned() } else { joined(breaking) },
            ),
        ),
        (
            "Reviewer Focus Areas",
            or(
                &guidance.reviewer_focus,
                if remarks.is_empty() {
                    remarks
                } else {
                    format!("The self-review raised:\n\n{remarks}")
                },
            ),
        ),
        ("Testing", testing(run)),
    ]
}

fn changes(run: &Run) -> String {
    let files = gates::inspection(run).map(|change| change.files.as_slice()).unwrap_or_default();
    let more =
        (files.len() > MOST_FILES).then(|| format!("and {} more files", files.len() - MOST_FILES));
    bullets(files.iter().take(MOST_FILES).map(|file| code_span(file)).chain(more))
}

fn testing(run: &Run) -> String {
    let tests = proof::experiment(run).map_or(0, |found| found.proofs.len());
    let tests = if tests == 0 { String::new() } else { format!("New or edited tests: {tests}. ") };
    let Some(brief) = run.brief().filter(|brief| !brief.criteria.is_empty()) else {
        return tests + "The request states no acceptance criteria, so there is no test plan.";
    };
    let listed = (1..).zip(&brief.criteria).take(MOST_FILES);
    let listed = bullets(listed.map(|(number, text)| {
        format!("AC-{number}: {}", inert(&devgate_model::text::one_line(text, 300)))
    }));
    let gaps: String = brief.gaps().iter().map(|gap| format!("\n\n{gap}")).collect();
    format!("{tests}The acceptance criteria:\n\n{listed}{gaps}")
}

fn bullets(items: impl Iterator<Item = String>) -> String {
    items.map(|item| format!("- {item}")).collect::<Vec<_>>().join("\n")
}
