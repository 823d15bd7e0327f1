//! How devgate and the adapters inside a check talk: a request file in, record files out.
//!
//! Each runner's process writes one file of JSON lines. It is complete when it holds `end`, which
//! an adapter writes only once every collected test has a result.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use devgate_lang::paths::is_named_as_test;
use devgate_model::check::{TestOutcome, TestResult, TestRun};
use devgate_model::text;
use serde::{Deserialize, Serialize};

use crate::failure::{Cause, Locator};
use crate::reports::text_of;
use crate::runners::RUNNERS;

/// Names the request file. A runner's adapter unsets it, to hide it from the tests' children.
pub const REQUEST_VARIABLE: &str = "DEVGATE_TEST_REQUEST";

const FAILURE_LIMIT: usize = 2000;
/// Larger, since one message holds all of a target's compiler errors.
const LOAD_ERROR_LIMIT: usize = 16_000;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Request {
    pub tree: PathBuf,
    pub checkout: PathBuf,
    /// Where the command starts.
    pub dir: PathBuf,
    /// The run's own folder, with the adapters and `records`.
    pub folder: PathBuf,
    /// `None` asks for every file.
    pub files: Option<Vec<String>>,
    /// `None` asks for every test of `files`.
    pub tests: Option<Vec<TestResult>>,
    /// A runner that ran to its end exits with 0 although tests failed, so that the command goes on.
    pub keep_going: bool,
    /// The linters that a test command runs pass without looking.
    pub skips_linters: bool,
    /// Nothing reads the coverage that the runner is set to measure, so it may spare the time.
    pub skips_coverage: bool,
    /// No test is run, and each is reported as skipped.
    pub lists_only: bool,
}

impl Request {
    pub fn relative(&self, path: &Path) -> String {
        let path = path.canonicalize().unwrap_or_else(|_| path.into());
        let relative = path.strip_prefix(&self.tree).unwrap_or(&path).to_string_lossy();
        if relative.is_empty() { ".".into() } else { relative.into() }
    }

    /// The test files that are asked for in the current folder, as arguments for a runner. It is
    /// empty, so that all is run, if `options` may name files of the command's own.
    pub fn files_for(&self, options: &[String]) -> Vec<PathBuf> {
        let here = std::env::current_dir().unwrap_or_default();
        let names_none = options.iter().all(|option| option.starts_with('-') && option != "--");
        let asked = self.files.iter().flatten().filter(|file| names_none && is_named_as_test(file));
        let files = asked.map(|file| self.tree.join(file)).filter(|file| file.is_file());
        files.filter_map(|file| Some(Path::new(".").join(file.strip_prefix(&here).ok()?))).collect()
    }
}

/// What one runner's process said.
#[derive(Default)]
pub struct Run {
    pub complete: bool,
    pub results: Vec<Test>,
}

impl Run {
    pub fn has_failure(&self) -> bool {
        self.results.iter().any(|test| test.outcome.is_failure())
    }
}

/// A [`TestResult`] as its runner tells it.
#[derive(Serialize, Deserialize)]
pub struct Test {
    pub id: String,
    pub file: Option<String>,
    pub path: Vec<String>,
    pub outcome: TestOutcome,
    #[serde(default)]
    pub causes: Vec<Cause>,
}

impl Test {
    pub fn new(id: String, file: Option<String>, path: Vec<String>, outcome: TestOutcome) -> Self {
        Self { id, file, path, outcome, causes: Vec::new() }
    }

    /// With `file > suite > title` for an id.
    pub fn titled(file: Option<String>, path: Vec<String>, outcome: TestOutcome) -> Self {
        let parts: Vec<_> = file.iter().chain(&path).map(String::as_str).collect();
        Self::new(parts.join(" > "), file, path, outcome)
    }

    /// One result for each file among these pairs of a file and an error in it.
    pub fn each_not_loaded(errors: impl IntoIterator<Item = (String, String)>) -> Vec<Self> {
        let mut files: BTreeMap<String, String> = BTreeMap::new();
        for (file, error) in errors {
            files.entry(file).or_default().extend([&error, "\n"]);
        }
        files
            .into_iter()
            .map(|(file, all)| Self::not_loaded(file.clone(), Some(file), all))
            .collect()
    }

    /// The result that stands for a file or package whose tests could not be loaded.
    pub fn not_loaded(id: String, file: Option<String>, message: String) -> Self {
        Self::new(id, file, Vec::new(), TestOutcome::NotLoaded).because(vec![Cause::of(message)])
    }

    pub fn because(self, causes: Vec<Cause>) -> Self {
        Self { causes, ..self }
    }

