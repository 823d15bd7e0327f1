//! The loop: start what `next` needs, record what finishes, and ask again.

use std::future::{Future, pending, poll_fn};
use std::task::Poll;
use std::time::Duration;

use devgate_core::fact::Fact;
use devgate_core::flow::Halt;
use devgate_core::outcome::{Liveness, Summary};
use devgate_core::pipeline::next;
use devgate_core::step::{Done, Step};
use devgate_core::verdict::{End, Outcome};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

use crate::engine::Engine;
use crate::event::Event;
use crate::pool::Use;
use crate::steps::{self, Stall};
use crate::{Error, Result, budget, clean, debug_log, files, notify};

const CANCEL_POLL: Duration = Duration::from_millis(100);
/// A write can land after its sender is dead, and must be seen before it is sent again.
const LATE_WRITE: Duration = Duration::from_secs(2);

type Attempt = std::result::Result<Done, Stall>;

struct Running<'a>(Vec<(Step, LocalBoxFuture<'a, Attempt>)>);

impl Running<'_> {
    fn first_to_end(&mut self) -> impl Future<Output = (Step, Attempt)> {
        poll_fn(|context| {
            for index in 0..self.0.len() {
                if let Poll::Ready(attempt) = self.0[index].1.poll_unpin(context) {
                    return Poll::Ready((self.0.remove(index).0, attempt));
                }
            }
            Poll::Pending
        })
    }

    fn keep(&mut self, engine: &Engine, wanted: impl Fn(&Step) -> bool) {
        for (step, _) in self.0.extract_if(.., |(step, _)| !wanted(step)) {
            engine.tell(Event::Dropped(&step));
        }
    }
}

impl Engine {
    /// Works until the run ends or cannot go on. What goes wrong is part of the summary.
    pub async fn drive(self) -> Summary {
        self.tell(Event::Opened);
        let before = self.run().last_record;
        let stopped = tokio::select! {
            biased;
            () = self.cancellation() => Ok(Some(interruption())),
            stopped = self.work() => stopped,
        };
        self.tell(Event::Closed);
        let pause = stopped.unwrap_or_else(|error| Some(as_end(&error)));
        let failure = self.leave(pause.clone()).await.err();
        let mut run = (*self.run()).clone();
        // If the journal could not take the pause, the user must hear of it all the same.
        run.paused = pause
            .filter(|pause| pause.outcome == Outcome::Error)
            .or(failure.as_ref().map(as_end))
            .or(run.paused);
        let summary = self.dir.summarise(&run, Liveness::Stopped);
        let names_logs = summary.findings.iter().any(|finding| finding.log.is_some());
        let _ = match !run.keeps_journal() {
            true if names_logs => files::write_whole(&self.dir.end_of_check(), ""),
            true => files::remove(self.dir.path()),
            false if failure.is_none() => self.dir.save_summary(&summary),
            false => Ok(()),
        };
        let (dir, session) = (self.dir.clone(), self.session.clone());
        // The command may well answer or resume the run, so the lock goes first.
        drop(self);
        if run.last_record != before {
            notify::send(&run, &summary, &dir, &session).await;
        }
        summary
    }

    /// Ends a wait, and puts on the branch whatever unfinished jobs have edited.
    pub async fn give_up(&self) -> Result<()> {
        self.record(Fact::Continued)?;
        self.align_branch().await?;
        self.salvage(true).await?;
        self.record(Fact::Paused(interruption()))?;
        self.sync()
    }

    async fn salvage(&self, hosted_too: bool) -> Result<()> {
        let Some(commit) = steps::salvage(self, &self.run(), hosted_too).await? else {
            return Ok(());
        };
        self.record(Fact::Salvaged(commit))?;
        self.move_branch().await
    }

    async fn cancellation(&self) {
        let asked = async {
            while !self.dir.cancellation().exists() {
                tokio::time::sleep(CANCEL_POLL).await;
            }
        };
        tokio::select! {
            () = self.session.interruption() => {}
            () = asked => {}
        }
    }

