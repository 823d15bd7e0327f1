//! What to look at first, each with its file and line.

use devgate_model::change::FileChange;
use devgate_model::finding::{Effect, GuardFinding, Rule};
use devgate_model::strength::Strength;

use super::markdown::{Room, before_and_after, code, line, paragraphs, place, sentence, titled};
use super::risks::{self, Kind, Risk};
use super::words::without_codes;
use crate::counterexample::{self, Example, Standing};
use crate::gates::guard::{self, Excuse};
use crate::gates::{self, scrutinize, strength};
use crate::run::Run;
use crate::step::EditJob;
use crate::verdict::{Gate, Severity, Status};

/// New definitions are many in a new feature, and the least likely to harm anyone.
const MOST_NEW_API: usize = 3;
const MOST_UNTESTED: usize = 3;
const NOTHING: &str = "devgate's scan of the diff saw no migration, new dependency, or change to \
                       permissions, CI or a public API.";

/// What the gates saw is left out when the publication setting keeps evidence back.
pub fn look_first(run: &Run, changes: &[FileChange], shows_gates: bool, room: Room) -> String {
    let (new_api, graver): (Vec<_>, Vec<_>) =
        risks::find(changes).into_iter().partition(|risk| risk.kind == Kind::ApiAdded);
    let mut items: Vec<String> = graver.iter().map(risk).collect();
    items.extend(new_api.iter().take(MOST_NEW_API).map(risk));
    if new_api.len() > MOST_NEW_API {
        items.push(format!("And {} more new public definitions.", new_api.len() - MOST_NEW_API));
    }
    let nothing = if items.is_empty() { NOTHING } else { "" };
    if shows_gates {
        items
            .extend(guard::findings(run).unwrap_or_default().iter().map(|it| test_change(run, it)));
        items.extend(untested(run));
        items.extend(from_adding_tests(run));
        items.extend(remarks(run, Gate::Evaluate, Rule::Review, "The agent that judged the diff"));
        items.extend(remarks(run, Gate::Qa, Rule::Scenario, "The testing agent"));
    }
    let mut conflicted: Vec<String> = run.conflicted_files().map(|file| code(file)).collect();
    conflicted.sort();
    conflicted.dedup();
    if !conflicted.is_empty() {
        items.push(format!("**An agent settled merge conflicts** in {}.", conflicted.join(", ")));
    }
    let examples = counterexample::known(run);
    let intended = examples.iter().filter(|it| shows_gates && it.standing == Standing::Intended);
    let intended = paragraphs(intended.map(Example::markdown).take(room.0));
    paragraphs([
        room.bullets(items),
        titled("Behaviour that changes on purpose:", intended),
        nothing.to_owned(),
    ])
}

pub fn may_break(changes: &[FileChange]) -> bool {
    risks::find(changes).iter().any(|it| matches!(it.kind, Kind::ApiChanged | Kind::LossyMigration))
}

fn risk(Risk { kind, file, line, source }: &Risk) -> String {
    let source = if source.is_empty() { String::new() } else { format!(" {}", code(source)) };
    format!("**{kind}**{source} at {}", place(file, Some(*line)))
}

fn test_change(run: &Run, found: &GuardFinding) -> String {
    let label = match (guard::effect(found, false), found.rule) {
        (_, Rule::NotAnalysed) => "Not checked for weakened tests",
        (_, Rule::SuppressionAdded) => "A linter or type checker is told to overlook code",
        (Effect::Declare, _) => "Changed behaviour: an existing test changes",
        (Effect::Ask, _) => "Weaker tests or checks",
        (Effect::Note, _) => "Tests or checks changed",
    };
    let at = match found.file.as_str() {
        "" => String::new(),
        file => format!(" at {}", place(file, found.line)),
    };
    let excuse = guard::excuse(run, found).ok().flatten().map(|excuse| why(run, excuse));
    let pair = before_and_after(found.old.as_deref(), found.new.as_deref());
    let said = sentence(&line(&guard::message(run, found)));
    format!("**{label}**{at}. {said}{}{pair}", excuse.unwrap_or_default())
}

fn why(run: &Run, excuse: Excuse) -> String {
    let Excuse::Declared(entry) = excuse else {
        return format!(" This was {}", sentence(&line(&excuse.to_string())));
    };
    let agrees = gates::verdict(run, Gate::Evaluate).is_ok_and(|it| it.status == Status::Pass);
    let judge = if agrees { "agreed" } else { "has not agreed" };
    let reason = sentence(&line(&entry.why));
    format!(
        " The coding agent's reason: {reason} A second agent {judge} that criterion {} needs it.",
        entry.ac
    )
}

fn untested(run: &Run) -> Vec<String> {
    let places = strength::measured(run).map(Strength::places).unwrap_or_default();
    let shown = places.iter().take(MOST_UNTESTED).map(|it| {
        format!("**Untested** at {}: {}", place(&it.file, Some(it.line)), line(&it.text))
    });
    shown.collect()
}

/// That job may not edit code, so a fault that it meets is only in its summary.
fn from_adding_tests(run: &Run) -> Option<String> {
    let mut jobs = run.edits();
    let (_, edited) =
        jobs.find(|(job, _)| matches!(job, EditJob::Fix { gate: Gate::Strength, .. }))?;
    let summary = Some(line(&without_codes(&edited.work.summary))).filter(|it| !it.is_empty())?;
    Some(format!("**The agent that added tests for untested lines says:** {summary}"))
}

fn remarks(run: &Run, gate: Gate, rule: Rule, who: &str) -> Vec<String> {
    let findings = gates::verdict(run, gate).map_or(Vec::new(), |verdict| verdict.findings);
    let notes = findings.iter().filter(|it| it.rule == rule && it.severity == Severity::Note);
    notes
        .map(|note| format!("**{who} remarks:** {}", line(&without_codes(&note.message))))
        .collect()
}

/// `None` when this run made no review.
pub fn review(run: &Run, room: Room) -> Option<String> {
    let remarks = &scrutinize::latest(run)?.work.remarks;
    let findings = scrutinize::verdict(run).ok()?.findings;
    let (mut left, mut fixed, mut unsaid) = (Vec::new(), Vec::new(), Vec::new());
    for (finding, remark) in findings.iter().zip(remarks) {
        let list = match (finding.rule, remark.fixed) {
            (Rule::ReviewFixed, _) => &mut fixed,
            (_, None) if finding.severity == Severity::Note => &mut unsaid,
            _ => &mut left,
        };
        list.push(line(&without_codes(&finding.message)));
    }
    Some(paragraphs([
        titled("An agent's code review found this, and it is not fixed", room.bullets(left)),
        titled("An agent's code review raised", room.bullets(unsaid)),
        titled("An agent's code review found this, and it was fixed", room.bullets(fixed)),
    ]))
}
