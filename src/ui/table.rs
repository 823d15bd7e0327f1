//! Lists in columns.

use console::{Alignment, measure_text_width, pad_str, truncate_str};
use devgate_core::outcome::Summary;
use devgate_core::run::Run;
use devgate_model::text::one_line;

use super::step_result::result_of;
use super::{duration, painted, plain, width};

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
        [
            run.run.as_ref().map_or("-".to_owned(), ToString::to_string),
            painted(run.outcome).to_string(),
            run.pr
                .as_ref()
                .and_then(|pr| pr.number)
                .map(|number| format!("#{number}"))
                .unwrap_or_default(),
            run.usage.total.cost_usd.map(|cost| format!("${cost:.2}")).unwrap_or_default(),
            plain(&one_line(what, 100)),
        ]
    };
    columns(runs.iter().map(row).collect())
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
