//! Opens a run of `implement` or `plan`.

use devgate_core::opening::{Base, Mode, Opening};
use devgate_core::settings::Settings;
use devgate_formats::plan;
use devgate_git::Repo;
use devgate_model::ids::Branch;

use super::published::{IssueOnBase, IssuePr, pr_for_issue, refuse_live_twin};
use super::request::Given;
use super::site::Site;
use super::{
    Options, UNCOMMITTED, base, check_agents, devflow, in_time, open_writing, opening, repository,
    rules, target, time_allowed,
};
use crate::engine::Engine;
use crate::event::{Event, Session};
use crate::services::Services;
use crate::{Result, sandbox};

pub async fn implement(
    repo: Repo,
    given: Given,
    options: &Options,
    session: &Session,
) -> Result<Engine> {
    in_time(time_allowed(options, session), async {
        let settings = rules::checkout_rules(repo.checkout(), &options.flags)?;
        check_agents(&settings, options.budget)?;
        let site = connected_site(repo, options, &settings).await?;
        let prepare = async |site: &Site| prepare(site, given.clone(), options, &settings).await;
        let (site, mut opening) = target::opening_for(site, &settings, prepare).await?;
        let notice = second_pr_notice(&site, &opening).await?;
        opening.notes.extend(notice.clone());
        let engine = open_writing(site, opening, session).await?;
        // Said now as well, while Ctrl-C still saves the money.
        notice.iter().for_each(|notice| engine.tell(Event::Notice(notice)));
        Ok(engine)
    })
    .await
}

async fn connected_site(repo: Repo, options: &Options, settings: &Settings) -> Result<Site> {
    let mut site = Site::local(repo).await?;
    if let Some(base) = &options.base {
        site.follow_base(Some(base)).await?;
    }
    site.connect(settings).await?;
    Ok(site)
}

async fn prepare(
    site: &Site,
    given: Given,
    options: &Options,
    settings: &Settings,
) -> Result<Opening> {
    let (base, base_note) = base::for_new_work(site, options.base.as_deref()).await?;
    let uncommitted = async { Ok(site.repo.has_uncommitted(plan::FOLDER).await?) };
    let ((devflow, notes), checks_differ, uncommitted) = tokio::try_join!(
        devflow::devflow(site),
        rules::checks_differ(&site.repo, &base.commit),
        uncommitted
    )?;
    let mut opening = opening(site, options, Mode::Implement, (settings.clone(), base))?;
    (opening.devflow, opening.notes, opening.checks_differ) = (Some(devflow), notes, checks_differ);
    opening.notes.extend(base_note);
    if uncommitted {
        opening.notes.push(UNCOMMITTED.to_owned());
    }
    given.complete(site, options, &mut opening).await?;
    Ok(opening)
}

/// The branch that a new run's pull request would target.
pub async fn target_branch(repo: &Repo, options: &Options) -> Result<Option<Branch>> {
    let settings = rules::for_connecting(repo.checkout(), &options.flags)?;
    let mut site = connected_site(repo.clone(), options, &settings).await?;
    site.list().await?;
    Ok(base::for_new_work(&site, options.base.as_deref()).await?.0.branch)
}

/// An issue gets no second run while devgate's first is at work or has its pull request open. A
/// person's pull request is only worth a word.
async fn second_pr_notice(site: &Site, opening: &Opening) -> Result<Option<String>> {
    let Some(issue) = &opening.request.issue else { return Ok(None) };
    refuse_live_twin(&site.repo, opening)?;
    let (Some(forge), Some(remote)) = (site.forge.as_deref(), &site.remote) else {
        return Ok(None);
    };
    let listing = site.listing.as_ref().filter(|_| remote.fetch == remote.push);
    let wanted = IssueOnBase::of(issue, &opening.base);
    let found = pr_for_issue(&site.repo, forge, (remote, listing), wanted).await?;
    let Some(found) = found.filter(IssuePr::is_open) else { return Ok(None) };
    found.refuse_another(&issue.id)?;
    let IssuePr { pr, .. } = found;
    Ok(Some(format!(
        "Issue {} has the open pull request {}, and this run makes another.",
        issue.id, pr.number
    )))
}

/// A plan is for the code as it is here, and needs a forge only for an issue.
pub async fn plan(given: Given, options: &Options, session: &Session) -> Result<Engine> {
    in_time(time_allowed(options, session), open_plan(given, options, session)).await
}

async fn open_plan(given: Given, options: &Options, session: &Session) -> Result<Engine> {
    let mut site = Site::local(repository().await?).await?;
    let settings = rules::checkout_rules(site.repo.checkout(), &options.flags)?;
    check_agents(&settings, options.budget)?;
    if given.reference().is_some() || options.issue.is_some() {
        site.connect(&settings).await?;
        target::require_stated(&site)?;
    }
    let commit = match &options.base {
        Some(name) => base::for_new_work(&site, Some(name)).await?.0.commit,
        None => base::head(&site.repo).await?,
    };
    sandbox::probe(&site.repo, &settings).await?;
    let base = Base { branch: site.current.clone(), commit, published: None, unpushed: None };
    let mut opening = opening(&site, options, Mode::Plan, (settings, base))?;
    opening.devflow = Some(devflow::devflow(&site).await?.0);
    given.complete(&site, options, &mut opening).await?;
    opening.request.brief = None;
    Engine::create(site.repo, opening, Services::with(site.forge), session)
}
