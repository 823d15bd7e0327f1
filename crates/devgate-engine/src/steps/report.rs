//! What is written when a run ends.

use devgate_core::describe;
use devgate_core::opening::Mode;
use devgate_core::output::{PrRef, Reported};
use devgate_core::run::Run;
use devgate_core::step::OpenPr;
use devgate_core::verdict::{End, Outcome};
use devgate_forges::Forge;
use devgate_formats::evidence::Target;
use devgate_formats::ladder::{self, Facts, State};
use devgate_formats::{plan, splice};
use devgate_model::forge::PrState;
use devgate_model::ids::TpId;

use super::{description, publish};
use crate::engine::Engine;
use crate::{Result, docs, evidence, files};

pub async fn report(engine: &Engine, run: &Run, end: &End) -> Result<Reported> {
    match run.opening.mode {
        Mode::Plan => write_plan(run),
        Mode::Check(_) => compare_with_published(engine, run).await,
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
    if let Some((forge, pr)) = publish::forge_and_pr(engine, run).await? {
        update_pr(engine, run, (forge, pr), (end, evidence_file.as_deref()), &mut reported).await?;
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

async fn update_pr(
    engine: &Engine,
    run: &Run,
    (forge, pr): (&dyn Forge, &PrRef),
    (end, evidence_file): (&End, Option<&str>),
    reported: &mut Reported,
) -> Result<()> {
    let current = forge.pr(pr.number).await?;
    if current.state != PrState::Open {
        reported
            .notes
            .push(format!("The pull request is {}, so it was left alone.", current.state));
        return Ok(());
    }
    // A draft that a person made is theirs to lift.
    let was_ours = splice::DRAFT.read(&current.body).is_ok_and(|notice| notice.is_some());
    let wanted = reported.draft || current.draft && !was_ours;
    reported.draft = if wanted == current.draft {
        wanted
    } else {
        forge.set_draft(pr.number, wanted).await?.draft
    };
    if reported.draft != wanted {
        reported.notes.push("The forge did not change the pull request's draft state.".to_owned());
    }
    let edited = description::update(engine, run, forge, pr, end).await?;
    if let evidence::BodyResult::Degraded(why) = edited {
        reported.degraded.push(why);
    }
    let Some(devflow) = &run.opening.devflow else { return Ok(()) };
    let scrubber = engine.scrubber(run).await;
    let refreshed = match evidence::refresh(
        forge,
        &engine.repo,
        scrubber,
        pr.number,
        evidence_file,
        devflow.publication(),
    )
    .await
    {
        Ok(refreshed) => refreshed,
        Err(evidence::Error::Forge(error)) => return Err(error.into()),
        // No resume would mend these.
        Err(unusable) => {
            reported.states.clear();
            reported.degraded.push(unusable.to_string());
            return Ok(());
        }
    };
    reported.states = refreshed.states();
    reported.evidence = refreshed.to_string().lines().map(str::to_owned).collect();
    reported.degraded.extend(refreshed.degraded());
    Ok(())
}

async fn compare_with_published(engine: &Engine, run: &Run) -> Result<Reported> {
    let Some((forge, pr)) = publish::forge_and_pr(engine, run).await? else {
        return Ok(Reported::default());
    };
    let pr = forge.pr(pr.number).await?;
    let (mut disagreements, mut notes) = (Vec::new(), Vec::new());
    match splice::EVIDENCE.read(&pr.body) {
        Ok(Some(block)) => disagreements = describe::disagreements(run, block),
        Ok(None) => {
            notes.push("The pull request has no devgate evidence to compare with.".to_owned())
        }
        Err(malformed) => disagreements.push(malformed.to_string()),
    }
    let published = evidence::published_record(forge, &pr).await?;
    let rows = evidence::assess(forge, &engine.repo, &pr, &published).await.unwrap_or_default();
    let listed = splice::TEST_PLAN.read(&pr.body).ok().flatten().unwrap_or_default().lines();
    for id in listed.filter_map(|line| {
        line.to_uppercase().strip_prefix("- [X] ")?.split(' ').next()?.parse::<TpId>().ok()
    }) {
        let state = rows
            .iter()
            .find(|row| row.line.id == id)
            .map_or(State::Unverified, |row| row.judged.state);
        // As a CI job, `check` is itself among the runs that have not settled.
        if state == State::Indeterminate {
            notes.push(format!("{id} is ticked, which cannot be confirmed now."));
        } else if !state.is_verified() {
            disagreements.push(format!("{id} is ticked, and is {state} on the head"));
        }
    }
    Ok(Reported { draft: pr.draft, disagreements, notes, ..Reported::default() })
}
