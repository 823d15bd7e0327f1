//! Runs the tests of a binary that cargo built.

use crate::mutants::Harness;

pub const HARNESS: Harness = Harness { variables, listing, test_in, running };

const SYSTEMS: &[&str] = &["UNKNOWN_LINUX_GNU", "UNKNOWN_LINUX_MUSL", "APPLE_DARWIN"];
const TAKE_A_VALUE: &[&str] =
    &["--color", "--format", "--logfile", "--shuffle-seed", "--skip", "--test-threads", "-Z"];

fn variables(runner: &str, _: &dyn Fn(&str) -> String) -> Vec<(String, String)> {
    let processor = std::env::consts::ARCH.to_uppercase();
    let names = SYSTEMS.iter().map(|system| format!("CARGO_TARGET_{processor}_{system}_RUNNER"));
    // A backtrace takes longer to print than most tests take to run.
    let quiet = ("RUST_BACKTRACE".to_owned(), "0".to_owned());
    names.map(|name| (name, runner.to_owned())).chain([quiet]).collect()
}

/// Cargo starts doctests and `cargo run` through the runner too, and nextest its own listing.
fn listing(program: &str, args: &[String]) -> Option<Vec<String>> {
    let hash = program.rsplit_once('-').map_or("", |(_, hash)| hash);
    let is_test_binary = hash.len() == 16 && hash.chars().all(|c| c.is_ascii_hexdigit());
    let runs_tests = is_test_binary && !args.iter().any(|arg| arg == "--list" || arg == "--bench");
    runs_tests.then(|| [args, &["--list".to_owned()]].concat())
}

fn test_in(line: &str) -> Option<Vec<String>> {
    Some(line.strip_suffix(": test")?.split("::").map(str::to_owned).collect())
}

fn running(args: &[String], tests: &[&[String]]) -> Vec<String> {
    let is_option = |at: usize| {
        args[at].starts_with('-') || at > 0 && TAKE_A_VALUE.contains(&args[at - 1].as_str())
    };
    let options = (0..args.len()).filter(|at| is_option(*at)).map(|at| args[at].clone());
    let options = options.filter(|option| option != "--exact").chain(["--exact".to_owned()]);
    options.chain(tests.iter().map(|path| path.join("::"))).collect()
}
