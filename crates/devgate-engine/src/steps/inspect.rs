//! Reads a commit: the guard's static findings, trailers and secrets.

use devgate_core::gates::declared;
use devgate_core::output::{Inspection, Trailer};
use devgate_core::run::Run;
use devgate_git::LogEntry;
use devgate_lang::Language;
use devgate_lang::paths::{Role, role};
use devgate_model::change::FileChange;
use devgate_model::ids::Commit;

use super::leaks::leaks;
use super::removals;
use crate::Result;
use crate::engine::Engine;

pub async fn inspect(engine: &Engine, run: &Run, at: &Commit) -> Result<Inspection> {
    let base = [run.base()];
    let (changes, tree, log) = tokio::try_join!(
        engine.changes(run, at),
        async { Ok(engine.repo.tree_of(at).await?) },
        async { Ok(engine.repo.log(at, &base).await?) },
    )?;
    let mut analysis = devgate_guard::analyse(&changes);
    removals::add_uses(engine, at, &changes, &mut analysis.findings).await?;
    let (leaks, wants_proof) = match run.is_check() {
        true => (Vec::new(), false),
        false => {
            tokio::try_join!(leaks(engine, run, at, &changes), wants_proof(engine, run, &changes))?
        }
    };
    Ok(Inspection {
        tree,
        files: changes.iter().map(|change| change.path().to_owned()).collect(),
        findings: analysis.findings,
        touched_tests: analysis.tests.into_iter().map(|test| (test.file, test.path)).collect(),
        only_adds_tests: analysis.only_adds_tests,
        wants_proof,
        subjects: log
            .iter()
            .filter_map(|entry| entry.message.lines().next())
            .map(Into::into)
            .collect(),
        trailers: log.iter().flat_map(trailers).collect(),
        leaks,
    })
}

/// Whether source changed in a language that the base has tests in.
async fn wants_proof(engine: &Engine, run: &Run, changes: &[FileChange]) -> Result<bool> {
    let mut changed: Vec<_> = changes.iter().filter_map(devgate_guard::changes_source).collect();
    changed.sort_by_key(|language| language.name);
    changed.dedup();
    if changed.is_empty() {
        return Ok(false);
    }
    let files = engine.repo.files(run.base(), &[]).await?;
    let is_in_changed = |path: &&String| Language::of(path).is_some_and(|it| changed.contains(&it));
    if files.iter().filter(is_in_changed).any(|path| role(path) == Role::Test) {
        return Ok(true);
    }
    for Language { facts, .. } in changed {
        let marks: Vec<_> = facts.style.inline_tests.iter().map(String::as_str).collect();
        let globs: Vec<_> = facts.extensions.iter().map(|ending| format!("*.{ending}")).collect();
        let globs: Vec<_> = globs.iter().map(String::as_str).collect();
        if !marks.is_empty()
            && !engine.repo.files_holding(run.base(), &marks, &globs).await?.is_empty()
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn trailers(entry: &LogEntry) -> impl Iterator<Item = Trailer> {
    let values = entry.message.lines().skip(1).filter_map(declared::trailer_in);
    values.map(|value| Trailer { commit: entry.commit.clone(), value: value.to_owned() })
}
