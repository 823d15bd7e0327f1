//! Pushes, opens the pull request and answers reviews.

use devgate_core::opening::{Mode, Remote};
use devgate_core::output::{PrRef, Pushed};
use devgate_core::run::Run;
use devgate_core::step::{EditJob, Step};
use devgate_core::verdict::{End, Outcome, Reason, Verdict};
use devgate_core::{describe, gates};
use devgate_forges::{Forge, NewPr};
use devgate_git::Push;
use devgate_model::forge::{Pr, PrState};
use devgate_model::ids::{Branch, Commit};
use devgate_model::inert::inert;
use devgate_model::text::clip;

use super::{description, present, publish_ci};
use crate::engine::Engine;
use crate::preflight::{IssueOnBase, IssuePr, pr_for_issue, reply_marker};
use crate::{Error, Result};

const LONGEST_REPLY: usize = 4_000;

pub fn branch(run: &Run) -> Result<&Branch> {
    run.branch().ok_or_else(|| Error::plain("the run has no branch yet"))
}

pub async fn forge_and_pr<'a>(
    engine: &'a Engine,
    run: &'a Run,
) -> Result<Option<(&'a dyn Forge, &'a PrRef)>> {
    Ok(engine.forge(run).await?.zip(run.pr()))
}

pub async fn push(engine: &Engine, run: &Run, step: &Step, at: &Commit) -> Result<Pushed> {
    let Some(remote) = &run.opening.remote else { return Ok(Pushed::NoRemote) };
    let mut pr = None;
    if let Some((forge, known)) = forge_and_pr(engine, run).await? {
        let current = forge.pr(known.number).await?;
        ensure_open(current.state, &known.url)?;
        pr = Some((forge, current));
    } else {
        refuse_second_pr(engine, run, remote).await?;
    }
    let (of_pr, is_judged) = (pr.as_ref().map(|(_, pr)| &pr.base_branch), failure(run).is_none());
    if let Some(change) = present::change_of_base(engine, run, step, of_pr, is_judged).await? {
        return Ok(Pushed::HeldBack(change));
    }
    // CI that skips drafts decides at the push, so the draft is lifted before it.
    let Some((forge, pr)) = pr.filter(|(_, pr)| is_judged && pr.head != *at) else {
        return send(engine, run, remote, at).await;
    };
    let is_lifted = publish_ci::lift_draft(engine, run, forge, &pr).await?;
    let pushed = send(engine, run, remote, at).await;
    if is_lifted && !matches!(pushed, Ok(Pushed::Done)) {
        publish_ci::restore_draft(engine, run, forge, &pr).await?;
    }
    pushed
}

/// Another run on the same issue may have published while this one was stopped.
async fn refuse_second_pr(engine: &Engine, run: &Run, remote: &Remote) -> Result<()> {
    let issue = run.opening.request.issue.as_ref().filter(|_| run.opening.mode == Mode::Implement);
    let (Some(issue), Some(forge)) = (issue, engine.forge(run).await?) else { return Ok(()) };
    let wanted = IssueOnBase::of(issue, &run.opening.base);
    let found = pr_for_issue(&engine.repo, forge, (remote, None), wanted).await?;
    let other =
        found.filter(IssuePr::is_open).filter(|it| Some(&it.pr.head_branch) != run.branch());
    other.map_or(Ok(()), |other| other.refuse_another(&issue.id))
}

async fn send(engine: &Engine, run: &Run, remote: &Remote, at: &Commit) -> Result<Pushed> {
    let (repo, branch) = (&engine.repo, branch(run)?);
    let failed = || {
        Error::during(
            "the push failed",
            "the work is safe on the local branch; mend the cause and resume, with `--branch NAME` if the cause is its name",
        )
    };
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
        let hint = format!("rename yours with `devgate resume {} --branch NAME`", run.opening.id);
        return Err(Error::new(message, hint));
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

/// Why the head is published as a failure, under `--publish-failed`.
fn failure(run: &Run) -> Option<End> {
    let mut verdicts = gates::of(run).iter().filter_map(|&gate| gates::verdict(run, gate).ok());
    run.blocked().cloned().or_else(|| {
        let gate = verdicts.find(Verdict::failed)?.gate;
        Some(End::new(Outcome::Failed, Reason::Gate(gate), format!("The {gate} gate failed.")))
    })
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
    let failed = failure(run);
    if let Some(end) = &failed {
        body = describe::with_draft_notice(&body, end).map_err(Error::plain)?;
    }
    let mut new = NewPr {
        head: branch(run)?.clone(),
        base: base.clone(),
        title: description::title(engine, run).await,
        body: engine.publishable(run, &body).await,
        draft: settings.always_draft || failed.is_some(),
        labels: settings.labels.clone(),
        reviewers: settings.reviewers.clone(),
    };
    let opened = match forge.open_pr(&new).await {
        Err(refusal) if !refusal.is_transient() => {
            // The base may have been renamed since the run began.
            let now = present::base_now(engine, run, None).await?;
            new.base = now.map(|(name, _)| name).filter(|name| name != base).ok_or(refusal)?;
            let mut opened = forge.open_pr(&new).await?;
            let note = format!("The remote no longer has {base}, so the base is {}.", new.base);
            opened.warnings.push(note);
            opened
        }
        opened => opened?,
    };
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
    let fact = if fix.files.is_empty() {
        "No file was changed for this.".to_owned()
    } else {
        format!("The changes for this review are in {}.", run.head().short())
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
