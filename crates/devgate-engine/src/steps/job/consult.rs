//! Gets a valid report from any agent, through retries and usage limits.

use std::time::Duration;

use devgate_agents::Failure;
use devgate_core::settings::Worker;
use devgate_core::verdict::{End, Outcome, Reason};
use devgate_model::agent::AgentSpec;
use jiff::Timestamp;

use super::Job;
use crate::event::Event;
use crate::steps::{Stall, Stepped};
use crate::workspace::Workspace;
use crate::{Error, budget};

const BACK_OFF: [Duration; 3] =
    [Duration::from_millis(500), Duration::from_secs(2), Duration::from_secs(8)];
/// A reset time that is already past must not turn into a busy loop.
const SHORTEST_LIMIT_WAIT: Duration = Duration::from_secs(1);
const MOST_LIMIT_WAITS: usize = 5;

impl Job<'_> {
    pub(super) async fn ask(&self, workspace: &Workspace) -> Stepped<String> {
        let (engine, settings) = (self.engine, &self.run.settings);
        let mut worker =
            settings.workers.get(&self.role).cloned().ok_or_else(crate::preflight::no_agent)?;
        let mut prompt = self.prompt(workspace, &worker).await?;
        let (mut back_off, mut limits, mut asked_again, mut session) =
            (BACK_OFF.iter(), 0, false, None);
        loop {
            self.write_job_file(workspace, &prompt).await?;
            if worker.agent == AgentSpec::Host {
                return Err(Stall::Pending);
            }
            if let Some(until) =
                engine.session.shared.limited_until.get().filter(|until| *until > Timestamp::now())
            {
                self.wait_out(Some(until), "another job hit it").await?;
            }
            let attempt =
                self.attempt_within_budget(workspace, &worker, &prompt, session.take()).await?;
            let fault = match attempt.result {
                Ok(text) => match self.role.check_report(&text) {
                    Ok(()) => return Ok(text),
                    Err(invalid) => invalid.0,
                },
                Err(Failure::NoReport(why)) => why,
                Err(Failure::Transient(why)) => {
                    let pause = back_off.next().ok_or_else(|| {
                        self.failed(
                            &worker,
                            &format!("kept failing: {why}"),
                            "look at its log with `devgate logs`",
                        )
                    })?;
                    engine.tell(Event::Notice(&format!("{}: {why}; trying again", self.step)));
                    tokio::time::sleep(*pause).await;
                    continue;
                }
                Err(Failure::Limited { until, message }) => {
                    limits += 1;
                    match settings.fallback.clone().filter(|fallback| *fallback != worker.agent) {
                        Some(agent) => {
                            engine.tell(Event::Notice(&format!(
                                "{} hit its usage limit; {} takes over",
                                worker.agent.label(),
                                agent.label()
                            )));
                            worker = Worker { agent, model: None };
                        }
                        None => {
                            self.wait_out(until.filter(|_| limits <= MOST_LIMIT_WAITS), &message)
                                .await?
                        }
                    }
                    continue;
                }
                Err(Failure::TooLong(why)) if !asked_again => {
                    asked_again = true;
                    engine.tell(Event::Notice(&format!(
                        "{}: {why}; starting a new session",
                        self.step
                    )));
                    continue;
                }
                Err(Failure::TooLong(why)) => {
                    return Err(self.failed(
                        &worker,
                        &format!("ran out of context: {why}"),
                        "split the task, or use --strategy sequential",
                    ));
                }
                Err(Failure::OverBudget) => {
                    return Err(Stall::OverBudget(budget::out_of_money(&engine.run())));
                }
                Err(Failure::TimedOut) => {
                    let what =
                        format!("reached its time limit of {} s", settings.job_timeout.as_secs());
                    return Err(self.failed(&worker, &what, "its edits are kept; raise `agent.timeout` and resume with --reload, or just resume"));
                }
                Err(Failure::Fatal { message, hint }) => {
                    return Err(self.failed(&worker, &format!("failed: {message}"), &hint));
                }
            };
            if std::mem::replace(&mut asked_again, true) {
                return Err(self.failed(
                    &worker,
                    &format!("gave an invalid report twice: {fault}"),
                    "its edits are kept; see what it printed with `devgate logs`",
                ));
            }
            session = attempt.session;
            prompt = prompt.asking_again(&fault, session.is_some());
        }
    }

    async fn wait_out(&self, until: Option<Timestamp>, why: &str) -> Stepped<()> {
        let (engine, shared) = (self.engine, &self.engine.session.shared);
        let resets = until.map(|until| {
            until.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %T %Z").to_string()
        });
        let wait = until.map(|until| {
            until.duration_since(Timestamp::now()).try_into().unwrap_or(Duration::ZERO)
        });
        let fits = |wait: &Duration| {
            budget::time_left(&engine.run(), shared).is_none_or(|left| *wait < left)
        };
        shared.limited_until.set(shared.limited_until.get().max(until));
        let Some(wait) = wait.filter(fits) else {
            let when = resets.map_or("Its reset time is not known.".to_owned(), |at| {
                format!("It resets at {at}, later than --max-time allows.")
            });
            let message = format!("The agent is at its usage limit ({why}). {when}");
            return Err(Stall::Limited(End::new(Outcome::Waiting, Reason::UsageLimit, message)));
        };
        let notice =
            format!("usage limit: waiting until it resets at {}", resets.unwrap_or_default());
        engine.tell(Event::Notice(&notice));
        engine.tell(Event::Doing(self.step, &notice));
        tokio::time::sleep(wait.max(SHORTEST_LIMIT_WAIT)).await;
        Ok(())
    }

    fn failed(&self, worker: &Worker, what: &str, hint: &str) -> Stall {
        Error::new(
            format!("The {} agent of the {} job {what}", worker.agent.label(), self.role),
            hint,
        )
        .into()
    }
}
