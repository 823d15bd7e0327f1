//! Commits a job's edits, with the repository's hooks.

use devgate_core::gates::validate;
use devgate_core::message;
use devgate_core::output::{Edited, Work};
use devgate_core::run::Run;
use devgate_git::{Hooked, Snapshot, Tree};
use devgate_model::ids::{Commit, TreeId};
use devgate_model::text::{clip, decode_lossy};
use devgate_runners::{BUILD_FOLDERS, LITTER};

use crate::engine::Engine;
use crate::workspace::Workspace;
use crate::{Error, Result, sandbox};

const HOOK_OUTPUT: usize = 8_000;
const MOST_IGNORED: usize = 20;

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
    let take = async || match scope {
        Scope::Everything => whole(tree.snapshot(&litter).await?),
        Scope::Only(paths) => Ok((tree.snapshot_only(parent, paths).await?, None)),
    };
    let ((mut content, mut rejected), before) =
        tokio::try_join!(take(), async { Ok(repo.tree_of(parent).await?) })?;
    if content == before && tree.restore_shelved(parent).await? {
        (content, rejected) = take().await?;
    }
    if content == before && parents.len() == 1 && rejected.is_none() {
        tree.show_as(parent, None).await?;
        workspace.mark_clean(parent)?;
        let is_idle_run = parent == run.base();
        let ignored = if is_idle_run { ignored(&tree, &litter).await? } else { Vec::new() };
        return Ok(Edited { commit: parent.clone(), ignored, ..unchanged(run) });
    }
    let fallback =
        run.brief().map(|brief| format!("{}: {}", brief.kind, brief.title)).unwrap_or_default();
    let (mut message, mut notes) = (message::without_claims(&message, &fallback), Vec::new());
    if let Some(branch) = run.branch() {
        let launcher = workspace.launcher(engine, run).await?;
        // A formatter that fixes files and then refuses accepts them the second time.
        for tries_left in [true, false] {
            let refusal = match tree
                .try_commit(&launcher, (parent, branch), &message, engine.logs()?.join("hooks.log"))
                .await?
            {
                Hooked::NoHooks => break,
                Hooked::FolderMissing(folder) => {
                    notes.push(format!("Git hooks were skipped: their folder {folder} is not in the commit, and `setup` does not make it."));
                    break;
                }
                Hooked::Accepted { message: kept } => {
                    message = message::without_claims(&kept, &fallback);
                    None
                }
                Hooked::Rejected { output } => Some(output),
            };
            let tried = std::mem::replace(&mut content, take().await?.0);
            if refusal.is_none() || tried == content || !tries_left {
                let explained = refusal.map(|output| {
                    format!(
                        "A git hook refused the commit:\n{}",
                        sandbox::explain(&run.settings, &clip(&output, HOOK_OUTPUT))
                    )
                });
                rejected = rejected.or(explained);
                break;
            }
        }
    }
    let message = engine.publishable(run, &message).await;
    let commit = repo.commit(&content, &Vec::from_iter(&parents), message.as_str()).await?;
    let (files, ignored, ()) = tokio::try_join!(
        repo.changed_paths(parent, &commit),
        ignored(&tree, &litter),
        tree.show_as(&commit, None)
    )?;
    if repo.holds_hook(&files).await? {
        notes.push("The change edits the git hooks, and they ran as it left them.".to_owned());
    }
    workspace.mark_clean(&commit)?;
    let rejected = match rejected.or(unresolved(engine, &commit, &conflicts).await?) {
        Some(why) => Some(engine.masked(run, &why).await),
        None => None,
    };
    Ok(Edited { commit, parents, files, rejected, ignored, notes, work: Work::default() })
}

async fn ignored(tree: &Tree, litter: &[String]) -> devgate_git::Result<Vec<String>> {
    let built = BUILD_FOLDERS.iter().map(|folder| folder.to_string());
    let expected: Vec<String> = litter.iter().cloned().chain(built).collect();
    Ok(tree.ignored(&expected).await?.into_iter().take(MOST_IGNORED).collect())
}

pub fn litter(run: &Run, workspace: &Workspace) -> Vec<String> {
    let from_baseline = run
        .peek(&validate::baseline_step(run))
        .into_iter()
        .flat_map(|baseline| baseline.litter.clone());
    workspace
        .holding(run, LITTER)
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
            "These folders are git repositories of their own, so their files cannot be committed; delete the .git in each: {folders}"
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
