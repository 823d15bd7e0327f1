//! What a file is for, judged by its path.

use crate::Language;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Code,
    /// Tests, their helpers, fixtures, snapshots and runner settings.
    Test,
    /// Declares dependencies, and may hold runner settings too.
    Manifest,
}

const MANIFESTS: &str = "Cargo.toml Cargo.lock package.json package-lock.json npm-shrinkwrap.json \
    yarn.lock pnpm-lock.yaml pnpm-workspace.yaml bun.lock bun.lockb pyproject.toml setup.py \
    setup.cfg Pipfile Pipfile.lock poetry.lock uv.lock pdm.lock go.mod go.sum go.work go.work.sum \
    pom.xml build.gradle build.gradle.kts settings.gradle settings.gradle.kts";
const TEST_FOLDERS: &str = "test tests __tests__ __test__ spec specs e2e testdata test_data \
    test-data __mocks__ __snapshots__ __fixtures__ integrationTest testFixtures";
/// Holds test data, unless the file is source code.
const DATA_FOLDERS: &str = "fixtures snapshots golden goldens";
const RUNNER_SETTINGS: &str = "conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini \
    .coveragerc nextest.toml .nycrc .c8rc .taprc junit-platform.properties";
const RUNNER_PREFIXES: &str = "jest.config. jest.setup. vitest.config. vitest.setup. \
    vitest.workspace. .mocharc. ava.config. karma.conf. playwright.config. setupTests. .nycrc. .c8rc.";

pub fn side(path: &str) -> Side {
    let name = file_name(path);
    let in_folder = |names: &str| path.rsplit('/').skip(1).any(|folder| listed(names, folder));
    if listed(MANIFESTS, name) || (name.starts_with("requirements") && name.ends_with(".txt")) {
        let is_sample = in_folder("testdata fixtures __fixtures__");
        return if is_sample { Side::Test } else { Side::Manifest };
    }
    let is_test = match Language::of(path) {
        Some(Language::Java) if path.contains("src/main/") => false,
        Some(Language::Go) => is_named_as_test(path) || in_folder("testdata test tests"),
        Some(language) if language.is_script() => is_named_as_test(path) || in_folder(TEST_FOLDERS),
        Some(_) => is_named_as_test(path) || in_folder("test tests testdata integrationTest e2e"),
        None => in_folder(TEST_FOLDERS) || in_folder(DATA_FOLDERS) || is_snapshot(path),
    };
    if is_test || is_runner_settings(path) { Side::Test } else { Side::Code }
}

pub(crate) fn is_runner_settings(path: &str) -> bool {
    let name = file_name(path);
    listed(RUNNER_SETTINGS, name)
        || RUNNER_PREFIXES.split(' ').any(|prefix| name.starts_with(prefix))
}

/// Whether a runner with default settings would take the file for one that holds tests.
pub(crate) fn is_named_as_test(path: &str) -> bool {
    let stem = file_name(path).rsplit_once('.').map_or("", |(stem, _)| stem);
    let ends = |endings: &str| endings.split(' ').any(|ending| stem.ends_with(ending));
    match Language::of(path) {
        Some(Language::Rust) => stem == "tests" || ends("_tests"),
        Some(Language::Python) => {
            stem.starts_with("test_") || ends("_test") || listed("test tests", stem)
        }
        Some(Language::Go) => ends("_test"),
        Some(Language::Java) => ends("Test Tests TestCase IT"),
        Some(Language::JavaScript | Language::TypeScript) => {
            stem == "test" || ends(".test .spec _test -test .test-d .cy .e2e-spec")
        }
        None => false,
    }
}

/// Whether the file records what a test expects.
pub(crate) fn is_snapshot(path: &str) -> bool {
    let name = file_name(path);
    let suffixes = "snap snapshot ambr golden approved";
    name.split('.').skip(1).any(|suffix| listed(suffixes, suffix)) && Language::of(path).is_none()
}

/// Documentation, and the dot files of editors and services.
pub(crate) fn is_prose(path: &str) -> bool {
    let name = file_name(path);
    name.starts_with('.')
        || name.ends_with(".md")
        || name.ends_with(".rst")
        || path.starts_with(".github/")
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether `word` is one of the space-separated `words`.
pub(crate) fn listed(words: &str, word: &str) -> bool {
    words.as_bytes().split(|&byte| byte == b' ').any(|candidate| candidate == word.as_bytes())
}
