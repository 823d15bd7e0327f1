//! What the guard tells its callers about a change.

use std::collections::BTreeSet;

use devgate_lang::paths::is_runner_settings;
use devgate_model::finding::GuardFinding;

use crate::review::Review;
use crate::source::Edit;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Analysis {
    pub findings: Vec<GuardFinding>,
    /// New or edited on head, not merely moved.
    pub tests: Vec<ChangedTest>,
    /// Every test that the base has in a changed file.
    pub base_tests: Vec<BaseTest>,
    /// Definitions, parameters and modules on the code side.
    pub added_names: BTreeSet<String>,
    pub removed_names: BTreeSet<String>,
    /// Functions with a parameter that moved into an options object, or out of one.
    pub regrouped_names: BTreeSet<String>,
    /// Functions whose parameters are written in any other way.
    pub restated_names: BTreeSet<String>,
    /// Nothing of the base's test side was edited or removed.
    pub only_adds_tests: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangedTest {
    pub file: String,
    /// The enclosing modules, classes or suites within the file, then the test's name.
    pub path: Vec<String>,
    pub line: usize,
    pub is_new: bool,
    /// It, or a helper that it calls, asserts something.
    pub asserts: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BaseTest {
    pub file: String,
    pub path: Vec<String>,
    pub line: usize,
    pub fate: Fate,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It is this test of the head.
    Paired {
        file: String,
        path: Vec<String>,
        edited: bool,
    },
    /// Its assertions live on in other tests: it was split, merged or a duplicate.
    Absorbed,
    Deleted,
}

impl Analysis {
    pub(crate) fn of(review: &Review) -> Self {
        let (findings, absorbed) = crate::rules::judge(review);
        let base_tests: Vec<_> = (0..review.old.suite.tests.len())
            .map(|was| BaseTest::of(review, was, absorbed.contains(&was)))
            .collect();
        // A new runner setting bears on the old tests too.
        let adds_settings =
            |edit: &Edit| edit.new.as_ref().is_some_and(|new| is_runner_settings(new.path));
        let only_adds_tests =
            review.edits.iter().all(|edit| edit.keeps_test_lines() && !adds_settings(edit))
                && base_tests
                    .iter()
                    .all(|test| matches!(test.fate, Fate::Paired { edited: false, .. }))
                && !crate::rules::reaches_old_tests(review)
                && !findings.iter().any(GuardFinding::is_weakening);
        Self {
            findings,
            tests: review
                .changed()
                .map(|(was, is)| ChangedTest::of(review, is, was.is_none()))
                .collect(),
            base_tests,
            added_names: review.names.added.clone(),
            removed_names: review.names.removed.clone(),
            regrouped_names: review.names.regrouped.clone(),
            restated_names: review.names.restated.clone(),
            only_adds_tests,
        }
    }
}

impl ChangedTest {
    fn of(review: &Review, index: usize, is_new: bool) -> Self {
        let test = review.new.test(index);
        // Without a grammar, nothing shows that a test is idle.
        let is_rough = test.source.is_rough();
        let mut assertions = review.new.behaviour(index).assertions.iter();
        Self {
            file: test.source.path.into(),
            path: test.function.path.clone(),
            line: test.function.line,
            is_new,
            asserts: is_rough || assertions.any(|one| one.can_fail()),
        }
    }
}

impl BaseTest {
    fn of(review: &Review, index: usize, is_absorbed: bool) -> Self {
        let test = review.old.test(index);
        let fate = match review.pairing.successors[index] {
            Some(is) => {
                let successor = review.new.test(is);
                Fate::Paired {
                    file: successor.source.path.into(),
                    path: successor.function.path.clone(),
                    edited: review.is_changed[is],
                }
            }
            None if is_absorbed => Fate::Absorbed,
            None => Fate::Deleted,
        };
        Self {
            file: test.source.path.into(),
            path: test.function.path.clone(),
            line: test.function.line,
            fate,
        }
    }
}
