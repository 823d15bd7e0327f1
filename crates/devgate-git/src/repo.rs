//! Finds the user's repository.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use tokio::sync::OnceCell;

use crate::command::Git;
use crate::config::Config;
use crate::{Error, Result};

#[derive(Clone)]
pub struct Repo {
    checkout: PathBuf,
    git_dir: PathBuf,
    common_dir: PathBuf,
    pub(crate) config: Rc<OnceCell<Config>>,
    pub(crate) refs: Rc<OnceCell<String>>,
    pub(crate) identity: Rc<OnceCell<String>>,
}

impl Repo {
    pub async fn discover(start: &Path) -> Result<Self> {
        let no_repository = |reason| Error::NoRepository { start: start.to_owned(), reason };
        if !start.is_dir() {
            return Err(no_repository("the folder does not exist".to_owned()));
        }
        let ask = ["--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"];
        let output = match Git::new(start, &["rev-parse"]).args(ask).bytes().await {
            Err(Error::Failed { stderr, .. }) => return Err(no_repository(stderr)),
            other => other?,
        };
        let lines = output.strip_suffix(b"\n").unwrap_or(&output).split(|&byte| byte == b'\n');
        let paths: Vec<PathBuf> = lines.map(|line| OsStr::from_bytes(line).into()).collect();
        let [checkout, git_dir, common_dir] = paths
            .try_into()
            .map_err(|_| no_repository("its path holds a line break".to_owned()))?;
        Ok(Self {
            checkout,
            git_dir,
            common_dir,
            config: Rc::default(),
            refs: Rc::default(),
            identity: Rc::default(),
        })
    }

    pub(crate) fn bare(dir: PathBuf) -> Self {
        let (checkout, git_dir) = (dir.clone(), dir.clone());
        Self {
            checkout,
            git_dir,
            common_dir: dir,
            config: Rc::default(),
            refs: Rc::default(),
            identity: Rc::default(),
        }
    }

    /// The top of the user's working tree.
    pub fn checkout(&self) -> &Path {
        &self.checkout
    }

    /// The git directory that all of a clone's worktrees share.
    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    pub(crate) fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// Git's words for its version, if that has all that devgate uses.
    pub async fn check_version() -> Result<String> {
        let version = Git::new(Path::new("/"), &["version"]).text().await?;
        let numbers = version.split(['.', ' ']).filter_map(|part| part.parse::<u32>().ok());
        if numbers.lt([2, 39]) { Err(Error::TooOld(version)) } else { Ok(version) }
    }

    pub fn is_shallow(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }

    pub(crate) fn git(&self, args: &[&str]) -> Git {
        self.git_in(&self.checkout, &[], args)
    }

    /// Naming both folders keeps git from trusting any `.git` that it finds in `work_tree`.
    pub(crate) fn git_in(&self, work_tree: &Path, settings: &[&str], args: &[&str]) -> Git {
        Git::with_settings(work_tree, settings, args)
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", work_tree)
    }

    /// Whether the user's checkout has edits to tracked files.
    pub async fn has_edits(&self) -> Result<bool> {
        self.has_status(&["--untracked-files=no"]).await
    }

    /// Whether it has edited or untracked files outside the folder `except`.
    pub async fn has_uncommitted(&self, except: &str) -> Result<bool> {
        self.has_status(&["--untracked-files=normal", "--", &format!(":(exclude){except}")]).await
    }

    async fn has_status(&self, flags: &[&str]) -> Result<bool> {
        let status = self.git(&["status", "--porcelain", "--no-renames"]).args(flags);
        Ok(!status.bytes().await?.is_empty())
    }

    /// What the user's checkout has and git ignores. A folder stands for all in it.
    pub async fn ignored(&self) -> Result<Vec<String>> {
        let list = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        self.git(&list).names().await
    }

    pub async fn tracks(&self, path: &str) -> Result<bool> {
        let literal = format!(":(literal){path}");
        Ok(!self.git(&["ls-files", "-z", "--", &literal]).bytes().await?.is_empty())
    }

    /// Makes a repository at `path` with everything there as its first commit.
    pub async fn create(path: &Path, name: &str, email: &str) -> Result<Self> {
        Git::new(path, &["init", "-q", "--template=", "-b", "main"]).run().await?;
        let settings = [
            ("user.name", name),
            ("user.email", email),
            ("commit.gpgsign", "false"),
            ("core.hooksPath", "/dev/null"),
        ];
        for (key, value) in settings {
            Git::new(path, &["config", key, value]).run().await?;
        }
        Git::new(path, &["add", "-A", "-f"]).run().await?;
        Git::new(path, &["commit", "-q", "-m", "Start the project"]).run().await?;
        Self::discover(path).await
    }
}
