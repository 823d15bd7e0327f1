//! Looks at an open pull request, and opens a run if there is something to do.

use devgate_core::opening::{Budget, FollowUp, Mode};
use devgate_core::outcome::Summary;
use devgate_core::run::Run;
use devgate_core::verdict::{Gate, Outcome, Reason};
use devgate_core::{describe, prompt};
use devgate_formats::branch::is_protected;
use devgate_model::forge::{CiState, Pr, PrState};
use devgate_model::ids::Commit;

use super::check_review::in_words;
use super::follow_feedback::{Bots, unanswered};
use super::published::{self, about};
use super::published_claims::{Rechecks, last_word, unless_outdated};
use super::revalidate::{carry_over, earlier_run, pr_ref};
use super::site::Site;
use super::{
    Options, base, check_agents, devflow, in_time, location, open_writing, opening, repository,
    rules,
};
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

pub async fn follow(
    target: Option<&str>,
    options: &Options,
    rechecks: &Rechecks,
    session: &Session,
) -> Result<Pass> {
    in_time(session.shared.time_left(), look(target, options, rechecks, session)).await
}

async fn look(
    target: Option<&str>,
    options: &Options,
    rechecks: &Rechecks,
    session: &Session,
) -> Result<Pass> {
    let mut site = Site::local(repository().await?).await?;
    let (number, opened) = pr_number(&site, target).await?;
    let mut options = options.clone();
    options.flags = options
        .flags
        .over(opened.as_ref().map(|run| run.opening.flags.clone()).unwrap_or_default());
    // A number means the repository that the run opened it in, whatever has been said since.
    let place = opened.as_ref().and_then(location).map(|location| location.target);
    site.connect_to(&rules::for_connecting(site.repo.checkout(), &options.flags)?, place).await?;
    let pr = own_pr(&site, number).await?;
    let earlier = earlier_run(&site.repo, &pr.head_branch);
    if pr.state != PrState::Open {
        let has_passed = rechecks.has_confirmed(&pr.head) || was_ready(earlier.as_ref(), &pr.head);
        return Ok(Pass::Over(about(&pr, last_word(&pr, has_passed)).into()));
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
    let bots = Bots::named_at(&site.repo, &tip, &options.flags).await?;
    let mut feedback = unanswered(forge, &pr, &bots).await?;
    let held_back = bots.hold_back(&mut feedback, &site.repo, &pr)?;
    let found = FollowUp {
        feedback,
        has_new_commits: earlier.as_ref().is_none_or(|run| run.pushes().next_back() != Some(&head)),
        conflicts: base.commit != tip && !site.repo.merge(&head, &tip).await?.conflicts.is_empty(),
        red_ci: checks.iter().any(|check| check.state == CiState::Failed),
    };
    let pass = match earlier.as_ref().filter(|run| run.pushes().next_back() == Some(&head)) {
        Some(earlier) => pass_of_earlier(&site, (&pr, &head), &found, earlier, session).await?,
        // Another clone may have done the work.
        None if pr.head == head && !found.red_ci && is_quiet(&found) => rechecks
            .verdict_on(forge, &pr, &options, session)
            .await?
            .map(|it| Pass::Idle(it.into())),
        None => None,
    };
    match pass {
        Some(Pass::Idle(summary)) => {
            // Git has just said that there is no conflict, and the forge may lag.
            let pr = Pr { conflicts: false, ..pr };
            let mut summary = unless_outdated(*summary, &pr, &checks);
            summary.notes.extend(held_back);
            return Ok(Pass::Idle(summary.into()));
        }
        Some(pass) => return Ok(pass),
        None => {}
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
    opening.notes.extend(rules.note.into_iter().chain(held_back));
    // The session holds one budget for all passes.
    opening.budget = Budget::default();
    match &earlier {
        Some(earlier) => carry_over(earlier, &mut opening),
        None => {
            opening.request.quoted = in_words(&pr);
            opening.request.brief = describe::recovered_brief(&pr.title, &pr.body);
        }
    }
    // What reviewers ask for is part of the request from now on, or `evaluate` would refuse it.
    opening.request.quoted = format!("{}\n\n{reviews}", opening.request.quoted).trim().to_owned();
    (opening.head, opening.pushed) = (Some(head.clone()), Some(head));
    (opening.branch, opening.pr) = (Some(pr.head_branch.clone()), Some(pr_ref(&pr)));
    Ok(Pass::Work(open_writing(site, opening, session).await?.into()))
}

/// The pull request's number if it is known yet, and the latest run on it.
async fn pr_number(site: &Site, target: Option<&str>) -> Result<(Option<u64>, Option<Run>)> {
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
    Ok((number, dir.and_then(|dir| dir.read().ok())))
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

fn is_quiet(found: &FollowUp) -> bool {
    found.feedback.is_empty() && !found.conflicts
}

fn was_ready(earlier: Option<&Run>, head: &Commit) -> bool {
    let ended = earlier.filter(|run| run.head() == head).and_then(Run::conclusion);
    ended.is_some_and(|(end, _)| end.outcome == Outcome::Ready)
}

/// What the run that pushed the head has to say or do. `None` if it takes a new run.
async fn pass_of_earlier(
    site: &Site,
    (pr, head): (&Pr, &Commit),
    found: &FollowUp,
    earlier: &Run,
    session: &Session,
) -> Result<Option<Pass>> {
    let is_quiet = is_quiet(found);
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
        Some(_) if earlier.owes_evidence() => true,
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
