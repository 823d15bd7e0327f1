//! Tells a test's failed assertion from its other panics.

use devgate_lang::paths::{Role, role};
use regex::regex;

use super::build::Build;
use crate::failure::Cause;
use crate::source::Source;

/// What a failed test printed, from its panic on and without the backtrace.
pub fn panic_of(output: &str) -> &str {
    let panic = output.find(" panicked at ").map_or(output, |at| &output[at..]);
    let ends = ["\nstack backtrace:", "\nnote: run with `RUST_BACKTRACE"];
    &panic[..ends.iter().filter_map(|end| panic.find(end)).min().unwrap_or(panic.len())]
}

pub fn cause(output: &str, build: &Build) -> Cause {
    let panic = panic_of(output);
    let Some(place) = regex!(r"^ panicked at (.+):(\d{1,9}):\d+:\n").captures(panic) else {
        let asserted = Some(panic.contains("test did not panic as expected"));
        return Cause { asserted, ..Cause::of(panic) };
    };
    let (file, line) = (build.source_file(&place[1]), place[2].parse().unwrap_or(0));
    let path = build.request.tree.join(&file);
    let said = &panic[place[0].len()..];
    let asserted = match Source::read(&path).filter(|_| path.starts_with(&build.request.tree)) {
        Some(source) => {
            (role(&file) == Role::Test || source.is_marked_as_test(line))
                && is_assertion(said, source.line(line))
        }
        None => panic.contains("snapshot assertion for"),
    };
    let stack = format!("at {}:{line}", path.display());
    Cause { asserted: Some(asserted), stack, ..Cause::of(said) }
}

/// An assertion can be given any message, and a helper with `#[track_caller]` any name.
fn is_assertion(message: &str, source: &str) -> bool {
    let is_unwrap = regex!(r"^called `\w+::unwrap\(\)`").is_match(message);
    regex!(r"^assertion\b|^called `Result::unwrap_err").is_match(message)
        || !is_unwrap
            && regex!(r"assert\w*[!(]|(panic|unreachable)!|\.(expect_err|success)\(")
                .is_match(source)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_assertion_is_known_by_its_message_or_by_its_line() {
        let table = [
            ("assertion `left == right` failed", "check(1, 2);", true),
            ("too low", "assert!(low, \"too low\");", true),
            ("called `Result::unwrap_err()` on an `Ok` value", "let error = refused(1);", true),
            ("called `Result::unwrap()` on an `Err` value", "assert!(read().unwrap());", false),
            ("no file: NotFound", "read().expect(\"no file\");", false),
        ];
        for (message, source, expected) in table {
            assert_eq!(is_assertion(message, source), expected, "{message}");
        }
    }
}
