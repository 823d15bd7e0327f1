//! devgate's own block in the body: what a reviewer wants to know first.

use std::collections::BTreeSet;

use devgate_formats::settings::ReviewPublication;
use devgate_formats::test_plan::Method;
use devgate_model::check::TestOutcome;
use devgate_model::finding::{Effect, GuardFinding};
use devgate_model::ids::Commit;
use devgate_model::inert::{code_span, inert_line};
use devgate_model::proof::Proof;
use devgate_model::text::one_line;

use super::{APPROVAL_NEEDED, bullets};
use crate::gates::guard::{self, Excuse};
use crate::gates::{self, proof, qa, validate};
use crate::job::Role;
use crate::question::Topic;
use crate::run::Run;
use crate::verdict::{Finding, Gate, Severity, Status};

pub(super) const MOST_ROWS: usize = 50;
pub(super) const CHECKS_HEADER: [&str; 3] = ["Check", "Result", "Command"];
pub(super) const TESTS_HEADER: [&str; 3] = ["New or edited test", "Proof", "Without the change"];

type Row = [String; 3];

fn is_off(run: &Run) -> bool {
    let devflow = run.opening.devflow.as_ref();
    devflow.is_some_and(|devflow| devflow.settings.review_publication == ReviewPublication::Off)
}

/// With no evidence block, a person's answers still show: those that `body` lacks.
pub fn missing_answers(run: &Run, body: &str) -> Option<String> {
    let missing = answers(run).filter(|answer| is_off(run) && !body.contains(answer));
    Some(list("Answers on the record", missing.collect())).filter(|list| !list.is_empty())
}

