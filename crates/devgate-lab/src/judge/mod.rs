//! What to run, and what the runs mean. Nothing here starts a process.

pub mod candidates;
pub mod findings;
pub mod head;
pub mod labels;
pub mod observation;
pub mod replay;
mod values;

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use devgate_guard::Analysis;
use devgate_lang::mixing::diagnostics;
use devgate_lang::paths::Role;
use devgate_lang::syntax::has_grammar;
use devgate_lang::{LANGUAGES, Language};
use devgate_model::change::{FileChange, Side};
use devgate_model::check::{Check, CheckRun, TestOutcome, TestResult};
use devgate_model::finding::{GuardFinding, Rule};
use devgate_model::text::{decode_lossy, without_escapes};
use devgate_runners::Selection;

use crate::identity::{function_id, may_hold};
use crate::lab::{Limits, limited};
use crate::salvage::Losses;
use crate::sources::Sources;

/// A check and its runs on both commits.
pub struct Suite<'a> {
    pub check: &'a Check,
    pub base: Option<&'a CheckRun>,
    pub head: &'a CheckRun,
}

impl<'a> Suite<'a> {
    pub(crate) fn on_base(&self) -> &'a [TestResult] {
        self.base.map(CheckRun::results).unwrap_or_default()
    }

    fn on_head(&self) -> &'a [TestResult] {
        self.head.results()
    }

    fn has_ids(&self) -> bool {
        self.head.tests.is_some() || self.base.is_some_and(|base| base.tests.is_some())
    }

    pub(crate) fn has_baseline(&self) -> bool {
        self.on_base().iter().any(|test| test.outcome != TestOutcome::NotLoaded)
    }

    /// False only if the check is known to run no tests in the file's language.
    pub(crate) fn may_run(&self, file: &str) -> bool {
        Language::of(file).is_none_or(|language| self.check.may_test(language.name))
    }

    fn limits(&self) -> Limits {
        Limits::of(self.check, self.head.took)
    }
}

/// The change, as far as reading it can tell.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub sources: &'a Sources<'a>,
    pub analysis: &'a Analysis,
    /// Every check, the fast ones too.
    pub suites: &'a [Suite<'a>],
}

/// One check's run in a mixed tree.
pub struct Plan<'a> {
    pub check: Check,
    pub limits: Limits,
    /// The changed code may have to be compiled before its tests run.
    pub may_build: bool,
    /// The checks whose output it may use.
    pub builds: Vec<Check>,
    pub selection: Selection,
    /// How these tests did on their own commit's code.
    pub reference: &'a [TestResult],
    /// The tests that the run is for. Others may show something too.
    pub wanted: Vec<&'a TestResult>,
}

impl Plan<'_> {
    /// The limit of a second try, after a run was out of time.
    pub fn patience(&self) -> Duration {
        if self.may_build { self.limits.with_build } else { self.limits.tests }
    }

    /// Salvage has erased every test that the run is for.
    pub fn is_lost(&self, losses: &Losses) -> bool {
        !self.wanted.is_empty() && self.wanted.iter().all(|test| losses.reason(test).is_some())
    }
}

/// A test function and the results of its cases.
pub struct Function<'a> {
    pub id: String,
    pub file: String,
    pub line: Option<usize>,
    /// Its path within `file`, if it was found there.
    pub source: Option<Vec<String>>,
    pub cases: Vec<&'a TestResult>,
}

impl Function<'_> {
    pub fn finding(&self, rule: Rule, message: String) -> GuardFinding {
        GuardFinding {
            test: Some(self.id.clone()),
            ..GuardFinding::new(rule, &self.file, self.line, message)
        }
    }

    /// A parent's result only sums up those of its subtests, so it counts when it alone is red.
    pub fn judge_cases<T>(
        &self,
        judge: impl Fn(&TestResult) -> T,
        is_red: impl Fn(&T) -> bool,
    ) -> Vec<T> {
        let (parents, cases): (Vec<_>, Vec<_>) =
            self.cases.iter().partition(|case| case.id == self.id);
        let mut judged: Vec<_> = cases.into_iter().map(|case: &&TestResult| judge(case)).collect();
        if !judged.iter().any(&is_red) {
            let is_alone = judged.is_empty();
            judged.extend(parents.into_iter().map(|p| judge(p)).filter(|p| is_alone || is_red(p)));
        }
        judged
    }
}

impl<'a> Change<'a> {
    pub fn suites_with_ids(self) -> impl Iterator<Item = &'a Suite<'a>> {
        self.suites.iter().filter(|suite| suite.has_ids())
    }

    /// The test checks that only an exit code speaks for.
    pub fn suites_without_ids(self) -> impl Iterator<Item = &'a Suite<'a>> {
        self.suites.iter().filter(|suite| suite.check.is_test() && !suite.has_ids())
    }

