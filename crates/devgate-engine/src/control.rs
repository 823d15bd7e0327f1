//! What a user can do to a run that has stopped: resume it, answer it, hand in a report.

use devgate_core::fact::{Fact, Spending};
use devgate_core::gates::{self, red_base};
use devgate_core::opening::Budget;
use devgate_core::outcome::{Liveness, Pending};
use devgate_core::question::{Answer, Choice};
use devgate_core::run::Run;
use devgate_core::step::{Need, Step};
use devgate_core::verdict::{Gate, Outcome};
use devgate_formats::exception::render_reason;
use devgate_model::agent::{AgentSpec, Usage};
use devgate_model::text::one_line;

use crate::engine::Engine;
use crate::{Error, Result, files, known, preflight};

const LONGEST_REASON: usize = 500;

#[derive(Default)]
pub struct Resumption {
    pub retry: bool,
    pub hint: Option<String>,
    /// Read the settings again, under these flags.
    pub reload: Option<devgate_core::settings::Flags>,
    pub accept: Vec<(Gate, String)>,
    pub budget: Budget,
}

/// What a host says that a job cost.
#[derive(Clone, Copy, Default, serde::Deserialize)]
pub struct HostUsage {
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

/// The fields that a host may add to any report.
#[derive(Default, serde::Deserialize)]
struct HostReport {
    usage: Option<HostUsage>,
    model: Option<String>,
}

impl HostUsage {
    fn over(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.or(other.input_tokens),
            output_tokens: self.output_tokens.or(other.output_tokens),
            cost_usd: self.cost_usd.or(other.cost_usd),
        }
    }
}

impl From<HostUsage> for Usage {
    fn from(said: HostUsage) -> Self {
        Self {
            input_tokens: said.input_tokens.unwrap_or_default(),
            output_tokens: said.output_tokens.unwrap_or_default(),
            cost_usd: said.cost_usd.filter(|cost| *cost >= 0.0),
        }
    }
}

/// A hint goes to the jobs of a retry, so it must not be taken in silence where none will run.
fn check_hint(run: &Run, is_retry: bool) -> Result<()> {
    let amend = format!("to change the request, use `devgate amend --run {} TEXT`", run.opening.id);
    let idle = run.conclusion().map(|(end, _)| end).filter(|end| match end.outcome {
        Outcome::Unverified => end.gate() != Some(Gate::Ci),
        outcome => outcome.is_success() || outcome == Outcome::NoChange,
    });
    match idle {
        Some(end) => Err(Error::new(
            format!(
                "the run has ended `{}`, so no job is left to take --hint; {amend}",
                end.outcome
            ),
            "an amendment revises the plan, changes the code and runs every gate again",
        )),
        None if is_retry => Ok(()),
        None => Err(Error::new("--hint needs --retry", format!("add --retry; or, {amend}"))),
    }
}

impl Engine {
    /// Records what the user changed. `drive` then goes on.
    pub async fn resume(&self, how: Resumption) -> Result<()> {
        let run = self.run();
        let ended = run.conclusion().map(|(end, _)| end);
        if how.hint.is_some() {
            check_hint(&run, how.retry)?;
        }
        let mut facts = Vec::new();
        if how.retry {
            facts.push(Fact::Granted { gate: ended.and_then(|end| end.gate()), hint: how.hint });
        }
        for (gate, reason) in how.accept {
            if !matches!(gate, Gate::Evaluate | Gate::Qa) {
                return Err(Error::new(
                    format!("--accept cannot overrule `{gate}`"),
                    "only `evaluate` and `qa` rest on an agent's judgement",
                ));
            }
            if !gates::verdict(&run, gate).is_ok_and(|verdict| verdict.failed()) {
                return Err(Error::new(
                    format!("the {gate} gate has not failed in this run"),
                    "see where it stands with `devgate status`",
                ));
            }
            facts.push(Fact::Overruled { gate, reason: one_line(&reason, LONGEST_REASON) });
        }
        let budget = Budget {
            max_cost: how.budget.max_cost.or(run.budget.max_cost),
            max_time: how.budget.max_time.or(run.budget.max_time),
        };
        if let Some(flags) = how.reload {
            if flags.use_local_services {
                crate::stage::local::allow(&run, &self.store)?;
            }
            let mut settings = preflight::reload(&self.repo, &run, flags, budget).await?;
            settings.known_failures.extend(known::remembered(&self.store));
            facts.extend([Fact::Reloaded(settings.into()), Fact::RunsOutdated]);
        } else if budget != run.budget {
            preflight::check_agents(&run.settings, budget)?;
        }
        if budget != run.budget {
            facts.push(Fact::Rebudgeted(budget));
        }
        let tip = match run.branch() {
            Some(branch) => self.repo.resolve(&branch.full_ref()).await?,
            None => None,
        };
        let has_moved = tip.is_some_and(|tip| !run.has_been_at(&tip));
        if ended.is_some_and(|end| end.outcome.is_success() || end.outcome == Outcome::NoChange)
            && !has_moved
            && !self.dir.has_posted_amendment()
            && !run.owes_evidence()
        {
            return Ok(());
        }
        let has_red_base = red_base::is_unaccepted(&run);
        facts.extend(has_red_base.then_some(Fact::BaseOutdated));
        let reopened = (ended.is_some() || has_red_base).then_some(Fact::Reopened);
        // Overruling refers to a verdict, which reopening may forget.
        [Fact::Continued]
            .into_iter()
            .chain(facts)
            .chain(reopened)
            .try_for_each(|fact| self.record(fact))
    }

