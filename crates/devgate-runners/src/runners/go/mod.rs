//! `go test`: its flags, and starting it again after a panic.

mod causes;
mod events;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::Path;

use self::events::{Event, Events};
use super::Runner;
use crate::records::{Request, Run, Test};
use crate::shim::{Streams, Tool, follow, has_flag};

/// Flags whose value may be the next argument.
const TAKE_A_VALUE: &str = "C p o asmflags buildmode compiler gccgoflags gcflags installsuffix \
    ldflags mod modfile overlay pgo pkgdir tags toolexec exec vet bench benchtime blockprofile \
    blockprofilerate count covermode coverpkg coverprofile cpu cpuprofile fuzz fuzzminimizetime \
    fuzztime list memprofile memprofilerate mutexprofile mutexprofilefraction outputdir parallel \
    run shuffle skip timeout trace";
/// How often a package is started again after a panic.
const MOST_RESTARTS: usize = 10;

#[derive(Clone, Default)]
struct Invocation {
    /// Each as `-name` or `-name=value`.
    flags: Vec<String>,
    packages: Vec<String>,
    /// For the test binary.
    rest: Vec<String>,
}

impl Invocation {
    fn parse(args: &[String]) -> Self {
        let mut call = Self::default();
        let mut args = args.iter().cloned();
        let mut is_past_packages = false;
        while let Some(arg) = args.next() {
            let name = arg.trim_start_matches('-');
            let is_flag = name.len() < arg.len();
            if (is_flag && matches!(name, "args" | "")) || (!is_flag && is_past_packages) {
                call.rest = [arg].into_iter().chain(args).collect();
                break;
            } else if !is_flag {
                call.packages.push(arg);
                continue;
            }
            is_past_packages |= !call.packages.is_empty();
            let takes_value = TAKE_A_VALUE.split(' ').any(|flag| flag == name);
            let value = takes_value.then(|| args.next()).flatten().map(|value| format!("={value}"));
            call.flags.push(format!("-{name}{}", value.unwrap_or_default()));
        }
        call
    }

    fn has(&self, flags: &[&str]) -> bool {
        has_flag(&self.flags, flags)
    }

    fn value(&self, flag: &str) -> Option<&str> {
        self.flags.iter().rev().find_map(|arg| arg.strip_prefix(flag)?.strip_prefix('='))
    }

    /// The folder of each package, by import path.
    fn folders(&self, tool: &Tool, request: &Request) -> io::Result<BTreeMap<String, String>> {
        let flags = ["-C", "-tags", "-mod", "-modfile"];
        let flags = flags.iter().filter_map(|flag| Some(format!("{flag}={}", self.value(flag)?)));
        let format = ["-e", "-find", "-f", "{{.ImportPath}} {{.Dir}}"];
        let listing =
            tool.command().arg("list").args(flags).args(format).args(&self.packages).output()?;
        let listing = String::from_utf8_lossy(&listing.stdout);
        let pairs = listing.lines().filter_map(|line| line.split_once(' '));
        Ok(pairs.map(|(name, dir)| (name.into(), request.relative(Path::new(dir)))).collect())
    }

    fn narrow(&mut self, request: &Request, folders: &BTreeMap<String, String>) {
        let Some(files) = &request.files else { return };
        // A test's data lies in or below its package.
        let owner = |file: &String| {
            let holds = |folder: &str| folder == "." || Path::new(file).starts_with(folder);
            let holders = folders.iter().filter(|(_, folder)| holds(folder));
            holders.max_by_key(|(_, folder)| folder.trim_matches('.').len()).map(|(name, _)| name)
        };
        let packages: BTreeSet<_> = files.iter().filter_map(owner).cloned().collect();
        if !packages.is_empty() && !self.packages.iter().any(|name| name.ends_with(".go")) {
            self.packages = packages.into_iter().collect();
        }
        if let Some(tests) = request.tests.as_ref().filter(|_| !self.has(&["-run"])) {
            self.flags.push(format!("-run={}", exactly(tests.iter().flat_map(|test| &test.path))));
        }
    }
}

