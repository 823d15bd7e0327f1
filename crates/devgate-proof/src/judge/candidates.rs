//! Which of head's tests to try on the base's code.

use std::collections::{BTreeSet, HashMap, HashSet};

use devgate_guard::{ChangedTest, Language, Side};
use devgate_model::check::TestResult;
use devgate_runners::Selection;

use super::{Change, Plan, has_passed, ids};
use crate::Suite;
use crate::identity::{has_name, is_result_of, likely_files, may_hold};
use crate::sources::Commit;
use crate::syntax::split_path;

/// One check's tests that the change wrote or edited.
pub struct Candidates<'a> {
    pub change: Change<'a>,
    pub suite: &'a Suite<'a>,
    /// By id, with the source that the guard saw change.
    written: HashMap<&'a str, &'a ChangedTest>,
    /// New ids with no changed source: cases, generated tests, other languages.
    arrived: HashSet<&'a str>,
}

impl<'a> Candidates<'a> {
    pub fn of(change: Change<'a>, suite: &'a Suite<'a>) -> Self {
        let written = change.analysis.tests.iter().flat_map(|source| {
            let results = results_of(change, source, suite.on_head()).into_iter();
            results.map(move |result| (result.id.as_str(), source))
        });
        let written: HashMap<_, _> = written.collect();
        let arrived = arrivals(change, suite).into_iter().map(|test| test.id.as_str());
        let arrived = arrived.filter(|id| !written.contains_key(id)).collect();
        Self { change, suite, written, arrived }
    }

    pub fn all(&self) -> impl Iterator<Item = &'a TestResult> {
        self.suite.on_head().iter().filter(|test| self.contains(test))
    }

    pub fn contains(&self, test: &TestResult) -> bool {
        self.source(test).is_some() || self.arrived.contains(test.id.as_str())
    }

    pub fn source(&self, test: &TestResult) -> Option<&'a ChangedTest> {
        self.written.get(test.id.as_str()).copied()
    }

    /// Whether this check has a result for `source`, or may have.
    pub fn covers(&self, source: &ChangedTest) -> bool {
        // A title that is computed hides the tie between a test and its results. Gradle gives a
        // case no other name.
        let has_titles = matches!(
            Language::of(&source.file),
            Some(Language::JavaScript | Language::TypeScript | Language::Java)
        );
        let is_untied = |test: &TestResult| {
            may_hold(&source.file, test) && self.change.sources.locate(Commit::Head, test).is_none()
        };
        self.written.values().any(|written| *written == source)
            || (has_titles && self.suite.on_head().iter().any(is_untied))
    }

    /// `None` when no run could add to what is known.
    pub fn plan(&self) -> Option<Plan<'a>> {
        let (change, reference) = (self.change, self.suite.on_head());
        let is_wanted = |test: &&TestResult| has_passed(test) && !self.is_in_new_module(test);
        let wanted: Vec<_> = self.all().filter(is_wanted).collect();
        // Otherwise a test may have been edited through what it reads, unseen by the guard.
        let is_all_known = change.analysis.only_adds_tests && self.all().next().is_some();
        let edited: Vec<_> = change.test_files(Commit::Head).filter(|_| !is_all_known).collect();
        let holds_tests = |file: &&str| reference.iter().any(|test| may_hold(file, test));
        let homes = wanted.iter().map(|test| change.sources.place(Commit::Head, test).0);
        let files: BTreeSet<_> =
            edited.iter().copied().filter(holds_tests).map(str::to_owned).chain(homes).collect();
        // Any test may read a fixture. One that comes with new tests is taken to be theirs.
        let is_shared_data = |file: &&str| {
            let existed = change.sources.changed(Commit::Base, file).is_some();
            change.is_opaque(file) && (existed || wanted.is_empty())
        };
        let selection = if edited.iter().any(is_shared_data) || files.contains("") {
            Selection::All
        } else if files.is_empty() {
            return None;
        } else {
            Selection::Files(files.into_iter().collect())
        };
        (!reference.is_empty()).then(|| change.plan(self.suite, selection, reference, wanted))
    }

    /// A test with nothing to be built against: the base lacks its Go package, or its Rust module
    /// or crate.
    pub fn is_in_new_module(&self, test: &TestResult) -> bool {
        let sources = self.change.sources;
        let is_absent = |file: &String| sources.text(Commit::Base, file).is_none();
        let Some(root) = test.file.as_deref().filter(|file| file.ends_with(".rs")) else {
            let is_code = |file: &str| file.ends_with(".go") && !file.ends_with("_test.go");
            let has_code = |commit| {
                sources.all_changed(commit).any(|v| is_code(&v.path) && may_hold(&v.path, test))
            };
            return has_code(Commit::Head)
                && !has_code(Commit::Base)
                && sources.go_files(test).all(|file| !is_code(&file) || is_absent(&file));
        };
        let modules = likely_files(test);
        let mut added = sources.changes.iter().filter(|change| change.old.is_none());
        added.any(|change| match (sources.side(change.path()), split_path(change.path())) {
            // `a.rs` may only have become `a/mod.rs`.
            (Side::Code, _) => modules.iter().any(|spellings| {
                spellings.iter().any(|file| file == change.path())
                    && spellings.iter().all(is_absent)
            }),
            (Side::Manifest, (folder, "Cargo.toml")) => root.starts_with(&format!("{folder}/")),
            _ => false,
        })
    }
}

/// The results of a test in the source, also in the classes that inherit it.
fn results_of<'r>(
    change: Change<'_>,
    source: &ChangedTest,
    head: &'r [TestResult],
) -> Vec<&'r TestResult> {
    let located = |test| change.sources.locate(Commit::Head, test);
    let is_own = |test: &'r TestResult| {
        is_result_of(&source.file, &source.path, test)
            && located(test).is_none_or(|(_, nearest)| nearest.path == source.path)
    };
    let runs_itself = head.iter().any(is_own);
    let is_inherited = |test: &'r TestResult| {
        source.path.last().is_some_and(|name| has_name(name, test))
            && (!runs_itself || may_hold(&source.file, test))
            && located(test).is_none()
    };
    head.iter().filter(|test| is_own(test) || is_inherited(test)).collect()
}

/// Passing tests with a new id that are new cases, or whose source the guard cannot find.
fn arrivals<'a>(change: Change<'_>, suite: &Suite<'a>) -> Vec<&'a TestResult> {
    let (base, head) = (suite.on_base(), suite.on_head());
    let (base_ids, head_ids) = (ids(base), ids(head));
    let gone = base.iter().filter(|test| !head_ids.contains(test.id.as_str()));
    let gone: HashSet<_> = gone.map(|test| test.path.last()).collect();
    let functions: HashSet<_> = base.iter().map(|test| (&test.file, &test.path)).collect();
    let base_is_whole = suite.base.and_then(|run| run.tests.as_ref()).is_some_and(|t| t.complete);
    let is_in_changed_file =
        |test| change.sources.all_changed(Commit::Head).any(|file| may_hold(&file.path, test));
    let changes_tests = change.test_files(Commit::Head).next().is_some();
    let new = head.iter().filter(|test| has_passed(test) && !base_ids.contains(test.id.as_str()));
    new.filter(|test| is_in_changed_file(test) || (changes_tests && base_is_whole))
        .filter(|test| !change.is_doctest(test))
        .filter(|test| {
            let has_moved = gone.contains(&test.path.last());
            functions.contains(&(&test.file, &test.path))
                || (!has_moved && change.sources.locate(Commit::Head, test).is_none())
        })
        .collect()
}
