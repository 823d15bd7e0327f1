//! Which of head's tests to try on the base's code.

use std::collections::{BTreeSet, HashMap, HashSet};

use devgate_guard::ChangedTest;
use devgate_lang::mixing::titles::has_name;
use devgate_lang::paths::{folder, join};
use devgate_lang::syntax::has_grammar;
use devgate_lang::{LANGUAGES, Language};
use devgate_model::change::Side;
use devgate_model::check::{TestResult, witnesses};
use devgate_runners::Selection;
use regex::regex;

use super::{Change, Plan, Suite, has_passed, ids};
use crate::identity::{ByName, is_result_of, may_hold};

/// With fewer old tests in the files, leaving them out saves less than one more start of the runner.
const MANY_TESTS: usize = 30;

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
        let by_name = ByName::of(suite.on_head());
        let written = change.analysis.tests.iter().flat_map(|source| {
            let results = results_of(change, source, by_name.namesakes(&source.path)).into_iter();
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

    /// Drops the tests for which this check has a result, or may have.
    pub fn drop_covered(&self, tests: &mut Vec<&ChangedTest>) {
        let tied: HashSet<_> = self.written.values().map(|it| (&it.file, &it.path)).collect();
        let mut untied = HashMap::new();
        tests.retain(|test| {
            !tied.contains(&(&test.file, &test.path))
                && !*untied
                    .entry(test.file.clone())
                    .or_insert_with(|| self.has_untied_results(&test.file))
        });
    }

    /// A title that is computed hides the tie between a test and its results.
    fn has_untied_results(&self, file: &str) -> bool {
        let mut held = self.suite.on_head().iter().filter(|test| may_hold(file, test));
        Language::of(file).is_some_and(|it| it.facts.mixing.computes_titles)
            && held.any(|test| self.change.sources.locate(Side::Head, test).is_none())
    }

    /// Whether the base lacks all that the test would be built against.
    pub fn is_in_new_module(&self, test: &TestResult) -> bool {
        LANGUAGES.iter().any(|it| it.mixing.is_in_new_module(test, self.change.sources))
    }

    /// Otherwise a test may have been edited through what it reads, unseen by the guard.
    fn is_all_known(&self) -> bool {
        self.change.analysis.only_adds_tests && self.all().next().is_some()
    }

    /// The tests that can stand for the plan's files, if those hold many more: those that may be new
    /// or edited, and a few others that show whether the mixed tree works.
    pub fn few_of(&self, plan: &Plan<'_>) -> Option<Vec<TestResult>> {
        let Selection::Files(files) = &plan.selection else { return None };
        // Trying the few on head first would cost a build.
        let mut languages =
            self.change.sources.changes.iter().filter_map(|it| Language::of(it.path()));
        if languages.any(|it| it.facts.style.is_compiled && !it.facts.style.keeps_builds)
            || !plan.builds.is_empty()
            || plan.check.junit.is_some()
        {
            return None;
        }
        // Some runners place a test only in its package.
        let places: HashSet<_> = files.iter().flat_map(|file| [file, folder(file)]).collect();
        let sound = self.suite.on_base().iter().filter(|test| has_passed(test));
        let sound: HashSet<_> = sound.map(|test| &test.id).collect();
        let old = plan.reference.iter().filter(|test| {
            test.file.as_ref().is_some_and(|file| places.contains(&*join("", file)))
                && has_passed(test)
                && sound.contains(&test.id)
                && !self.contains(test)
        });
        let (is_all_known, may_be_edited) = (self.is_all_known(), may_be_edited(self.change));
        let (edited, unchanged): (Vec<_>, Vec<_>) =
            old.partition(|test| !is_all_known && may_be_edited(test));
        let sample = Vec::from_iter(witnesses(unchanged.iter().copied()));
        let is_worth_it = unchanged.len() >= sample.len() + MANY_TESTS;
        is_worth_it
            .then(|| plan.wanted.iter().copied().chain(edited).chain(sample).cloned().collect())
    }

    /// `None` when no run could add to what is known.
    pub fn plan(&self) -> Option<Plan<'a>> {
        let (change, reference) = (self.change, self.suite.on_head());
        let is_wanted = |test: &&TestResult| has_passed(test) && !self.is_in_new_module(test);
        let wanted: Vec<_> = self.all().filter(is_wanted).collect();
        let edited = Vec::from_iter(change.test_files(Side::Head).filter(|_| !self.is_all_known()));
        let holds_tests = |file: &&str| reference.iter().any(|test| may_hold(file, test));
        let homes = wanted.iter().map(|test| change.sources.place(Side::Head, test).0);
        let files: BTreeSet<_> =
            edited.iter().copied().filter(holds_tests).map(str::to_owned).chain(homes).collect();
        // Any test may read a fixture. One that comes with new tests is taken to be theirs.
        let is_shared_data = |file: &&str| {
            let existed = change.sources.changed(Side::Base, file).is_some();
            change.is_opaque(file) && (existed || wanted.is_empty())
        };
        let selection = if edited.iter().any(is_shared_data)
            || files.contains("")
            || wanted.is_empty() && files.is_empty() && edited.iter().any(|it| !has_grammar(it))
        {
            Selection::All
        } else if files.is_empty() {
            return None;
        } else {
            Selection::Files(files.into_iter().collect())
        };
        (!reference.is_empty()).then(|| change.plan(self.suite, selection, reference, wanted))
    }
}

/// The results of a test in the source, also in the classes that inherit it.
fn results_of<'r>(
    change: Change<'_>,
    source: &ChangedTest,
    namesakes: &[&'r TestResult],
) -> Vec<&'r TestResult> {
    let located = |test| change.sources.locate(Side::Head, test);
    let (mut own, others): (Vec<_>, Vec<_>) = namesakes.iter().copied().partition(|test| {
        is_result_of(&source.file, &source.path, test)
            && located(test).is_none_or(|(_, nearest)| nearest.path == source.path)
    });
    let runs_itself = !own.is_empty();
    own.extend(others.into_iter().filter(|test| {
        source.path.last().is_some_and(|name| has_name(name, test))
            && (!runs_itself || may_hold(&source.file, test))
            && located(test).is_none()
    }));
    own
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
        |test| change.sources.all_changed(Side::Head).any(|file| may_hold(&file.path, test));
    let changes_tests = change.test_files(Side::Head).next().is_some();
    let new = head.iter().filter(|test| has_passed(test) && !base_ids.contains(test.id.as_str()));
    new.filter(|test| is_in_changed_file(test) || (changes_tests && base_is_whole))
        .filter(|test| !change.is_doctest(test))
        .filter(|test| {
            let has_moved = gone.contains(&test.path.last());
            functions.contains(&(&test.file, &test.path))
                || (!has_moved && change.sources.locate(Side::Head, test).is_none())
        })
        .collect()
}

/// Whether data changed that the guard cannot tie to a test, or the test's own file with no other
/// test to account for it.
pub fn may_be_edited(change: Change<'_>) -> impl Fn(&TestResult) -> bool {
    let is_setting = regex!(r"(^|/)\.[^/]*$|\.ini$|\.config\.");
    let files = || change.test_files(Side::Head);
    let has_data = files().any(|file| change.is_opaque(file) && !is_setting.is_match(file));
    let accounted: HashSet<_> = change.analysis.tests.iter().map(|test| &*test.file).collect();
    let others = Vec::from_iter(files().filter(|file| !accounted.contains(file)));
    move |test| has_data || others.iter().any(|file| may_hold(file, test))
}
