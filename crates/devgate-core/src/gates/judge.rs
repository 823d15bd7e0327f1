//! Holds one check's runs on the head against a verdict.

use std::time::Duration;

use devgate_model::check::{Check, CheckRun, Exit};
use devgate_model::finding::Rule;
use devgate_model::text::clip;

use super::flakes::{self, Subject};
use super::red_base::{self, Mentions, is_red_without_ids};
use super::{baseline, failures, inspection, looks, old_findings};
use crate::flow::Flow;
use crate::output::Checked;
use crate::run::Run;
use crate::verdict::{Gate, Severity, Verdict};

const LONGEST_PATCH: usize = 8_000;
/// A check that takes longer is not repeated as a whole.
const REPEATABLE: Duration = Duration::from_secs(60);

pub fn check(run: &Run, check: &Check) -> Flow<Verdict> {
    if baseline::of(run, check)?.is_some_and(|base| red_base::is_set_aside(check, base)) {
        let mut verdict = Verdict::new(Gate::Validate);
        let message =
            format!("`{}` fails on the base and no CI runs it, so it is left out", check.run);
        verdict.note(Rule::FailedBefore, message);
        return Ok(verdict);
    }
    let verdict = as_it_stands(run, check)?;
    if verdict.failed() && looks::idle_fixes(run) > 0 {
        // The fix job found nothing to mend, so the same log is not held against it again.
        looks::again(run, check)?;
    }
    Ok(verdict)
}

fn as_it_stands(run: &Run, check: &Check) -> Flow<Verdict> {
    let mut verdict = Verdict::new(Gate::Validate);
    let (base, head) = (baseline::of(run, check)?, looks::latest(run, check)?);
    let command = format!("`{}`", check.run);
    if let Some(foreign) = &head.run.foreign_code {
        let message = format!("{command} ran code from outside the commit: {foreign}");
        verdict.doubt(Rule::ForeignCode, message);
    }
    failures::judge(run, check, &mut verdict)?;
    if let Some(exit) = head.failed_setup {
        let message = format!("`setup` failed ({exit}), so {command} did not run");
        verdict.block(Rule::SetupFailed, message);
    } else if let Some(what) = &head.run.unprepared {
        verdict.block(Rule::PrepareFailed, format!("{what}, so {command} did not run"));
    } else if head.run.failures().next().is_some() {
        let change = inspection(run)?;
        let why = base.and_then(|base| failures::may_hide_more(change, &base.run, &head.run));
        if let Some(why) = why.filter(|_| verdict.reason.is_none()) {
            let message = format!("{command} fails only by old failures, but {why}");
            verdict.doubt(Rule::OldFailureHides, message);
        }
    } else if is_red_without_ids(&head.run) {
        judge_bare_failure(run, check, head, &mut verdict)?;
    } else if !super::unrun::is_empty_beside_others(run, check, &head.run)? {
        judge_pass(check, base.map(|base| &base.run), &head.run, &mut verdict);
        judge_recovery(run, check, &mut verdict)?;
    }
    judge_skips(run, head, &mut verdict);
    let first = verdict.findings.iter_mut().find(|finding| finding.severity == Severity::Block);
    if let Some(finding) = first.filter(|finding| finding.output.is_none()) {
        finding.show(&head.run);
    }
    if head.rewrites_more_than(base) {
        let message =
            format!("{command} rewrites tracked files, so it did not judge the commit as it is");
        let finding = if base.is_some_and(|base| !base.rewrites.is_empty()) {
            verdict.doubt(Rule::CheckRewrites, message)
        } else {
            verdict.block(Rule::CheckRewrites, message)
        };
        finding.output = Some(clip(&head.rewrites, LONGEST_PATCH).into_owned());
    }
    Ok(verdict)
}

