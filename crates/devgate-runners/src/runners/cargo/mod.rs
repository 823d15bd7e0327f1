//! `cargo test` and `cargo nextest run`.

mod build;
mod libtest;
mod narrow;
mod nextest;
mod panic;

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;

use devgate_model::check::TestOutcome;
use devgate_model::text::without_escapes;

use self::build::Build;
use self::libtest::Transcript;
use super::Runner;
use crate::environment::{Project, Variables};
use crate::failure::Cause;
use crate::records::{Request, Run, Test};
use crate::shim::{Streams, Tool, follow, has_flag, take_option};

pub struct Cargo;

impl Runner for Cargo {
    fn calls(&self) -> &'static [&'static str] {
        &["cargo test", "cargo nextest"]
    }

    fn isolate(&self, &Project { tree, dir, .. }: &Project, variables: &mut Variables) {
        let is_own_workspace =
            !tree.join("Cargo.toml").exists() && tree.join(dir).join("Cargo.toml").exists();
        let target = tree.join(if is_own_workspace { dir } else { "" }).join("target");
        // In a folder that two trees share, cargo takes one's binaries for the other's.
        variables.set("CARGO_TARGET_DIR", &target);
        variables.set("CARGO_BUILD_BUILD_DIR", target);
    }

    fn programs(&self) -> &'static [&'static str] {
        &["cargo"]
    }

    fn stand_in(&self, tool: &Tool, args: Vec<String>) -> io::Result<Option<u8>> {
        run(tool, args)
    }
}

/// `cargo GLOBAL… SUBCOMMAND OPTIONS… -- HARNESS…`
struct Invocation {
    global: Vec<String>,
    options: Vec<String>,
    harness: Vec<String>,
}

impl Invocation {
    fn command(&self, tool: &Tool, subcommand: &str) -> Command {
        let mut command = tool.command();
        command.args(&self.global).arg(subcommand).args(&self.options);
        if !self.harness.is_empty() {
            command.arg("--").args(&self.harness);
        }
        command
    }
}

/// `None` when the arguments run no tests.
fn run(tool: &Tool, args: Vec<String>) -> io::Result<Option<u8>> {
    let takes_value = |arg: &String| matches!(&**arg, "--color" | "--config" | "-Z" | "-C");
    let is_subcommand = |&at: &usize| {
        !args[at].starts_with(['-', '+']) && !args[..at].last().is_some_and(takes_value)
    };
    let Some(at) = (0..args.len()).find(is_subcommand) else { return Ok(None) };
    let mut parts = args[at + 1..].splitn(2, |arg| arg == "--").map(<[_]>::to_vec);
    let invocation = Invocation {
        global: args[..at].to_vec(),
        options: parts.next().unwrap_or_default(),
        harness: parts.next().unwrap_or_default(),
    };
    let runs_tests = !has_flag(&args, &["--no-run", "--list", "--help", "-h"]);
    let is_run = matches!(invocation.options.first().map(|arg| &**arg), Some("run" | "r"));
    let runner = match &*args[at] {
        "test" | "t" if runs_tests => cargo_test,
        "nextest" if runs_tests && is_run => nextest::run,
        "build" | "b" | "check" | "c" | "clippy" | "test" | "t" => {
            return Err(tool.command().args(&args).exec());
        }
        _ => return Ok(None),
    };
    tool.record(|request| runner(tool, request, narrow::apply(tool, request, invocation)))
}

fn cargo_test(tool: &Tool, request: &Request, mut call: Invocation) -> io::Result<(u8, Run)> {
    // A quiet run names neither its binaries nor its tests.
    for args in [&mut call.global, &mut call.options, &mut call.harness] {
        args.retain(|arg| !matches!(&**arg, "-q" | "--quiet"));
    }
    take_option(&mut call.harness, "--format");
    let format = take_option(&mut call.options, "--message-format").unwrap_or_default();
    call.options.insert(0, "--message-format=json".into());
    if !has_flag(&call.options, &["--no-fail-fast"]) {
        call.options.insert(0, "--no-fail-fast".into());
    }
    if request.lists_only {
        call.harness.push("--list".into());
    }
    let mut command = call.command(tool, "test");
    command.env("CARGO_TERM_QUIET", "false");

    let mut build = Build::new(request);
    let mut binaries: Vec<(Binary, Transcript)> = Vec::new();
    let mut stdout = io::stdout().lock();
    let code = follow(command, Streams::Both, |line| {
        if binaries.is_empty() && build.read(line)? {
            return if format.contains("json") { writeln!(stdout, "{line}") } else { Ok(()) };
        }
        let plain = without_escapes(line);
        if let Some(binary) = Binary::announced(&plain, &mut build) {
            binaries.push((binary, Transcript::default()));
        } else if let Some((_, transcript)) = binaries.last_mut() {
            if request.lists_only {
                transcript.read_listing(&plain);
            } else {
                transcript.read(&plain);
            }
            if plain.starts_with("test ") && plain.contains(" ... ") {
                request.tick();
            }
            return writeln!(stdout, "{line}");
        }
        writeln!(io::stderr(), "{line}")
    })?;

    let mut run = Run { complete: true, results: build.errors() };
    for (binary, transcript) in binaries {
        run.complete &= transcript.is_complete();
        run.results.extend(binary.results(transcript, &build));
    }
    let explains_exit = run.results.iter().any(|test| test.outcome == TestOutcome::Failed);
    run.complete &= code == 0 || explains_exit;
    Ok((code, run))
}

enum Binary {
    /// With the root file of its target.
    Tests(String),
    Doctests,
}

impl Binary {
    /// Reads cargo's `Running tests/a.rs (target/debug/deps/a-1f)` and `Doc-tests a`.
    fn announced(line: &str, build: &mut Build) -> Option<Self> {
        if let Some((_, command)) = line.rsplit_once("     Running ") {
            return build.take_executable(command).map(Self::Tests);
        }
        build.has_library(line.rsplit_once("   Doc-tests ")?.1).then_some(Self::Doctests)
    }

    fn results(&self, transcript: Transcript, build: &Build) -> Vec<Test> {
        let cases = transcript.into_cases();
        let Self::Tests(file) = self else {
            let mut numbered: Vec<_> = cases.map(|case| doctest(case, build)).collect();
            // Doctests of one item share an id, and are numbered in the order of their lines.
            numbered.sort_by_key(|(line, _)| *line);
            return numbered.into_iter().map(|(_, result)| result).collect();
        };
        cases.map(|case| case.into_test(file, build)).collect()
    }
}

/// The line and result of `src/lib.rs - slug (line 3)`.
fn doctest(case: libtest::Case, build: &Build) -> (u32, Test) {
    let (place, line) = case.name.rsplit_once("(line ").unwrap_or((&case.name, ""));
    let (file, item) = place.split_once(" - ").unwrap_or((place, ""));
    let file = build.source_file(file);
    let name = format!("{} (doctest)", item.trim()).trim().to_owned();
    // The line of its panic is one in the program that rustdoc made of it.
    let panic = panic::panic_of(&case.message);
    let said = panic.split_once('\n').map_or(panic, |(_, said)| said);
    let causes = case.outcome.is_failure().then(|| Cause::of(said)).into_iter().collect();
    let id = format!("{file} - {name}");
    let result = Test::new(id, Some(file), vec![name], case.outcome).because(causes);
    (line.trim_end_matches(')').parse().unwrap_or(0), result)
}
