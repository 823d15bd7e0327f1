//! `cargo nextest run`, read from its libtest-like JSON.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use devgate_model::check::TestOutcome;
use serde::Deserialize;

use super::Invocation;
use super::build::Build;
use super::libtest::Case;
use super::narrow::Workspace;
use crate::records::{Request, Run};
use crate::shim::{Streams, Tool, follow, has_flag};

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Event {
    Suite {
        event: String,
        #[serde(default)]
        test_count: usize,
        nextest: Suite,
    },
    Test {
        event: String,
        name: String,
        #[serde(default)]
        stdout: String,
    },
}

#[derive(Deserialize)]
struct Suite {
    #[serde(rename = "crate")]
    package: String,
    test_binary: String,
    kind: String,
}

pub fn run(tool: &Tool, request: &Request, mut call: Invocation) -> io::Result<(u8, Run)> {
    if !has_flag(&call.options, &["--fail-fast", "--ff", "--max-fail", "--no-fail-fast", "--nff"]) {
        call.options.push("--no-fail-fast".into());
    }
    // Older versions lack the flag; a failed build then has no results.
    const JSON_BUILD: &str = "--cargo-message-format";
    let help = tool.command().args(&call.global).args(["nextest", "run", "--help"]).output()?;
    if String::from_utf8_lossy(&help.stdout).contains(JSON_BUILD)
        && !has_flag(&call.options, &[JSON_BUILD, "--archive-file"])
    {
        call.options.push(format!("{JSON_BUILD}=json"));
    }
    let mut command = call.command(tool, "nextest");
    command.env("NEXTEST_EXPERIMENTAL_LIBTEST_JSON", "1");
    command.env("NEXTEST_MESSAGE_FORMAT", "libtest-json-plus");

    if request.files.is_some() {
        command.env("NEXTEST_NO_TESTS", "pass");
    }

    let mut build = Build::new(request);
    let mut events = Vec::new();
    let code = follow(command, Streams::Stdout, |line| {
        match serde_json::from_str(line) {
            Ok(event) => {
                if matches!(&event, Event::Test { event, .. } if event != "started") {
                    request.tick();
                }
                events.push(event);
            }
            Err(_) if build.read(line)? => {}
            Err(_) => writeln!(io::stdout(), "{line}")?,
        }
        Ok(())
    })?;

    let mut run = read(events, Workspace::load(tool, &call).as_ref(), &build);
    // 4 is "no tests" and 100 "some tests failed".
    run.complete &= matches!(code, 0 | 4 | 100);
    run.results.extend(build.errors());
    Ok((code, run))
}

fn read(events: Vec<Event>, workspace: Option<&Workspace>, build: &Build) -> Run {
    // A suite is announced again, with the same count, after an ignored test.
    let mut suites = HashMap::new();
    let mut tests = BTreeMap::new();
    for event in events {
        match event {
            Event::Suite { event, test_count, nextest: suite } if event == "started" => {
                let file =
                    workspace.and_then(|workspace| root_file(workspace, &suite, build.request));
                let binary = format!("{}::{}", suite.package, suite.test_binary);
                suites.insert((binary, suite.kind), (file, test_count));
            }
            Event::Suite { .. } => {}
            Event::Test { event, name, stdout } => {
                // A retried test has its number of attempts after a `#`.
                let retried = name.rsplit_once('#').filter(|(_, n)| n.parse::<u32>().is_ok());
                let outcome = match &*event {
                    "ok" if retried.is_some() => TestOutcome::Flaky,
                    "ok" => TestOutcome::Passed,
                    // An ignored test may get no event after its start.
                    "started" | "ignored" => TestOutcome::Skipped,
                    _ => TestOutcome::Failed,
                };
                let name = retried.map_or(&*name, |(name, _)| name).to_owned();
                let known = tests.entry(name).or_insert((outcome, String::new()));
                if outcome != TestOutcome::Skipped && known.0 != TestOutcome::Failed {
                    *known = (outcome, stdout);
                }
            }
        }
    }
    let complete = tests.len() >= suites.values().map(|(_, count)| count).sum();
    // A library and a program of one name cannot be told apart; the library stands for both.
    let mut suites: Vec<_> = suites.into_iter().collect();
    suites.sort();
    let files: HashMap<_, _> =
        suites.into_iter().map(|((name, _), (file, _))| (name, file)).collect();
    let results = tests.into_iter().map(|(name, (outcome, message))| {
        let (binary, name) = name.split_once('$').unwrap_or(("", &name));
        let file = files.get(binary).and_then(Option::as_deref).unwrap_or(binary);
        Case { name: name.into(), outcome, message }.into_test(file, build)
    });
    Run { complete, results: results.collect() }
}

fn root_file(workspace: &Workspace, suite: &Suite, request: &Request) -> Option<String> {
    let package = workspace.packages.iter().find(|package| package.name == suite.package)?;
    let kind = if suite.kind == "proc-macro" { "lib" } else { &suite.kind };
    let mut targets = package.targets.iter().filter(|target| target.kind() == kind);
    let target = targets.find(|target| kind == "lib" || target.name == suite.test_binary)?;
    Some(request.relative(&target.src_path))
}
