//! The failures in the output of one Go test.

use std::collections::HashMap;
use std::path::Path;

use regex::regex;

use crate::failure::Cause;
use crate::source::Source;

/// By their names in the package.
pub type Sources = HashMap<String, Option<Source>>;

/// One cause for each report of `t.Error` and its kin, and one for a panic. A test that fails by
/// its subtests needs none of its own.
pub fn causes(
    output: &str,
    case: &str,
    has_failed_subtest: bool,
    dir: &Path,
    sources: &mut Sources,
) -> Vec<Cause> {
    let output = output.split("\ngoroutine ").next().unwrap_or_default();
    let end = regex!(r"(?m)^(panic: |fatal error: |WARNING: DATA RACE)").find(output);
    let (reports, crash) = output.split_at(end.map_or(output.len(), |found| found.start()));
    let cause = |asserted, message: &str| Cause {
        case: case.into(),
        asserted: Some(asserted),
        ..Cause::of(message.trim())
    };

    let mut causes = Vec::new();
    for report in regex!(r"(?m)^ +(\S+\.go):(\d{1,9}): .*(\n {8}.*)*").captures_iter(reports) {
        let file = dir.join(&report[1]);
        let source = sources.entry(report[1].into()).or_insert_with(|| Source::read(&file));
        let line = report[2].parse().unwrap_or(0);
        // `t.Log` prints just as `t.Error` does.
        if !source.as_ref().is_some_and(|it| regex!(r"\.Logf?\(").is_match(it.line(line))) {
            let stack = format!("at {}:{line}", file.display());
            causes.push(Cause { stack, ..cause(true, &report[0]) });
        }
    }
    if !crash.is_empty() {
        causes.push(cause(false, crash));
    } else if causes.is_empty() && !has_failed_subtest {
        // `t.Fail` and an example's wrong output name no line. A test that never ended has no verdict.
        causes.push(cause(reports.contains("--- FAIL"), reports));
    }
    causes
}
