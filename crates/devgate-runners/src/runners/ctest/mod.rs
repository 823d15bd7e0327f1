//! CTest, by what it prints. `make test` starts it by its full path, which no shim would see.

use std::io;
use std::path::Path;

use devgate_model::check::TestOutcome;
use regex::regex;

use super::Runner;
use crate::environment::Variables;
use crate::failure::Cause;
use crate::records::{Request, Run, Test};
use crate::reports::each_line;

/// The most output that is kept of one test.
const OUTPUT_LIMIT: usize = 1 << 16;

pub struct CTest;

impl Runner for CTest {
    fn configure(&self, _: &Request, _: &mut String, variables: &mut Variables) -> io::Result<()> {
        variables.set("CTEST_OUTPUT_ON_FAILURE", "1");
        Ok(())
    }

    fn read_log(&self, log: &Path, _: &Request) -> io::Result<Option<Run>> {
        let mut transcript = Transcript::default();
        each_line(log, |line| transcript.read(line))?;
        Ok(transcript.into_run())
    }
}

#[derive(Default)]
struct Transcript {
    tests: Vec<Test>,
    /// The tests of the latest run start here.
    first: usize,
    /// How many runs began, and how many of them gave a result for each test.
    begun: usize,
    ended: usize,
    /// How many tests the latest run has.
    total: Option<usize>,
    /// The lines that come are the output of the last test.
    is_printing: bool,
}

impl Transcript {
    fn read(&mut self, line: &str) {
        if line.starts_with("Test project ") {
            self.begun += 1;
            self.first = self.tests.len();
        }
        // This goes to the other stream, and so may come first.
        self.ended += usize::from(line == "No tests were found!!!");
        if self.begun == 0 {
            return;
        }
        // After a signal, its name may stand between the dots and the stars.
        let verdict = regex!(
            r"(?x) ^\ *(?:\d+/(\d+))?\ +Test\ +\#\d+:\ (.+?)\ \.+(?:\ +|[A-Za-z\ ]*\*\*\*)
            (Passed|Failed|Skipped|Not\ Run|Timeout|Exception)(.*)"
        );
        if let Some(found) = verdict.captures(line) {
            self.total = found.get(1).and_then(|total| total.as_str().parse().ok()).or(self.total);
            self.add(&found[2], &found[3], &found[4], found.get(1).is_none());
        } else if regex!(r"^\d+% tests passed").is_match(line) {
            self.ended += usize::from(self.total.take() == Some(self.tests.len() - self.first));
            self.is_printing = false;
        } else if regex!(r"^ +Start +\d+: ").is_match(line) {
            self.is_printing = false;
        } else if let Some(cause) = self.tests.last_mut().and_then(|test| test.causes.last_mut())
            && self.is_printing
            && cause.message.len() < OUTPUT_LIMIT
        {
            cause.message.extend([line, "\n"]);
        }
    }

    fn add(&mut self, name: &str, verdict: &str, rest: &str, may_repeat: bool) {
        let outcome = match verdict {
            "Passed" => TestOutcome::Passed,
            _ if verdict == "Skipped" || rest.contains("(Disabled)") => TestOutcome::Skipped,
            _ => TestOutcome::Failed,
        };
        // Under `--repeat`, the last try counts, as it does for the exit code.
        let own = &self.tests[self.first..];
        let earlier = may_repeat.then(|| own.iter().rposition(|test| test.id == name)).flatten();
        if let Some(at) = earlier.or(own.len().checked_sub(1).filter(|at| own[*at].id == name)) {
            self.tests.remove(self.first + at);
        }
        self.is_printing = outcome.is_failure();
        let cause = Cause::of(format!("{verdict}\n"));
        let test = Test::new(name.into(), None, vec![name.into()], outcome);
        self.tests.push(test.because(self.is_printing.then_some(cause).into_iter().collect()));
    }

    fn into_run(mut self) -> Option<Run> {
        // `assert` aborts the program. A program that only exits has not shown an assertion.
        let assertion =
            regex!(r"(?i)assert|\.\w+[:(]\d+\)?:? ?(failure|failed|error)|expected|\bfail(ed)?\b");
        for cause in self.tests.iter_mut().flat_map(|test| &mut test.causes) {
            let (verdict, output) = cause.message.split_once('\n').unwrap_or_default();
            let is_abort = verdict == "Exception" && output.contains("Assertion");
            cause.asserted = Some(is_abort || verdict == "Failed" && assertion.is_match(output));
        }
        (self.begun > 0).then_some(Run { complete: self.begun == self.ended, results: self.tests })
    }
}
