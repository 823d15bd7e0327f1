//! Runs the tests of a binary that `go test` built.

use crate::mutants::Harness;

pub const HARNESS: Harness = Harness { variables, listing, test_in, running };

/// These flags choose tests or write reports.
const REPLACED: &[&str] = &["-test.run=", "-test.v", "-test.coverprofile=", "-test.testlogfile="];

fn variables(runner: &str, inherited: &dyn Fn(&str) -> String) -> Vec<(String, String)> {
    let flags = format!("{} -vet=off -exec={runner}", inherited("GOFLAGS"));
    vec![("GOFLAGS".to_owned(), flags.trim_start().to_owned())]
}

fn listing(program: &str, args: &[String]) -> Option<Vec<String>> {
    let filter = args.iter().rev().find_map(|arg| arg.strip_prefix("-test.run=")).unwrap_or(".");
    // A filter on subtests cannot be joined with one on tests.
    let can_list = program.ends_with(".test")
        && !filter.contains('/')
        && !args.iter().any(|arg| arg.starts_with("-test.list") || arg.starts_with("-test.bench"));
    can_list.then(|| kept(args).chain([format!("-test.list={filter}")]).collect())
}

fn kept(args: &[String]) -> impl Iterator<Item = String> {
    args.iter().filter(|arg| !REPLACED.iter().any(|flag| arg.starts_with(flag))).cloned()
}

fn test_in(line: &str) -> Option<Vec<String>> {
    let is_test = ["Test", "Example", "Fuzz"].iter().any(|start| line.starts_with(start));
    (is_test && line.chars().all(|c| c.is_alphanumeric() || c == '_'))
        .then(|| vec![line.to_owned()])
}

fn running(args: &[String], tests: &[&[String]]) -> Vec<String> {
    let names: Vec<String> = tests.iter().map(|path| path.concat()).collect();
    let own = [format!("-test.run=^({})$", names.join("|")), "-test.failfast".to_owned()];
    own.into_iter().chain(kept(args)).collect()
}
