//! Starts the runtime, and turns a command's result into an exit code.

mod cli;
mod commands;
mod ui;

use std::process::ExitCode;

use clap::Parser;
use devgate_engine::Error;

use crate::cli::Cli;

fn main() -> ExitCode {
    // This binary is also the supervisor of its children, and the shim before their test runners.
    if let Some(code) = devgate_process::intercept().or_else(devgate_runners::intercept) {
        return code;
    }
    if let Some(code) = devgate_strength::intercept() {
        return code;
    }
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(usage) if usage.use_stderr() && std::env::args_os().any(|arg| arg == "--json") => {
            let text = usage.to_string();
            return ui::fail(&Error::plain(text.trim_start_matches("error: ").trim()), true).into();
        }
        Err(usage) => usage.exit(),
    };
    if cli.verbose {
        devgate_engine::debug_log::enable();
    }
    let json = cli.json;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let result =
        runtime.map_err(Error::from).and_then(|runtime| runtime.block_on(commands::run(cli)));
    result.unwrap_or_else(|error| ui::fail(&error, json)).into()
}
