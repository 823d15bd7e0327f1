//! Gathers the facts about each test that failed on the head, and holds the rulings against a verdict.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use devgate_lang::paths;
use devgate_model::check::{Check, CheckRun, Exit, TestOutcome, TestResult};
use devgate_model::finding::Rule;
use devgate_model::text::one_line;
use indexmap::IndexMap;

use super::flakes::{self, Subject};
use super::looks::{self, Look};
use super::red_base::{self, Mentions, Objections};
use super::ruling::{Facts, OnBase, Ruling};
use super::{baseline, inspection};
use crate::flow::Flow;
use crate::output::{Checked, Hindrance, Inspection};
use crate::run::Run;
use crate::verdict::{Finding, Verdict};

/// More would bury the first; the log has them all.
const MOST_LISTED: usize = 30;

/// A test that failed in at least one look.
pub struct Failed<'a> {
    pub test: &'a TestResult,
    pub facts: Facts,
    seen_in: &'a Checked,
}

pub fn gather<'a>(run: &'a Run, check: &Check, looks: &[Look<'a>]) -> Flow<Vec<Failed<'a>>> {
    if looks.iter().flat_map(|look| look.checked.run.results()).all(|test| !test.has_failed()) {
        return Ok(Vec::new());
    }
    let (change, base, mentions) = (inspection(run)?, baseline::of(run, check)?, Mentions::of(run));
    let objections = base.map(|base| Objections::of(base, &mentions));
    let before: HashMap<&str, &TestResult> =
        base.into_iter().flat_map(|base| base.run.results()).map(|it| (&*it.id, it)).collect();
    let all = looks.iter().flat_map(|look| look.checked.run.results());
    let passed: HashSet<&str> = all.filter(|it| has_passed(it)).map(|it| &*it.id).collect();
    let mut failed: IndexMap<&str, Failed> = IndexMap::new();
    for look in looks {
        for test in look.checked.run.results().iter().filter(|test| test.has_failed()) {
            let earlier = failed.get(&*test.id).map(|failed| failed.facts);
            let on_base = match earlier {
                Some(earlier) if earlier.on_base == OnBase::FailedOtherwise => earlier.on_base,
                _ => compare(before.get(&*test.id).copied(), test, objections.as_ref()),
            };
            let facts = Facts {
                on_base,
                is_named: mentions.names(test),
                is_touched: is_touched(test, change),
                is_known: mentions.knows(&test.id),
                is_denied: is_denied(look.checked, test),
                failed_alone: !look.is_disturbed || earlier.is_some_and(|facts| facts.failed_alone),
                has_passed: passed.contains(&*test.id),
                is_confirmed: looks.len() > 1
                    || test.outcome == TestOutcome::NotLoaded && !look.is_disturbed,
            };
            failed.insert(&test.id, Failed { test, facts, seen_in: look.checked });
        }
    }
    Ok(failed.into_values().collect())
}

fn has_passed(test: &TestResult) -> bool {
    matches!(test.outcome, TestOutcome::Passed | TestOutcome::Flaky)
}

fn compare(before: Option<&TestResult>, now: &TestResult, base: Option<&Objections>) -> OnBase {
    let Some((before, objections)) = before.zip(base) else { return OnBase::Absent };
    match before.outcome {
        TestOutcome::Skipped => OnBase::Absent,
        TestOutcome::Passed => OnBase::Passed,
        TestOutcome::Flaky => OnBase::Flaky,
        _ if now.outcome == TestOutcome::Flaky => OnBase::Flaky,
        _ if !now.fails_like(before) => OnBase::FailedOtherwise,
        _ if objections.to(before).is_some() => OnBase::FailedAlikeDoubtfully,
        _ => OnBase::FailedAlike,
    }
}

/// An assertion about permissions may use the same words, and is no denial.
fn is_denied(checked: &Checked, test: &TestResult) -> bool {
    let is_own = |(id, hindrance): &(Option<String>, Hindrance)| {
        id.as_ref() == Some(&test.id) && *hindrance == Hindrance::Denied
    };
    !test.failed_by_assertion() && checked.hindrances.iter().any(is_own)
}

pub fn is_touched(test: &TestResult, change: &Inspection) -> bool {
    let in_changed_file = test.file.as_ref().is_some_and(|file| change.files.contains(file));
    let is_edited = |(file, path): &(String, Vec<String>)| {
        test.path.ends_with(path) && (test.file.as_ref() == Some(file) || !names_own_file(test))
    };
    test.outcome == TestOutcome::NotLoaded && in_changed_file
        || change.touched_tests.iter().any(is_edited)
}

/// A compiled runner names a package or a target's root, and not the file that holds the test.
pub fn names_own_file(test: &TestResult) -> bool {
    let file = test.file.as_deref().filter(|file| Path::new(file).extension().is_some());
    file.is_some_and(|file| {
        test.id.contains(file) || test.id.split('.').any(|part| part == paths::stem(file))
    })
}

/// Holds every failure in the check's runs on the head against `verdict`.
pub fn judge(run: &Run, check: &Check, verdict: &mut Verdict) -> Flow<()> {
    let whole = looks::whole(run, check)?;
    let mut failed = gather(run, check, &whole)?;
    for early in fresh_in_narrow_run(run, check)? {
        failed.retain(|other| other.test.id != early.test.id);
        failed.push(early);
    }
    let ruled = |ruling| failed.iter().filter(move |failed| failed.facts.ruling() == ruling);
    if ruled(Ruling::Fails).next().is_none() && ruled(Ruling::LookAgain).next().is_some() {
        looks::again(run, check)?;
    }
    let sure: Vec<_> = ruled(Ruling::Fails).collect();
    if !sure.is_empty() {
        block(sure.into_iter().chain(ruled(Ruling::LookAgain)), verdict);
    } else {
        judge_split(run, check, &Vec::from_iter(ruled(Ruling::Repeat)), verdict)?;
    }
    for (ruling, how) in [(Ruling::Old, ""), (Ruling::Known, "; it is a known failure")] {
        for Failed { test, .. } in ruled(ruling) {
            let message = format!("{} fails, as it does on the base{how}", test.id);
            about(test, verdict.note(Rule::FailedBefore, message));
        }
    }
    if let Some(failed) = ruled(Ruling::Unjudged).next() {
        doubt(run, check, failed, verdict)?;
    }
    Ok(())
}

/// The change's own tests that failed when only their files were run.
pub fn fresh_in_narrow_run<'a>(run: &'a Run, check: &Check) -> Flow<Vec<Failed<'a>>> {
    let look = looks::narrow(run, check)?.map(|checked| Look { checked, is_disturbed: false });
    let mut failed = gather(run, check, look.as_slice())?;
    // A file may load only beside the others.
    failed.retain(|Failed { test, facts, .. }| {
        facts.is_fresh()
            && facts.ruling() == Ruling::Fails
            && test.outcome != TestOutcome::NotLoaded
    });
    let whole = looks::whole(run, check).unwrap_or_default();
    for failed in &mut failed {
        let mut later = whole.iter().flat_map(|look| look.checked.run.results());
        failed.facts.has_passed |= later.any(|test| test.id == failed.test.id && has_passed(test));
    }
    Ok(failed)
}

