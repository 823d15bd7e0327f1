//! The part of a check's run on the base that `check` needs after a clean head.

use std::collections::HashSet;

use devgate_core::gates::partial_base;
use devgate_core::output::Checked;
use devgate_core::run::Run;
use devgate_model::check::{Check, CheckRun, TestOutcome, TestRun};
use devgate_runners::Selection;

use super::checks::{How, run_in};
use crate::Result;
use crate::engine::Engine;
use crate::workspace::Workspace;

/// `None` when only a whole run will do. A test that passes on the head and whose code is unchanged
/// is not run, and counts as passing on the base: that can only hold more against the change.
pub async fn run_partly(
    engine: &Engine,
    run: &Run,
    workspace: &mut Workspace,
    check: &Check,
) -> Result<Option<Checked>> {
    let Some(head) = partial_base::clean_head(run, check) else { return Ok(None) };
    if head.tests.is_none() {
        return Ok(Some(Checked::new(head.clone())));
    }
    let mut only = async |selection| {
        run_in(engine, run, workspace, check, run.base(), &How::Only(selection)).await
    };
    let listing = only(Selection::Listing).await?;
    let Some(listed) = listing.run.tests.as_ref().filter(|tests| tests.complete) else {
        return Ok(None);
    };
    if listed.results.iter().any(|test| test.outcome == TestOutcome::NotLoaded) {
        return Ok(None);
    }
    // A runner that cannot list has run them all.
    if listed.ran_any() {
        return Ok(Some(listing));
    }
    let doubted = partial_base::in_doubt(run, listed, head);
    let mut seen = Vec::new();
    if !doubted.is_empty() {
        match only(Selection::Tests(doubted.clone())).await?.run.tests {
            Some(TestRun { complete: true, results }) => seen = results,
            _ => return Ok(None),
        }
    }
    let seen_ids: HashSet<&String> = seen.iter().map(|test| &test.id).collect();
    if doubted.iter().any(|test| !seen_ids.contains(&test.id)) {
        return Ok(None);
    }
    let mut results = listed.results.clone();
    results.retain(|test| !seen_ids.contains(&test.id));
    results.iter_mut().for_each(|test| test.outcome = TestOutcome::Passed);
    results.extend(seen);
    Ok(Some(Checked::new(CheckRun {
        tests: Some(TestRun { complete: true, results }),
        ..head.clone()
    })))
}