    /// `None` when the run has ended; else why it pauses.
    async fn work(&self) -> Result<Option<End>> {
        self.take_amendments()?;
        if log::log_enabled!(log::Level::Debug) {
            debug_log::mask(self.scrubber(&self.run()).await);
        }
        self.align_branch().await?;
        if self.may_have_write_in_flight() {
            tokio::time::sleep(LATE_WRITE).await;
        }
        let mut running = Running(Vec::new());
        let mut parked: Vec<Step> = Vec::new();
        let mut pause: Option<End> = None;
        loop {
            let Err(Halt::Need(mut needed)) = next(&self.run()) else { return Ok(None) };
            if let Some(outdated) = self.jobs_to_see_out(&running, &needed) {
                needed = outdated;
            }
            let is_reporting = matches!(needed[..], [Step::Report(_)]);
            // After an error only jobs are seen out, since they are paid for.
            running.keep(self, |step| {
                needed.contains(step) && (pause.is_none() || step.role().is_some())
            });
            for step in needed.into_iter().filter(|_| pause.is_none()) {
                if !parked.contains(&step) && running.0.iter().all(|(other, _)| *other != step) {
                    if self.run().number_of(&step).is_none() {
                        self.record(Fact::Started(step.clone()))?;
                    }
                    log::debug!("step starts: {step}");
                    self.tell(Event::Started(&step));
                    running
                        .0
                        .push((step.clone(), steps::perform(self, self.run(), step).boxed_local()));
                }
            }
            if running.0.is_empty() {
                let waiting = || End::new(Outcome::Waiting, "pending", "");
                return Ok(Some(pause.unwrap_or_else(waiting)));
            }
            // Work inside the run's own trees can be done again; what others see cannot.
            if running.0.iter().any(|(step, _)| steps::reaches_outside(step)) {
                self.sync()?;
            }
            let (step, attempt) = tokio::select! {
                biased;
                () = self.time_runs_out(is_reporting) => {
                    self.record(Fact::Halted(budget::out_of_time()))?;
                    continue;
                }
                ended = running.first_to_end() => ended,
                () = self.amendment_arrives() => {
                    self.take_amendments()?;
                    continue;
                }
            };
            log::debug!("step ends: {step}");
            match attempt {
                Ok(done) => self.finish(&step, done).await?,
                Err(stall) => {
                    self.tell(Event::Dropped(&step));
                    match stall {
                        Stall::Pending => parked.push(step),
                        Stall::OverBudget(end) => self.record(Fact::Halted(end))?,
                        Stall::Limited(end) => pause = pause.or(Some(end)),
                        Stall::Error(error) => pause = Some(as_end(&error)),
                    }
                }
            }
        }
    }

    /// A call that is cut off reports no cost, so under `--max-cost` no job is, needed or not.
    fn jobs_to_see_out(&self, running: &Running, needed: &[Step]) -> Option<Vec<Step>> {
        let run = self.run();
        budget::money_left(&run, &self.session.shared).filter(|_| run.halted.is_none())?;
        let jobs = running.0.iter().map(|(step, _)| step).filter(|step| step.role().is_some());
        jobs.clone().any(|job| !needed.contains(job)).then(|| jobs.cloned().collect())
    }

    /// Whether an earlier engine stopped while it was creating something on a forge or tracker.
    fn may_have_write_in_flight(&self) -> bool {
        let run = self.run();
        let Err(Halt::Need(needed)) = next(&run) else { return false };
        let has_forge = run.opening.remote.as_ref().is_some_and(|remote| remote.forge.is_some());
        needed.iter().filter(|step| run.number_of(step).is_some()).any(|step| match step {
            Step::FileIssue(_) => true,
            Step::OpenPr(_) | Step::AnswerReviews(_) | Step::Report(_) => has_forge,
            _ => false,
        })
    }

    async fn finish(&self, step: &Step, done: Done) -> Result<()> {
        let moves_head = done.head().is_some() || matches!(done, Done::Begin(..));
        if let Done::Edit(_, edited) = &done
            && !moves_head
        {
            self.keep_from_gc(&edited.commit).await?;
        }
        self.record(Fact::Finished(done))?;
        self.tell(Event::Finished(step));
        if moves_head {
            self.sync()?;
            self.move_branch().await?;
        }
        crate::docs::keep_current(self, step)
    }

    async fn time_runs_out(&self, is_reporting: bool) {
        let run = self.run();
        match budget::time_left(&run, &self.session.shared).filter(|_| !is_reporting) {
            Some(left) if left.is_zero() => {}
            Some(left) => tokio::time::sleep(left).await,
            None => pending().await,
        }
    }

    /// Waits for the last children, and keeps the trees only if a job has work in them.
    async fn leave(&self, pause: Option<End>) -> Result<()> {
        if let Some(slot) = self.leased_slot() {
            slot.await_children().await?;
            if pause.as_ref().is_some_and(|end| end.outcome == Outcome::Error) {
                slot.give_up_spare_room()?;
            }
            let run = self.run();
            let holds_edits = run.has_unfinished_job() && !clean::is_done(&run);
            // The tree keeps the edits either way, so a failure here loses nothing.
            if holds_edits {
                let _ = self.salvage(false).await;
            }
            if holds_edits || pause.as_ref().is_some_and(|end| end.outcome == Outcome::Waiting) {
                files::write_json(&self.dir.worktree_note(), &slot.tree_path(Use::Agent))?;
            } else {
                slot.free()?;
                files::remove(&self.dir.worktree_note())?;
            }
        }
        if let Some(pause) = pause {
            self.record(Fact::Paused(pause))?;
        }
        self.sync()
    }
}

fn interruption() -> End {
    End::new(Outcome::Interrupted, "interrupted", "The run was interrupted.")
}

fn as_end(error: &Error) -> End {
    End::new(Outcome::Error, "error", error.with_hint_text())
}
