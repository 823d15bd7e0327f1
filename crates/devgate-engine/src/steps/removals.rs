//! Looks through the whole commit for uses of what was removed with its tests.

use std::collections::BTreeSet;

use devgate_guard::Removals;
use devgate_lang::Language;
use devgate_model::change::FileChange;
use devgate_model::finding::{GuardFinding, Rule};
use devgate_model::ids::Commit;
use devgate_model::text::decode_lossy;

use crate::Result;
use crate::engine::Engine;

/// `api-removed` excuses a lost test, so it is checked against the files that the guard does not read.
pub async fn add_uses(
    engine: &Engine,
    at: &Commit,
    changes: &[FileChange],
    findings: &mut Vec<GuardFinding>,
) -> Result<()> {
    if findings.iter().all(|finding| finding.rule != Rule::ApiRemoved) {
        return Ok(());
    }
    let removals = Removals::of(changes);
    let holders = engine.repo.mentions(at, &removals.names()).await?.into_iter();
    let files = holders.map(|(file, _)| file).filter(|file| Language::of(file).is_some());
    let files = Vec::from_iter(BTreeSet::from_iter(files));
    for (path, bytes) in files.iter().zip(engine.repo.read_files(at, &files).await?) {
        findings.extend(removals.used_in(path, &decode_lossy(&bytes.unwrap_or_default())));
    }
    Ok(())
}
