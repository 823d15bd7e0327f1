//! Finds a project's setup and checks from the few files that declare them.

mod compiled;
mod folder;
mod make;
mod node;
mod python;
mod python_tests;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;

use devgate_model::check::Check;

pub(crate) use self::folder::Folder;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Detected {
    /// For `sh -c`, at the root of a fresh tree.
    pub setup: Option<String>,
    pub checks: Vec<Check>,
}

/// In the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Build,
    Typecheck,
    Lint,
    Test,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Build => "build",
            Self::Typecheck => "typecheck",
            Self::Lint => "lint",
            Self::Test => "test",
        }
    }
}

/// What one toolchain does in one folder.
#[derive(Default)]
struct Plan {
    setup: Option<String>,
    checks: BTreeMap<Kind, String>,
    /// Its commands reach the same toolchain's projects in the folders below.
    covers_below: bool,
}

/// Says whether a program is on `PATH`.
type Installed<'a> = &'a dyn Fn(&str) -> bool;
type Detector = fn(&Folder, Installed) -> Option<Plan>;

const TOOLCHAINS: &[(&str, Detector)] = &[
    ("rust", compiled::cargo),
    ("go", compiled::go),
    ("python", python::plan),
    ("java", compiled::java),
    ("js", node::plan),
];

/// Folders whose projects are not the product.
const ASIDE: &str = "node_modules target vendor third_party third-party external deps dist build \
    out venv env doc docs website site example examples sample samples demo demos playground \
    template templates test tests testdata fixtures __tests__ e2e bench benches benchmark \
    benchmarks fuzz scripts tools hack contrib";
const ASIDE_BY_FIRST_WORD: &[&str] =
    &["perf", "bench", "benchmark", "benchmarks", "example", "examples"];
/// Bounds the work in a repository with thousands of folders.
const MOST_FOLDERS: usize = 200;

struct Part {
    toolchain: &'static str,
    dir: String,
    plan: Plan,
}

pub fn detect(root: &Path) -> Detected {
    detect_with(root, &|program| which::which(program).is_ok())
}

fn detect_with(root: &Path, installed: Installed) -> Detected {
    let mut parts = find_parts(root, installed);
    make::apply(&Folder::new(root, ""), &mut parts, installed);
    // A project with no check still needs its setup if make or the user's own checks may use it.
    let has_checks = |part: &Part| !part.plan.checks.is_empty();
    let is_served = parts.iter().any(|part| has_checks(part) && part.toolchain != make::TOOLCHAIN);
    parts.retain(|part| {
        has_checks(part) || part.plan.covers_below || (part.dir.is_empty() && !is_served)
    });
    let is_alone = parts.iter().filter(|part| has_checks(part)).count() == 1;

    let setups = parts.iter().filter_map(|part| {
        let setup = part.plan.setup.as_ref()?;
        let in_folder = || format!("(cd {} && {setup})", quote(&format!("./{}", part.dir)));
        Some(if part.dir.is_empty() { setup.clone() } else { in_folder() })
    });
    let setup = setups.reduce(|all, next| format!("{all} && {next}"));

    let mut checks: Vec<Check> = Vec::new();
    for kind in [Kind::Build, Kind::Typecheck, Kind::Lint, Kind::Test] {
        for part in &parts {
            let Some(run) = part.plan.checks.get(&kind) else { continue };
            let is_free = |name: &String| checks.iter().all(|check| check.name != *name);
            let name = names(kind, part, is_alone).find(is_free).unwrap_or_default();
            let dir = (!part.dir.is_empty()).then(|| part.dir.clone());
            checks.push(Check { dir, ..Check::new(name, run) });
        }
    }
    Detected { setup, checks }
}

/// The names that a check may take, best first.
fn names(kind: Kind, part: &Part, is_alone: bool) -> impl Iterator<Item = String> {
    // `lint-test-utils` would count as a test check.
    let words = part.dir.split(|c: char| !c.is_alphanumeric());
    let words = words.filter(|word| !matches!(*word, "" | "test" | "tests"));
    let whole = [kind.name()].into_iter().chain(words).collect::<Vec<_>>().join("-");
    let plain = is_alone.then(|| kind.name().to_owned());
    let by_toolchain = format!("{whole}-{}", part.toolchain);
    let numbered = (2..).map({
        let name = by_toolchain.clone();
        move |number| format!("{name}-{number}")
    });
    plain.into_iter().chain([whole, by_toolchain]).chain(numbered)
}

/// The projects at the root, and one or two folders down.
fn find_parts(root: &Path, installed: Installed) -> Vec<Part> {
    let mut parts: Vec<Part> = Vec::new();
    let mut level = vec![Folder::new(root, "")];
    for depth in 0..=2 {
        for folder in &level {
            for &(toolchain, detector) in TOOLCHAINS {
                let is_covered = parts.iter().any(|part| {
                    part.toolchain == toolchain
                        && part.plan.covers_below
                        && Path::new(&folder.dir).starts_with(&part.dir)
                });
                let plan = if is_covered { None } else { detector(folder, installed) };
                parts.extend(plan.map(|plan| Part { toolchain, dir: folder.dir.clone(), plan }));
            }
        }
        if depth < 2 {
            let is_product = |name: &String| {
                let first_word = name.split(['-', '_']).next().unwrap_or(name);
                !name.starts_with('_')
                    && !ASIDE.split(' ').any(|aside| aside == name)
                    && !ASIDE_BY_FIRST_WORD.contains(&first_word)
            };
            let below = level.iter().flat_map(|folder| {
                let names = folder.subfolders().into_iter().filter(is_product);
                names.map(|name| folder.child(&name))
            });
            level = below.take(MOST_FOLDERS).collect();
        }
    }
    parts
}

/// Whether a command checks and ends: it does not watch, serve, rewrite files or need a container.
fn only_checks(command: &str) -> bool {
    command.split(['&', '|', ';', '\n']).all(|simple| {
        let words: Vec<_> = simple.split([' ', '\t', '"', '\'']).collect();
        let words: Vec<_> =
            words.iter().map(|word| word.rsplit('/').next().unwrap_or(word)).collect();
        let has = |list: &str| list.split(' ').any(|word| words.contains(&word));
        let formats = has("fmt rustfmt black isort") || (has("ruff dprint") && has("format"));
        let does_more =
            has("--fix --write --apply --apply-unsafe --in-place --update --updateSnapshot \
              --update-snapshots --snapshot-update --watch --watch=true --watchAll --watchAll=true \
              watch nodemon pre-commit docker docker-compose podman sudo")
                || (has("-w")
                    && has("tsc jest vitest mocha ava gofmt goimports gofumpt prettier rollup"))
                || (has("-u") && has("jest vitest ava"))
                || (formats && !has("--check --check-only --diff check"));
        !does_more
    })
}

fn quote(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.replace('\0', ""), Into::into)
}
