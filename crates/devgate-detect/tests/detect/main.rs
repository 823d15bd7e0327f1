//! Detection on projects that are held in memory.

mod ci;
mod manifests;
mod stacks;

use devgate_detect::{Detected, Snapshot, Wanted, detect};
use devgate_lang::project::toolchain::{Toolchain, Version};
use devgate_lang::project::{Machine, Project};

/// The programs on `PATH` beyond the usual, a project's files, and what is detected.
type Row<'a> = (&'a str, &'a [(&'a str, &'a str)], &'a str);

const USUAL: &str = "cargo go node npm npx python3 java mvn gradle sh bash cp mkdir tee touch";

struct Fake<'a> {
    programs: &'a str,
    files: &'a [(&'a str, &'a str)],
}

impl Machine for Fake<'_> {
    fn has(&self, program: &str) -> bool {
        USUAL.split(' ').chain(self.programs.split(' ')).any(|name| name == program)
    }

    fn version(&self, toolchain: &Toolchain) -> Option<Version> {
        Version::find(match toolchain.program {
            "node" => "20.1.0",
            "python3" => "3.11.7",
            _ => "",
        })
    }

    fn checkout_has(&self, path: &str) -> bool {
        self.files.iter().any(|(own, _)| own.starts_with(path))
    }
}

fn with_project<T>(programs: &str, files: &[(&str, &str)], read: impl Fn(&Project) -> T) -> T {
    let mut snapshot = Snapshot::new(files.iter().map(|(path, _)| path.to_string()));
    files.iter().for_each(|(path, text)| snapshot.fill(path.to_string(), text.as_bytes().to_vec()));
    read(&Project::new(&snapshot, &Fake { programs, files }))
}

fn detected(programs: &str, files: &[(&str, &str)]) -> Detected {
    with_project(programs, files, |project| detect(project, Wanted::Everything))
}

fn lines(detected: &Detected) -> Vec<String> {
    let Detected { setup, world, checks, left_out, .. } = detected;
    let checks = checks.iter().map(|check| {
        let dir = check.dir.as_ref().map(|dir| format!(" in {dir}")).unwrap_or_default();
        format!("{}{dir}: {}", check.name, check.run.replace('\n', "\\n"))
    });
    (setup.iter().map(|setup| format!("setup: {setup}")))
        .chain(world.services.keys().map(|name| format!("service: {name}")))
        .chain(world.env.iter().map(|(name, value)| format!("env: {name}={value}")))
        .chain(world.prepare.iter().map(|prepare| format!("prepare: {prepare}")))
        .chain(checks)
        .chain(
            left_out
                .iter()
                .map(|line| format!("out: {}", line.replace(" (.github/workflows/ci.yml)", ""))),
        )
        .collect()
}

fn assert_detected(rows: &[Row]) {
    let mut faults = String::new();
    for (programs, files, expected) in rows {
        let found = lines(&detected(programs, files));
        if found != expected.lines().map(str::trim).collect::<Vec<_>>() {
            faults +=
                &format!("\n{files:?}\nexpected:\n{expected}\nfound:\n{}\n", found.join("\n"));
        }
    }
    assert!(faults.is_empty(), "{faults}");
}