/// Names of test functions hold nothing that a pattern gives a meaning.
fn exactly<'a>(names: impl Iterator<Item = &'a String>) -> String {
    format!("^({})$", names.map(String::as_str).collect::<Vec<_>>().join("|"))
}

pub struct Go;

impl Runner for Go {
    fn calls(&self) -> &'static [&'static str] {
        &["go test"]
    }

    fn programs(&self) -> &'static [&'static str] {
        &["go"]
    }

    fn stand_in(&self, tool: &Tool, args: Vec<String>) -> io::Result<Option<u8>> {
        let (dir, args) = match &args[..] {
            [flag, dir, rest @ ..] if flag == "-C" => (Some(format!("-C={dir}")), rest),
            all => (None, all),
        };
        let Some((_, args)) = args.split_first().filter(|(command, _)| *command == "test") else {
            return Ok(None);
        };
        let call = Invocation::parse(&dir.into_iter().chain(args.to_vec()).collect::<Vec<_>>());
        if call.has(&["-c", "-n", "-list", "-h", "-help", "-bench", "-fuzz"]) {
            return Ok(None);
        }
        tool.record(|request| run(tool, request, call))
    }
}

fn run(tool: &Tool, request: &Request, mut call: Invocation) -> io::Result<(u8, Run)> {
    let folders = call.folders(tool, request)?;
    call.narrow(request, &folders);
    if request.lists_only {
        let pattern = call.value("-run").and_then(|run| run.split('/').next()).unwrap_or(".");
        call.flags.push(format!("-list={pattern}"));
    }

    let (code, events) = go_test(tool, request, &call)?;
    let mut run = Run { complete: true, results: Vec::new() };
    for (name, mut package) in events.packages {
        for _ in 0..MOST_RESTARTS {
            let Some(rest) = package.remainder(&name, &call) else { break };
            let Some(more) = go_test(tool, request, &rest)?.1.packages.remove(&name) else { break };
            package.carry_on(more);
        }
        let stopped_early = call.has(&["-failfast"]) && package.failed;
        run.complete &= !stopped_early && package.is_complete();
        let folder = folders.get(&name).cloned();
        if let Some(build) = &package.failed_build {
            let errors = events.builds.get(build).map(|errors| from_root(errors, &call, request));
            run.results.push(Test::not_loaded(
                name.clone(),
                folder.clone(),
                errors.unwrap_or_default(),
            ));
        }
        run.results.extend(package.into_results(&name, folder, &request.tree));
    }
    run.complete &= code == 0 || run.has_failure();
    Ok((code, run))
}

/// Compiler errors, with their files relative to the repository.
fn from_root(errors: &str, call: &Invocation, request: &Request) -> String {
    let dir = Path::new(call.value("-C").unwrap_or("."));
    let lines = errors.lines().map(|line| match line.split_once(".go:") {
        Some((stem, rest)) if dir.join(format!("{stem}.go")).exists() => {
            format!("{}:{rest}", request.relative(&dir.join(format!("{stem}.go"))))
        }
        _ => line.to_owned(),
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn go_test(tool: &Tool, request: &Request, call: &Invocation) -> io::Result<(u8, Events)> {
    let mut command = tool.command();
    // `-C` must come first; flags that only the test binary knows must follow the packages.
    let (first, flags): (Vec<_>, _) = call.flags.iter().partition(|flag| flag.starts_with("-C="));
    command.arg("test").args(first).args(["-json", "-count=1"]);
    command.args(&call.packages).args(flags).args(&call.rest);
    let (wants_json, verbose) = (call.has(&["-json"]), call.has(&["-v"]));
    let mut events = Events { is_listing: call.has(&["-list"]), ..Events::default() };
    let mut stdout = io::stdout().lock();
    let code = follow(command, Streams::Stdout, |line| {
        let event = serde_json::from_str::<Event>(line).ok();
        if event.as_ref().is_some_and(Event::ends_a_test) {
            request.tick();
        }
        match event.map(|event| events.read(event, verbose)) {
            Some(text) if !wants_json => write!(stdout, "{text}"),
            _ => writeln!(stdout, "{line}"),
        }
    })?;
    Ok((code, events))
}
