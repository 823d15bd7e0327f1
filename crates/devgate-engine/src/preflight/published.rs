//! Pull requests that are there already: which one is meant, and what their evidence says.

use std::collections::BTreeSet;

use devgate_core::describe;
use devgate_core::opening::{Base, Mode, Opening, Remote};
use devgate_core::outcome::{PrSummary, Summary};
use devgate_core::run::Run;
use devgate_core::settings::Flags;
use devgate_core::verdict::End;
use devgate_forges::Forge;
use devgate_formats::comment::LineRecord;
use devgate_formats::splice;
use devgate_git::{Listing, Repo};
use devgate_model::forge::{Issue, Pr, PrState};
use devgate_model::ids::{Branch, RunId};

use super::site::Site;
use super::{devflow, location, repository, rules, target};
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

/// Whether the pull request claims that its very head passed every gate. A refresh carries claims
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

/// The same issue may be wanted on several bases, as for a release branch.
#[derive(Clone, Copy)]
pub struct IssueOnBase<'a> {
    pub id: &'a str,
    pub link_line: &'a str,
    pub base: Option<&'a Branch>,
}

impl<'a> IssueOnBase<'a> {
    pub fn of(issue: &'a Issue, base: &'a Base) -> Self {
        Self { id: &issue.id, link_line: &issue.link_line, base: base.branch.as_ref() }
    }
}

/// A pull request that is linked to an issue.
pub struct IssuePr {
    pub pr: Pr,
    /// The latest run on it in this clone.
    run: Option<RunId>,
}

impl IssuePr {
    pub fn is_open(&self) -> bool {
        self.pr.state == PrState::Open
    }

    pub fn is_devgates(&self) -> bool {
        self.run.is_some() || self.pr.body.contains("<!-- devgate:")
    }

    /// An error if the pull request is devgate's.
    pub fn refuse_another(&self, issue: &str) -> Result<()> {
        let Self { pr, run } = self;
        if !self.is_devgates() {
            return Ok(());
        }
        let hint = match run {
            Some(run) => format!("change what it does with `devgate amend \"TEXT\" --run {run}`"),
            None => format!(
                "use `devgate amend \"TEXT\"` in the clone that made it, or comment there and run `devgate follow {}`",
                pr.number
            ),
        };
        Err(Error::new(
            format!("issue {issue} already has devgate's open pull request, {}", pr.url),
            format!("{hint}; to start over, close it"),
        ))
    }
}

/// An open one before any other, and devgate's before a person's; then the newest. Looks at this
/// clone's runs, and at the remote's branches that are named after the issue.
pub async fn pr_for_issue(
    repo: &Repo,
    forge: &dyn Forge,
    (remote, listing): (&Remote, Option<&Listing>),
    IssueOnBase { id, link_line, base }: IssueOnBase<'_>,
) -> Result<Option<IssuePr>> {
    let (mut seen, mut found) = (BTreeSet::new(), Vec::new());
    for (number, dir) in runs_with_prs(repo)?.filter(|(number, _)| seen.insert(*number)) {
        let is_for_it = |run: Run| {
            run.issue().is_some_and(|issue| issue.id == id)
                && location(&run) == remote.forge.as_ref()
        };
        if dir.read().is_ok_and(is_for_it) {
            found.push(IssuePr { pr: forge.pr(number).await?, run: Some(dir.id) });
        }
    }
    let listing = match listing {
        Some(listing) => listing,
        None => &repo.list_remote(&remote.push).await?,
    };
    let has_id = |branch: &&Branch| {
        format!("-{}-", branch.as_str().replace(['/', '_'], "-")).contains(&format!("-{id}-"))
    };
    for branch in listing.branches.keys().filter(has_id) {
        let is_linked = |pr: &Pr| pr.body.lines().any(|line| line.trim() == link_line);
        let pr = forge.find_pr(branch).await?.filter(is_linked);
        found.extend(pr.map(|pr| IssuePr { pr, run: None }));
    }
    found.retain(|it| base.is_none_or(|base| *base == it.pr.base_branch));
    Ok(found
        .into_iter()
        .max_by_key(|it| (it.is_open(), it.is_devgates(), it.pr.number, it.run.is_some())))
}

/// Two engines on one issue would both be paid for, and only one could publish.
pub fn refuse_live_twin(repo: &Repo, opening: &Opening) -> Result<()> {
    let Some(issue) = &opening.request.issue else { return Ok(()) };
    let is_twin = |run: &Run| {
        run.opening.mode == Mode::Implement
            && run.issue().is_some_and(|its| its.id == issue.id)
            && run.opening.base.branch == opening.base.branch
    };
    let live = Store::of(repo)?.runs().into_iter().filter(RunDir::is_live);
    let Some(twin) = live.filter_map(|dir| dir.read().ok()).find(is_twin) else { return Ok(()) };
    let run = twin.opening.id;
    Err(Error::new(
        format!("run {run} is working on issue {}", issue.id),
        format!("add to its request with `devgate amend \"TEXT\" --run {run}`, or cancel it"),
    ))
}

/// `evidence refresh`. Returns the lines to print.
pub async fn refresh_evidence(number: Option<u64>, flags: &Flags) -> Result<Vec<String>> {
    let mut site = Site::local(repository().await?).await?;
    let settings = rules::for_connecting(site.repo.checkout(), flags)?;
    site.connect(&settings).await?;
    site.list().await?;
    let (forge, pr, (devflow, _)) =
        (site.require_forge()?, meant(&site, number).await?, devflow(&site).await?);
    if !site.is_own(&pr) {
        target::require_stated(&site)?;
    }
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
