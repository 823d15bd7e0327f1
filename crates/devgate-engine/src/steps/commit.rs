//! Commits a job's edits, with the repository's hooks.

use std::cell::RefCell;
use std::collections::BTreeSet;

use devgate_core::gates::baseline;
use devgate_core::message;
use devgate_core::output::{Edited, Work};
use devgate_core::run::Run;
use devgate_git::Snapshot;
use devgate_lang::paths;
use devgate_model::ids::{Commit, TreeId};
use devgate_model::text::decode_lossy;

use super::commit_hooks::{Draft, try_edits};
use super::{edit_ignored, edit_stamps};
use crate::engine::Engine;
use crate::workspace::Workspace;
use crate::{Error, Result};

pub struct Proposal<'a> {
    pub parents: Vec<Commit>,
    /// As the agent wrote it.
    pub message: String,
    pub scope: Scope<'a>,
    /// Files that must no longer hold conflict markers.
    pub conflicts: Vec<String>,
}

#[derive(Clone, Copy)]
pub enum Scope<'a> {
    Everything,
    Only(&'a [&'a str]),
}

pub fn unchanged(run: &Run) -> Edited {
    let commit = run.head().clone();
    Edited {
        commit,
        parents: Vec::new(),
        files: Vec::new(),
        rejected: None,
        ignored: Vec::new(),
        left_out: Vec::new(),
        notes: Vec::new(),
        work: Work::default(),
    }
}

pub async fn commit_edits(
    engine: &Engine,
    run: &Run,
    workspace: &mut Workspace,
    proposal: Proposal<'_>,
) -> Result<Edited> {
    let Proposal { parents, message, scope, conflicts } = proposal;
    let (repo, tree, parent) = (&engine.repo, workspace.tree.clone(), &parents[0]);
    let litter = litter(run, workspace);
    let stamped = RefCell::new(BTreeSet::new());
    let take = async || {
        let Scope::Only(paths) = scope else {
            let mut snapshot = tree.snapshot(&litter).await?;
            if parents.len() == 1 {
                let edits = (parent, &snapshot.tree);
                let undone = edit_stamps::undo(engine, run, &tree, edits, &message).await?;
                if !undone.is_empty() {
                    snapshot = tree.snapshot(&litter).await?;
                }
                stamped.borrow_mut().extend(undone);
            }
            return whole(snapshot);
        };
        Ok((tree.snapshot_only(parent, paths).await?, None))
    };
    let ((mut content, mut incomplete), before) =
        tokio::try_join!(take(), async { Ok(repo.tree_of(parent).await?) })?;
    if content == before && tree.restore_shelved(parent).await? {
        (content, incomplete) = take().await?;
    }
    let mut edited = Edited { commit: parent.clone(), ..unchanged(run) };
    if content != before || parents.len() > 1 || incomplete.is_some() {
        let fallback = run.brief().map(|brief| format!("{}: {}", brief.kind, brief.title));
        let message =
            message::from_agent(&message, &fallback.unwrap_or_default(), repo.identity().await?);
        let mut draft = Draft { content, message, refusal: None, notes: Vec::new() };
        if run.branch().is_some() {
            if run.reloads > 0 {
                // The job may have begun before `copy` named what a hook needs.
                workspace.bring_copies(engine, run).await?;
            }
            // A hook may run the tests.
            let (launcher, _services) = if tree.has_commit_hooks().await? {
                workspace.launcher_with_services(engine, run).await?
            } else {
                (workspace.launcher(engine, run).await?, Default::default())
            };
            let retake = async || Ok(take().await?.0);
            draft = try_edits(engine, run, (&tree, &launcher), parent, draft, retake).await?;
        }
        draft.refusal = incomplete.or(draft.refusal);
        edited = commit(engine, run, draft, &parents, &conflicts).await?;
    }
    tree.show_as(&edited.commit).await?;
    workspace.mark_clean(&edited.commit)?;
    let built = paths::build_folders(|_| true);
    let expected: Vec<String> = litter.iter().cloned().chain(built).collect();
    edited.ignored = tree.ignored(&expected).await?;
    if !edited.ignored.is_empty() {
        edited.left_out =
            edit_ignored::left_out(engine, run, &tree, &edited.commit, &expected).await?;
    }
    edited.notes.extend(stamp_note(run, stamped.into_inner()));
    Ok(edited)
}

