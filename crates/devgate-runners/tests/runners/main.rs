//! Real test runners under a `Bench`. This binary is also their supervisor and shim.

mod bench;
mod cargo;
mod cmake;
mod dotnet;
mod elixir;
mod go;
mod java;
mod javascript;
mod javascript_others;
mod php;
mod project;
mod python;
mod ruby;
mod task_runners;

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
            cmake::trials(),
            dotnet::trials(),
            elixir::trials(),
            go::trials(),
            java::trials(),
            javascript_others::trials(),
            php::trials(),
            ruby::trials(),
            task_runners::trials(),
            javascript::trials(),
            python::trials(),
        ];
        libtest_mimic::run(&Arguments::from_args(), trials.into_iter().flatten().collect())
            .exit_code()
    })
}
