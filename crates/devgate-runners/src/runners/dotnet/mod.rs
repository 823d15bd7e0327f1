//! `dotnet test` with xUnit, NUnit or MSTest, by the TRX logger that comes with the SDK.

mod trx;

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use regex::regex;

use super::Runner;
use crate::environment::{Project, Variables};
use crate::records::{Request, Run, Test};
use crate::reports::{find, text_of};
use crate::shim::{Tool, has_flag, watch};

pub struct Dotnet;

impl Runner for Dotnet {
    fn isolate(&self, _: &Project, variables: &mut Variables) {
        // Build servers that the user started are outside the sandbox, and would outlive the check.
        variables.set("MSBUILDDISABLENODEREUSE", "1");
        variables.set("UseSharedCompilation", "false");
    }

    fn programs(&self) -> &'static [&'static str] {
        &["dotnet"]
    }

    fn stand_in(&self, tool: &Tool, args: Vec<String>) -> io::Result<Option<u8>> {
        let runs_tests = args.first().is_some_and(|command| command == "test")
            && !has_flag(&args, &["--list-tests", "-t", "--help", "-h"]);
        if !runs_tests || uses_testing_platform()? {
            return Ok(None);
        }
        let folder = tool.request()?.folder.join(format!("trx-{}", std::process::id()));
        let (code, run) = run(tool, &args[1..], &folder)?;
        // A project that runs on the Testing Platform by itself ignores the logger.
        if run.results.is_empty() && !folder.exists() {
            return Ok(Some(code));
        }
        tool.record(|_| Ok((code, run)))
    }
}

/// In that mode, `dotnet test` refuses the options of VSTest.
fn uses_testing_platform() -> io::Result<bool> {
    let here = std::env::current_dir()?;
    let settings = here.ancestors().map(|dir| dir.join("global.json")).find(|file| file.exists());
    Ok(settings.is_some_and(|file| text_of(&file).contains("Microsoft.Testing.Platform")))
}

fn run(tool: &Tool, options: &[String], reports: &Path) -> io::Result<(u8, Run)> {
    let request = tool.request()?;
    let mut command = tool.command();
    let end = options.iter().position(|option| option == "--").unwrap_or(options.len());
    let logger = format!("trx;LogFilePrefix={}/report", reports.display());
    command.arg("test").args(&options[..end]).args(["--logger", &logger]);
    if let Some(filter) = filter(&request).filter(|_| !has_flag(options, &["--filter"])) {
        command.args(["--filter", &filter]);
    }
    command.args(&options[end..]);

    let mut errors = BTreeSet::new();
    let mut has_build_error = false;
    let code = watch(command, |line| {
        has_build_error |= regex!(r": error [A-Z]+\d+: ").is_match(line);
        if let Some(found) =
            regex!(r"^\s*(/.+?)\((\d+),\d+\): (error .*?)( \[/.*\])?$").captures(line)
        {
            let file = request.relative(Path::new(&found[1]));
            errors.insert((file.clone(), format!("{file}:{}: {}", &found[2], &found[3])));
        }
    })?;

    let mut run = Run { complete: true, results: Vec::new() };
    for report in find(reports, "*.trx") {
        let Run { complete, results } = trx::read(&text_of(&report), &request);
        run.complete &= complete;
        run.results.extend(results);
    }
    if code != 0 {
        run.complete &= !has_build_error && run.has_failure();
        if run.results.is_empty() || !run.complete {
            run.results.extend(Test::each_not_loaded(errors));
        }
    }
    Ok((code, run))
}

/// For the classes in the files that are asked for.
fn filter(request: &Request) -> Option<String> {
    let files = request.files.as_ref()?.iter();
    let classes = files.flat_map(|file| trx::class_names(&request.tree.join(file)));
    let terms: BTreeSet<_> = classes.map(|class| format!("FullyQualifiedName~{class}")).collect();
    (!terms.is_empty()).then(|| Vec::from_iter(terms).join("|"))
}