async fn commit(
    engine: &Engine,
    run: &Run,
    Draft { content, message, refusal, mut notes }: Draft,
    parents: &[Commit],
    conflicts: &[String],
) -> Result<Edited> {
    let (repo, message) = (&engine.repo, engine.publishable(run, &message).await);
    let commit = repo.commit(&content, &Vec::from_iter(parents), message.as_str()).await?;
    let files = repo.changed_paths(&parents[0], &commit).await?;
    if repo.holds_hook(&files).await? {
        notes.push("The change edits the git hooks, and they ran as it left them.".to_owned());
    }
    let rejected = match refusal.or(unresolved(engine, &commit, conflicts).await?) {
        Some(why) => Some(engine.masked(run, &why).await),
        None => None,
    };
    Ok(Edited { commit, parents: parents.to_vec(), files, rejected, notes, ..unchanged(run) })
}

fn stamp_note(run: &Run, stamped: BTreeSet<String>) -> Option<String> {
    let paths = Vec::from_iter(stamped).join(", ");
    let note =
        format!("Left out of the commit, since the checks rewrite it on the base too: {paths}");
    let is_told = run.edits().any(|(_, edited)| edited.notes.contains(&note));
    (!paths.is_empty() && !is_told).then_some(note)
}

pub fn litter(run: &Run, workspace: &Workspace) -> Vec<String> {
    let from_baseline =
        run.peek(&baseline::step(run)).into_iter().flat_map(|baseline| baseline.litter.clone());
    paths::litter(|file| workspace.has(run, file))
        .into_iter()
        .chain(from_baseline)
        .chain(workspace.additions(run))
        .collect()
}

/// The content, and why it lacks some of the agent's work if it does.
fn whole(snapshot: Snapshot) -> Result<(TreeId, Option<String>)> {
    if let Some(submodule) = snapshot.edited_submodules.first() {
        let message = format!(
            "the agent edited the submodule {submodule}, and no commit of this repository can hold that"
        );
        return Err(Error::new(
            message,
            "the edits are in the run's worktree; undo them there and resume, or run devgate in the submodule itself",
        ));
    }
    let nested =
        Some(snapshot.nested_repositories.join(", ")).filter(|folders| !folders.is_empty());
    let why = |folders| {
        format!(
            "These folders are git repositories of their own, so their files cannot be committed; delete each that is only scratch, and the .git in the others: {folders}"
        )
    };
    Ok((snapshot.tree, nested.map(why)))
}

async fn unresolved(
    engine: &Engine,
    commit: &Commit,
    conflicts: &[String],
) -> Result<Option<String>> {
    let contents = engine.repo.read_files(commit, conflicts).await?;
    let has_marker = |bytes: &Vec<u8>| {
        decode_lossy(bytes)
            .lines()
            .any(|line| line.starts_with("<<<<<<< ") || line.starts_with(">>>>>>> "))
    };
    // Git moves a file that is in a folder's way to `NAME~COMMIT`.
    let is_set_aside =
        |path: &str| path.rsplit_once('~').is_some_and(|(_, side)| side.parse::<Commit>().is_ok());
    let marked: Vec<&str> = conflicts
        .iter()
        .zip(&contents)
        .filter(|(path, bytes)| {
            bytes.as_ref().is_some_and(|bytes| has_marker(bytes) || is_set_aside(path))
        })
        .map(|(path, _)| path.as_str())
        .collect();
    Ok((!marked.is_empty()).then(|| format!("Conflict markers are left in: {}", marked.join(", "))))
}
