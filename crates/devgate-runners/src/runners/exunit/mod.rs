//! ExUnit under `mix test`, by one more formatter.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;

use regex::regex;

use super::{Embedded, Runner};
use crate::records::{Recorded, Request, Run, Test};
use crate::reports::text_of;
use crate::shim::{Tool, has_flag, watch};

const FORMATTER: &str = "exunit/formatter.exs";
/// The most text that is kept of a failed compilation.
const ERRORS_LIMIT: usize = 1 << 16;

pub struct ExUnit;

impl Runner for ExUnit {
    fn dependency_folders(&self) -> &'static [&'static str] {
        &["deps"]
    }

    fn files(&self) -> &'static [Embedded] {
        &[(FORMATTER, include_str!("formatter.exs"))]
    }

    fn programs(&self) -> &'static [&'static str] {
        &["mix", "elixir"]
    }

    fn stand_in(&self, tool: &Tool, args: Vec<String>) -> io::Result<Option<u8>> {
        if tool.program.ends_with("elixir") {
            // It would look for the script on `PATH`, and read the shim as one.
            let finds_script = has_flag(&args, &["-S"]);
            return if finds_script { Err(tool.command().args(args).exec()) } else { Ok(None) };
        }
        match args.split_first() {
            Some((task, options)) if task == "test" || task.starts_with("coveralls") => {
                tool.record(|request| run(tool, request, task, options))
            }
            _ => Ok(None),
        }
    }
}

fn run(tool: &Tool, request: &Request, task: &str, options: &[String]) -> io::Result<(u8, Run)> {
    let records = request.folder.join(format!("exunit/{}", std::process::id()));
    let mut command = tool.companion(Path::new("elixir"));
    command.arg("-r").arg(request.folder.join(FORMATTER)).args(["-S", "mix", task]);
    command
        .args(request.files_for(options))
        .args(options)
        .args(["--formatter", "Devgate.Formatter"]);
    if !has_flag(options, &["--formatter"]) {
        command.args(["--formatter", "ExUnit.CLIFormatter"]);
    }
    if request.lists_only && !has_flag(options, &["--include", "--only"]) {
        command.args(["--exclude", "test"]);
    }
    command.env("DEVGATE_RECORDS", &records).env("DEVGATE_TREE", &request.tree);
    command.env("DEVGATE_PROGRESS", request.progress_file());

    // The compiler prints its errors, and only then the file that they kept from loading.
    let (mut errors, mut broken) = (String::new(), None);
    let code = watch(command, |line| {
        if let Some(found) = regex!("^== Compilation error in file (.+) ==$").captures(line) {
            broken = Some(request.relative(Path::new(&found[1])));
        }
        let has_begun = broken.is_some() || !errors.is_empty() || line.trim().starts_with("error:");
        if has_begun && errors.len() < ERRORS_LIMIT {
            errors.extend([line, "\n"]);
        }
    })?;

    let mut recorded = Recorded::default();
    recorded.add(&text_of(&records), request);
    let mut run = recorded.runs.pop().unwrap_or_default();
    // Tests run in a random order, and those of one name are numbered.
    run.results.sort_by(|a, b| a.id.cmp(&b.id));
    run.complete &= broken.is_none() && (code == 0 || run.has_failure());
    run.results.extend(Test::each_not_loaded(broken.map(|file| (file, errors))));
    Ok((code, run))
}
