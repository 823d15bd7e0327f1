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
use devgate_lang::Language;
use devgate_lang::paths::{self, Role};
use devgate_model::change::Version;
use devgate_model::ids::Commit;
use devgate_model::text::decode_lossy;

use crate::Result;
use crate::engine::Engine;

/// Files that a program writes for itself. Nobody commits them, though the code names them.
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
    ignored.retain(|path| !is_output(path) && is_an_edit(run, tree, path));
    if ignored.is_empty() {
        return Ok(Vec::new());
    }
    let changes = engine.changes(run, at).await?;
    let mut found = Vec::new();
    for path in &ignored {
        let mut naming = changes.iter().filter(|change| {
            is_code(change.path())
                && names(change.new.as_ref(), path)
                && !names(change.old.as_ref(), path)
        });
        found.extend(naming.next().map(|change| LeftOut {
            path: path.clone(),
            named_in: change.path().to_owned(),
            is_newly_named: true,
        }));
    }
    ignored.retain(|path| !found.iter().any(|file| file.path == *path));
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
        || paths::file_name(path).starts_with(".env")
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

/// A module is named without its ending.
fn names(version: Option<&Version>, path: &str) -> bool {
    let name =
        if Language::of(path).is_some() { paths::stem(path) } else { paths::file_name(path) };
    version.is_some_and(|version| holds_whole(&decode_lossy(&version.bytes), name))
}
