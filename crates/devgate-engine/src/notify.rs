//! Runs the user's `notify` command when a run ends or waits. Nothing that it does changes the run.

use std::time::Duration;

use devgate_core::outcome::Summary;
use devgate_core::run::Run;
use devgate_process::Launcher;

use crate::Result;
use crate::event::{Event, Session};
use crate::store::RunDir;

const TIME_LIMIT: Duration = Duration::from_secs(10);

pub async fn send(run: &Run, summary: &Summary, dir: &RunDir, session: &Session) {
    let Some(command) = run.settings.notify.as_ref().filter(|_| !run.is_check()) else { return };
    let fault = match call(command, run, summary, dir).await {
        Ok(None) => return,
        Ok(Some(fault)) => fault,
        Err(error) => error.message,
    };
    let notice = format!("the `notify` command failed ({fault}); `devgate logs` has its output");
    session.observer.see(run, Event::Notice(&notice));
}

/// The command is the user's own, so it gets their whole environment and no sandbox.
async fn call(command: &str, run: &Run, summary: &Summary, dir: &RunDir) -> Result<Option<String>> {
    fs_err::create_dir_all(dir.logs())?;
    let process = Launcher::trusted(std::env::current_exe()?)
        .shell(command)
        .dir(&run.opening.checkout)
        .stdin(format!("{}\n", serde_json::to_string(summary)?).into_bytes())
        .deadline(TIME_LIMIT)
        .log(dir.logs().join("notify.log"));
    let exit = process.run().await?.exit;
    Ok((!exit.success()).then(|| exit.to_string()))
}
