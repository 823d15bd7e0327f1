//! The rules on tests, applied to what many tests share: helpers, hooks, and code outside tests.

use std::collections::{HashMap, HashSet};

use devgate_lang::paths::{Role, is_runner_settings};
use devgate_lang::tokens::listed;
use devgate_model::finding::GuardFinding;

use super::ledger::Ledger;
use super::verdicts::Successor;
use super::{mocks, skips};
use crate::behaviour::{Behaviour, Mock};
use crate::review::Review;
use crate::suite::Test;
use devgate_lang::tokens::mentions;

pub fn judge(review: &Review) -> Vec<GuardFinding> {
    let (old, new) = (review.old.suite, review.new.suite);
    let mut earlier: HashMap<_, Vec<Test>> = HashMap::new();
    for &one in old.support.iter().rev() {
        earlier.entry((one.file, &one.function.path)).or_default().push(one);
    }
    let mut reached: Option<HashSet<&str>> = None;
    let mut findings = Vec::new();
    for &is in &new.support {
        let was = earlier.get_mut(&(is.file, &is.function.path)).and_then(Vec::pop);
        let is_unchanged = |was: Test| match is.function.name() {
            "" => statements(was).eq(statements(is)),
            _ => was.fingerprint() == is.fingerprint(),
        };
        if is.function.body.is_empty() && was.is_none() || was.is_some_and(is_unchanged) {
            continue;
        }
        let before = was.map(|was| Behaviour::of(was, old)).unwrap_or_default();
        let after = Behaviour::of(is, new);
        if runs_before_tests(is) {
            findings.extend(setup(review, is, &before, &after));
        }
        // A helper that the changed files' tests use has been judged as part of them.
        let tests = &is.source.outline.tests;
        let holds_tests = tests
            .get(tests.partition_point(|test| test.range.start < is.function.range.start))
            .is_some_and(|test| test.range.end <= is.function.range.end);
        if before.assertions.is_empty() || holds_tests || before.cut_short || after.cut_short {
            continue;
        }
        let reached = reached.get_or_insert_with(|| {
            old.tests.iter().flat_map(|&test| old.names_used(test)).collect()
        });
        if !reached.contains(is.function.name()) {
            let mut ledger = Ledger::new(&review.names);
            let mut lost = ledger.book(Some(&before), &after, 0);
            // A call of a function that declares tests leads into those tests.
            let is_in_test = |text| {
                was.is_some_and(|Test { source, .. }| {
                    let mut tests = source.outline.tests.iter();
                    tests.any(|test| source.excerpt(test.range.clone()).contains(text))
                })
            };
            lost.retain(|entry| !is_in_test(entry.assertion.text));
            let successor = Successor::new(review, is, &before, &after);
            findings
                .extend(successor.report(&ledger.settle(lost)).into_iter().map(|(found, _)| found));
        }
    }
    findings
}

/// Whether a helper is edited, or an old file gains a hook, or an old class a method. Lines that
/// are only added can still change what the old tests do.
pub fn reaches_old_tests(review: &Review) -> bool {
    let (old, new) = (review.old.suite, review.new.suite);
    let helpers: HashSet<_> =
        old.support.iter().map(|one| (one.file, &one.function.path, one.fingerprint())).collect();
    let paths: HashSet<_> = old.support.iter().map(|one| (one.file, &one.function.path)).collect();
    let scopes: HashSet<_> =
        old.support.iter().chain(&old.tests).map(|one| (one.file, one.function.scope())).collect();
    new.support.iter().any(|&one| {
        let (path, scope) = (&one.function.path, one.function.scope());
        let may_override = one.style().has_fixtures && !scope.is_empty();
        !helpers.contains(&(one.file, path, one.fingerprint()))
            && scopes.contains(&(one.file, scope))
            && (paths.contains(&(one.file, path)) || may_override || runs_before_tests(one))
    })
}

fn statements<'a>(scope: Test<'a>) -> impl Iterator<Item = &'a str> {
    scope.function.body.iter().map(move |step| scope.source.excerpt(step.range.clone()))
}

fn runs_before_tests(function: Test) -> bool {
    let (style, name) = (function.style(), function.function.name());
    // The statements outside functions have no name.
    name.is_empty()
        || listed(&style.setup_hooks, name)
        || listed(&style.other_hooks, name)
        || function.function.marks.iter().any(|mark| mentions(&mark.tokens, &style.other_hooks))
}

fn setup(review: &Review, hook: Test, before: &Behaviour, after: &Behaviour) -> Vec<GuardFinding> {
    let (skip, mocks) = (skips::added(&before.skips, &after.skips), mocks::added(before, after));
    if skip.is_none() && mocks.is_empty() {
        return Vec::new();
    }
    let is_global = is_runner_settings(hook.source.path);
    let pairs = review.new.suite.tests.iter().zip(&review.pairing.predecessors);
    let in_scope = pairs.filter(|(test, _)| {
        is_global
            || (test.file == hook.file && test.function.path.starts_with(hook.function.scope()))
    });
    let affected: Vec<usize> = in_scope.filter_map(|(_, was)| *was).collect();
    // The tests that inherit from an old file of helpers are in files that did not change.
    let is_inherited =
        hook.source.outline.tests.is_empty() && review.edits[hook.file].old.is_some();
    let replaces = |mock: &&Mock| {
        let is_edited = match mock {
            Mock::Member { name, .. } => review.names.edited.contains(name),
            Mock::Module { name, .. } => {
                review.edits.iter().filter_map(|edit| edit.old.as_ref()).any(|old| {
                    old.role == Role::Code
                        && crate::names::module_name(old.path) == crate::names::module_name(name)
                })
            }
            Mock::Local { .. } => false,
        };
        ((is_global || is_inherited) && is_edited)
            || affected.iter().any(|&was| {
                mocks::replaces_subject(
                    review,
                    mock,
                    review.old.test(was),
                    review.old.behaviour(was),
                )
            })
    };
    // A skip may have moved here from the tests themselves.
    let is_old =
        is_global || affected.iter().any(|&was| review.old.behaviour(was).skips.is_empty());
    let skipped = skip.map(|skip| skips::skipped(review, hook, skip, is_old));
    skipped
        .into_iter()
        .chain(mocks.iter().filter(replaces).map(|mock| mocks::mocked(hook, mock)))
        .collect()
}
