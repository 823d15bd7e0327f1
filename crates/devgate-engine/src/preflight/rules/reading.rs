//! Lets detection read the user's checkout, or a commit without checking it out.

use std::io::Read;
use std::path::Path;

use devgate_detect::Snapshot;
use devgate_git::Repo;
use devgate_lang::project::{Files, Project};
use devgate_model::ids::Commit;
use devgate_model::text::INPUT_LIMIT;

use super::machine::ThisMachine;
use crate::Result;

struct Checkout<'a>(&'a Path);

impl Files for Checkout<'_> {
    fn is_file(&self, path: &str) -> bool {
        self.0.join(path).is_file()
    }

    /// A link to a folder is none, as in a commit, so that no walk goes in a circle.
    fn is_folder(&self, path: &str) -> bool {
        path.is_empty() || self.0.join(path).symlink_metadata().is_ok_and(|it| it.is_dir())
    }

    fn names_in(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.0.join(folder)).into_iter().flatten().flatten();
        let mut names: Vec<_> = entries.flat_map(|it| it.file_name().into_string()).collect();
        names.sort();
        names
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        let file = self.is_file(path).then(|| std::fs::File::open(self.0.join(path)))?.ok()?;
        file.take(INPUT_LIMIT as u64 + 1).read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }
}

pub fn in_checkout<T>(checkout: &Path, read: impl FnOnce(&Project) -> T) -> T {
    read(&Project::new(&Checkout(checkout), &ThisMachine::new(checkout)))
}

/// `read` is called again until it has been given every file that it asks for.
pub async fn in_commit<T>(repo: &Repo, at: &Commit, read: impl Fn(&Project) -> T) -> Result<T> {
    let machine = ThisMachine::new(repo.checkout());
    let mut snapshot = Snapshot::new(repo.files(at, &[]).await?);
    loop {
        let result = read(&Project::new(&snapshot, &machine));
        let missed = snapshot.take_missed();
        if missed.is_empty() {
            return Ok(result);
        }
        let contents = repo.read_files(at, &missed).await?;
        for (path, content) in missed.into_iter().zip(contents) {
            snapshot.fill(path, content.unwrap_or_default());
        }
    }
}
