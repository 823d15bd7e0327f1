//! The runs of one check on the head's content. Each is one look at how that content behaves.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use devgate_model::check::{Check, CheckRun, TestRun};

use super::{baseline, content, inspection};
use crate::flow::Flow;
use crate::output::Checked;
use crate::run::Run;
use crate::step::{EditJob, Recheck, RunCheck, RunFiles, RunOutside, Step, Try};

const IN_THE_WAY: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct Look<'a> {
    pub checked: &'a Checked,
    /// The tester was at work meanwhile, and may have held a port or a file.
    pub is_disturbed: bool,
}

pub fn first<'a>(run: &'a Run, check: &Check) -> Flow<&'a Checked> {
    run.need(RunCheck { check: check.clone(), at: content(run)? })
}

/// Every whole run so far, oldest first. There is at least one.
pub fn whole<'a>(run: &'a Run, check: &Check) -> Flow<Vec<Look<'a>>> {
    let (checked, at) = (first(run, check)?, content(run)?);
    let is_disturbed = was_beside_tester(run, &RunCheck { check: check.clone(), at: at.clone() });
    let later = run.all::<Recheck>().filter(|(step, _)| step.check == *check && step.at == at);
    let later = later.map(|(_, checked)| Look { checked, is_disturbed: false });
    Ok([Look { checked, is_disturbed }].into_iter().chain(later).collect())
}

/// The newest whole run. One that a failed test may have cut short does not serve.
pub fn latest<'a>(run: &'a Run, check: &Check) -> Flow<&'a Checked> {
    match whole(run, check)?[..] {
        [only] if only.checked.may_hide_steps => again(run, check),
        [.., last] => Ok(last.checked),
        [] => first(run, check),
    }
}

/// A whole run with nothing else active, since the last fix job that edited nothing.
pub fn again<'a>(run: &'a Run, check: &Check) -> Flow<&'a Checked> {
    run.need(Recheck { check: check.clone(), at: content(run)?, round: idle_fixes(run) })
}

/// How many fix jobs have left the head's content as it is.
pub fn idle_fixes(run: &Run) -> usize {
    let fixes = run.edits().filter(|(job, _)| matches!(job, EditJob::Fix { .. }));
    fixes
        .filter(|(_, edited)| edited.parents.is_empty())
        .filter(|(_, edited)| run.content_of(&edited.commit) == run.content())
        .count()
}

/// A run of the test files that the change touches or that last failed, where that can spare a
/// whole run.
pub fn narrow<'a>(run: &'a Run, check: &Check) -> Flow<Option<&'a Checked>> {
    let at = content(run)?;
    let earlier = run.all::<RunFiles>().rfind(|(step, _)| step.check == *check && step.at == at);
    if earlier.is_some() || run.is_check() || first(run, check).is_ok() {
        return Ok(earlier.map(|(_, checked)| checked));
    }
    let on_base = baseline::of(run, check)?.and_then(|base| base.run.tests.as_ref());
    let Some(suite) = on_base else { return Ok(None) };
    let touched = inspection(run)?.touched_tests.iter().map(|(file, _)| file);
    let last = run.all::<RunCheck>().rfind(|(step, _)| step.check == *check);
    let failed = last.into_iter().flat_map(|(_, checked)| checked.run.failures());
    let files: BTreeSet<&String> = touched
        .filter(|file| could_run(check, suite, file))
        .chain(failed.filter_map(|test| test.file.as_ref()))
        .collect();
    if files.is_empty() {
        return Ok(None);
    }
    let files = files.into_iter().cloned().collect();
    run.need(RunFiles { check: check.clone(), at, files }).map(Some)
}

/// Whether the file is like those that the suite already has. A package's folder stands for its files.
fn could_run(check: &Check, suite: &TestRun, file: &str) -> bool {
    let file = Path::new(file);
    let mut known = suite.results.iter().filter_map(|test| test.file.as_deref()).map(Path::new);
    file.starts_with(check.dir.as_deref().unwrap_or_default())
        && known.any(|other| other.extension() == file.extension() || Some(other) == file.parent())
}

fn was_beside_tester(run: &Run, check: &RunCheck) -> bool {
    let is_it = |step: &Step| matches!(step, Step::RunCheck(own) if own == check);
    let Some(own) = run.timeline.iter().rfind(|span| is_it(&span.step)) else { return false };
    run.timeline.iter().any(|span| matches!(span.step, Step::Try(_)) && span.overlaps(own))
}

/// Whether the command does the same in an empty folder as it did in the project.
pub fn ignores_project(run: &Run, command: &str, inside: &CheckRun) -> Flow<bool> {
    let outside = run.need(RunOutside { command: command.to_owned() })?;
    Ok(outside.exit == inside.exit && inside.output.trim().ends_with(outside.output.trim()))
}

/// Whether a check ran beside the job for long enough to be in its way.
pub fn may_have_disturbed(run: &Run, job: &Try) -> bool {
    let is_it = |step: &Step| matches!(step, Step::Try(own) if own == job);
    let Some(own) = run.timeline.iter().rfind(|span| is_it(&span.step)) else { return false };
    run.timeline.iter().filter(|span| span.overlaps(own)).any(|span| {
        matches!(&span.step, Step::RunCheck(step) if step.check.is_test()
            && run.peek(step).is_none_or(|checked| checked.run.took >= IN_THE_WAY))
    })
}
