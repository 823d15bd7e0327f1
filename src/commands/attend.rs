//! Sees a run through: drives it, puts its questions to a terminal, and takes it up again.

use std::future::Future;
use std::process::Stdio;
use std::time::Duration;

use devgate_core::outcome::{Pending, Summary};
use devgate_core::question::Choice;
use devgate_core::verdict::{End, Outcome};
use devgate_engine::event::Session;
use devgate_engine::store::{RunDir, find_run};
use devgate_engine::{Engine, Error, HostUsage, Result, Resumption, files};

use super::{runs, single_session};
use crate::cli::{Resume, Submit};
use crate::ui::{self, ask};

/// `None` if Ctrl-C came first.
pub async fn unless_interrupted<T>(
    session: &Session,
    work: impl Future<Output = Result<T>>,
) -> Result<Option<T>> {
    tokio::select! {
        biased;
        () = session.interruption() => Ok(None),
        done = work => done.map(Some),
    }
}

pub fn interrupted() -> Summary {
    Summary::bare(End::new(
        Outcome::Interrupted,
        "interrupted",
        "Interrupted before a run was opened.",
    ))
}

pub async fn finish(
    engine: Option<Engine>,
    session: &Session,
    detach: bool,
    json: bool,
) -> Result<u8> {
    let summary = match engine {
        None => interrupted(),
        Some(engine) if detach => in_background(engine).await?,
        Some(engine) => see_through(engine, session, ask::is_possible() && !json).await?,
    };
    Ok(ui::conclude(&summary, json))
}

pub async fn see_through(mut engine: Engine, session: &Session, may_ask: bool) -> Result<Summary> {
    loop {
        let dir = engine.dir().clone();
        let summary = engine.drive().await;
        if !may_ask || summary.run.is_none() {
            return Ok(summary);
        }
        if let Some(Pending::Question { id, choices, text, .. }) = summary.pending.first() {
            let Some((choice, reason)) = ask::question(text, choices) else { return Ok(summary) };
            engine = Engine::open(&dir, session).await?;
            engine.answer(id, choice, &reason)?;
        } else if matches!(summary.outcome, Outcome::Failed | Outcome::Error) {
            let Some(hint) = ask::after_failure(&summary, || runs::print_logs(&dir)) else {
                return Ok(summary);
            };
            engine = Engine::open(&dir, session).await?;
            engine
                .resume(Resumption {
                    retry: summary.outcome == Outcome::Failed,
                    hint,
                    ..Resumption::default()
                })
                .await?;
        } else {
            return Ok(summary);
        }
    }
}

/// Returns once another process has the run, so that `status` never finds it unattended.
async fn in_background(engine: Engine) -> Result<Summary> {
    let dir = engine.dir().clone();
    drop(engine);
    let mut resume = tokio::process::Command::new(std::env::current_exe()?);
    resume
        .args(["resume", "--detached", dir.id.as_str()])
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let mut child = resume.spawn()?;
    while !dir.is_live() && child.try_wait()?.is_none() {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    dir.summary()
}

pub async fn resume(resume: Resume, json: bool) -> Result<u8> {
    if resume.detached {
        rustix::process::setsid().map_err(std::io::Error::from)?;
    }
    let (session, dir) = (single_session()?, find_run(resume.which.run.as_deref()).await?);
    let engine = Engine::open(&dir, &session).await?;
    let reload = resume.reload();
    if let Some(name) = resume.branch {
        engine.rename_branch(name).await?;
    }
    let how = Resumption {
        retry: resume.retry,
        hint: resume.hint,
        reload,
        accept: resume.accept,
        budget: resume.budget.budget(),
    };
    engine.resume(how).await?;
    finish(Some(engine), &session, resume.detach, json).await
}

async fn run_of(id: &str) -> Result<RunDir> {
    let unknown = || {
        Error::new(
            format!("`{id}` is not the id of a question or a job"),
            "see what is pending with `devgate status`",
        )
    };
    find_run(Some(id.split_once('.').ok_or_else(unknown)?.0)).await
}

pub async fn answer(id: &str, choice: Choice, reason: &str, json: bool) -> Result<u8> {
    let session = single_session()?;
    let engine = Engine::open(&run_of(id).await?, &session).await?;
    engine.answer(id, choice, reason)?;
    finish(Some(engine), &session, false, json).await
}

pub async fn submit(submit: Submit, json: bool) -> Result<u8> {
    let Submit { id, file, input_tokens, output_tokens, cost_usd } = submit;
    let usage = HostUsage { input_tokens, output_tokens, cost_usd };
    let dir = run_of(&id).await?;
    let report = match file.filter(|file| file.as_os_str() != "-") {
        Some(file) => files::read_input_file(&file)?,
        None => files::read_input(std::io::stdin(), "the report on stdin")?,
    };
    let session = single_session()?;
    // Jobs that are done side by side may be handed in at the same moment.
    let engine = unless_interrupted(&session, Engine::open_in_turn(&dir, &session)).await?;
    engine.iter().try_for_each(|engine| engine.submit(&id, &report, usage))?;
    finish(engine, &session, false, json).await
}
