//! Opens a run on commits that the user made.

use devgate_core::describe;
use devgate_core::opening::{Mode, Opening, Request};
use devgate_core::output::PrRef;
use devgate_core::question::Topic;
use devgate_core::run::Run;
use devgate_forges::{Forge, leads_to};
use devgate_formats::branch::is_protected;
use devgate_formats::plan;
use devgate_git::Repo;
use devgate_model::forge::{Pr, PrState};
use devgate_model::ids::{Branch, Commit};
use devgate_model::text::clip;

use super::base_dropped::{dropped_commit, how_to_leave_out};
use super::request::Given;
use super::site::Site;
use super::{
    Options, UNCOMMITTED, base, check_agents, devflow, in_time, open_writing, opening, repository,
    rules, target, time_allowed,
};
use crate::engine::Engine;
use crate::event::{Event, Session};
use crate::store::Store;
use crate::{Error, Result};

const LONGEST_LOG: usize = 20_000;

pub async fn revalidate(
    given: Option<Given>,
    options: &Options,
    session: &Session,
) -> Result<Engine> {
    in_time(time_allowed(options, session), async {
        let mut site = Site::local(repository().await?).await?;
        let settings = rules::for_connecting(site.repo.checkout(), &options.flags)?;
        site.follow_base(options.base.as_deref()).await?;
        site.connect(&settings).await?;
        let prepare = async |site: &Site| prepare(site, given.clone(), options).await;
        let (site, opening) = target::opening_for(site, &settings, prepare).await?;
        let has_edits = site.repo.has_edits().await?;
        let engine = open_writing(site, opening, session).await?;
        if has_edits {
            // Said now as well: the user may have meant to commit them.
            engine.tell(Event::Notice(UNCOMMITTED));
        }
        Ok(engine)
    })
    .await
}

async fn prepare(site: &Site, given: Option<Given>, options: &Options) -> Result<Opening> {
    let mut head = base::head(&site.repo).await?;
    let default = site.default_branch().await?;
    let mut branch = site
        .current
        .clone()
        .filter(|branch| !is_protected(branch.as_str()) && Some(branch) != default.as_ref())
        .filter(|branch| options.branch.as_ref().is_none_or(|wanted| wanted == branch));
    if let Some(branch) = &branch {
        refuse_strangers_branch(site, branch).await?;
    }
    let named = options.base.as_deref().map(|name| base::named(site, name)).transpose()?;
    if branch.is_none()
        && options.branch.is_none()
        && (named.is_none() || named == site.current)
        && let Some((earlier, tip)) = earlier_work_branch(site, &head).await?
    {
        (branch, head) = (Some(earlier), tip);
    }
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
    let target = named.as_ref().or(pr.as_ref().map(|pr| &pr.base_branch));
    let (base, tip) = base::for_review(site, &head, None, target).await?;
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
    if let (Some(remote), Some(name), Some(now)) = (&site.remote, &base.branch, &base.published)
        && let Some(dropped) = dropped_commit(&site.repo, &remote.fetch, (name, now), &head).await?
    {
        return Err(Error::new(
            format!(
                "your commits build on {}, which the remote's {name} has dropped",
                dropped.short()
            ),
            how_to_leave_out(&dropped, now),
        ));
    }
    if base.commit == head && site.repo.has_edits().await? {
        return Err(Error::new(
            "all your changes are uncommitted, and revalidate judges only commits",
            "commit them first",
        ));
    }
    let rules =
        rules::base_rules(&site.repo, &tip, &options.flags, rules::Fallback::Checkout).await?;
    check_agents(&rules.settings, options.budget)?;
    let log = site.repo.log(&head, &[&base.commit]).await?;
    let mut opening = opening(site, options, Mode::Revalidate, (rules.settings, base))?;
    let (devflow, notes) = devflow::devflow(site).await?;
    (opening.devflow, opening.notes, opening.checks_differ) =
        (Some(devflow), notes, rules.note.is_some());
    opening.notes.extend(rules.note);
    if site.repo.has_uncommitted(plan::FOLDER).await? {
        opening.notes.push(UNCOMMITTED.to_owned());
    }
    if let Some(pr) = pr.as_ref().filter(|pr| Some(&pr.base_branch) != target) {
        let other = &pr.base_branch;
        opening.notes.push(format!("The open pull request targets {other}, not this base."));
    }
    let earlier = branch.as_ref().and_then(|branch| earlier_run(&site.repo, branch));
    // `clean` or another clone must not lose a line of the test plan that failed.
    let published = pr.as_ref().filter(|_| earlier.is_none() && options.issue.is_none());
    let published = published.and_then(|pr| describe::recovered_brief(&pr.title, &pr.body));
    // A request that was read from commit messages knows nothing of later commits.
    let earlier = earlier.filter(|earlier| {
        options.issue.is_none()
            && (!earlier.opening.request.input.is_empty() || *earlier.head() == head)
    });
    match (given, earlier) {
        (None, Some(earlier)) => carry_over(&earlier, &mut opening),
        (given, _) => {
            let is_empty = given.is_none();
            given.unwrap_or_default().complete(site, options, &mut opening).await?;
            if is_empty {
                let messages: Vec<&str> = log.iter().map(|entry| entry.message.as_str()).collect();
                opening.request.quoted = clip(&messages.join("\n\n"), LONGEST_LOG).into_owned();
                opening.request.brief = published;
            }
        }
    }
    (opening.head, opening.branch, opening.pushed, opening.pr) =
        (Some(head), branch, pushed, pr.as_ref().map(pr_ref));
    Ok(opening)
}

