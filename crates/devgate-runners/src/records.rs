//! How devgate and the adapters inside a check talk: a request file in, record files out.
//!
//! Each runner's process writes one file of JSON lines. It is complete when it holds `end`, which
//! an adapter writes only once every collected test has a result.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use devgate_model::check::{TestOutcome, TestResult, TestRun};
use devgate_model::text;
use serde::{Deserialize, Serialize};

/// Names the request file. A runner's adapter unsets it, to hide it from the tests' children.
pub const REQUEST_VARIABLE: &str = "DEVGATE_TEST_REQUEST";

const FAILURE_LIMIT: usize = 2000;
/// Larger, since one message holds all of a target's compiler errors.
const LOAD_ERROR_LIMIT: usize = 16_000;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Request {
    pub tree: PathBuf,
    pub checkout: PathBuf,
    pub records: PathBuf,
    /// `None` asks for every file.
    pub files: Option<Vec<String>>,
    /// `None` asks for every test of `files`.
    pub tests: Option<Vec<TestResult>>,
    /// A runner that ran to its end exits with 0 although tests failed, so that the command goes on.
    pub keep_going: bool,
    /// The linters that a test command runs pass without looking.
    pub skips_linters: bool,
}

impl Request {
    pub fn relative(&self, path: &Path) -> String {
        let path = path.canonicalize().unwrap_or_else(|_| path.into());
        let relative = path.strip_prefix(&self.tree).unwrap_or(&path).to_string_lossy();
        if relative.is_empty() { ".".into() } else { relative.into() }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Record {
    Start,
    Result(TestResult),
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
        let file = request.records.join(format!("{now}-{}", std::process::id()));
        let mut recorder = Self(fs_err::File::create(file)?);
        recorder.write([Record::Start])?;
        Ok(recorder)
    }

    /// Returns the code to exit with.
    pub fn finish(mut self, request: &Request, run: TestRun, code: u8) -> io::Result<u8> {
        let goes_on = request.keep_going && run.complete && run.failures().next().is_some();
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
    pub runs: Vec<TestRun>,
    pub foreign_code: Option<String>,
}

pub fn read(folder: &Path) -> io::Result<Recorded> {
    let files = fs_err::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut files = files.collect::<io::Result<Vec<_>>>()?;
    files.sort();
    let mut recorded = Recorded::default();
    for file in files {
        let (mut started, mut ended, mut cut_short) = (false, false, false);
        let mut results = Vec::new();
        for line in text::decode_lossy(&fs_err::read(file)?).lines() {
            match serde_json::from_str(line) {
                Ok(Record::Start) => started = true,
                Ok(Record::Result(result)) => results.push(result),
                Ok(Record::End) => ended = true,
                Ok(Record::ForeignCode(reason)) => recorded.foreign_code = Some(reason),
                Ok(Record::CutShort) | Err(_) => cut_short = true,
            }
        }
        if started || cut_short {
            recorded.runs.push(TestRun { complete: ended && !cut_short, results });
        }
    }
    Ok(recorded)
}

/// One run with distinct ids and short messages, or `None` when no runner started.
pub fn merge(runs: Vec<TestRun>) -> Option<TestRun> {
    let complete = runs.iter().map(|run| run.complete).reduce(|all, one| all && one)?;
    let mut results: Vec<_> = runs.into_iter().flat_map(|run| run.results).collect();
    let mut counts = HashMap::new();
    for result in &mut results {
        let count: &mut usize = counts.entry(result.id.clone()).or_default();
        *count += 1;
        if *count > 1 {
            result.id = format!("{} #{count}", result.id);
        }
        let not_loaded = result.outcome == TestOutcome::NotLoaded;
        let limit = if not_loaded { LOAD_ERROR_LIMIT } else { FAILURE_LIMIT };
        let message = text::without_escapes(&result.message);
        result.message = text::clip(message.trim(), limit).into();
    }
    Some(TestRun { complete, results })
}

/// The result that stands for a file or package whose tests could not be loaded.
pub fn not_loaded(id: String, file: Option<String>, message: String) -> TestResult {
    TestResult { message, ..TestResult::new(id, file, Vec::new(), TestOutcome::NotLoaded) }
}
