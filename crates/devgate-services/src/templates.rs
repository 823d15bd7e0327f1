//! Saved data folders, from which a server starts in place of being set up again.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::footprint::Footprint;
use crate::pack::{self, Index, Packer};

/// `prepare` may rest on the date, or on files outside the tree.
const LIFE: Duration = Duration::from_secs(24 * 60 * 60);
/// Enough for the base, the head and the two mixtures of them, and for one of each kind of server.
const KEPT: usize = 6;

pub struct Template {
    pack: File,
    contents: Contents,
}

#[derive(Serialize, Deserialize)]
struct Contents {
    footprint: Footprint,
    data: BTreeMap<String, Index>,
}

impl Template {
    pub fn footprint(&self) -> &Footprint {
        &self.contents.footprint
    }

    pub fn unpack(&self, name: &str, into: &Path, owner: Option<u32>) -> io::Result<()> {
        let index = self.contents.data.get(name).ok_or(io::ErrorKind::NotFound)?;
        index.unpack(&self.pack, into, owner)
    }
}

/// Those in `folder` that were saved under `key`, newest first.
pub fn saved(folder: &Path, key: &str) -> impl Iterator<Item = Template> {
    let is_wanted = move |(path, at): &(PathBuf, SystemTime)| {
        path.file_stem().is_some_and(|stem| stem == key) && at.elapsed().is_ok_and(|age| age < LIFE)
    };
    newest_first(folder).into_iter().filter(is_wanted).filter_map(|(path, _)| {
        let pack = File::open(path).ok()?;
        Some(Template { contents: pack::contents(&pack)?, pack })
    })
}

/// `data` names each folder. Their servers must have been stopped in order.
pub fn save(
    folder: &Path,
    key: &str,
    footprint: Footprint,
    data: &[(String, PathBuf)],
) -> io::Result<()> {
    let draft =
        fs_err::create_dir_all(folder).and_then(|()| tempfile::NamedTempFile::new_in(folder));
    let mut draft = match draft {
        // Inside a job's sandbox, templates can be used but not made.
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem
            ) =>
        {
            return Ok(());
        }
        other => other?,
    };
    let mut packer = Packer::new(draft.as_file_mut());
    let mut contents = Contents { footprint, data: BTreeMap::new() };
    for (name, root) in data {
        let Some(index) = packer.add(root)? else { return Ok(()) };
        contents.data.insert(name.clone(), index);
    }
    packer.finish(&contents)?;
    draft.persist(folder.join(format!("{key}.{:08x}", fastrand::u32(..))))?;
    for (path, _) in newest_first(folder).into_iter().skip(KEPT) {
        // Another run may be clearing the same folder.
        let _ = std::fs::remove_file(path);
    }
    Ok(())
}

fn newest_first(folder: &Path) -> Vec<(PathBuf, SystemTime)> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let dated =
        entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?.modified().ok()?)));
    let mut dated: Vec<_> = dated.collect();
    dated.sort_by_key(|(_, at)| Reverse(*at));
    dated
}
