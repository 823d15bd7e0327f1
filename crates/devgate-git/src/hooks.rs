//! Runs the repository's hooks, confined, against a tree's own repository.

use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use devgate_model::ids::{Branch, Commit};
use devgate_process::{Finished, Launcher};

use crate::command::lossy;
use crate::{Repo, Result, Tree};

const COMMIT_HOOKS: [&str; 4] = ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"];
const MESSAGE_HOOKS: [&str; 2] = ["prepare-commit-msg", "commit-msg"];

/// Prints the message as the hooks left it; all else goes to stderr.
const TRIAL_COMMIT: &str = r#"git -c core.hooksPath="$DEVGATE_HOOKS" commit -q --allow-empty \
    --no-gpg-sign --cleanup=whitespace -F - >&2 && git rev-list -1 --no-commit-header --format=%B HEAD"#;

const TRIAL_PRE_COMMIT: &str =
    r#"git -c core.hooksPath="$DEVGATE_HOOKS" hook run --ignore-missing pre-commit >&2"#;

/// As [`TRIAL_COMMIT`], with the hooks that read the message alone. `$1` is the message's source.
/// A `prepare-commit-msg` that fails for want of a terminal only helps a person to write one.
const TRIAL_MESSAGE: &str = r#"file=.git/COMMIT_EDITMSG
    hook() { git -c core.hooksPath="$DEVGATE_HOOKS" hook run --ignore-missing "$@" >&2; }
    prepare() {
        said=$(hook prepare-commit-msg -- $file "$1" 2>&1) && return
        case $said in */dev/tty*) ;; *) printf '%s\n' "$said" >&2; return 1;; esac
    }
    cat > $file && prepare "$1" && hook commit-msg -- $file && git stripspace < $file"#;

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

impl Hooked {
    fn of(trial: Finished) -> Self {
        if trial.exit.success() {
            Self::Accepted { message: lossy(&trial.stdout) }
        } else {
            Self::Rejected { output: trial.output }
        }
    }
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

    pub async fn may_have_pre_push_hook(&self) -> Result<bool> {
        self.may_have(&["pre-push"]).await
    }

    pub async fn may_have_message_hooks(&self) -> Result<bool> {
        self.may_have(&MESSAGE_HOOKS).await
    }

    /// A hooks folder that the user names can be judged only in a tree.
    async fn may_have(&self, hooks: &[&str]) -> Result<bool> {
        let named = self.config().await?.get("core.hookspath");
        let own = self.common_dir().join("hooks");
        Ok(named.map_or_else(|| holds_any(&own, hooks), |path| path != "/dev/null"))
    }
}

impl Tree {
    /// Whether [`Self::try_commit`] would run anything.
    pub async fn has_commit_hooks(&self) -> Result<bool> {
        Ok(holds_any(&self.hooks_folder().await?.0, &COMMIT_HOOKS))
    }

    pub async fn has_checkout_hook(&self) -> Result<bool> {
        Ok(holds_any(&self.hooks_folder().await?.0, &["post-checkout"]))
    }

