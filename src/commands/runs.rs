//! Looks after runs: `status`, `runs`, `logs`, `wait`, `cancel` and `clean`.

use std::io::{BufRead, BufReader, Read};
use std::time::Duration;

use devgate_core::outcome::Summary;
use devgate_core::verdict::{End, Outcome};
use devgate_engine::store::{RunDir, Store, find_run};
use devgate_engine::{Engine, Error, Result, files, preflight};

use super::single_session;
use crate::cli::WhichRun;
use crate::ui::{self, say};

/// A longer line is printed in pieces, so that a log of any size takes little memory.
const LONGEST_LINE: u64 = 1 << 20;
const POLL: Duration = Duration::from_millis(50);

pub async fn status(which: WhichRun, json: bool) -> Result<u8> {
    Ok(ui::conclude(&find_run(which.run.as_deref()).await?.summary()?, json))
}

async fn until_stopped(dir: &RunDir) {
    while dir.is_live() {
        tokio::time::sleep(POLL).await;
    }
}

pub async fn wait(which: WhichRun, json: bool) -> Result<u8> {
    let dir = find_run(which.run.as_deref()).await?;
    until_stopped(&dir).await;
    Ok(ui::conclude(&dir.summary()?, json))
}

pub async fn cancel(which: WhichRun, json: bool) -> Result<u8> {
    let dir = find_run(which.run.as_deref()).await?;
    if dir.is_live() {
        dir.ask_to_stop()?;
        until_stopped(&dir).await;
    } else if dir.summary()?.outcome == Outcome::Waiting {
        Engine::open(&dir, &single_session()?).await?.give_up().await?;
    } else {
        return Err(Error::new(
            format!("run {} is not running", dir.id),
            format!("see how it stopped with `devgate status {}`", dir.id),
        ));
    }
    ui::conclude(&dir.summary()?, json);
    Ok(0)
}

/// Oldest first. A damaged journal costs its own row, not the list.
pub fn summaries(store: &Store) -> Vec<Summary> {
    let unreadable = |dir: &RunDir, error: Error| Summary {
        run: Some(dir.id.clone()),
        ..Summary::bare(End::new(Outcome::Error, "journal", error.message))
    };
    store
        .runs()
        .iter()
        .map(|dir| dir.quick_summary().unwrap_or_else(|error| unreadable(dir, error)))
        .collect()
}

pub async fn list(json: bool) -> Result<u8> {
    let mut runs = summaries(&Store::of(&preflight::repository().await?)?);
    runs.reverse();
    match (json, runs.is_empty()) {
        (true, _) => ui::print_json(&runs),
        (false, true) => say("No runs yet. Start one with `devgate implement \"some task\"`."),
        (false, false) => {
            say(ui::table::runs(&runs));
            ui::table::totals(&runs).iter().for_each(|totals| say(format!("\n{totals}")));
        }
    }
    Ok(0)
}

pub async fn logs(which: WhichRun) -> Result<u8> {
    print_logs(&find_run(which.run.as_deref()).await?)?;
    Ok(0)
}

pub fn print_logs(dir: &RunDir) -> Result<()> {
    say(ui::table::timeline(&dir.read()?));
    let mut logs = files::entries(&dir.logs());
    logs.retain(|path| path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0));
    logs.sort_by_key(|path| path.metadata().and_then(|found| found.modified()).ok());
    for path in logs {
        say(format!("\n==> {} <==", path.display()));
        let mut reader = BufReader::new(fs_err::File::open(&path)?);
        let mut line = Vec::new();
        while (&mut reader).take(LONGEST_LINE).read_until(b'\n', &mut line)? > 0 {
            if !ui::write_raw(ui::plain(&String::from_utf8_lossy(&line)).as_bytes()) {
                return Ok(());
            }
            line.clear();
        }
    }
    Ok(())
}

pub async fn clean(run: Option<String>) -> Result<u8> {
    if let Some(id) = run {
        let engine = Engine::open(&find_run(Some(&id)).await?, &single_session()?).await?;
        let branch = engine.run().branch().map(|branch| format!(" Its branch, {branch}, stays."));
        devgate_engine::clean::abandon(engine).await?;
        say(format!("Removed run {id}.{}", branch.unwrap_or_default()));
        return Ok(0);
    }
    let cleaned = devgate_engine::clean::clean(&preflight::repository().await?).await?;
    say(format!(
        "Removed {} and {}.",
        ui::count(cleaned.runs, "ended run"),
        ui::count(cleaned.slots, "idle worktree set")
    ));
    cleaned.kept.iter().for_each(|why| say(format!("Kept {}", ui::plain(why))));
    Ok(0)
}
