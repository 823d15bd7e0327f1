//! The evidence block's words: what devgate ran and saw.

use devgate_formats::test_plan::Method;
use devgate_model::check::TestOutcome;
use devgate_model::finding::Rule;
use devgate_model::inert::code_block;
use devgate_model::proof::Proof;
use devgate_model::strength::Strength;
use devgate_model::text::clip;

use super::markdown::{Room, cell, cell_code, code, folded, line, paragraphs, sentence, titled};
use super::material::{Attached, Material, Shown};
use super::words::without_codes;
use super::{cost, doubts};
use crate::counterexample::{self, Example, Standing};
use crate::gates::{self, proof, qa, strength, validate};
use crate::job::TrialOutcome;
use crate::run::Run;
use crate::verdict::{Status, Verdict};

/// The bytes of an attached text that are shown, for each row that a table may have.
const TEXT_PER_ROW: usize = 80;

pub fn words(run: &Run, material: &Material, room: Room) -> String {
    let opening = format!(
        "devgate, the tool that took this change from request to pull request, ran the commands \
         below itself on commit {}. \"Without the change\" means on its base, commit {}.",
        run.head(),
        run.base().short()
    );
    paragraphs([
        opening,
        doubts::all(run, room),
        titled("What devgate ran", room.table(["Check", "Command", "Result"], checks(run))),
        room.table(["New or edited test", "Without the change"], tests(run)),
        strength::measured(run)
            .filter(|it| it.lines + it.mutants > 0)
            .map(coverage)
            .unwrap_or_default(),
        room.table(["Scenario", "Tried by", "Result"], scenarios(run)),
        counterexamples(run, room),
        titled("From the testing agent", attachments(&material.attachments, room)),
        folded("Each step of devgate's judgement, and how to repeat them", &gate_table(run)),
        cost::words(run, &material.earlier_runs),
    ])
}

fn checks(run: &Run) -> Vec<[String; 3]> {
    let runs = validate::head_runs(run).unwrap_or_default();
    let rows = runs.iter().map(|(check, head)| {
        let mut result = head.run.exit.to_string();
        if let Some(tests) = &head.run.tests {
            let having = |outcome| tests.results.iter().filter(|it| it.outcome == outcome).count();
            result += &format!(", {} passed", having(TestOutcome::Passed));
            let others =
                [(tests.failures().count(), "failed"), (having(TestOutcome::Skipped), "skipped")];
            for (count, how) in others.into_iter().filter(|(count, _)| *count > 0) {
                result += &format!(", {count} {how}");
            }
        }
        let folder = check.dir.as_ref().map(|dir| format!(" in {}", cell_code(dir)));
        [cell(&check.name), cell_code(&check.run) + &folder.unwrap_or_default(), result]
    });
    rows.collect()
}

fn tests(run: &Run) -> Vec<[String; 2]> {
    let mut proofs = proof::experiment(run).map_or(Vec::new(), |found| found.proofs.clone());
    proofs.sort_by_key(|test| test.proof);
    let rows = proofs.iter().map(|test| {
        let meaning = match test.proof {
            Proof::Proven => "It fails, as it should",
            Proof::NewApi => "It cannot run, since it uses new code",
            Proof::NotRed => "It passes too, so it does not show the change",
            Proof::Unknown => "It could not be judged",
        };
        // Only a failure is a program's output; the other details are devgate's own words.
        let detail = match test.proof {
            _ if test.detail.is_empty() => String::new(),
            Proof::NotRed => String::new(),
            Proof::Proven => format!(": {}", cell_code(&test.detail)),
            _ => format!(": {}", cell(&test.detail)),
        };
        [cell_code(&test.id), format!("{meaning} ({}){detail}", test.proof)]
    });
    rows.collect()
}

fn coverage(strength: &Strength) -> String {
    let method = if strength.mutants == 0 {
        ""
    } else {
        " A wrong edit is a small fault that devgate put into a copy, to see whether a test fails."
    };
    format!("How much the tests cover: {}.{method}", strength.totals())
}

