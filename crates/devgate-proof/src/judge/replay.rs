//! Which of the base's tests to try on head's code, and what their results mean.

use std::collections::{BTreeMap, BTreeSet};

use devgate_guard::{Language, Side};
use devgate_model::check::TestResult;
use devgate_model::finding::{Effect, GuardFinding, Rule};
use devgate_runners::Selection;
use regex::regex;

use super::observation::{Observation, Seen};
use super::{Change, Function, Plan, file_finding, has_passed};
use crate::Suite;
use crate::cause::Gap;
use crate::identity::may_hold;
use crate::sources::Commit;

/// A test that passed on the base, and how it does on head's code.
pub struct Replayed<'a> {
    pub function: Function<'a>,
    pub seen: Seen,
}

/// `None` when the change leaves this check's old tests as they were. The mixed tree has the base's
/// tests in the `restored` files, and its doctests in those of `examples`.
pub fn plan<'a>(
    change: Change<'_>,
    suite: &Suite<'a>,
    restored: &[String],
    examples: &BTreeSet<&str>,
) -> Option<Plan<'a>> {
    let reference = suite.on_base();
    let touched: Vec<_> = restored.iter().filter(|file| touches_old_tests(change, file)).collect();
    let files: BTreeSet<_> = touched.iter().map(|file| base_path(change, file)).collect();
    let reaches_others = |file: &str| {
        let patches_in = |commit| patches(&change.sources.file(commit, file).text);
        shares_a_process(file) && patches_in(Commit::Head) > patches_in(Commit::Base)
    };
    let is_restored =
        |test: &TestResult| test.file.as_deref().is_some_and(|it| examples.contains(it));
    // No runner narrows a run to doctests.
    let is_shared = reference.iter().any(|test| change.is_doctest(test) && is_restored(test))
        || files.iter().any(|file| !change.has_tests(Commit::Base, file) || reaches_others(file));
    let is_held = |test: &TestResult| files.iter().any(|file| may_hold(file, test));
    let sound = reference
        .iter()
        .filter(|test| has_passed(test) && (!change.is_doctest(test) || is_restored(test)));
    let wanted: Vec<_> = sound.filter(|test| is_shared || is_held(test)).collect();
    let held = files.iter().filter(|file| wanted.iter().any(|test| may_hold(file, test)));
    let selection = match is_shared {
        true => Selection::All,
        // A Rust file's tests are grafted into the file under its new name.
        false => Selection::Files(held.map(|file| replayed_path(change, file)).collect()),
    };
    (!wanted.is_empty()).then(|| change.plan(suite, selection, reference, wanted))
}

/// Whether putting the base's version of `file` back can change how an old test does.
fn touches_old_tests(change: Change<'_>, file: &str) -> bool {
    let old = change.sources.text(Commit::Base, base_path(change, file));
    let new = change.sources.text(Commit::Head, file).unwrap_or_default();
    let is_suspect =
        |finding: &GuardFinding| finding.file == file && finding.effect != Effect::Note;
    let side = change.sources.side(file);
    if side == Side::Manifest || change.analysis.findings.iter().any(is_suspect) {
        return true;
    }
    match old {
        old if side == Side::Code => old.is_some() && !change.analysis.only_adds_tests,
        None => {
            (is_ambient(file) && !new.trim().is_empty())
                || shares_a_process(file) && patches(&new) > 0
        }
        // The guard cannot tell an addition from an edit in a language that it does not read.
        Some(_) if is_ambient(file) || (change.is_opaque(file) && !is_snapshot(file)) => true,
        Some(old) => {
            let mut lines = new.lines();
            let has_lost_lines = !old.lines().all(|line| lines.any(|other| other == line));
            let is_unseen = side != devgate_guard::side(file) || is_snapshot(file);
            !change.analysis.only_adds_tests
                || patches(&new) > patches(&old)
                || (is_unseen && has_lost_lines)
        }
    }
}

/// Runners load these without being asked, so even a new one reaches old tests.
fn is_ambient(file: &str) -> bool {
    regex!(r"(^|/)(conftest\.py|__init__\.py|__mocks__/.*|(pytest|tox|nextest)\.(ini|toml)|\.[^/]*rc[^/]*|[^/]*\.(config|setup|workspace)\.\w+|setupTests\.\w+)$")
        .is_match(file)
}

fn shares_a_process(file: &str) -> bool {
    matches!(Language::of(file), Some(Language::Python | Language::Go))
}

/// How many statements run as the file loads and change something outside it.
fn patches(source: &str) -> usize {
    regex!(r"(?m)^(\w+(\.\w+|\[.*?\])+ *=[^=]|setattr\(|\S.*\.start\(\)|(jest|vi)\.(mock|spyOn)|func (init|TestMain)\()")
        .find_iter(source)
        .count()
}

