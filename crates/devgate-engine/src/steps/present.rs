//! Looks at the remote's base just before a push: it may have moved, or been rewritten.

use devgate_core::gates::validate;
use devgate_core::message;
use devgate_core::run::Run;
use devgate_core::step::Step;
use devgate_formats::conventions;
use devgate_model::check::CheckRun;
use devgate_model::forge::BaseChange;
use devgate_model::ids::{Branch, Commit};

use super::checks::run_check;
use crate::Result;
use crate::engine::Engine;
use crate::event::Event;
use crate::preflight::base_dropped::{dropped_commit, how_to_leave_out, unless_held_by};
use crate::preflight::likely_default;

/// A branch of the remote, and its tip.
type Tip = (Branch, Commit);

/// The base as the remote has it now. One that is gone may have been renamed, and is then the
/// default branch; or the forge has given the pull request another, `of_pr`.
pub async fn base_now(engine: &Engine, run: &Run, of_pr: Option<&Branch>) -> Result<Option<Tip>> {
    let (Some(remote), Some(base)) = (&run.opening.remote, &run.opening.base.branch) else {
        return Ok(None);
    };
    let listing = engine.repo.list_remote(&remote.fetch).await?;
    let likely = likely_default(&listing);
    let names = [Some(base), of_pr, listing.default_branch.as_ref(), likely.as_ref()];
    let found = names.into_iter().flatten().find_map(|name| listing.branches.get_key_value(name));
    let Some((branch, tip)) = found else { return Ok(None) };
    if run.published_base() != Some(tip) {
        engine.repo.obtain(&remote.fetch, &branch.full_ref(), tip).await?;
    }
    Ok(Some((branch.clone(), tip.clone())))
}

/// Why the head must not be pushed as it is. With `is_judged` false it has failed a gate, and only
/// a rewritten base counts.
pub async fn change_of_base(
    engine: &Engine,
    run: &Run,
    step: &Step,
    of_pr: Option<&Branch>,
    is_judged: bool,
) -> Result<Option<BaseChange>> {
    let Some(now) = base_now(engine, run, of_pr).await? else { return Ok(None) };
    if let Some(change) = if_rewritten(engine, run, &now).await? {
        return Ok(Some(change));
    }
    let (repo, head, (_, tip)) = (&engine.repo, run.head(), now);
    if !is_judged
        || run.published_base().is_none_or(|known| *known == tip && known == run.base())
        || repo.is_ancestor(&tip, head).await?
        || repo.is_ancestor(head, &tip).await?
    {
        return Ok(None);
    }
    engine.tell(Event::Doing(step, "the base has moved; trying the merge"));
    let is_sound = merge_is_sound(engine, run, &tip).await?;
    // The checks took time, in which the base may have been rewritten.
    if let Some(now) = base_now(engine, run, of_pr).await?
        && let Some(change) = if_rewritten(engine, run, &now).await?
    {
        return Ok(Some(change));
    }
    Ok((!is_sound).then_some(BaseChange::Moved(tip)))
}

async fn merge_is_sound(engine: &Engine, run: &Run, tip: &Commit) -> Result<bool> {
    let (repo, head) = (&engine.repo, run.head());
    let merge = repo.merge(head, tip).await?;
    if !merge.conflicts.is_empty() {
        return Ok(false);
    }
    let merged = repo.commit(&merge.tree, &[head, tip], "A trial merge").await?;
    for (check, on_head) in validate::head_runs(run).unwrap_or_default() {
        let on_merge = run_check(engine, run, check, &merged).await?.run;
        if !on_merge.exit.success() && !fails_as_before(run, &on_head.run, &on_merge) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether the merge fails only by what the gates have excused on the head. Where no test ids tell,
/// the gates judge the merge, but only once: a busy base must not keep a run from ever ending.
fn fails_as_before(run: &Run, on_head: &CheckRun, on_merge: &CheckRun) -> bool {
    if on_merge.failures().next().is_none() {
        return on_merge.exit == on_head.exit && run.base_change().is_some();
    }
    on_merge
        .failures()
        .all(|new| on_head.failures().any(|old| old.id == new.id && old.fails_like(new)))
}

async fn if_rewritten(engine: &Engine, run: &Run, now: &Tip) -> Result<Option<BaseChange>> {
    let (repo, head, (branch, tip)) = (&engine.repo, run.head(), now);
    let (Some(remote), Some(known)) = (&run.opening.remote, run.published_base()) else {
        return Ok(None);
    };
    let is_all_own = run.floor() == known;
    let mut dropped = None;
    // A person may have committed on the branch as it was before an earlier rebuild.
    for seen in run.published_bases().rev().filter(|seen| *seen != tip) {
        if dropped.is_none() {
            dropped = unless_held_by(repo, tip, repo.merge_base(head, &[seen]).await?).await?;
        }
    }
    if dropped.is_none() && !is_all_own {
        dropped = dropped_commit(repo, &remote.fetch, (branch, tip), head).await?;
    }
    let Some(dropped) = dropped else { return Ok(None) };
    // A base that is gone with its commits was not renamed, so `branch` is not its successor.
    let obstacle = if run.opening.base.branch.as_ref() != Some(branch) {
        "The run's own base is gone from the remote".to_owned()
    } else if run.pushes().next().is_some() {
        "The branch was pushed before, and devgate never forces a push".to_owned()
    } else if !is_all_own {
        "devgate never rewrites your commits".to_owned()
    } else {
        match replay(engine, run, tip).await? {
            Ok(head) => return Ok(Some(BaseChange::Rebuilt { base: tip.clone(), head })),
            Err(files) => format!("The change conflicts with the new base in {}", files.join(", ")),
        }
    };
    Ok(Some(BaseChange::Lost(format!(
        "Nothing was pushed: the change builds on {}, which the remote's {branch} does not hold any more. {obstacle}. To leave that commit out: {}.",
        dropped.short(),
        how_to_leave_out(&dropped, tip)
    ))))
}

/// The run's change as one commit on `tip`, or the files in which it conflicts.
async fn replay(
    engine: &Engine,
    run: &Run,
    tip: &Commit,
) -> Result<std::result::Result<Commit, Vec<String>>> {
    let (repo, head, base) = (&engine.repo, run.head(), run.base());
    // With the old base for its parent, what was dropped is a deletion that the merge keeps.
    let as_successor = repo.commit(&repo.tree_of(tip).await?, &[base], "The new base").await?;
    let merge = repo.merge(head, &as_successor).await?;
    if !merge.conflicts.is_empty() {
        return Ok(Err(merge.conflicts));
    }
    let mut messages = repo.log(head, &[base]).await?.into_iter().map(|entry| entry.message);
    let first = messages.find(|message| !message.starts_with(conventions::COMMIT_MESSAGE));
    let message = message::without_claims(&first.unwrap_or_default(), "chore: rebuild the change");
    Ok(Ok(repo.commit(&merge.tree, &[tip], &message).await?))
}
