//! What head's own run shows beside the base's: tests that no longer run, and a check that no
//! longer fails.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use devgate_guard::Fate;
use devgate_lang::paths::Role;
use devgate_model::change::Side;
use devgate_model::check::{TestOutcome, TestResult};
use devgate_model::finding::{GuardFinding, Mitigation, Rule};

use super::{Change, Function, Suite, has_run, ids};
use crate::identity::{ByName, is_result_of};

pub fn findings(change: Change<'_>) -> Vec<GuardFinding> {
    // A test can move from one check to another.
    let running: Vec<_> =
        change.suites.iter().flat_map(Suite::on_head).filter(|it| has_run(it)).collect();
    change.suites_with_ids().flat_map(|suite| of_suite(change, suite, &running)).collect()
}

fn of_suite(change: Change<'_>, suite: &Suite<'_>, running: &[&TestResult]) -> Vec<GuardFinding> {
    let Some(base) = suite.base.filter(|base| base.results().iter().any(has_run)) else {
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

    let running_ids: HashSet<_> = running.iter().map(|test| test.id.as_str()).collect();
    let skipped: HashMap<_, _> =
        head.iter().filter(|t| t.outcome == TestOutcome::Skipped).map(|t| (&t.id, t)).collect();
    let search = OnceCell::new();
    let stopped = base
        .results()
        .iter()
        .filter(|test| has_run(test) && !running_ids.contains(test.id.as_str()));
    let stopped = stopped
        .filter(|test| skipped.contains_key(&test.id) || (is_whole && !change.is_doctest(test)));
    let findings = change.functions(Side::Base, stopped).into_iter().filter_map(|function| {
        let is_skipped = function.cases.iter().find(|case| skipped.contains_key(&case.id));
        let first = is_skipped.unwrap_or(&function.cases[0]);
        let did = if first.outcome == TestOutcome::Failed { "ran" } else { "passed" };
        let now = match is_skipped {
            // Cases can be renumbered, so that an old id lands on a case that was always skipped.
            Some(case) if is_renumbered(case, base.results(), head) => return None,
            Some(_) => "is now skipped",
            None => match search
                .get_or_init(|| Search::new(change, base.results(), running))
                .find(&function)
            {
                Whereabouts::AccountedFor => return None,
                Whereabouts::InTheSource => "is still in the source, but no longer runs",
                Whereabouts::Unknown => {
                    let message = format!("`{}` {did} on the base and is gone", function.id);
                    return Some(
                        function
                            .finding(Rule::TestDeleted, message)
                            .mitigated_if(true, Mitigation::AsTold),
                    );
                }
            },
        };
        let message = format!("`{}` {did} on the base and {now}", function.id);
        Some(function.finding(Rule::TestNotRun, message))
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
        base.results().iter().any(|old| old.id == test.id && old.outcome.is_failure())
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
    Some(GuardFinding::new(rule, file, None, message))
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

/// Looks on head for the tests that ran on the base.
struct Search<'a> {
    change: Change<'a>,
    running: ByName<'a>,
    /// The names of the running tests that have new ids.
    arrived: HashSet<Option<&'a String>>,
    fates: HashMap<(&'a String, &'a Vec<String>), &'a Fate>,
    is_narrowed: bool,
}

impl<'a> Search<'a> {
    fn new(change: Change<'a>, base: &[TestResult], running: &[&'a TestResult]) -> Self {
        let base_ids = ids(base);
        let arrived = running.iter().filter(|test| !base_ids.contains(test.id.as_str()));
        Self {
            change,
            running: ByName::of(running.iter().copied()),
            arrived: arrived.map(|test| test.path.last()).collect(),
            fates: change
                .analysis
                .base_tests
                .iter()
                .map(|it| ((&it.file, &it.path), &it.fate))
                .collect(),
            is_narrowed: change.analysis.findings.iter().any(|it| it.rule == Rule::RunnerNarrowed),
        }
    }

    fn runs(&self, file: &str, path: &[String]) -> bool {
        self.running.namesakes(path).iter().any(|test| is_result_of(file, path, test))
    }

    fn find(&self, function: &Function<'_>) -> Whereabouts {
        let test = function.cases[0];
        let has_moved = self.arrived.contains(&test.path.last());
        let is_sibling = |other: &&TestResult| other.file == test.file && other.path == test.path;
        let fate =
            function.source.as_ref().and_then(|path| self.fates.get(&(&function.file, path)));
        let (still_runs, is_edited) = match fate {
            Some(Fate::Absorbed | Fate::Deleted) => return Whereabouts::AccountedFor,
            Some(Fate::Paired { file, path, edited }) => (self.runs(file, path), *edited),
            None => match self.change.sources.locate(Side::Head, test) {
                Some((file, source)) => (self.runs(&file, &source.path), false),
                None if has_moved || self.running.namesakes(&test.path).iter().any(is_sibling) => {
                    return Whereabouts::AccountedFor;
                }
                None if self.is_narrowed || only_settings_changed(self.change) => {
                    return Whereabouts::InTheSource;
                }
                None => return Whereabouts::Unknown,
            },
        };
        // A filter can take one case of a test and leave the others.
        let lost_a_case = self.is_narrowed && !is_edited;
        if has_moved || (still_runs && !lost_a_case) {
            Whereabouts::AccountedFor
        } else {
            Whereabouts::InTheSource
        }
    }
}

fn only_settings_changed(change: Change<'_>) -> bool {
    let roles = || change.sources.changes.iter().map(|file| change.sources.role(file.path()));
    roles().any(|role| role == Role::Manifest) && roles().all(|role| role != Role::Test)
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
