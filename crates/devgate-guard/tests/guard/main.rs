mod bad_input;
mod cases;
mod pairing;
mod removals;

use devgate_model::change::{FileChange, FileKind, Version};

fn version(path: &str, bytes: impl AsRef<[u8]>) -> Version {
    Version { path: path.into(), kind: FileKind::Regular, bytes: bytes.as_ref().to_vec() }
}

fn edit(path: &str, old: impl AsRef<[u8]>, new: impl AsRef<[u8]>) -> FileChange {
    FileChange { old: Some(version(path, old)), new: Some(version(path, new)) }
}
