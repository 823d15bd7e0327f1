//! Reads a commit: the guard's static findings, trailers and secrets.

use devgate_core::gates::declared;
use devgate_core::output::{Inspection, Leak, Trailer};
use devgate_core::run::Run;
use devgate_git::LogEntry;
use devgate_lang::Language;
use devgate_lang::paths::{Role, role};
use devgate_model::change::{FileChange, Version};
use devgate_model::ids::Commit;
use devgate_model::scrub::{Scrubber, Secret};

use crate::Result;
use crate::engine::Engine;

pub async fn inspect(engine: &Engine, run: &Run, at: &Commit) -> Result<Inspection> {
    let base = [run.base()];
    let (changes, tree, log) = tokio::try_join!(
        engine.changes(run, at),
        async { Ok(engine.repo.tree_of(at).await?) },
        async { Ok(engine.repo.log(at, &base).await?) },
    )?;
    let analysis = devgate_guard::analyse(&changes);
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

/// A push carries every commit, so a secret that a later one removes still counts.
async fn leaks(engine: &Engine, run: &Run, at: &Commit, net: &[FileChange]) -> Result<Vec<Leak>> {
    let scrubber = engine.scrubber(run).await;
    let local_base = run.opening.remote.is_none().then(|| run.base());
    let known: Vec<&Commit> =
        run.published_base().into_iter().chain(local_base).chain(run.pushes()).collect();
    let outgoing = engine.repo.log(at, &known).await?;
    let mut leaks = Vec::new();
    let mut found = |commit: &Commit, file: Option<&str>, Secret { kind, line }, still_there| {
        leaks.push(Leak {
            commit: commit.clone(),
            file: file.map(str::to_owned),
            line,
            kind,
            still_there,
        });
    };
    for LogEntry { commit, message } in &outgoing {
        scrubber
            .find_new("", None, message.as_bytes())
            .into_iter()
            .for_each(|secret| found(commit, None, secret, false));
    }
    let commits: Vec<&Commit> = outgoing.iter().map(|entry| &entry.commit).collect();
    let mut at_head = None;
    for brought in engine.repo.changes_by_commit(&commits).await? {
        for change in &brought.changes {
            for secret in secrets(scrubber, change) {
                let still_there = *at_head.get_or_insert_with(|| {
                    net.iter().any(|now| !secrets(scrubber, now).is_empty())
                });
                let file = scrubber.scrub(change.path());
                found(&brought.commit, Some(file.as_str()), secret, still_there);
            }
        }
    }
    Ok(leaks)
}

fn secrets(scrubber: &Scrubber, change: &FileChange) -> Vec<Secret> {
    let old = change.old.as_ref().map(|old| old.bytes.as_slice());
    let old_name = change.old.as_ref().map(|old| old.path.as_bytes());
    let in_name = |new: &Version| scrubber.find_new("", old_name, new.path.as_bytes());
    let in_file = |new: &Version| scrubber.find_new(&new.path, old, &new.bytes);
    change.new.iter().flat_map(|new| [in_name(new), in_file(new)].concat()).collect()
}
