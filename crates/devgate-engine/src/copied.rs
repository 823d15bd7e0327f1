//! The ignored files that `copy` brings from the user's checkout into a tree.

use std::path::{Path, PathBuf};

use devgate_core::run::Run;
use devgate_model::text::digest;

use crate::{Result, files};

pub fn bring(run: &Run, tree: &Path) -> Result<()> {
    for relative in &run.settings.copy {
        copy(&run.opening.checkout.join(relative), &files::inside(tree, relative)?)?;
    }
    Ok(())
}

/// The regular files that `copy` names, with their contents.
pub fn copied_files(checkout: &Path, copy: &[String]) -> Vec<(PathBuf, Vec<u8>)> {
    let mut pending: Vec<PathBuf> = copy.iter().map(|path| checkout.join(path)).collect();
    let mut found = Vec::new();
    while let Some(path) = pending.pop() {
        if path.is_file() {
            found.extend(files::read_if_present(&path).ok().flatten().map(|bytes| (path, bytes)));
        } else if !path.is_symlink() {
            pending.extend(files::entries(&path));
        }
    }
    found
}

pub fn copied_digest(run: &Run) -> String {
    let files = copied_files(&run.opening.checkout, &run.settings.copy);
    files.iter().map(|(path, bytes)| format!("{} {}\n", path.display(), digest(bytes))).collect()
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    files::remove(to)?;
    if from.is_file() {
        fs_err::create_dir_all(to.parent().unwrap_or(to))?;
        fs_err::copy(from, to)?;
    } else if !from.is_symlink() {
        for entry in files::entries(from) {
            copy(&entry, &to.join(entry.file_name().unwrap_or_default()))?;
        }
    }
    Ok(())
}