fn scenarios(run: &Run) -> Vec<[String; 3]> {
    let Some(brief) = run.brief() else { return Vec::new() };
    let lines = qa::lines(run, qa::OnOldCode::IfKnown).unwrap_or_default();
    let rows = lines.iter().map(|line| {
        let number = line.plan.id.to_string().replace("TP-", "");
        let scenario = cell(&brief.scenario(line.plan));
        let tried_by = match line.command {
            Some(command) => cell_code(command),
            None if run.is_prose() => "An agent, by reading".to_owned(),
            None if line.plan.method == Method::Manual => "An agent, by hand".to_owned(),
            None => "No command".to_owned(),
        };
        let detail = cell(&without_codes(&line.detail));
        let result = match (line.outcome, line.proof) {
            (TrialOutcome::Pass, Some(Proof::Proven)) => {
                "Passes, and fails without the change".to_owned()
            }
            (TrialOutcome::Pass, Some(Proof::NewApi)) => {
                "Passes, and cannot run without the change".to_owned()
            }
            (TrialOutcome::Pass, _) if detail.is_empty() => "Passes".to_owned(),
            (TrialOutcome::Pass, _) => format!("Passes: {detail}"),
            (TrialOutcome::Skip, _) => format!("**Not verified**: {detail}"),
            (TrialOutcome::Fail, _) => format!("**Fails**: {detail}"),
        };
        [format!("{number}. {scenario} (criterion {})", line.plan.ac), tried_by, result]
    });
    rows.collect()
}

/// Those that are intended are among the things to look at first.
fn counterexamples(run: &Run, room: Room) -> String {
    let examples = counterexample::known(run);
    let having = |standing| examples.iter().filter(move |example| example.standing == standing);
    let fixed = having(Standing::Fixed).map(|it| {
        format!(
            "Before the fix: {} {} passes now.",
            sentence(&line(&it.claim.summary)),
            code(&it.portable_command())
        )
    });
    paragraphs([
        titled(
            "Inputs on which the change is wrong",
            paragraphs(having(Standing::Confirmed).map(Example::markdown).take(room.0)),
        ),
        titled("Faults that the testing agent found on the way, all fixed", room.bullets(fixed)),
    ])
}

fn attachments(attached: &[Attached], room: Room) -> String {
    paragraphs(attached.iter().map(|Attached { caption, shown }| {
        let caption = line(caption);
        match shown {
            Shown::Image(url) => format!("{caption}\n\n> ![Screenshot](<{url}>)"),
            Shown::Text(text) => {
                let text = code_block(&clip(text, room.0 * TEXT_PER_ROW));
                format!("{caption}\n\n{}", folded("Show the text", &text))
            }
            Shown::Withheld(why) => {
                format!("{caption} (This image is only in `devgate report --html`: {why}.)")
            }
        }
    }))
}

fn gate_table(run: &Run) -> String {
    let rows = gates::of(run).iter().filter_map(|&gate| {
        let Verdict { status, findings, .. } = gates::verdict(run, gate).ok()?;
        let has_remarks = findings.iter().any(|it| it.rule != Rule::ReviewFixed);
        let but =
            if status == Status::Pass && has_remarks { ", with the remarks above" } else { "" };
        Some([doubts::subject(gate).to_owned(), format!("{gate} **{status}**{but}")])
    });
    let command = match run.opening.remote.as_ref().and_then(|remote| remote.forge.as_ref()) {
        Some(_) => "`devgate check --pr` with this pull request's number".to_owned(),
        None => {
            format!("`devgate check --base {} --head {}`", run.base().short(), run.head().short())
        }
    };
    paragraphs([
        Room(usize::MAX).table(
            ["Step that the change must pass", "devgate's name for it, and its result"],
            rows.collect(),
        ),
        format!("To run the checks and the tests again from any clone, use {command}."),
    ])
}
