//! What differs between commits, read from blobs so that no attribute can hide it.

use devgate_model::change::{FileChange, FileKind, Version};
use devgate_model::ids::{Commit, TreeId};

use crate::command::{fields, lossy};
use crate::{Error, Repo, Result};

/// What one commit brings that none of its parents had.
pub struct CommitChanges {
    pub commit: Commit,
    pub changes: Vec<FileChange>,
}

/// One side of a line of `--raw` output.
struct Entry {
    path: String,
    kind: FileKind,
    blob: String,
}

type RawChange = [Option<Entry>; 2];

const RAW_DIFF: [&str; 5] = ["diff-tree", "-r", "-z", "--raw", "--ignore-submodules=none"];

impl Repo {
    pub async fn changes(&self, base: &Commit, head: &Commit) -> Result<Vec<FileChange>> {
        self.diff(&["-M", base.as_str(), head.as_str()]).await
    }

    /// With rename detection off.
    pub async fn changes_to(&self, base: &Commit, content: &TreeId) -> Result<Vec<FileChange>> {
        self.diff(&[base.as_str(), content.as_str()]).await
    }

    async fn diff(&self, arguments: &[&str]) -> Result<Vec<FileChange>> {
        let output = self.git(&RAW_DIFF).args(arguments).bytes().await?;
        self.load(parse(&output)?.into_iter().map(|(_, change)| change).collect()).await
    }

    /// With rename detection off.
    pub async fn changed_paths(&self, from: &Commit, to: &Commit) -> Result<Vec<String>> {
        let list = ["diff-tree", "-r", "-z", "--name-only", from.as_str(), to.as_str()];
        if from == to { Ok(Vec::new()) } else { self.git(&list).names().await }
    }

    pub async fn changes_by_commit(&self, commits: &[&Commit]) -> Result<Vec<CommitChanges>> {
        let list: String = commits.iter().map(|commit| format!("{commit}\n")).collect();
        let git = self.git(&RAW_DIFF).args(["--stdin", "--root", "-c", "-M", "--diff-filter=d"]);
        let (owners, raw): (Vec<_>, Vec<_>) =
            parse(&git.input(list).bytes().await?)?.into_iter().unzip();
        let mut all: Vec<CommitChanges> = Vec::new();
        for (owner, change) in owners.into_iter().zip(self.load(raw).await?) {
            let commit =
                owner.ok_or_else(|| Error::Unexpected("a diff without a commit".into()))?;
            match all.last_mut().filter(|last| last.commit == commit) {
                Some(last) => last.changes.push(change),
                None => all.push(CommitChanges { commit, changes: vec![change] }),
            }
        }
        Ok(all)
    }

    async fn load(&self, raw: Vec<RawChange>) -> Result<Vec<FileChange>> {
        let files =
            raw.iter().flatten().flatten().filter(|entry| entry.kind != FileKind::Submodule);
        let names = files.map(|entry| entry.blob.clone()).collect();
        let mut blobs = self.blobs(names).await?.into_iter();
        let mut version = |Entry { path, kind, blob }| -> Result<Version> {
            let bytes = match kind {
                FileKind::Submodule => Some(Vec::new()),
                _ => blobs.next().flatten(),
            };
            let missing = || Error::Unexpected(format!("object {blob} of {path} is missing"));
            Ok(Version { bytes: bytes.ok_or_else(missing)?, path, kind })
        };
        let change = |[old, new]: RawChange| {
            let old = old.map(&mut version).transpose()?;
            Ok(FileChange { old, new: new.map(&mut version).transpose()? })
        };
        raw.into_iter().map(change).collect()
    }
}

/// Each change, with the commit that `--stdin` printed above it.
fn parse(output: &[u8]) -> Result<Vec<(Option<Commit>, RawChange)>> {
    let (mut fields, mut commit, mut changes) = (fields(output).map(lossy), None, Vec::new());
    while let Some(header) = fields.next() {
        if !header.starts_with(':') {
            commit = Some(header.trim().parse()?);
            continue;
        }
        let change = raw_change(&header, &mut fields).ok_or(Error::Unexpected(header))?;
        changes.push((commit.clone(), change));
    }
    Ok(changes)
}

/// A header has a colon per parent, then a mode and an id for each parent and for the result.
fn raw_change(header: &str, paths: &mut impl Iterator<Item = String>) -> Option<RawChange> {
    let words: Vec<&str> = header.trim_start_matches(':').split(' ').collect();
    let sides = words.len() / 2;
    let old_path = paths.next()?;
    let is_rename = sides == 2 && words.last()?.starts_with('R');
    let new_path = if is_rename { paths.next()? } else { old_path.clone() };
    let entry = |side: usize, path| {
        let kind = match *words.get(side)? {
            "000000" => return None,
            "100755" => FileKind::Executable,
            "120000" => FileKind::Symlink,
            "160000" => FileKind::Submodule,
            _ => FileKind::Regular,
        };
        Some(Entry { path, kind, blob: (*words.get(sides + side)?).to_owned() })
    };
    Some([entry(0, old_path), entry(sides.checked_sub(1)?, new_path)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn garbled_input_never_panics() {
        let sample = format!(
            "{id}\0:100644 100755 {id} {id} R90\0a\0b\0::000000 120000 160000 {id} {id} {id} AM\0c\0",
            id = "a".repeat(40)
        );
        devgate_testkit::garble::never_panics(&[&sample], |text| {
            let _ = parse(text.as_bytes());
        });
    }
}
