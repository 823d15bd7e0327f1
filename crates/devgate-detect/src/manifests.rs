//! The setup and checks that manifests and task runners give.

use std::collections::BTreeSet;
use std::path::Path;

use devgate_lang::project::call::matches_word;
use devgate_lang::project::tasks::RUNNERS;
use devgate_lang::project::{Effect, Folder, Plan, judge, without_rewriting_hooks};
use devgate_lang::{LANGUAGES, Language};

use crate::found::{Findings, Found, Step};

/// Folders whose projects are not the product.
const ASIDE: &str = "_*|node_modules|target|vendor|third_party|third-party|external|deps|dist|build|\
    out|venv|env|doc|docs|website|site|example*|sample|samples|demo|demos|playground|template|\
    templates|test|tests|testdata|fixtures|__tests__|e2e|bench|benches|bench-*|bench_*|benchmark*|\
    perf|perf-*|perf_*|fuzz|scripts|tools|hack|contrib|support";
const DEEPEST: usize = 2;

/// The tasks that can be each check, best first.
const TASKS: &[(Effect, &[&str])] = &[
    (
        Effect::Test,
        &["test", "tests", "test-unit", "test:unit", "unit", "unit-test", "check", "ci", "all"],
    ),
    (Effect::Lint, &["lint"]),
    (Effect::Typecheck, &["typecheck"]),
    (Effect::Build, &["build", "all"]),
];

pub struct Part<'a> {
    pub language: &'static Language,
    folder: Folder<'a>,
    plan: Plan,
}

impl<'a> Part<'a> {
    /// The project of a language that a folder belongs to. A workspace comes before its members.
    pub fn around(folder: &Folder<'a>, language: &'static Language) -> Option<Self> {
        let folders = [folder.clone()].into_iter().chain(folder.above());
        let mut parts = folders.filter_map(|folder| Self::of(&folder, language));
        let nearest = parts.next()?;
        let has_own_lock = nearest.folder.files().iter().any(|name| name.contains("lock"));
        Some(parts.find(|part| part.plan.covers_below && !has_own_lock).unwrap_or(nearest))
    }

    fn of(folder: &Folder<'a>, language: &'static Language) -> Option<Self> {
        Some(Self { language, folder: folder.clone(), plan: (language.ecosystem.plan)(folder)? })
    }

    pub fn dir(&self) -> &str {
        &self.folder.dir
    }

    fn source(&self) -> String {
        let file = self.folder.path(&self.plan.source).filter(|_| !self.plan.source.is_empty());
        file.unwrap_or_else(|| "test files".to_owned())
    }

    pub fn setup(&self) -> Option<Step> {
        let (run, dir) = (self.plan.setup.clone()?, self.folder.dir.clone());
        let is_whole = judge(&run, &self.folder).has(Effect::Installs) && !run.contains(" && ");
        let installs = is_whole.then(|| (self.language.name, dir.clone()));
        Some(Step { run, dir, source: self.source(), installs })
    }

    /// A program that its setup needs and the machine lacks.
    pub fn missing(&self) -> Option<String> {
        judge(self.plan.setup.as_deref()?, &self.folder).missing(&self.folder, true)
    }

    pub fn checks(&self) -> impl Iterator<Item = Found> {
        self.plan.checks.iter().map(|(kind, run)| {
            let judged = judge(run, &self.folder);
            // A package's own script may call a tool that nothing declares, which it will say itself.
            let installs = self.plan.setup.is_some()
                || self.plan.source.ends_with(".json") && judged.calls.len() > 1;
            Found {
                languages: [self.language.name].into(),
                setup: self.setup().into_iter().collect(),
                missing: self.missing().or_else(|| judged.missing(&self.folder, installs)),
                ..Found::new(*kind, run.clone(), &self.folder.dir, &self.source(), &judged)
            }
        })
    }
}

pub fn read(root: &Folder) -> Findings {
    let parts = parts(root);
    let mut checks: Vec<_> = parts.iter().flat_map(Part::checks).collect();
    let is_served = !checks.is_empty();
    for &(kind, names) in TASKS {
        if kind != Effect::Build || !is_served {
            prefer_task(kind, names, root, &parts, &mut checks);
        }
    }
    checks.extend(pre_commit(root).filter(|_| is_served));
    // A project with no check still needs its setup if a task or the user's own checks may use it.
    let is_needed = |part: &&Part| {
        part.plan.covers_below && part.plan.checks.is_empty() || part.dir().is_empty() && !is_served
    };
    let setup = parts.iter().filter(is_needed).filter(|part| part.missing().is_none());
    Findings { checks, setup: setup.filter_map(Part::setup).collect(), ..Findings::default() }
}

