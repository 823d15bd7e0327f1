//! `deno test`, by its JUnit XML.

use std::io;
use std::path::Path;

use devgate_model::check::TestOutcome;
use regex::regex;

use super::Runner;
use crate::failure::Cause;
use crate::records::{Request, Run, Test};
use crate::reports::junit::{Case, Report};
use crate::reports::text_of;
use crate::shim::{Tool, has_flag, report_path, watch};

/// The most text that is kept of its errors.
const ERRORS_LIMIT: usize = 1 << 20;

pub struct Deno;

impl Runner for Deno {
    fn programs(&self) -> &'static [&'static str] {
        &["deno"]
    }

    fn stand_in(&self, tool: &Tool, args: Vec<String>) -> io::Result<Option<u8>> {
        let words: Vec<_> = args.iter().map(String::as_str).collect();
        let (at, mut options) = match words[..] {
            ["test", ..] => (1, Vec::new()),
            ["task", name, ..] => match test_options_of_task(tool, name)? {
                Some(options) => (2, options),
                None => return Ok(None),
            },
            _ => return Ok(None),
        };
        options.extend_from_slice(&args[at..]);
        if has_flag(&options, &["--help", "-h", "--no-run"]) {
            return Ok(None);
        }
        tool.record(|request| run(tool, request, args.split_at(at), &options))
    }
}

/// A task starts Deno by its full path, so no shim sees that. But a task's arguments go to its last
/// command, which will do if that is `deno test`.
fn test_options_of_task(tool: &Tool, name: &str) -> io::Result<Option<Vec<String>>> {
    let listing = tool.command().arg("task").env("NO_COLOR", "1").output()?.stdout;
    let listing = String::from_utf8_lossy(&listing);
    let mut lines = listing.lines().skip_while(|line| line.split(' ').take(2).ne(["-", name]));
    let command = lines.find(|line| line.starts_with(' ') && !line.trim().starts_with("//"));
    let last = regex!(r"(?:^|&&|;)\s*(?:\w+=\S* +)*deno test\b([^&|;>]*)$");
    let options = command.and_then(|command| shlex::split(&last.captures(command)?[1]));
    Ok(options.filter(|options| !options.iter().any(|option| option == "--")))
}

fn run(
    tool: &Tool,
    request: &Request,
    (start, rest): (&[String], &[String]),
    options: &[String],
) -> io::Result<(u8, Run)> {
    let (report, option) = report_path(request, options, "--junit-path");
    let mut command = tool.command();
    command.args(start).args(option).args(request.files_for(options)).args(rest);
    let mut errors = String::new();
    let code = watch(command, |line| {
        if regex!(r" \.\.\. (ok|FAILED|ignored) \(").is_match(line) {
            request.tick();
        } else if errors.len() < ERRORS_LIMIT {
            errors.extend([line, "\n"]);
        }
    })?;

    let mut run = Report::parse(&text_of(&report), Path::new("")).into_run(|it| test(it, request));
    let uncaught = regex!(r"(?m)^(\S.*) \(uncaught error\)\n(error: (?:.+\n)*)");
    for found in uncaught.captures_iter(&errors) {
        let file = request.relative(Path::new(&found[1]));
        let has_tests = run.results.iter().any(|test| test.file.as_ref() == Some(&file));
        let outcome = if has_tests { TestOutcome::Failed } else { TestOutcome::NotLoaded };
        let cause = Cause { asserted: Some(false), ..Cause::of(&found[2]) };
        run.results.push(Test::titled(Some(file), Vec::new(), outcome).because(vec![cause]));
    }
    if !report.exists() {
        run.results = load_errors(&errors, request);
    }
    let has_stopped = has_flag(options, &["--fail-fast"]) && run.has_failure();
    run.complete &= !has_stopped && (code == 0 || run.has_failure());
    Ok((code, run))
}

fn test(mut case: Case, request: &Request) -> Test {
    // A case names the file that defined it, which for `describe` is the library's.
    let file = case.suites.first().map(|file| request.relative(Path::new(file)));
    for cause in &mut case.causes {
        // Steps have results of their own.
        let is_sum = regex!(r"\A\d+ test steps? failed").is_match(&cause.message);
        cause.asserted = is_sum.then_some(true);
    }
    let path = case.name.split(" > ").map(String::from).collect();
    Test::titled(file, path, case.outcome).because(case.causes)
}

/// An error in a file's types or imports keeps every test from running.
fn load_errors(output: &str, request: &Request) -> Vec<Test> {
    let error =
        regex!(r"(?m)^(?:TS\d+ \[ERROR\]|error):.*\n(?:.*\n){0,20}? *at file://(.+?):\d+:\d+");
    let errors = error.captures_iter(output).map(|found| {
        let file = percent_encoding::percent_decode_str(&found[1]).decode_utf8_lossy();
        (request.relative(Path::new(&*file)), found[0].to_owned())
    });
    Test::each_not_loaded(errors)
}