pub fn block<'a>(failed: impl IntoIterator<Item = &'a Failed<'a>>, verdict: &mut Verdict) {
    let mut failed = failed.into_iter();
    for (index, Failed { test, facts, seen_in }) in failed.by_ref().take(MOST_LISTED).enumerate() {
        let how = match facts.on_base {
            _ if facts.has_passed => " at times",
            OnBase::FailedOtherwise => ", and not as it does on the base",
            _ => "",
        };
        let message = format!("{} fails{how}{}", test.id, cause(test));
        let finding = about(test, verdict.block(Rule::TestFailed, message));
        if index == 0 {
            finding.show(&seen_in.run);
        }
    }
    if let more @ 1.. = failed.count() {
        verdict.block(Rule::TestFailed, format!("{more} more tests fail"));
    }
}

fn judge_split(run: &Run, check: &Check, split: &[&Failed], verdict: &mut Verdict) -> Flow<()> {
    let subjects =
        split.iter().map(|it| Subject { test: Some(it.test), is_fresh: it.facts.is_fresh() });
    let counts = flakes::count(run, check, &Vec::from_iter(subjects))?;
    for (Failed { test, seen_in, .. }, count) in split.iter().zip(counts) {
        if count.is_worse() {
            let message = format!("{} fails at times ({count}){}", test.id, cause(test));
            about(test, verdict.block(Rule::TestFailed, message)).show(&seen_in.run);
        } else {
            about(test, verdict.note(Rule::Flaky, format!("{} is flaky: {count}", test.id)));
        }
    }
    Ok(())
}

fn doubt(run: &Run, check: &Check, failed: &Failed, verdict: &mut Verdict) -> Flow<()> {
    let base = baseline::of(run, check)?;
    let trouble = base.and_then(|base| red_base::trouble(check, base, &Mentions::of(run)));
    let message = match trouble {
        Some(trouble) if failed.facts.on_base == OnBase::FailedAlikeDoubtfully => {
            trouble.to_string()
        }
        _ if failed.facts.is_denied => format!("{} {}", failed.test.id, Hindrance::Denied),
        _ => format!("{} fails on the base too, and the change touches it", failed.test.id),
    };
    let message = format!("{message}. It says{}", cause(failed.test));
    about(failed.test, verdict.doubt(Rule::RedBaseline, message)).show(&failed.seen_in.run);
    Ok(())
}

pub fn cause(test: &TestResult) -> String {
    // A loader wraps the error that tells why, and puts it last.
    let errors = regex::regex!(r"(?m)^[\w.]*(Error|Exception): .*").find_iter(&test.message);
    let wrapped = errors.last().filter(|_| test.outcome == TestOutcome::NotLoaded);
    let why = one_line(wrapped.map_or(&test.message, |error| error.as_str()), 200);
    if why.is_empty() { why } else { format!(": {why}") }
}

fn about<'a>(test: &TestResult, finding: &'a mut Finding) -> &'a mut Finding {
    (finding.test, finding.file) = (Some(test.id.clone()), test.file.clone());
    finding
}

/// Why the failures that were excused could be hiding a new one.
pub fn may_hide_more(change: &Inspection, base: &CheckRun, head: &CheckRun) -> Option<String> {
    let (before, now) = (base.tests.as_ref()?, head.tests.as_ref()?);
    let ids: HashSet<&str> = now.results.iter().map(|test| test.id.as_str()).collect();
    // A test that the change removed or renamed is the guard's matter.
    let is_in_change = |test: &TestResult| {
        test.file.as_ref().is_none_or(|file| {
            change.files.contains(file) || !names_own_file(test) && !change.touched_tests.is_empty()
        })
    };
    let missing = before.results.iter().find(|it| !ids.contains(&*it.id) && !is_in_change(it));
    if !before.complete || !now.complete {
        Some("they cut the run short".to_owned())
    } else if !now.results.iter().any(has_passed) {
        Some("no test passes".to_owned())
    } else if head.exit != base.exit && head.exit != Exit::Code(1) && !base.exit.success() {
        Some(format!("it ends with {} where the base had {}", head.exit, base.exit))
    } else {
        missing.map(|test| format!("{} ran on the base and not now", test.id))
    }
}
