//! Frees the disk of runs that have stopped, but never of work that no branch holds.

use std::collections::BTreeMap;

use devgate_core::run::Run;
use devgate_core::verdict::Outcome;
use devgate_git::Repo;
use devgate_model::ids::{Branch, Commit};

use crate::branch::private_refs;
use crate::lock::Lock;
use crate::pool::Slot;
use crate::store::{RunDir, Store};
use crate::workspace::remove_stubborn;
use crate::{Engine, Error, Result, files, steps};

/// Runs whose refs go in one git call. Each holds a lock file open meanwhile.
const AT_ONCE: usize = 100;
const UNMERGED: &str = "no branch holds the commits of its subtasks";

#[derive(Default)]
pub struct Cleaned {
    pub runs: usize,
    pub slots: usize,
    /// Each run that was left, and why.
    pub kept: Vec<String>,
}

pub async fn clean(repo: &Repo) -> Result<Cleaned> {
    let (store, mut cleaned) = (Store::of(repo)?, Cleaned::default());
    let branches = repo.branches().await?;
    for group in store.runs().chunks(AT_ONCE) {
        let mut ended = Vec::new();
        for dir in group {
            let Some(lock) = Lock::try_take(&dir.lock())? else {
                cleaned.kept.push(format!("{}: it is running", dir.id));
                continue;
            };
            match reason_to_keep(repo, &branches, dir).await? {
                Some(reason) => cleaned.kept.push(format!("{}: {reason}", dir.id)),
                None => ended.push((dir, lock)),
            }
        }
        let refs: Vec<String> = ended.iter().map(|(dir, _)| private_refs(&dir.id)).collect();
        repo.delete_refs(&refs).await?;
        ended.iter().try_for_each(|(dir, _)| remove_stubborn(dir.path()))?;
        cleaned.runs += ended.len();
    }
    for path in files::entries(&store.trees()) {
        let Some(slot) = Slot::try_take(path)? else { continue };
        if slot.owner().is_none_or(|owner| !store.run(&owner).journal().exists()) {
            slot.await_children().await?;
            // The lock file stays, since another process may be about to take it.
            let contents = files::entries(slot.path())
                .into_iter()
                .filter(|path| !path.ends_with("lock") && !path.ends_with("busy"));
            cleaned.slots += usize::from(contents.clone().next().is_some());
            contents.into_iter().try_for_each(|path| remove_stubborn(&path))?;
        }
    }
    store.ended_checks().try_for_each(|check| remove_stubborn(check.path()))?;
    files::remove(&store.baselines())?;
    Ok(cleaned)
}

/// Removes one run, though it could be resumed. Its unfinished edits go to its branch first.
pub async fn abandon(engine: Engine) -> Result<()> {
    let (repo, dir) = (&engine.repo, &engine.dir);
    let keep = |why: &str| {
        Error::new(format!("run {} is kept: {why}", dir.id), "save that work, or resume the run")
    };
    if !is_done(&engine.run()) {
        engine.give_up().await?;
        if let Some(tree) = steps::beyond_salvage(&engine, &engine.run()).await? {
            return Err(keep(&format!("no commit can take the edits in {}", tree.display())));
        }
        if has_unmerged_part(repo, &engine.run()).await? {
            return Err(keep(UNMERGED));
        }
    }
    if let Some(why) = unheld_work(repo, &engine.run()).await? {
        return Err(keep(&why));
    }
    engine.slot().await?.free()?;
    repo.delete_refs(&[private_refs(&dir.id)]).await?;
    remove_stubborn(dir.path())
}

async fn reason_to_keep(
    repo: &Repo,
    branches: &BTreeMap<Branch, Commit>,
    dir: &RunDir,
) -> Result<Option<String>> {
    let held = |run: &Run| run.branch().and_then(|branch| branches.get(branch)) == Some(run.head());
    Ok(match dir.read() {
        Ok(run) if run.conclusion().is_none() => {
            Some(format!("it can still be resumed; `devgate clean {}` gives it up", dir.id))
        }
        Ok(run) if run.has_unfinished_job() && !is_done(&run) => {
            Some("its worktree holds a job's unfinished edits".to_owned())
        }
        Ok(run) if !is_done(&run) && has_unmerged_part(repo, &run).await? => {
            Some(UNMERGED.to_owned())
        }
        Ok(run) if held(&run) => None,
        Ok(run) => unheld_work(repo, &run).await?,
        Err(error) => Some(error.message),
    })
}

pub(crate) fn is_done(run: &Run) -> bool {
    run.conclusion().is_some_and(|(end, _)| end.outcome == Outcome::Ready) && !run.owes_evidence()
}

async fn has_unmerged_part(repo: &Repo, run: &Run) -> Result<bool> {
    for part in run.parts() {
        if repo.has_commit(part).await? && !repo.is_on_a_branch(part).await? {
            return Ok(true);
        }
    }
    Ok(false)
}

async fn unheld_work(repo: &Repo, run: &Run) -> Result<Option<String>> {
    let tip = run.local_tip();
    let is_safe = tip == run.base() || run.pushes().any(|pushed| pushed == tip);
    if is_safe || !repo.has_commit(tip).await? || repo.is_on_a_branch(tip).await? {
        return Ok(None);
    }
    Ok(Some(format!("no branch holds its commit {0}; `git branch NAME {0}` would", tip.short())))
}
