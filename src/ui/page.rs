//! A run as one self-contained HTML page. The template escapes every value.

use std::collections::BTreeMap;
use std::time::Duration;

use devgate_core::gates;
use devgate_core::job::Role;
use devgate_core::outcome::Summary;
use devgate_core::patch::{FilePatch, file_patch};
use devgate_core::run::{Run, Span};
use devgate_core::step::Step;
use devgate_core::verdict::{Gate, Status};
use devgate_model::agent::Usage;
use devgate_model::change::FileChange;
use serde::Serialize;
use strum::VariantArray;

use super::duration;
use super::step_result::result_of;

const MOST_LINES_PER_FILE: usize = 1_000;
const MOST_LINES: usize = 20_000;

#[derive(Serialize)]
struct Page<'a> {
    summary: &'a Summary,
    tone: &'static str,
    time: String,
    timeline: Vec<Bar>,
    gate_names: &'static [Gate],
    commits: Vec<CommitRow>,
    files: Vec<FileView>,
    costs: Vec<Cost>,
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

/// `stages` is the run as it stood just before each of its heads gave way to the next, and now.
pub fn render(
    summary: &Summary,
    stages: &[Run],
    changes: &[FileChange],
) -> Result<String, minijinja::Error> {
    let Some(run) = stages.last() else { return Ok(String::new()) };
    let page = Page {
        summary,
        tone: match summary.outcome.exit_code() {
            0 => "pass",
            1 | 2 => "fail",
            _ => "unknown",
        },
        time: duration(run.active),
        timeline: timeline(run),
        gate_names: gates::of(run),
        commits: stages
            .iter()
            .filter(|stage| stage.head() != stage.base())
            .map(commit_row)
            .collect(),
        files: files(changes),
        costs: Role::VARIANTS.iter().filter_map(|role| cost(run, *role)).collect(),
    };
    let mut environment = minijinja::Environment::new();
    environment.add_template("page.html", include_str!("page.html"))?;
    environment.get_template("page.html")?.render(minijinja::value::Serde(&page))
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

fn files(changes: &[FileChange]) -> Vec<FileView> {
    let mut room = MOST_LINES;
    let view = |change| {
        let FilePatch { title, hunks } = file_patch(change);
        let class = |line: &str| match line.as_bytes().first() {
            Some(b'+') => "added",
            Some(b'-') => "removed",
            Some(b'@') => "hunk",
            _ => "same",
        };
        let all = hunks.as_deref().unwrap_or_default().lines();
        let lines: Vec<_> = all
            .clone()
            .take(room.min(MOST_LINES_PER_FILE))
            .map(|line| (class(line), line.to_owned()))
            .collect();
        room -= lines.len();
        let more = Some(all.count() - lines.len())
            .filter(|more| *more > 0)
            .map(|more| format!("{more} more lines"));
        FileView { title, lines, left_out: hunks.err().map(str::to_owned).or(more) }
    };
    changes.iter().map(view).collect()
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