    pub fn answer(&self, id: &str, choice: Choice, reason: &str) -> Result<()> {
        let Step::Ask(ask) = self.pending(id)?.1 else {
            return Err(Error::new(
                format!("{id} is a job, not a question"),
                format!("hand in its report with `devgate submit {id} FILE`"),
            ));
        };
        let choices = red_base::choices(&self.run(), ask.question.topic);
        if !choices.contains(&choice) {
            let names: Vec<String> = choices.iter().map(Choice::to_string).collect();
            return Err(Error::new(
                format!("`{choice}` does not answer this question"),
                format!("choose one of: {}", names.join(", ")),
            ));
        }
        if choice == Choice::Exception && render_reason(reason).is_empty() {
            return Err(Error::new(
                "an exception needs a reason, in words",
                format!("devgate answer {id} exception \"why\""),
            ));
        }
        let is_amendment = matches!(choice, Choice::Answer | Choice::Amend);
        if is_amendment && reason.trim().is_empty() {
            return Err(Error::new(
                format!("`{choice}` needs your words"),
                format!("devgate answer {id} {choice} \"what you want\""),
            ));
        }
        let by = self.run().opening.remote.as_ref().and_then(|remote| remote.viewer.clone());
        let answer = Answer {
            choice,
            reason: if is_amendment {
                reason.trim().to_owned()
            } else {
                one_line(reason, LONGEST_REASON)
            },
            by,
            at: jiff::Timestamp::now(),
        };
        self.remember_target(choice)?;
        self.record(Fact::Continued)?;
        if choice == Choice::Known {
            let ids = red_base::ids(&self.run());
            known::remember(&self.store, &ids)?;
            self.record(Fact::Known(ids))?;
        }
        self.record(Fact::Finished(ask.finish(answer)))
    }

    pub fn submit(&self, id: &str, report: &str, given: HostUsage) -> Result<()> {
        let (number, step) = self.pending(id)?;
        let role = step.role().ok_or_else(|| {
            Error::new(
                format!("{id} is a question, not a job"),
                format!("answer it with `devgate answer {id} CHOICE`"),
            )
        })?;
        role.check_report(report).map_err(|invalid| {
            let hint = format!(
                "the job is still pending; its schema is in {}",
                self.dir.job_file(number).display()
            );
            Error::new(format!("the report for {id} is invalid: {invalid}"), hint)
        })?;
        let HostReport { usage, model } = serde_json::from_str(report).unwrap_or_default();
        let usage = Usage::from(given.over(usage.unwrap_or_default()));
        files::write_whole(&self.dir.report_file(number), report)?;
        self.record(Fact::Continued)?;
        if usage == Usage::default() || self.run().spendings.iter().any(|call| call.job == number) {
            return Ok(());
        }
        let (agent, took) = (AgentSpec::Host.label().to_owned(), Default::default());
        self.record(Fact::Called)?;
        self.record(Fact::Spent(Spending { job: number, role, agent, model, usage, took }))
    }

    fn pending(&self, id: &str) -> Result<(usize, Step)> {
        let run = self.run();
        let mut waiting = (*run).clone();
        // An interruption or an error beside it does not withdraw a job that was handed out.
        waiting.paused = Some(devgate_core::verdict::End::new(Outcome::Waiting, "pending", ""));
        let is_it = |pending: &Pending| matches!(pending, Pending::Question { id: own, .. } | Pending::Job { id: own, .. } if own == id);
        let is_pending = self.dir.summarise(&waiting, Liveness::Stopped).pending.iter().any(is_it);
        let number = (0..run.timeline.len()).find(|number| is_pending && run.id_of(*number) == id);
        let missing = || {
            Error::new(
                format!("nothing with the id {id} is pending"),
                format!("see what is with `devgate status {}`", run.opening.id),
            )
        };
        number.map(|number| (number, run.timeline[number].step.clone())).ok_or_else(missing)
    }
}
