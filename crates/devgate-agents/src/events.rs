//! Runs an agent that prints one JSON event per line.

use std::time::Duration;

use devgate_process::{Child, Finished, Process};
use serde_json::Value;

use crate::Failure;
use crate::call::GRACE;
use crate::failure::last_words;

pub enum Next {
    Continue,
    /// That was the last event.
    Finish,
    Abort,
}

/// The output of the result is what the program printed besides its events.
pub async fn follow(
    process: Process,
    mut on_event: impl FnMut(Value) -> Next,
) -> Result<Finished, Failure> {
    let mut child = process.spawn()?;
    while let Some(line) = child.line().await? {
        let Ok(event) = serde_json::from_str(&line) else { continue };
        match on_event(event) {
            Next::Continue => continue,
            Next::Finish => linger(&mut child).await,
            Next::Abort => {}
        }
        break;
    }
    Ok(without_events(child.stop().await?))
}

/// Gives a program that has answered a moment to save its session and exit.
pub async fn linger(child: &mut Child) {
    let exit = async { while let Ok(Some(_)) = child.read().await {} };
    let _ = tokio::time::timeout(GRACE, exit).await;
}

/// Events quote the agent's work, which must not be taken for the program's own complaint.
pub fn without_events(mut finished: Finished) -> Finished {
    let lines =
        finished.output.lines().filter(|line| !line.contains("{\"") && !line.ends_with("\"}"));
    finished.output = lines.collect::<Vec<_>>().join("\n");
    finished
}

/// Runs a program's own command for showing its login.
pub async fn check_login(status: Process, login: &str) -> Result<(), Failure> {
    let finished = status.dir("/").deadline(Duration::from_secs(30)).run().await?;
    if finished.exit.success() {
        return Ok(());
    }
    Err(Failure::fatal(
        &format!("the agent is not logged in: {}", last_words(&finished.output)),
        login,
    ))
}

pub fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// The sum of those `fields` that are counts.
pub fn count(object: &Value, fields: &[&str]) -> u64 {
    fields.iter().filter_map(|field| object[field].as_u64()).fold(0, u64::saturating_add)
}
