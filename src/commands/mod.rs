//! A file for each command, or family of commands.

mod amend;
mod attend;
mod batch;
mod config;
mod demo;
mod doctor;
mod evidence;
mod exec;
mod explain;
mod follow;
mod generate;
mod init;
mod report;
mod runs;
mod start;

use std::io::IsTerminal;
use std::rc::Rc;

use devgate_core::opening::Budget;
use devgate_engine::Result;
use devgate_engine::event::{Observer, Session, Shared};
use tokio::signal::unix::{SignalKind, signal};

use crate::cli::{Cli, Command};

/// Returns the exit code.
pub async fn run(Cli { command, json, .. }: Cli) -> Result<u8> {
    match command {
        Command::Implement(work) => start::implement(work, json).await,
        Command::Revalidate(work) => start::revalidate(work, json).await,
        Command::Plan(work) => start::plan(work, json).await,
        Command::Check(check) => start::check(check, json).await,
        Command::Review(review) => start::review(review, json).await,
        Command::Follow(follow) => follow::run(follow, json).await,
        Command::Batch(batch) => batch::run(batch, json).await,
        Command::Resume(resume) => attend::resume(resume, json).await,
        Command::Answer { id, choice, text } => {
            attend::answer(&id, choice, &text.join(" "), json).await
        }
        Command::Submit(submit) => attend::submit(submit, json).await,
        Command::Amend(amend) => amend::run(amend, json).await,
        Command::Status(which) => runs::status(which, json).await,
        Command::Runs => runs::list(json).await,
        Command::Logs(which) => runs::logs(which).await,
        Command::Wait(which) => runs::wait(which, json).await,
        Command::Cancel(which) => runs::cancel(which, json).await,
        Command::Report { which, html } => report::run(which, &html).await,
        Command::Explain { term } => explain::run(&term.join(" "), json),
        Command::Generate(what) => generate::run(what),
        Command::Clean { run } => runs::clean(run).await,
        Command::Evidence(command) => evidence::run(command).await,
        Command::Exec { command } => exec::run(command).await,
        Command::Config { line, settings } => config::run(line, &settings.flags(), json).await,
        Command::Init(settings) => init::run(settings.flags()).await,
        Command::Doctor(settings) => doctor::run(settings.flags()).await,
        Command::Demo(sandbox) => demo::run(sandbox.flags(), json).await,
        Command::DemoAgent => demo::agent(),
    }
}

/// From here on, Ctrl-C and its kin stop runs in good order. `budget` is for all of them together.
fn session(observer: impl Observer + 'static, budget: Budget) -> Result<Session> {
    let (sender, interrupted) = tokio::sync::watch::channel(false);
    // `nohup` takes stderr off the terminal and ignores hangups, which a handler would undo.
    let hangup = std::io::stderr().is_terminal().then(SignalKind::hangup);
    for kind in [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup) {
        let (mut arrivals, sender) = (signal(kind)?, sender.clone());
        tokio::spawn(async move {
            arrivals.recv().await;
            sender.send_replace(true);
        });
    }
    let deadline = budget.max_time.and_then(|limit| tokio::time::Instant::now().checked_add(limit));
    let ask = crate::ui::ask::is_possible().then_some(crate::ui::ask::question as _);
    let shared = Shared { max_cost: budget.max_cost, deadline, ask, ..Shared::default() };
    Ok(Session { observer: Rc::new(observer), interrupted, shared: Rc::new(shared) })
}

fn single_session() -> Result<Session> {
    session(crate::ui::progress::Progress::new(), Budget::default())
}
