//! A run as one self-contained HTML page. The template escapes every value.

use std::collections::BTreeMap;
use std::time::Duration;

use base64::Engine;
use devgate_core::describe::{self, words::without_codes};
use devgate_core::gates;
use devgate_core::job::Role;
use devgate_core::outcome::Summary;
use devgate_core::patch::{FilePatch, file_patch};
use devgate_core::run::{Run, Span};
use devgate_core::spent;
use devgate_core::step::Step;
use devgate_core::verdict::{Gate, Status};
use devgate_engine::history::{Content, History, Kept};
use devgate_model::agent::Usage;
use devgate_model::change::FileChange;
use devgate_model::strength::{Place, Strength};
use serde::Serialize;
use strum::VariantArray;

use super::duration;
use super::step_result::result_of;

const IMAGE_SLOT: &str = "<img>";
const MOST_LINES_PER_FILE: usize = 1_000;
const MOST_LINES: usize = 20_000;

#[derive(Serialize)]
struct Page<'a> {
    summary: &'a Summary,
    tone: &'static str,
    time: String,
    time_spent: Vec<String>,
    request: String,
    criteria: &'a [String],
    assumptions: &'a [String],
    account: Option<String>,
    attachments: Vec<AttachmentView<'a>>,
    timeline: Vec<Bar>,
    gate_names: &'static [Gate],
    commits: Vec<CommitRow>,
    strength: Option<String>,
    files: Vec<FileView>,
    costs: Vec<Cost>,
}

/// An image has no text.
#[derive(Serialize)]
struct AttachmentView<'a> {
    caption: &'a str,
    text: Option<&'a str>,
}

#[derive(Serialize)]
struct Bar {
    label: String,
    result: String,
    kind: &'static str,
    took: String,
    /// In percent of the run.
    left: f64,
    width: f64,
}

#[derive(Serialize)]
struct CommitRow {
    commit: String,
    made_by: String,
    statuses: Vec<Option<Status>>,
}

#[derive(Serialize)]
struct FileView {
    title: String,
    /// A CSS class and the text.
    lines: Vec<(&'static str, String)>,
    left_out: Option<String>,
}

#[derive(Serialize)]
struct Cost {
    role: Role,
    agent: String,
    jobs: usize,
    usage: Usage,
    time: String,
}

pub fn render(summary: &Summary, history: &History) -> Result<String, minijinja::Error> {
    let History { stages, changes, attachments, scrubber } = history;
    let Some(run) = stages.last() else { return Ok(String::new()) };
    let page = Page {
        summary,
        tone: match summary.outcome.exit_code() {
            0 => "pass",
            1 | 2 => "fail",
            _ => "unknown",
        },
        time: duration(spent::in_all(run)),
        time_spent: spent::by_activity(run).iter().map(ToString::to_string).collect(),
        request: run.opening.request.full_text(),
        criteria: run.brief().map_or(&[], |brief| &brief.criteria),
        assumptions: run.brief().map_or(&[], |brief| &brief.assumptions),
        account: describe::account(run),
        attachments: attachments.iter().map(attachment).collect(),
        timeline: timeline(run),
        gate_names: gates::of(run),
        commits: stages
            .iter()
            .filter(|stage| stage.head() != stage.base())
            .map(commit_row)
            .collect(),
        strength: summary.strength.as_ref().map(Strength::totals),
        files: files(changes, &summary.strength.as_ref().map(Strength::places).unwrap_or_default()),
        costs: Role::VARIANTS.iter().filter_map(|role| cost(run, *role)).collect(),
    };
    let mut environment = minijinja::Environment::new();
    environment.add_template("page.html", include_str!("page.html"))?;
    environment.add_filter("words", |text: &str| without_codes(text));
    // Tags in the middle of a secret would hide it from the scrubbing of the whole page.
    let early = scrubber.clone();
    environment.add_filter("spans", move |text: &str| spans(early.scrub(text).as_str()));
    let text = environment.get_template("page.html")?.render(minijinja::value::Serde(&page))?;
    // Images go in last: the scrubber might take a piece of one for a credential.
    let images = attachments.iter().filter_map(|kept| image(&kept.content));
    let text = scrubber.scrub(&text).as_str().to_owned();
    Ok(images.fold(text, |text, image| text.replacen(IMAGE_SLOT, &image, 1)))
}

/// The text and the code in backticks, by turns. Unpaired backticks stay text.
fn spans(text: &str) -> Vec<String> {
    let parts: Vec<String> = text.split('`').map(str::to_owned).collect();
    if parts.len() % 2 == 1 { parts } else { vec![text.to_owned()] }
}

fn attachment(Kept { caption, content }: &Kept) -> AttachmentView<'_> {
    let text = if let Content::Text(text) = content { Some(text.as_str()) } else { None };
    AttachmentView { caption, text }
}