    /// Those of `files` that `suite`, which names no tests, may run, and that no other is seen to.
    pub fn left_to<'f>(
        self,
        suite: &Suite<'_>,
        files: impl Iterator<Item = &'f str>,
    ) -> Vec<String> {
        files
            .filter(|file| suite.may_run(file) && !self.has_results(file))
            .map(str::to_owned)
            .collect()
    }

    /// Whether the base's run took in the file, if only to fail at loading it.
    fn ran_on_base(self, file: &str) -> bool {
        let is_renamed_from = |it: &&FileChange| it.path() == file;
        let old = self.sources.changes.iter().find(is_renamed_from).and_then(|it| it.old.as_ref());
        let file = old.map_or(file, |old| &old.path);
        self.suites.iter().flat_map(Suite::on_base).any(|test| may_hold(file, test))
    }

    fn has_results(self, file: &str) -> bool {
        let mut all =
            self.suites.iter().flat_map(|suite| suite.on_base().iter().chain(suite.on_head()));
        all.any(|test| may_hold(file, test))
    }

    pub fn weakenings(self, rule: Rule) -> impl Iterator<Item = &'a GuardFinding> {
        self.analysis.findings.iter().filter(move |it| it.rule == rule && it.is_weakening())
    }

    pub fn plan<'s>(
        self,
        suite: &Suite<'_>,
        mut selection: Selection,
        reference: &'s [TestResult],
        wanted: Vec<&'s TestResult>,
    ) -> Plan<'s> {
        let is_compiled = |file: &str| Language::of(file).map(|it| it.facts.style.is_compiled);
        if let Selection::Files(files) = &mut selection {
            // A runner knows a script that was built from another only by that output.
            let origins = wanted.iter().filter_map(|test| test.file.clone());
            files.extend(origins.filter(|file| is_compiled(file) == Some(false)));
            files.sort();
            files.dedup();
        }
        let feeding = self
            .suites
            .iter()
            .filter(|it| it.head.exit.success() && may_feed(it.check, suite.check));
        Plan {
            check: suite.check.clone(),
            limits: suite.limits(),
            may_build: self.sources.changes.iter().any(|it| is_compiled(it.path()) == Some(true)),
            builds: feeding.map(|build| limited(build.check, build.limits().with_build)).collect(),
            selection,
            reference,
            wanted,
        }
    }

    /// Doctests lie in the code's own files, or in its documents.
    pub fn is_doctest(&self, test: &TestResult) -> bool {
        test.file.as_deref().is_some_and(|file| self.sources.role(file) == Role::Prose)
            || LANGUAGES.iter().any(|language| language.mixing.is_doctest(test))
    }

    /// Whether the file is on the test side and no test can be found in it: a snapshot, a fixture, a
    /// setting, or tests of a kind that devgate does not read.
    fn is_opaque(&self, file: &str) -> bool {
        self.sources.role(file) == Role::Test
            && !has_grammar(file)
            && !(self.has_tests(Side::Base, file) || self.has_tests(Side::Head, file))
    }

    fn has_tests(&self, side: Side, file: &str) -> bool {
        Language::of(file).is_some() && !self.sources.file(side, file).tests.is_empty()
    }

    /// One commit's changed files on the test side.
    fn test_files(self, side: Side) -> impl Iterator<Item = &'a str> {
        let files = self.sources.all_changed(side).map(|version| version.path.as_str());
        files.filter(move |file| self.sources.role(file) == Role::Test)
    }

    pub fn functions<'r>(
        &self,
        side: Side,
        tests: impl IntoIterator<Item = &'r TestResult>,
    ) -> Vec<Function<'r>> {
        let mut functions = BTreeMap::new();
        for test in tests {
            let source = self.sources.locate(side, test).map(|(_, source)| source.path);
            let function =
                functions.entry(function_id(test, source.as_deref())).or_insert_with_key(|id| {
                    let (file, line) = self.sources.place(side, test);
                    Function { id: id.clone(), file, line, source, cases: Vec::new() }
                });
            function.cases.push(test);
        }
        functions.into_values().collect()
    }
}

/// Whether `test` may run what `build` makes, and not make that itself.
fn may_feed(build: &Check, test: &Check) -> bool {
    let [builder, tester] =
        [build, test].map(|check| check.run.split(' ').next().unwrap_or_default());
    let builds_as_it_tests = Language::any_lists(|it| &it.mixing.self_building, builder);
    let mut name = build.name.split(|c: char| !c.is_alphanumeric());
    !build.is_test()
        && name.any(|word| matches!(word, "build" | "compile"))
        && (build.dir == test.dir || build.dir.is_none() || test.dir.is_none())
        && !(builds_as_it_tests && (builder == tester || tester == "make"))
}

pub fn whole_output(run: &CheckRun) -> String {
    let Ok(log) = fs_err::read(&run.log) else { return run.output.clone() };
    without_escapes(&decode_lossy(&log))
}

/// Whether a compiler or an import kept the run's tests from starting.
pub fn fails_to_build(run: &CheckRun, output: &str) -> bool {
    run.results().iter().any(|test| test.outcome == TestOutcome::NotLoaded)
        || (!run.results().iter().any(has_run) && !diagnostics(output).is_empty())
}

pub fn ids(results: &[TestResult]) -> HashSet<&str> {
    results.iter().map(|test| test.id.as_str()).collect()
}

pub fn has_passed(test: &TestResult) -> bool {
    test.outcome == TestOutcome::Passed
}

pub fn has_run(test: &TestResult) -> bool {
    matches!(test.outcome, TestOutcome::Passed | TestOutcome::Failed | TestOutcome::Flaky)
}
