//! The adapters under the real supervisor, which is this binary.

mod command;
mod real;
mod recorded;
mod users_settings;
mod world;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

fn main() -> ExitCode {
    devgate_process::intercept().unwrap_or_else(|| {
        let trials = [command::all(), recorded::all(), real::all()].into_iter().flatten();
        libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
    })
}

fn trial(name: impl Into<String>, test: impl AsyncFnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(test());
        Ok(())
    })
}
