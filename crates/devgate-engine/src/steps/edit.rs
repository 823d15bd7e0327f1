//! The jobs whose edits are committed.

use devgate_core::job::{CodeReport, KnowledgeReport, ScrutinyReport, ScrutinyStatus, WorkStatus};
use devgate_core::output::{Edited, Work};
use devgate_core::run::Run;
use devgate_core::step::{Begin, EditJob, Step};
use devgate_formats::knowledge;
use devgate_model::ids::Commit;

use super::commit::{Proposal, Scope, commit_edits, unchanged};
use super::job::Job;
use super::{Stall, Stepped};
use crate::engine::Engine;
use crate::pool::Use;
use crate::workspace::Workspace;

pub async fn edit(engine: &Engine, run: &Run, step: &Step, job: &EditJob) -> Stepped<Edited> {
    let mut workspace = engine.enter(run, tree_for(job)).await?;
    if let EditJob::Knowledge(slug) = job {
        return match write_knowledge(engine, run, step, &mut workspace, slug).await {
            Err(Stall::Error(error)) => Ok(unwritten(run, &error.message)),
            Err(Stall::Limited(end) | Stall::OverBudget(end)) => Ok(unwritten(run, &end.message)),
            other => other,
        };
    }
    let (start, mut parents, mut conflicts) = starting_point(engine, run, job).await?;
    let started = Job::start(engine, run, step, &mut workspace, &start).await?;
    let (mut work, message) = match job {
        EditJob::Scrutinize => scrutiny(started.report(&workspace).await?),
        _ => coding(started.report(&workspace).await?),
    };
    work.summary = engine.masked(run, &work.summary).await;
    if work.blocked && !conflicts.is_empty() {
        // Half a merge is no commit to build on.
        return Ok(Edited { work, ..unchanged(run) });
    }
    // A refused commit is replaced, so that it is in nobody's history.
    parents.retain(|parent| parent == run.head() || run.refused(parent).is_none());
    if let Some(refused) = run.rejected_head() {
        parents.splice(..1, refused.parents.clone());
        conflicts.extend(run.conflicted_files().cloned());
    }
    let proposal = Proposal { parents, message, scope: Scope::Everything, conflicts };
    Ok(Edited { work, ..commit_edits(engine, run, &mut workspace, proposal).await? })
}

pub fn tree_for(job: &EditJob) -> Use {
    if let EditJob::Part(index) = job { Use::Part(*index) } else { Use::Agent }
}

/// What the job starts from, the parents of its commit, and the files with conflict markers.
async fn starting_point(
    engine: &Engine,
    run: &Run,
    job: &EditJob,
) -> crate::Result<(Commit, Vec<Commit>, Vec<String>)> {
    let head = run.head();
    let EditJob::ConflictFix(theirs) = job else {
        return Ok((head.clone(), vec![head.clone()], Vec::new()));
    };
    let merge = engine.repo.merge(head, theirs).await?;
    let marked =
        engine.repo.commit(&merge.tree, &[head, theirs], "A merge with conflict markers").await?;
    Ok((marked, vec![head.clone(), theirs.clone()], merge.conflicts))
}

fn coding(report: CodeReport) -> (Work, String) {
    let work = Work {
        blocked: report.status == WorkStatus::Blocked,
        summary: report.summary,
        remarks: Vec::new(),
        declarations: report.changed_tests.unwrap_or_default(),
        learned: report.learned,
        breaking: report.breaking,
        replies: report.replies.unwrap_or_default(),
    };
    (work, report.commit_message)
}

fn scrutiny(report: ScrutinyReport) -> (Work, String) {
    let messages: Vec<&str> = report.findings.iter().map(|found| found.message.as_str()).collect();
    let work = Work {
        blocked: report.status == ScrutinyStatus::Blocked,
        summary: messages.join("; "),
        remarks: report.findings,
        declarations: report.changed_tests.unwrap_or_default(),
        ..Work::default()
    };
    (work, "fix: address self-review issues".to_owned())
}

async fn write_knowledge(
    engine: &Engine,
    run: &Run,
    step: &Step,
    workspace: &mut Workspace,
    slug: &str,
) -> Stepped<Edited> {
    if run.rejected_head().is_some() {
        return Ok(unwritten(run, "the commit before it was refused"));
    }
    let job = Job::start(engine, run, step, workspace, run.head()).await?;
    let report: KnowledgeReport = job.report(workspace).await?;
    if report.status == "blocked" {
        return Ok(unwritten(run, &report.summary));
    }
    let slug: &str = &super::knowledge::written_slug(workspace, slug).await?;
    let unlisted = super::knowledge::write_index_line(engine, run, workspace.path(), slug).await?;
    let is_known = run
        .peek(&Begin {})
        .is_some_and(|begun| begun.knowledge.entries.iter().any(|entry| entry.slug == slug));
    let message = format!(
        "docs(knowledge): {} {slug} feature knowledge base",
        if is_known { "update" } else { "add" }
    );
    let paths = [&knowledge::path(slug), knowledge::INDEX_PATH];
    let scope = Scope::Only(if unlisted.is_some() { &paths[..1] } else { &paths });
    let proposal =
        Proposal { parents: vec![run.head().clone()], message, scope, conflicts: Vec::new() };
    let mut edited = commit_edits(engine, run, workspace, proposal).await?;
    edited.notes.extend(unlisted.map(|why| format!("The {slug} knowledge is not indexed: {why}.")));
    // Whatever else the job touched must not ride along with the next commit.
    workspace.mark_dirty()?;
    Ok(if edited.rejected.is_some() { unwritten(run, "a hook refused its commit") } else { edited })
}

/// Knowledge never holds a run up.
fn unwritten(run: &Run, why: &str) -> Edited {
    Edited { notes: vec![format!("Feature knowledge was not written: {why}")], ..unchanged(run) }
}
