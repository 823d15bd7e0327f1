//! A folder that devgate fills from commits.
//!
//! Git does not know it as a worktree. devgate drives it through the user's repository and an
//! index kept outside the folder, so nothing written inside can steer devgate's own git calls.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use devgate_model::ids::{Branch, Commit};

use crate::command::Git;
use crate::{Repo, Result};

/// Settings of the user's that would hide an edit or leave a file out.
const SEE_EVERYTHING: &[&str] = &[
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.checkStat=default",
    "core.trustctime=true",
    "core.safecrlf=false",
    "index.sparse=false",
];

#[derive(Clone)]
pub struct Tree {
    pub(crate) repo: Repo,
    pub(crate) path: PathBuf,
    pub(crate) index: PathBuf,
    /// Shown to programs in the tree, so that `git diff main` means the change.
    pub(crate) base: Option<(Branch, Commit)>,
    /// What the tree's own `HEAD` is on.
    pub branch: Option<Branch>,
    /// The revision whose `.gitmodules` is believed.
    pub(crate) trusted: String,
    pub(crate) unreachable: Rc<RefCell<BTreeMap<String, String>>>,
    pub(crate) busy: PathBuf,
}

/// Which untracked files a switch removes, apart from the spared ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sweep {
    All,
    KeepIgnored,
}

impl Tree {
    /// Git holds a shared lock on `busy` while it writes files.
    pub fn new(repo: &Repo, path: PathBuf, base: Option<(Branch, Commit)>, busy: PathBuf) -> Self {
        let trusted = base.as_ref().map_or("HEAD", |(_, commit)| commit.as_str()).to_owned();
        let (index, unreachable) = (path.with_extension("index"), Rc::default());
        Self { repo: repo.clone(), index, path, base, branch: None, trusted, unreachable, busy }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The engine is not confined, so it writes through no link that a child left in the tree.
    pub(crate) fn is_free_of_links(&self, path: &Path) -> bool {
        !path.ancestors().take_while(|folder| *folder != self.path).any(Path::is_symlink)
    }

    pub(crate) fn git(&self, args: &[&str]) -> Git {
        // The user's `core.fileMode` is about the checkout's disk. This one may well keep modes.
        let keeps_modes =
            self.busy.metadata().is_ok_and(|plain| plain.permissions().mode() & 0o111 == 0);
        let modes = keeps_modes.then_some("core.fileMode=true");
        let settings = [SEE_EVERYTHING, modes.as_slice()].concat();
        self.repo.git_in(&self.path, &settings, args).env("GIT_INDEX_FILE", &self.index)
    }

    /// For a git that writes. The caller has the tree to itself, so any index lock is stale.
    pub(crate) fn writer(&self, args: &[&str]) -> Result<Git> {
        let _ = std::fs::remove_file(self.index.with_added_extension("lock"));
        let busy = fs_err::File::options().read(true).append(true).create(true).open(&self.busy)?;
        let busy = busy.into_file();
        busy.lock_shared()?;
        Ok(self.git(args).holding(busy))
    }

    /// Makes the folder hold `commit`, in place, so that builds see which files changed.
    /// `spared` are gitignore patterns.
    pub async fn switch(&self, commit: &Commit, sweep: Sweep, spared: &[String]) -> Result<()> {
        fs_err::create_dir_all(&self.path)?;
        self.writer(&["read-tree", "-u", "--reset", commit.as_str()])?.run().await?;
        let ignored = (sweep == Sweep::All).then_some("-x");
        let spare = spared.iter().flat_map(|pattern| ["-e", pattern]);
        self.writer(&["clean", "-ffdq"])?.args(ignored).args(spare).run().await?;
        self.show_as(commit).await?;
        self.fill_submodules(sweep, spared).await
    }

    /// Paths that the tree's commit lacks, ignored ones too. A folder stands for all in it.
    pub async fn extras(&self) -> Result<Vec<String>> {
        self.others(&[]).await
    }

    /// Those of [`Self::extras`] that match none of these gitignore patterns.
    pub async fn extras_except(&self, except: &[String]) -> Result<Vec<String>> {
        self.others(&Vec::from_iter(except.iter().flat_map(|pattern| ["-x", pattern]))).await
    }

    /// Those of [`Self::extras`] that git does not ignore.
    pub async fn untracked(&self) -> Result<Vec<String>> {
        self.others(&["--exclude-standard"]).await
    }

    /// As [`Self::untracked`], with each file of a folder.
    pub async fn untracked_files(&self) -> Result<Vec<String>> {
        self.git(&["ls-files", "-z", "--others", "--exclude-standard"]).names().await
    }

    /// Those of [`Self::extras`] that git ignores, without the ones that match `except`.
    pub async fn ignored(&self, except: &[String]) -> Result<Vec<String>> {
        let (all, seen) = tokio::try_join!(self.extras_except(except), self.untracked())?;
        Ok(all.into_iter().filter(|path| !seen.contains(path)).collect())
    }

    /// As [`Self::ignored`], with each file of a folder.
    pub async fn ignored_files(&self, except: &[String]) -> Result<Vec<String>> {
        let patterns = except.iter().flat_map(|pattern| ["-x", pattern]);
        let all = self.git(&["ls-files", "-z", "--others"]).args(patterns).names();
        let (all, seen) = tokio::try_join!(all, self.untracked_files())?;
        let seen = std::collections::BTreeSet::from_iter(seen);
        Ok(all.into_iter().filter(|path| !seen.contains(path)).collect())
    }

    async fn others(&self, flags: &[&str]) -> Result<Vec<String>> {
        let list = ["ls-files", "-z", "--others", "--directory", "--no-empty-directory"];
        self.git(&list).args(flags).names().await
    }

    /// A gitignore pattern for exactly this path.
    pub fn pattern_for(path: &str) -> String {
        let escaped = |c| "\\*?[ ".contains(c).then_some('\\').into_iter().chain([c]);
        std::iter::once('/').chain(path.chars().flat_map(escaped)).collect()
    }
}
