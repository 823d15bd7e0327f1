//! Opens a run on commits that the user made.

use devgate_core::opening::{Mode, Opening, Request};
use devgate_core::output::PrRef;
use devgate_core::question::Topic;
use devgate_core::run::Run;
use devgate_formats::branch::is_protected;
use devgate_formats::plan;
use devgate_git::Repo;
use devgate_model::forge::Pr;
use devgate_model::ids::Branch;
use devgate_model::text::clip;

use super::request::Given;
use super::site::Site;
use super::{Options, base, check_agents, devflow, open_writing, opening, repository, rules};
use crate::engine::Engine;
use crate::event::Session;
use crate::store::Store;
use crate::{Error, Result};

const LONGEST_LOG: usize = 20_000;

pub async fn revalidate(
    given: Option<Given>,
    options: &Options,
    session: &Session,
) -> Result<Engine> {
    let mut site = Site::local(repository().await?).await?;
    let head = base::head(&site.repo).await?;
    if site.repo.has_edits().await? {
        return Err(Error::new(
            "your checkout has uncommitted changes, and revalidate judges only commits",
            "commit or stash them first",
        ));
    }
    site.connect(&rules::for_connecting(site.repo.checkout(), &options.flags)?).await?;
    site.list().await?;
    let default = site.default_branch().await?;
    let branch = site
        .current
        .clone()
        .filter(|branch| !is_protected(branch.as_str()) && Some(branch) != default.as_ref());
    let (pr, pushed) = match &branch {
        Some(branch) => (site.open_pr_of(branch).await?, site.pushed_tip(branch).await?),
        None => (None, None),
    };
    if let Some(pushed) = &pushed
        && !site.repo.is_ancestor(pushed, &head).await?
    {
        let message = format!(
            "the remote branch has a commit, {}, that yours lacks, and devgate never forces a push",
            pushed.short()
        );
        return Err(Error::new(
            message,
            "take it in with `git pull`, or push your rewritten history yourself",
        ));
    }
    // The pull request will hold all that the remote's base lacks, so the local one does not count.
    let named = options.base.as_deref().map(|name| base::named(&site, name)).transpose()?;
    let target = named.as_ref().or(pr.as_ref().map(|pr| &pr.base_branch));
    let (base, tip) = base::for_review(&site, &head, None, target).await?;
    if base.branch.is_none() {
        return Err(Error::new(
            "--base must be a branch, for the pull request to target",
            "to judge any two commits, use `devgate check`",
        ));
    }
    if base.commit == head && base.published.is_none() && base.branch == site.current {
        return Err(Error::new(
            "you are on the base branch, and it has no remote tip to compare with",
            "move your commits to a branch of their own, or pass --base",
        ));
    }
    let rules =
        rules::base_rules(&site.repo, &tip, &options.flags, rules::Fallback::Checkout).await?;
    check_agents(&rules.settings, options.budget)?;
    let log = site.repo.log(&head, &[&base.commit]).await?;
    let mut opening = opening(&site, options, Mode::Revalidate, (rules.settings, base))?;
    let (devflow, notes) = devflow::devflow(&site).await?;
    (opening.devflow, opening.notes, opening.checks_differ) =
        (Some(devflow), notes, rules.note.is_some());
    opening.notes.extend(rules.note);
    if site.repo.has_uncommitted(plan::FOLDER).await? {
        opening.notes.push("Your untracked files are not part of this run.".to_owned());
    }
    if let Some(pr) = pr.as_ref().filter(|pr| Some(&pr.base_branch) != target) {
        let other = &pr.base_branch;
        opening.notes.push(format!("The open pull request targets {other}, not this base."));
    }
    let earlier = branch.as_ref().and_then(|branch| earlier_run(&site.repo, branch));
    // A request that was read from commit messages knows nothing of later commits.
    let earlier = earlier.filter(|earlier| {
        options.issue.is_none()
            && (!earlier.opening.request.input.is_empty() || *earlier.head() == head)
    });
    match (given, earlier) {
        (None, Some(earlier)) => carry_over(&earlier, &mut opening),
        (given, _) => {
            let is_empty = given.is_none();
            given.unwrap_or_default().complete(&site, options, &mut opening).await?;
            if is_empty {
                let messages: Vec<&str> = log.iter().map(|entry| entry.message.as_str()).collect();
                opening.request.quoted = clip(&messages.join("\n\n"), LONGEST_LOG).into_owned();
            }
        }
    }
    (opening.head, opening.branch, opening.pushed, opening.pr) =
        (Some(head), branch, pushed, pr.as_ref().map(pr_ref));
    open_writing(site, opening, session).await
}

pub fn pr_ref(pr: &Pr) -> PrRef {
    PrRef { number: pr.number, url: pr.url.clone(), draft: pr.draft, warnings: Vec::new() }
}

/// The latest run on that branch that got as far as a brief.
pub fn earlier_run(repo: &Repo, branch: &Branch) -> Option<Run> {
    let runs = Store::of(repo).ok()?.runs().into_iter().rev();
    let mut own = runs.filter(|dir| {
        dir.quick_summary().is_ok_and(|summary| summary.branch.as_ref() == Some(branch))
    });
    own.find_map(|dir| dir.read().ok().filter(|run| run.brief().is_some()))
}

/// The same request and test plan, so that the evidence goes on from where it was.
pub fn carry_over(earlier: &Run, opening: &mut Opening) {
    opening.request = Request {
        brief: earlier.brief().cloned(),
        issue: earlier.issue().cloned(),
        ..earlier.opening.request.clone()
    };
    let lasting = earlier.all_answers().filter(|(question, _)| question.topic != Topic::Unpushed);
    opening.answers.extend(lasting.map(|(question, answer)| (question.clone(), answer.clone())));
}
