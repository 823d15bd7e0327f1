//! Which of the base's tests to try on head's code, and what their results mean.

use std::collections::{BTreeMap, BTreeSet};

use devgate_lang::mixing::Files;
use devgate_lang::paths::{Role, is_runner_settings, is_snapshot, role};
use devgate_lang::syntax::has_grammar;
use devgate_lang::{LANGUAGES, Language};
use devgate_model::change::Side;
use devgate_model::check::{Check, TestResult};
use devgate_model::finding::{GuardFinding, Rule};
use devgate_runners::Selection;
use regex::regex;

use super::observation::{Observation, Seen};
use super::{Change, Function, Plan, Suite, has_passed};
use crate::gap::Gap;
use crate::identity::may_hold;
use crate::variant::{Variant, with_old_examples};

/// A test that passed on the base, and how it does on head's code.
pub struct Replayed<'a> {
    pub function: Function<'a>,
    pub seen: Seen,
}

/// How the base's tests do on head's code, under a check that names none.
pub struct Whole<'a> {
    pub check: &'a Check,
    /// The changed files that it answers for.
    pub files: Vec<String>,
    pub seen: Seen,
}

pub fn variant(change: Change<'_>) -> Variant {
    let settings =
        change.weakenings(Rule::RunnerNarrowed).chain(change.weakenings(Rule::CheckNeutered));
    let doctests = change.suites.iter().flat_map(Suite::on_base).filter(|it| change.is_doctest(it));
    let mut old_examples: BTreeSet<_> = doctests.filter_map(|test| test.file.clone()).collect();
    old_examples.retain(|file| {
        let code = change.sources.changed(Side::Head, file);
        code.and_then(|code| with_old_examples(code, change.sources)).is_some()
    });
    Variant {
        old_settings: settings.map(|it| it.file.clone()).collect(),
        old_examples,
        ..Variant::REPLAY
    }
}

/// The files whose base version can change how an old test does.
pub fn touched_files(change: Change<'_>, variant: &Variant) -> Vec<String> {
    let restored =
        Variant { old_examples: BTreeSet::new(), ..variant.clone() }.overlay(change.sources);
    restored.into_keys().filter(|file| touches_old_tests(change, file)).collect()
}

/// `None` when the change leaves this check's old tests as they were. The variant has the base's
/// doctests in the files of `examples`.
pub fn plan<'a>(
    change: Change<'_>,
    suite: &Suite<'a>,
    touched: &[String],
    examples: &BTreeSet<String>,
) -> Option<Plan<'a>> {
    let reference = suite.on_base();
    let files: BTreeSet<_> = touched.iter().map(|file| base_path(change, file)).collect();
    let reaches_others = |file: &str| {
        let patches_in = |side| patches(file, &change.sources.file(side, file).text);
        shares_a_process(file) && patches_in(Side::Head) > patches_in(Side::Base)
    };
    // Without a grammar, the tie between a file and its results may be all that is missing.
    let is_untied =
        |file: &str| !has_grammar(file) && suite.may_run(file) && !change.has_results(file);
    let is_restored =
        |test: &TestResult| test.file.as_deref().is_some_and(|it| examples.contains(it));
    // No runner narrows a run to doctests.
    let is_shared = reference.iter().any(|test| change.is_doctest(test) && is_restored(test))
        || files.iter().any(|file| {
            !change.has_tests(Side::Base, file) || reaches_others(file) || is_untied(file)
        });
    let is_held = |test: &TestResult| files.iter().any(|file| may_hold(file, test));
    let sound = reference
        .iter()
        .filter(|test| has_passed(test) && (!change.is_doctest(test) || is_restored(test)));
    let wanted: Vec<_> = sound.filter(|test| is_shared || is_held(test)).collect();
    let held = files.iter().filter(|file| wanted.iter().any(|test| may_hold(file, test)));
    let selection = if is_shared {
        Selection::All
    } else {
        // Inline tests are grafted into the file under its new name.
        Selection::Files(held.map(|file| replayed_path(change, file)).collect())
    };
    (!wanted.is_empty()).then(|| change.plan(suite, selection, reference, wanted))
}

