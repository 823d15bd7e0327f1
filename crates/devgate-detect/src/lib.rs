//! Finds a project's own setup, services and checks: in its CI files first, then in its task
//! runners and manifests. Nothing here does I/O, or runs anything.

mod ci;
mod compose;
mod found;
mod manifests;
pub mod pins;
mod snapshot;
pub mod unrun;

use std::collections::BTreeMap;

use devgate_lang::project::judge::{Judgement, judge_step};
use devgate_lang::project::{Effect, Folder, Project, judge};
use devgate_model::check::{Check, CheckKind};
use devgate_model::service::World;

use self::found::{Findings, Found};
pub use self::snapshot::Snapshot;

#[derive(Clone, Default)]
pub struct Detected {
    /// For `sh -c`, at the root of a fresh tree.
    pub setup: Option<String>,
    pub checks: Vec<Check>,
    pub world: World,
    /// The files that gave `setup`, `prepare`, `world` and each `checks.NAME`.
    pub sources: BTreeMap<String, String>,
    /// The checks that would be taken if this machine had a program.
    pub absent: Vec<Absent>,
    /// What is not taken, each as a line with its reason.
    pub left_out: Vec<String>,
    /// The languages that a step of CI tests which is left out.
    pub left_out_tests: Vec<String>,
    /// The services of a compose file, for a base that fails without them.
    pub compose: Option<World>,
    pub pins: Vec<pins::Pin>,
}

#[derive(Clone, Debug)]
pub struct Absent {
    pub check: Check,
    pub setup: Option<String>,
    pub source: String,
    pub program: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Everything,
    /// The settings name the checks, so only what these need around them is wanted.
    Surroundings,
}

pub fn detect(project: &Project, wanted: Wanted) -> Detected {
    let root = project.root();
    let of_ci = ci::read(&root);
    let mut all = match wanted {
        Wanted::Everything => combine(of_ci, &root),
        Wanted::Surroundings if of_ci.world.services.is_empty() => manifests::read(&root),
        Wanted::Surroundings => of_ci,
    };
    if wanted == Wanted::Surroundings {
        all.checks.clear();
        all.left_out.clear();
        all.left_out_tests.clear();
    }
    let compose = all.world.services.is_empty().then(|| compose::world(&root, &[])).flatten();
    let pins = pins::read(&root, &all);
    let faults = project.faults().into_iter();
    all.left_out.extend(faults.map(|(file, cause)| format!("{file} cannot be read: {cause}")));
    Detected { compose, pins, ..all.finish() }
}

/// CI wins if it gives a test check. Manifests stand in for tests that it runs in a way of its own.
fn combine(mut of_ci: Findings, root: &Folder) -> Findings {
    let has_tests = of_ci.checks.iter().any(Found::is_runnable_test);
    if has_tests && of_ci.lost_languages.is_empty() {
        return of_ci;
    }
    let mut of_manifests = manifests::read(root);
    if !has_tests && !of_ci.has_jobs {
        for found in &mut of_manifests.checks {
            found.is_suggested =
                matches!(found.kind, Effect::Lint | Effect::Format | Effect::Typecheck);
        }
        return of_manifests;
    }
    let is_wanted = |found: &Found| match found.kind {
        Effect::Test if has_tests => !found.languages.is_disjoint(&of_ci.lost_languages),
        Effect::Test => true,
        // A linter that CI does not run may never have passed.
        kind => {
            !has_tests && kind == Effect::Build && of_ci.checks.iter().all(|it| it.kind != kind)
        }
    };
    let is_new = |found: &Found| {
        found.missing.is_none() || !of_ci.checks.iter().any(|own| own.kind == found.kind)
    };
    let added: Vec<_> =
        of_manifests.checks.into_iter().filter(|it| is_wanted(it) && is_new(it)).collect();
    if of_ci.checks.is_empty() && added.is_empty() {
        of_ci.setup = of_manifests.setup;
    }
    of_ci.checks.extend(added);
    of_ci
}

/// A check from the settings, with what its command shows: whether it runs tests, and of what.
pub fn describe(check: Check, project: &Project) -> Check {
    let judged = judge_check(&check, project);
    if judged.languages(Effect::Test).is_empty() || judged.tool.is_none() {
        return check;
    }
    let is_certain =
        !judged.has_unknown_tests && !judged.has(Effect::Unknown) && judged.refused().is_none();
    let languages = judged.languages(Effect::Test).into_iter().filter(|_| is_certain);
    let kind = (!check.is_test()).then_some(CheckKind::Test);
    Check { kind, languages: languages.map(String::from).collect(), ..check }
}

/// Whether the failure of one tool can keep the check from running another, also inside its scripts.
pub fn chains_tools(check: &Check, project: &Project) -> bool {
    let judged = judge_check(check, project);
    // These go on to their last hook.
    judged.judges > 1 && !judged.calls_any("pre-commit|prek")
}

/// The programs and arguments of a check, with those inside its scripts.
pub fn words_of(check: &Check, project: &Project) -> Vec<String> {
    let calls = judge_check(check, project).calls.into_iter();
    let words = calls.flat_map(|call| call.arguments.into_iter().chain([call.written]));
    words.filter(|word| !word.trim_start_matches("./").is_empty()).collect()
}

fn judge_check(check: &Check, project: &Project) -> Judgement {
    judge(&check.run, &project.root().at(check.dir.as_deref().unwrap_or_default()))
}

/// A survey's check. It counts as a test check only if its command runs something of the project.
pub fn describe_proposed(name: &str, run: &str, project: &Project) -> Check {
    let check = describe(Check::new(name, run), project);
    let judged = judge_step(name, run, &project.root(), &BTreeMap::new());
    let kind = if judged.has(Effect::Test) { CheckKind::Test } else { CheckKind::Fast };
    if check.is_test() == (kind == CheckKind::Test) {
        check
    } else {
        Check { kind: Some(kind), ..check }
    }
}

/// Why a proposed command is of a kind that is never taken from CI either.
pub fn refusal(command: &str, project: &Project, is_check: bool) -> Option<&'static str> {
    let judged = judge(command, &project.root());
    let migrates = is_check && judged.has(Effect::Migrates) && !judged.has(Effect::Test);
    judged.refused().and_then(Effect::refusal).or(migrates.then_some(ci::MIGRATES))
}

/// Whether all that speaks against a command is that it checks no code.
pub fn is_aside(command: &str, project: &Project) -> bool {
    judge(command, &project.root()).refused() == Some(Effect::Aside)
}