fn image(content: &Content) -> Option<String> {
    let Content::Image { format, bytes } = content else { return None };
    let data = base64::engine::general_purpose::STANDARD.encode(bytes);
    Some(format!(r#"<img alt="Screenshot" src="data:image/{format};base64,{data}">"#))
}

fn length(run: &Run, span: &Span) -> Duration {
    span.finished
        .unwrap_or(run.last_record)
        .duration_since(span.started)
        .try_into()
        .unwrap_or_default()
}

fn timeline(run: &Run) -> Vec<Bar> {
    let whole = run.last_record.duration_since(run.started).as_secs_f64().max(0.001);
    let bar = |span: &Span| {
        let (is_well, result) = if span.finished.is_some() {
            result_of(run, &span.step)?
        } else {
            (false, "unfinished".to_owned())
        };
        Some(Bar {
            label: span.step.to_string(),
            result,
            kind: if !is_well {
                "fail"
            } else if span.step.role().is_some() {
                "job"
            } else {
                "engine"
            },
            took: duration(length(run, span)),
            left: 100.0 * span.started.duration_since(run.started).as_secs_f64() / whole,
            width: 100.0 * length(run, span).as_secs_f64() / whole,
        })
    };
    run.timeline.iter().filter_map(bar).collect()
}

fn commit_row(stage: &Run) -> CommitRow {
    let maker = stage.edits().find(|(_, edited)| edited.commit == *stage.head());
    CommitRow {
        commit: stage.head().short().to_owned(),
        made_by: maker.map(|(job, _)| job.to_string()).unwrap_or_default(),
        statuses: gates::of(stage)
            .iter()
            .map(|gate| Some(gates::verdict(stage, *gate).ok()?.status))
            .collect(),
    }
}

fn files(changes: &[FileChange], untested: &[Place]) -> Vec<FileView> {
    let (mut room, mut views) = (MOST_LINES, Vec::new());
    for change in changes {
        let FilePatch { title, hunks } = file_patch(change);
        let own: Vec<&Place> = untested.iter().filter(|it| it.file == change.path()).collect();
        let mut lines = marked_lines(hunks.as_deref().unwrap_or_default(), &own);
        let cut = lines.split_off(lines.len().min(room).min(MOST_LINES_PER_FILE));
        room -= lines.len();
        let more = (!cut.is_empty()).then(|| format!("{} more lines", cut.len()));
        views.push(FileView { title, lines, left_out: hunks.err().map(str::to_owned).or(more) });
    }
    views
}

/// Each line of a patch with its CSS class, and below it what the tests leave open there.
fn marked_lines(hunks: &str, untested: &[&Place]) -> Vec<(&'static str, String)> {
    let (mut lines, mut number) = (Vec::new(), 0);
    for line in hunks.lines() {
        let class = match line.as_bytes().first() {
            Some(b'+') => "added",
            Some(b'-') => "removed",
            Some(b'@') => "hunk",
            _ => "same",
        };
        lines.push((class, line.to_owned()));
        if class == "hunk" {
            let start = line.split('+').nth(1).and_then(|range| range.split([',', ' ']).next());
            number = start.and_then(|start| start.parse().ok()).unwrap_or(0);
        } else if class != "removed" {
            let here = untested.iter().filter(|place| place.line == number);
            lines.extend(here.map(|place| ("untested", format!("↑ {}", place.text))));
            number += 1;
        }
    }
    lines
}

fn cost(run: &Run, role: Role) -> Option<Cost> {
    let is_own = |step: &Step| step.role() == Some(role);
    let spans: Vec<&Span> = run.timeline.iter().filter(|span| is_own(&span.step)).collect();
    let calls = run.spendings.iter().filter(|call| call.role == role);
    let agents: BTreeMap<_, _> = calls.clone().map(|call| (&call.agent, &call.model)).collect();
    let named = agents.iter().map(|(agent, model)| {
        model.as_ref().map_or(agent.to_string(), |model| format!("{agent} ({model})"))
    });
    (!spans.is_empty()).then(|| Cost {
        role,
        agent: if run.is_hosted(role) {
            "host".to_owned()
        } else {
            named.collect::<Vec<_>>().join(", ")
        },
        jobs: spans.len(),
        usage: calls.map(|call| call.usage).sum(),
        time: duration(spans.iter().map(|span| length(run, span)).sum()),
    })
}