/// `gh pr checkout` makes a branch that follows a pull request, or a fork that has no remote here.
/// Pushing it would copy that work into this repository, under a second pull request.
async fn refuse_strangers_branch(site: &Site, branch: &Branch) -> Result<()> {
    let followed = site.repo.setting(&format!("branch.{branch}.merge")).await?.unwrap_or_default();
    let source = site.repo.setting(&format!("branch.{branch}.remote")).await?.unwrap_or_default();
    let is_pr = ["refs/pull/", "refs/merge-requests/"].iter().any(|it| followed.starts_with(it));
    let own_urls = match &site.remote {
        Some(remote) if source.contains(':') => site.repo.remote_urls(&remote.push).await?,
        _ => vec![source.to_owned()],
    };
    let leads_here = |forge: &dyn Forge| leads_to(&[source.to_owned()], forge.repository());
    let is_own = own_urls.iter().any(|url| url == source)
        || site.forge.as_deref().and_then(leads_here) == Some(true);
    if is_own && !is_pr {
        return Ok(());
    }
    Err(Error::new(
        format!(
            "{branch} is checked out from a pull request or a fork that devgate does not push to"
        ),
        "judge it with `devgate check --pr N`, or publish a copy with `devgate revalidate --branch NAME`",
    ))
}

/// The branch that an earlier `revalidate` made for commits on this base branch, and the newer of
/// the two tips. Going on there keeps to one pull request.
async fn earlier_work_branch(site: &Site, head: &Commit) -> Result<Option<(Branch, Commit)>> {
    let repo = &site.repo;
    let newest_first = Store::of(repo)?.runs().into_iter().rev();
    let made_one = |run: &Run| {
        let Opening { mode, branch, base, .. } = &run.opening;
        *mode == Mode::Revalidate && branch.is_none() && base.branch == site.current
    };
    let Some(run) = newest_first.filter_map(|dir| dir.read().ok()).find(made_one) else {
        return Ok(None);
    };
    let (Some(branch), Some(first), Some(base)) = (run.branch(), &run.opening.head, &site.current)
    else {
        return Ok(None);
    };
    // What was never pushed has no pull request, and may be a commit that a hook or gate refused.
    let Some(tip) = site.pushed_tip(branch).await? else { return Ok(None) };
    let is_merged = match (&site.forge, site.remote_tip(base).await?) {
        (_, Some(published)) if repo.is_ancestor(first, &published).await? => true,
        (Some(forge), _) => {
            forge.find_pr(branch).await?.is_some_and(|pr| pr.state == PrState::Merged)
        }
        (None, _) => false,
    };
    let local = repo.resolve(&branch.full_ref()).await?;
    if is_merged || local.as_ref() != Some(&tip) || !repo.is_ancestor(first, head).await? {
        return Ok(None);
    }
    if repo.is_ancestor(head, &tip).await? {
        return Ok(Some((branch.clone(), tip)));
    }
    Ok(repo.is_ancestor(&tip, head).await?.then(|| (branch.clone(), head.clone())))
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
    let lasting = earlier
        .all_answers()
        .filter(|(question, _)| !matches!(question.topic, Topic::Unpushed | Topic::Target));
    opening.answers.extend(lasting.map(|(question, answer)| (question.clone(), answer.clone())));
}
