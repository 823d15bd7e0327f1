//! node-tap, and any runner that prints TAP, such as Bats.

mod stream;

use std::collections::HashSet;
use std::io;
use std::path::Path;

use devgate_model::check::TestOutcome;
use regex::regex;

use self::stream::{Block, Point, Stream};
use super::{Embedded, Runner};
use crate::failure::Cause;
use crate::records::{Request, Run, Test};
use crate::reports::each_line;

pub struct Tap;

impl Runner for Tap {
    fn files(&self) -> &'static [Embedded] {
        &[("node-programs/tap.cjs", include_str!("adapter.cjs"))]
    }

    fn read_report(&self, format: &str, text: &str, dir: &Path, request: &Request) -> Option<Run> {
        let mut stream = (format == "tap").then(Stream::default)?;
        text.lines().for_each(|line| stream.read(line));
        run_of(stream, dir, request)
    }

    fn read_log(&self, log: &Path, request: &Request) -> io::Result<Option<Run>> {
        let mut stream = Stream::default();
        each_line(log, |line| stream.read(line))?;
        Ok(run_of(stream, &request.dir, request).filter(names_its_tests))
    }
}

/// Points with no name, or all with the same, are told apart only by numbers that shift.
fn names_its_tests(run: &Run) -> bool {
    let ids: HashSet<_> = run.results.iter().map(|test| &*test.id).collect();
    !ids.is_empty() && !ids.contains("") && ids.len() == run.results.len()
}

fn run_of(stream: Stream, dir: &Path, request: &Request) -> Option<Run> {
    let mut run = Run { complete: !stream.has_bailed_out, results: Vec::new() };
    let outermost = Some(stream.into_outermost()).filter(Block::has_plan)?;
    run.complete &= outermost.follows_its_plan();
    for mut point in outermost.points {
        let file = dir.join(&point.name);
        match point.subtest.take_if(|_| file.is_file()) {
            Some(block) => add_file(point, block, request.relative(&file), &mut run),
            None => add_test(point, None, &[], &mut run),
        }
    }
    Some(run)
}

fn add_file(point: Point, block: Block, file: String, run: &mut Run) {
    let (has_tests, first) = (!block.points.is_empty(), run.results.len());
    run.complete &= block.follows_its_plan() || !has_tests;
    for inner in block.points {
        add_test(inner, Some(&file), &[], run);
    }
    if point.ok || run.results[first..].iter().any(|test| test.outcome.is_failure()) {
        return;
    }
    // Its process failed. The reason is only in the command's output.
    let outcome = if has_tests { TestOutcome::Failed } else { TestOutcome::NotLoaded };
    run.results.push(Test::titled(Some(file), Vec::new(), outcome));
}

/// A subtest is a test, and the plain points in it are its assertions.
fn add_test(mut point: Point, file: Option<&str>, outer: &[String], run: &mut Run) {
    let path = [outer, &[point.name.clone()]].concat();
    let mut causes = Vec::new();
    let mut has_failed_subtest = false;
    for inner in point.subtest.take().into_iter().flat_map(|block| block.points) {
        if inner.subtest.is_some() || inner.is_skipped {
            has_failed_subtest |= !inner.ok && !inner.is_skipped;
            add_test(inner, file, &path, run);
        } else if !inner.ok {
            causes.push(cause(&inner));
        }
    }
    let outcome = match (point.is_skipped, point.ok) {
        (true, _) => TestOutcome::Skipped,
        (false, true) => TestOutcome::Passed,
        (false, false) => TestOutcome::Failed,
    };
    if causes.is_empty() && has_failed_subtest {
        causes.push(Cause { asserted: Some(true), ..Cause::of("a subtest failed") });
    } else if causes.is_empty() && !point.ok {
        causes.push(cause(&point));
    }
    run.results.push(Test::titled(file.map(String::from), path, outcome).because(causes));
}

fn cause(point: &Point) -> Cause {
    let yaml = &point.diagnostics;
    let stack = regex!(r"(?m)^stack: \S+\n((?: .*\n)*)").captures(yaml);
    let stack = stack.map(|found| found[1].to_owned()).unwrap_or_default();
    // The rest changes when lines move, or from run to run.
    let places = regex!(r"(?m)^(at|stack|source|duration_ms):.*\n( .*\n|\n)*|, line \d+|^\.\.\.\n");
    let message = format!("{}\n{}", point.name, places.replace_all(yaml, ""));
    let is_error = regex!(r"(?m)^(tapCaught|expired|signal): |^(type|name): '?\w*Error").find(yaml);
    let asserted = Some(is_error.is_none_or(|found| found.as_str().contains("Assertion")));
    Cause { asserted, stack, ..Cause::of(message) }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NESTED: &str = "# Subtest: cart\n    not ok 1 - equal\n      ---\n      source: >\n        ok 9\n      ...\n    1..1\nnot ok 1 - cart \\# 1 # time=3ms\nok 2 later # SKIP\n1..2\n";

    fn read(text: &str) -> Option<(bool, Vec<String>)> {
        let run = Tap.read_report("tap", text, Path::new("/nowhere"), &Request::default())?;
        let lines = run.results.iter().map(|test| format!("{:?} {}", test.outcome, test.id));
        names_its_tests(&run).then(|| (run.complete, lines.collect()))
    }

    #[test]
    fn a_stream_is_complete_when_it_follows_its_plan() {
        let table: [(&str, bool, &[&str]); 5] = [
            (NESTED, true, &["Failed cart # 1", "Skipped later"]),
            (
                "1..1\r\nnoise\r\nok 1 a\r\n1..1\r\nnot ok 1 b # TODO",
                true,
                &["Passed a", "Skipped b"],
            ),
            ("1..2\nok 1 a", false, &["Passed a"]),
            ("1..1\nok 1 a\nBail out! no database", false, &["Passed a"]),
            ("ok 1 - 2 is even\n1..1", true, &["Passed 2 is even"]),
        ];
        for (text, complete, tests) in table {
            assert_eq!(
                read(text),
                Some((complete, tests.iter().map(|it| it.to_string()).collect()))
            );
        }
    }

    #[test]
    fn output_that_names_no_tests_gives_no_ids() {
        for text in
            ["ok  \tshop\t0.1s", "ok 1 a", "1..2\nok 1\nok 2", "1..2\nok 1 a\nok 2 a", "1..3"]
        {
            assert_eq!(read(text), None, "{text}");
        }
    }

    #[test]
    fn garbled_input_never_panics() {
        devgate_testkit::garble::never_panics(&[NESTED], |text| drop(read(text)));
    }
}
