//! Runs the repository's hooks, confined, against a tree's own repository.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use devgate_model::ids::{Branch, Commit};
use devgate_process::Launcher;

use crate::command::lossy;
use crate::{Repo, Result, Tree};

const COMMIT_HOOKS: [&str; 4] = ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"];

/// Prints the message as the hooks left it; all else goes to stderr.
const TRIAL_COMMIT: &str = r#"git -c core.hooksPath="$DEVGATE_HOOKS" commit -q --allow-empty \
    --no-gpg-sign --cleanup=whitespace -F - >&2 && git rev-list -1 --no-commit-header --format=%B HEAD"#;

#[derive(Debug, PartialEq, Eq)]
pub enum Hooked {
    NoHooks,
    /// `core.hooksPath` names a folder that the tree lacks, though the user's checkout has it.
    FolderMissing(String),
    Accepted {
        message: String,
    },
    Rejected {
        output: String,
    },
}

impl Repo {
    /// Whether a file of the repository lies in the folder that `core.hooksPath` names.
    pub async fn holds_hook(&self, files: &[String]) -> Result<bool> {
        let folder =
            self.config().await?.get("core.hookspath").map(|path| self.checkout().join(path));
        Ok(folder.is_some_and(|folder| {
            files.iter().any(|file| self.checkout().join(file).starts_with(&folder))
        }))
    }

    /// A hooks folder that the user names can be judged only in a tree.
    pub async fn may_have_pre_push_hook(&self) -> Result<bool> {
        let is_named = self.config().await?.get("core.hookspath").is_some();
        Ok(is_named || is_executable(&self.common_dir().join("hooks/pre-push")))
    }
}

impl Tree {
    async fn hooks_folder(&self) -> Result<(PathBuf, Option<&str>)> {
        let set = self.repo.config().await?.get("core.hookspath");
        let in_home =
            set.and_then(|path| Some(std::env::home_dir()?.join(path.strip_prefix("~/")?)));
        let folder = in_home.or_else(|| set.map(|path| self.path.join(path)));
        Ok((folder.unwrap_or_else(|| self.repo.common_dir().join("hooks")), set))
    }

    /// Commits the last snapshot on `parent` in the tree's own repository, for the hooks' sake.
    /// They may rewrite files, so the caller takes another snapshot.
    pub async fn try_commit(
        &self,
        launcher: &Launcher,
        (parent, branch): (&Commit, &Branch),
        message: &str,
        log: PathBuf,
    ) -> Result<Hooked> {
        let (folder, set) = self.hooks_folder().await?;
        if !COMMIT_HOOKS.iter().any(|hook| is_executable(&folder.join(hook))) {
            let missing =
                set.filter(|path| !folder.exists() && self.repo.checkout().join(path).is_dir());
            return Ok(missing.map_or(Hooked::NoHooks, |path| Hooked::FolderMissing(path.into())));
        }
        self.show_as(parent, Some(branch)).await?;
        let commit = launcher.shell(TRIAL_COMMIT).env("DEVGATE_HOOKS", folder).dir(&self.path);
        let finished = commit.stdin(message.into()).log(log).run().await?;
        Ok(match finished.exit.success() {
            true => Hooked::Accepted { message: lossy(&finished.stdout) },
            false => Hooked::Rejected { output: finished.output },
        })
    }

    async fn pre_push_hook(&self) -> Result<Option<PathBuf>> {
        Ok(Some(self.hooks_folder().await?.0.join("pre-push")).filter(|hook| is_executable(hook)))
    }

    /// The hook's output if it refuses to let `commit` replace `old`.
    pub async fn try_push(
        &self,
        launcher: &Launcher,
        remote: &str,
        (commit, old, branch): (&Commit, Option<&Commit>, &Branch),
        log: PathBuf,
    ) -> Result<Option<String>> {
        let Some(hook) = self.pre_push_hook().await? else { return Ok(None) };
        self.show_as(commit, Some(branch)).await?;
        let old = old.map_or("0".repeat(commit.as_str().len()), Commit::to_string);
        let refs = format!("{0} {commit} {0} {old}\n", branch.full_ref());
        // The remote's name stands for its URL too, which may hold a password. A shell runs a
        // hook that has no `#!` line, as git would.
        let run = launcher.program("sh").args(["-c", r#""$0" "$1" "$1""#]).arg(hook).arg(remote);
        let run = run.env("GIT_LFS_SKIP_PUSH", "1").dir(&self.path).stdin(refs.into());
        let finished = run.log(log).run().await?;
        Ok((!finished.exit.success()).then_some(finished.output))
    }
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}
