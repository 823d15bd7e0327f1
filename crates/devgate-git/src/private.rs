//! The throwaway `.git` inside a tree.
//!
//! Agents, hooks and builds expect a repository. This one borrows the user's objects and has no
//! remote, so whatever they commit, stash or configure stays in the tree.

use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use devgate_model::ids::{Branch, Commit};

use crate::{Result, Tree};

/// The repository's own settings that programs in the tree need. None can hold a credential.
const CARRIED: &[&str] = &[
    "user.",
    "filter.",
    "hooks.",
    "core.autocrlf",
    "core.eol",
    "core.filemode",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.symlinks",
    "core.whitespace",
];

impl Tree {
    pub(crate) fn private_dir(&self) -> PathBuf {
        self.path.join(".git")
    }

    /// Makes the tree's own repository anew, with `HEAD` at `commit` and devgate's index.
    pub async fn show_as(&self, commit: &Commit, on: Option<&Branch>) -> Result<()> {
        let (config, refs) =
            tokio::try_join!(self.config_text(commit), self.refs_text(commit, on))?;
        let (dir, common) = (self.private_dir(), self.repo.common_dir());
        match dir.symlink_metadata() {
            Ok(found) if found.is_dir() => fs_err::remove_dir_all(&dir)?,
            Ok(_) => fs_err::remove_file(&dir)?,
            Err(_) => {}
        }
        for folder in ["objects/info", "refs", "info"] {
            fs_err::create_dir_all(dir.join(folder))?;
        }
        let head = on.map_or(commit.to_string(), |branch| format!("ref: {}", branch.full_ref()));
        fs_err::write(dir.join("HEAD"), head + "\n")?;
        fs_err::write(dir.join("config"), config)?;
        fs_err::write(dir.join("packed-refs"), refs)?;
        let objects = common.join("objects");
        fs_err::write(dir.join("objects/info/alternates"), objects.as_os_str().as_bytes())?;
        for shared in ["shallow", "info/exclude"] {
            if common.join(shared).exists() {
                fs_err::copy(common.join(shared), dir.join(shared))?;
            }
        }
        fs_err::copy(&self.index, dir.join("index"))?;
        // Git trusts an entry only if it is older than the index.
        let copy = fs_err::File::options().write(true).open(dir.join("index"))?;
        Ok(copy.file().set_modified(fs_err::metadata(&self.index)?.modified()?)?)
    }

    async fn config_text(&self, commit: &Commit) -> Result<String> {
        let mut text = match commit.object_format() {
            "sha1" => "[core]\nrepositoryformatversion = 0\n".to_owned(),
            format => format!(
                "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {format}\n"
            ),
        };
        text += "[commit]\ngpgsign = false\n[gc]\nauto = 0\n[core]\nfsmonitor = false\n";
        let entries = self.repo.config().await?.entries().iter().filter(|entry| entry.is_local);
        for entry in entries.filter(|entry| CARRIED.iter().any(|key| entry.key.starts_with(key))) {
            let Some((section, name)) = entry.key.rsplit_once('.') else { continue };
            let section = match section.split_once('.') {
                Some((section, sub)) => format!("{section} {}", quoted(sub)),
                None => section.to_owned(),
            };
            let _ = writeln!(text, "[{section}]\n{name} = {}", quoted(&entry.value));
        }
        Ok(text)
    }

    /// Tags are there because builds derive versions from them.
    async fn refs_text(&self, commit: &Commit, on: Option<&Branch>) -> Result<String> {
        let list = ["for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"];
        let tags = self.repo.tags.get_or_try_init(|| self.repo.git(&list).text()).await?;
        let mut lines: Vec<String> = tags.lines().map(str::to_owned).collect();
        lines.extend(on.map(|branch| format!("{commit} {}", branch.full_ref())));
        if let Some((branch, base)) = self.base.as_ref().filter(|(name, _)| Some(name) != on) {
            lines.push(format!("{base} {}", branch.full_ref()));
            lines.push(format!("{base} refs/remotes/origin/{branch}"));
        }
        Ok(lines.into_iter().map(|line| line + "\n").collect())
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
