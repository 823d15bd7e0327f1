//! `bun test`. Its JUnit XML names the tests, and only its output says why they failed.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::path::Path;

use devgate_model::check::TestOutcome;
use regex::regex;

use super::Runner;
use crate::failure::Cause;
use crate::records::{Request, Run, Test};
use crate::reports::junit::Report;
use crate::reports::text_of;
use crate::shim::{Tool, has_flag, report_path, watch};

pub struct Bun;

impl Runner for Bun {
    fn programs(&self) -> &'static [&'static str] {
        &["bun"]
    }

    fn stand_in(&self, tool: &Tool, args: Vec<String>) -> io::Result<Option<u8>> {
        let Some(at) = args.iter().position(|arg| !arg.starts_with('-')) else { return Ok(None) };
        if args[at] != "test" || has_flag(&args, &["--help", "-h"]) {
            return Ok(None);
        }
        tool.record(|request| run(tool, request, &args[..=at], &args[at + 1..]))
    }
}

fn run(tool: &Tool, request: &Request, start: &[String], rest: &[String]) -> io::Result<(u8, Run)> {
    let (report, option) = report_path(request, rest, "--reporter-outfile");
    let mut command = tool.command();
    command.args(start).args(option).args(rest).env("NO_COLOR", "1").env_remove("FORCE_COLOR");
    command.arg("--reporter=junit").args(request.files_for(rest));
    let mut output = Output::default();
    let code = watch(command, |line| {
        if regex!(r"^\((pass|fail|skip|todo)\) ").is_match(line) {
            request.tick();
        }
        output.read(line, request);
    })?;

    // With no test at all, it writes no report.
    let mut run = Report::parse(&text_of(&report), Path::new("")).into_run(|case| {
        let file = case.file.map(|file| request.relative(&file));
        let path: Vec<_> = case.suites.into_iter().skip(1).chain([case.name]).collect();
        let mut test = Test::titled(file, path, case.outcome);
        let said = output.failures.get_mut(&test.id).filter(|_| test.outcome.is_failure());
        test.causes.extend(said.and_then(VecDeque::pop_front));
        test
    });
    for (file, cause) in output.errors {
        let has_tests = run.results.iter().any(|test| test.file.as_ref() == Some(&file));
        let outcome = if has_tests { TestOutcome::Failed } else { TestOutcome::NotLoaded };
        run.results.push(Test::titled(Some(file), Vec::new(), outcome).because(vec![cause]));
    }
    run.complete = output.has_summary && (run.complete || !report.exists());
    run.complete &= code == 0 || run.has_failure();
    Ok((code, run))
}

#[derive(Default)]
struct Output {
    file: String,
    /// From the first line of the latest error on.
    error: Option<String>,
    is_between_tests: bool,
    /// By the id of their test.
    failures: HashMap<String, VecDeque<Cause>>,
    /// Those outside any test, with their files.
    errors: Vec<(String, Cause)>,
    has_summary: bool,
}

impl Output {
    fn read(&mut self, line: &str, request: &Request) {
        let header = line.trim_start_matches("::group::").strip_suffix(':');
        if let Some(file) = header.map(Path::new).filter(|file| file.is_file()) {
            self.file = request.relative(file);
            self.error = None;
        } else if let Some(found) = regex!(r"^\((\w+)\) (.*?)( \[[\d.]+m?s\])?$").captures(line) {
            let cause = Cause::of(self.error.take().unwrap_or_default());
            if &found[1] == "fail" {
                let id = format!("{} > {}", self.file, &found[2]);
                self.failures.entry(id).or_default().push_back(cause);
            }
        } else if line == "# Unhandled error between tests" {
            self.is_between_tests = true;
        } else if self.is_between_tests && line.starts_with("-----") && self.error.is_some() {
            self.is_between_tests = false;
            let message = self.error.take().unwrap_or_default();
            let cause = Cause { asserted: Some(false), ..Cause::of(message) };
            self.errors.push((self.file.clone(), cause));
        } else if self.error.is_some() || regex!(r"^(error|\w*Error):").is_match(line) {
            self.error.get_or_insert_default().extend([line, "\n"]);
        }
        self.has_summary |= regex!(r"^Ran \d+ tests? across").is_match(line);
        self.has_summary &= !line.starts_with("Bailed out");
    }
}
