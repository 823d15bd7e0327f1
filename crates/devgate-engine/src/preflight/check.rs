//! Opens a run of `check`, whose journal stays in memory.

use devgate_core::opening::{Base, CheckOptions, Mode, ReviewOptions};
use devgate_core::settings::Settings;
use devgate_model::forge::Pr;
use devgate_model::ids::Commit;

use super::revalidate::pr_ref;
use super::site::Site;
use super::{
    Options, base, check_agents, check_review, in_time, opening, repository, rules, time_allowed,
};
use crate::engine::Engine;
use crate::event::Session;
use crate::services::Services;
use crate::{Error, Result, sandbox};

pub enum CheckTarget {
    Head,
    Revision(String),
    Pr(u64),
}

pub async fn check(
    target: CheckTarget,
    what: CheckOptions,
    options: &Options,
    session: &Session,
) -> Result<Engine> {
    in_time(time_allowed(options, session), open_check(target, what, options, session)).await
}

async fn open_check(
    target: CheckTarget,
    what: CheckOptions,
    options: &Options,
    session: &Session,
) -> Result<Engine> {
    let mut site = Site::local(repository().await?).await?;
    site.follow_base(options.base.as_deref()).await?;
    let mut notes = Vec::new();
    let review = what.review;
    let (head, pr) = find_head(&mut site, &target, review, options, &mut notes).await?;
    let posts = review.is_some_and(|review| review.post);
    if posts && pr.is_none() {
        let message = "--post needs a pull request, and none is open for this branch";
        return Err(Error::new(message, "name one with --pr N, or leave --post out"));
    }
    notes.extend(site.undecided_fork().map(|fork| {
        format!(
            "This is a fork, so the base is that of its parent, {}. `gh repo set-default` says otherwise.",
            fork.upstream().path
        )
    }));
    let (given, of_pr) = (options.base.as_deref(), pr.as_ref().map(|pr| &pr.base_branch));
    let mut found = base::for_review(&site, &head, given, of_pr).await;
    // A base that the user names needs no network, unless a single-branch clone lacks it.
    if found.is_err()
        && given.is_some()
        && site.remote.is_some()
        && site.listing.is_none()
        && site.list().await.is_ok()
    {
        found = base::for_review(&site, &head, given, of_pr).await;
    }
    let (base, tip) = found?;
    if base.commit == head {
        notes.push(
            "The head has no commits beyond the base, so there is no change to judge. `--head BRANCH` names another.".to_owned(),
        );
    }
    let mut settings = Settings::default();
    if !what.static_only {
        // With --pr the checkout may be the pull request's own, which must set nothing.
        let fallback = if matches!(target, CheckTarget::Pr(_)) {
            rules::Fallback::None
        } else {
            rules::Fallback::Checkout
        };
        let rules = rules::base_rules(&site.repo, &tip, &options.flags, fallback).await?;
        settings = rules.settings;
        if review.is_some() {
            check_agents(&settings, options.budget)?;
        }
        if pr.as_ref().is_some_and(|pr| pr.from_fork)
            && !std::mem::take(&mut settings.copy).is_empty()
        {
            notes.push("The files of `copy` are kept from a fork's code.".to_owned());
        }
        notes.extend(
            rules.note.into_iter().chain(rules::drop_uncopyable(&site.repo, &mut settings).await?),
        );
        sandbox::probe(&site.repo, &settings).await?;
    }
    let is_head = matches!(target, CheckTarget::Head);
    if is_head && site.repo.has_edits().await? {
        notes.push("Your uncommitted changes are not part of this check.".to_owned());
    }
    let mut opening = opening(&site, options, Mode::Check(what), (settings, base))?;
    opening.branch =
        pr.as_ref().map(|pr| pr.head_branch.clone()).or(site.current.clone().filter(|_| is_head));
    opening.pr = pr.as_ref().filter(|_| posts || matches!(target, CheckTarget::Pr(_))).map(pr_ref);
    (opening.head, opening.notes) = (Some(head), notes);
    if review.is_some() {
        check_review::describe(&site, pr.as_ref(), &mut opening).await?;
    }
    crate::stage::local::admit(&site.repo, &mut opening, session).await?;
    Engine::create(site.repo, opening, Services::with(site.forge), session)
}

/// A check of `HEAD` against itself, under the checkout's settings: it runs the baseline alone.
pub async fn baseline_only(options: &Options, session: &Session) -> Result<Engine> {
    let site = Site::local(repository().await?).await?;
    let mut settings = rules::checkout_rules(site.repo.checkout(), &options.flags)?;
    rules::drop_uncopyable(&site.repo, &mut settings).await?;
    let base = Base {
        branch: None,
        commit: base::head(&site.repo).await?,
        published: None,
        unpushed: None,
    };
    let mut opening =
        opening(&site, options, Mode::Check(CheckOptions::default()), (settings, base))?;
    crate::stage::local::admit(&site.repo, &mut opening, session).await?;
    Engine::create(site.repo, opening, Services::default(), session)
}

async fn find_head(
    site: &mut Site,
    target: &CheckTarget,
    review: Option<ReviewOptions>,
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<(Commit, Option<Pr>)> {
    let settings = || rules::for_connecting(site.repo.checkout(), &options.flags);
    let head = match target {
        CheckTarget::Pr(number) => {
            let settings = settings()?;
            site.connect(&settings).await?;
            site.list().await?;
            let pr = site.require_forge()?.pr(*number).await?;
            review.map_or(Ok(()), |review| check_review::admit(site, &pr, review))?;
            site.obtain_pr(&pr).await?;
            return Ok((pr.head.clone(), Some(pr)));
        }
        CheckTarget::Head => base::head(&site.repo).await?,
        CheckTarget::Revision(name) => {
            let unknown = || {
                Error::new(
                    format!("--head: `{name}` is no commit here"),
                    "check its spelling, or fetch it first",
                )
            };
            site.repo.resolve(name).await?.ok_or_else(unknown)?
        }
    };
    if options.base.is_some() && review.is_none() {
        return Ok((head, None));
    }
    let settings = settings()?;
    if let Err(error) = site.connect(&settings).await {
        if review.is_some_and(|review| review.post) {
            return Err(error);
        }
        site.remote.iter_mut().for_each(|remote| remote.forge = None);
    }
    if site.list().await.is_err() {
        notes.push(
            "The remote cannot be read, so the base is as this clone last saw it.".to_owned(),
        );
    }
    let branch = if let CheckTarget::Revision(name) = target {
        name.parse().ok()
    } else {
        site.current.clone()
    };
    match branch {
        Some(branch) => Ok((head, site.open_pr_of(&branch).await?)),
        None => Ok((head, None)),
    }
}
