//! Checks the name that `--branch` gives.

use devgate_core::opening::Remote;
use devgate_formats::branch;
use devgate_git::Repo;
use devgate_model::ids::Branch;

use crate::{Error, Result};

/// A name from `--branch` is used as it is, or not at all.
pub async fn require_free(repo: &Repo, remote: Option<&Remote>, name: &Branch) -> Result<()> {
    let mut branches = repo.branches().await?;
    if let Some(remote) = remote {
        branches.extend(repo.list_remote(&remote.push).await?.branches);
    }
    let collides = |other: &&Branch| branch::free_name(name, &[other.as_str()]) != *name;
    let message = match branches.keys().find(collides) {
        _ if branch::is_protected(name.as_str()) => format!("{name} is a protected branch"),
        Some(other) if other == name => format!("there is a branch {name} already"),
        Some(other) => format!("git cannot have {name} beside the branch {other}"),
        None => return Ok(()),
    };
    Err(Error::new(
        format!("--branch: {message}"),
        "choose a new name; for commits that are on a branch already, use `devgate revalidate`",
    ))
}
