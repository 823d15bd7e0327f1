//! What failed, what was not verified, and what a person let through.

use devgate_formats::test_plan::Method;
use devgate_model::finding::Rule;
use devgate_model::proof::Proof;

use super::markdown::{Room, folded, line, paragraphs, place, sentence, titled};
use super::words::{count, without_codes};
use crate::gates::{self, qa};
use crate::job::TrialOutcome;
use crate::question::{Choice, Topic};
use crate::run::Run;
use crate::verdict::{Finding, Gate, Severity, Status, Verdict};

pub const APPROVAL_NEEDED: &str =
    "The evidence policy asks for approval by someone other than the author; that is still needed.";
const UNHOSTED: &str = "this description was written to a local file, and no CI service was asked";
const MOST_UNFOLDED: usize = 3;

/// What each gate looks at, for a reader who does not know devgate.
pub fn subject(gate: Gate) -> &'static str {
    match gate {
        Gate::Scrutinize => "An agent's code review",
        Gate::Secrets => "The scan of the commits for credentials",
        Gate::Guard => "The check that no old test was weakened",
        Gate::Validate => "The run of the project's own checks",
        Gate::Evaluate => "A second agent's comparison of the diff with the request",
        Gate::Qa => "The trial of the change as a user",
        Gate::Proof => "The check that a new test cannot pass without the change",
        Gate::Strength => "The search for untested lines",
        Gate::Ci => "CI",
    }
}

pub fn all(run: &Run, room: Room) -> String {
    let verdicts = gates::of(run).iter().map(|&gate| (gate, gates::verdict(run, gate).ok()));
    let (mut failed, mut unverified, mut old, mut others) = <[Vec<_>; 4]>::default().into();
    for (gate, verdict) in verdicts {
        let Some(Verdict { status, reason, findings, .. }) = verdict else {
            unverified.push(format!("{} has no result for this commit.", subject(gate)));
            continue;
        };
        if let (Status::Skipped, Some(reason)) = (status, reason) {
            let is_unhosted = gate == Gate::Ci && run.pr().is_none();
            let reason = if is_unhosted { UNHOSTED.to_owned() } else { reason };
            let reason = sentence(&line(&without_codes(&reason)));
            unverified.push(format!("{} did not run: {reason}", subject(gate)));
        }
        for finding in &findings {
            let list: &mut Vec<String> = match finding.rule {
                _ if finding.severity == Severity::Block => &mut failed,
                // These are among the things to look at first.
                _ if finding.effect.is_some() => continue,
                Rule::Review | Rule::ReviewFixed | Rule::Scenario => continue,
                Rule::Unreached | Rule::Survivor => continue,
                Rule::StrengthIncomplete => &mut unverified,
                Rule::FailedBefore => &mut old,
                _ if status == Status::Unknown => &mut unverified,
                _ => &mut others,
            };
            list.push(item(finding));
        }
    }
    unverified.extend(weak_scenarios(run));
    others.extend(circumstances(run).map(str::to_owned));
    paragraphs([
        titled("Failed", room.bullets(failed)),
        titled("Not verified", room.bullets(unverified)),
        titled(
            "Failing already without this change, and so not held against it",
            room.bullets(old),
        ),
        left_out(run, room),
        titled("Decided by a person", room.bullets(answers(run))),
        titled("Also worth knowing", room.bullets(others)),
    ])
}

fn item(finding: &Finding) -> String {
    let file = finding.file.as_ref().filter(|file| !file.is_empty());
    let at = file.map(|file| format!(" ({})", place(file, finding.line))).unwrap_or_default();
    let mut text = without_codes(&finding.message);
    if ["scenario ", "criterion ", "counter-example "].iter().any(|word| text.starts_with(word)) {
        text[..1].make_ascii_uppercase();
    }
    format!("{}{at}", line(&text))
}

fn weak_scenarios(run: &Run) -> Vec<String> {
    let lines = qa::lines(run, qa::OnOldCode::IfKnown).unwrap_or_default();
    let passed = lines.iter().filter(|line| line.outcome == TrialOutcome::Pass);
    let doubts = passed.filter_map(|line| {
        let doubt = match (line.plan.method, line.proof) {
            (Method::Manual, _) => {
                "is manual: it rests on an agent's observation, not on a command"
            }
            (_, Some(Proof::NotRed)) => {
                "passes without the change too, so it does not show its effect"
            }
            _ => return None,
        };
        Some(format!("{} {doubt}.", without_codes(&line.plan.id.to_string()).replacen('s', "S", 1)))
    });
    doubts.collect()
}

fn left_out(run: &Run, room: Room) -> String {
    let steps = &run.settings.left_out;
    let listed = room.bullets(steps.iter().map(|step| line(step)));
    let title = format!("{} of the project's CI that devgate left out", count(steps.len(), "step"));
    if steps.len() > MOST_UNFOLDED { folded(&title, &listed) } else { titled(&title, listed) }
}

fn circumstances(run: &Run) -> impl Iterator<Item = &'static str> {
    let facts = [
        (
            run.opening.checks_differ || run.settings.checks != run.opening.settings.checks,
            "These checks are not the ones that the base commit sets.",
        ),
        (run.reloads > 0, "The settings were read again during the run."),
        (run.opening.requires_evidence(), APPROVAL_NEEDED),
    ];
    facts.into_iter().filter(|(holds, _)| *holds).map(|(_, text)| text)
}

/// Exceptions have a section of their own, and what became part of the request is shown with it.
pub fn answers(run: &Run) -> Vec<String> {
    let shown = run.all_answers().filter_map(|(question, answer)| {
        let deed = match (question.topic, answer.choice) {
            (
                Topic::TicketLink | Topic::TestPlan | Topic::Clarify | Topic::Plan | Topic::Target,
                _,
            ) => return None,
            (Topic::Unpushed, Choice::Include) => {
                "Commits that were not pushed before are included"
            }
            (Topic::Unpushed, _) => "Commits that were not pushed before are left out",
            (Topic::NoChecks, _) => "The change goes ahead with no check to test it",
            (Topic::RedBaseline, _) => "The change goes ahead though checks fail without it",
            (Topic::LocalService, _) => "Tests may use a service on the author's machine",
            (Topic::Guard, _) => "The change may weaken tests or checks",
            (Topic::Proof, _) => "No new test has to fail without the change",
        };
        let why = match answer.reason.as_str() {
            "" => "no reason was given".to_owned(),
            reason => line(reason),
        };
        let (choice, topic) = (answer.choice, question.topic);
        Some(format!(
            "{deed}. They answered `{choice}` to the `{topic}` question: {}",
            sentence(&why)
        ))
    });
    shown.collect()
}
