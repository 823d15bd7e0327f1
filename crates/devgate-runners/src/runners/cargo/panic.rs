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
    let asserted = match Source::read(&path).filter(|_| path.starts_with(&build.request.tree)) {
        // The message does not tell, since an assertion can be given any.
        Some(source) => {
            (role(&file) == Role::Test || source.is_marked_as_test(line))
                && regex!(r"(assert\w*|panic|unreachable)!|\.(assert\w*|\w+_err|success)\(")
                    .is_match(source.line(line))
        }
        None => panic.contains("snapshot assertion for"),
    };
    let stack = format!("at {}:{line}", path.display());
    Cause { asserted: Some(asserted), stack, ..Cause::of(&panic[place[0].len()..]) }
}
