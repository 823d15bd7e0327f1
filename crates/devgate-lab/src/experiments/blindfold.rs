//! Does a check read this tree at all? One that names no tests may be testing other files.

use devgate_lang::Language;
use devgate_model::check::Check;
use devgate_runners::Selection;

use crate::{Error, Lab, Variant};

const UNREADABLE: &str = "}{ ) ( made unreadable by devgate \" '\n";

/// Whether the check passes with every source file and changed file among `files` spoiled.
pub async fn blindfold(lab: &mut Lab<'_>, check: &Check, files: &[String]) -> Result<bool, Error> {
    let source = files.iter().map(String::as_str).filter(|path| Language::of(path).is_some());
    let changed = lab.sources.changes.iter().map(|change| change.path());
    let spoiled = source.chain(changed).fold(Variant::HEAD, |all, path| all.with(path, UNREADABLE));
    lab.show(spoiled).await?;
    Ok(lab.run(check, &Selection::All).await?.exit.success())
}
