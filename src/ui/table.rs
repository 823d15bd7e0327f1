//! Lists in columns.

use std::collections::BTreeMap;
use std::time::Duration;

use console::{Alignment, measure_text_width, pad_str, truncate_str};
use devgate_core::outcome::Summary;
use devgate_core::run::Run;
use devgate_model::agent::Usage;
use devgate_model::text::one_line;

use super::step_result::result_of;
use super::{count, duration, painted, plain, width};

/// On a terminal the last column is cut to fit.
pub fn columns<const N: usize>(rows: Vec<[String; N]>) -> String {
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0)
    });
    let limit = width();
    let line = |row: &[String; N]| {
        let cells: Vec<_> = row
            .iter()
            .zip(widths)
            .filter(|(_, width)| *width > 0)
            .map(|(cell, width)| pad_str(cell, width, Alignment::Left, None))
            .collect();
        let line = cells.join("  ").trim_end().to_owned();
        limit.map_or(line.clone(), |limit| truncate_str(&line, limit, "…").into_owned())
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub fn runs(runs: &[Summary]) -> String {
    let row = |run: &Summary| {
        let what = run.title.as_ref().or(run.input.as_ref()).unwrap_or(&run.message);
        let local = run.started.map(|at| at.to_zoned_datetime(jiff::tz::TimeZone::system()));
        [
            run.run.as_ref().map_or("-".to_owned(), ToString::to_string),
            local.as_ref().map(|at| at.strftime("%F %R").to_string()).unwrap_or_default(),
            painted(run.outcome).to_string(),
            pr_number(run).map(|number| format!("#{number}")).unwrap_or_default(),
            local.map(|_| time(&[run])).unwrap_or_default(),
            cost(&[run]),
            plain(&one_line(what, 100)),
        ]
    };
    columns(runs.iter().map(row).collect())
}

/// A line for each pull request, with what all its runs took and cost.
pub fn totals(runs: &[Summary]) -> Option<String> {
    let mut by_pr: BTreeMap<u64, Vec<&Summary>> = BTreeMap::new();
    for (number, run) in runs.iter().filter_map(|run| Some((pr_number(run)?, run))) {
        by_pr.entry(number).or_default().push(run);
    }
    let rows = by_pr.iter().rev().map(|(number, runs)| {
        [format!("#{number}"), count(runs.len(), "run"), time(runs), cost(runs)]
    });
    (!by_pr.is_empty()).then(|| format!("Total for each pull request\n{}", columns(rows.collect())))
}

fn pr_number(run: &Summary) -> Option<u64> {
    run.pr.as_ref()?.number
}

fn time(runs: &[&Summary]) -> String {
    let seconds = runs.iter().map(|run| run.seconds).sum();
    duration(Duration::try_from_secs_f64(seconds).unwrap_or_default())
}

/// Empty when no agent reported one, which is not the same as nothing.
fn cost(runs: &[&Summary]) -> String {
    let total: Usage = runs.iter().map(|run| run.usage.total).sum();
    total.cost_usd.map(|cost| format!("${cost:.2}")).unwrap_or_default()
}

pub fn timeline(run: &Run) -> String {
    let between = |from: jiff::Timestamp, to: jiff::Timestamp| {
        duration(to.duration_since(from).try_into().unwrap_or_default())
    };
    let row = |span: &devgate_core::run::Span| {
        [
            format!("+{}", between(run.started, span.started)),
            span.finished
                .map_or("unfinished".to_owned(), |finished| between(span.started, finished)),
            plain(&span.step.to_string()),
            span.finished
                .and(result_of(run, &span.step))
                .map(|(_, result)| plain(&result))
                .unwrap_or_default(),
        ]
    };
    columns(run.timeline.iter().map(row).collect())
}
