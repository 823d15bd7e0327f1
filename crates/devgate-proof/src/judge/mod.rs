//! What to run, and what the runs mean. Nothing here starts a process or writes a file.

pub mod candidates;
pub mod findings;
pub mod head;
pub mod labels;
pub mod observation;
pub mod replay;

use std::collections::{BTreeMap, HashSet};

use devgate_guard::{Analysis, Language, Side};
use devgate_model::check::{Check, CheckRun, TestOutcome, TestResult};
use devgate_model::finding::{Effect, GuardFinding, Rule};
use devgate_runners::Selection;

use crate::Suite;
use crate::cause::is_prose;
use crate::identity::function_id;
use crate::salvage::Losses;
use crate::sources::{Commit, Sources};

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
    /// The checks whose output it may use.
    pub builds: Vec<Check>,
    pub selection: Selection,
    /// How these tests did on their own commit's code.
    pub reference: &'a [TestResult],
    /// The tests that the run is for. Others may show something too.
    pub wanted: Vec<&'a TestResult>,
}

impl Plan<'_> {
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
    pub cases: Vec<&'a TestResult>,
}

impl Function<'_> {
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

    pub fn finding(&self, rule: Rule, effect: Effect, message: String) -> GuardFinding {
        let test = Some(self.id.clone());
        GuardFinding { line: self.line, test, ..file_finding(rule, effect, &self.file, message) }
    }
}

impl<'a> Change<'a> {
    /// One commit's changed files on the test side.
    fn test_files(self, commit: Commit) -> impl Iterator<Item = &'a str> {
        let files = self.sources.all_changed(commit).map(|version| version.path.as_str());
        files.filter(move |file| self.sources.side(file) == Side::Test)
    }

    fn plan<'s>(
        self,
        suite: &Suite<'s>,
        mut selection: Selection,
        reference: &'s [TestResult],
        wanted: Vec<&'s TestResult>,
    ) -> Plan<'s> {
        if let Selection::Files(files) = &mut selection {
            // A runner knows compiled TypeScript only by its output.
            let scripts = wanted.iter().filter_map(|test| test.file.clone());
            files.extend(scripts.filter(|file| file.ends_with("js")));
            files.sort();
            files.dedup();
        }
        let builds = self
            .suites
            .iter()
            .filter(|other| other.head.exit.success() && may_feed(other.check, suite.check));
        let builds = builds.map(Suite::trial_check).collect();
        Plan { check: suite.trial_check(), builds, selection, reference, wanted }
    }

    /// Doctests lie in the code's own files.
    pub fn is_doctest(&self, test: &TestResult) -> bool {
        let is_code = |file: &str| {
            (file.ends_with(".py") || is_prose(file)) && self.sources.side(file) == Side::Code
        };
        test.id.contains("(doctest)") || test.file.as_deref().is_some_and(is_code)
    }

    pub fn functions<'r>(
        &self,
        commit: Commit,
        tests: impl IntoIterator<Item = &'r TestResult>,
    ) -> Vec<Function<'r>> {
        let mut functions = BTreeMap::new();
        for test in tests {
            let source = self.sources.locate(commit, test).map(|(_, source)| source.path);
            let function =
                functions.entry(function_id(test, source.as_deref())).or_insert_with_key(|id| {
                    let (file, line) = self.sources.place(commit, test);
                    Function { id: id.clone(), file, line, cases: Vec::new() }
                });
            function.cases.push(test);
        }
        functions.into_values().collect()
    }

    /// Whether the file is on the test side and is no source code that the guard reads: a
    /// snapshot, a fixture, a setting, or tests in another language.
    fn is_opaque(&self, file: &str) -> bool {
        self.sources.side(file) == Side::Test && Language::of(file).is_none()
    }

    fn has_tests(&self, commit: Commit, file: &str) -> bool {
        let may_have = self.sources.side(file) == Side::Test || file.ends_with(".rs");
        may_have && !self.sources.file(commit, file).tests.is_empty()
    }
}

/// Whether `test` may run what `build` makes, and not make that itself.
fn may_feed(build: &Check, test: &Check) -> bool {
    const BUILD_AS_THEY_TEST: &[&str] = &["cargo", "go", "mvn", "./mvnw", "gradle", "./gradlew"];
    let [builder, tester] =
        [build, test].map(|check| check.run.split(' ').next().unwrap_or_default());
    let mut name = build.name.split(|c: char| !c.is_alphanumeric());
    !build.is_test()
        && name.any(|word| matches!(word, "build" | "compile"))
        && (build.dir == test.dir || build.dir.is_none() || test.dir.is_none())
        && !(BUILD_AS_THEY_TEST.contains(&builder) && (builder == tester || tester == "make"))
}

pub fn file_finding(rule: Rule, effect: Effect, file: &str, message: String) -> GuardFinding {
    let (file, message) = (file.to_owned(), format!("{}.", message.trim_end_matches('.')));
    GuardFinding {
        rule,
        effect,
        file,
        line: None,
        test: None,
        message,
        old: None,
        new: None,
        is_filter: false,
    }
}

pub fn results(run: &CheckRun) -> &[TestResult] {
    run.tests.as_ref().map_or(&[], |tests| &tests.results)
}

pub fn ids(results: &[TestResult]) -> HashSet<&str> {
    results.iter().map(|test| test.id.as_str()).collect()
}

fn has_passed(test: &TestResult) -> bool {
    test.outcome == TestOutcome::Passed
}

pub fn has_run(test: &TestResult) -> bool {
    matches!(test.outcome, TestOutcome::Passed | TestOutcome::Failed | TestOutcome::Flaky)
}
