//! Turns a tree's files into a git tree, whatever its own index and `HEAD` say.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use devgate_model::ids::{Commit, TreeId};

use crate::command::{fields, lossy};
use crate::submodule::Submodule;
use crate::{Result, Tree};

pub struct Snapshot {
    pub tree: TreeId,
    /// Folders that are repositories of their own, whose files no commit would hold.
    pub nested_repositories: Vec<String>,
    /// Submodules with edits, which no commit would hold either.
    pub edited_submodules: Vec<String>,
}

impl Tree {
    /// `litter` are gitignore patterns of untracked paths to leave out.
    pub async fn snapshot(&self, litter: &[String]) -> Result<Snapshot> {
        let listing = self.differing(litter).await?;
        let paths: BTreeSet<&[u8]> = listing.iter().map(|path| path.as_bytes()).collect();
        let (nested, files): (Vec<_>, Vec<_>) = paths.into_iter().partition(|p| p.ends_with(b"/"));
        if !files.is_empty() {
            let update = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
            self.writer(&update)?.input([files.join(&0), vec![0]].concat()).run().await?;
        }
        let mut edited_submodules = Vec::new();
        for Submodule { path, tree, .. } in self.submodules().await? {
            let is_edited = if tree.index.exists() && tree.path.is_dir() {
                !tree.differing(litter).await?.is_empty()
            } else {
                tree.path.read_dir().is_ok_and(|mut entries| entries.next().is_some())
            };
            edited_submodules.extend(is_edited.then_some(path));
        }
        let tree = self.writer(&["write-tree"])?.id().await?;
        let nested_repositories = nested.into_iter().map(lossy).collect();
        Ok(Snapshot { tree, nested_repositories, edited_submodules })
    }

    /// `parent` with just these files as they are now, ignored or not.
    pub async fn snapshot_only(&self, parent: &Commit, paths: &[&str]) -> Result<TreeId> {
        self.writer(&["read-tree", "--reset", parent.as_str()])?.run().await?;
        let present = paths.iter().filter(|path| self.path.join(path).is_file());
        self.writer(&["update-index", "--add", "--"])?.args(present).run().await?;
        self.writer(&["write-tree"])?.id().await
    }

    async fn differing(&self, litter: &[String]) -> Result<Vec<OsString>> {
        let list = self.git(&["ls-files", "-z", "--others", "--exclude-standard"]);
        let list = list.args(litter.iter().flat_map(|pattern| ["-x", pattern]));
        let (new, edited) = tokio::try_join!(list.bytes(), self.edited_files())?;
        let new = fields(&new).map(|path| OsStr::from_bytes(path).to_owned());
        let new = new.filter(|path| !self.is_link_to_checkout(path));
        Ok(new.chain(edited.into_iter().map(|file| file.path)).collect())
    }

    /// An agent may borrow installed packages so, and `node_modules/` does not ignore a link.
    fn is_link_to_checkout(&self, path: &OsStr) -> bool {
        self.path
            .join(path)
            .read_link()
            .is_ok_and(|target| target.starts_with(self.repo.checkout()))
    }

    /// Brings back work that was committed or stashed in the tree's own repository and then
    /// switched away from. Returns whether there was any.
    pub async fn restore_shelved(&self, parent: &Commit) -> Result<bool> {
        let Some(shelved) = self.shelved() else { return Ok(false) };
        let restore = self.writer(&["read-tree", "-u", "--reset", shelved.as_str()])?;
        let objects = self.private_dir().join("objects");
        let restored = restore.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", objects).run().await;
        // The next snapshot must hash those files again, into the user's repository.
        self.writer(&["read-tree", parent.as_str()])?.run().await?;
        Ok(restored.is_ok())
    }

    pub fn shelved(&self) -> Option<Commit> {
        let read = |name| {
            let path = self.private_dir().join(name);
            path.is_file().then(|| std::fs::read_to_string(path).ok()).flatten()
        };
        let reflog = read("logs/HEAD").unwrap_or_default();
        let committed = reflog.lines().rfind(|line| line.contains("\tcommit"));
        let commit = committed.and_then(|line| line.split(' ').nth(1)?.parse().ok());
        commit.or_else(|| read("refs/stash")?.trim().parse().ok())
    }
}
