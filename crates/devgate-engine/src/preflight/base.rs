//! Decides what a run starts from and is compared with.

use devgate_core::opening::{Base, Unpushed};
use devgate_model::ids::{Branch, Commit};
use devgate_model::text::one_line;

use super::site::Site;
use crate::{Error, Result};

const MOST_LISTED: usize = 10;

pub async fn head(repo: &devgate_git::Repo) -> Result<Commit> {
    let unborn = || Error::new("this repository has no commit yet", "make a first commit");
    repo.resolve("HEAD").await?.ok_or_else(unborn)
}

/// `--base main` and `--base origin/main` mean the same branch.
pub fn named(site: &Site, name: &str) -> Result<Branch> {
    let remote = site.remote.as_ref().map(|remote| format!("{}/", remote.fetch));
    let short = name
        .strip_prefix("refs/heads/")
        .or_else(|| name.strip_prefix(remote.as_ref()?))
        .unwrap_or(name);
    short.parse().map_err(|error| {
        Error::new(
            format!("--base: {error}"),
            "name the branch that the pull request should target",
        )
    })
}

fn no_such_base(name: &str) -> Error {
    Error::new(
        format!("the base `{name}` is neither here nor on the remote"),
        "check its spelling with `git branch -a`",
    )
}

/// For new work: the remote's tip, unless the user includes commits that it lacks.
pub async fn for_new_work(site: &Site, given: Option<&str>) -> Result<Base> {
    let repo = &site.repo;
    let branch = match (given, &site.current) {
        (Some(name), _) => named(site, name)?,
        (None, Some(current)) => current.clone(),
        (None, None) => {
            return Err(Error::new(
                "HEAD is detached, so there is no branch to target",
                "pass --base BRANCH",
            ));
        }
    };
    let (local, remote) = tokio::try_join!(
        async { Ok(repo.resolve(&branch.full_ref()).await?) },
        site.remote_tip(&branch)
    )?;
    let (target, published) = match (remote, site.default_branch().await?) {
        (Some(tip), _) => (branch.clone(), Some(tip)),
        // No pull request can target a branch that the remote lacks.
        (None, Some(default)) if local.is_some() => site
            .remote_tip(&default)
            .await?
            .map_or((branch.clone(), None), |tip| (default, Some(tip))),
        (None, _) => (branch.clone(), None),
    };
    let Some(commit) = published.clone().or(local.clone()) else {
        head(repo).await?;
        return Err(no_such_base(branch.as_str()));
    };
    let mut unpushed = None;
    let is_as_published = target == branch && local == published;
    if let Some(tip) = local.filter(|_| site.remote.is_some() && !is_as_published) {
        let log = repo.log(&tip, &published.iter().collect::<Vec<_>>()).await?;
        let subject = |entry: &devgate_git::LogEntry| {
            format!(
                "{} {}",
                entry.commit.short(),
                one_line(entry.message.lines().next().unwrap_or_default(), 72)
            )
        };
        let more =
            (log.len() > MOST_LISTED).then(|| format!("and {} more", log.len() - MOST_LISTED));
        let moved = (target != branch).then(|| {
            format!("({branch} is not on the remote, so the pull request targets {target})")
        });
        let commits: Vec<String> =
            log.iter().rev().take(MOST_LISTED).map(subject).chain(more).chain(moved).collect();
        // A tip that adds nothing is no place to start from.
        let tip = if log.is_empty() { commit.clone() } else { tip };
        unpushed = (!commits.is_empty()).then_some(Unpushed { tip, commits });
    }
    Ok(Base { branch: Some(target), commit, published, unpushed })
}

/// For existing commits: where `head` left the base. Returns the base's tip too.
pub async fn for_review(
    site: &Site,
    head: &Commit,
    given: Option<&str>,
    of_pr: Option<&Branch>,
) -> Result<(Base, Commit)> {
    let repo = &site.repo;
    let name = match given.map(str::to_owned).or(of_pr.map(Branch::to_string)) {
        Some(name) => name,
        None => default_base(site).await?.to_string(),
    };
    let branch = named(site, &name).ok();
    let published = async {
        match &branch {
            Some(branch) => site.remote_tip(branch).await,
            None => Ok(None),
        }
    };
    let (published, local) = tokio::try_join!(published, async { Ok(repo.resolve(&name).await?) })?;
    let local = local.filter(|_| given.is_some() || published.is_none());
    // A local base that is ahead is the nearer one, unless the head is on it.
    let nearer = local.as_ref().filter(|local| *local != head || published.is_none());
    let tips: Vec<&Commit> = published.iter().chain(nearer).collect();
    let mut tip = (*tips.first().ok_or_else(|| no_such_base(&name))?).clone();
    let is_branch = async {
        match branch.as_ref().filter(|_| published.is_none()) {
            Some(branch) => Ok(repo.resolve(&branch.full_ref()).await?.is_some()),
            None => Ok(true),
        }
    };
    let (mut commit, is_branch) = tokio::try_join!(repo.merge_base(head, &tips), is_branch)?;
    if let (None, Some(remote), Some(branch), true) =
        (&commit, &site.remote, &branch, repo.is_shallow())
    {
        let _ = repo.deepen(&remote.fetch, &branch.full_ref()).await;
        commit = repo.merge_base(head, &tips).await?;
    }
    let hint = if repo.is_shallow() {
        "this clone is shallow: run `git fetch --unshallow`"
    } else {
        "name the right one with --base"
    };
    let commit = commit.ok_or_else(|| {
        Error::new(format!("{} shares no history with the base `{name}`", head.short()), hint)
    })?;
    if let Some(nearer) = nearer.filter(|nearer| **nearer != tip)
        && !repo.is_ancestor(&commit, &tip).await?
    {
        tip = nearer.clone();
    }
    Ok((Base { branch: branch.filter(|_| is_branch), commit, published, unpushed: None }, tip))
}

async fn default_base(site: &Site) -> Result<Branch> {
    if let Some(default) = site.default_branch().await? {
        return Ok(default);
    }
    let local = site.repo.branches().await?;
    for usual in ["main", "master", "trunk", "develop"]
        .into_iter()
        .filter_map(|name| name.parse::<Branch>().ok())
    {
        if local.contains_key(&usual) || site.remote_tip(&usual).await?.is_some() {
            return Ok(usual);
        }
    }
    Err(Error::new("there is no default branch to compare with", "pass --base"))
}