fn judge_skips(run: &Run, head: &Checked, verdict: &mut Verdict) {
    let mentions = Mentions::of(run);
    let mut skips = head.hindered_skips.iter().filter(|(id, _)| !mentions.knows(id));
    if let Some((id, hindrance)) = skips.next() {
        let message = format!(
            "{id} is skipped, and {hindrance}. If it is skipped for you too, list it in `known_failures`"
        );
        verdict.doubt(Rule::TestsNotRun, message).test = Some(id.clone());
    }
}

/// A failure that names no test.
fn judge_bare_failure(run: &Run, check: &Check, head: &Checked, verdict: &mut Verdict) -> Flow<()> {
    if let Some(base) = baseline::of(run, check)?.filter(|it| is_red_without_ids(&it.run)) {
        let Some(trouble) = red_base::trouble(check, base, &Mentions::of(run)) else {
            old_findings::judge(check, base, head, verdict);
            return Ok(());
        };
        if base.run.exit == head.run.exit {
            verdict.doubt(Rule::RedBaseline, trouble.to_string()).show(&head.run);
            return Ok(());
        }
    }
    // A linter says the same again, and a hang would take its whole time limit again.
    if let [only] = looks::whole(run, check)?[..]
        && check.is_test()
        && (only.is_disturbed || head.run.exit != Exit::TimedOut)
    {
        looks::again(run, check)?;
    }
    verdict.block(Rule::CheckFailed, format!("`{}` failed ({})", check.run, head.run.exit));
    Ok(())
}

/// A check that passes now, and failed before on the same content without naming a test.
fn judge_recovery(run: &Run, check: &Check, verdict: &mut Verdict) -> Flow<()> {
    let looks = looks::whole(run, check)?;
    let bare = looks.iter().filter(|look| look.checked.failed_setup.is_none());
    let Some(failed) = bare.rev().find(|look| is_red_without_ids(&look.checked.run)) else {
        return Ok(());
    };
    let split = format!("`{}` failed, then passed", check.run);
    if looks::latest(run, check)?.run.took <= REPEATABLE {
        for count in flakes::count(run, check, &[Subject { test: None, is_fresh: false }])? {
            if count.is_worse() {
                verdict
                    .block(Rule::CheckFailed, format!("{split}; {count}"))
                    .show(&failed.checked.run);
            } else {
                verdict.note(Rule::Flaky, format!("{split}; {count}"));
            }
        }
    } else if failed.is_disturbed {
        verdict.note(Rule::Flaky, format!("{split} once nothing else was running"));
    } else {
        verdict.doubt(Rule::Flaky, format!("{split}. It names no test, and is too slow to repeat"));
    }
    Ok(())
}

/// Exit 0 is a pass only if the tests ran, to their end.
fn judge_pass(check: &Check, base: Option<&CheckRun>, head: &CheckRun, verdict: &mut Verdict) {
    let command = &check.run;
    let on_base = base.and_then(|base| base.tests.as_ref());
    let base_ran_tests = on_base.is_some_and(|tests| tests.ran_any());
    let (rule, message, is_new) = match &head.tests {
        None if !base_ran_tests => return,
        Some(tests) if tests.ran_any() && tests.complete => return,
        Some(tests)
            if let Some(glob) =
                check.junit.as_ref().filter(|_| tests.results.is_empty() && !tests.complete) =>
        {
            let message = format!(
                "`{command}` wrote no report that `{glob}` matches, from the check's own folder"
            );
            (Rule::NoTestRan, message, base_ran_tests)
        }
        Some(tests) if tests.ran_any() || !tests.complete => {
            let message = format!("`{command}` ended before all its tests had run");
            (Rule::TestsCutShort, message, on_base.is_some_and(|tests| tests.complete))
        }
        _ if !check.is_test() && !base_ran_tests && head.exit.success() => return,
        _ => (Rule::NoTestRan, format!("`{command}` ran no test"), base_ran_tests),
    };
    if is_new {
        verdict.block(rule, message);
    } else {
        verdict.doubt(rule, message);
    }
}
