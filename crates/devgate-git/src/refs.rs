//! Reads and moves refs, always by their full names.

use std::collections::BTreeMap;
use std::path::PathBuf;

use devgate_model::ids::{Branch, Commit};

use crate::command::lossy;
use crate::{Repo, Result};

/// Where a branch is checked out.
#[derive(Debug, PartialEq, Eq)]
pub enum Checkout {
    Nowhere,
    Here,
    Elsewhere(PathBuf),
}

impl Repo {
    /// The commit that any revision a user types stands for.
    pub async fn resolve(&self, revision: &str) -> Result<Option<Commit>> {
        let commit = format!("{revision}^{{commit}}");
        self.git(&["rev-parse", "--verify", "-q", "--end-of-options", &commit]).id_if_any().await
    }

    /// `None` when `HEAD` is detached.
    pub async fn current_branch(&self) -> Result<Option<Branch>> {
        self.symbolic_target("HEAD", "refs/heads/").await
    }

    /// The remote's default branch as of the last clone or `set-head`.
    pub async fn remembered_default(&self, remote: &str) -> Result<Option<Branch>> {
        let prefix = format!("refs/remotes/{remote}/");
        self.symbolic_target(&format!("{prefix}HEAD"), &prefix).await
    }

    async fn symbolic_target(&self, name: &str, prefix: &str) -> Result<Option<Branch>> {
        let (_, output) = self.git(&["symbolic-ref", "-q", name]).answer().await?;
        Ok(lossy(&output.stdout).trim().strip_prefix(prefix).and_then(|name| name.parse().ok()))
    }

    pub async fn branches(&self) -> Result<BTreeMap<Branch, Commit>> {
        let format = "--format=%(objectname) %(refname)";
        Ok(branches_in(&self.git(&["for-each-ref", format, "refs/heads"]).text().await?))
    }

    /// Whether a local or remote-tracking branch holds the commit.
    pub async fn is_on_a_branch(&self, commit: &Commit) -> Result<bool> {
        let list = [
            "for-each-ref",
            "--count=1",
            "--contains",
            commit.as_str(),
            "refs/heads",
            "refs/remotes",
        ];
        Ok(!self.git(&list).text().await?.is_empty())
    }

    /// Tag names, newest first.
    pub async fn recent_tags(&self, count: usize) -> Result<Vec<String>> {
        let count = format!("--count={count}");
        let list = ["for-each-ref", "--sort=-creatordate", "--format=%(refname:lstrip=2)", &count];
        let names = self.git(&list).args(["refs/tags"]).text().await?;
        Ok(names.lines().map(str::to_owned).collect())
    }

    pub async fn checked_out(&self, branch: &Branch) -> Result<Checkout> {
        let wanted = format!("branch {}", branch.full_ref());
        let mut worktree = PathBuf::new();
        for field in self.git(&["worktree", "list", "--porcelain", "-z"]).names().await? {
            if let Some(path) = field.strip_prefix("worktree ") {
                worktree = path.into();
            } else if field == wanted {
                let is_here = worktree == self.checkout();
                return Ok(if is_here { Checkout::Here } else { Checkout::Elsewhere(worktree) });
            }
        }
        Ok(Checkout::Nowhere)
    }

    /// Moves `name` only if it is still at `old`, or absent when `old` is `None`.
    pub async fn swap_ref(&self, name: &str, new: &Commit, old: Option<&Commit>) -> Result<()> {
        let old = old.map_or("", Commit::as_str);
        self.git(&["update-ref", "-m", "devgate", name, new.as_str(), old]).run().await
    }

    pub async fn set_ref(&self, name: &str, new: &Commit) -> Result<()> {
        self.git(&["update-ref", name, new.as_str()]).run().await
    }

    pub async fn delete_ref(&self, name: &str) -> Result<()> {
        self.git(&["update-ref", "-d", name]).run().await
    }

    /// Deletes every ref below these folders.
    pub async fn delete_refs(&self, folders: &[String]) -> Result<()> {
        if folders.is_empty() {
            return Ok(());
        }
        let list = self.git(&["for-each-ref", "--format=delete %(refname)"]);
        let orders = list.args(folders).bytes().await?;
        if orders.is_empty() {
            return Ok(());
        }
        self.git(&["update-ref", "--stdin"]).input(orders).run().await
    }

    /// Removes the lock that a killed git left on a ref which only the caller moves.
    pub fn unlock_ref(&self, name: &str) {
        let _ = std::fs::remove_file(self.common_dir().join(format!("{name}.lock")));
    }

    /// Brings the user's checkout forward. Git refuses if that would overwrite anything.
    pub async fn fast_forward(&self, to: &Commit) -> Result<()> {
        let merge = ["merge", "--ff-only", "-q", "--no-autostash", "--no-overwrite-ignore"];
        self.git(&merge).args([to.as_str()]).run().await
    }
}

/// The branches in lines of `ID NAME`.
pub(crate) fn branches_in(listing: &str) -> BTreeMap<Branch, Commit> {
    let branch = |line: &str| {
        let (commit, name) = line.split_once([' ', '\t'])?;
        Some((name.strip_prefix("refs/heads/")?.parse().ok()?, commit.parse().ok()?))
    };
    listing.lines().filter_map(branch).collect()
}
