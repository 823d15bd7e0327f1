//! Gives an overlay's files the form that git checks them out in: LFS content, line endings.

use std::path::Path;

use devgate_model::change::{FileKind, Side, Version};
use devgate_runners::Bench;

use crate::Error;
use crate::sources::Sources;
use crate::tree::{self, Overlay};

/// `bench.tree` must hold head. A file that git cannot convert stays as git stores it.
pub async fn apply(
    bench: &Bench,
    sources: &Sources<'_>,
    overlay: &mut Overlay,
) -> Result<(), Error> {
    // A file that head has on disk just as git stores it has no filter.
    let may_be_filtered = |version: &&mut Version| {
        let stored = sources.changed(Side::Head, &version.path).map(|head| &head.bytes);
        let on_disk = tree::read(&bench.tree, &version.path).map(|file| file.bytes);
        version.kind != FileKind::Symlink && (stored.is_none() || stored != on_disk.as_ref())
    };
    let files: Vec<_> = overlay.values_mut().flatten().filter(may_be_filtered).collect();
    if files.is_empty() || !bench.tree.join(".git").is_dir() {
        return Ok(());
    }
    let temporary = tempfile::tempdir()?;
    let folder = &fs_err::canonicalize(temporary.path())?;
    let mut list = String::new();
    for (number, file) in files.iter().enumerate() {
        let blob = folder.join(number.to_string());
        fs_err::write(&blob, &file.bytes)?;
        list += &format!("{}\n", blob.display());
    }
    let store = r#"git hash-object -w --no-filters --stdin-paths > "$FOLDER/ids""#;
    git(bench, folder, store, list).await?;
    let ids = fs_err::read_to_string(folder.join("ids")).unwrap_or_default();
    let entries = ids.lines().zip(&files).map(|(id, file)| format!("100644 {id}\t{}\0", file.path));
    let check_out =
        r#"git update-index -z --index-info && git checkout-index -a --prefix="$FOLDER/out/""#;
    git(bench, folder, check_out, entries.collect()).await?;
    for file in files {
        if let Some(converted) = tree::read(&folder.join("out"), &file.path) {
            file.bytes = converted.bytes;
        }
    }
    Ok(())
}

/// In the tree's own repository and sandbox, since a filter is a program.
async fn git(bench: &Bench, folder: &Path, script: &str, input: String) -> Result<(), Error> {
    let process = bench.launcher.clone().allow(&bench.tree).allow(folder).shell(script);
    let process = process.env("FOLDER", folder).env("GIT_INDEX_FILE", folder.join("index"));
    let finished = process.dir(&bench.tree).stdin(input.into()).run().await;
    finished.map_err(devgate_runners::Error::from)?;
    Ok(())
}
