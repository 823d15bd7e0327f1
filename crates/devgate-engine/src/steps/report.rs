//! What is written when a run ends.

use std::time::Duration;

use devgate_core::opening::Mode;
use devgate_core::output::{PrRef, Reported};
use devgate_core::run::Run;
use devgate_core::step::OpenPr;
use devgate_core::verdict::{End, Outcome};
use devgate_forges::Forge;
use devgate_formats::evidence::Target;
use devgate_formats::ladder::{self, Facts, State};
use devgate_formats::plan;
use devgate_model::forge::{Pr, PrState};
use devgate_model::ids::TpId;

use super::{description, publish, publish_ci, report_claims};
use crate::engine::Engine;
use crate::evidence::{self, BodyResult};
use crate::{Result, budget, docs, files};

/// A run that is out of time still gets this long to say so on its pull request.
const LAST_WORDS: Duration = Duration::from_secs(6);

pub async fn report(engine: &Engine, run: &Run, end: &End) -> Result<Reported> {
    match run.opening.mode {
        Mode::Plan => write_plan(run),
        Mode::Check(_) => {
            let compared = in_time(engine, run, report_claims::conclude(engine, run, end)).await;
            let late = || Reported { instead: Some(budget::out_of_time()), ..Reported::default() };
            Ok(compared.transpose()?.unwrap_or_else(late))
        }
        Mode::Implement | Mode::Revalidate | Mode::Follow(_) => conclude(engine, run, end).await,
    }
}

fn write_plan(run: &Run) -> Result<Reported> {
    let Some(brief) = run.brief() else { return Ok(Reported::default()) };
    let document = brief.document(&run.opening.request);
    let text = document.render(run.started);
    let first = files::inside(
        &run.opening.checkout,
        &format!("{}/{}", plan::FOLDER, document.file_name(run.started)),
    )?;
    let is_taken = files::read_if_present(&first)?.is_some_and(|other| other != text.as_bytes());
    let path =
        if is_taken { first.with_extension(format!("{}.md", run.opening.id)) } else { first };
    files::write_whole(&path, text)?;
    Ok(Reported { file: Some(path), ..Reported::default() })
}

async fn conclude(engine: &Engine, run: &Run, end: &End) -> Result<Reported> {
    let evidence_file = docs::write(engine, run)?;
    let is_ready = end.outcome == Outcome::Ready;
    let mut reported = Reported {
        draft: !is_ready || run.settings.always_draft,
        states: local_states(run),
        ..Reported::default()
    };
    if run.pr().is_some() {
        let update = update_pr(engine, run, (end, evidence_file.as_deref()), &mut reported);
        if in_time(engine, run, update).await.transpose()?.is_none() {
            reported.degraded.push("the forge did not answer within --max-time".to_owned());
            reported.instead = is_ready.then(budget::out_of_time);
        }
    } else if run.all::<OpenPr>().next().is_some() {
        reported.file =
            Some(description::write_local_pr(engine, run, end, &reported.states).await?);
    }
    if end.outcome == Outcome::NoChange {
        engine.drop_empty_branch(run).await?;
    }
    reported.notes.extend(engine.deliver_branch(run).await?);
    Ok(reported)
}

/// With no forge there are no runs, and every claim is for the head.
fn local_states(run: &Run) -> Vec<(TpId, State)> {
    let claims = docs::claims(run);
    let facts = Facts {
        head: run.head(),
        in_pr: Some(true),
        diff: Some(&[]),
        runs: Some(&[]),
        head_runs: None,
        repo_url: "",
    };
    let lines = run.brief().into_iter().flat_map(|brief| &brief.test_plan);
    lines
        .map(|line| {
            (
                line.id,
                ladder::judge(
                    line,
                    claims.iter().find(|claim| claim.target == Target::Line(line.id)),
                    &facts,
                )
                .state,
            )
        })
        .collect()
}

/// What cannot be written now is owed, and `resume` writes it.
async fn update_pr(
    engine: &Engine,
    run: &Run,
    (end, evidence_file): (&End, Option<&str>),
    reported: &mut Reported,
) -> Result<()> {
    let Some((forge, pr)) = publish::forge_and_pr(engine, run).await? else { return Ok(()) };
    let current = forge.pr(pr.number).await?;
    if current.state != PrState::Open {
        let (state, notes) = (current.state, &mut reported.notes);
        notes.push(format!("The pull request is {state}, so it was left alone."));
        if state == PrState::Closed && end.outcome == Outcome::Ready {
            let message = "Every gate passed, but somebody has closed the pull request.";
            reported.instead = Some(End::new(Outcome::Blocked, "closed", message));
        }
        return Ok(());
    }
    let stays_draft = reported.draft || current.draft && !publish_ci::is_own_draft(&current);
    set_draft(forge, &current, stays_draft, reported).await?;
    if let BodyResult::Degraded(why) = description::update(engine, run, forge, pr, end).await? {
        reported.degraded.push(why);
    }
    publish_evidence(engine, run, (forge, pr), evidence_file, reported).await?;
    let is_lacking = end.outcome == Outcome::Ready && run.opening.requires_evidence();
    if let Some(why) = reported.degraded.first().filter(|_| is_lacking) {
        let message = format!(
            "Every gate passed, but the evidence that the policy requires is not posted: {why}"
        );
        let owing = End::new(Outcome::Unverified, "evidence", message);
        set_draft(forge, &forge.pr(pr.number).await?, true, reported).await?;
        description::update(engine, run, forge, pr, &owing).await?;
        reported.instead = Some(owing);
    }
    Ok(())
}

async fn set_draft(
    forge: &dyn Forge,
    pr: &Pr,
    wanted: bool,
    reported: &mut Reported,
) -> Result<()> {
    reported.draft =
        if wanted == pr.draft { wanted } else { forge.set_draft(pr.number, wanted).await?.draft };
    if reported.draft != wanted {
        reported.notes.push("The forge did not change the pull request's draft state.".to_owned());
    }
    Ok(())
}

async fn publish_evidence(
    engine: &Engine,
    run: &Run,
    (forge, pr): (&dyn Forge, &PrRef),
    file: Option<&str>,
    reported: &mut Reported,
) -> Result<()> {
    let Some(devflow) = &run.opening.devflow else { return Ok(()) };
    let (scrubber, publication) = (engine.scrubber(run).await, devflow.publication());
    match evidence::refresh(forge, &engine.repo, scrubber, pr.number, file, publication).await {
        Ok(refreshed) => {
            reported.states = refreshed.states();
            reported.evidence = refreshed.to_string().lines().map(str::to_owned).collect();
            reported.degraded.extend(refreshed.degraded());
        }
        Err(evidence::Error::Forge(error)) => return Err(error.into()),
        Err(unusable) => {
            reported.states.clear();
            reported.degraded.push(unusable.to_string());
        }
    }
    Ok(())
}

/// `None` if the forge has not answered shortly after `--max-time` has run out.
async fn in_time<T>(engine: &Engine, run: &Run, work: impl Future<Output = T>) -> Option<T> {
    match budget::time_left(run, &engine.session.shared) {
        Some(left) => tokio::time::timeout(left.saturating_add(LAST_WORDS), work).await.ok(),
        None => Some(work.await),
    }
}
