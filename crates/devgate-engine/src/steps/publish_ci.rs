//! Lets CI run for the pushed commit, and waits for it.

use std::path::PathBuf;

use devgate_core::run::Run;
use devgate_core::step::Step;
use devgate_forges::{CiConfig, CiWait, Forge, Proposal, wait_for_ci};
use devgate_formats::splice;
use devgate_lang::paths::{CI_PATHS, is_ci};
use devgate_model::forge::{CiReason, CiResult, CiState, Pr};
use devgate_model::ids::{Branch, Commit};

use super::publish::{branch, forge_and_pr};
use crate::engine::Engine;
use crate::event::Event;
use crate::preflight::location;
use crate::{Error, Result, files};

/// A draft that a person made is theirs to lift.
pub fn is_own_draft(pr: &Pr) -> bool {
    pr.draft && splice::DRAFT.read(&pr.body).is_ok_and(|notice| notice.is_some())
}

/// Many workflows skip drafts, so one that devgate made would never turn green. It is lifted once
/// for each head, since every change of that state notifies the reviewers.
pub async fn lift_draft(engine: &Engine, run: &Run, forge: &dyn Forge, pr: &Pr) -> Result<bool> {
    let sign = sign_of_lifting(engine, run);
    if run.settings.always_draft || !is_own_draft(pr) || sign.exists() {
        return Ok(false);
    }
    let is_lifted = !forge.set_draft(pr.number, false).await?.draft;
    files::write_whole(&sign, "")?;
    Ok(is_lifted)
}

/// For a push that failed: the pull request still shows the head that made it a draft.
pub async fn restore_draft(engine: &Engine, run: &Run, forge: &dyn Forge, pr: &Pr) -> Result<()> {
    files::remove(&sign_of_lifting(engine, run))?;
    Ok(forge.set_draft(pr.number, true).await.map(drop)?)
}

fn sign_of_lifting(engine: &Engine, run: &Run) -> PathBuf {
    engine.dir.path().join(format!("undrafted-{}", run.head()))
}

/// For a head that was pushed to a draft, and whose CI is not known to fail.
async fn lift_for_pushed_head(
    engine: &Engine,
    run: &Run,
    forge: &dyn Forge,
    number: u64,
) -> Result<bool> {
    let pr = forge.pr(number).await?;
    let is_red = async || {
        let checks = forge.checks(run.head()).await?;
        Ok::<_, Error>(checks.iter().any(|check| check.state == CiState::Failed))
    };
    Ok(is_own_draft(&pr) && !is_red().await? && lift_draft(engine, run, forge, &pr).await?)
}

pub async fn await_ci(engine: &Engine, run: &Run, step: &Step, at: &Commit) -> Result<CiResult> {
    let (forge, pr) = forge_and_pr(engine, run)
        .await?
        .ok_or_else(|| Error::plain("there is no pull request to wait for"))?;
    let wait = CiWait {
        pr: pr.number,
        commit: at.clone(),
        base: run.published_base().unwrap_or(run.base()).clone(),
        previous_head: run.pushes().rfind(|pushed| *pushed != at).cloned(),
        config: ci_config(engine, run, at).await?,
        left_draft: lift_for_pushed_head(engine, run, forge, pr.number).await?,
        timeout: run.settings.ci_timeout,
    };
    let progress =
        |result: &CiResult| engine.tell(Event::Doing(step, &devgate_formats::ci::describe(result)));
    let mut result = wait_for_ci(forge, &wait, progress).await?;
    if result.reason == Some(CiReason::GhFailed) {
        // A forge that is wholly down could not take the report either, so `resume` waits on.
        forge.pr(pr.number).await?;
    }
    for failure in &mut result.failures {
        failure.log = engine.masked(run, &failure.log).await;
    }
    Ok(result)
}

/// The base's files count too, since a change must not switch its own CI off.
async fn ci_config(engine: &Engine, run: &Run, at: &Commit) -> Result<CiConfig> {
    let proposal = Proposal {
        branch: branch(run)?.as_str(),
        base: run.opening.base.branch.as_ref().map_or("", Branch::as_str),
        changed: &engine.repo.changed_paths(run.published_base().unwrap_or(run.base()), at).await?,
    };
    let kind = location(run).map(|location| location.kind);
    let mut config = CiConfig::Absent;
    for commit in [at, run.base()] {
        let mut paths = engine.repo.files(commit, CI_PATHS).await?;
        paths
            .retain(|path| is_ci(path) && kind.is_none_or(|kind| CiConfig::is_read_on(kind, path)));
        for (path, bytes) in paths.iter().zip(engine.repo.read_files(commit, &paths).await?) {
            config = config.max(CiConfig::of_file(path, &bytes.unwrap_or_default(), &proposal));
        }
    }
    Ok(config)
}
