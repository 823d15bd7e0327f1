//! A commit's files, of which only those that are asked for are ever fetched.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use devgate_lang::project::Files;

/// A file that is not fetched yet reads as missing and is noted. The reader is then run again, until
/// it misses nothing, so that git is asked a few times for many files.
#[derive(Default)]
pub struct Snapshot {
    folders: BTreeMap<String, BTreeSet<String>>,
    files: BTreeMap<String, Option<Vec<u8>>>,
    missed: RefCell<BTreeSet<String>>,
}

impl Snapshot {
    pub fn new(paths: impl IntoIterator<Item = String>) -> Self {
        let mut snapshot = Self::default();
        snapshot.folders.entry(String::new()).or_default();
        for path in paths {
            let mut rest = path.as_str();
            while !rest.is_empty() {
                let (folder, name) = rest.rsplit_once('/').unwrap_or(("", rest));
                let is_new = snapshot.folders.entry(folder.into()).or_default().insert(name.into());
                rest = if is_new { folder } else { "" };
            }
            snapshot.files.insert(path, None);
        }
        snapshot
    }

    /// The files that were asked for since the last call, and are not fetched.
    pub fn take_missed(&mut self) -> Vec<String> {
        self.missed.take().into_iter().collect()
    }

    pub fn fill(&mut self, path: String, content: Vec<u8>) {
        self.files.insert(path, Some(content));
    }
}

impl Files for Snapshot {
    fn is_file(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    fn is_folder(&self, path: &str) -> bool {
        self.folders.contains_key(path)
    }

    fn names_in(&self, folder: &str) -> Vec<String> {
        self.folders.get(folder).into_iter().flatten().cloned().collect()
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        let content = self.files.get(path)?;
        if content.is_none() {
            self.missed.borrow_mut().insert(path.to_owned());
        }
        content.clone()
    }
}
