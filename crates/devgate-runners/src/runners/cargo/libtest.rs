//! The text that one Rust test binary prints.
//!
//! Output of the tests' children can land in the middle of any line. So only names are taken from
//! the progress lines; failures come from the closing list, and the counts must agree.

use std::collections::{BTreeMap, BTreeSet};

use devgate_model::check::TestOutcome;

use super::build::Build;
use super::panic;
use crate::records::Test;

const MESSAGE_LIMIT: usize = 1 << 16;

pub struct Case {
    pub name: String,
    pub outcome: TestOutcome,
    pub message: String,
}

impl Case {
    pub fn into_test(self, file: &str, build: &Build) -> Test {
        let mut path: Vec<_> = self.name.split("::").map(String::from).collect();
        // rstest makes a module of the function, with a test for each case.
        if let [_, .., last] = &path[..]
            && last.strip_prefix("case_").is_some_and(|rest| rest.starts_with(char::is_numeric))
        {
            path.pop();
        }
        let cause = self.outcome.is_failure().then(|| panic::cause(&self.message, build));
        let test =
            Test::new(format!("{file}::{}", self.name), Some(file.into()), path, self.outcome);
        test.because(cause.into_iter().collect())
    }
}

#[derive(Default)]
pub struct Transcript {
    /// rustdoc prints several blocks.
    open: Option<Block>,
    cases: Vec<Case>,
    has_failure: bool,
    disagrees: bool,
}

/// Passed, failed and ignored.
type Totals = [usize; 3];

/// In a run that finished, a test with no readable verdict passed unless it is listed.
fn column(verdict: Option<TestOutcome>) -> usize {
    match verdict {
        Some(TestOutcome::Failed) => 1,
        Some(TestOutcome::Skipped) => 2,
        _ => 0,
    }
}

/// From `running 3 tests` to `test result:`.
#[derive(Default)]
struct Block {
    collected: usize,
    /// `None` while the verdict has not been seen.
    verdicts: BTreeMap<String, Option<TestOutcome>>,
    outputs: BTreeMap<String, String>,
    /// The test whose captured output is being printed.
    printing: Option<String>,
    /// The names under the latest `failures:`, once there is one.
    failures: Option<BTreeSet<String>>,
    /// Of `verdicts`, and of those among them that `failures` names.
    seen: Totals,
    listed: Totals,
    past_progress: bool,
    /// How many runs that the tests themselves started are open.
    nested: usize,
}

impl Transcript {
    pub fn read(&mut self, line: &str) {
        let running = line.strip_prefix("running ").and_then(|rest| {
            rest.strip_suffix(" tests").or(rest.strip_suffix(" test"))?.parse::<usize>().ok()
        });
        let Some(block) = &mut self.open else {
            self.open = running.map(|collected| Block { collected, ..Block::default() });
            // After the last block, cargo names a binary that failed.
            let failed = line.starts_with("error: ") && line.contains(" failed, to rerun pass ");
            self.disagrees |= failed && !self.has_failure;
            return;
        };
        let totals = line.rsplit_once("test result: ").and_then(|(_, totals)| parse_totals(totals));
        match (running, totals) {
            (Some(_), _) => block.nested += 1,
            (_, Some(totals)) if block.nested == 0 || block.agrees_with(totals) => {
                self.disagrees |= !block.agrees_with(totals);
                self.close();
            }
            (_, Some(_)) => block.nested -= 1,
            _ => block.read(line),
        }
    }

    /// Reads a line of `--list`.
    pub fn read_listing(&mut self, line: &str) {
        if let Some(name) = line.strip_suffix(": test") {
            let outcome = TestOutcome::Skipped;
            self.cases.push(Case { name: name.into(), outcome, message: String::new() });
        }
    }

    fn close(&mut self) {
        let Some(mut block) = self.open.take() else { return };
        for (name, outcome) in block.outcomes(!self.disagrees) {
            let output = block.outputs.remove(&name).filter(|_| outcome.is_failure());
            self.has_failure |= outcome.is_failure();
            self.cases.push(Case { name, outcome, message: output.unwrap_or_default() });
        }
    }

    pub fn is_complete(&self) -> bool {
        self.open.is_none() && !self.disagrees
    }

    pub fn into_cases(mut self) -> impl Iterator<Item = Case> {
        self.disagrees |= self.open.is_some();
        self.close();
        self.cases.into_iter()
    }
}