    /// Also brings the ignored files that a hook manager has put beside the tracked hooks.
    async fn show_to_hooks(&self, commit: &Commit) -> Result<()> {
        self.show_as(commit).await?;
        let (_, Some(folder)) = self.hooks_folder().await? else { return Ok(()) };
        if !Path::new(folder).components().all(|part| matches!(part, Component::Normal(_))) {
            return Ok(());
        }
        let list = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", folder];
        for helper in self.repo.git(&list).names().await? {
            let (from, to) = (self.repo.checkout().join(&helper), self.path.join(&helper));
            if from.is_file() && !to.exists() && self.is_free_of_links(&to) {
                fs_err::create_dir_all(to.parent().unwrap_or(&to))?;
                fs_err::copy(&from, &to)?;
                // With its old time, it is not taken for a job's work.
                std::fs::File::open(to)?.set_modified(from.metadata()?.modified()?)?;
            }
        }
        Ok(())
    }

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
        parent: &Commit,
        message: &str,
        log: PathBuf,
    ) -> Result<Hooked> {
        let (folder, set) = self.hooks_folder().await?;
        if !holds_any(&folder, &COMMIT_HOOKS) {
            let missing =
                set.filter(|path| !folder.exists() && self.repo.checkout().join(path).is_dir());
            return Ok(missing.map_or(Hooked::NoHooks, |path| Hooked::FolderMissing(path.into())));
        }
        self.show_to_hooks(parent).await?;
        let commit = launcher.shell(TRIAL_COMMIT).env("DEVGATE_HOOKS", folder).dir(&self.path);
        let trial = Hooked::of(commit.stdin(message.into()).log(&log).run().await?);
        if !matches!(&trial, Hooked::Rejected { output } if output.contains("/dev/tty")) {
            return Ok(trial);
        }
        match self.pre_commit_refusal(launcher, parent, log.clone()).await? {
            Some(output) => Ok(Hooked::Rejected { output }),
            None => self.try_message(launcher, &[parent], message, log).await,
        }
    }

    /// What the `pre-commit` hook says against the last snapshot, as a change to `commit`.
    pub async fn pre_commit_refusal(
        &self,
        launcher: &Launcher,
        commit: &Commit,
        log: PathBuf,
    ) -> Result<Option<String>> {
        self.show_to_hooks(commit).await?;
        let hook =
            launcher.shell(TRIAL_PRE_COMMIT).env("DEVGATE_HOOKS", self.hooks_folder().await?.0);
        let finished = hook.dir(&self.path).log(log).run().await?;
        Ok((!finished.exit.success()).then_some(finished.output))
    }

    /// Shows a commit's message to the hooks that read one. No file is to change.
    pub async fn try_message(
        &self,
        launcher: &Launcher,
        parents: &[&Commit],
        message: &str,
        log: PathBuf,
    ) -> Result<Hooked> {
        let (folder, _) = self.hooks_folder().await?;
        if !holds_any(&folder, &MESSAGE_HOOKS) {
            return Ok(Hooked::NoHooks);
        }
        self.show_to_hooks(parents[0]).await?;
        let mut source = "message";
        if let Some(theirs) = parents.get(1) {
            fs_err::write(self.private_dir().join("MERGE_HEAD"), format!("{theirs}\n"))?;
            source = "merge";
        }
        let trial = launcher.shell(TRIAL_MESSAGE).args(["sh", source]).env("DEVGATE_HOOKS", folder);
        let input = format!("{}\n", message.trim_end());
        Ok(Hooked::of(trial.dir(&self.path).stdin(input.into()).log(log).run().await?))
    }

    /// By the time that this hook refuses a commit without one, later commits stand on it.
    pub async fn push_hook_reads_sign_offs(&self) -> Result<bool> {
        let script = self.pre_push_hook().await?.and_then(|hook| std::fs::read(hook).ok());
        Ok(script.is_some_and(|script| lossy(&script).to_lowercase().contains("signed-off-by")))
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
        self.show_to_hooks(commit).await?;
        let old = old.map_or("0".repeat(commit.as_str().len()), Commit::to_string);
        let refs = format!("{0} {commit} {0} {old}\n", branch.full_ref());
        // The tree's address of the remote holds no password. A shell runs a hook that has no
        // `#!` line, as git would.
        let script = r#""$0" "$1" "$(git ls-remote --get-url "$1")""#;
        let run = launcher.program("sh").args(["-c", script]).arg(hook).arg(remote);
        let run = run.env("GIT_LFS_SKIP_PUSH", "1").dir(&self.path).stdin(refs.into());
        let finished = run.log(log).run().await?;
        Ok((!finished.exit.success()).then_some(finished.output))
    }
}

fn holds_any(folder: &Path, hooks: &[&str]) -> bool {
    hooks.iter().any(|hook| is_executable(&folder.join(hook)))
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}
