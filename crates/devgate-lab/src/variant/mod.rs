//! A variant of the tree: one commit's code, either commit's tests, and edits on top.

mod examples;
mod manifest;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use devgate_lang::paths::{self, Role, file_name};
use devgate_lang::{LANGUAGES, Language};
use devgate_model::change::{FileChange, FileKind, Side, Version};
use devgate_model::text::{decode, decode_lossy};
use regex::regex;

use crate::identity::mixing;
use crate::sources::Sources;
use crate::tree::Overlay;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    pub code: Side,
    /// Also the runner's settings, and the sections of a manifest that say how tests run.
    pub tests: Side,
    /// The rest of each manifest, and the lock files.
    pub manifests: Side,
    /// Files that run checks as the base did, whatever their role.
    pub old_settings: BTreeSet<String>,
    /// Files that get the base's doctests back.
    pub old_examples: BTreeSet<String>,
    /// New contents for files of the tree. A link or an absent file is left as it is.
    pub edits: BTreeMap<String, Vec<u8>>,
}

impl Variant {
    pub const HEAD: Self = Self::of(Side::Head, Side::Head, Side::Head);
    pub const BASE: Self = Self::of(Side::Base, Side::Base, Side::Base);
    /// Head's code under the base's tests.
    pub const REPLAY: Self = Self::of(Side::Head, Side::Base, Side::Head);
    /// The base's code under head's tests, with the dependencies that are installed.
    pub const RED: Self = Self::of(Side::Base, Side::Head, Side::Head);

    const fn of(code: Side, tests: Side, manifests: Side) -> Self {
        Self {
            code,
            tests,
            manifests,
            old_settings: BTreeSet::new(),
            old_examples: BTreeSet::new(),
            edits: BTreeMap::new(),
        }
    }

    pub fn with(mut self, path: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.edits.insert(path.to_owned(), bytes.into());
        self
    }

    /// [`Self::RED`], or with the base's manifests when they are all that the change is.
    pub(crate) fn red(sources: &Sources<'_>) -> Self {
        let manifests = if changes_code(sources) { Side::Head } else { Side::Base };
        Self { manifests, ..Self::RED }
    }

    /// Where it differs from head before its edits, as git would store the files.
    pub(crate) fn overlay(&self, sources: &Sources<'_>) -> Overlay {
        let mut overlay = Overlay::new();
        let is_submodule = |version: &Version| version.kind == FileKind::Submodule;
        let listed = self.listed_files(sources);
        for change in
            sources.changes.iter().filter(|it| !it.old.iter().chain(&it.new).any(is_submodule))
        {
            for side in [Side::Base, Side::Head] {
                let Some(version) = side.version(change) else { continue };
                let is_needed = self.tests.version(change).is_none()
                    && listed.contains(file_name(&version.path));
                let kept = if self.old_settings.contains(change.path())
                    && !is_source(sources, change.path())
                {
                    with_old_settings(side, change)
                } else if is_needed
                    && side == self.manifests
                    && sources.role(&version.path) == Role::Test
                {
                    Some(version.clone())
                } else {
                    self.file(side, version, change, sources)
                };
                let slot = overlay.entry(version.path.clone()).or_default();
                *slot = kept.or(slot.take());
            }
        }
        for file in &self.old_examples {
            let code = overlay.get(file).map_or(sources.changed(Side::Head, file), Option::as_ref);
            if let Some(restored) = code.and_then(|code| with_old_examples(code, sources)) {
                overlay.insert(file.clone(), Some(restored));
            }
        }
        overlay.retain(|path, version| version.as_ref() != sources.changed(Side::Head, path));
        overlay
    }

    /// What becomes of the version that `side` has of a changed file.
    fn file(
        &self,
        side: Side,
        version: &Version,
        change: &FileChange,
        sources: &Sources<'_>,
    ) -> Option<Version> {
        let (wanted, mixed) = match sources.role(&version.path) {
            // An old test may look for the expected result of each thing that the code has.
            Role::Test
                if self.code == Side::Head && change.old.is_none() && is_data(&version.path) =>
            {
                (side, None)
            }
            Role::Test => (self.tests, None),
            _ if side == self.tests => (self.owner(&version.path, sources), None),
            Role::Manifest => (self.manifests, mixed_manifest(version, self.tests.version(change))),
            _ if side == self.code => (side, with_tests(version, change, self.tests, sources)),
            _ => (self.code, None),
        };
        (side == wanted).then(|| mixed.unwrap_or_else(|| version.clone()))
    }

