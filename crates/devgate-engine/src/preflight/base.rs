//! Decides what a run starts from and is compared with.

use devgate_core::opening::{Base, Unpushed};
use devgate_model::ids::{Branch, Commit};
use devgate_model::text::one_line;

use super::base_dropped::dropped_commit;
use super::site::{Site, USUAL_DEFAULTS};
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

/// For new work: the remote's tip, unless the user includes commits that it lacks. The note says
/// why the base is not the one that they would expect.
pub async fn for_new_work(site: &Site, given: Option<&str>) -> Result<(Base, Option<String>)> {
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
    let (mut target, mut published) = (branch.clone(), remote);
    // No pull request can target a branch that the remote lacks.
    let followed = site.followed_by(&branch).await?;
    if published.is_none() && local.is_some() {
        for other in followed.iter().cloned().chain(site.default_branch().await?) {
            published = site.remote_tip(&other).await?;
            if published.is_some() {
                target = other;
                break;
            }
        }
    }
    let Some(commit) = published.clone().or(local.clone()) else {
        head(repo).await?;
        return Err(no_such_base(branch.as_str()));
    };
    let mut base = Base { branch: Some(target.clone()), commit, published, unpushed: None };
    let is_as_published = target == branch && local == base.published;
    let (Some(tip), Some(remote), false) = (local, &site.remote, is_as_published) else {
        return Ok((base, None));
    };
    let log = repo.log(&tip, &base.published.iter().collect::<Vec<_>>()).await?;
    if log.is_empty() {
        let tracking = format!("refs/remotes/{}/{branch}", remote.fetch);
        if target == branch || followed.as_ref() == Some(&target) {
            return Ok((base, None));
        } else if followed.is_some() || repo.resolve(&tracking).await?.is_some() {
            let gone = followed.unwrap_or(branch);
            let note = format!("The remote no longer has {gone}, so the base is {target}.");
            return Ok((base, Some(note)));
        }
    }
    let dropped = match &base.published {
        Some(now) => dropped_commit(repo, &remote.fetch, (&target, now), &tip).await?,
        None => None,
    };
    if dropped.as_ref() == Some(&tip) {
        let note = format!("The remote's {target} was rewritten, and the run starts from it.");
        return Ok((base, Some(note)));
    }
    let more = (log.len() > MOST_LISTED).then(|| format!("and {} more", log.len() - MOST_LISTED));
    let moved = (target != branch)
        .then(|| format!("({branch} is not on the remote, so the pull request targets {target})"));
    let dropped = dropped.map(|commit| {
        format!("(the remote has dropped {}, which devgate will not push again)", commit.short())
    });
    let listed = log.iter().rev().take(MOST_LISTED).map(subject);
    let commits = listed.chain(more).chain(moved).chain(dropped).collect();
    // A tip that adds nothing is no place to start from.
    let tip = if log.is_empty() { base.commit.clone() } else { tip };
    base.unpushed = Some(Unpushed { tip, commits });
    Ok((base, None))
}

fn subject(entry: &devgate_git::LogEntry) -> String {
    let first_line = entry.message.lines().next().unwrap_or_default();
    format!("{} {}", entry.commit.short(), one_line(first_line, 72))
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
    for usual in USUAL_DEFAULTS.into_iter().filter_map(|name| name.parse::<Branch>().ok()) {
        if local.contains_key(&usual) || site.remote_tip(&usual).await?.is_some() {
            return Ok(usual);
        }
    }
    Err(Error::new("there is no default branch to compare with", "pass --base"))
}
