//! The order of the experiment, and the runs of the tests that it is made of.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use devgate_lang::{LANGUAGES, paths};
use devgate_model::check::{Check, CheckRun, Exit, TestOutcome, TestResult};
use devgate_model::proof::TestProof;
use devgate_model::strength::{Measurement, Touch};
use devgate_runners::{Bench, Selection};

use crate::ledger::Ledger;
use crate::scratch::Scratch;
use crate::suite::{Suite, is_same_test};
use crate::sweep::Swept;
use crate::{Error, Stop, Subject};

/// The most that one process may allocate, in KiB.
const MEMORY_LIMIT: usize = 4 << 20;

pub struct Session<'a> {
    pub subject: &'a Subject<'a>,
    pub ledger: RefCell<Ledger>,
    pub scratch: Scratch,
    pub bench: Bench,
    /// The ids of the tests that warm runners have tried every open mutant on.
    pub done: BTreeSet<String>,
    /// The selections on which the unedited code is known to pass.
    pub controlled: Vec<Option<Vec<String>>>,
    /// The longest run so far that no mutant slowed down.
    pub longest_run: Duration,
    /// It leaves time to finish reach and to confirm survivors, however many mutants there are.
    pub last_warm_trial: Instant,
    deadline: Instant,
    touches: Vec<(String, Touch)>,
}

impl<'a> Session<'a> {
    pub fn open(
        bench: &Bench,
        subject: &'a Subject<'a>,
        ledger: Ledger,
        time: Duration,
    ) -> Result<Self, Error> {
        let scratch = Scratch::new(&bench.launcher, &ledger.tree, &ledger.plans)?;
        let mut launcher = bench.launcher.clone().isolated().allow(&scratch.folder);
        for (name, value) in LANGUAGES.iter().flat_map(|language| language.mutation.offline) {
            // A list of arguments is added to, and a flag replaced.
            let earlier = launcher.var(name).filter(|_| value.starts_with('-'));
            let earlier = earlier.map(|earlier| format!("{} ", earlier.display()));
            launcher = launcher.env(name, earlier.unwrap_or_default() + value);
        }
        let kept_back = time / 5 + 2 * subject.suites.iter().map(Suite::time).sum::<Duration>();
        Ok(Self {
            subject,
            ledger: RefCell::new(ledger),
            scratch,
            bench: Bench { launcher, ..bench.clone() },
            done: BTreeSet::new(),
            controlled: Vec::new(),
            longest_run: subject.suites.iter().map(Suite::time).max().unwrap_or_default(),
            last_warm_trial: Instant::now() + time - kept_back.min(time / 2),
            deadline: Instant::now() + time,
            touches: Vec::new(),
        })
    }

    pub async fn judge(&mut self) -> Result<(), Stop> {
        let near = self.near_tests();
        if self.ledger.borrow().has_probes() {
            let swept = self.sweep(&near).await?;
            self.ledger.get_mut().is_reach_final = matches!(near, Selection::All);
            self.find_touches(swept.as_ref()).await?;
            self.try_last_mutant().await?;
            if !matches!(near, Selection::All) && !self.ledger.borrow().is_settled() {
                self.sweep(&Selection::All).await?;
                self.ledger.get_mut().is_reach_final = true;
            }
        }
        self.confirm_warm_survivors().await?;
        self.try_each_cold(&near).await
    }

    pub fn finish(mut self) -> Measurement {
        let unloaded = self.head_results().find(|test| test.outcome == TestOutcome::NotLoaded);
        let ledger = self.ledger.get_mut();
        if let Some(test) = unloaded.filter(|_| ledger.hits.is_empty()) {
            return Measurement::Skipped(format!(
                "{} does not load, and no other test runs the change",
                test.id
            ));
        }
        if !ledger.blind.is_empty() {
            self.touches.clear();
        }
        ledger.log_fates();
        Measurement::Measured { strength: ledger.report(), touches: self.touches }
    }

    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    pub fn suite_time(&self) -> Duration {
        self.subject.suites.iter().map(Suite::time).sum()
    }

    pub fn head_results(&self) -> impl Iterator<Item = &'a TestResult> + use<'a> {
        self.subject.suites.iter().flat_map(Suite::results)
    }