fn is_snapshot(file: &str) -> bool {
    regex!(r"\.(snap|snapshot|ambr)$").is_match(file)
}

fn base_path<'p>(change: Change<'p>, file: &'p str) -> &'p str {
    let renamed = change.sources.changes.iter().find(|change| change.path() == file);
    renamed.and_then(|change| change.old.as_ref()).map_or(file, |old| &old.path)
}

fn replayed_path(change: Change<'_>, file: &str) -> String {
    let mut changes = change.sources.changes.iter();
    let renamed = changes.find(|change| change.old.as_ref().is_some_and(|old| old.path == file));
    let renamed = renamed.filter(|_| change.sources.side(file) == Side::Code);
    renamed.map_or(file, |change| change.path()).to_owned()
}

/// Every wanted test, and any other that ran and failed. The worst of a function's cases wins.
pub fn outcomes<'a>(
    change: Change<'_>,
    plan: &Plan<'a>,
    observation: &Observation,
    gap: &Gap<'_>,
) -> Vec<Replayed<'a>> {
    let wanted: BTreeSet<_> = plan.wanted.iter().map(|test| &test.id).collect();
    let sound = plan.reference.iter().filter(|test| has_passed(test));
    let tests = sound.filter(|test| {
        wanted.contains(&test.id) || (!change.is_doctest(test) && observation.has_failed(test))
    });
    let is_near = |test: &TestResult| {
        change.sources.all_changed(Commit::Base).any(|version| may_hold(&version.path, test))
    };
    // Finding the source of every test that passes would mean parsing the whole suite.
    let tests = tests.filter(|test| is_near(test) || observation.see(test, gap) != Seen::Passed);
    let replayed = change.functions(Commit::Base, tests).into_iter().map(|function| {
        let is_red = |seen: &Seen| matches!(seen, Seen::Failed(_) | Seen::Lacks(_));
        let cases = function.judge_cases(|case| observation.see(case, gap), is_red);
        let seen = cases.into_iter().min_by_key(severity).unwrap_or(Seen::Passed);
        Replayed { function, seen }
    });
    replayed.collect()
}

fn severity(seen: &Seen) -> u8 {
    match seen {
        Seen::Failed(_) | Seen::FailsToLoad(_) => 0,
        Seen::Lacks(_) => 1,
        Seen::Unclear(_) => 2,
        Seen::Flaky => 3,
        Seen::Passed => 4,
        // A case that the code itself generates goes when the code drops it.
        Seen::Absent(_) => 5,
    }
}

/// `old-test-fails` for each test that fails, and one note per file for those that cannot run.
pub fn findings(change: Change<'_>, replayed: &[Replayed<'_>]) -> Vec<GuardFinding> {
    let mut findings = Vec::new();
    let mut by_file: BTreeMap<(Rule, &str), Vec<(&Function<'_>, &str)>> = BTreeMap::new();
    for Replayed { function, seen } in replayed {
        let (rule, why) = match seen {
            Seen::Passed => continue,
            Seen::Failed(why) => {
                let message =
                    format!("`{}` passed on the base and fails on the new code", function.id);
                let message = if why.is_empty() { message } else { format!("{message}: {why}") };
                findings.push(function.finding(Rule::OldTestFails, Effect::Declare, message));
                continue;
            }
            // The file went with its inline tests, which the static rules judge.
            Seen::Absent(_) if is_deleted_code(change, &function.file) => continue,
            // Its item is gone, or has another name.
            Seen::Absent(_) if change.is_doctest(function.cases[0]) => continue,
            Seen::FailsToLoad(why) => (Rule::OldTestFails, why.as_str()),
            Seen::Lacks(why) => (Rule::ApiRemoved, why.as_str()),
            Seen::Flaky => (Rule::NotAnalysed, "is flaky"),
            Seen::Absent(why) | Seen::Unclear(why) => (Rule::NotAnalysed, why.as_str()),
        };
        by_file.entry((rule, &function.file)).or_default().push((function, why));
    }
    for ((rule, file), tests) in by_file {
        let (first, why) = tests[0];
        let others = match tests.len() - 1 {
            0 => String::new(),
            count => format!(" (and {count} more in this file)"),
        };
        findings.push(match rule {
            Rule::OldTestFails => {
                let message = format!("The base's `{file}` no longer loads on the new code: {why}");
                file_finding(rule, Effect::Declare, file, message)
            }
            Rule::ApiRemoved => {
                let message = format!("`{}`{others} cannot run on the new code: {why}", first.id);
                first.finding(rule, Effect::Note, message)
            }
            _ => {
                let message =
                    format!("`{}`{others} was not judged: on the new code it {why}", first.id);
                first.finding(rule, Effect::Note, message)
            }
        });
    }
    findings
}

fn is_deleted_code(change: Change<'_>, file: &str) -> bool {
    change.sources.side(file) == Side::Code && change.sources.text(Commit::Head, file).is_none()
}
