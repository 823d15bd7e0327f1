//! Compares a check's tests on the head with the same on the base.

use std::collections::{HashMap, HashSet};

use devgate_model::check::{Check, CheckRun, TestOutcome, TestResult, TestRun};
use devgate_model::finding::Rule;
use devgate_model::text::one_line;

use crate::output::Inspection;
use crate::run::Run;
use crate::verdict::Verdict;

/// More would bury the first; the log has them all.
const MOST_LISTED: usize = 30;

type Pair<'a> = (Option<&'a CheckRun>, &'a CheckRun);

/// Exit 0 is a pass only if the tests ran, to their end.
pub fn judge_pass(check: &Check, (base, head): Pair, base_ran_tests: bool, verdict: &mut Verdict) {
    let command = &check.run;
    let base_finished =
        base.and_then(|base| base.tests.as_ref()).is_some_and(|tests| tests.complete);
    let (rule, message, is_new) = match &head.tests {
        None if !base_ran_tests => return,
        Some(tests) if tests.ran_any() && tests.complete => return note_flakes(tests, verdict),
        Some(tests)
            if let Some(glob) =
                check.junit.as_ref().filter(|_| tests.results.is_empty() && !tests.complete) =>
        {
            (
                Rule::NoTestRan,
                format!(
                    "`{command}` wrote no report that `{glob}` matches, from the check's own folder"
                ),
                base_ran_tests,
            )
        }
        Some(tests) if tests.ran_any() || !tests.complete => (
            Rule::TestsCutShort,
            format!("`{command}` ended before all its tests had run"),
            base_finished,
        ),
        _ if !check.is_test() && !base_ran_tests && head.exit.success() => return,
        _ => (Rule::NoTestRan, format!("`{command}` ran no test"), base_ran_tests),
    };
    if is_new {
        verdict.block(rule, message)
    } else {
        verdict.doubt(rule, message)
    };
}

pub fn judge_failures(
    run: &Run,
    change: &Inspection,
    check: &Check,
    (base, head): Pair,
    verdict: &mut Verdict,
) {
    let Some(tests) = &head.tests else { return };
    let on_base = base.and_then(|base| base.tests.as_ref());
    let failed_before: HashSet<&str> =
        on_base.iter().flat_map(|t| t.failures()).map(|t| t.id.as_str()).collect();
    let request = run.opening.request.full_text();
    let named: HashSet<&str> = request.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let is_excused = |test: &&TestResult| {
        failed_before.contains(test.id.as_str())
            && !is_named(test, &request, &named)
            && !is_touched(test, change)
    };
    let (old, new): (Vec<_>, Vec<_>) = tests.failures().partition(is_excused);
    for test in new.iter().take(MOST_LISTED) {
        let why = Some(one_line(&test.message, 200))
            .filter(|why| !why.is_empty())
            .map(|why| format!(": {why}"));
        let finding = verdict
            .block(Rule::TestFailed, format!("{} fails{}", test.id, why.unwrap_or_default()));
        (finding.test, finding.file) = (Some(test.id.clone()), test.file.clone());
    }
    if new.len() > MOST_LISTED {
        verdict.block(Rule::TestFailed, format!("{} more tests fail", new.len() - MOST_LISTED));
    }
    for test in &old {
        let finding =
            verdict.note(Rule::FailedBefore, format!("{} fails, as it does on the base", test.id));
        (finding.test, finding.file) = (Some(test.id.clone()), test.file.clone());
    }
    note_flakes(tests, verdict);
    if let Some(why) =
        base.filter(|_| new.is_empty()).and_then(|base| may_hide_more(change, base, head))
    {
        verdict.doubt(
            Rule::OldFailureHides,
            format!("`{}` fails only by old failures, but {why}", check.run),
        );
    }
}

/// A name that is also an everyday word counts only as part of the whole id.
fn is_named(test: &TestResult, request: &str, words: &HashSet<&str>) -> bool {
    let is_distinct =
        |name: &&String| name.contains('_') || name.chars().skip(1).any(char::is_uppercase);
    let by_name = |name: &String| {
        words.contains(name.as_str()) || name.contains(' ') && request.contains(name)
    };
    let whole_id = |(at, _): (usize, &str)| {
        !request[at + test.id.len()..].starts_with(|c: char| c.is_alphanumeric() || c == '_')
    };
    request.match_indices(&test.id).any(whole_id)
        || test
            .path
            .last()
            .filter(|name| is_distinct(name) || name.contains(' '))
            .is_some_and(by_name)
}

fn is_touched(test: &TestResult, change: &Inspection) -> bool {
    let in_changed_file = test.file.as_ref().is_some_and(|file| change.files.contains(file));
    let is_edited = |(file, path): &(String, Vec<String>)| {
        test.path.ends_with(path) && (test.file.as_ref() == Some(file) || !file.ends_with(".py"))
    };
    test.outcome == TestOutcome::NotLoaded && in_changed_file
        || change.touched_tests.iter().any(is_edited)
}

/// Why an old failure could be hiding a new one.
fn may_hide_more(change: &Inspection, base: &CheckRun, head: &CheckRun) -> Option<String> {
    let (before, now) = (base.tests.as_ref()?, head.tests.as_ref()?);
    let outcomes: HashMap<&str, TestOutcome> =
        now.results.iter().map(|t| (t.id.as_str(), t.outcome)).collect();
    // A test that the change removed or renamed is the guard's matter.
    let is_in_change = |test: &TestResult| {
        let compiled = |file: &String| !file.contains('.') || file.ends_with(".rs");
        test.file.as_ref().is_none_or(|file| {
            change.files.contains(file) || compiled(file) && !change.touched_tests.is_empty()
        })
    };
    let missing = before
        .results
        .iter()
        .find(|test| !outcomes.contains_key(test.id.as_str()) && !is_in_change(test));
    if !before.complete || !now.complete {
        Some("they cut the run short".to_owned())
    } else if base.exit != head.exit {
        Some(format!("it ends with {} where the base had {}", head.exit, base.exit))
    } else {
        missing.map(|test| format!("{} ran on the base and not now", test.id))
    }
}

fn note_flakes(tests: &TestRun, verdict: &mut Verdict) {
    for test in tests.results.iter().filter(|test| test.outcome == TestOutcome::Flaky) {
        let message = format!("{} is flaky: it failed, then passed", test.id);
        verdict.note(Rule::Flaky, message).test = Some(test.id.clone());
    }
}
