//! A SQLite file that `prepare` made is a database too, and the next run must not find it.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

const HEADER: &[u8; 16] = b"SQLite format 3\0";
const COMPANIONS: [&str; 3] = ["-wal", "-shm", "-journal"];

/// The list lies outside the tree, and outlasts a kill.
pub struct MadeFiles<'a> {
    tree: &'a Path,
    list: PathBuf,
}

impl<'a> MadeFiles<'a> {
    pub fn of(tree: &'a Path, templates: &Path) -> Self {
        Self { tree, list: templates.with_extension("sqlite.json") }
    }

    pub fn note(&self, created: &BTreeSet<String>) -> io::Result<()> {
        let made: Vec<&String> =
            created.iter().filter(|it| is_sqlite(&self.tree.join(it))).collect();
        if made.is_empty() {
            return Ok(());
        }
        match std::fs::write(&self.list, serde_json::to_vec(&made)?) {
            // Inside a job's sandbox. The job's own opening has noted the same files.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(()),
            other => other,
        }
    }

    pub fn remove(&self) -> io::Result<()> {
        let list = std::fs::read(&self.list).unwrap_or_default();
        let tree = self.tree.canonicalize()?;
        for path in serde_json::from_slice::<Vec<String>>(&list).unwrap_or_default() {
            for ending in [""].into_iter().chain(COMPANIONS) {
                let file = tree.join(format!("{path}{ending}"));
                // A link may lead out of the tree.
                if file.canonicalize().is_ok_and(|real| real == file) {
                    fs_err::remove_file(file)?;
                }
            }
        }
        Ok(())
    }
}

fn is_sqlite(path: &Path) -> bool {
    let mut start = [0; HEADER.len()];
    let read = std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && start == *HEADER
}
