//! Tests of the changed source that no check ran: they are run if they can be, or else named.

use std::collections::BTreeMap;

use devgate_detect::unrun::Tested;
use devgate_model::check::{Check, CheckRun};
use devgate_model::finding::Rule;

use super::red_base::has_no_tests_yet;
use super::{baseline, content, looks};
use crate::flow::{Flow, all};
use crate::run::Run;
use crate::step::{FindTests, RunCheck};
use crate::verdict::Verdict;

pub fn judge(run: &Run, verdict: &mut Verdict) -> Flow<()> {
    let (checks, search) = (run.settings.checks(), &run.settings.search);
    if checks.is_empty() && !search.has_no_tests_on_purpose || verdict.failed() {
        return Ok(());
    }
    let tested = run.need(FindTests { base: run.base().clone(), at: content(run)? })?;
    let tests = checks.iter().filter(|check| check.is_test());
    let runs = all(tests.map(|check| Ok((check, &looks::latest(run, check)?.run))))?;
    let mut unrun: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    let mut tried: Vec<(&Check, bool)> = Vec::new();
    for source in tested {
        let is_left_out = search.left_out_tests.contains(&source.language);
        let Some(why) = source.why_unrun(&runs, is_left_out) else { continue };
        // What the settings or the rules for CI's steps leave out is not run by another way.
        if let Some(check) = source.check.as_ref().filter(|_| !search.is_whole_list && !is_left_out)
        {
            if tried.iter().all(|(known, _)| *known != check) {
                tried.push((check, blocks(run, check, verdict)?));
            }
            if tried.contains(&(check, true))
                || has_passed(source, check, &looks::first(run, check)?.run)
            {
                continue;
            }
        }
        unrun.entry(why).or_default().push(&source.path);
    }
    for (why, paths) in unrun {
        let more = if paths.len() > 1 {
            format!(" (and {} more)", paths.len() - 1)
        } else {
            String::new()
        };
        let message = format!("{}{more} has tests that no check ran: {why}", paths[0]);
        verdict.doubt(Rule::TestsNotRun, message).file = Some(paths[0].to_owned());
    }
    Ok(())
}

/// The command comes from the change's own manifests, so only named results count.
fn has_passed(source: &Tested, check: &Check, head: &CheckRun) -> bool {
    head.exit.success()
        && head.tests.as_ref().is_some_and(|tests| tests.complete && tests.ran_any())
        && source.why_unrun(&[(check, head)], false).is_none()
}

/// Whether a check beyond the settings' fails twice on the head, where it does not on the base.
fn blocks(run: &Run, check: &Check, verdict: &mut Verdict) -> Flow<bool> {
    if looks::first(run, check)?.run.exit.success() {
        return Ok(false);
    }
    let base = &run.need(RunCheck { check: check.clone(), at: run.base().clone() })?.run;
    let head = &looks::again(run, check)?.run;
    let results = base.results().iter();
    let passed: Vec<_> = results.filter(|it| !it.outcome.is_failure()).map(|it| &it.id).collect();
    let broken = head.failures().find(|test| base.exit.success() || passed.contains(&&test.id));
    let message = match broken {
        Some(test) => format!("{} fails in `{}`, which no check runs", test.id, check.run),
        None if base.exit.success() && !head.exit.success() => {
            format!("`{}`, which no check runs, failed ({})", check.run, head.exit)
        }
        None => return Ok(false),
    };
    verdict.block(Rule::CheckFailed, message).show(head);
    Ok(true)
}

/// A detected check with no tests on either commit, such as a helper package's, leaves no doubt
/// where another runs some.
pub fn is_empty_beside_others(run: &Run, check: &Check, head: &CheckRun) -> Flow<bool> {
    if !has_no_tests_yet(head) || run.settings.search.states(&format!("checks.{}", check.name)) {
        return Ok(false);
    }
    let on_base = baseline::runs(run)?;
    Ok(on_base.iter().any(|(own, base)| *own == check && has_no_tests_yet(&base.run))
        && on_base.iter().any(|(_, base)| base.run.tests.as_ref().is_some_and(|it| it.ran_any())))
}
