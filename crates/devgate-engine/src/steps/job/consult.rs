//! Gets a valid report for a job, from any agent: retries, usage limits and the budget live here.

use std::time::{Duration, Instant};

use devgate_agents::{Access, Attempt, Call, Failure};
use devgate_core::fact::{Fact, Spending};
use devgate_core::job::{JobFile, JobLine, Role, parse_report};
use devgate_core::prompt::{self, Prompt, Surroundings};
use devgate_core::run::Run;
use devgate_core::settings::Worker;
use devgate_core::step::Step;
use devgate_core::verdict::{End, Outcome, Reason};
use devgate_model::agent::AgentSpec;
use devgate_model::ids::Commit;
use jiff::Timestamp;
use serde::de::DeserializeOwned;

use super::{Stall, Stepped};
use crate::engine::Engine;
use crate::event::Event;
use crate::workspace::Workspace;
use crate::{Error, Result, budget, files};

const BACK_OFF: [Duration; 3] =
    [Duration::from_millis(500), Duration::from_secs(2), Duration::from_secs(8)];
/// A reset time that is already past must not turn into a busy loop.
const SHORTEST_LIMIT_WAIT: Duration = Duration::from_secs(1);
const MOST_LIMIT_WAITS: usize = 5;

pub struct Job<'a> {
    engine: &'a Engine,
    run: &'a Run,
    step: &'a Step,
    role: Role,
    number: usize,
    /// An earlier engine started this job, and the tree still holds what came of it.
    is_resumed: bool,
}

impl<'a> Job<'a> {
    /// Brings the tree to `at`, unless it holds this job's unfinished work.
    pub async fn start(
        engine: &'a Engine,
        run: &'a Run,
        step: &'a Step,
        workspace: &mut Workspace,
        at: &Commit,
    ) -> Result<Self> {
        let (Some(role), Some(number)) = (step.role(), run.number_of(step)) else {
            return Err(Error::plain(format!("{step} is not a started job")));
        };
        let mut is_resumed = workspace.holds_job(run, number);
        if !is_resumed {
            let mut carried = None;
            if matches!(step, Step::Edit(_)) {
                carried = super::commit::carry_over(engine, run, workspace, number, at).await?;
                if carried.is_none() {
                    // Without its edits, a saved report would be a false account.
                    files::remove(&engine.dir.report_file(number))?;
                }
            }
            is_resumed = carried.is_some();
            let at = carried.as_ref().unwrap_or(at);
            match access(role) {
                Access::Read => workspace.fill(run, at).await?,
                // If the change broke `setup`, the agent is there to mend it.
                Access::Edit | Access::Run => drop(workspace.prepare(engine, run, at).await?),
            }
            workspace.give_to_job(run, number)?;
        }
        Ok(Self { engine, run, step, role, number, is_resumed })
    }

    pub async fn report<R: DeserializeOwned>(&self, workspace: &Workspace) -> Stepped<R> {
        let saved = self.engine.dir.report_file(self.number);
        let text = match std::fs::read_to_string(&saved) {
            Ok(text) if self.role.check_report(&text).is_ok() => text,
            _ => self.ask(workspace).await?,
        };
        // Agents name files by their full paths, which mean nothing in a test plan or a commit.
        let text = match self.role {
            Role::Test => text,
            _ => text.replace(&format!("{}/", workspace.path().display()), ""),
        };
        Ok(parse_report(&text).map_err(Error::plain)?)
    }

