//! The files of a tree that has one commit's code and the other's tests.

mod examples;
mod manifest;
pub mod products;
pub mod rust;

use std::collections::BTreeSet;

use devgate_guard::{Language, Side};
use devgate_model::change::{FileChange, FileKind, Version};
use devgate_model::finding::GuardFinding;
use devgate_model::text::decode;
use regex::regex;

use crate::sources::{Commit, Sources};
use crate::tree::Overlay;

/// The base's code under head's tests. Manifests are those of `manifests`, but for the sections
/// that say how tests run.
pub fn red(sources: &Sources<'_>, manifests: Commit) -> Overlay {
    overlay(sources, Commit::Head, manifests)
}

/// Head's code under the base's tests and runner settings.
pub fn replay(sources: &Sources<'_>) -> Overlay {
    overlay(sources, Commit::Base, Commit::Head)
}

/// Puts the base's way of running checks back into the files of `findings`, whichever side they are on.
pub fn restore_settings<'f>(
    overlay: &mut Overlay,
    sources: &Sources<'_>,
    findings: impl Iterator<Item = &'f GuardFinding>,
) {
    let files: Vec<_> = findings.map(|finding| finding.file.as_str()).collect();
    // A setting inside source code cannot be put back without that code.
    let files: Vec<_> = files.into_iter().filter(|file| !is_source(sources, file)).collect();
    for change in sources.changes.iter().filter(|change| files.contains(&change.path())) {
        let mixed = change.new.as_ref().and_then(|new| mixed_manifest(new, change.old.as_ref()));
        overlay.extend(change.new.iter().map(|new| (new.path.clone(), None)));
        let restored = mixed.or_else(|| change.old.clone());
        overlay.extend(restored.map(|version| (version.path.clone(), Some(version))));
    }
    drop_unchanged(overlay, sources);
}

/// Puts the base's doctests back into those of `files` that have lost or edited one, and names them.
pub fn restore_examples<'f>(
    overlay: &mut Overlay,
    sources: &Sources<'_>,
    mut files: BTreeSet<&'f str>,
) -> BTreeSet<&'f str> {
    files.retain(|file| {
        let (old, new) = (sources.changed(Commit::Base, file), sources.changed(Commit::Head, file));
        let code = overlay.get(*file).map_or(new, Option::as_ref);
        let restored = old.zip(code).and_then(|(old, code)| {
            rewritten(code, |text| examples::restore(file, text, &decode(&old.bytes)?))
        });
        restored.map(|version| overlay.insert(version.path.clone(), Some(version))).is_some()
    });
    files
}

/// Whether the change raises code that no mixed tree can put back: a submodule, or a package that
/// `setup` installs.
pub fn changes_installed_code(sources: &Sources<'_>) -> bool {
    let needs = |it: &Version| manifest::installed(&it.path, &decode(&it.bytes)?);
    let mut edits = sources.changes.iter().filter_map(|it| it.old.as_ref().zip(it.new.as_ref()));
    edits.any(|(old, new)| {
        new.kind == FileKind::Submodule
            || (sources.side(&new.path) == Side::Manifest && needs(old) != needs(new))
    })
}

fn is_source(sources: &Sources<'_>, file: &str) -> bool {
    let is_setting = regex!(r"\.config\.|(^|/)(\.[^/]*|noxfile\.py)$").is_match(file);
    sources.side(file) == Side::Code && Language::of(file).is_some() && !is_setting
}

fn overlay(sources: &Sources<'_>, tests: Commit, manifests: Commit) -> Overlay {
    let mut overlay = Overlay::new();
    let is_submodule = |version: &Version| version.kind == FileKind::Submodule;
    let changes = sources.changes.iter().filter(|c| !c.old.iter().chain(&c.new).any(is_submodule));
    for change in changes {
        for commit in [Commit::Base, Commit::Head] {
            let Some(version) = commit.version(change) else { continue };
            let theirs = tests.version(change);
            let kept = match sources.side(&version.path) {
                Side::Test => (commit == tests).then(|| version.clone()),
                Side::Code => {
                    (commit != tests).then(|| with_tests(version, change, tests, sources))
                }
                Side::Manifest => (commit == manifests)
                    .then(|| mixed_manifest(version, theirs).unwrap_or_else(|| version.clone())),
            };
            let slot = overlay.entry(version.path.clone()).or_default();
            *slot = kept.or(slot.take());
        }
    }
    drop_unchanged(&mut overlay, sources);
    overlay
}

fn drop_unchanged(overlay: &mut Overlay, sources: &Sources<'_>) {
    overlay.retain(|path, version| version.as_ref() != sources.changed(Commit::Head, path));
}

fn with_tests(code: &Version, change: &FileChange, tests: Commit, sources: &Sources) -> Version {
    if Language::of(&code.path) != Some(Language::Rust) {
        return code.clone();
    }
    // Git may pair `a.rs` with a piece that was split off, where its tests are in `a/mod.rs`.
    let respelled = match code.path.strip_suffix("/mod.rs") {
        Some(module) => format!("{module}.rs"),
        None => format!("{}/mod.rs", code.path.trim_end_matches(".rs")),
    };
    let theirs = sources.changed(tests, &respelled).or(tests.version(change));
    let theirs = theirs.filter(|other| sources.side(&other.path) == Side::Code);
    let theirs = theirs.and_then(|other| decode(&other.bytes)).unwrap_or_default();
    rewritten(code, |text| Some(rust::graft(text, &theirs))).unwrap_or_else(|| code.clone())
}

fn mixed_manifest(code: &Version, tests: Option<&Version>) -> Option<Version> {
    let tests = decode(&tests?.bytes)?;
    rewritten(code, |text| manifest::mix(&code.path, text, &tests))
}

fn rewritten(version: &Version, edit: impl Fn(&str) -> Option<String>) -> Option<Version> {
    let before = decode(&version.bytes).filter(|_| version.kind != FileKind::Symlink)?;
    let after = edit(&before)?;
    let bytes = if after == before { version.bytes.clone() } else { after.into_bytes() };
    Some(Version { path: version.path.clone(), kind: version.kind, bytes })
}
