//! What holds for `next` whatever the steps observe, in any order, and however a run is resumed.

use std::collections::BTreeSet;

use devgate_formats::test_plan::Method;
use devgate_model::check::CheckRun;
use devgate_model::forge::CiStatus;
use devgate_model::ids::Commit;
use jiff::Timestamp;
use strum::VariantArray;

use super::chance::Chance;
use super::next;
use crate::fact::{FORMAT, Fact, Header, Record};
use crate::flow::Halt;
use crate::gates::{self, baseline};
use crate::job::Alignment;
use crate::output::Pushed;
use crate::run::Run;
use crate::step::*;
use crate::verdict::{End, Gate, Outcome, Reason, Status};

const SEEDS: u64 = 1_000;
const MOST_STEPS: usize = 600;
const MOST_RESUMPTIONS: usize = 3;

struct Story {
    chance: Chance,
    run: Run,
    finished: Vec<Step>,
    resumptions: usize,
}

#[test]
fn every_run_ends_and_publishes_only_what_passed() {
    let (mut ends, mut steps) = (BTreeSet::new(), Vec::new());
    for seed in 0..SEEDS {
        let mut story = Story::new(seed);
        let told = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| story.tell()));
        let timeline = story.run.timeline.iter().map(|span| span.step.to_string());
        ends.extend(told.unwrap_or_else(|_| panic!("seed {seed}: {:?}", Vec::from_iter(timeline))));
        for kind in story.finished.iter().map(std::mem::discriminant) {
            steps.extend((!steps.contains(&kind)).then_some(kind));
        }
    }
    // The properties would hold of runs that never get anywhere.
    let all = ["blocked", "failed", "no-change", "pass", "ready", "unverified"];
    assert_eq!(Vec::from_iter(ends), all);
    assert!(steps.len() >= 26, "only {} kinds of step were needed", steps.len());
}

impl Story {
    fn new(seed: u64) -> Self {
        let mut chance = Chance::new(seed);
        let header =
            Header { format: FORMAT, at: Timestamp::UNIX_EPOCH, opening: chance.opening() };
        Self { chance, run: Run::new(header), finished: Vec::new(), resumptions: 0 }
    }

    fn record(&mut self, fact: Fact) {
        self.run.apply(Record { at: Timestamp::UNIX_EPOCH, fact });
    }

    /// Returns the outcome of each end that the run came to.
    fn tell(&mut self) -> Vec<String> {
        let mut outcomes = Vec::new();
        for _ in 0..MOST_STEPS {
            match next(&self.run) {
                Err(Halt::Need(steps)) => self.advance(steps),
                Err(Halt::Stop(end)) => panic!("it stopped with no report: {end:?}"),
                Ok(end) => {
                    self.check_end(&end);
                    outcomes.push(end.outcome.to_string());
                    if self.run.is_check() || self.resumptions >= MOST_RESUMPTIONS {
                        return outcomes;
                    }
                    self.resume(Some(&end));
                }
            }
        }
        panic!("it does not end");
    }

    fn advance(&mut self, steps: Vec<Step>) {
        assert!(!steps.is_empty(), "it waits for nothing");
        for step in &steps {
            assert!(!self.finished.contains(step), "{step} is needed again");
            assert!(steps.len() == 1 || !moves_head(step), "{step} moves the head beside others");
            assert!(steps.len() == 1 || !step.needs_quiet(), "{step} is disturbed");
            self.check_start(step);
            self.record(Fact::Started(step.clone()));
        }
        match self.chance.rng.usize(..150) {
            0 => self.record(Fact::Halted(End::new(Outcome::Blocked, Reason::MaxTime, ""))),
            1 if !self.run.is_check() && self.resumptions < MOST_RESUMPTIONS => self.resume(None),
            _ => {
                let step = self.chance.pick(&steps);
                let done = self.chance.perform(&self.run, step.clone());
                self.record(Fact::Finished(done));
                self.finished.push(step);
            }
        }
    }

    fn resume(&mut self, ended: Option<&End>) {
        self.resumptions += 1;
        let gate = ended.and_then(End::gate);
        let fact = match (self.chance.rng.usize(..6), gate) {
            (0, _) if self.run.branch().is_some() => Fact::Moved(self.chance.commit(None)),
            (1, _) => Fact::Reloaded(self.chance.settings().into()),
            (2, Some(gate @ (Gate::Evaluate | Gate::Qa))) => {
                Fact::Overruled { gate, reason: String::new() }
            }
            (4, _) if ended.is_some() => {
                self.finished.retain(|step| !matches!(step, Step::Evaluate(_) | Step::Try(_)));
                let (id, text, under_way) = Default::default();
                Fact::Amended(crate::fact::Amended { id, text, under_way })
            }
            (3, _) => Fact::Continued,
            _ => Fact::Granted { gate, hint: None },
        };
        self.record(fact);
        if ended.is_some() {
            self.record(Fact::Reopened);
            // No job is among what may be looked at again.
            self.finished.retain(|step| {
                use Step::*;
                !matches!(
                    step,
                    Report(_)
                        | Ask(_)
                        | RunCheck(_)
                        | Recheck(_)
                        | RunFiles(_)
                        | PrePush(_)
                        | AwaitCi(_)
                )
            });
        }
    }

