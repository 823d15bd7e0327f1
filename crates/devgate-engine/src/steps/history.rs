//! The commits that need no agent: merges, declarations and a history rebuilt without a secret.

use devgate_core::message;
use devgate_core::output::Merged;
use devgate_core::run::Run;
use devgate_core::step::{Declare, EditJob, Merge};
use devgate_model::ids::Commit;

use super::commit_hooks::own_commit;
use crate::Result;
use crate::engine::Engine;

pub async fn merge(engine: &Engine, run: &Run, theirs: &Commit) -> Result<Merged> {
    let (repo, head) = (&engine.repo, run.head());
    if repo.is_ancestor(theirs, head).await? {
        return Ok(Merged::Clean(head.clone()));
    }
    if repo.is_ancestor(head, theirs).await? {
        return Ok(Merged::Clean(theirs.clone()));
    }
    let merge = repo.merge(head, theirs).await?;
    if !merge.conflicts.is_empty() {
        return Ok(Merged::Conflicts(merge.conflicts));
    }
    let what = match &run.opening.base.branch {
        Some(base) if theirs == run.base() => base.to_string(),
        _ => theirs.short().to_owned(),
    };
    Ok(Merged::Clean(
        own_commit(engine, run, &merge.tree, &[head, theirs], &format!("Merge {what}")).await?,
    ))
}

pub async fn declare(engine: &Engine, run: &Run, step: &Declare) -> Result<Commit> {
    let content = engine.repo.tree_of(&step.at).await?;
    own_commit(engine, run, &content, &[&step.at], &message::recording(&step.trailers)).await
}

pub async fn rebuild(engine: &Engine, run: &Run, at: &Commit) -> Result<Commit> {
    let (repo, mut parents) = (&engine.repo, vec![run.floor()]);
    // What was merged in from the base or a colleague stays in the history.
    let is_part = |commit: &Commit| {
        run.edits().any(|(job, edited)| matches!(job, EditJob::Part(_)) && edited.commit == *commit)
    };
    for (Merge { theirs }, _) in run.all::<Merge>().filter(|(merge, _)| !is_part(&merge.theirs)) {
        if repo.is_ancestor(theirs, at).await? && !repo.is_ancestor(theirs, run.floor()).await? {
            parents.push(theirs);
        }
    }
    let first = repo.log(at, &parents).await?.into_iter().next().map(|entry| entry.message);
    let message =
        message::without_claims(&first.unwrap_or_default(), "chore: rebuild without a credential");
    Ok(repo.commit(&repo.tree_of(at).await?, &parents, &engine.masked(run, &message).await).await?)
}
