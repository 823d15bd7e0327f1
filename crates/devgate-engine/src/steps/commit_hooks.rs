//! Takes a commit past the repository's hooks before devgate makes it.

use devgate_core::message;
use devgate_core::run::Run;
use devgate_git::{Hooked, Tree};
use devgate_model::ids::{Commit, TreeId};
use devgate_model::text::{clip, one_line};
use devgate_process::Launcher;

use crate::engine::Engine;
use crate::pool::Use;
use crate::{Error, Result, sandbox};

const HOOK_OUTPUT: usize = 8_000;

/// A job's commit, as the hooks have left it so far.
pub struct Draft {
    pub content: TreeId,
    pub message: String,
    pub refusal: Option<String>,
    pub notes: Vec<String>,
}

/// `take` gives the tree's content, which hooks may rewrite.
pub async fn try_edits(
    engine: &Engine,
    run: &Run,
    (tree, launcher): (&Tree, &Launcher),
    parent: &Commit,
    mut draft: Draft,
    take: impl AsyncFn() -> Result<TreeId>,
) -> Result<Draft> {
    let (mut may_reformat, mut may_reword) = (true, true);
    if tree.push_hook_reads_sign_offs().await? {
        draft.message = message::signed_off(&draft.message, engine.repo.identity().await?);
    }
    loop {
        let log = engine.logs()?.join("hooks.log");
        let output = match tree.try_commit(launcher, parent, &draft.message, log).await? {
            Hooked::NoHooks => return Ok(draft),
            Hooked::FolderMissing(folder) => {
                draft.notes.push(format!(
                    "Git hooks were skipped: their folder {folder} is not in the commit, and \
                     `setup` does not make it."
                ));
                return Ok(draft);
            }
            Hooked::Accepted { message } => {
                let message = message::as_hooks_left(&message, &draft.message);
                return Ok(Draft { content: take().await?, message, ..draft });
            }
            Hooked::Rejected { output } => output,
        };
        let tried = std::mem::replace(&mut draft.content, take().await?);
        // A formatter that fixes files and then refuses accepts them the second time.
        if tried != draft.content && std::mem::take(&mut may_reformat) {
            continue;
        }
        if std::mem::take(&mut may_reword)
            && let Ok(wording) =
                wording(engine, run, (tree, launcher), &[parent], &draft.message).await?
            && wording.given != draft.message
        {
            draft.message = wording.given;
            continue;
        }
        // A hint is the user's word that an edit can mend it.
        let is_hopeless =
            run.hint.is_none() && refuses_base_alike(engine, run, tree, &output).await?;
        let output = sandbox::explain(&run.settings, &clip(&output, HOOK_OUTPUT));
        if is_hopeless {
            return Err(Error::new(
                format!(
                    "the pre-commit hook refuses the base in the same words, so the change is not \
                     at fault:\n{}",
                    engine.masked(run, output.trim()).await
                ),
                "mend the hook, or name what it lacks in `setup` or `copy`, then resume with \
                 --reload; if an edit can mend this, say how with `--retry --hint TEXT`",
            ));
        }
        return Ok(Draft {
            refusal: Some(format!("A git hook refused the commit:\n{output}")),
            ..draft
        });
    }
}

async fn refuses_base_alike(
    engine: &Engine,
    run: &Run,
    edited: &Tree,
    output: &str,
) -> Result<bool> {
    let mut workspace = engine.enter(run, Use::Check).await?;
    workspace.prepare(engine, run, run.base()).await?;
    workspace.mark_dirty()?;
    let (launcher, _services) = workspace.launcher_with_services(engine, run).await?;
    let (base, log) = (&workspace.tree, engine.logs()?.join("hooks-on-base.log"));
    let refusal = base.pre_commit_refusal(&launcher, run.base(), log).await?;
    Ok(refusal.is_some_and(|refusal| steady_words(&refusal, base) == steady_words(output, edited)))
}

/// Without what differs between two trees and two runs: the folder, and times and other numbers.
fn steady_words(output: &str, tree: &Tree) -> String {
    output.replace(&*tree.path().to_string_lossy(), "").replace(|c: char| c.is_ascii_digit(), "")
}

/// A commit that no job asked for, such as a merge. The hooks judge only its message.
pub async fn own_commit(
    engine: &Engine,
    run: &Run,
    content: &TreeId,
    parents: &[&Commit],
    written: &str,
) -> Result<Commit> {
    let repo = &engine.repo;
    let mut message = written.to_owned();
    if parents[0] != run.base() && message::has_sign_off(&repo.message_of(parents[0]).await?) {
        message = message::signed_off(&message, repo.identity().await?);
    }
    if repo.may_have_message_hooks().await? {
        let mut workspace = engine.enter(run, Use::Check).await?;
        workspace.prepare(engine, run, parents[0]).await?;
        workspace.mark_dirty()?;
        let launcher = workspace.launcher(engine, run).await?;
        match wording(engine, run, (&workspace.tree, &launcher), parents, &message).await? {
            Ok(wording) => message = wording.left,
            Err(refusal) => {
                let notice = format!(
                    "a git hook refuses every message that devgate has for its commit \"{}\", \
                     which is made all the same: {}",
                    one_line(written.lines().next().unwrap_or_default(), 72),
                    one_line(&refusal, 300)
                );
                engine.tell_once(&engine.masked(run, &notice).await);
            }
        }
    }
    Ok(repo.commit(content, parents, engine.publishable(run, &message).await.as_str()).await?)
}

/// A message that the hooks accept, and what they make of it.
struct Wording {
    given: String,
    left: String,
}

/// Does what the user would when a hook wants a sign-off or a ticket in the subject: adds the one,
/// or takes the subject of the commit before. The error is the hooks' refusal.
async fn wording(
    engine: &Engine,
    run: &Run,
    (tree, launcher): (&Tree, &Launcher),
    parents: &[&Commit],
    written: &str,
) -> Result<std::result::Result<Wording, String>> {
    let mut texts = vec![written.to_owned()];
    if parents[0] != run.base() {
        let before = engine.repo.message_of(parents[0]).await?;
        texts.push(format!("{}\n\n{written}", before.lines().next().unwrap_or_default()));
    }
    let identity = engine.repo.identity().await?;
    let mut refusal = None;
    for given in texts.iter().flat_map(|text| [text.clone(), message::signed_off(text, identity)]) {
        let log = engine.logs()?.join("message-hooks.log");
        let left = match tree.try_message(launcher, parents, &given, log).await? {
            Hooked::Accepted { message } => message::as_hooks_left(&message, &given),
            Hooked::NoHooks | Hooked::FolderMissing(_) => given.clone(),
            Hooked::Rejected { output } => {
                refusal.get_or_insert(output);
                continue;
            }
        };
        return Ok(Ok(Wording { given, left }));
    }
    Ok(Err(refusal.unwrap_or_default()))
}
