//! Pushes, opens the pull request, answers reviews and waits for CI.

use devgate_core::opening::Mode;
use devgate_core::output::{PrRef, Pushed};
use devgate_core::run::Run;
use devgate_core::step::{EditJob, Step};
use devgate_core::verdict::{End, Outcome, Reason, Verdict};
use devgate_core::{describe, gates};
use devgate_forges::{CiConfig, CiWait, Forge, NewPr, Proposal, wait_for_ci};
use devgate_git::Push;
use devgate_lang::paths::{CI_PATHS, is_ci};
use devgate_model::forge::{CiReason, CiResult, Pr, PrState};
use devgate_model::ids::{Branch, Commit};
use devgate_model::inert::inert;
use devgate_model::text::clip;

use super::description;
use crate::engine::Engine;
use crate::event::Event;
use crate::pool::Use;
use crate::preflight::reply_marker;
use crate::{Error, Result, sandbox};

const HOOK_OUTPUT: usize = 8_000;
const LONGEST_REPLY: usize = 4_000;

fn branch(run: &Run) -> Result<&Branch> {
    run.branch().ok_or_else(|| Error::plain("the run has no branch yet"))
}

pub async fn forge_and_pr<'a>(
    engine: &'a Engine,
    run: &'a Run,
) -> Result<Option<(&'a dyn Forge, &'a PrRef)>> {
    Ok(engine.forge(run).await?.zip(run.pr()))
}

pub async fn pre_push(engine: &Engine, run: &Run, at: &Commit) -> Result<Option<String>> {
    let mut workspace = engine.enter(run, Use::Check).await?;
    let Some(remote) = &run.opening.remote else { return Ok(None) };
    if !engine.repo.may_have_pre_push_hook().await? {
        return Ok(None);
    }
    workspace.prepare(engine, run, at).await?;
    workspace.mark_dirty()?;
    let launcher = workspace.launcher(engine, run).await?;
    let refs = (at, run.pushes().next_back(), branch(run)?);
    match workspace
        .tree
        .try_push(&launcher, &remote.push, refs, engine.logs()?.join("hooks.log"))
        .await?
    {
        Some(output) => Ok(Some(
            engine.masked(run, &sandbox::explain(&run.settings, &clip(&output, HOOK_OUTPUT))).await,
        )),
        None => Ok(None),
    }
}

pub async fn push(engine: &Engine, run: &Run, at: &Commit) -> Result<Pushed> {
    let (repo, branch) = (&engine.repo, branch(run)?);
    let Some(remote) = &run.opening.remote else { return Ok(Pushed::NoRemote) };
    let failed = || {
        Error::during(
            "the push failed",
            "the work is safe on the local branch; mend the cause, and resume",
        )
    };
    if let Some((forge, pr)) = forge_and_pr(engine, run).await? {
        ensure_open(forge.pr(pr.number).await?.state, &pr.url)?;
    }
    if repo.uses_lfs(at).await? {
        repo.push_lfs(&remote.push, at).await.map_err(failed())?;
    }
    let Push::Behind(theirs) = repo.push(&remote.push, at, branch).await.map_err(failed())? else {
        return Ok(Pushed::Done);
    };
    // A branch that shares none of this run's commits is other work that took the same name.
    let shared = repo.merge_base(at, &[&theirs]).await?;
    if run.pushes().next().is_none()
        && shared.is_none_or(|shared| !run.has_been_at(&shared) || shared == *run.base())
    {
        let message = format!(
            "somebody else has pushed a branch {branch} of their own, at {}",
            theirs.short()
        );
        return Err(Error::new(
            message,
            format!(
                "rename yours with `git branch -m {branch} NEW`, switch to it, and run `devgate revalidate`"
            ),
        ));
    }
    Ok(Pushed::Behind(theirs))
}

fn ensure_open(state: PrState, url: &str) -> Result<()> {
    match state {
        PrState::Open => Ok(()),
        state => Err(Error::new(
            format!("the pull request {url} is {state}"),
            "reopen it and resume, or start a new run",
        )),
    }
}

