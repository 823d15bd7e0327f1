//! What the events of `go test -json` say about each package.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use devgate_model::check::TestOutcome;
use regex::regex;
use serde::Deserialize;

use super::causes::causes;
use super::{Invocation, exactly};
use crate::failure::Cause;
use crate::records;

const OUTPUT_LIMIT: usize = 1 << 20;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Event {
    action: String,
    package: String,
    test: Option<String>,
    output: String,
    import_path: String,
    failed_build: Option<String>,
}

impl Event {
    pub fn ends_a_test(&self) -> bool {
        self.test.is_some() && matches!(&*self.action, "pass" | "fail" | "skip")
    }
}

#[derive(Default)]
pub struct Events {
    pub packages: BTreeMap<String, Package>,
    /// The compiler's output for each build.
    pub builds: BTreeMap<String, String>,
    pub is_listing: bool,
}

#[derive(Default)]
pub struct Package {
    tests: BTreeMap<String, Test>,
    /// The test binary printed its closing line, or the package has no tests.
    closed: bool,
    pub failed: bool,
    pub failed_build: Option<String>,
    /// Starting it again brought no further test.
    is_stuck: bool,
}

#[derive(Default)]
struct Test {
    /// `None` while it runs.
    outcome: Option<TestOutcome>,
    output: String,
}

impl Events {
    /// Returns what plain `go test` would print at this point.
    pub fn read(&mut self, event: Event, verbose: bool) -> String {
        if event.package.is_empty() {
            self.builds.entry(event.import_path).or_default().push_str(&event.output);
            return event.output;
        }
        let package = self.packages.entry(event.package).or_default();
        let Some(name) = event.test else {
            package.closed |=
                matches!(&*event.output, "PASS\n" | "FAIL\n") || event.action == "skip";
            if self.is_listing {
                package.read_listing(&event.action, &event.output);
            }
            package.failed |= event.action == "fail";
            package.failed_build = event.failed_build;
            if verbose || event.action != "fail" {
                return event.output;
            }
            let failed = package.tests.values().filter(|test| test.has_failed());
            return failed.map(|test| &*test.output).collect();
        };
        let test = package.tests.entry(name).or_default();
        if test.output.len() < OUTPUT_LIMIT && !event.output.starts_with("=== ") {
            test.output.push_str(&event.output);
        }
        // Under `-count`, the worst run wins.
        if test.outcome != Some(TestOutcome::Failed) {
            match &*event.action {
                "run" => *test = Test::default(),
                "pass" => *test = Test { outcome: Some(TestOutcome::Passed), ..Test::default() },
                "skip" => *test = Test { outcome: Some(TestOutcome::Skipped), ..Test::default() },
                "fail" => test.outcome = Some(TestOutcome::Failed),
                _ => {}
            }
        }
        if verbose { event.output } else { String::new() }
    }
}

impl Test {
    /// One that never ended took its process down, or went down with it.
    fn has_failed(&self) -> bool {
        self.outcome.is_none_or(TestOutcome::is_failure)
    }

    /// A parallel test waits, silently, until the others are done.
    fn was_only_waiting(&self) -> bool {
        self.outcome.is_none() && self.output.is_empty()
    }
}

impl Package {
    fn read_listing(&mut self, action: &str, output: &str) {
        self.closed |= action == "pass";
        if regex!(r"^(Test|Example|Fuzz)\w*\n$").is_match(output) {
            let listed = Test { outcome: Some(TestOutcome::Skipped), ..Test::default() };
            self.tests.insert(output.trim_end().into(), listed);
        }
    }

    pub fn is_complete(&self) -> bool {
        // A panic in a subtest keeps its later siblings from running, even after a restart.
        let panics = self.tests.iter().filter(|(_, test)| test.output.contains("\npanic: "));
        let panicked: BTreeSet<_> = panics.map(|(name, _)| name.as_str()).collect();
        let crashed_midway = |name: &String| {
            let parent = name.split_once('/').map(|(parent, _)| parent);
            parent.is_some_and(|parent| panicked.contains(parent) || panicked.contains(&**name))
        };
        self.closed
            && self.failed == self.tests.values().any(Test::has_failed)
            && !self.tests.keys().any(crashed_midway)
    }

    /// The command for the tests that a panic kept from running.
    pub(super) fn remainder(&self, name: &str, call: &Invocation) -> Option<Invocation> {
        let done = self
            .tests
            .iter()
            .filter(|(name, test)| !name.contains('/') && !test.was_only_waiting());
        let timed_out =
            self.tests.values().any(|test| test.output.contains("panic: test timed out"));
        let is_futile = self.closed || self.is_stuck || self.tests.is_empty() || timed_out;
        if is_futile || call.has(&["-failfast", "-skip"]) {
            return None;
        }
        let mut rest = Invocation { packages: vec![name.into()], ..call.clone() };
        rest.flags.push(format!("-skip={}", exactly(done.map(|(name, _)| name))));
        Some(rest)
    }

    pub fn carry_on(&mut self, more: Self) {
        self.closed = more.closed;
        self.is_stuck = more.tests.values().all(Test::was_only_waiting);
        self.tests.extend(more.tests);
    }

    pub fn into_results(
        self,
        package: &str,
        folder: Option<String>,
        tree: &Path,
    ) -> Vec<records::Test> {
        let dir = tree.join(folder.as_deref().unwrap_or_default());
        let mut results = Vec::new();
        let mut inherited: BTreeMap<String, Vec<Cause>> = BTreeMap::new();
        let mut sources = Default::default();
        // Backwards, so that a test comes after its subtests and can repeat their failures.
        for (name, test) in
            self.tests.into_iter().rev().filter(|(_, test)| !test.was_only_waiting())
        {
            let (function, case) = name.split_once('/').unwrap_or((&name, ""));
            let inner = inherited.remove(&name).unwrap_or_default();
            let mut all = Vec::new();
            if test.has_failed() {
                all = causes(&test.output, case, !inner.is_empty(), &dir, &mut sources);
                all.extend(inner);
            }
            if let Some((parent, _)) = name.rsplit_once('/') {
                inherited.entry(parent.into()).or_default().extend(all.clone());
            }
            let (id, path) = (format!("{package}.{name}"), vec![function.into()]);
            let outcome = test.outcome.unwrap_or(TestOutcome::Failed);
            results.push(records::Test::new(id, folder.clone(), path, outcome).because(all));
        }
        results.reverse();
        results
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_talkative_test_has_many_subtests() {
        let n = 20_000;
        let event = |action: &str, test: Option<String>, output: &str| {
            let (action, package, output) = (action.into(), "p".into(), output.into());
            Event { action, package, test, output, ..Event::default() }
        };
        let mut events = Events::default();
        for at in 0..n {
            events.read(event("output", Some("TestA".into()), "    a_test.go:9: a row\n"), false);
            events.read(event("fail", Some(format!("TestA/{at}")), ""), false);
        }
        events.read(event("fail", None, "FAIL\n"), false);
        let package = events.packages.remove("p").unwrap();
        assert!(package.is_complete());
        assert_eq!(package.into_results("p", None, Path::new("/nowhere")).len(), n + 1);
    }
}
