//! Keeps the edits of jobs that did not finish.

use std::path::PathBuf;

use devgate_core::run::Run;
use devgate_core::step::{Edit, EditJob, Merge, Step};
use devgate_model::ids::Commit;

use super::commit::litter;
use crate::Result;
use crate::engine::Engine;
use crate::event::Event;
use crate::workspace::Workspace;

fn unfinished(run: &Run) -> impl Iterator<Item = (usize, &EditJob)> {
    run.timeline.iter().enumerate().filter_map(|(number, span)| match &span.step {
        Step::Edit(Edit { job, .. }) if span.finished.is_none() => Some((number, job)),
        _ => None,
    })
}

/// A tree whose edits no snapshot on the head can hold: half a merge, work that the user's commits
/// have overtaken, a stash, or files in another repository.
pub async fn beyond_salvage(engine: &Engine, run: &Run) -> Result<Option<PathBuf>> {
    for (number, job) in unfinished(run) {
        let workspace = engine.enter(run, super::edit::tree_for(job)).await?;
        let Some(start) = workspace.start_of_job(run, number) else { continue };
        let snapshot = workspace.tree.snapshot(&litter(run, &workspace)).await?;
        let is_shelved = workspace.tree.shelved().is_some()
            && snapshot.tree == engine.repo.tree_of(start).await?;
        if start != run.head()
            || matches!(job, EditJob::ConflictFix(_))
            || is_shelved
            || !(snapshot.edited_submodules.is_empty() && snapshot.nested_repositories.is_empty())
        {
            return Ok(Some(workspace.path().to_owned()));
        }
    }
    Ok(None)
}

/// A commit of what unfinished jobs and unmerged subtasks have edited, if the branch lacks that.
pub async fn salvage(engine: &Engine, run: &Run, hosted_too: bool) -> Result<Option<Commit>> {
    let (repo, head) = (&engine.repo, run.head());
    let message = "wip: edits of an unfinished job\n\nNo hook or gate has seen them. Resuming the run replaces this commit.";
    let mut pieces = Vec::new();
    for (number, job) in unfinished(run) {
        if run.is_hosted(job.role()) && !hosted_too || matches!(job, EditJob::ConflictFix(_)) {
            continue;
        }
        let workspace = engine.enter(run, super::edit::tree_for(job)).await?;
        if workspace.holds_job(run, number) {
            let content = workspace.tree.snapshot(&litter(run, &workspace)).await?.tree;
            pieces.push(repo.commit(&content, &[head], message).await?);
        }
    }
    let is_unmerged = |part: &&Commit| run.peek(&Merge { theirs: (*part).clone() }).is_none();
    pieces.extend(run.parts().filter(is_unmerged).cloned());
    let Some(mut whole) = pieces.pop() else { return Ok(None) };
    for piece in &pieces {
        let content = repo.merge(&whole, piece).await?.tree;
        whole = repo.commit(&content, &[&whole, piece], message).await?;
    }
    let content = repo.tree_of(&whole).await?;
    if content == repo.tree_of(run.local_tip()).await? || !repo.is_ancestor(head, &whole).await? {
        return Ok(None);
    }
    Ok(Some(whole))
}

/// `onto` with the edits that a job made before the user committed to the branch.
pub async fn carry_over(
    engine: &Engine,
    run: &Run,
    workspace: &Workspace,
    job: usize,
    onto: &Commit,
) -> Result<Option<Commit>> {
    let Some(start) = workspace.start_of_job(run, job) else { return Ok(None) };
    let (repo, message) = (&engine.repo, "wip: edits of an unfinished job");
    let content = workspace.tree.snapshot(&litter(run, workspace)).await?.tree;
    for entry in repo.log(onto, &[start]).await? {
        if repo.tree_of(&entry.commit).await? == content {
            // The user built on these edits, and what they made of them stands.
            return Ok(Some(onto.clone()));
        }
    }
    let edits = repo.commit(&content, &[start], message).await?;
    engine.keep_from_gc(&edits).await?;
    let merge = repo.merge(onto, &edits).await?;
    if !merge.conflicts.is_empty() {
        let notice = format!(
            "the job starts again from your commit; its earlier edits conflict with it, and are kept in {}",
            edits.short()
        );
        engine.tell(Event::Notice(&notice));
        return Ok(None);
    }
    Ok(Some(repo.commit(&merge.tree, &[onto], message).await?))
}
