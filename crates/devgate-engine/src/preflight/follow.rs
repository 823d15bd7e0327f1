//! Looks at an open pull request, and opens a run if there is something to do.

use std::collections::BTreeMap;

use devgate_core::opening::{Budget, FollowUp, Mode};
use devgate_core::outcome::Summary;
use devgate_core::run::Run;
use devgate_core::verdict::{End, Gate, Outcome, Reason};
use devgate_core::{describe, prompt};
use devgate_forges::Forge;
use devgate_formats::branch::is_protected;
use devgate_formats::splice;
use devgate_model::forge::{CiCheck, CiState, Comment, Pr, PrState, Thread};
use devgate_model::ids::Commit;

use super::published::{self, about};
use super::revalidate::{carry_over, earlier_run, pr_ref};
use super::site::Site;
use super::{Options, base, check_agents, devflow, open_writing, opening, repository, rules};
use crate::engine::Engine;
use crate::event::Session;
use crate::store::{self, Store};
use crate::{Error, Result, Resumption};

pub enum Pass {
    Work(Box<Engine>),
    /// Nothing has changed since this.
    Idle(Box<Summary>),
    /// The pull request is merged or closed.
    Over(Box<Summary>),
}

/// Names the last comment, so that a further one in the same thread is handled anew.
pub fn reply_marker(thread: &Thread) -> String {
    format!(
        "<!-- devgate:reply {} {} -->",
        thread.id,
        thread.comments.last().map_or("", |comment| &comment.id)
    )
}

pub async fn follow(target: Option<&str>, options: &Options, session: &Session) -> Result<Pass> {
    let mut site = Site::local(repository().await?).await?;
    let (number, earlier_flags) = pr_number(&site, target).await?;
    let mut options = options.clone();
    options.flags = options.flags.over(earlier_flags.unwrap_or_default());
    site.connect(&rules::for_connecting(site.repo.checkout(), &options.flags)?).await?;
    let pr = own_pr(&site, number).await?;
    if pr.state != PrState::Open {
        let (outcome, caveat) = if pr.state != PrState::Merged {
            (Outcome::Blocked, "")
        } else if published::is_vouched_for(site.require_forge()?, &pr).await? {
            (Outcome::Ready, "")
        } else {
            (Outcome::Unverified, ", with no evidence that its head passed every gate")
        };
        let state = pr.state.to_string();
        let message = format!("The pull request is {state}{caveat}.");
        let end = End::new(outcome, state.as_str(), message);
        return Ok(Pass::Over(about(&pr, end).into()));
    }
    site.list().await?;
    let gone = || {
        Error::new(
            format!("the branch {} is no longer on the remote", pr.head_branch),
            "push it again, or close the pull request",
        )
    };
    let head = site.pushed_tip(&pr.head_branch).await?.ok_or_else(gone)?;
    let (mut base, tip) = base::for_review(&site, &head, None, Some(&pr.base_branch)).await?;
    let forge = site.require_forge()?;
    let checks = forge.checks(&head).await?;
    let earlier = earlier_run(&site.repo, &pr.head_branch);
    let found = FollowUp {
        has_new_commits: earlier.as_ref().is_none_or(|run| run.pushes().next_back() != Some(&head)),
        feedback: unanswered(forge, &pr).await?,
        conflicts: base.commit != tip && !site.repo.merge(&head, &tip).await?.conflicts.is_empty(),
        red_ci: checks.iter().any(CiCheck::is_failing),
    };
    if let Some(pass) =
        pass_without_new_run(&site, (&pr, &head), &found, earlier.as_ref(), session).await?
    {
        return Ok(unless_ci_is_unsettled(pass, &pr, &checks));
    }
    if found.conflicts {
        base.commit = tip.clone();
    }
    let rules =
        rules::base_rules(&site.repo, &tip, &options.flags, rules::Fallback::Checkout).await?;
    check_agents(&rules.settings, options.budget)?;
    let reviews = prompt::feedback(&found.feedback);
    let mut opening = opening(&site, &options, Mode::Follow(found), (rules.settings, base))?;
    let (devflow, notes) = devflow::devflow(&site).await?;
    (opening.devflow, opening.notes, opening.checks_differ) =
        (Some(devflow), notes, rules.note.is_some());
    opening.notes.extend(rules.note);
    // The session holds one budget for all passes.
    opening.budget = Budget::default();
    match &earlier {
        Some(earlier) => carry_over(earlier, &mut opening),
        None => {
            let without = |body: String, block: splice::Block| block.remove(&body).unwrap_or(body);
            let body = [splice::DRAFT, splice::EVIDENCE].into_iter().fold(pr.body.clone(), without);
            opening.request.quoted = format!("{}\n\n{body}", pr.title);
            opening.request.brief = describe::recovered_brief(&pr.title, &body);
        }
    }
    // What reviewers ask for is part of the request from now on, or `evaluate` would refuse it.
    opening.request.quoted = format!("{}\n\n{reviews}", opening.request.quoted).trim().to_owned();
    (opening.head, opening.pushed) = (Some(head.clone()), Some(head));
    (opening.branch, opening.pr) = (Some(pr.head_branch.clone()), Some(pr_ref(&pr)));
    Ok(Pass::Work(open_writing(site, opening, session).await?.into()))
}

/// What was ready is in doubt while a check that began later has no result.
fn unless_ci_is_unsettled(pass: Pass, pr: &Pr, checks: &[CiCheck]) -> Pass {
    let unsettled =
        checks.iter().find(|check| !matches!(check.state, CiState::Passed | CiState::Skipped));
    match (pass, unsettled) {
        (Pass::Idle(summary), Some(check)) if summary.outcome == Outcome::Ready => {
            let message = format!("The check `{}` has no result for the head yet.", check.name);
            let end = End::new(Outcome::Unverified, Reason::Gate(Gate::Ci), message);
            Pass::Idle(about(pr, end).into())
        }
        (pass, _) => pass,
    }
}