/// `None` when publication is off.
pub fn evidence(run: &Run) -> Option<String> {
    if is_off(run) {
        return None;
    }
    let statuses: Vec<String> = gates::of(run)
        .iter()
        .filter_map(|&gate| Some(standing(gate, gates::verdict(run, gate).ok()?.status)))
        .collect();
    let proofs = test_rows(run);
    let parts = [
        format!(
            "## Evidence\n\n{} against {}: {}.",
            opening_words(run.head()),
            run.base().short(),
            statuses.join(", ")
        ),
        table(CHECKS_HEADER, check_rows(run)),
        table(TESTS_HEADER, proofs),
        list("Declared test changes", test_changes(run)),
        list("Findings", findings(run)),
        list("Also worth knowing", caveats(run)),
        authors(run),
    ];
    Some(parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n"))
}

pub(super) fn opening_words(head: &Commit) -> String {
    format!("devgate checked commit {head}")
}

pub(super) fn standing(gate: Gate, status: Status) -> String {
    format!("{gate} **{status}**")
}

fn code(text: &str) -> String {
    inert_line(&code_span(&one_line(text, 200)))
}

fn words(text: &str) -> String {
    inert_line(&one_line(text, 400))
}

pub(super) fn check_rows(run: &Run) -> Vec<Row> {
    let runs = validate::head_runs(run).unwrap_or_default();
    runs.iter()
        .map(|(check, head)| {
            let results = head.run.tests.iter().flat_map(|tests| &tests.results);
            let passed = results.filter(|test| test.outcome == TestOutcome::Passed).count();
            let count =
                head.run.tests.as_ref().map(|_| format!(" ({passed} passed)")).unwrap_or_default();
            [words(&check.name), head.run.exit.to_string(), code(&check.run) + &count]
        })
        .collect()
}

pub(super) fn test_rows(run: &Run) -> Vec<Row> {
    let mut proofs = proof::experiment(run).map(|found| found.proofs.clone()).unwrap_or_default();
    proofs.sort_by_key(|test| test.proof);
    proofs
        .iter()
        .map(|test| {
            [
                code(&test.id),
                test.proof.to_string(),
                if test.detail.is_empty() { String::new() } else { code(&test.detail) },
            ]
        })
        .collect()
}

pub(super) fn line(cells: [&str; 3]) -> String {
    format!("| {} |", cells.join(" | "))
}

fn table(header: [&str; 3], rows: Vec<Row>) -> String {
    let more = (rows.len() > MOST_ROWS).then(|| format!("\nAnd {} more.", rows.len() - MOST_ROWS));
    let shown = rows.iter().take(MOST_ROWS).map(|row| line(row.each_ref().map(String::as_str)));
    let lines: Vec<String> =
        [line(header), "|---|---|---|".to_owned()].into_iter().chain(shown).chain(more).collect();
    if rows.is_empty() { String::new() } else { lines.join("\n") }
}

fn list(title: &str, items: Vec<String>) -> String {
    let more = (items.len() > MOST_ROWS).then(|| format!("and {} more", items.len() - MOST_ROWS));
    if items.is_empty() {
        String::new()
    } else {
        format!("**{title}**\n\n{}", bullets(items.into_iter().take(MOST_ROWS).chain(more)))
    }
}

fn test_changes(run: &Run) -> Vec<String> {
    let evaluated =
        gates::verdict(run, Gate::Evaluate).is_ok_and(|verdict| verdict.status == Status::Pass);
    let entry = |found: &GuardFinding| {
        let how = match guard::excuse(run, found).ok()?? {
            Excuse::Declared(entry) => {
                let criterion = run.brief()?.criteria.get(entry.ac - 1)?;
                let judge = if evaluated { "accepted by" } else { "not accepted by" };
                words(&format!(
                    "{} For AC-{} ({}), {judge} the evaluate job",
                    entry.why,
                    entry.ac,
                    one_line(criterion, 150)
                ))
            }
            other => words(&other.to_string()),
        };
        let side = |label, text: &Option<String>| {
            text.as_ref().map(|text| format!(" {label} {}.", code(text))).unwrap_or_default()
        };
        let subject = code(found.test.as_ref().unwrap_or(&found.file));
        Some(format!(
            "{subject} ({}): {how}.{}{}",
            found.rule,
            side("Before:", &found.old),
            side("Now:", &found.new)
        ))
    };
    guard::findings(run).unwrap_or_default().iter().filter_map(entry).collect()
}

fn findings(run: &Run) -> Vec<String> {
    // Those are listed as declared test changes, once the tests have run.
    let is_excused = |finding: &Finding| {
        finding.severity == Severity::Note
            && matches!(finding.effect, Some(Effect::Declare | Effect::Ask))
    };
    let has_test_changes = guard::findings(run).is_ok();
    let verdicts = gates::of(run)
        .iter()
        .filter(|gate| **gate != Gate::Scrutinize)
        .filter_map(|&gate| gates::verdict(run, gate).ok());
    let mut found: Vec<_> = verdicts.flat_map(|verdict| verdict.findings).collect();
    found.retain(|finding| !(has_test_changes && is_excused(finding)));
    found.sort_by_key(|finding| finding.severity == Severity::Note);
    let blocks = |severity| if severity == Severity::Block { ", blocks" } else { "" };
    found
        .iter()
        .map(|finding| {
            format!("{}{}: {}", finding.gate, blocks(finding.severity), words(&finding.message))
        })
        .collect()
}

fn caveats(run: &Run) -> Vec<String> {
    let mut caveats = Vec::new();
    for line in qa::lines(run, qa::OnOldCode::IfKnown).unwrap_or_default() {
        if line.plan.method == Method::Manual {
            caveats.push(format!(
                "{} is manual: it rests on the agent's observation alone. {}",
                line.plan.id,
                words(&line.detail)
            ));
        } else if line.proof == Some(Proof::NotRed) {
            caveats.push(format!(
                "{} is not-red: its command passes without the change too.",
                line.plan.id
            ));
        }
    }
    if let Some(reason) = gates::verdict(run, Gate::Proof)
        .ok()
        .filter(|verdict| !verdict.failed())
        .and_then(|verdict| verdict.reason)
    {
        caveats.push(format!("Proof was skipped: {}.", words(&reason)));
    }
    caveats.extend(answers(run));
    let conflicted: BTreeSet<String> = run.conflicted_files().map(|file| code(file)).collect();
    if !conflicted.is_empty() {
        caveats.push(format!(
            "A job settled merge conflicts in {}.",
            Vec::from_iter(conflicted).join(", ")
        ));
    }
    let facts = [
        (
            run.opening.checks_differ || run.settings.checks != run.opening.settings.checks,
            "These checks are not the ones that the base commit sets.",
        ),
        (run.reloads > 0, "The settings were read again during the run."),
        (run.opening.requires_evidence(), APPROVAL_NEEDED),
    ];
    caveats.extend(facts.into_iter().filter(|(holds, _)| *holds).map(|(_, text)| text.to_owned()));
    caveats
}

/// Exceptions have a section of their own.
fn answers(run: &Run) -> impl Iterator<Item = String> {
    let all = run.all_answers();
    let shown = all.filter(|(question, _)| {
        !matches!(question.topic, Topic::TicketLink | Topic::TestPlan | Topic::Target)
    });
    shown.map(|(question, answer)| {
        let why = match answer.reason.as_str() {
            "" => "no reason was given".to_owned(),
            reason => words(reason),
        };
        format!(
            "A person answered `{}` to the `{}` question: {why}.",
            answer.choice, question.topic
        )
    })
}

fn authors(run: &Run) -> String {
    let who = |roles: &[Role]| {
        let called = run.spendings.iter().filter(|call| roles.contains(&call.role));
        let called = called.map(|call| {
            call.model
                .as_ref()
                .map_or(call.agent.clone(), |model| format!("{} ({model})", call.agent))
        });
        let ran = |role: &&Role| run.timeline.iter().any(|span| span.step.role() == Some(**role));
        let hosted = roles
            .iter()
            .filter(ran)
            .filter(|role| run.is_hosted(**role))
            .map(|_| "host".to_owned());
        words(
            &called
                .chain(hosted)
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect::<Vec<_>>()
                .join(", "),
        )
    };
    let named = [
        ("Written by", who(&[Role::Code, Role::Simplify])),
        ("Reviewed by", who(&[Role::Scrutinize, Role::Evaluate, Role::Test])),
    ];
    let said: String = named
        .iter()
        .filter(|(_, who)| !who.is_empty())
        .map(|(what, who)| format!("{what} {who}. "))
        .collect();
    let command = match run.opening.remote.as_ref().and_then(|remote| remote.forge.as_ref()) {
        Some(_) => "`devgate check --pr` with this number".to_owned(),
        None => {
            format!("`devgate check --base {} --head {}`", run.base().short(), run.head().short())
        }
    };
    format!("{said}To repeat the checks and the proof from any clone, run {command}.")
}
