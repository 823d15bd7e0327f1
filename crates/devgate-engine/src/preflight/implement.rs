//! Opens a run of `implement` or `plan`.

use devgate_core::opening::{Base, Mode, Opening};
use devgate_formats::plan;
use devgate_model::forge::Pr;
use devgate_model::ids::Branch;

use super::published::open_pr_for_issue;
use super::request::Given;
use super::site::Site;
use super::{
    Options, UNCOMMITTED, base, check_agents, devflow, open_writing, opening, repository, rules,
};
use crate::engine::Engine;
use crate::event::{Event, Session};
use crate::services::Services;
use crate::{Result, sandbox};

pub async fn implement(
    repo: devgate_git::Repo,
    given: Given,
    options: &Options,
    session: &Session,
) -> Result<Engine> {
    let settings = rules::checkout_rules(repo.checkout(), &options.flags)?;
    check_agents(&settings, options.budget)?;
    let mut site = Site::local(repo).await?;
    site.connect(&settings).await?;
    site.list().await?;
    let base = base::for_new_work(&site, options.base.as_deref()).await?;
    let uncommitted = async { Ok(site.repo.has_uncommitted(plan::FOLDER).await?) };
    let ((devflow, notes), checks_differ, uncommitted) = tokio::try_join!(
        devflow::devflow(&site),
        rules::checks_differ(&site.repo, &base.commit),
        uncommitted
    )?;
    let mut opening = opening(&site, options, Mode::Implement, (settings, base))?;
    (opening.devflow, opening.notes, opening.checks_differ) = (Some(devflow), notes, checks_differ);
    if uncommitted {
        opening.notes.push(UNCOMMITTED.to_owned());
    }
    given.complete(&site, options, &mut opening).await?;
    let second_pr = second_pr_notice(&site, &opening).await?;
    opening.notes.extend(second_pr.clone());
    let engine = open_writing(site, opening, session).await?;
    // Said now as well, while Ctrl-C still saves the money.
    second_pr.iter().for_each(|notice| engine.tell(Event::Notice(notice)));
    Ok(engine)
}

/// The branch that a new run's pull request would target.
pub async fn target_branch(repo: &devgate_git::Repo, options: &Options) -> Result<Option<Branch>> {
    let mut site = Site::local(repo.clone()).await?;
    site.connect(&rules::checkout_rules(repo.checkout(), &options.flags)?).await?;
    site.list().await?;
    Ok(base::for_new_work(&site, options.base.as_deref()).await?.branch)
}

async fn second_pr_notice(site: &Site, opening: &Opening) -> Result<Option<String>> {
    let (Some(issue), Some(devflow)) = (&opening.request.issue, &opening.devflow) else {
        return Ok(None);
    };
    Ok(open_pr_for_issue(site, devflow, &issue.id).await?.map(|Pr { number, .. }| {
        format!(
            "Issue {} has the open pull request {number}, and this run makes another; `devgate follow {number}` takes that one further.",
            issue.id
        )
    }))
}

/// A plan is for the code as it is here, and needs a forge only for an issue.
pub async fn plan(given: Given, options: &Options, session: &Session) -> Result<Engine> {
    let mut site = Site::local(repository().await?).await?;
    let settings = rules::checkout_rules(site.repo.checkout(), &options.flags)?;
    check_agents(&settings, options.budget)?;
    if given.reference().is_some() || options.issue.is_some() {
        site.connect(&settings).await?;
    }
    let commit = match &options.base {
        Some(name) => base::for_new_work(&site, Some(name)).await?.commit,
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
