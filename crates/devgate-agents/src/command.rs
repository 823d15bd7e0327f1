//! `command:CMD`: any program that reads a prompt and prints a report.

use std::collections::VecDeque;

use async_trait::async_trait;
use devgate_model::check::Exit;
use devgate_model::text::{INPUT_LIMIT, decode_lossy};
use devgate_process::Launcher;
use serde_json::Value;

use crate::call::GRACE;
use crate::{Agent, Attempt, Call, Failure, limit, report};

pub struct Command(pub String);

#[async_trait(?Send)]
impl Agent for Command {
    fn reports_cost(&self) -> bool {
        false
    }

    /// Only a plain first word can be looked up without running anything.
    async fn check_login(&self, launcher: &Launcher) -> Result<(), Failure> {
        let is_plain =
            |word: &&str| word.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
        let Some(program) = self.0.split_whitespace().next().filter(is_plain) else {
            return Ok(());
        };
        match launcher.shell(&format!("command -v {program}")).run().await?.exit.success() {
            true => Ok(()),
            false => Err(Failure::fatal(
                &format!("there is no program `{program}`"),
                "install it, or correct the command",
            )),
        }
    }

    async fn run(&self, call: Call<'_>) -> Attempt {
        self.report(&call).await.into()
    }
}

impl Command {
    async fn report(&self, call: &Call<'_>) -> Result<String, Failure> {
        let input = format!("{}\n\n{}", call.system, call.prompt).trim_start().into();
        let process = call.launcher.shell(&self.0).env("DEVGATE_JOB", call.job_file).stdin(input);
        let mut child = call.place(process).spawn()?;
        // The report comes last, after any amount of other output.
        let mut tail = VecDeque::new();
        let hangs = loop {
            match tokio::time::timeout(GRACE, child.read()).await {
                Ok(bytes) => {
                    let Some(bytes) = bytes? else { break false };
                    tail.extend(bytes);
                    tail.drain(..tail.len().saturating_sub(2 * INPUT_LIMIT));
                }
                Err(_) if ends_in_report(tail.make_contiguous(), call.schema) => break true,
                Err(_) => {}
            }
        };
        let finished = child.stop().await?;
        let stdout = tail.make_contiguous();
        let text = decode_lossy(stdout);
        if hangs || (finished.exit == Exit::TimedOut && ends_in_report(stdout, call.schema)) {
            return report::extract(&text, call.schema);
        }
        if !report::is_in(&text, call.schema)
            && let Some(limited) = limit::failure(&finished.output)
        {
            return Err(limited);
        }
        if !finished.exit.success() {
            return Err(Failure::of_exit(&finished));
        }
        report::extract(&text, call.schema)
    }
}

fn ends_in_report(stdout: &[u8], schema: &Value) -> bool {
    let text = decode_lossy(stdout);
    report::find(&text, schema).is_some_and(|found| {
        found.is_complete() && text[found.range.end..].trim().trim_matches('`').is_empty()
    })
}