impl Block {
    fn read(&mut self, line: &str) {
        let header = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----"));
        if self.nested == 0 && matches!(line, "failures:" | "successes:") {
            self.past_progress = true;
            self.printing = None;
            self.failures = (line == "failures:").then(BTreeSet::new);
            self.listed = Totals::default();
        } else if !self.past_progress {
            self.read_progress(line);
        } else if let Some(name) = header.filter(|name| self.verdicts.contains_key(*name)) {
            self.printing = Some(name.into());
        } else if let Some(name) = &self.printing {
            let output = self.outputs.entry(name.clone()).or_default();
            if output.len() > MESSAGE_LIMIT {
                output.drain(..output.floor_char_boundary(MESSAGE_LIMIT / 2));
            }
            output.extend([line, "\n"]);
        } else if let (Some(failures), Some(name)) = (&mut self.failures, line.strip_prefix("    "))
            && let Some(verdict) = self.verdicts.get(name)
            && failures.insert(name.into())
        {
            self.listed[column(*verdict)] += 1;
        }
    }

    /// `test tests::slug ... ok`
    fn read_progress(&mut self, line: &str) {
        let Some((before, verdict)) = line.split_once(" ... ").filter(|_| self.nested == 0) else {
            return;
        };
        let start =
            before.strip_prefix("test ").or(before.rsplit_once("test ").map(|(_, name)| name));
        let Some(name) = start else { return };
        let modes = [" - should panic", " - compile fail", " - compile"];
        let name = modes.iter().find_map(|mode| name.strip_suffix(mode)).unwrap_or(name);
        let outcome = match verdict {
            "ok" => Some(TestOutcome::Passed),
            "FAILED" => Some(TestOutcome::Failed),
            _ => verdict.starts_with("ignored").then_some(TestOutcome::Skipped),
        };
        self.seen[column(outcome)] += 1;
        if let Some(earlier) = self.verdicts.insert(name.trim_end().into(), outcome) {
            self.seen[column(earlier)] -= 1;
        }
    }

    fn outcomes(&self, finished: bool) -> BTreeMap<String, TestOutcome> {
        let seen = self.verdicts.iter().filter_map(|(name, verdict)| {
            Some((name.clone(), verdict.or(finished.then_some(TestOutcome::Passed))?))
        });
        let listed = self.failures.iter().flatten();
        seen.chain(listed.map(|name| (name.clone(), TestOutcome::Failed))).collect()
    }

    fn agrees_with(&self, totals: Totals) -> bool {
        let ([passed, failed, ignored], [not_passed, _, not_ignored]) = (self.seen, self.listed);
        self.verdicts.len() == self.collected
            && totals
                == [passed - not_passed, failed + not_passed + not_ignored, ignored - not_ignored]
    }
}

/// From `ok. 2 passed; 0 failed; 1 ignored; …`.
fn parse_totals(text: &str) -> Option<Totals> {
    let mut numbers = text.split(' ').filter_map(|word| word.parse().ok());
    Some([numbers.next()?, numbers.next()?, numbers.next()?])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn garbled_input_never_panics() {
        let samples = [
            "running 2 tests\ntest a::case_1 ... ok\ntest b ... FAILED\n\nfailures:\n---- b stdout ----\nthread panicked at x\nstack backtrace:\nfailures:\n    b\n\ntest result: FAILED. 1 passed; 1 failed; 0 ignored\n",
        ];
        devgate_testkit::garble::never_panics(&samples, |text| {
            let mut transcript = Transcript::default();
            text.lines().for_each(|line| transcript.read(line));
            let request = crate::records::Request::default();
            let build = Build::new(&request);
            transcript.into_cases().for_each(|case| drop(case.into_test("src/lib.rs", &build)));
        });
    }

    #[test]
    fn many_tests_each_start_a_run_of_their_own() {
        let n = 20_000;
        let inner = "running 1 test\ntest x ... ok\ntest result: ok. 1 passed; 0 failed; 0 ignored";
        let tests: String = (0..n).map(|at| format!("{inner}\ntest t{at} ... ok\n")).collect();
        let text =
            format!("running {n} tests\n{tests}test result: ok. {n} passed; 0 failed; 0 ignored");
        let mut transcript = Transcript::default();
        text.lines().for_each(|line| transcript.read(line));
        assert!(transcript.is_complete());
        (0..n).for_each(|_| transcript.read("error: test failed, to rerun pass `--lib`"));
        assert!(!transcript.is_complete());
        assert_eq!(transcript.into_cases().count(), n);
    }
}
