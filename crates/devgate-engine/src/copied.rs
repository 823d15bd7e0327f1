//! The ignored files that `copy` brings from the user's checkout into a tree.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use devgate_core::run::Run;
use devgate_lang::paths;
use devgate_model::text::digest;

use crate::{Result, files};

pub fn bring(run: &Run, tree: &Path) -> Result<()> {
    let checkout = &run.opening.checkout;
    let (brought, now) = (tree.with_extension("copied"), copied_digest(run));
    let is_current = files::read_json(&brought).as_ref() == Some(&now);
    for relative in &run.settings.copy {
        let (from, to) = (checkout.join(relative), files::inside(tree, relative)?);
        // `setup` may have installed more there, and does not run again.
        if is_current && is_installed(&from) && to.is_dir() {
            continue;
        }
        // What `copy` names is wanted itself, even if the checkout has it by a link.
        let from = from.canonicalize().unwrap_or(from);
        Mirror { checkout, tree, root: &from }.copy(&from, &to)?;
    }
    if is_current || run.settings.copy.is_empty() {
        Ok(())
    } else {
        files::write_json(&brought, &now)
    }
}

fn is_installed(folder: &Path) -> bool {
    let patterns = paths::build_folders(|_| true);
    patterns.iter().any(|name| folder.ends_with(name.trim_start_matches("**").trim_matches('/')))
}

/// The files that `copy` names and that may hold settings, with their contents. Installed packages
/// are not the user's own, and hold none.
pub fn copied_files(checkout: &Path, copy: &[String]) -> Vec<(PathBuf, Vec<u8>)> {
    let found = walk(checkout, copy, |folder| !is_installed(folder)).into_iter();
    let read = found.filter_map(|(path, _)| Some((files::read_if_present(&path).ok()??, path)));
    read.map(|(bytes, path)| (path, bytes)).collect()
}

/// Changes when a copied file does.
pub fn copied_digest(run: &Run) -> String {
    let checkout = &run.opening.checkout;
    let found = walk(checkout, &run.settings.copy, |_| true);
    let states = found.iter().map(|(path, found)| (path.strip_prefix(checkout), state(found)));
    digest(format!("{:?}", states.collect::<Vec<_>>()))
}

/// The regular files below those folders that are to be `entered`.
fn walk(
    checkout: &Path,
    copy: &[String],
    entered: impl Fn(&Path) -> bool,
) -> Vec<(PathBuf, Metadata)> {
    let named: Vec<PathBuf> = copy.iter().map(|path| checkout.join(path)).collect();
    let (mut pending, mut found) = (named.clone(), Vec::new());
    while let Some(path) = pending.pop() {
        match path.metadata() {
            Ok(metadata) if metadata.is_file() => found.push((path, metadata)),
            Ok(_) if entered(&path) && (!path.is_symlink() || named.contains(&path)) => {
                pending.extend(files::entries(&path));
            }
            _ => {}
        }
    }
    found
}

fn state(file: &Metadata) -> (u64, Option<std::time::SystemTime>, u32) {
    (file.len(), file.modified().ok(), file.mode())
}

/// Makes a path of the tree what it is in the checkout, and writes only what differs.
struct Mirror<'a> {
    checkout: &'a Path,
    tree: &'a Path,
    /// What `copy` names, free of links.
    root: &'a Path,
}

impl Mirror<'_> {
    fn copy(&self, from: &Path, to: &Path) -> Result<()> {
        let Ok(source) = from.symlink_metadata() else { return files::remove(to) };
        let present = to.symlink_metadata().ok();
        if source.is_dir() {
            if !present.is_some_and(|present| present.is_dir()) {
                files::remove(to)?;
            }
            fs_err::create_dir_all(to)?;
            let entries = [files::entries(from), files::entries(to)].concat();
            let names: BTreeSet<_> = entries.iter().filter_map(|entry| entry.file_name()).collect();
            return names.iter().try_for_each(|name| self.copy(&from.join(name), &to.join(name)));
        }
        if source.is_symlink() {
            let target = self.target_of(from)?;
            if to.read_link().ok().as_ref() != Some(&target) {
                files::remove(to)?;
                fs_err::os::unix::fs::symlink(target, to)?;
            }
        } else if source.is_file()
            && present.is_none_or(|present| state(&present) != state(&source))
        {
            files::remove(to)?;
            fs_err::create_dir_all(to.parent().unwrap_or(to))?;
            fs_err::copy(from, to)?;
            std::fs::File::open(to)?.set_modified(source.modified()?)?;
        }
        Ok(())
    }

    /// A link to the checkout's own files leads to the tree's, so that a workspace's packages are
    /// the changed ones. A link to anything else keeps its target.
    fn target_of(&self, link: &Path) -> Result<PathBuf> {
        let written = fs_err::read_link(link)?;
        let Ok(real) = link.canonicalize() else { return Ok(written) };
        let stays_relative = written.is_relative() && link.starts_with(self.checkout);
        Ok(match real.strip_prefix(self.checkout) {
            _ if written.is_relative() && real.starts_with(self.root) => written,
            Ok(_) if stays_relative => written,
            Ok(inside) => self.tree.join(inside),
            Err(_) => real,
        })
    }
}
