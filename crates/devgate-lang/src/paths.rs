//! What a file is for, judged by its path from the repository's root.

use regex::regex;

use crate::facts::Output;
use crate::{LANGUAGES, Language};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Source code, and every file that has no other role.
    Code,
    /// Tests, their helpers, fixtures, snapshots and runner settings.
    Test,
    /// Declares dependencies, and may hold runner settings too.
    Manifest,
    Prose,
    Ci,
}

/// Where CI systems keep their settings. A folder ends in `/`.
pub const CI_PATHS: &[&str] = &[
    ".github/workflows/",
    ".github/actions/",
    ".gitea/workflows/",
    ".forgejo/workflows/",
    ".gitlab-ci.yml",
    ".circleci/",
    ".travis.yml",
    ".drone.yml",
    ".woodpecker.yml",
    ".woodpecker.yaml",
    ".woodpecker/",
    ".buildkite/",
    ".cirrus.yml",
    ".semaphore/",
    ".appveyor.yml",
    "appveyor.yml",
    "azure-pipelines.yml",
    "Jenkinsfile",
];

/// Whole projects lie in these as samples, manifests and all.
const SAMPLE_FOLDERS: &[&str] = &["testdata", "fixtures", "__fixtures__"];
/// A file in one of these serves the tests, unless it is source code.
const DATA_FOLDERS: &[&str] = &["fixtures", "snapshots", "golden", "goldens", "test_data"];

pub fn role(path: &str) -> Role {
    if is_runner_settings(path) {
        Role::Test
    } else if is_manifest(path) {
        if is_in(SAMPLE_FOLDERS, path) { Role::Test } else { Role::Manifest }
    } else if serves_tests(path) {
        Role::Test
    } else if is_ci(path) {
        Role::Ci
    } else if is_prose(path) {
        Role::Prose
    } else {
        Role::Code
    }
}

fn serves_tests(path: &str) -> bool {
    let Some(language) = Language::of(path) else {
        let is_in_tests = |it: &&Language| it.facts.test_folders.matches_a_folder_of(path);
        return LANGUAGES.iter().any(is_in_tests) || is_in(DATA_FOLDERS, path) || is_snapshot(path);
    };
    !language.facts.code_folders.matches_a_folder_of(path)
        && (is_named_as_test(path) || language.facts.test_folders.matches_a_folder_of(path))
}

/// Whether a change to this file calls for even a plain installation again.
pub fn feeds_setup(path: &str) -> bool {
    is_manifest(path) || LANGUAGES.iter().any(|it| it.facts.generator_inputs.matches(path))
}

pub fn is_manifest(path: &str) -> bool {
    LANGUAGES.iter().any(|language| language.facts.manifests.matches(path))
}

pub fn is_installed(folder: &str) -> bool {
    LANGUAGES.iter().any(|language| language.facts.installed.matches(folder))
}

pub fn is_runner_settings(path: &str) -> bool {
    LANGUAGES.iter().any(|language| language.facts.runner_settings.matches(path))
}

/// Whether a runner with default settings would take the file for one that holds tests.
pub fn is_named_as_test(path: &str) -> bool {
    Language::of(path).is_some_and(|it| it.facts.test_files.matches(without_extension(path)))
}

/// Whether the file records what a test expects.
pub fn is_snapshot(path: &str) -> bool {
    let suffixes = ["snap", "snapshot", "ambr", "golden", "approved", "verified", "expected"];
    file_name(path).split('.').skip(1).any(|suffix| suffixes.contains(&suffix))
        && Language::of(path).is_none()
}

/// Whether the file is written for people to read, wherever it lies.
pub fn is_prose(path: &str) -> bool {
    let name = file_name(path).to_lowercase();
    let documents =
        ["authors", "changelog", "changes", "copying", "license", "news", "notice", "readme"];
    [".md", ".markdown", ".rst", ".adoc"].iter().any(|ending| name.ends_with(ending))
        || documents.contains(&name.trim_end_matches(".txt"))
        || is_news_fragment(path)
}

/// An entry for the changelog, named as towncrier asks: an issue or `+name`, then its kind.
fn is_news_fragment(path: &str) -> bool {
    let name = regex!(
        r"(?x)^(\d+|\+[\w-]+)
        \.(feature|bugfix|doc|removal|misc|breaking|deprecation|internal|other|trivial)
        (\.\d+)?(\.txt)?$"
    );
    name.is_match(file_name(path)) && regex!("(?i)news|change|fragments").is_match(folder(path))
}

pub fn is_ci(path: &str) -> bool {
    let is_yaml = path.ends_with(".yml") || path.ends_with(".yaml");
    let is_in_folder = |place: &&str| place.ends_with('/') && path.starts_with(place);
    CI_PATHS.contains(&path) || (is_yaml && CI_PATHS.iter().any(is_in_folder))
}

/// Whether a path that `setup` made is known to owe nothing to the project's code.
pub fn is_apart_from_code(path: &str) -> bool {
    let (path, name) = (path.trim_end_matches('/'), file_name(path.trim_end_matches('/')));
    // Version files are made from tags, and lock files from manifests.
    is_installed(path)
        || is_manifest(path)
        || name.starts_with(".env")
        || name.contains("version")
        || path.split('/').any(|part| part == ".husky")
}

/// Whether a path that `setup` made looks built from the project's own code.
pub fn is_built_code(path: &str) -> bool {
    let folders = ["bin", "build", "cjs", "dist", "esm", "gen", "generated", "lib", "out", "types"];
    let name = file_name(path.trim_end_matches('/'));
    let is_binary = [".dylib", ".jar", ".node", ".so", ".wasm"].iter().any(|it| name.ends_with(it));
    let is_code = is_binary || Language::of(name).is_some();
    // Version files are made from tags, and hidden ones from the lock file.
    folders.contains(&name) || is_code && !name.starts_with('.') && !name.contains("version")
}

/// Gitignore patterns that a clean between commits may spare. `has` says whether the project has a
/// file, since a folder such as `target` is output only beside the tool that fills it.
pub fn build_folders(has: impl Fn(&str) -> bool) -> Vec<String> {
    outputs(has).flat_map(|output| output.kept.clone()).collect()
}

/// Gitignore patterns of untracked paths that never belong in a commit.
pub fn litter(has: impl Fn(&str) -> bool) -> Vec<String> {
    outputs(has).flat_map(|output| output.litter.clone()).chain([".DS_Store".into()]).collect()
}

fn outputs(has: impl Fn(&str) -> bool) -> impl Iterator<Item = &'static Output> {
    let all = LANGUAGES.iter().flat_map(|language| &language.facts.output);
    all.filter(move |output| output.beside.is_empty() || output.beside.iter().any(|it| has(it)))
}

fn is_in(folders: &[&str], path: &str) -> bool {
    path.rsplit('/').skip(1).any(|folder| folders.contains(&folder))
}

/// A path's folder, which is empty at the root.
pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A file's name up to its first dot.
pub fn stem(path: &str) -> &str {
    file_name(path).split('.').next().unwrap_or_default()
}

/// The word by which code names a file. A module goes without its ending.
pub fn name_in_code(path: &str) -> &str {
    if Language::of(path).is_some() { stem(path) } else { file_name(path) }
}

fn without_extension(path: &str) -> &str {
    path.rsplit_once('.').map_or(path, |(rest, _)| rest)
}

/// Joins two paths, and drops their empty and `.` parts.
pub fn join(folder: &str, name: &str) -> String {
    let parts = folder.split('/').chain(name.split('/'));
    parts.filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/")
}
