//! Tries mutants as plain edits, in runs of the check that nothing keeps warm.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use devgate_model::check::CheckRun;
use devgate_model::text::one_line;
use devgate_runners::Selection;

use crate::Stop;
use crate::ledger::{Fate, MutantId};
use crate::session::Session;
use crate::suite::{Outcome, Suite};

/// A run may take this many times as long as the longest before it, and this much more.
const SLOWDOWN: u32 = 3;
const SLACK: Duration = Duration::from_secs(3);

impl Session<'_> {
    /// With one mutant left, a single cold run of the suite says all that a warm one could.
    pub async fn try_last_mutant(&mut self) -> Result<(), Stop> {
        let open = self.ledger.borrow().open();
        if open.len() == 1 && !self.ledger.borrow().has_line_not_hit() {
            self.try_together(&open, &Selection::All).await?;
        }
        Ok(())
    }

    /// Each has passed all tests that reach it by itself, so they can share a run. That run finds
    /// what a warm runner hides: a cache, a shared fixture, or an edit that does not build.
    pub async fn confirm_warm_survivors(&mut self) -> Result<(), Stop> {
        loop {
            let ledger = self.ledger.get_mut();
            let batch =
                ledger.apart(ledger.open().into_iter().filter(|id| ledger.survived_warm(*id)));
            if batch.is_empty() {
                return Ok(());
            }
            let mut pending = vec![batch];
            while let Some(batch) = pending.pop() {
                let selection = self.enough_to_confirm(&batch);
                if !self.try_together(&batch, &selection).await? {
                    let (first, second) = batch.split_at(batch.len() / 2);
                    pending.extend([second.to_vec(), first.to_vec()]);
                }
            }
        }
    }

    /// The files of the tests that reach them, or the whole suite if more is needed and it fits.
    fn enough_to_confirm(&self, batch: &[MutantId]) -> Selection {
        let ledger = self.ledger.borrow();
        let entries = batch.iter().map(|id| ledger.entry(*id));
        let may_spread = entries.clone().any(|it| it.may_spread || it.test_files.is_empty());
        let files: Option<BTreeSet<String>> =
            entries.flat_map(|it| it.test_files.clone()).collect();
        let wants_all = may_spread && self.time_left() > 2 * self.suite_time();
        match files.filter(|files| !files.is_empty() && !wants_all) {
            Some(files) => Selection::Files(Vec::from_iter(files)),
            None => Selection::All,
        }
    }

    /// The near tests go first, since they kill most mutants at the least cost.
    pub async fn try_each_cold(&mut self, near: &Selection) -> Result<(), Stop> {
        let open = self.ledger.borrow().open();
        for id in open {
            if !self.ledger.borrow().is_open(id) {
                continue;
            }
            let is_near_enough = matches!(near, Selection::All);
            let outcome =
                if is_near_enough { Outcome::Passed } else { self.trial(&[id], near).await? };
            match outcome {
                Outcome::Passed => drop(self.try_together(&[id], &Selection::All).await?),
                failed => self.record(&[id], failed),
            }
        }
        Ok(())
    }

    /// Returns whether that decided them. A failure does not say which of several is at fault.
    async fn try_together(
        &mut self,
        batch: &[MutantId],
        selection: &Selection,
    ) -> Result<bool, Stop> {
        let outcome = self.trial(batch, selection).await?;
        let is_decided = outcome == Outcome::Passed || batch.len() == 1;
        if is_decided {
            self.record(batch, outcome);
        }
        Ok(is_decided)
    }

    fn record(&mut self, batch: &[MutantId], outcome: Outcome) {
        let ledger = self.ledger.get_mut();
        for &id in batch {
            match outcome {
                Outcome::Passed => ledger.confirm(id),
                Outcome::Failed => ledger.entry_mut(id).fate = Fate::Killed,
                // A script is not built, so its tests failed as they loaded it.
                Outcome::NotBuilt if ledger.plans[id.file].language.facts.style.has_no_build => {
                    ledger.entry_mut(id).fate = Fate::Killed
                }
                Outcome::NotBuilt => ledger.entry_mut(id).fate = Fate::Void,
            }
        }
    }

    /// A failure counts only once the same tests have passed without the edit.
    async fn trial(&mut self, batch: &[MutantId], selection: &Selection) -> Result<Outcome, Stop> {
        let ledger = self.ledger.get_mut();
        let edited = |file: usize| {
            let own = batch.iter().filter(|id| id.file == file).map(|id| ledger.mutant(*id));
            (file, ledger.plans[file].edited(own))
        };
        let texts = batch.iter().map(|id| edited(id.file)).collect();
        self.scratch.show(&texts)?;
        let failure = self.first_failure(selection, SLOWDOWN * self.longest_run + SLACK).await?;
        let Some((suite, run)) = failure else {
            log::debug!("strength: plain edits {batch:?}: Passed");
            return Ok(Outcome::Passed);
        };
        let outcome = suite.outcome(&run, selection);
        log::debug!("strength: plain edits {batch:?}: {outcome:?}");
        let failing: Option<BTreeSet<String>> =
            suite.new_failures(&run).iter().map(|test| test.file.clone()).collect();
        // One file vouches for a kill. The next kill is likely to need another, so then all do.
        match failing.and_then(|mut files| files.pop_first()) {
            Some(file) if outcome == Outcome::Failed && self.controlled.is_empty() => {
                self.control(&Selection::Files(vec![file])).await?;
            }
            _ => self.control(selection).await?,
        }
        Ok(outcome)
    }

    /// Sees that the unedited code passes under the terms that mutants get.
    pub async fn control(&mut self, selection: &Selection) -> Result<(), Stop> {
        let files =
            if let Selection::Files(files) = selection { Some(files.clone()) } else { None };
        if self.controlled.contains(&files) {
            return Ok(());
        }
        self.scratch.show(&BTreeMap::new())?;
        let Some((suite, run)) = self.first_failure(selection, Duration::MAX).await? else {
            self.controlled.push(files);
            return Ok(());
        };
        let culprit =
            suite.new_failures(&run).first().map_or(&suite.check.run, |test| &test.id).clone();
        Err(Stop::Skipped(format!(
            "`{}` fails as mutants are run: with no secret, private temporary files and only loopback",
            one_line(&culprit, 120)
        )))
    }
}

impl<'a> Session<'a> {
    async fn first_failure(
        &mut self,
        selection: &Selection,
        limit: Duration,
    ) -> Result<Option<(Suite<'a>, CheckRun)>, Stop> {
        for suite in self.suites_for(selection) {
            let run = self.run(&self.bench, suite, selection, limit).await?;
            if suite.outcome(&run, selection) != Outcome::Passed {
                return Ok(Some((suite, run)));
            }
            self.longest_run = self.longest_run.max(run.took);
        }
        Ok(None)
    }
}
