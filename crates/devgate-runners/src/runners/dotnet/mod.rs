//! `dotnet test` with xUnit, NUnit or MSTest, by the TRX logger that comes with the SDK.

mod trx;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use regex::regex;

use super::Runner;
use crate::environment::{Project, Variables};
use crate::records::{Request, Run, Test};
use crate::reports::text_of;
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
        let (code, run) = run(tool, &args[1..])?;
        // A project that runs on the Testing Platform by itself ignores the logger.
        let Some(run) = run else { return Ok(Some(code)) };
        tool.record(|_| Ok((code, run)))
    }
}

/// In that mode, `dotnet test` refuses the options of VSTest.
fn uses_testing_platform() -> io::Result<bool> {
    let here = std::env::current_dir()?;
    let settings = here.ancestors().map(|dir| dir.join("global.json")).find(|file| file.exists());
    Ok(settings.is_some_and(|file| text_of(&file).contains("Microsoft.Testing.Platform")))
}

fn run(tool: &Tool, options: &[String]) -> io::Result<(u8, Option<Run>)> {
    let request = tool.request()?;
    let mut command = tool.command();
    let end = options.iter().position(|option| option == "--").unwrap_or(options.len());
    let logger = "trx;LogFilePrefix=devgate-report";
    command.arg("test").args(&options[..end]).args(["--logger", logger]);
    if let Some(filter) = filter(&request).filter(|_| !has_flag(options, &["--filter"])) {
        command.args(["--filter", &filter]);
    }
    command.args(&options[end..]);

    let (mut reports, mut errors) = (BTreeSet::new(), BTreeSet::new());
    let mut has_build_error = false;
    let code = watch(command, |line| {
        // The command's own options and settings say where it goes.
        let report = regex!(r"/.*devgate-report.*\.trx$").find(line);
        reports.extend(report.map(|found| PathBuf::from(found.as_str())));
        has_build_error |= regex!(r": error [A-Z]+\d+: ").is_match(line);
        if let Some(found) =
            regex!(r"^\s*(/.+?)\((\d+),\d+\): (error .*?)( \[/.*\])?$").captures(line)
        {
            let file = request.relative(Path::new(&found[1]));
            errors.insert((file.clone(), format!("{file}:{}: {}", &found[2], &found[3])));
        }
    })?;

    if reports.is_empty() && !has_build_error {
        return Ok((code, None));
    }
    let mut run = Run { complete: !has_build_error, results: Test::each_not_loaded(errors) };
    for report in reports {
        let Run { complete, results } = trx::read(&text_of(&report), &request);
        run.complete &= complete;
        run.results.extend(results);
        fs_err::remove_file(report)?;
    }
    run.complete &= code == 0 || run.has_failure();
    Ok((code, Some(run)))
}

/// For the classes in the files that are asked for.
fn filter(request: &Request) -> Option<String> {
    let files = request.files.as_ref()?.iter();
    let classes = files.flat_map(|file| trx::class_names(&request.tree.join(file)));
    let terms: BTreeSet<_> = classes.map(|class| format!("FullyQualifiedName~{class}")).collect();
    (!terms.is_empty()).then(|| Vec::from_iter(terms).join("|"))
}
