//! A project's check commands, and what running one showed.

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
}

impl Check {
    pub fn new(name: impl Into<String>, run: impl Into<String>) -> Self {
        Self { name: name.into(), run: run.into(), dir: None, timeout: None, junit: None }
    }

    /// `test`, `test-web` and `api:tests` run tests; every other check is a fast one.
    pub fn is_test(&self) -> bool {
        self.name.split(|c: char| !c.is_alphanumeric()).any(|word| matches!(word, "test" | "tests"))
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

impl CheckRun {
    pub fn failures(&self) -> impl Iterator<Item = &TestResult> {
        self.tests.iter().flat_map(TestRun::failures)
    }
}
