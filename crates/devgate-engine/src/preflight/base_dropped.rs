//! Finds commits that the remote's base once held and has dropped.

use devgate_git::Repo;
use devgate_model::ids::{Branch, Commit};

use crate::Result;

/// The newest commit of `head` that this clone has seen on the remote's branch, if the branch no
/// longer holds it.
pub async fn dropped_commit(
    repo: &Repo,
    remote: &str,
    (branch, tip): (&Branch, &Commit),
    head: &Commit,
) -> Result<Option<Commit>> {
    let tracking = format!("refs/remotes/{remote}/{branch}");
    if repo.resolve(&tracking).await?.is_none() {
        return Ok(None);
    }
    unless_held_by(repo, tip, repo.fork_point(&tracking, head).await?).await
}

pub async fn unless_held_by(
    repo: &Repo,
    tip: &Commit,
    seen: Option<Commit>,
) -> Result<Option<Commit>> {
    let Some(seen) = seen else { return Ok(None) };
    Ok((!repo.is_ancestor(&seen, tip).await?).then_some(seen))
}

pub fn how_to_leave_out(dropped: &Commit, tip: &Commit) -> String {
    format!(
        "on the branch, run `git rebase --onto {} {}`, and then `devgate revalidate`",
        tip.short(),
        dropped.short()
    )
}
