//! JUnit XML, for runners that have no adapter.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use devgate_model::check::{TestOutcome, TestResult, TestRun};
use devgate_model::text::decode_lossy;
use glob::{Pattern, PatternError};
use junit_parser::{TestCase, TestStatus, TestSuite};
use regex::regex;

use crate::java::DisplayNames;
use crate::records::Request;

const JAVA_TOOLS: &[&str] = &["mvn", "gradle"];
const JAVA_BUILDS: &[&str] =
    &["pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
const JAVA_REPORTS: &[&str] = &[
    "target/surefire-reports/TEST-*.xml",
    "target/failsafe-reports/TEST-*.xml",
    "build/test-results/*/*.xml",
];
/// The parser calls itself for each suite in a suite.
const DEEPEST_SUITE: usize = 64;

/// The reports that were there before a run. They are told apart, not deleted: a glob may match
/// files that the repository tracks.
pub struct Reports {
    dir: PathBuf,
    patterns: Vec<String>,
    is_promised: bool,
    before: BTreeMap<PathBuf, (i64, i64)>,
}

impl Reports {
    pub fn before(command: &str, dir: &Path, junit: Option<&str>) -> Result<Self, PatternError> {
        let is_java = JAVA_TOOLS.iter().any(|tool| command.contains(tool))
            || JAVA_BUILDS.iter().any(|file| dir.join(file).exists());
        let patterns = match junit {
            Some(glob) => vec![Pattern::new(glob)?.as_str().to_owned()],
            None if is_java => (0..=3)
                .flat_map(|depth| JAVA_REPORTS.iter().map(move |end| "*/".repeat(depth) + end))
                .collect(),
            None => Vec::new(),
        };
        let is_promised = junit.is_some();
        let reports = Self { dir: dir.into(), patterns, is_promised, before: BTreeMap::new() };
        Ok(Self { before: reports.list(), ..reports })
    }

    /// With the time of each one's last change, which a copy cannot keep.
    fn list(&self) -> BTreeMap<PathBuf, (i64, i64)> {
        let dir = PathBuf::from(Pattern::escape(&self.dir.to_string_lossy()));
        let globs =
            self.patterns.iter().flat_map(|end| glob::glob(&dir.join(end).to_string_lossy()));
        let stamped = globs.flatten().flatten().filter_map(|file| {
            let metadata = file.metadata().ok().filter(std::fs::Metadata::is_file)?;
            Some((file, (metadata.ctime(), metadata.ctime_nsec())))
        });
        stamped.collect()
    }

    /// One run for each new report, without the tests that the adapters' `runs` already hold.
    pub fn read(&self, request: &Request, runs: &[TestRun]) -> Vec<TestRun> {
        let mut files = self.list();
        files.retain(|file, changed| self.before.get(file) != Some(changed));
        if files.is_empty() {
            let is_missing = self.is_promised && runs.is_empty();
            return is_missing.then(TestRun::default).into_iter().collect();
        }
        let paths = runs.iter().flat_map(|run| &run.results).map(|test| &test.path);
        let known: HashSet<_> = paths
            .flat_map(|path| {
                [" ", " > ", "::"]
                    .map(|joint| path.join(joint))
                    .into_iter()
                    .chain(path.last().cloned())
            })
            .collect();
        let read = |file: &PathBuf| {
            let bytes = fs_err::read(file).ok()?;
            let xml = Some(decode_lossy(&bytes)).filter(|xml| is_shallow(xml))?;
            let report = junit_parser::from_reader(xml.as_bytes());
            let mut run = TestRun { complete: true, results: Vec::new() };
            for suite in &report.ok()?.suites {
                self.add_suite(suite, file, request, &mut run);
            }
            run.results
                .retain(|test| test.path.last().is_none_or(|name| !known.contains(name.trim())));
            Some(run)
        };
        files.keys().map(|file| read(file).unwrap_or_default()).collect()
    }

    fn add_suite(&self, suite: &TestSuite, report: &Path, request: &Request, run: &mut TestRun) {
        let first = run.results.len();
        for inner in &suite.suites {
            self.add_suite(inner, report, request, run);
        }
        let mut sources = HashMap::new();
        for case in &suite.cases {
            let class = case.classname.as_deref().unwrap_or(&suite.name);
            let named = case.file.as_ref().or(suite.file.as_ref());
            let outermost = class.split('$').next().unwrap_or(class);
            let (file, names) = sources.entry((named, outermost)).or_insert_with(|| {
                let named = named.map(|file| self.dir.join(file));
                let file = named.or_else(|| source_of(outermost, report));
                let names = file.as_deref().map(DisplayNames::of).unwrap_or_default();
                (file.map(|file| request.relative(&file)), names)
            });
            let name = names.method(class, &case.original_name).unwrap_or(&case.original_name);
            run.results.push(result(case, class, name, file.clone()));
        }
        run.complete &= (run.results.len() - first) as u64 >= suite.tests;
    }
}

fn is_shallow(xml: &str) -> bool {
    let mut depth = 0_usize;
    regex!(r#"</?testsuite(?:\s(?:[^>"']|"[^"]*"|'[^']*')*)?>"#).find_iter(xml).all(|tag| {
        if tag.as_str().starts_with("</") {
            depth = depth.saturating_sub(1);
        } else if !tag.as_str().ends_with("/>") {
            depth += 1;
        }
        depth <= DEEPEST_SUITE
    })
}

