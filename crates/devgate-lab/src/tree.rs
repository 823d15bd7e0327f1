//! Rewrites files of the check tree in place, and puts them back.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::Permissions;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use devgate_lang::Language;
use devgate_lang::paths::{join, stem};
use devgate_model::change::{FileKind, Version};

/// Where a tree differs from head. `None` is a file that is absent.
pub type Overlay = BTreeMap<String, Option<Version>>;

/// A tree that holds head whenever no overlay is shown, and again once this is dropped.
pub struct Tree<'a> {
    root: &'a Path,
    /// What the disk held. It can differ from head's blobs, through git's filters.
    originals: Overlay,
}

impl<'a> Tree<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self { root, originals: Overlay::new() }
    }

    /// Writes only the files that differ, so that builds stay incremental.
    pub fn show(&mut self, overlay: &Overlay) -> io::Result<()> {
        for path in overlay.keys() {
            self.originals.entry(path.clone()).or_insert_with(|| read(self.root, path));
        }
        let (mut removals, mut writes) = (Vec::new(), Vec::new());
        for (path, original) in &self.originals {
            let wanted = overlay.get(path).unwrap_or(original);
            match wanted {
                _ if *wanted == read(self.root, path) => {}
                Some(version) => writes.push(version),
                None => removals.push(path),
            }
        }
        // A file can take the place of a folder, and the reverse.
        removals.into_iter().try_for_each(|path| remove(self.root, path))?;
        writes.into_iter().try_for_each(|version| write(self.root, version))
    }
}

impl Drop for Tree<'_> {
    fn drop(&mut self) {
        // The caller resets the tree too, but that alone would leave stale bytecode.
        let _ = self.show(&Overlay::new());
    }
}

/// The paths of the entries of a folder.
pub fn list(root: &Path, folder: &str) -> Vec<String> {
    let entries = inside(root, &join("", folder)).and_then(fs_err::read_dir).into_iter().flatten();
    entries.flatten().map(|entry| join(folder, &entry.file_name().to_string_lossy())).collect()
}

/// The file at `path`, unless it is reached through a link.
pub fn read(root: &Path, path: &str) -> Option<Version> {
    let place = inside(root, path).ok()?;
    let metadata = fs_err::symlink_metadata(&place).ok()?;
    let (kind, bytes) = if metadata.is_symlink() {
        (FileKind::Symlink, fs_err::read_link(&place).ok()?.into_os_string().into_vec())
    } else if !metadata.is_file() {
        return None;
    } else if metadata.permissions().mode() & 0o100 == 0 {
        (FileKind::Regular, fs_err::read(&place).ok()?)
    } else {
        (FileKind::Executable, fs_err::read(&place).ok()?)
    };
    Some(Version { path: path.to_owned(), kind, bytes })
}

fn inside(root: &Path, path: &str) -> io::Result<PathBuf> {
    let mut place = root.to_path_buf();
    for (depth, component) in Path::new(path).components().enumerate() {
        match component {
            Component::Normal(name) if name != ".git" && (depth == 0 || !place.is_symlink()) => {
                place.push(name);
            }
            _ => return Err(io::Error::other(format!("{path} leads out of the tree"))),
        }
    }
    Ok(place)
}

fn write(root: &Path, version: &Version) -> io::Result<()> {
    let place = inside(root, &version.path)?;
    match fs_err::symlink_metadata(&place) {
        Ok(metadata) if metadata.is_dir() => fs_err::remove_dir_all(&place)?,
        Ok(_) => fs_err::remove_file(&place)?,
        Err(_) => fs_err::create_dir_all(place.parent().unwrap_or(root))?,
    }
    forget_bytecode(&place)?;
    if version.kind == FileKind::Symlink {
        return fs_err::os::unix::fs::symlink(OsStr::from_bytes(&version.bytes), &place);
    }
    fs_err::write(&place, &version.bytes)?;
    let mode = if version.kind == FileKind::Executable { 0o755 } else { 0o644 };
    fs_err::set_permissions(&place, Permissions::from_mode(mode))
}

fn remove(root: &Path, path: &str) -> io::Result<()> {
    let place = inside(root, path)?;
    fs_err::remove_file(&place)?;
    forget_bytecode(&place)?;
    // An empty folder can still be imported as a package.
    for folder in place.ancestors().skip(1).take_while(|folder| *folder != root) {
        if fs_err::remove_dir(folder).is_err() {
            break;
        }
    }
    Ok(())
}

/// A cache is trusted when its file has the same size and was written in the same second.
fn forget_bytecode(source: &Path) -> io::Result<()> {
    let name = source.to_string_lossy();
    let folder = Language::of(&name).and_then(|it| it.facts.mixing.bytecode_folder.as_ref());
    let cache = folder.map(|folder| source.with_file_name(folder));
    let Some(cache) = cache.filter(|it| it.is_dir() && !it.is_symlink()) else { return Ok(()) };
    for entry in fs_err::read_dir(&cache)? {
        let compiled = entry?.path();
        if stem(&compiled.to_string_lossy()) == stem(&name) {
            fs_err::remove_file(compiled)?;
        }
    }
    // This fails, as it should, while the cache holds anything else.
    let _ = fs_err::remove_dir(cache);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(path: &str, text: &str) -> (String, Option<Version>) {
        let version = Version { path: path.into(), kind: FileKind::Regular, bytes: text.into() };
        (path.into(), Some(version))
    }

    fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        for (path, text) in files {
            write(folder.path(), &file(path, text).1.unwrap()).unwrap();
        }
        folder
    }

    #[test]
    fn a_file_and_a_folder_trade_places_and_come_back() {
        let root = folder_with(&[("a/b", "head"), ("c", "head")]);
        let mut tree = Tree::new(root.path());
        let gone = |path: &str| (path.to_owned(), None);
        tree.show(&[gone("a/b"), file("a", "base"), gone("c"), file("c/d", "base")].into())
            .unwrap();
        assert_eq!(read(root.path(), "a"), file("a", "base").1);
        assert_eq!(read(root.path(), "c/d"), file("c/d", "base").1);
        drop(tree);
        assert_eq!(read(root.path(), "a/b"), file("a/b", "head").1);
        assert_eq!(read(root.path(), "c"), file("c", "head").1);
    }

    #[test]
    fn nothing_is_written_through_a_link() {
        let (root, outside) = (folder_with(&[]), folder_with(&[("x", "mine")]));
        std::os::unix::fs::symlink(outside.path(), root.path().join("folder")).unwrap();
        std::os::unix::fs::symlink(outside.path().join("x"), root.path().join("file")).unwrap();
        assert!(Tree::new(root.path()).show(&[file("folder/x", "base")].into()).is_err());
        assert!(Tree::new(root.path()).show(&[file("../x", "base")].into()).is_err());
        Tree::new(root.path()).show(&[file("file", "base")].into()).unwrap();
        assert_eq!(read(outside.path(), "x"), file("x", "mine").1);
        assert!(root.path().join("file").is_symlink());
    }

    #[test]
    fn bytecode_goes_with_its_source() {
        let root = folder_with(&[
            ("m.py", "1"),
            ("__pycache__/m.cpython-311.pyc", ""),
            ("new/__init__.py", ""),
            ("new/__pycache__/__init__.cpython-311.pyc", ""),
        ]);
        let mut tree = Tree::new(root.path());
        tree.show(&[file("m.py", "2"), ("new/__init__.py".into(), None)].into()).unwrap();
        assert!(!root.path().join("__pycache__/m.cpython-311.pyc").exists());
        assert!(!root.path().join("new").exists());
    }
}
