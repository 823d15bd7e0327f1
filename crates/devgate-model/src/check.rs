//! A project's check commands, and what running one showed.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The time limit of any child for which none is set.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60 * 60);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    /// A command for `sh -c`.
    pub run: String,
    /// Relative to the repository root.
    pub dir: Option<String>,
    pub timeout: Option<Duration>,
    /// A glob for the JUnit XML that the command writes, relative to `dir`.
    pub junit: Option<String>,
    /// `None` leaves it to the name, as in `devgate.toml`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<CheckKind>,
    /// The names of the languages whose tests it runs. It is empty when that is not known.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub languages: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckKind {
    Test,
    /// A linter, type checker, formatter, scanner or build.
    Fast,
    /// A linter that only a manifest suggests. No CI runs it, so it may never have passed.
    Suggested,
}

impl Check {
    pub fn new(name: impl Into<String>, run: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            run: run.into(),
            dir: None,
            timeout: None,
            junit: None,
            kind: None,
            languages: Vec::new(),
        }
    }

    /// Without a `kind`, names such as `test`, `test-web` and `api:tests` mark a test check.
    pub fn is_test(&self) -> bool {
        let mut words = self.name.split(|c: char| !c.is_alphanumeric());
        match self.kind {
            Some(kind) => kind == CheckKind::Test,
            None => words.any(|word| matches!(word, "test" | "tests")),
        }
    }

    /// False only when the check is known to run no tests in that language.
    pub fn may_test(&self, language: &str) -> bool {
        self.is_test()
            && (self.languages.is_empty() || self.languages.iter().any(|name| name == language))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Exit {
    /// Death by signal `n` reads `128 + n`, as in a shell.
    Code(i32),
    TimedOut,
}

impl Exit {
    pub fn success(self) -> bool {
        self == Self::Code(0)
    }

    pub fn could_not_start(self) -> bool {
        matches!(self, Self::Code(126 | 127))
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exit {code}"),
            Self::TimedOut => f.write_str("timed out"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckRun {
    pub exit: Exit,
    /// Both streams without colour, cut to a size that suits a prompt.
    pub output: String,
    /// The whole output.
    pub log: PathBuf,
    /// `None` when no known test runner ran.
    pub tests: Option<TestRun>,
    /// Set when the command ran project code from outside the tree, and says which. Such a run
    /// shows nothing about the commit, whatever its exit code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub foreign_code: Option<String>,
    /// Set when `prepare` or a service's command kept the command from running, and says which.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unprepared: Option<String>,
    /// The command's wall time, without its services' start. Zero when it was not measured.
    #[serde(default)]
    pub took: Duration,
}

impl CheckRun {
    /// A run that took no time and showed no tests.
    pub fn new(exit: Exit, output: String, log: PathBuf) -> Self {
        Self {
            exit,
            output,
            log,
            tests: None,
            foreign_code: None,
            unprepared: None,
            took: Duration::ZERO,
        }
    }

    /// Empty when the runner names no tests.
    pub fn results(&self) -> &[TestResult] {
        self.tests.as_ref().map_or(&[], |tests| &tests.results)
    }

    pub fn failures(&self) -> impl Iterator<Item = &TestResult> {
        self.tests.iter().flat_map(TestRun::failures)
    }
}

/// How far the tests of a check that is running have come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    pub done: u32,
    /// `None` when the runner does not say how many tests it has.
    pub expected: Option<u32>,
    /// Since the first sign of a test, so that a build before them does not count.
    pub elapsed: Duration,
}

impl Progress {
    /// If the rest go at the same pace. The first second says too little about that.
    pub fn time_left(&self) -> Option<Duration> {
        let left = self.expected?.checked_sub(self.done).filter(|_| self.elapsed.as_secs() > 0)?;
        self.elapsed.checked_div(self.done)?.checked_mul(left)
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.expected {
            Some(expected) => write!(f, "{} of {expected} tests", self.done)?,
            None => write!(f, "tests done: {}", self.done)?,
        }
        match self.time_left().map(|left| left.as_secs()) {
            None | Some(0) => Ok(()),
            Some(seconds @ ..90) => write!(f, ", about {seconds}s left"),
            Some(seconds) => write!(f, ", about {}m left", (seconds + 30) / 60),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestRun {
    /// Every runner wrote its closing record, with a result for each test that it collected.
    pub complete: bool,
    pub results: Vec<TestResult>,
}

impl TestRun {
    pub fn failures(&self) -> impl Iterator<Item = &TestResult> {
        self.results.iter().filter(|result| result.outcome.is_failure())
    }

    pub fn ran_any(&self) -> bool {
        self.results.iter().any(|result| result.outcome != TestOutcome::Skipped)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestResult {
    /// The same in every tree and at every commit, and spelled as the runner's users know it.
    pub id: String,
    /// Relative to the repository root. For a compiled runner, the target's root file or the
    /// package's folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Enclosing modules, classes or suites, then the test's own name, without any case suffix.
    pub path: Vec<String>,
    pub outcome: TestOutcome,
    /// Why it failed: the exception or panic, cut short.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// One for each case, subtest or assertion that failed. It is empty when the runner told
    /// nothing of them, as after a crash or for a file that did not load.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<Failure>,
}

impl TestResult {
    pub fn new(id: String, file: Option<String>, path: Vec<String>, outcome: TestOutcome) -> Self {
        Self { id, file, path, outcome, message: String::new(), failures: Vec::new() }
    }

    /// At least once: a flaky test has both failed and passed.
    pub fn has_failed(&self) -> bool {
        self.outcome.is_failure() || self.outcome == TestOutcome::Flaky
    }

    /// Whether it failed, and only ever at assertions of its own.
    pub fn failed_by_assertion(&self) -> bool {
        !self.failures.is_empty() && self.failures.iter().all(|failure| failure.asserted)
    }

    /// Whether the same cases failed at the same lines of test code, wherever those have moved.
    pub fn fails_like(&self, other: &Self) -> bool {
        self.outcome == other.outcome && self.ways_of_failing() == other.ways_of_failing()
    }

    fn ways_of_failing(&self) -> Vec<impl Ord> {
        let mut ways: Vec<_> = self.failures.iter().map(Failure::without_line_numbers).collect();
        ways.sort();
        ways
    }
}

/// One failure within a test.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Failure {
    /// The case or subtest. It is empty for the test as a whole. Where one line checks many
    /// inputs, as in a loop, it is the message without its times, addresses and temporary paths.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub case: String,
    /// The test reached an assertion of its own. An error in a fixture or hook, an exception and
    /// an assertion inside the code under test are none.
    pub asserted: bool,
    /// The lines of test code that led to it: the assertion first, then each helper's caller.
    pub trace: Vec<SourceLine>,
}

impl Failure {
    fn without_line_numbers(&self) -> (&str, bool, Vec<(&str, u32)>) {
        let lines = self.trace.iter().map(|line| (&*line.source, line.repeat));
        (&self.case, self.asserted, lines.collect())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SourceLine {
    /// Relative to the repository root.
    pub file: String,
    pub line: u32,
    /// The text of that line.
    pub source: String,
    /// How many lines of the same text come before it in its test.
    pub repeat: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TestOutcome {
    Passed,
    Failed,
    /// Also an expected failure and a todo.
    Skipped,
    /// Failed, then passed when run again.
    Flaky,
    /// A file or package that did not import or build; it stands for all its tests.
    NotLoaded,
}

impl TestOutcome {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::NotLoaded)
    }
}

/// The first few tests of each file. A fault that fails a whole file shows in these.
pub fn witnesses<'a>(
    tests: impl IntoIterator<Item = &'a TestResult>,
) -> impl Iterator<Item = &'a TestResult> {
    const FEW: usize = 3;
    let mut counts = HashMap::new();
    tests.into_iter().filter(move |test| {
        *counts.entry(&test.file).and_modify(|count| *count += 1).or_insert(1) <= FEW
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(case: &str, line: u32, source: &str, repeat: u32) -> Failure {
        let line = SourceLine { file: "a".into(), line, source: source.into(), repeat };
        Failure { case: case.into(), asserted: true, trace: vec![line] }
    }

    fn failed(failures: Vec<Failure>) -> TestResult {
        TestResult { failures, ..TestResult::new("a".into(), None, vec![], TestOutcome::Failed) }
    }

    #[test]
    fn a_failure_is_the_same_by_its_cases_and_assertions() {
        let (one, two) = (failure("1", 5, "assert a", 0), failure("2", 5, "assert a", 0));
        let error = Failure { asserted: false, ..two.clone() };
        let base = failed(vec![one.clone(), two.clone()]);
        let table = [
            ("another order", vec![two, one.clone()], true),
            ("moved lines", vec![one.clone(), failure("2", 9, "assert a", 0)], true),
            ("fewer cases", vec![one.clone()], false),
            ("another case", vec![one.clone(), failure("3", 5, "assert a", 0)], false),
            ("another assertion", vec![one.clone(), failure("2", 5, "assert b", 0)], false),
            ("its later twin", vec![one.clone(), failure("2", 7, "assert a", 1)], false),
            ("an error there", vec![one, error], false),
        ];
        for (name, failures, is_same) in table {
            assert_eq!(failed(failures).fails_like(&base), is_same, "{name}");
        }
    }

    #[test]
    fn a_test_with_an_error_or_no_details_did_not_fail_by_assertion() {
        let assertion = failure("", 5, "assert a", 0);
        assert!(failed(vec![assertion.clone()]).failed_by_assertion());
        assert!(!failed(vec![assertion, Failure::default()]).failed_by_assertion());
        assert!(!failed(vec![]).failed_by_assertion());
    }

    #[test]
    fn progress_tells_the_time_left_once_there_is_a_pace() {
        let table = [
            (0, Some(40), 5, "0 of 40 tests"),
            (10, Some(40), 0, "10 of 40 tests"),
            (10, Some(40), 5, "10 of 40 tests, about 15s left"),
            (10, Some(40), 60, "10 of 40 tests, about 3m left"),
            (10, None, 5, "tests done: 10"),
        ];
        for (done, expected, seconds, shown) in table {
            let elapsed = Duration::from_secs(seconds);
            assert_eq!(Progress { done, expected, elapsed }.to_string(), shown);
        }
    }

    #[test]
    fn the_kind_of_a_check_overrules_its_name() {
        let named = |name, kind| Check { kind, ..Check::new(name, "") }.is_test();
        assert!(named("api:tests", None) && named("rspec", Some(CheckKind::Test)));
        assert!(!named("latest", None) && !named("lint-tests", Some(CheckKind::Fast)));
    }
}