/// Whether putting the base's version of `file` back can change how an old test does.
fn touches_old_tests(change: Change<'_>, file: &str) -> bool {
    let old = change.sources.text(Side::Base, base_path(change, file));
    let new = change.sources.text(Side::Head, file).unwrap_or_default();
    let is_suspect = |finding: &GuardFinding| finding.file == file && finding.is_weakening();
    let own_role = change.sources.role(file);
    if own_role == Role::Manifest || change.analysis.findings.iter().any(is_suspect) {
        return true;
    }
    match old {
        old if own_role != Role::Test => old.is_some() && !change.analysis.only_adds_tests,
        None => {
            (is_ambient(file) && !new.trim().is_empty())
                || shares_a_process(file) && patches(file, &new) > 0
        }
        // The guard cannot tell an addition from an edit in a language that it does not read.
        Some(_) if is_ambient(file) || (!has_grammar(file) && !is_snapshot(file)) => true,
        Some(old) => {
            let mut lines = new.lines();
            let has_lost_lines = !old.lines().all(|line| lines.any(|other| other == line));
            let is_unseen = own_role != role(file) || is_snapshot(file);
            !change.analysis.only_adds_tests
                || patches(file, &new) > patches(file, &old)
                || (is_unseen && has_lost_lines)
        }
    }
}

/// Runners load these without being asked, so even a new one reaches old tests.
fn is_ambient(file: &str) -> bool {
    is_runner_settings(file)
        || LANGUAGES.iter().any(|language| language.facts.mixing.ambient.matches(file))
        || regex!(r"(^|/)(\.[^/]*rc[^/]*|[^/]*\.(config|setup)\.[a-z]+)$").is_match(file)
}

fn shares_a_process(file: &str) -> bool {
    Language::of(file).is_some_and(|language| language.facts.mixing.shares_a_process)
}

/// How many statements run as the file loads and change something outside it.
fn patches(file: &str, source: &str) -> usize {
    let pattern = Language::of(file).and_then(|language| language.facts.mixing.patch.as_ref());
    pattern.map_or(0, |pattern| pattern.regex().find_iter(source).count())
}

fn base_path<'p>(change: Change<'p>, file: &'p str) -> &'p str {
    let renamed = change.sources.changes.iter().find(|change| change.path() == file);
    renamed.and_then(|change| change.old.as_ref()).map_or(file, |old| &old.path)
}

fn replayed_path(change: Change<'_>, file: &str) -> String {
    let mut changes = change.sources.changes.iter();
    let renamed = changes.find(|change| change.old.as_ref().is_some_and(|old| old.path == file));
    let renamed = renamed.filter(|_| change.sources.role(file) == Role::Code);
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
        change.sources.all_changed(Side::Base).any(|version| may_hold(&version.path, test))
    };
    // Finding the source of every test that passes would mean parsing the whole suite.
    let tests = tests.filter(|test| is_near(test) || observation.see(test, gap) != Seen::Passed);
    let replayed = change.functions(Side::Base, tests).into_iter().map(|function| {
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
                findings.push(function.finding(Rule::OldTestFails, message));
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
                GuardFinding::new(rule, file, None, message)
            }
            Rule::ApiRemoved => {
                let message = format!("`{}`{others} cannot run on the new code: {why}", first.id);
                first.finding(rule, message)
            }
            _ => {
                let message =
                    format!("`{}`{others} was not judged: on the new code it {why}", first.id);
                first.finding(rule, message)
            }
        });
    }
    findings
}

fn is_deleted_code(change: Change<'_>, file: &str) -> bool {
    change.sources.role(file) == Role::Code && change.sources.text(Side::Head, file).is_none()
}
