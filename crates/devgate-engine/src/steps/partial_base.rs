//! The part of a check's run on the base that `check` needs after a clean head.

use std::collections::HashSet;

use devgate_core::gates::partial_base::{self, Doubted};
use devgate_core::output::Checked;
use devgate_core::run::Run;
use devgate_model::check::{Check, CheckRun, TestOutcome, TestResult, TestRun, witnesses};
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
    let Doubted { must_run, beside_new } = partial_base::in_doubt(run, listed, head);
    let sample = Vec::from_iter(witnesses(&beside_new).cloned());
    let mut results_of = async |tests: Vec<TestResult>| -> Result<_> {
        if tests.is_empty() {
            return Ok(Some(tests));
        }
        let seen = only(Selection::Tests(tests.clone())).await?.run.tests;
        let has_all = |seen: &TestRun| {
            let ids: HashSet<&String> = seen.results.iter().map(|test| &test.id).collect();
            seen.complete && tests.iter().all(|test| ids.contains(&test.id))
        };
        Ok(seen.filter(has_all).map(|seen| seen.results))
    };
    let mut seen = results_of([&must_run[..], &sample].concat()).await?;
    let is_sampled = |test: &TestResult| sample.iter().any(|it| it.id == test.id);
    let mut not_passed = seen.iter().flatten().filter(|test| test.outcome != TestOutcome::Passed);
    if sample.len() < beside_new.len() && not_passed.any(is_sampled) {
        seen = results_of([must_run, beside_new].concat()).await?;
    }
    let Some(seen) = seen else { return Ok(None) };
    let tests = Some(partial_base::completed(listed, head, seen));
    Ok(Some(Checked::new(CheckRun { tests, ..head.clone() })))
}
