//! Pull requests that are there already: which one is meant, and what their evidence says.

use devgate_core::describe;
use devgate_core::outcome::{PrSummary, Summary};
use devgate_core::settings::Flags;
use devgate_core::verdict::{End, Outcome};
use devgate_forges::Forge;
use devgate_formats::comment::LineRecord;
use devgate_formats::settings::Resolved;
use devgate_formats::splice;
use devgate_git::Repo;
use devgate_model::forge::Pr;
use devgate_model::ids::Branch;

use super::request::Given;
use super::site::Site;
use super::{Options, devflow, repository, rules};
use crate::store::{RunDir, Store};
use crate::{Error, Result, evidence, files, services};

/// The runs that have a pull request on a forge, newest first.
pub fn runs_with_prs(repo: &Repo) -> Result<impl Iterator<Item = (u64, RunDir)>> {
    let runs = Store::of(repo)?.runs().into_iter().rev();
    Ok(runs.filter_map(|dir| Some((dir.quick_summary().ok()?.pr?.number?, dir))))
}

/// The one named, else the current branch's, else the latest run's.
pub async fn meant(site: &Site, number: Option<u64>) -> Result<Pr> {
    let forge = site.require_forge()?;
    if let (None, Some(branch)) = (number, &site.current)
        && let Some(pr) = site.open_pr_of(branch).await?
    {
        return Ok(pr);
    }
    let latest = || Ok::<_, Error>(runs_with_prs(&site.repo)?.next().map(|(number, _)| number));
    let none = || {
        Error::new(
            "neither this branch nor any run here has a pull request",
            "name one by its number",
        )
    };
    Ok(forge.pr(number.map_or_else(latest, |number| Ok(Some(number)))?.ok_or_else(none)?).await?)
}

/// Whether the pull request shows that its very head passed every gate. A refresh carries claims
/// over to later commits that no gate has seen, so a record for the head is not enough.
pub async fn is_vouched_for(forge: &dyn Forge, pr: &Pr) -> Result<bool> {
    let blocks = [splice::DRAFT, splice::EVIDENCE, splice::TEST_PLAN];
    let [Ok(None), Ok(block), Ok(test_plan)] = blocks.map(|block| block.read(&pr.body)) else {
        return Ok(false);
    };
    let published = evidence::published_record(forge, pr).await?;
    let lines = published.record().map_or(&[][..], |record| &record.lines);
    let holds = |line: &LineRecord| {
        line.state.is_verified() && line.claim.as_ref().is_some_and(|claim| claim.commit == pr.head)
    };
    Ok(block.map_or(!lines.is_empty(), |block| describe::vouches_for(block, &pr.head))
        && (test_plan.is_none() || !lines.is_empty())
        && lines.iter().all(holds))
}

pub fn about(pr: &Pr, end: End) -> Summary {
    let summary = PrSummary {
        url: Some(pr.url.clone()),
        number: Some(pr.number),
        draft: pr.draft,
        body_file: None,
    };
    Summary {
        pr: Some(summary),
        branch: Some(pr.head_branch.clone()),
        head: Some(pr.head.clone()),
        ..Summary::bare(end)
    }
}

/// The open pull request that somebody, in any clone, has made for the given issue.
pub async fn existing_pr(repo: &Repo, given: &Given, options: &Options) -> Result<Option<Summary>> {
    let Some(reference) = given.reference() else { return Ok(None) };
    let mut site = Site::local(repo.clone()).await?;
    site.connect(&rules::checkout_rules(repo.checkout(), &options.flags)?).await?;
    let Some(forge) = site.forge.as_deref() else { return Ok(None) };
    let Some(pr) = open_pr_for_issue(&site, &devflow(&site).await?.0, reference).await? else {
        return Ok(None);
    };
    let (outcome, message) = match is_vouched_for(forge, &pr).await? {
        true => (Outcome::Ready, "It has a pull request already, with evidence for its head."),
        false => (
            Outcome::Unverified,
            "It has a pull request already, which `devgate follow` can take further.",
        ),
    };
    Ok(Some(about(&pr, End::new(outcome, "has-pr", message))))
}

pub async fn open_pr_for_issue(
    site: &Site,
    devflow: &Resolved,
    reference: &str,
) -> Result<Option<Pr>> {
    let (Some(forge), Some(remote)) = (site.forge.as_deref(), &site.remote) else {
        return Ok(None);
    };
    let tracker = services::tracker(devflow, Some(forge))?;
    let Ok(id) = tracker.get().parse_ref(reference) else { return Ok(None) };
    let link = tracker.get().link_line(&id);
    let has_id = |branch: &&Branch| {
        format!("-{}-", branch.as_str().replace(['/', '_'], "-")).contains(&format!("-{id}-"))
    };
    let listing = match site.listing.as_ref().filter(|_| remote.fetch == remote.push) {
        Some(listing) => listing,
        None => &site.repo.list_remote(&remote.push).await?,
    };
    for branch in listing.branches.keys().filter(has_id) {
        let pr = site.open_pr_of(branch).await?;
        if let Some(pr) = pr.filter(|pr| pr.body.lines().any(|line| line.trim() == link)) {
            return Ok(Some(pr));
        }
    }
    Ok(None)
}

/// `evidence refresh`. Returns the lines to print.
pub async fn refresh_evidence(number: Option<u64>, flags: &Flags) -> Result<Vec<String>> {
    let mut site = Site::local(repository().await?).await?;
    let settings = rules::for_connecting(site.repo.checkout(), flags)?;
    site.connect(&settings).await?;
    site.list().await?;
    let (forge, pr, (devflow, _)) =
        (site.require_forge()?, meant(&site, number).await?, devflow(&site).await?);
    site.obtain_pr(&pr).await?;
    let path = site.repo.checkout().join(devgate_formats::evidence::path(&pr.head_branch));
    // Another repository's branch of the same name has nothing to do with the file here.
    let file =
        (path.exists() && site.is_own(&pr)).then(|| files::read_evidence(&path)).transpose()?;
    let scrubber = services::scrubber(Some(forge), site.repo.checkout(), &settings.copy);
    let refreshed = evidence::refresh(
        forge,
        &site.repo,
        &scrubber,
        pr.number,
        file.as_deref(),
        devflow.publication(),
    )
    .await?;
    let degraded =
        refreshed.degraded().into_iter().map(|why| format!("TRACEABILITY: DEGRADED ({why})"));
    Ok([refreshed.to_string()].into_iter().chain(degraded).collect())
}