/// The source of a class, in the module above its report.
fn source_of(class: &str, report: &Path) -> Option<PathBuf> {
    let stem = class.replace('.', "/");
    let mut candidates = report.ancestors().skip(1).take(4).flat_map(|module| {
        [("java", "java"), ("kotlin", "kt")]
            .map(|(folder, extension)| module.join(format!("src/test/{folder}/{stem}.{extension}")))
    });
    candidates.find(|file| file.exists())
}

fn result(case: &TestCase, class: &str, name: &str, file: Option<String>) -> TestResult {
    let failure = |kind: &str, message: &str, text: &str| {
        let parts = [if message.contains(kind) { "" } else { kind }, message];
        let header =
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ");
        // The text repeats the header, and the parser drops its escaped characters.
        let letters = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "");
        let said = letters(&header);
        let rest = text.lines().take(20).filter(|line| !said.contains(&letters(line)));
        (TestOutcome::Failed, [&*header].into_iter().chain(rest).collect::<Vec<_>>().join("\n"))
    };
    let (outcome, message) = match &case.status {
        TestStatus::Failure(it) => failure(&it.failure_type, &it.message, &it.text),
        TestStatus::Error(it) => failure(&it.error_type, &it.message, &it.text),
        TestStatus::Skipped(_) => (TestOutcome::Skipped, String::new()),
        TestStatus::Success if case.reruns.is_empty() => (TestOutcome::Passed, String::new()),
        TestStatus::Success => (TestOutcome::Flaky, String::new()),
    };
    // `adds(int)[2]` is a case of `adds`; a sentence keeps its brackets.
    let bare =
        name.split(['(', '[', '{']).next().filter(|bare| !bare.is_empty() && !bare.contains(' '));
    let classes = class.rsplit('.').next().unwrap_or(class).split('$');
    let path = classes.chain([bare.unwrap_or(name)]).filter(|part| !part.is_empty());
    let id = if class.is_empty() { name.into() } else { format!("{class}.{name}") };
    TestResult { message, ..TestResult::new(id, file, path.map(String::from).collect(), outcome) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(report: &str) -> TestRun {
        let folder = tempfile::tempdir().unwrap();
        let reports = Reports::before("", folder.path(), Some("a.xml")).unwrap();
        fs_err::write(folder.path().join("a.xml"), report).unwrap();
        reports.read(&Request::default(), &[]).remove(0)
    }

    #[test]
    fn many_cases_are_read() {
        let n = 20_000;
        let cases = "<testcase classname='a.B' name='c'/>".repeat(n);
        assert_eq!(read(&format!("<testsuite>{cases}</testsuite>")).results.len(), n);
    }

    #[test]
    fn many_nested_suites_are_no_complete_run() {
        let n = 20_000;
        assert!(!read(&("<testsuite>".repeat(n) + &"</testsuite>".repeat(n))).complete);
    }
}
