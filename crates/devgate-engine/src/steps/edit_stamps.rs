//! Keeps out of a job's commit what only its runs of the checks did to tracked files.

use devgate_core::gates::baseline;
use devgate_core::rewrite::Rewrite;
use devgate_core::run::Run;
use devgate_git::{EditedFile, Tree};
use devgate_lang::paths;
use devgate_model::ids::{Commit, TreeId};

use super::edit_ignored::newly_names;
use crate::Result;
use crate::engine::Engine;

pub fn rewritten(files: &[EditedFile]) -> Vec<Rewrite> {
    let rewrite = |it: &EditedFile| Rewrite::of(&it.path.to_string_lossy(), &it.before, &it.after);
    files.iter().map(rewrite).collect()
}

/// Puts those files back as they are in `start`, and returns their paths. `content` is the tree's
/// snapshot. A file that the request or the job's `message` or new code names is taken to be meant.
pub async fn undo(
    engine: &Engine,
    run: &Run,
    tree: &Tree,
    (start, content): (&Commit, &TreeId),
    message: &str,
) -> Result<Vec<String>> {
    let baseline = run.peek(&baseline::step(run));
    let runs = baseline.into_iter().flat_map(|baseline| &baseline.runs);
    let known: Vec<&Rewrite> = runs.flat_map(|checked| &checked.rewritten).collect();
    if known.is_empty() {
        return Ok(Vec::new());
    }
    let said = format!("{}\n{message}", run.opening.request.full_text());
    let changes = engine.repo.changes_to(start, content).await?;
    let mut repeats = Vec::new();
    for change in &changes {
        let (Some(old), path) = (&change.old, change.path()) else { continue };
        let after = change.new.as_ref().map(|new| new.bytes.as_slice()).unwrap_or_default();
        let rewrite = Rewrite::of(path, &old.bytes, after);
        if old.bytes != after
            && !said.contains(paths::file_name(path))
            && known.iter().any(|known| rewrite.repeats(known))
            && !changes.iter().any(|other| other.path() != path && newly_names(other, path))
        {
            repeats.push(rewrite);
        }
    }
    if start == run.base() && repeats.len() == changes.len() {
        // To format or regenerate may be the whole task. A stamp differs each time.
        repeats.retain(|rewrite| !known.iter().any(|known| rewrite.equals(known)));
    }
    let undone: Vec<String> = repeats.into_iter().map(|rewrite| rewrite.path).collect();
    tree.put_back(start, &undone).await?;
    Ok(undone)
}
