//! What a path means to the build tools.

use std::path::Path;

/// Gitignore patterns that a clean between commits may spare.
pub const BUILD_FOLDERS: &[&str] = &[
    // All but `classes` and `test-classes`, where Maven keeps its copy of a deleted resource.
    "**/target/[!ct]*",
    "**/target/c[!l]*",
    "**/target/t[!e]*",
    "node_modules/",
    ".venv/",
    "*.egg-info/",
    ".gradle/",
    ".mypy_cache/",
    ".ruff_cache/",
    ".pnp.*",
    ".yarn/",
];

/// Gitignore patterns of untracked paths that never belong in a commit.
pub const LITTER: &[&str] = &[
    "/target/",
    // Deeper down, `target` may as well be a source folder.
    "**/target/debug/",
    "**/target/release/",
    "**/target/nextest/",
    "**/target/classes/",
    "**/target/test-classes/",
    "**/target/surefire-reports/",
    "**/target/.rustc_info.json",
    "**/target/CACHEDIR.TAG",
    "**/build/test-results/",
    "node_modules",
    ".venv",
    "__pycache__/",
    "*.pyc",
    "*.egg-info/",
    ".pytest_cache/",
    ".mypy_cache/",
    ".ruff_cache/",
    ".hypothesis/",
    ".tox/",
    ".nox/",
    ".coverage",
    ".nyc_output/",
    ".eslintcache",
    "*.tsbuildinfo",
    ".gradle/",
    ".DS_Store",
];

/// Those of `patterns` that hold for the projects in `folders`. Unless Cargo or Maven fills it,
/// `target` is a folder like any other: it may hold source, or copies that go stale.
pub fn patterns_for(patterns: &[&str], folders: &[impl AsRef<Path>]) -> Vec<String> {
    let signs = ["Cargo.toml", "pom.xml", "target/.rustc_info.json"];
    let has_target =
        folders.iter().any(|folder| signs.iter().any(|sign| folder.as_ref().join(sign).exists()));
    let holding = patterns.iter().filter(|pattern| has_target || !pattern.contains("target/"));
    holding.map(|pattern| pattern.to_string()).collect()
}

const MANIFESTS: &[&str] = &[
    "Cargo.toml",
    "Cargo.lock",
    "package.json",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "pnpm-workspace.yaml",
    "yarn.lock",
    "bun.lock",
    "bun.lockb",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "uv.lock",
    "poetry.lock",
    "Pipfile",
    "Pipfile.lock",
    "go.mod",
    "go.sum",
    "go.work",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "settings.gradle",
    "settings.gradle.kts",
    "Gemfile",
    "Gemfile.lock",
    "composer.json",
    "composer.lock",
];

/// Whether a change to this file calls for `setup` again.
pub fn is_manifest(path: &str) -> bool {
    let mut parts = path.rsplit('/');
    let name = parts.next().unwrap_or(path);
    let lists_requirements = name.contains("requirements") || parts.next() == Some("requirements");
    MANIFESTS.contains(&name) || (lists_requirements && name.ends_with(".txt"))
}

/// Whether a path that `setup` made looks built from the project's own code, as by npm's `prepare`.
pub fn is_built_code(path: &str) -> bool {
    const FOLDERS: [&str; 10] =
        ["bin", "build", "cjs", "dist", "esm", "gen", "generated", "lib", "out", "types"];
    const ENDINGS: [&str; 12] =
        ["cjs", "dylib", "go", "jar", "js", "mjs", "node", "py", "rs", "so", "ts", "wasm"];
    let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or(path);
    let is_code = name.rsplit_once('.').is_some_and(|(_, ending)| ENDINGS.contains(&ending));
    // Version files are made from tags, and Yarn's `.pnp.cjs` from the lock file.
    FOLDERS.contains(&name) || is_code && !name.starts_with('.') && !name.contains("version")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn manifests_are_known_at_any_depth() {
        for path in ["web/package.json", "requirements-dev.txt", "api/requirements/test.txt"] {
            assert!(is_manifest(path), "{path}");
        }
        for path in ["docs/requirements.md", "src/package.json.rs", "notes.txt", ""] {
            assert!(!is_manifest(path), "{path}");
        }
    }
}
