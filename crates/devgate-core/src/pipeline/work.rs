//! The jobs that write the change, each of which runs once.

use std::collections::BTreeMap;

use devgate_formats::knowledge;
use devgate_formats::plan::Strategy;
use devgate_model::ids::Commit;

use super::{failure, intake, ship};
use crate::flow::{Flow, all, need, stop};
use crate::gates::{self, scrutinize, validate};
use crate::output::{Edited, Merged};
use crate::run::Run;
use crate::step::{Begin, Edit, EditJob, Inspect, Merge, Step};
use crate::verdict::{End, Gate, Outcome};

pub fn code(run: &Run) -> Flow<()> {
    let brief = intake::brief(run)?;
    let subtasks = 0..brief.subtasks.len();
    match brief.strategy {
        Strategy::Single => edit(run, EditJob::Implement).map(drop),
        Strategy::Sequential => {
            subtasks.into_iter().try_for_each(|index| edit(run, EditJob::Phase(index)).map(drop))
        }
        Strategy::Parallel => {
            all(subtasks.map(|index| edit(run, EditJob::Part(index))))?;
            run.parts().try_for_each(|part| take_in(run, part))
        }
    }
}

/// A blocked subtask cuts no other short, and the branch gets all that merges cleanly.
pub fn gather_parts(run: &Run) -> Flow<()> {
    let is_part = |job: &EditJob| matches!(job, EditJob::Part(_));
    let open = run.timeline.iter().filter(|span| span.finished.is_none());
    let open = open.filter(|span| matches!(&span.step, Step::Edit(edit) if is_part(&edit.job)));
    all(open.map(|span| need::<()>(span.step.clone())))?;
    for part in run.parts().filter(|_| run.rejected_head().is_none()) {
        run.need(Merge { theirs: part.clone() })?;
    }
    Ok(())
}

/// Changes the code for the amendments that came after it was written.
pub fn amend(run: &Run) -> Flow<()> {
    if run.unbuilt_amendments().is_empty() {
        return Ok(());
    }
    edit(run, EditJob::Amend(run.amendments().len())).map(drop)
}

pub fn polish(run: &Run) -> Flow<()> {
    amend(run)?;
    for job in [EditJob::Simplify, EditJob::Scrutinize] {
        if finished(run, &job).is_none() {
            require_change(run)?;
            // No review is paid for on code that does not build.
            ship::pass(run, [validate::fast(run)])?;
            if run.is_prose() {
                return Ok(());
            }
        }
        edit(run, job)?;
    }
    match knowledge_due(run)? {
        Some(slug) => edit(run, EditJob::Knowledge(slug)).map(drop),
        None => Ok(()),
    }
}

/// Reviews the commits that were added since the last review. A grave fault that a review left
/// gets one fix, and stands if that edits nothing.
pub fn scrutinize(run: &Run) -> Flow<()> {
    let (gate, verdict) = (Gate::Scrutinize, scrutinize::verdict(run)?);
    if !verdict.failed() {
        Ok(())
    } else if scrutinize::fixes(run).count() <= run.extra_fixes(gate) {
        need(Edit { job: EditJob::Fix { gate, round: run.fixes(gate) }, attempt: 0 })
    } else {
        stop(failure(&verdict, ", and its fix edited nothing"))
    }
}

pub fn require_change(run: &Run) -> Flow<()> {
    let bookkeeping = run.peek(&Begin {}).is_some_and(|begun| begun.head.is_some());
    let is_own = |file: &String| bookkeeping && file == devgate_formats::conventions::PATH;
    if run.rejected_head().is_some() || !gates::inspection(run)?.files.iter().all(is_own) {
        return Ok(());
    }
    let said =
        run.edits().next().map(|(_, edited)| format!(" The agent said: {}", edited.work.summary));
    let mut message = format!("No file differs from the base.{}", said.unwrap_or_default());
    if let Some(ignored) = run.ignored_paths() {
        message +=
            &format!(" Git ignores the paths that it made, so no commit holds them: {ignored}");
    }
    stop(End::new(Outcome::NoChange, "empty-diff", message))
}

fn finished<'a>(run: &'a Run, job: &EditJob) -> Option<&'a Edited> {
    run.edits()
        .find(|(done, edited)| *done == job && !edited.work.blocked)
        .map(|(_, edited)| edited)
}

pub fn edit(run: &Run, job: EditJob) -> Flow<&Edited> {
    let attempt = run.edits().filter(|(done, _)| **done == job).count();
    finished(run, &job).map_or_else(|| need(Edit { job, attempt }), Ok)
}

/// Merges `theirs` into the head, with a job if the two collide.
pub fn take_in(run: &Run, theirs: &Commit) -> Flow<()> {
    let merge = Merge { theirs: theirs.clone() };
    if run.peek(&merge).is_none() {
        ship::mend_refusal(run)?;
    }
    match run.need(merge)? {
        Merged::Clean(_) => Ok(()),
        Merged::Conflicts(_) => edit(run, EditJob::ConflictFix(theirs.clone())).map(drop),
    }
}

/// The knowledge base to write, judged on the commit that `scrutinize` left.
fn knowledge_due(run: &Run) -> Flow<Option<String>> {
    let known = &run.need(Begin {})?.knowledge;
    if !known.has_devflow_folder || !run.opening.writes_knowledge() {
        return Ok(None);
    }
    let at = edit(run, EditJob::Scrutinize)?.commit.clone();
    let files = &run.need(Inspect { at })?.files;
    let mut early = run.edits().take_while(|(job, _)| **job != EditJob::Scrutinize);
    let learned = early.any(|(_, edited)| edited.work.learned.is_some());
    let documented =
        knowledge::overlapping(&known.entries, files).first().map(|entry| entry.slug.clone());
    Ok(documented.or_else(|| learned.then(|| knowledge::slug_for_directory(main_folder(files)))))
}

/// The folder with the most changed files, tests aside where there are others.
fn main_folder(files: &[String]) -> &str {
    let mut counts = BTreeMap::new();
    for file in files {
        let folder = file
            .rsplit_once('/')
            .map_or_else(|| file.split('.').next().unwrap_or(file), |(folder, _)| folder);
        *counts.entry(folder).or_insert(0) += 1;
    }
    let is_source =
        |folder: &str| !folder.contains("test") && !folder.starts_with('.') && !folder.is_empty();
    counts
        .into_iter()
        .max_by_key(|(folder, count)| (is_source(folder), *count))
        .map_or("", |(folder, _)| folder)
}
