//! Finds the new files that git keeps out of a job's commit, though its code names them.

use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, SystemTime};

use devgate_core::gates::red_base::holds_whole;
use devgate_core::job;
use devgate_core::output::LeftOut;
use devgate_core::run::Run;
use devgate_core::step::Step;
use devgate_git::Tree;
use devgate_lang::paths::{self, Role};
use devgate_model::change::{FileChange, Version};
use devgate_model::ids::Commit;
use devgate_model::text::decode_lossy;

use crate::Result;
use crate::engine::Engine;

/// Files that a program writes for itself. Few commit them, so they get only a note.
const OUTPUT_ENDINGS: &[&str] =
    &["cache", "db", "lock", "log", "out", "pid", "sock", "sqlite", "sqlite3", "tmp"];

/// `expected` are patterns for what builds and checks leave.
pub async fn left_out(
    engine: &Engine,
    run: &Run,
    tree: &Tree,
    at: &Commit,
    expected: &[String],
) -> Result<Vec<LeftOut>> {
    let mut ignored = tree.ignored_files(expected).await?;
    ignored.retain(|path| !is_private(path) && is_an_edit(run, tree, path));
    if ignored.is_empty() {
        return Ok(Vec::new());
    }
    let changes = engine.changes(run, at).await?;
    let mut found = Vec::new();
    for path in &ignored {
        let mut naming = changes.iter().filter(|change| newly_names(change, path));
        found.extend(naming.next().map(|change| LeftOut {
            path: path.clone(),
            named_in: change.path().to_owned(),
            is_newly_named: !is_output(path),
        }));
    }
    ignored.retain(|path| !is_output(path) && !found.iter().any(|file| file.path == *path));
    // Old code that names a file means the tracked one of that name, which a build may have copied.
    let tracked = engine.repo.files(at, &[]).await?;
    let taken: HashSet<&str> = tracked.iter().map(|path| paths::file_name(path)).collect();
    ignored.retain(|path| !taken.contains(paths::file_name(path)));
    let file_names: Vec<&str> = ignored.iter().map(|path| paths::file_name(path)).collect();
    let mentions = engine.repo.mentions(at, &file_names).await?;
    for path in &ignored {
        let mut naming =
            mentions.iter().filter(|(file, name)| is_code(file) && name == paths::file_name(path));
        found.extend(naming.next().map(|(file, _)| LeftOut {
            path: path.clone(),
            named_in: file.clone(),
            is_newly_named: false,
        }));
    }
    Ok(found)
}

fn is_output(path: &str) -> bool {
    let ending = Path::new(path).extension().unwrap_or_default();
    OUTPUT_ENDINGS.iter().any(|output| ending == *output)
}

/// A template of such a file is meant for the commit.
fn is_private(path: &str) -> bool {
    let name = paths::file_name(path);
    name.starts_with(".env") && !regex::regex!("example|sample|template|dist").is_match(name)
}

/// Whether the change gives a file of code one more line that names `path`.
pub fn newly_names(change: &FileChange, path: &str) -> bool {
    is_code(change.path()) && naming(change.new.as_ref(), path) > naming(change.old.as_ref(), path)
}

/// The `test` job works in the same tree, and what it leaves there is nobody's edit.
fn is_an_edit(run: &Run, tree: &Tree, path: &str) -> bool {
    let written = tree.path().join(path).symlink_metadata().and_then(|found| found.modified());
    let Ok(written) = written else { return false };
    // A file's time comes from a coarser clock than the journal's.
    let written = written + Duration::from_millis(20);
    let mut jobs = run.timeline.iter().rev().filter(|span| {
        span.step.role() == Some(job::Role::Test) || matches!(span.step, Step::Edit(_))
    });
    let author =
        jobs.find(|span| SystemTime::try_from(span.started).is_ok_and(|start| start <= written));
    author.is_some_and(|span| matches!(span.step, Step::Edit(_)))
}

fn is_code(path: &str) -> bool {
    matches!(paths::role(path), Role::Code | Role::Test) && paths::file_name(path) != ".gitignore"
}

fn naming(version: Option<&Version>, path: &str) -> usize {
    let name = paths::name_in_code(path);
    let text = version.map(|version| decode_lossy(&version.bytes)).unwrap_or_default();
    text.lines().filter(|line| holds_whole(line, name)).count()
}