    fn into_result(self, request: &Request, locator: &mut Locator) -> TestResult {
        let causes = self.causes.iter().filter(|_| self.outcome == TestOutcome::Failed);
        let failures = causes.map(|cause| locator.locate(&self, cause)).collect();
        let told: Vec<_> = self.causes.iter().map(Cause::describe).collect();
        let tree = format!("{}/", request.tree.display());
        let message = text::without_escapes(&told.join("\n")).replace(&tree, "");
        let not_loaded = self.outcome == TestOutcome::NotLoaded;
        let limit = if not_loaded { LOAD_ERROR_LIMIT } else { FAILURE_LIMIT };
        let message = text::clip(message.trim(), limit).into();
        let Self { id, file, path, outcome, .. } = self;
        TestResult { id, file, path, outcome, message, failures }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Record {
    Start,
    Result(Test),
    /// The results are in a file of the runner's own, which names others from `dir`.
    Report {
        format: String,
        file: PathBuf,
        dir: PathBuf,
    },
    /// Overrules `end`.
    CutShort,
    End,
    ForeignCode(String),
}

/// The record file of a runner that a shim starts.
pub struct Recorder(fs_err::File);

impl Recorder {
    pub fn start(request: &Request) -> io::Result<Self> {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        let file = request.folder.join(format!("records/{now}-{}", std::process::id()));
        let mut recorder = Self(fs_err::File::create(file)?);
        recorder.write([Record::Start])?;
        Ok(recorder)
    }

    /// Returns the code to exit with.
    pub fn finish(mut self, request: &Request, run: Run, code: u8) -> io::Result<u8> {
        let goes_on = request.keep_going && run.complete && run.has_failure();
        let end = run.complete.then_some(Record::End);
        self.write(run.results.into_iter().map(Record::Result).chain(end))?;
        Ok(if goes_on { 0 } else { code })
    }

    fn write(&mut self, records: impl IntoIterator<Item = Record>) -> io::Result<()> {
        let mut lines = Vec::new();
        for record in records {
            serde_json::to_writer(&mut lines, &record)?;
            lines.push(b'\n');
        }
        self.0.write_all(&lines)
    }
}

#[derive(Default)]
pub struct Recorded {
    /// One for each runner that started.
    pub runs: Vec<Run>,
    pub foreign_code: Option<String>,
}

impl Recorded {
    pub fn read(request: &Request) -> io::Result<Self> {
        let files = fs_err::read_dir(request.folder.join("records"))?.map(|it| Ok(it?.path()));
        let mut files = files.collect::<io::Result<Vec<_>>>()?;
        files.sort();
        let mut recorded = Self::default();
        for file in files {
            recorded.add(&text_of(&file), request);
        }
        Ok(recorded)
    }

    /// Adds the records of one process.
    pub fn add(&mut self, records: &str, request: &Request) {
        let (mut started, mut ended, mut cut_short) = (false, false, false);
        let mut results = Vec::new();
        for line in records.lines() {
            match serde_json::from_str(line) {
                Ok(Record::Start) => started = true,
                Ok(Record::Result(result)) => results.push(result),
                Ok(Record::Report { format, file, dir }) => {
                    let (text, mut runners) = (text_of(&file), RUNNERS.iter());
                    let run = runners.find_map(|it| it.read_report(&format, &text, &dir, request));
                    let run = run.unwrap_or_default();
                    cut_short |= !run.complete;
                    results.extend(run.results);
                }
                Ok(Record::End) => ended = true,
                Ok(Record::ForeignCode(reason)) => self.foreign_code = Some(reason),
                Ok(Record::CutShort) | Err(_) => cut_short = true,
            }
        }
        if started || cut_short {
            self.runs.push(Run { complete: ended && !cut_short, results });
        }
    }
}

/// One run with distinct ids and short messages, or `None` when no runner started.
pub fn merge(runs: Vec<Run>, request: &Request) -> Option<TestRun> {
    let complete = runs.iter().map(|run| run.complete).reduce(|all, one| all && one)?;
    let mut locator = Locator::new(request);
    let tests = runs.into_iter().flat_map(|run| run.results);
    let mut results: Vec<_> = tests.map(|test| test.into_result(request, &mut locator)).collect();
    let mut counts = HashMap::new();
    for result in &mut results {
        let count: &mut usize = counts.entry(result.id.clone()).or_default();
        *count += 1;
        if *count > 1 {
            result.id = format!("{} #{count}", result.id);
        }
    }
    Some(TestRun { complete, results })
}
