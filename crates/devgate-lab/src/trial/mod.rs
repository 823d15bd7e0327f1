//! Runs one variant's tests until their results can be trusted: salvages what does not load,
//! finds the test that hangs or crashes, and repeats what fails.

mod rescue;

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use devgate_model::check::{CheckRun, Exit, TestResult};
use devgate_runners::Selection;

use crate::gap::{Gap, summary};
use crate::judge::observation::{FAILURES, HANGS, Observation, Seen, crash, needs};
use crate::judge::{Change, Plan, fails_to_build, has_passed, has_run, whole_output};
use crate::lab::limited;
use crate::salvage::Losses;
use crate::{Error, Lab, Suite, Variant};

/// Compilers report in phases and target by target, and a lost helper takes its callers next.
const SALVAGE_ROUNDS: usize = 8;

pub struct Trial<'t, 'a> {
    lab: &'t mut Lab<'a>,
    gap: &'t Gap<'t>,
    variant: Variant,
    /// The variant is shown only once something is to run on it.
    is_shown: bool,
    losses: Losses,
    /// The builds that have run on these files, by name, each with its output if it failed.
    built: BTreeMap<String, String>,
}

impl<'t, 'a> Trial<'t, 'a> {
    pub fn new(lab: &'t mut Lab<'a>, gap: &'t Gap<'t>, variant: Variant) -> Self {
        Self {
            lab,
            gap,
            variant,
            is_shown: false,
            losses: Losses::default(),
            built: BTreeMap::new(),
        }
    }

    /// Returns the variant that it replaces.
    pub fn start_again(&mut self, variant: Variant) -> Variant {
        self.is_shown = false;
        self.losses = Losses::default();
        self.built.clear();
        std::mem::replace(&mut self.variant, variant)
    }

    async fn run(
        &mut self,
        plan: &Plan<'_>,
        selection: &Selection,
        limit: Duration,
    ) -> Result<CheckRun, Error> {
        if !std::mem::replace(&mut self.is_shown, true) {
            self.lab.show(self.variant.clone()).await?;
        }
        for build in &plan.builds {
            if !self.built.contains_key(&build.name) {
                // The tests may well run without it, or with what it made before it failed.
                let run = self.lab.run(build, &Selection::All).await?;
                let output = if run.exit.success() { String::new() } else { whole_output(&run) };
                self.built.insert(build.name.clone(), output);
            }
        }
        self.lab.run_tests(&limited(&plan.check, limit), selection).await
    }

    fn build_errors(&self) -> String {
        self.built.values().map(String::as_str).collect()
    }

    pub async fn observe(&mut self, plan: &Plan<'_>) -> Result<Observation, Error> {
        let (mut run, mut can_narrow) = self.run_past_build(plan).await?;
        for _ in 0..SALVAGE_ROUNDS {
            let has_erased = self.salvage_build(&run, plan) || self.salvage(&run, plan);
            if !has_erased || plan.is_lost(&self.losses) {
                break;
            }
            (run, can_narrow) = self.run_past_build(plan).await?;
        }
        let mut observation =
            Observation::new(run, plan.reference, self.losses.clone(), self.build_errors());
        let hidden = observation.cut_off(plan, self.gap);
        if can_narrow || hidden.len() == 1 {
            self.isolate(plan, hidden, &mut observation).await?;
        }
        for _ in 1..FAILURES {
            let failed = observation.unconfirmed(plan, self.gap);
            if failed.is_empty() {
                break;
            }
            observation.add(self.run(plan, &Selection::Tests(failed), plan.limits.tests).await?);
        }
        Ok(observation)
    }

    /// A run that is out of time may have been building. A run of no test at all finishes that
    /// build, and shows whether the runner can be told which tests to run.
    async fn run_past_build(&mut self, plan: &Plan<'_>) -> Result<(CheckRun, bool), Error> {
        let run = self.run(plan, &plan.selection, plan.limits.tests).await?;
        let sample = plan.wanted.first().copied().or(plan.reference.first());
        let Some(sample) = sample.filter(|_| run.exit == Exit::TimedOut) else {
            return Ok((run, plan.check.junit.is_none()));
        };
        let name = "devgate_no_such_test".to_owned();
        let nothing =
            TestResult::new(name.clone(), sample.file.clone(), vec![name], sample.outcome);
        let idle = self.run(plan, &Selection::Tests(vec![nothing]), plan.patience()).await?;
        let is_narrowed = idle.exit != Exit::TimedOut
            && !idle.results().iter().any(has_run)
            && !fails_to_build(&idle, &whole_output(&idle));
        if !is_narrowed {
            Ok((idle, false))
        } else if plan.may_build && run.results().is_empty() {
            Ok((self.run(plan, &plan.selection, plan.limits.tests).await?, true))
        } else {
            Ok((run, true))
        }
    }

