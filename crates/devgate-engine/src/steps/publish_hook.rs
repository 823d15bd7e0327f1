//! The repository's `pre-push` hook, and whether an edit could mend its refusal.

use devgate_core::run::Run;
use devgate_model::ids::{Branch, Commit};
use devgate_model::text::clip;

use super::publish::branch;
use crate::engine::Engine;
use crate::pool::Use;
use crate::{Error, Result, sandbox};

const HOOK_OUTPUT: usize = 8_000;
/// Each trial runs the whole hook, and a log of failing tests is full of words with a slash.
const NAMES_TRIED: usize = 2;

/// The hook's output if it refuses the change. One that refuses the branch's name is an error.
pub async fn pre_push(engine: &Engine, run: &Run, at: &Commit) -> Result<Option<String>> {
    if !engine.repo.may_have_pre_push_hook().await? {
        return Ok(None);
    }
    let branch = branch(run)?;
    let Some(output) = refusal(engine, run, at, branch).await? else { return Ok(None) };
    // A hint is the user's word that an edit can mend it. A name that was pushed has been accepted.
    if run.hint.is_some() || run.pushes().next().is_some() {
        return Ok(Some(output));
    }
    let id = &run.opening.id;
    for name in names_suggested(&output, branch) {
        if refusal(engine, run, at, &name).await?.is_none() {
            return Err(Error::new(
                format!("the pre-push hook refuses the branch name {branch}:\n{}", output.trim()),
                format!("it accepts {name}: run `devgate resume {id} --branch {name}`"),
            ));
        }
    }
    let lowercase = output.to_lowercase();
    let may_be_name = output.trim().is_empty()
        || output.contains(branch.as_str())
        || ["branch", "refs/heads"].iter().any(|word| lowercase.contains(word));
    if may_be_name && refusal(engine, run, run.base(), branch).await?.as_ref() == Some(&output) {
        return Err(Error::new(
            format!(
                "the pre-push hook refuses {branch}, even with no change on it:\n{}",
                output.trim()
            ),
            format!(
                "rename it with `devgate resume {id} --branch NAME`; if an edit can mend this, say how with `--retry --hint TEXT`"
            ),
        ));
    }
    Ok(Some(output))
}

async fn refusal(engine: &Engine, run: &Run, at: &Commit, name: &Branch) -> Result<Option<String>> {
    let Some(remote) = &run.opening.remote else { return Ok(None) };
    let mut workspace = engine.enter(run, Use::Check).await?;
    workspace.prepare(engine, run, at).await?;
    workspace.mark_dirty()?;
    let (launcher, _services) = workspace.launcher_with_services(engine, run).await?;
    let (refs, log) = ((at, run.pushes().next_back(), name), engine.logs()?.join("hooks.log"));
    let Some(output) = workspace.tree.try_push(&launcher, &remote.push, refs, log).await? else {
        return Ok(None);
    };
    let explained = sandbox::explain(&run.settings, &clip(&output, HOOK_OUTPUT));
    Ok(Some(engine.masked(run, &explained).await))
}

/// The branch under each prefix that the hook shows as a pattern, such as `dev/` or `dev/<topic>`.
fn names_suggested(output: &str, branch: &Branch) -> Vec<Branch> {
    let topic = branch.as_str().rsplit('/').next().unwrap_or_default();
    let words = output.split(|c: char| !c.is_alphanumeric() && !"/-_".contains(c));
    let prefixes = words.map(|word| word.trim_start_matches("refs/heads/"));
    let names =
        prefixes.filter(|word| word.ends_with('/')).map(|it| format!("{it}{topic}").parse());
    names.flatten().filter(|name| name != branch).take(NAMES_TRIED).collect()
}
