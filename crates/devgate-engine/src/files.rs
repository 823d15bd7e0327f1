//! Reading users' files within the size limit, and writing so that a kill leaves no half.

use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use devgate_model::text::{INPUT_LIMIT, decode};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// Text that a user hands in. `name` says in errors what it is.
pub fn read_input(source: impl Read, name: &str) -> Result<String> {
    let mut bytes = Vec::new();
    source.take(INPUT_LIMIT as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > INPUT_LIMIT {
        return Err(Error::new(format!("{name} is over 1 MiB"), "shorten it, or split the work"));
    }
    let text = decode(&bytes).filter(|text| !text.contains('\0'));
    let text =
        text.ok_or_else(|| Error::new(format!("{name} is not UTF-8 text"), "save it as UTF-8"))?;
    Ok(text.replace("\r\n", "\n"))
}

pub fn read_input_file(path: &Path) -> Result<String> {
    read_input(fs_err::File::open(path)?, &path.display().to_string())
}

/// An evidence file is strict UTF-8, and its limit counts characters.
pub fn read_evidence(path: &Path) -> Result<String> {
    let mut text = String::new();
    fs_err::File::open(path)?.take(4 * INPUT_LIMIT as u64 + 4).read_to_string(&mut text).map_err(
        |error| {
            Error::new(format!("{}: {error}", path.display()), "an evidence file is UTF-8 text")
        },
    )?;
    Ok(text)
}

/// One byte more than the limit, so that a parser can refuse it. `None` if there is no such file.
pub fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>> {
    let file = match fs_err::File::open(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        other => other?,
    };
    let mut bytes = Vec::new();
    file.take(INPUT_LIMIT as u64 + 1).read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

pub fn write_whole(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let folder = path.parent().unwrap_or(Path::new("."));
    fs_err::create_dir_all(folder)?;
    let failed = |error: std::io::Error| {
        std::io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()))
    };
    let mut draft = tempfile::Builder::new();
    let draft = draft.permissions(PermissionsExt::from_mode(0o666));
    let mut file = draft.tempfile_in(folder).map_err(failed)?;
    file.write_all(bytes.as_ref()).map_err(failed)?;
    file.persist(path).map_err(|error| failed(error.error))?;
    Ok(())
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_whole(path, serde_json::to_vec(value)?)
}

/// For caches and stamps, which can be made again.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
}

pub fn remove(path: &Path) -> Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => Ok(fs_err::remove_dir_all(path)?),
        Ok(_) => Ok(fs_err::remove_file(path)?),
        Err(_) => Ok(()),
    }
}

/// `relative` below `root`, unless a link that an agent or a commit put there leads elsewhere.
pub fn inside(root: &Path, relative: &str) -> Result<PathBuf> {
    let path = root.join(relative);
    match path
        .ancestors()
        .skip(1)
        .take_while(|folder| *folder != root)
        .find(|folder| folder.is_symlink())
    {
        Some(link) => {
            Err(Error::plain(format!("cannot write {relative}: {} is a link", link.display())))
        }
        None => Ok(path),
    }
}

/// The entries of a folder that may not exist, in order of name.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let found = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = found.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
