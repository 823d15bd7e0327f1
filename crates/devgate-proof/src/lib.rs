//! Runs new tests on old code, and old tests on new code.
//!
//! `mix` and `salvage` work out the files of a mixed tree, `trial` runs a check in it, and `judge`
//! decides what to run and what the runs mean.

mod cause;
mod filters;
mod identity;
mod judge;
mod mix;
mod salvage;
mod sources;
mod syntax;
mod tree;
mod trial;

use std::time::Duration;

use devgate_guard::{Analysis, Side, without_replay};
use devgate_model::change::FileChange;
use devgate_model::check::{Check, CheckRun, DEFAULT_TIMEOUT, TestOutcome, TestResult};
use devgate_model::finding::{Effect, GuardFinding, Rule};
use devgate_model::proof::{Experiment, TestProof};
use devgate_runners::Bench;

use crate::cause::Gap;
use crate::judge::candidates::Candidates;
use crate::judge::findings::{Evidence, checks_behind, settle};
use crate::judge::{Change, file_finding, labels, results};
use crate::sources::{Commit, Sources};
use crate::tree::Overlay;
use crate::trial::Trial;

/// Allowed to a mixed tree beyond the time of head's run, which may have had nothing to compile.
const TIME_TO_BUILD: Duration = Duration::from_secs(120);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot mix the two commits in the check tree: {0}")]
    Tree(#[from] std::io::Error),
    #[error(transparent)]
    Run(#[from] devgate_runners::Error),
}

/// A check and its runs on both commits.
pub struct Suite<'a> {
    pub check: &'a Check,
    pub base: Option<&'a CheckRun>,
    pub head: &'a CheckRun,
}

impl<'a> Suite<'a> {
    fn on_base(&self) -> &'a [TestResult] {
        self.base.map(results).unwrap_or_default()
    }

    fn on_head(&self) -> &'a [TestResult] {
        results(self.head)
    }

    fn has_ids(&self) -> bool {
        self.head.tests.is_some() || self.base.is_some_and(|base| base.tests.is_some())
    }

    /// The check, with a time limit near to what it needs: a test for a hang hangs on the old code.
    fn trial_check(&self) -> Check {
        // Head's run began when its log was made, so it took no longer than this.
        let at_most = self
            .head
            .log
            .metadata()
            .and_then(|log| log.created())
            .ok()
            .and_then(|at| at.elapsed().ok());
        let own = self.check.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let limit = at_most.map_or(own, |took| own.min(TIME_TO_BUILD + took * 3));
        Check { timeout: Some(limit), ..self.check.clone() }
    }
}

/// Labels the change's tests and settles the guard's findings. `suites` has every check, the fast
/// ones too. `bench.tree` must hold head, set up; its files are rewritten in place and put back,
/// and the caller cleans up what the runs leave there.
pub async fn experiment(
    bench: &Bench,
    changes: &[FileChange],
    analysis: &Analysis,
    suites: &[Suite<'_>],
) -> Result<Experiment, Error> {
    let sources = Sources::new(changes, &bench.tree);
    let change = Change { sources: &sources, analysis, suites };
    let blind: Vec<_> = suites.iter().filter(|s| s.check.is_test() && !s.has_ids()).collect();
    let notes = blind
        .iter()
        .map(|suite| not_replayed(&format!("`{}` gives no test ids", suite.check.name)));
    let checks: Vec<_> = suites.iter().map(|suite| suite.check).collect();
    let sighted: Vec<_> = suites.iter().filter(|suite| suite.has_ids()).collect();
    if sighted.is_empty() {
        let no_check = blind.is_empty().then(|| not_replayed("No check runs tests"));
        let findings =
            without_replay(analysis.findings.clone()).into_iter().chain(notes).chain(no_check);
        return Ok(Experiment { proofs: Vec::new(), findings: findings.collect() });
    }

    let mut evidence = Evidence { has_blind_check: !blind.is_empty(), ..Evidence::default() };
    let on_head: Vec<_> = sighted.iter().flat_map(|suite| suite.on_head()).collect();
    for suite in &sighted {
        evidence.dynamic.extend(judge::head::findings(change, suite, &on_head));
    }
    // The runs on head's code come first, while its build is warm.
    evidence.passed_as_before = run_as_before(bench, change, &checks).await?;
    replay(bench, change, &sighted, &mut evidence).await?;
    evidence.dynamic.extend(notes);

    let candidates: Vec<_> = sighted.iter().map(|suite| Candidates::of(change, suite)).collect();
    let mut proofs = prove(bench, change, &candidates).await?;
    let unseen = analysis.tests.iter().filter(|test| !candidates.iter().any(|c| c.covers(test)));
    let unseen: Vec<_> = unseen.map(labels::not_run).collect();
    evidence.new_tests_ran = unseen.is_empty();
    proofs.extend(unseen);
    Ok(Experiment { proofs, findings: settle(change, &checks, &evidence) })
}

/// Runs `check` on the base's code with head's test side, and puts head back.
pub async fn run_on_old_code(
    bench: &Bench,
    changes: &[FileChange],
    check: &Check,
) -> Result<CheckRun, Error> {
    let sources = Sources::new(changes, &bench.tree);
    let overlay = mix::red(&sources, red_manifests(&sources));
    let mut trial = Trial::new(bench, &sources, Commit::Head);
    trial.load(overlay).await?;
    trial.run_as_written(check).await
}

fn not_replayed(reason: &str) -> GuardFinding {
    let message =
        format!("{reason}, so the base's tests were not replayed and only static rules apply");
    file_finding(Rule::NotAnalysed, Effect::Note, "", message)
}

/// The checks behind `check-neutered` findings that head passes with the base's settings.
async fn run_as_before<'c>(
    bench: &Bench,
    change: Change<'_>,
    checks: &[&'c Check],
) -> Result<Vec<&'c Check>, Error> {
    let neutered = || blocking(change, Rule::CheckNeutered);
    let mut overlay = Overlay::new();
    mix::restore_settings(&mut overlay, change.sources, neutered());
    let is_behind = |check: &&&Check| neutered().any(|f| checks_behind(f, checks).contains(check));
    let due: Vec<_> = checks.iter().filter(is_behind).filter(|_| !overlay.is_empty()).collect();
    let mut trial = Trial::new(bench, change.sources, Commit::Head);
    trial.load(overlay).await?;
    let mut passed = Vec::new();
    for check in due {
        let run = trial.run_as_written(check).await?;
        passed.extend(run.exit.success().then_some(*check));
    }
    Ok(passed)
}

