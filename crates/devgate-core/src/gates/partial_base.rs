//! How little of the base `check` may run once the head has passed. Nothing needs an excuse then,
//! so the base only has to say which tests exist, and how those fare that the head cannot vouch for.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use devgate_lang::paths::{self, Role};
use devgate_lang::syntax::has_grammar;
use devgate_lang::{LANGUAGES, Language};
use devgate_model::check::{Check, CheckRun, TestOutcome, TestResult, TestRun};

use super::{failures, inspection, looks};
use crate::output::Checked;
use crate::run::Run;

/// The check's run on the head, if it is so clean that the base need not be run whole.
pub fn clean_head<'a>(run: &'a Run, check: &Check) -> Option<&'a CheckRun> {
    let (change, head) = (inspection(run).ok()?, looks::first(run, check).ok()?);
    let is_clean = |tests: &TestRun| {
        tests.complete
            && tests.ran_any()
            && tests
                .results
                .iter()
                .all(|test| matches!(test.outcome, TestOutcome::Passed | TestOutcome::Skipped))
    };
    let Checked { run: seen, rewrites, .. } = head;
    let is_enough = run.is_check()
        && !run.is_review()
        && seen.exit.success()
        && seen.foreign_code.is_none()
        && rewrites.is_empty()
        && seen.tests.as_ref().map_or(!check.is_test(), is_clean)
        && change.files.iter().all(|file| leaves_checks_alone(file));
    is_enough.then_some(seen)
}

/// Settings, scripts and test support may change what any check or test does.
fn leaves_checks_alone(file: &str) -> bool {
    match paths::role(file) {
        Role::Prose => true,
        Role::Code => Language::of(file).is_some() && !paths::is_runner_settings(file),
        Role::Test => paths::is_named_as_test(file),
        Role::Manifest | Role::Ci => false,
    }
}

/// The listed tests of the base that the head cannot vouch for.
pub struct Doubted {
    /// They did not pass on the head, or their code may have changed.
    pub must_run: Vec<TestResult>,
    /// Their file or package has changed, but they have not. So a few can stand for all.
    pub beside_new: Vec<TestResult>,
}

pub fn in_doubt(run: &Run, listed: &TestRun, head: &CheckRun) -> Doubted {
    let change = inspection(run).ok();
    let changed = change.map_or(&[][..], |change| &change.files);
    let on_head = head.results().iter();
    let mut passed: HashSet<&String> =
        on_head.filter(|test| test.outcome == TestOutcome::Passed).map(|test| &test.id).collect();
    for (parent, subtest) in subtests(listed, head) {
        if subtest.outcome != TestOutcome::Passed {
            passed.remove(&parent.id);
        }
    }
    let changed_files: HashSet<&String> = changed.iter().collect();
    let may_have_changed = |test: &TestResult| match &test.file {
        Some(file) if failures::names_own_file(test) => changed_files.contains(file),
        Some(file) => {
            let unit = if file.contains('.') { paths::folder(file) } else { file };
            changed.iter().any(|path| Path::new(path).starts_with(unit))
        }
        None => true,
    };
    let doubted =
        listed.results.iter().filter(|it| !passed.contains(&it.id) || may_have_changed(it));
    let keeps_old_tests = change.is_some_and(|change| change.only_adds_tests)
        && changed.iter().all(|file| has_grammar(file) || paths::is_prose(file));
    // The guard does not follow edits to examples.
    let is_example = |test: &TestResult| {
        test.file.as_deref().is_none_or(paths::is_prose)
            || LANGUAGES.iter().any(|language| language.mixing.is_doctest(test))
    };
    let is_intact =
        |test: &TestResult| keeps_old_tests && passed.contains(&test.id) && !is_example(test);
    let (beside_new, must_run) = doubted.cloned().partition(is_intact);
    Doubted { must_run, beside_new }
}

/// The base's results: those that were `seen`, and a pass for each other listed test and its subtests.
pub fn completed(listed: &TestRun, head: &CheckRun, seen: Vec<TestResult>) -> TestRun {
    let seen_ids: HashSet<&String> = seen.iter().map(|test| &test.id).collect();
    let is_unseen = |test: &TestResult| !seen_ids.contains(&test.id);
    let parts = subtests(listed, head).filter(|(parent, _)| is_unseen(parent));
    let assumed = listed.results.iter().chain(parts.map(|(_, subtest)| subtest));
    let assumed = assumed.filter(|test| is_unseen(test));
    let mut results = Vec::from_iter(assumed.cloned());
    results.iter_mut().for_each(|test| test.outcome = TestOutcome::Passed);
    results.extend(seen);
    TestRun { complete: true, results }
}

/// The head's results that a listed test makes only as it runs, each after that test.
fn subtests<'a>(
    listed: &'a TestRun,
    head: &'a CheckRun,
) -> impl Iterator<Item = (&'a TestResult, &'a TestResult)> {
    let by_id: HashMap<_, _> = listed.results.iter().map(|test| (&*test.id, test)).collect();
    head.results().iter().filter_map(move |test| {
        if by_id.contains_key(&*test.id) {
            return None;
        }
        let ends = test.id.match_indices(|c: char| !c.is_alphanumeric());
        let mut parents = ends.filter_map(|(end, _)| by_id.get(&test.id[..end]).copied());
        let parent = parents.find(|it| it.file == test.file && test.path.starts_with(&it.path))?;
        Some((parent, test))
    })
}
