//! A data folder as one file, so that a template appears whole or not at all.
//!
//! Servers keep large files that are mostly zeros. Only the other stretches are stored.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt, chown, fchown};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

const BLOCK: usize = 8 << 10;
const LONGEST_STRETCH: usize = 1 << 20;
/// Creating files is most of the work, and a folder takes one at a time.
const THREADS: usize = 4;

/// Where a folder's parts lie in the pack. Paths are relative to that folder.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Index {
    folders: Vec<PathBuf>,
    files: Vec<Packed>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Packed(PathBuf, u64, Vec<Stretch>);

/// Its offset in the pack, its offset in the file, and its length.
#[derive(Clone, Serialize, Deserialize)]
struct Stretch(u64, u64, usize);

pub struct Packer<'a> {
    pack: &'a mut File,
    written: u64,
}

impl<'a> Packer<'a> {
    pub fn new(pack: &'a mut File) -> Self {
        Self { pack, written: 0 }
    }

    /// `None` if the folder holds a link, which could lead to data that a copy would share.
    pub fn add(&mut self, root: &Path) -> io::Result<Option<Index>> {
        let mut index = Index::default();
        let mut pending = vec![PathBuf::new()];
        while let Some(folder) = pending.pop() {
            for entry in fs_err::read_dir(root.join(&folder))? {
                let entry = entry?;
                let (path, kind) = (folder.join(entry.file_name()), entry.file_type()?);
                if kind.is_dir() {
                    index.folders.push(path.clone());
                    pending.push(path);
                } else if kind.is_file() {
                    index.files.push(self.add_file(root, path)?);
                } else if kind.is_symlink() {
                    return Ok(None);
                }
            }
        }
        Ok(Some(index))
    }

    fn add_file(&mut self, root: &Path, path: PathBuf) -> io::Result<Packed> {
        let mut file = fs_err::File::open(root.join(&path))?;
        let (mut stretches, mut length) = (Vec::<Stretch>::new(), 0);
        let mut block = Vec::with_capacity(BLOCK);
        while (&mut file).take(BLOCK as u64).read_to_end(&mut block)? > 0 {
            if block != [0; BLOCK][..block.len()] {
                match stretches.last_mut() {
                    Some(Stretch(_, at, size))
                        if *at + *size as u64 == length && *size < LONGEST_STRETCH =>
                    {
                        *size += block.len()
                    }
                    _ => stretches.push(Stretch(self.written, length, block.len())),
                }
                self.pack.write_all(&block)?;
                self.written += block.len() as u64;
            }
            length += block.len() as u64;
            block.clear();
        }
        Ok(Packed(path, length, stretches))
    }

    /// Ends the pack with a description of it, and that description's offset.
    pub fn finish(self, contents: &impl Serialize) -> io::Result<()> {
        self.pack.write_all(&serde_json::to_vec(contents)?)?;
        self.pack.write_all(&self.written.to_le_bytes())?;
        self.pack.sync_data()
    }
}

/// The description that [`Packer::finish`] wrote.
pub fn contents<T: serde::de::DeserializeOwned>(pack: &File) -> Option<T> {
    let mut offset = [0; 8];
    let end = pack.metadata().ok()?.len().checked_sub(8)?;
    pack.read_exact_at(&mut offset, end).ok()?;
    let start = u64::from_le_bytes(offset);
    let mut text = vec![0; end.checked_sub(start)?.try_into().ok()?];
    pack.read_exact_at(&mut text, start).ok()?;
    serde_json::from_slice(&text).ok()
}

impl Index {
    /// Fills the empty folder `root`. Everything is given to `owner`, if there is one.
    pub fn unpack(&self, pack: &File, root: &Path, owner: Option<u32>) -> io::Result<()> {
        for folder in &self.folders {
            std::fs::DirBuilder::new().mode(0o700).create(root.join(folder))?;
            chown(root.join(folder), owner, owner)?;
        }
        std::thread::scope(|scope| {
            let shares = self.files.chunks(self.files.len().div_ceil(THREADS).max(1));
            let unpack =
                |share: &[Packed]| share.iter().try_for_each(|file| file.unpack(pack, root, owner));
            let workers: Vec<_> = shares.map(|share| scope.spawn(move || unpack(share))).collect();
            workers.into_iter().try_for_each(|worker| {
                worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })
    }
}

impl Packed {
    fn unpack(&self, pack: &File, root: &Path, owner: Option<u32>) -> io::Result<()> {
        let Self(path, length, stretches) = self;
        let file =
            File::options().write(true).create_new(true).mode(0o600).open(root.join(path))?;
        let mut end = 0;
        for &Stretch(from, to, size) in stretches {
            let mut bytes = vec![0; size];
            pack.read_exact_at(&mut bytes, from)?;
            file.write_all_at(&bytes, to)?;
            end = to + size as u64;
        }
        if end < *length {
            file.set_len(*length)?;
        }
        owner.map_or(Ok(()), |_| fchown(&file, owner, owner))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_comes_back_byte_for_byte_and_its_zeros_take_no_room() {
        let (from, to) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let zeros = vec![0; 10 * BLOCK];
        let files = [
            ("a/b/holes", [&zeros[..], b"x", &zeros, b"y", &zeros].concat()),
            ("a/dense", (0..2 * BLOCK + 1).map(|at| at as u8 | 1).collect()),
            ("empty", Vec::new()),
        ];
        fs_err::create_dir_all(from.path().join("a/b/nothing")).unwrap();
        for (path, bytes) in &files {
            fs_err::write(from.path().join(path), bytes).unwrap();
        }
        let mut pack = tempfile::tempfile().unwrap();
        let mut packer = Packer::new(&mut pack);
        let index = packer.add(from.path()).unwrap().unwrap();
        packer.finish(&index).unwrap();
        assert!(pack.metadata().unwrap().len() < 5 * BLOCK as u64);
        contents::<Index>(&pack).unwrap().unpack(&pack, to.path(), None).unwrap();
        for (path, bytes) in &files {
            assert!(fs_err::read(to.path().join(path)).unwrap() == *bytes, "{path}");
        }
        assert!(to.path().join("a/b/nothing").is_dir());
    }
}
