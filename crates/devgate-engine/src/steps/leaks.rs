//! Looks for credentials in the commits that a push would carry.

use devgate_core::output::Leak;
use devgate_core::run::Run;
use devgate_git::{CommitChanges, LogEntry};
use devgate_model::change::{FileChange, Version};
use devgate_model::ids::Commit;
use devgate_model::scrub::{Scrubber, Secret};

use crate::Result;
use crate::engine::Engine;

/// A push carries every commit, so a secret that a later one removes still counts. `net` is the
/// change from the base to `at`.
pub async fn leaks(
    engine: &Engine,
    run: &Run,
    at: &Commit,
    net: &[FileChange],
) -> Result<Vec<Leak>> {
    let local_base = run.opening.remote.is_none().then(|| run.base());
    let known: Vec<&Commit> =
        run.published_base().into_iter().chain(local_base).chain(run.pushes()).collect();
    let log = engine.repo.log(at, &known).await?;
    let commits: Vec<&Commit> = log.iter().map(|entry| &entry.commit).collect();
    let brought = engine.repo.changes_by_commit(&commits).await?;
    if find(engine.wary_scrubber(run).await, &log, &brought, net).is_empty() {
        return Ok(Vec::new());
    }
    Ok(find(engine.scrubber(run).await, &log, &brought, net))
}

fn find(
    scrubber: &Scrubber,
    log: &[LogEntry],
    brought: &[CommitChanges],
    net: &[FileChange],
) -> Vec<Leak> {
    let mut leaks = Vec::new();
    for LogEntry { commit, message } in log {
        for Secret { kind, line } in scrubber.find_new("", None, message.as_bytes()) {
            leaks.push(Leak { commit: commit.clone(), file: None, line, kind, still_there: false });
        }
    }
    let mut at_head = None;
    for CommitChanges { commit, changes } in brought {
        for change in changes {
            for Secret { kind, line } in secrets(scrubber, change) {
                let still_there = *at_head.get_or_insert_with(|| {
                    net.iter().any(|now| !secrets(scrubber, now).is_empty())
                });
                let file = Some(scrubber.scrub(change.path()).to_string());
                leaks.push(Leak { commit: commit.clone(), file, line, kind, still_there });
            }
        }
    }
    leaks
}

fn secrets(scrubber: &Scrubber, change: &FileChange) -> Vec<Secret> {
    let Some(Version { path, bytes, .. }) = &change.new else { return Vec::new() };
    let old = change.old.as_ref();
    let in_name = scrubber.find_new("", old.map(|old| old.path.as_bytes()), path.as_bytes());
    [in_name, scrubber.find_new(path, old.map(|old| old.bytes.as_slice()), bytes)].concat()
}