pub async fn open_pr(engine: &Engine, run: &Run, step: &Step) -> Result<Option<PrRef>> {
    let (Some(forge), Some(base)) = (engine.forge(run).await?, &run.opening.base.branch) else {
        return Ok(None);
    };
    if let Some(known) = run.pr() {
        return Ok(Some(known.clone()));
    }
    // What this very step opened before a kill may have been closed since.
    let is_own = |pr: &Pr| pr.head == *run.head() && pr.body.contains(run.head().as_str());
    if engine.took_over(run, step)
        && let Some(earlier) = forge.find_pr(branch(run)?).await?.filter(is_own)
    {
        ensure_open(earlier.state, &earlier.url)?;
    }
    let (settings, mut body) = (&run.settings, description::body(engine, run).await?);
    // What `--publish-failed` publishes must not look ready, even for a moment.
    let mut verdicts = gates::of(run).iter().filter_map(|&gate| gates::verdict(run, gate).ok());
    let failed = run.blocked().cloned().or_else(|| {
        let gate = verdicts.find(Verdict::failed)?.gate;
        Some(End::new(Outcome::Failed, Reason::Gate(gate), format!("The {gate} gate failed.")))
    });
    if let Some(end) = &failed {
        body = describe::with_draft_notice(&body, end).map_err(Error::plain)?;
    }
    let new = NewPr {
        head: branch(run)?.clone(),
        base: base.clone(),
        title: description::title(engine, run).await,
        body: engine.publishable(run, &body).await,
        draft: settings.always_draft || failed.is_some(),
        labels: settings.labels.clone(),
        reviewers: settings.reviewers.clone(),
    };
    let opened = forge.open_pr(&new).await?;
    Ok(Some(PrRef {
        number: opened.pr.number,
        url: opened.pr.url,
        draft: opened.pr.draft,
        warnings: opened.warnings,
    }))
}

pub async fn answer_reviews(engine: &Engine, run: &Run) -> Result<()> {
    let (Some((forge, pr)), Mode::Follow(found)) =
        (forge_and_pr(engine, run).await?, &run.opening.mode)
    else {
        return Ok(());
    };
    let Some((_, fix)) = run.edits().rfind(|(job, _)| **job == EditJob::ReviewFix) else {
        return Ok(());
    };
    let fact = match fix.files.is_empty() {
        true => "No file was changed for this.".to_owned(),
        false => format!("The changes for this review are in {}.", run.head().short()),
    };
    for thread in &found.feedback {
        let own = fix.work.replies.iter().find(|reply| reply.id == thread.id);
        let text = inert(&clip(own.map_or(&fix.work.summary, |reply| &reply.text), LONGEST_REPLY));
        forge
            .reply(
                pr.number,
                thread,
                &reply_marker(thread),
                &engine.publishable(run, &format!("{text}\n\n{fact}")).await,
            )
            .await?;
    }
    Ok(())
}

pub async fn await_ci(engine: &Engine, run: &Run, step: &Step, at: &Commit) -> Result<CiResult> {
    let (forge, pr) = forge_and_pr(engine, run)
        .await?
        .ok_or_else(|| Error::plain("there is no pull request to wait for"))?;
    let wait = CiWait {
        pr: pr.number,
        commit: at.clone(),
        base: run.opening.base.published.as_ref().unwrap_or(run.base()).clone(),
        previous_head: run.pushes().rfind(|pushed| *pushed != at).cloned(),
        config: ci_config(engine, run, at).await?,
        left_draft: false,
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
        changed: &engine
            .repo
            .changed_paths(run.opening.base.published.as_ref().unwrap_or(run.base()), at)
            .await?,
    };
    let mut config = CiConfig::Absent;
    for commit in [at, run.base()] {
        let mut paths = engine.repo.files(commit, CI_PATHS).await?;
        paths.retain(|path| is_ci(path));
        for (path, bytes) in paths.iter().zip(engine.repo.read_files(commit, &paths).await?) {
            config = config.max(CiConfig::of_file(path, &bytes.unwrap_or_default(), &proposal));
        }
    }
    Ok(config)
}