/// The pull request's number if it is known yet, and the flags of the run that opened it.
async fn pr_number(
    site: &Site,
    target: Option<&str>,
) -> Result<(Option<u64>, Option<devgate_core::settings::Flags>)> {
    let mut numbered = published::runs_with_prs(&site.repo)?;
    let (number, dir) = match target.map(|text| (text, devgate_formats::input::pr_number(text))) {
        Some((_, Some(number))) => {
            (Some(number), numbered.find(|(own, _)| *own == number).map(|(_, dir)| dir))
        }
        Some((id, None)) => {
            let dir = store::find_run(Some(id)).await?;
            let none = || {
                Error::new(
                    format!("run {id} has no pull request on a forge"),
                    format!("see why with `devgate status {id}`"),
                )
            };
            (Some(dir.read()?.pr().ok_or_else(none)?.number), Some(dir))
        }
        None => numbered.next().unzip(),
    };
    Ok((number, dir.and_then(|dir| dir.read().ok()).map(|run| run.opening.flags)))
}

async fn own_pr(site: &Site, number: Option<u64>) -> Result<Pr> {
    let forge = site.require_forge()?;
    let pr = published::meant(site, number).await?;
    let is_shared = is_protected(pr.head_branch.as_str()) && !pr.from_fork;
    if !site.is_own(&pr) || is_shared || pr.author != forge.viewer().await? {
        let message = format!(
            "{} is not yours to push to: it is by {}, from the branch {}",
            pr.url, pr.author, pr.head_branch
        );
        return Err(Error::new(
            message,
            format!("review it with `devgate check --pr {}`", pr.number),
        ));
    }
    Ok(pr)
}

/// The threads in which somebody with write access has the last word, and only their words.
async fn unanswered(forge: &dyn Forge, pr: &Pr) -> Result<Vec<Thread>> {
    let (viewer, threads) = (forge.viewer().await?, forge.feedback(pr.number).await?);
    let is_own = |comment: &Comment| {
        comment.author == viewer
            && ["<!-- devgate:", "<!-- devflow:"].iter().any(|marker| comment.body.contains(marker))
    };
    let own: Vec<&str> = threads
        .iter()
        .flat_map(|thread| &thread.comments)
        .filter(|comment| is_own(comment))
        .map(|comment| comment.body.as_str())
        .collect();
    let (mut may_write, mut open) =
        (BTreeMap::from([(viewer.clone(), true), (String::new(), false)]), Vec::new());
    for thread in threads.iter().filter(|thread| !thread.resolved) {
        let mut comments = Vec::new();
        for comment in thread
            .comments
            .iter()
            .filter(|comment| !is_own(comment) && !comment.body.trim().is_empty())
        {
            if !may_write.contains_key(&comment.author) {
                let is_writer =
                    !comment.author.ends_with("[bot]") && forge.can_write(&comment.author).await?;
                may_write.insert(comment.author.clone(), is_writer);
            }
            comments.extend(may_write[&comment.author].then(|| comment.clone()));
        }
        let thread = Thread { comments, ..thread.clone() };
        if !thread.comments.is_empty()
            && !own.iter().any(|body| body.contains(&reply_marker(&thread)))
        {
            open.push(thread);
        }
    }
    Ok(open)
}

async fn pass_without_new_run(
    site: &Site,
    (pr, head): (&Pr, &Commit),
    found: &FollowUp,
    earlier: Option<&Run>,
    session: &Session,
) -> Result<Option<Pass>> {
    let is_quiet = found.feedback.is_empty() && !found.conflicts;
    let Some(earlier) = earlier.filter(|run| run.pushes().next_back() == Some(head)) else {
        // Another clone may have done the work.
        let is_current = is_quiet
            && !found.red_ci
            && pr.head == *head
            && published::is_vouched_for(site.require_forge()?, pr).await?;
        let end = End {
            outcome: Outcome::Ready,
            reason: None,
            message: "The evidence is for the head, and nothing is new.".to_owned(),
        };
        return Ok(is_current.then(|| Pass::Idle(about(pr, end).into())));
    };
    if earlier.opening.base.branch.as_ref() != Some(&pr.base_branch) {
        return Ok(None);
    }
    let dir = Store::of(&site.repo)?.run(&earlier.opening.id);
    // A pass that could not settle something is not paid for again until something else changes.
    let has_tried = matches!(&earlier.opening.mode, Mode::Follow(tried) if tried.feedback == found.feedback && tried.conflicts == found.conflicts)
        && earlier.opening.pushed.as_ref() == Some(head);
    let goes_on = match earlier.conclusion().map(|(end, _)| end) {
        None => true,
        Some(end) if end.outcome == Outcome::Ready && (found.red_ci || !is_quiet) => {
            return Ok(None);
        }
        Some(_) if !is_quiet && !has_tried => return Ok(None),
        Some(end) if matches!(end.reason, Some(Reason::MaxCost | Reason::MaxTime)) => true,
        Some(end) => {
            end.gate() == Some(Gate::Ci) && (end.outcome == Outcome::Unverified || !found.red_ci)
        }
    };
    if !goes_on {
        return Ok(Some(Pass::Idle(dir.summary()?.into())));
    }
    let engine = Engine::open(&dir, session).await?;
    engine.resume(Resumption::default()).await?;
    Ok(Some(Pass::Work(engine.into())))
}
