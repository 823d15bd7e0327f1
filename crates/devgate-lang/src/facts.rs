//! The part of a language that is plain data: its `facts.toml`.

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Facts {
    /// The endings of its source files, without the dot.
    pub extensions: Vec<String>,
    /// The files that declare or lock dependencies.
    pub manifests: Patterns,
    /// The source files that a runner with default settings takes for tests.
    pub test_files: Patterns,
    /// The folders in which every source file is a test or serves one.
    pub test_folders: Patterns,
    /// The folders whose source files ship, whatever they are called.
    #[serde(default)]
    pub code_folders: Patterns,
    /// The files that set up a test runner.
    #[serde(default)]
    pub runner_settings: Patterns,
    /// The folders in which packages from elsewhere are installed.
    #[serde(default)]
    pub installed: Patterns,
    /// For a kind of database or queue, the drivers whose names do not hold its own.
    #[serde(default)]
    pub drivers: std::collections::BTreeMap<String, Vec<String>>,
    #[serde(default)]
    pub output: Vec<Output>,
    pub missing: MissingPatterns,
}

impl Facts {
    pub(crate) fn read(text: &str) -> Self {
        toml::from_str(text).expect("a test reads the facts of every language")
    }
}

/// What a tool leaves in a project, as gitignore patterns.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Output {
    /// The patterns hold only for a project that has one of these files. Empty means always.
    #[serde(default)]
    pub beside: Vec<String>,
    /// What a clean between two commits spares, so that builds stay warm.
    #[serde(default)]
    pub kept: Vec<String>,
    /// What never belongs in a commit.
    #[serde(default)]
    pub litter: Vec<String>,
}

/// How its tools say that something does not exist, as regular expressions.
///
/// `{name}` captures the name, and `{scope}` skips what qualifies it, such as `a.b.` or `a/b/`. A
/// pattern with no `{name}` hides the text that it matches from the patterns after it.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MissingPatterns {
    pub module: Vec<String>,
    pub import: Vec<String>,
    pub variable: Vec<String>,
    pub member: Vec<String>,
    pub signature: Vec<String>,
}

/// Patterns for the end of a path. Each may have several parts, and one `*` in a part.
#[derive(Default, Deserialize)]
pub struct Patterns(Vec<String>);

impl Patterns {
    pub fn matches(&self, path: &str) -> bool {
        self.0.iter().any(|pattern| {
            let mut parts = path.rsplit('/');
            pattern.rsplit('/').all(|part| parts.next().is_some_and(|name| fits(part, name)))
        })
    }

    pub fn matches_a_folder_of(&self, path: &str) -> bool {
        path.match_indices('/').any(|(end, _)| self.matches(&path[..end]))
    }
}

fn fits(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == name,
    }
}