    /// Runs the tests that a crash or hang hid, in ever smaller groups, until each has a result.
    async fn isolate(
        &mut self,
        plan: &Plan<'_>,
        hidden: Vec<&TestResult>,
        observation: &mut Observation,
    ) -> Result<(), Error> {
        let mut groups = split(hidden);
        let mut spent = Duration::ZERO;
        // Tests that are left when this time is up are reported as not judged.
        let budget = Duration::from_secs(300) + plan.limits.tests * 4;
        while let Some(mut group) = groups.pop().filter(|_| spent < budget) {
            // No runner can be told to leave out one case of a test.
            observation.drop_decided(&mut group);
            if group.is_empty() {
                continue;
            }
            let selection = Selection::Tests(group.iter().copied().cloned().collect());
            let run = self.run(plan, &selection, plan.limits.tests).await?;
            spent += run.took;
            let cause =
                (run.exit == Exit::TimedOut).then_some(HANGS).or(crash(&run)).map(str::to_owned);
            let earlier = group.first().map_or(0, |test| observation.runs_of(test));
            observation.add(run);
            group.retain(|test| observation.runs_of(test) <= earlier);
            let Some(cause) = cause else { continue };
            match (&selection, &group[..]) {
                (Selection::Tests(asked), [test]) if asked.len() == 1 => {
                    if observation.add_cut_short(test, &cause) {
                        groups.push(group);
                    }
                }
                _ => groups.extend(split(group)),
            }
        }
        Ok(())
    }

    /// How a check that names no tests does, by its exit code. It has failed after `failures` runs.
    pub async fn observe_exit(
        &mut self,
        change: Change<'_>,
        suite: &Suite<'_>,
        failures: usize,
    ) -> Result<Seen, Error> {
        let plan = change.plan(suite, Selection::All, &[], Vec::new());
        if !suite.head.exit.success() {
            return Ok(Seen::Unclear("is not judged, since the check fails on head".into()));
        }
        let mut run = self.run(&plan, &Selection::All, plan.limits.tests).await?;
        if run.exit == Exit::TimedOut {
            run = self.run(&plan, &Selection::All, plan.patience()).await?;
        }
        if let Some(why) = &run.unprepared {
            return Ok(Seen::Unclear(format!("could not run: {why}")));
        }
        let output = self.build_errors() + &whole_output(&run);
        let lack = self.gap.missing_in_suite(&output).map(needs);
        let lack = lack.or_else(|| {
            fails_to_build(&run, &output).then(|| Seen::Lacks("does not build".into()))
        });
        if run.exit.success() && (lack.is_none() || self.build_errors().is_empty()) {
            return Ok(Seen::Passed);
        } else if let Some(lack) = lack {
            return Ok(lack);
        } else if run.exit.could_not_start() || !self.passes_on_base(suite, &plan).await? {
            return Ok(Seen::Unclear(
                "is not judged, since the check fails on the base too".into(),
            ));
        } else if run.exit == Exit::TimedOut {
            return Ok(Seen::Failed(HANGS.into()));
        }
        for _ in 1..failures {
            if self.run(&plan, &Selection::All, plan.limits.with_build).await?.exit.success() {
                return Ok(Seen::Flaky);
            }
        }
        Ok(Seen::Failed(summary(&run.output)))
    }

    /// A test that needs the ones before it would fail alone on any code, and so seem to be proof.
    pub async fn pass_alone_on_head(
        &mut self,
        plan: &Plan<'_>,
        tests: &[TestResult],
    ) -> Result<bool, Error> {
        let own = self.start_again(Variant::HEAD);
        let run = self.run(plan, &Selection::Tests(tests.to_vec()), plan.limits.tests).await?;
        self.start_again(own);
        let passed = run.results().iter().filter(|test| has_passed(test));
        let passed: HashSet<_> = passed.map(|test| &test.id).collect();
        Ok(tests.iter().all(|test| passed.contains(&test.id)))
    }

    async fn passes_on_base(&mut self, suite: &Suite<'_>, plan: &Plan<'_>) -> Result<bool, Error> {
        if let Some(base) = suite.base {
            return Ok(base.exit.success());
        }
        let own = self.start_again(Variant::BASE);
        let run = self.run(plan, &Selection::All, plan.limits.with_build).await?;
        self.start_again(own);
        Ok(run.exit.success())
    }
}

/// The groups to run, last first. Runners go in order, so the first test is the likeliest cause.
fn split(mut tests: Vec<&TestResult>) -> Vec<Vec<&TestResult>> {
    let mut rest = tests.split_off(tests.len().min(1));
    // A few tests are run together again; many are halved, in case the cause is among them.
    let half = if rest.len() > 8 { rest.split_off(rest.len() / 2) } else { Vec::new() };
    [half, rest, tests].into_iter().filter(|group| !group.is_empty()).collect()
}