/// The projects at the root, and one or two folders down.
fn parts<'a>(root: &Folder<'a>) -> Vec<Part<'a>> {
    let mut parts: Vec<Part> = Vec::new();
    let mut level = vec![root.clone()];
    for depth in 0..=DEEPEST {
        for folder in &level {
            for &language in LANGUAGES {
                let covers = |part: &Part| {
                    part.language == language
                        && part.plan.covers_below
                        && Path::new(&folder.dir).starts_with(part.dir())
                };
                if !parts.iter().any(covers) {
                    parts.extend(Part::of(folder, language));
                }
            }
        }
        let below = level.iter().filter(|_| depth < DEEPEST).flat_map(|folder| {
            let names = folder.subfolders().into_iter().filter(|name| !matches_word(ASIDE, name));
            names.map(|name| folder.child(&name))
        });
        level = below.collect();
    }
    parts
}

/// A task is the project's own way to run a check, so it replaces those that it is seen to run.
fn prefer_task(
    kind: Effect,
    names: &[&str],
    root: &Folder,
    parts: &[Part],
    checks: &mut Vec<Found>,
) {
    let is_only_source = checks.iter().all(|found| found.kind != kind);
    let runners = RUNNERS.iter().filter_map(|runner| Some((runner, runner.tasks(root)?)));
    let candidates = runners.flat_map(|(runner, (file, tasks))| {
        let names = names.iter().filter(move |name| tasks.has(name));
        names.map(move |name| (file, format!("{} {name}", runner.command)))
    });
    for (file, run) in candidates {
        let judged = judge(&run, root);
        let is_of_kind = match kind {
            Effect::Test => judged.has(kind) && (is_only_source || !judged.has(Effect::Browser)),
            Effect::Build => judged.kind().is_none_or(|own| own == kind),
            _ => judged.kind().is_some_and(|own| own != Effect::Test),
        };
        let works_in = |part: &&Part| judged.work.iter().any(|work| work.1 == part.language.name);
        let mut used: Vec<_> = parts.iter().filter(works_in).collect();
        if used.is_empty() {
            used = parts.iter().filter(|part| part.dir().is_empty()).collect();
        }
        let setup: Vec<_> = used.iter().filter_map(|part| part.setup()).collect();
        let missing = judged.missing(root, kind == Effect::Test && !setup.is_empty());
        let missing = missing.or_else(|| used.iter().find_map(|part| part.missing()));
        // What a task installs or prepares for itself may need more than devgate has set up.
        let stands_alone =
            !judged.has(Effect::Installs) && !judged.has(Effect::Adds) || is_only_source;
        if !is_of_kind
            || !judged.only_checks()
            || !stands_alone
            || missing.is_some() && (!is_only_source || kind != Effect::Test)
        {
            continue;
        }
        let task = Found { setup, missing, ..Found::new(kind, run, "", file, &judged) };
        let places: BTreeSet<_> =
            judged.work.iter().filter(|it| it.0 == kind).map(|it| (it.1, it.2.as_str())).collect();
        let is_replaced = |found: &Found| {
            let is_seen = |language: &&str| places.contains(&(*language, found.dir.as_str()));
            found.kind == kind
                && (found.languages.iter().any(is_seen)
                    || task.languages.is_empty() && found.dir.is_empty())
        };
        checks.retain(|found| !is_replaced(found));
        checks.insert(0, task);
        return;
    }
}

/// Only where it is in use, since it fetches its hooks from other repositories.
fn pre_commit(root: &Folder) -> Option<Found> {
    let (skipped, has_others) = without_rewriting_hooks(root);
    let skip = if skipped.is_empty() {
        String::new()
    } else {
        format!("SKIP={} ", devgate_lang::project::quote(&skipped.join(",")))
    };
    let run = format!("{skip}pre-commit run --all-files");
    let is_in_use = has_others && root.installed("pre-commit");
    is_in_use.then(|| {
        Found::new(Effect::Lint, run.clone(), "", ".pre-commit-config.yaml", &judge(&run, root))
    })
}
