//! The throwaway `.git` inside a tree.
//!
//! Agents, hooks and builds expect the repository that the user has. This one borrows its objects
//! and copies its refs, settings and hooks, so whatever they commit, stash or configure stays in
//! the tree.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use devgate_model::ids::{Branch, Commit};
use fs_err::os::unix::fs::symlink;

use crate::{Repo, Result, Tree, private_settings};

/// The branch of a tree whose run has none yet. Scripts often fail on a detached `HEAD`.
const STAND_IN_BRANCH: &str = "refs/heads/devgate-work";

/// The folders that git or git-lfs write. Any other is a tool's, such as git-crypt's with its keys.
const GITS_OWN_FOLDERS: &[&str] = &[
    "branches",
    "fsmonitor--daemon",
    "hooks",
    "info",
    "lfs",
    "logs",
    "lost-found",
    "modules",
    "objects",
    "rebase-apply",
    "rebase-merge",
    "refs",
    "reftable",
    "rr-cache",
    "sequencer",
    "worktrees",
];

impl Tree {
    pub(crate) fn private_dir(&self) -> PathBuf {
        self.path.join(".git")
    }

    /// Makes the tree's own repository anew, with its branch at `commit` and devgate's index.
    pub async fn show_as(&self, commit: &Commit) -> Result<()> {
        let (config, listing) = tokio::try_join!(self.repo.config(), self.repo.ref_listing())?;
        let (dir, common) = (self.private_dir(), self.repo.common_dir());
        match dir.symlink_metadata() {
            Ok(found) if found.is_dir() => fs_err::remove_dir_all(&dir)?,
            Ok(_) => fs_err::remove_file(&dir)?,
            Err(_) => {}
        }
        for folder in ["objects/info", "refs", "info", "hooks"] {
            fs_err::create_dir_all(dir.join(folder))?;
        }
        let settings = private_settings::text(config, self.repo.checkout(), commit);
        fs_err::write(dir.join("config"), settings)?;
        self.write_refs(listing, commit)?;
        self.borrow_from_checkout()?;
        for shared in ["shallow", "info/attributes", "info/exclude", "hooks"] {
            copy_all(&common.join(shared), &dir.join(shared))?;
        }
        fs_err::copy(&self.index, dir.join("index"))?;
        // Git trusts an entry only if it is older than the index.
        let copy = fs_err::File::options().write(true).open(dir.join("index"))?;
        Ok(copy.file().set_modified(fs_err::metadata(&self.index)?.modified()?)?)
    }

    /// Leads the tree's repository to the user's, which may have moved since it was made.
    pub fn borrow_from_checkout(&self) -> Result<()> {
        let dir = self.private_dir();
        let alternates = dir.join("objects/info/alternates");
        if !dir.join("objects/info").is_dir() || !self.is_free_of_links(&alternates) {
            return Ok(());
        }
        fs_err::write(alternates, self.repo.common_dir().join("objects").as_os_str().as_bytes())?;
        for folder in self.repo.tool_folders() {
            let link = dir.join(folder.file_name().unwrap_or_default());
            if link.is_symlink() {
                fs_err::remove_file(&link)?;
            }
            if !link.exists() {
                symlink(folder, link)?;
            }
        }
        Ok(())
    }

    fn write_refs(&self, listing: &str, commit: &Commit) -> Result<()> {
        let dir = self.private_dir();
        let mut refs: BTreeMap<String, &str> = BTreeMap::new();
        for line in listing.lines() {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                [id, name] => drop(refs.insert(name.to_owned(), id)),
                [_, name, target] => {
                    let file = dir.join(name);
                    fs_err::create_dir_all(file.parent().unwrap_or(&dir))?;
                    fs_err::write(file, format!("ref: {target}\n"))?;
                }
                _ => {}
            }
        }
        if let Some((branch, base)) = &self.base {
            refs.insert(branch.full_ref(), base.as_str());
            refs.insert(format!("refs/remotes/origin/{branch}"), base.as_str());
        }
        let head = self.branch.as_ref().map_or(STAND_IN_BRANCH.to_owned(), Branch::full_ref);
        fs_err::write(dir.join("HEAD"), format!("ref: {head}\n"))?;
        refs.insert(head, commit.as_str());
        let packed: String = refs.iter().map(|(name, id)| format!("{id} {name}\n")).collect();
        Ok(fs_err::write(dir.join("packed-refs"), packed)?)
    }
}

impl Repo {
    /// Lines of an id, a ref, and the ref that it stands for if it is symbolic.
    async fn ref_listing(&self) -> Result<&String> {
        let list = ["for-each-ref", "--format=%(objectname) %(refname) %(symref)"];
        let kinds = ["refs/heads", "refs/notes", "refs/remotes", "refs/tags"];
        self.refs.get_or_try_init(|| self.git(&list).args(kinds).text()).await
    }

    fn tool_folders(&self) -> impl Iterator<Item = PathBuf> {
        let folders = [self.common_dir(), self.git_dir()].into_iter();
        let entries = folders.filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
        let others =
            entries.filter(|entry| !GITS_OWN_FOLDERS.iter().any(|own| entry.file_name() == *own));
        // In a bare clone, worktrees often stand beside git's folders.
        others.map(|entry| entry.path()).filter(|path| path.is_dir() && !path.join(".git").exists())
    }
}

/// Follows links to files, and passes over git's samples.
fn copy_all(from: &Path, to: &Path) -> Result<()> {
    if from.is_file() {
        fs_err::copy(from, to)?;
    } else if from.is_dir() {
        fs_err::create_dir_all(to)?;
        for entry in fs_err::read_dir(from)?.flatten() {
            let path = entry.path();
            let is_linked_folder = path.is_symlink() && path.is_dir();
            if !is_linked_folder && path.extension().is_none_or(|ending| ending != "sample") {
                copy_all(&path, &to.join(entry.file_name()))?;
            }
        }
    }
    Ok(())
}