    fn check_start(&self, step: &Step) {
        let (run, head) = (&self.run, self.run.head());
        if matches!(step, Step::Merge(_) | Step::Declare(_) | Step::Rebuild(_) | Step::Push(_)) {
            assert!(!self.chance.refused.contains(head), "{step} passes over a refused commit");
        }
        match step {
            Step::Edit(Edit { job: EditJob::Fix { round, .. }, .. }) => {
                assert!(*round < 2 + 2 * self.resumptions, "{step} is one too many");
            }
            Step::Push(Push { at }) => {
                assert_eq!(at, head);
                let inspection = run.peek(&Inspect { at: at.clone() }).expect("nobody read it");
                assert!(inspection.leaks.is_empty(), "a secret is pushed");
                assert_ne!(run.peek(&PrePush { at: at.clone() }), Some(&Some(String::new())));
                for &gate in Gate::VARIANTS.iter().filter(|gate| **gate != Gate::Ci) {
                    let stands = gates::verdict(run, gate).is_ok_and(|verdict| !verdict.failed());
                    assert!(stands || run.opening.publish_failed, "pushed past {gate}");
                }
            }
            Step::OpenPr(OpenPr { at }) => assert!(is_published(run, at)),
            _ => {}
        }
    }

    fn check_end(&self, end: &End) {
        let (run, at) = (&self.run, self.run.head());
        if !end.outcome.is_success() {
            return;
        }
        for &gate in gates::of(run) {
            let status = gates::verdict(run, gate).map(|verdict| verdict.status);
            assert!(matches!(status, Ok(Status::Pass | Status::Skipped)), "{gate} is {status:?}");
        }
        if end.outcome == Outcome::Ready {
            assert!(is_published(run, at), "the head was not pushed");
            self.check_observations();
        }
    }

    /// Goes by what the steps saw on the head, and so does not take the gates' word.
    fn check_observations(&self) {
        let (run, at) = (&self.run, self.run.head());
        let tree = self.chance.tree(at);
        let failures = |run: &CheckRun| -> Vec<String> {
            let failures = run.tests.iter().flat_map(|tests| tests.failures());
            failures.map(|test| test.id.clone()).collect()
        };
        assert!(run.settings.checks.is_some(), "there were no checks");
        for (check, base) in baseline::runs(run).unwrap() {
            let (check, content) = (check.clone(), run.content().clone());
            assert_eq!(
                self.chance.tree(&content),
                self.chance.tree(at),
                "another content was checked"
            );
            let head =
                &run.peek(&RunCheck { check: check.clone(), at: content.clone() }).unwrap().run;
            let was_repeated =
                run.all::<Repeat>().any(|(it, _)| it.check == check && it.at == content);
            let is_old = !failures(head).is_empty() && failures(head) == failures(&base.run);
            assert!(head.exit.success() || is_old || was_repeated, "{} fails", check.name);
        }
        // The reviews of its parent stand for a commit that only adds tests.
        let added = gates::strength::added_tests(run).filter(|it| self.chance.tree(it.0) == tree);
        let tree = added.map_or(tree, |(_, parent)| self.chance.tree(parent));
        let is_aligned = |(step, report): (&Evaluate, &crate::job::EvaluationReport)| {
            step.tree == tree && report.status == Alignment::Aligned
        };
        assert!(run.all::<Evaluate>().any(is_aligned), "nobody found this content aligned");
        let lines = &run.brief().unwrap().test_plan;
        if lines.is_empty() || lines.iter().any(|line| line.method == Method::Manual) {
            assert!(run.all::<Try>().any(|(step, _)| step.tree == tree), "nobody tried it");
        }
        if run.pr().is_some() {
            let ci = run.peek(&AwaitCi { at: at.clone() }).map(|result| result.status);
            assert!(matches!(ci, Some(CiStatus::Passing | CiStatus::NoCi)), "CI is {ci:?}");
        }
    }
}

fn is_published(run: &Run, at: &Commit) -> bool {
    matches!(run.peek(&Push { at: at.clone() }), Some(Pushed::Done | Pushed::NoRemote))
}

fn moves_head(step: &Step) -> bool {
    match step {
        Step::Edit(edit) => !matches!(edit.job, EditJob::Part(_)),
        _ => matches!(step, Step::Begin(_) | Step::Merge(_) | Step::Declare(_) | Step::Rebuild(_)),
    }
}