fn blocking(change: Change<'_>, rule: Rule) -> impl Iterator<Item = &GuardFinding> {
    change.analysis.findings.iter().filter(move |f| f.rule == rule && f.effect != Effect::Note)
}

async fn replay<'a>(
    bench: &Bench,
    change: Change<'_>,
    suites: &[&Suite<'a>],
    evidence: &mut Evidence<'a>,
) -> Result<(), Error> {
    let mut overlay = mix::replay(change.sources);
    let settings =
        blocking(change, Rule::RunnerNarrowed).chain(blocking(change, Rule::CheckNeutered));
    mix::restore_settings(&mut overlay, change.sources, settings);
    let gap = Gap::new(change.sources, change.analysis, Commit::Base);
    let restored: Vec<_> = overlay.keys().cloned().collect();
    let doctests =
        suites.iter().flat_map(|suite| suite.on_base()).filter(|it| change.is_doctest(it));
    let documented = doctests.filter_map(|test| test.file.as_deref()).collect();
    let examples = mix::restore_examples(&mut overlay, change.sources, documented);
    let plans: Vec<_> = suites
        .iter()
        .filter_map(|s| judge::replay::plan(change, s, &restored, &examples))
        .collect();
    let has_baseline = |suite: &&&Suite<'_>| {
        suite.on_base().iter().any(|test| test.outcome != TestOutcome::NotLoaded)
    };
    for suite in
        suites.iter().filter(|suite| !has_baseline(suite) && !change.analysis.only_adds_tests)
    {
        let reason = format!("`{}` has no results on the base", suite.check.name);
        evidence.dynamic.push(not_replayed(&reason));
    }
    let mut trial = Trial::new(bench, change.sources, Commit::Base);
    if !plans.is_empty() {
        trial.load(overlay).await?;
    }
    for plan in &plans {
        let observation = trial.observe(plan, &gap).await?;
        evidence.replayed.extend(judge::replay::outcomes(change, plan, &observation, &gap));
    }
    evidence.dynamic.extend(judge::replay::findings(change, &evidence.replayed));
    Ok(())
}

async fn prove(
    bench: &Bench,
    change: Change<'_>,
    suites: &[Candidates<'_>],
) -> Result<Vec<TestProof>, Error> {
    let sources = change.sources;
    let gap = Gap::new(sources, change.analysis, Commit::Head);
    let overlay = mix::red(sources, red_manifests(sources));
    let is_out_of_reach = mix::changes_installed_code(sources) && !changes_code(sources);
    let is_head = overlay.is_empty();
    let mut fallback = Some(mix::red(sources, Commit::Base)).filter(|other| *other != overlay);
    let mut trial = Trial::new(bench, sources, Commit::Head);
    let mut unloaded = Some(overlay);
    let mut proofs = Vec::new();
    for candidates in suites {
        let mut observation = None;
        if let Some(plan) = candidates.plan().filter(|_| !is_head) {
            if let Some(overlay) = unloaded.take() {
                trial.load(overlay).await?;
            }
            let mut seen = trial.observe(&plan, &gap).await?;
            // The base's code may not build with head's manifests.
            if let Some(overlay) = fallback.take_if(|_| seen.is_empty(&plan)) {
                trial.load(overlay).await?;
                seen = trial.observe(&plan, &gap).await?;
            }
            observation = Some(seen);
        }
        // Two checks may run the same test.
        let mut labels = labels::of(candidates, observation.as_ref(), &gap);
        labels.iter_mut().filter(|_| is_out_of_reach).for_each(labels::doubt_if_not_red);
        labels.retain(|label| !proofs.contains(label));
        proofs.extend(labels);
    }
    Ok(proofs)
}

/// Head's dependencies are the installed ones, unless they are all that the change is.
fn red_manifests(sources: &Sources<'_>) -> Commit {
    if changes_code(sources) { Commit::Head } else { Commit::Base }
}

fn changes_code(sources: &Sources<'_>) -> bool {
    let is_prose = |path: &str| cause::is_prose(path) && sources.side(path) == Side::Code;
    mix::red(sources, Commit::Head).keys().any(|path| !is_prose(path))
}