    /// The head's results for a new or edited test: one for each of its cases.
    pub fn cases_of(&self, proof: &'a TestProof) -> impl Iterator<Item = &'a TestResult> + use<'a> {
        self.head_results().filter(move |test| {
            let case = test.id.strip_prefix(&proof.id);
            case.is_some_and(|case| case.is_empty() || case.starts_with(['[', '/', ' ', ':']))
        })
    }

    /// The files of the change's own tests, and of those that are named after a changed file.
    fn near_tests(&self) -> Selection {
        let changed: Vec<&str> = self.subject.changes.iter().map(|change| change.path()).collect();
        let is_near = |file: &str| {
            changed.iter().any(|path| {
                let (stem, folder) = (paths::stem(path), paths::folder(path));
                let is_source = paths::role(path) == paths::Role::Code && !stem.is_empty();
                *path == file
                    || paths::join(file, "") == folder
                    || is_source && paths::stem(file).contains(stem)
            })
        };
        let all: BTreeSet<Option<&str>> =
            self.head_results().map(|it| it.file.as_deref()).collect();
        let own = self.subject.proofs.iter().flat_map(|proof| self.cases_of(proof));
        let mut near: BTreeSet<&str> = own.filter_map(|test| test.file.as_deref()).collect();
        near.extend(all.iter().flatten().filter(|file| is_near(file)));
        let are_all_named = self.subject.suites.iter().all(|suite| suite.head.tests.is_some());
        if near.is_empty() || near.len() == all.len() && are_all_named {
            return Selection::All;
        }
        Selection::Files(near.into_iter().map(str::to_owned).collect())
    }

    /// A test is said to miss the change only if it does so when nothing has run before it, since
    /// a cache can answer in the code's place.
    async fn find_touches(&mut self, swept: Option<&Swept>) -> Result<(), Stop> {
        let Some(swept) = swept else { return Ok(()) };
        let mut touches = BTreeMap::new();
        let mut cases = Vec::new();
        for proof in self.subject.proofs.iter().filter(|proof| proof.counts) {
            let own: Vec<_> = self.cases_of(proof).collect();
            let ran = swept.ran.iter().filter(|ran| own.iter().any(|it| is_same_test(ran, it)));
            let touch = self.ledger.borrow().touch_by(ran.flat_map(|ran| &ran.hits));
            let Some(touch) = touch.filter(|_| !own.is_empty()) else { return Ok(()) };
            touches.insert(proof.id.clone(), touch);
            cases.extend(own.into_iter().filter(|it| it.outcome != TestOutcome::Skipped).cloned());
        }
        let suffices = |touch: &Touch| match self.subject.needed_touch {
            Touch::OldFunction => *touch == Touch::OldFunction,
            _ => *touch != Touch::Misses,
        };
        if !touches.is_empty() && !touches.values().any(suffices) {
            let Some(hits) = self.reach_of(&Selection::Tests(cases)).await? else { return Ok(()) };
            let Some(alone) = self.ledger.borrow().touch_by(hits.iter()) else { return Ok(()) };
            touches.values_mut().for_each(|touch| *touch = alone);
        }
        self.touches = touches.into_iter().collect();
        Ok(())
    }

    pub fn suites_for(&self, selection: &Selection) -> Vec<Suite<'a>> {
        self.subject.suites.iter().filter(|suite| suite.may_hold(selection)).copied().collect()
    }

    /// Runs one check on the tree as it is. It is ended at `limit`, or when the budget is spent.
    pub async fn run(
        &self,
        bench: &Bench,
        suite: Suite<'_>,
        selection: &Selection,
        limit: Duration,
    ) -> Result<CheckRun, Stop> {
        let left = self.time_left();
        if left.is_zero() {
            return Err(Stop::OutOfTime);
        }
        let run = format!("ulimit -d {MEMORY_LIMIT} 2>/dev/null; {}", suite.check.run);
        let check = Check { run, timeout: Some(limit.min(left)), ..suite.check.clone() };
        let run = bench.run_tests(&check, selection).await?;
        log::debug!("strength: {} ended with {} after {:.2?}", check.name, run.exit, run.took);
        if run.exit == Exit::TimedOut && left <= limit {
            return Err(Stop::OutOfTime);
        }
        Ok(run)
    }
}
