//! Proof and replay with the real test runners.

mod cargo;
mod exit_code;
mod go;
mod javascript;
mod junit;
mod maven;
mod no_grammar;
mod perl;
mod pytest;
mod ruby;
mod story;
mod unittest;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

/// Each function as a test. Those marked `needs` are ignored unless asked for.
macro_rules! trials {
    (needs $tool:literal: $($test:ident),+ $(,)?) => {
        trials![$($test),+].into_iter().map(|t| t.with_kind($tool).with_ignored_flag(true)).collect::<Vec<_>>()
    };
    ($($test:ident),+ $(,)?) => {
        Vec::from([$(libtest_mimic::Trial::test(concat!(module_path!(), "::", stringify!($test)), || {
            $test();
            Ok(())
        })),+])
    };
}
pub(crate) use trials;

fn main() -> ExitCode {
    if let Some(code) = devgate_process::intercept().or_else(devgate_runners::intercept) {
        return code;
    }
    let groups = [
        cargo::all,
        ruby::all,
        exit_code::all,
        no_grammar::all,
        go::all,
        javascript::all,
        junit::all,
        maven::all,
        perl::all,
        pytest::all,
        unittest::all,
    ];
    let trials: Vec<Trial> = groups.into_iter().flat_map(|group| group()).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
