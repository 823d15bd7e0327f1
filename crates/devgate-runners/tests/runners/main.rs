//! Real test runners under a `Bench`. This binary is also their supervisor and shim.

mod bench;
mod cargo;
mod go;
mod javascript;
mod project;
mod python;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

/// The trials of a module: those that need only cargo and python3, then those that need more.
#[macro_export]
macro_rules! trials {
    ($($plain:ident),* ; $($installed:ident),*) => {
        pub fn trials() -> Vec<libtest_mimic::Trial> {
            vec![
                $($crate::trial(module_path!(), stringify!($plain), $plain),)*
                $($crate::trial(module_path!(), stringify!($installed), $installed)
                    .with_ignored_flag(true),)*
            ]
        }
    };
}

fn trial(module: &str, name: &str, test: fn()) -> Trial {
    Trial::test(format!("{}::{name}", module.trim_start_matches("runners::")), move || {
        test();
        Ok(())
    })
}

fn main() -> ExitCode {
    devgate_process::intercept().or_else(devgate_runners::intercept).unwrap_or_else(|| {
        let trials = [
            bench::trials(),
            cargo::trials(),
            go::trials(),
            javascript::trials(),
            python::trials(),
        ];
        libtest_mimic::run(&Arguments::from_args(), trials.into_iter().flatten().collect())
            .exit_code()
    })
}