    fn owner(&self, path: &str, sources: &Sources<'_>) -> Side {
        if sources.role(path) == Role::Manifest { self.manifests } else { self.code }
    }

    /// The names of the source files that a manifest lists one by one, and cannot be built without.
    fn listed_files(&self, sources: &Sources<'_>) -> HashSet<String> {
        let manifests = sources
            .all_changed(self.manifests)
            .filter(|it| sources.role(&it.path) == Role::Manifest);
        let text: String = manifests.map(|it| decode_lossy(&it.bytes)).collect();
        let names = text.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c));
        let is_built =
            |name: &&str| Language::of(name).is_some_and(|it| it.facts.style.is_compiled);
        names.filter(is_built).map(str::to_owned).collect()
    }
}

/// Whether more than tests, manifests and prose changed.
pub fn changes_code(sources: &Sources<'_>) -> bool {
    Variant::RED.overlay(sources).keys().any(|path| sources.role(path) != Role::Prose)
}

/// What builds may have made of the files that `overlay` removes, and would keep.
pub fn stale_products(overlay: &Overlay) -> Vec<String> {
    let products = |is_present| -> BTreeSet<String> {
        let files = overlay.iter().filter(|(_, version)| version.is_some() == is_present);
        files
            .flat_map(|(file, _)| LANGUAGES.iter().flat_map(|it| it.mixing.products(file)))
            .collect()
    };
    // Another file may make the same product.
    (&products(false) - &products(true)).into_iter().collect()
}

/// `code` with the base's doctests, if it has lost or edited one.
pub fn with_old_examples(code: &Version, sources: &Sources<'_>) -> Option<Version> {
    let old = decode(&sources.changed(Side::Base, &code.path)?.bytes)?;
    rewritten(code, |text| examples::restore(&code.path, text, &old))
}

fn with_old_settings(side: Side, change: &FileChange) -> Option<Version> {
    let mixed = change.new.as_ref().and_then(|new| mixed_manifest(new, change.old.as_ref()));
    match side {
        Side::Head => mixed,
        Side::Base => change.old.clone().filter(|_| mixed.is_none()),
    }
}

/// Neither code nor a setting, so only a test that asks for it reads it.
fn is_data(path: &str) -> bool {
    Language::of(path).is_none()
        && !paths::is_runner_settings(path)
        && !file_name(path).starts_with('.')
}

/// A setting inside source code cannot be put back without that code.
fn is_source(sources: &Sources<'_>, file: &str) -> bool {
    let is_product = |language: &Language| {
        !language.facts.mixing.task_files.matches(file)
            && !regex!(r"\.config\.|(^|/)\.[^/]*$").is_match(file)
    };
    sources.role(file) == Role::Code && Language::of(file).is_some_and(is_product)
}

fn with_tests(
    code: &Version,
    change: &FileChange,
    tests: Side,
    sources: &Sources,
) -> Option<Version> {
    let mixing = mixing(&code.path);
    // Git may pair a module with a piece that was split off, where its tests moved with the rest.
    let moved = mixing.other_path(&code.path).and_then(|path| sources.changed(tests, &path));
    let theirs = moved.or(tests.version(change)).filter(|it| sources.role(&it.path) == Role::Code);
    let theirs = theirs.and_then(|other| decode(&other.bytes)).unwrap_or_default();
    rewritten(code, |text| mixing.graft(text, &theirs))
}

/// Whether the change raises code that no mixed tree can put back: a submodule, or a package that
/// `setup` installs.
pub fn changes_installed_code(sources: &Sources<'_>) -> bool {
    let needs = |it: &Version| manifest::installed(&it.path, &decode(&it.bytes)?);
    let mut edits = sources.changes.iter().filter_map(|it| it.old.as_ref().zip(it.new.as_ref()));
    edits.any(|(old, new)| {
        new.kind == FileKind::Submodule
            || (sources.role(&new.path) == Role::Manifest && needs(old) != needs(new))
    })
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
