//! Which of a tree's tracked files somebody has edited.
//!
//! Git also calls a file modified when its attributes are younger than its blob, as with a CRLF file
//! under `eol=lf`. So a file counts only if it differs from what a checkout writes.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use devgate_model::ids::Commit;

use crate::command::fields;
use crate::{Result, Tree};

/// Keeps a command line well below the system's limit.
const PATHS_AT_ONCE: usize = 500;

/// A tracked file that differs from the last switch or snapshot.
pub struct EditedFile {
    pub path: OsString,
    pub before: Vec<u8>,
    /// Empty if it is gone.
    pub after: Vec<u8>,
}

impl Tree {
    pub async fn edited_files(&self) -> Result<Vec<EditedFile>> {
        let modified = self.git(&["ls-files", "-z", "--modified", "--deleted"]).bytes().await?;
        let paths: BTreeSet<&[u8]> = fields(&modified).collect();
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let originals = tempfile::tempdir_in(self.index.parent().unwrap_or(&self.path))?;
        let mut prefix = OsString::from("--prefix=");
        prefix.push(originals.path().join(""));
        let write_out = self.git(&["checkout-index", "-z", "--stdin"]).args([prefix]);
        write_out.input(Vec::from_iter(paths.iter().copied()).join(&0)).run().await?;
        let edited = paths.into_iter().map(OsStr::from_bytes).filter_map(|path| {
            let (before, after) = (read(&originals.path().join(path)), read(&self.path.join(path)));
            let bytes =
                |state: Option<(_, Vec<u8>)>| state.map(|(_, bytes)| bytes).unwrap_or_default();
            (before != after || before.is_none()).then(|| EditedFile {
                path: path.into(),
                before: bytes(before),
                after: bytes(after),
            })
        });
        Ok(edited.collect())
    }

    /// What was done to tracked files since the last switch, as a patch.
    pub async fn rewrites(&self) -> Result<String> {
        self.patch_of(&self.edited_files().await?).await
    }

    pub async fn patch_of(&self, files: &[EditedFile]) -> Result<String> {
        let mut patches = Vec::new();
        for some in files.chunks(PATHS_AT_ONCE) {
            let diff = ["diff-files", "-p", "--no-ext-diff", "--ignore-submodules=dirty", "--"];
            let diff = self.git(&diff).env("GIT_LITERAL_PATHSPECS", "1");
            patches.push(diff.args(some.iter().map(|file| &file.path)).text().await?);
        }
        Ok(patches.join("\n"))
    }

    /// Makes these files, on disk and for the next snapshot, what they are in `commit`.
    pub async fn put_back(&self, commit: &Commit, paths: &[String]) -> Result<()> {
        for some in paths.chunks(PATHS_AT_ONCE) {
            let restore = ["restore", "--staged", "--worktree", "--source", commit.as_str(), "--"];
            self.writer(&restore)?.env("GIT_LITERAL_PATHSPECS", "1").args(some).run().await?;
        }
        Ok(())
    }
}

#[derive(PartialEq)]
enum Kind {
    Link,
    Plain,
    Program,
}

/// `None` for what is missing, and for a submodule.
fn read(path: &Path) -> Option<(Kind, Vec<u8>)> {
    let found = path.symlink_metadata().ok()?;
    if found.is_symlink() {
        return Some((Kind::Link, path.read_link().ok()?.as_os_str().as_bytes().into()));
    }
    let kind = if found.permissions().mode() & 0o100 == 0 { Kind::Plain } else { Kind::Program };
    Some((kind, found.is_file().then(|| std::fs::read(path).ok())??))
}
