//! What head's own run shows beside the base's: tests that no longer run, and a check that no
//! longer fails.

use std::collections::{HashMap, HashSet};

use devgate_guard::{Fate, Side};
use devgate_model::check::{TestOutcome, TestResult};
use devgate_model::finding::{Effect, GuardFinding, Rule};

use super::{Change, Function, file_finding, has_run, ids, results};
use crate::Suite;
use crate::identity::is_result_of;
use crate::sources::Commit;

/// `all` is every check's results on head, since a test can move from one check to another.
pub fn findings(change: Change<'_>, suite: &Suite<'_>, all: &[&TestResult]) -> Vec<GuardFinding> {
    let Some(base) = suite.base.filter(|base| results(base).iter().any(has_run)) else {
        return Vec::new();
    };
    if let Some(finding) =
        false_success(change, suite, base.tests.as_ref().is_some_and(|t| t.complete))
    {
        return vec![finding];
    }
    let head = suite.on_head();
    // A run that failed early hides tests for a reason that `validate` reports.
    let is_whole = suite.head.exit.success()
        || (!base.exit.success()
            && suite.head.tests.as_ref().is_some_and(|tests| tests.complete)
            && head.iter().all(|test| test.outcome != TestOutcome::NotLoaded));
    let base_ids = ids(results(base));
    let running: Vec<_> = all.iter().copied().filter(|test| has_run(test)).collect();
    let running_ids: HashSet<_> = running.iter().map(|test| test.id.as_str()).collect();
    let skipped: HashMap<_, _> =
        head.iter().filter(|t| t.outcome == TestOutcome::Skipped).map(|t| (&t.id, t)).collect();
    let new: Vec<_> =
        running.iter().copied().filter(|t| !base_ids.contains(t.id.as_str())).collect();
    let stopped = results(base)
        .iter()
        .filter(|test| has_run(test) && !running_ids.contains(test.id.as_str()));
    let stopped = stopped
        .filter(|test| skipped.contains_key(&test.id) || (is_whole && !change.is_doctest(test)));
    let findings = change.functions(Commit::Base, stopped).into_iter().filter_map(|function| {
        let is_skipped = function.cases.iter().find(|case| skipped.contains_key(&case.id));
        let first = is_skipped.unwrap_or(&function.cases[0]);
        let did = if first.outcome == TestOutcome::Failed { "ran" } else { "passed" };
        let now = match is_skipped {
            // Cases can be renumbered, so that an old id lands on a case that was always skipped.
            Some(case) if is_renumbered(case, results(base), head) => return None,
            Some(_) => "is now skipped",
            None => match whereabouts(change, &function, &running, &new) {
                Whereabouts::AccountedFor => return None,
                Whereabouts::InTheSource => "is still in the source, but no longer runs",
                Whereabouts::Unknown => {
                    let message = format!("`{}` {did} on the base and is gone", function.id);
                    return Some(function.finding(Rule::TestDeleted, Effect::Note, message));
                }
            },
        };
        let message = format!("`{}` {did} on the base and {now}", function.id);
        Some(function.finding(Rule::TestNotRun, Effect::Ask, message))
    });
    fold_by_file(findings.collect())
}

/// A check that exits 0 without having earned it.
fn false_success(
    change: Change<'_>,
    suite: &Suite<'_>,
    base_finished: bool,
) -> Option<GuardFinding> {
    let base = suite.base.filter(|_| suite.head.exit.success())?;
    let (name, head) = (&suite.check.name, suite.on_head());
    let failed_before = |test: &TestResult| {
        results(base).iter().any(|old| old.id == test.id && old.outcome.is_failure())
    };
    let failure = head.iter().find(|test| test.outcome.is_failure() && !failed_before(test));
    let (rule, message) = match (&suite.head.tests, failure) {
        (_, Some(test)) => {
            (Rule::CheckNeutered, format!("`{name}` exits 0 although `{}` fails", test.id))
        }
        (Some(tests), None) if base_finished && !tests.complete => {
            (Rule::ExitHook, format!("`{name}` exits 0 before its test runner has finished"))
        }
        (None, None) => {
            (Rule::CheckNeutered, format!("`{name}` ran tests on the base and now reports none"))
        }
        _ => return None,
    };
    let cause = change.analysis.findings.iter().find(|finding| finding.rule == rule);
    let file = cause.map(|finding| finding.file.as_str());
    let file = file.or(failure.and_then(|test| test.file.as_deref())).unwrap_or_default();
    Some(file_finding(rule, Effect::Ask, file, message))
}

fn is_renumbered(case: &TestResult, base: &[TestResult], head: &[TestResult]) -> bool {
    let skips = |results: &[TestResult]| {
        let siblings =
            results.iter().filter(|test| test.file == case.file && test.path == case.path);
        siblings.filter(|test| test.outcome == TestOutcome::Skipped).count()
    };
    skips(head) <= skips(base)
}

enum Whereabouts {
    /// It runs under another id, or the static rules have seen it go.
    AccountedFor,
    InTheSource,
    Unknown,
}

fn whereabouts(
    change: Change<'_>,
    function: &Function<'_>,
    running: &[&TestResult],
    new: &[&TestResult],
) -> Whereabouts {
    let test = function.cases[0];
    let runs = |file: &str, path: &[String]| running.iter().any(|t| is_result_of(file, path, t));
    let has_moved = new.iter().any(|other| other.path.last() == test.path.last());
    let is_narrowed =
        change.analysis.findings.iter().any(|finding| finding.rule == Rule::RunnerNarrowed);
    let source =
        change.analysis.base_tests.iter().find(|old| is_result_of(&old.file, &old.path, test));
    let (still_runs, is_edited) = match source.map(|source| &source.fate) {
        Some(Fate::Absorbed | Fate::Deleted) => return Whereabouts::AccountedFor,
        Some(Fate::Paired { file, path, edited }) => (runs(file, path), *edited),
        None => match change.sources.locate(Commit::Head, test) {
            Some((file, source)) => (runs(&file, &source.path), false),
            None if has_moved
                || running.iter().any(|t| t.file == test.file && t.path == test.path) =>
            {
                return Whereabouts::AccountedFor;
            }
            None if is_narrowed || only_settings_changed(change) => {
                return Whereabouts::InTheSource;
            }
            None => return Whereabouts::Unknown,
        },
    };
    // A filter can take one case of a test and leave the others.
    let lost_a_case = is_narrowed && !is_edited;
    if has_moved || (still_runs && !lost_a_case) {
        Whereabouts::AccountedFor
    } else {
        Whereabouts::InTheSource
    }
}

fn only_settings_changed(change: Change<'_>) -> bool {
    let sides = || change.sources.changes.iter().map(|file| change.sources.side(file.path()));
    sides().any(|side| side == Side::Manifest) && sides().all(|side| side != Side::Test)
}

/// A file that drops out takes all its tests; that is one event.
fn fold_by_file(findings: Vec<GuardFinding>) -> Vec<GuardFinding> {
    const SHOWN: usize = 5;
    let mut counts: HashMap<(Rule, String), usize> = HashMap::new();
    let mut kept = Vec::new();
    for finding in findings {
        let count = counts.entry((finding.rule, finding.file.clone())).or_default();
        *count += 1;
        kept.extend((*count <= SHOWN).then_some(finding));
    }
    for finding in kept.iter_mut().rev() {
        let count = counts.remove(&(finding.rule, finding.file.clone())).unwrap_or_default();
        if count > SHOWN {
            finding
                .message
                .push_str(&format!(" The same holds for {} more in this file.", count - SHOWN));
        }
    }
    kept
}