    async fn ask(&self, workspace: &Workspace) -> Stepped<String> {
        let (engine, settings) = (self.engine, &self.run.settings);
        let mut worker =
            settings.workers.get(&self.role).cloned().ok_or_else(crate::preflight::no_agent)?;
        let mut prompt = self.prompt(workspace, &worker).await?;
        let (mut back_off, mut limits, mut asked_again, mut session) =
            (BACK_OFF.iter(), 0, false, None);
        loop {
            self.write_job_file(workspace, &prompt)?;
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

    async fn prompt(&self, workspace: &Workspace, worker: &Worker) -> Result<Prompt> {
        let (engine, run) = (self.engine, self.run);
        if self.role == Role::Test {
            fs_err::create_dir_all(engine.dir.scripts())?;
        }
        let is_host = worker.agent == AgentSpec::Host;
        // A host's shell has none of the variables that point tools at this tree.
        let environment = devgate_runners::environment(workspace.path(), &run.opening.checkout);
        let exports = environment
            .iter()
            .filter(|_| is_host && access(self.role) != Access::Read)
            .map(|(name, value)| {
                format!(
                    "export {}={}\n",
                    name.display(),
                    shlex::try_quote(&value.to_string_lossy()).unwrap_or_default()
                )
            });
        let (exports, exports_file): (String, _) =
            (exports.collect(), engine.dir.job_file(self.number).with_file_name("env.sh"));
        if !exports.is_empty() {
            files::write_whole(&exports_file, &exports)?;
        }
        let surroundings = Surroundings {
            changes: &engine.changes(run, run.head()).await?,
            scripts: &engine.dir.scripts(),
            knowledge_index: &match self.role {
                Role::Plan => super::knowledge::offer(engine, run).await?,
                _ => String::new(),
            },
            is_resumed: self.is_resumed && !is_host,
            host: is_host.then(|| {
                (workspace.path(), Some(exports_file.as_path()).filter(|_| !exports.is_empty()))
            }),
        };
        Ok(prompt::render(run, self.step, &surroundings)?)
    }

    fn write_job_file(&self, workspace: &Workspace, prompt: &Prompt) -> Result<()> {
        let lines = self.run.brief().iter().flat_map(|brief| &brief.test_plan).collect::<Vec<_>>();
        let job = JobFile {
            id: self.run.id_of(self.number),
            role: self.role,
            operation: self.step.operation(),
            workdir: workspace.path().to_owned(),
            prompt: prompt.whole(),
            schema: self.role.schema(),
            test_plan: lines
                .iter()
                .map(|line| JobLine {
                    id: line.id,
                    method: line.method,
                    scenario: line.scenario.clone(),
                })
                .collect(),
        };
        let file = self.engine.dir.job_file(self.number);
        // A host's model reads text far better than one long JSON string.
        let readable = format!("{}\n# Schema of the report\n{}\n", job.prompt, job.schema);
        if self.run.is_hosted(self.role) {
            files::write_whole(&file.with_file_name("prompt.md"), readable)?;
        }
        files::write_whole(&file, serde_json::to_vec_pretty(&job)?)
    }

    /// Jobs that run side by side split what is left, so that together they cannot overspend.
    /// One whose share was too small tries again alone, with the rest.
    async fn attempt_within_budget(
        &self,
        workspace: &Workspace,
        worker: &Worker,
        prompt: &Prompt,
        session: Option<String>,
    ) -> Stepped<Attempt> {
        let engine = self.engine;
        let left = || budget::money_left(&engine.run(), &engine.session.shared);
        let sharing = engine.purse.read().await;
        let jobs = left().map_or(1, |_| budget::jobs_at_once(&engine.run()));
        let share = left().map(|left| left / jobs as f64);
        let attempt = self.attempt(workspace, worker, prompt, session, share).await?;
        drop(sharing);
        if jobs == 1 || attempt.result != Err(Failure::OverBudget) {
            return Ok(attempt);
        }
        let _alone = engine.purse.write().await;
        self.attempt(workspace, worker, prompt, None, left()).await
    }

    async fn attempt(
        &self,
        workspace: &Workspace,
        worker: &Worker,
        prompt: &Prompt,
        session: Option<String>,
        max_cost: Option<f64>,
    ) -> Stepped<Attempt> {
        let (engine, shared) = (self.engine, &self.engine.session.shared);
        if max_cost.is_some_and(|left| left <= 0.0) {
            return Err(Stall::OverBudget(budget::out_of_money(&engine.run())));
        }
        let job_file = engine.dir.job_file(self.number);
        let scratch = job_file.with_file_name("scratch");
        fs_err::create_dir_all(&scratch)?;
        let mut launcher = workspace.launcher(engine, self.run).await?.allow(&scratch);
        if self.role == Role::Test {
            launcher = launcher.allow(engine.dir.scripts());
        }
        let started = Instant::now();
        let call = Call {
            launcher,
            job_file: &job_file,
            workdir: workspace.path(),
            scratch: &scratch,
            system: prompt.system,
            prompt: &prompt.text,
            schema: &self.role.schema(),
            access: access(self.role),
            model: worker.model.as_deref(),
            resume: session.as_deref(),
            max_cost,
            timeout: self.run.settings.job_timeout,
            log: engine.new_log(&self.role.to_string())?,
            on_action: &|action| engine.tell(Event::Doing(self.step, action)),
        };
        let agent = devgate_agents::open(&worker.agent)?;
        engine.record(Fact::Called)?;
        let attempt = agent.run(call).await;
        shared.spent.set(shared.spent.get() + attempt.usage.cost_usd.unwrap_or_default());
        if let Ok(text) = &attempt.result
            && self.role.check_report(text).is_ok()
        {
            // Before the record, so that a kill right after it does not pay for the job again.
            files::write_whole(&engine.dir.report_file(self.number), text)?;
        }
        engine.record(Fact::Spent(Spending {
            job: self.number,
            role: self.role,
            agent: worker.agent.label().to_owned(),
            model: attempt.model.clone().or(worker.model.clone()),
            usage: attempt.usage,
            took: started.elapsed(),
        }))?;
        Ok(attempt)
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

fn access(role: Role) -> Access {
    match role {
        Role::Plan | Role::Evaluate => Access::Read,
        Role::Test => Access::Run,
        Role::Code | Role::Simplify | Role::Scrutinize | Role::Knowledge => Access::Edit,
    }
}
