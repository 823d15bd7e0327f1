//! One call of an agent, within the budget and on the record.

use std::time::Instant;

use devgate_agents::{Attempt, Call, Failure};
use devgate_core::fact::{Fact, Spending};
use devgate_core::job::Role;
use devgate_core::prompt::Prompt;
use devgate_core::settings::Worker;

use super::{Job, access};
use crate::event::Event;
use crate::steps::{Stall, Stepped};
use crate::workspace::Workspace;
use crate::{budget, files};

impl Job<'_> {
    /// A call whose share of the money was too small tries again alone, with all that is left.
    pub(super) async fn attempt_within_budget(
        &self,
        workspace: &Workspace,
        worker: &Worker,
        prompt: &Prompt,
        session: Option<String>,
    ) -> Stepped<Attempt> {
        let (engine, shared) = (self.engine, &self.engine.session.shared);
        let sharing = shared.purse.turn.read().await;
        let Some(share) = budget::share(&engine.run(), shared) else {
            return self.attempt(workspace, worker, prompt, session, None).await;
        };
        if share.dollars > 0.0 {
            let limit = Some(share.dollars);
            let attempt = self.attempt(workspace, worker, prompt, session.clone(), limit).await?;
            if share.is_all || attempt.result != Err(Failure::OverBudget) {
                return Ok(attempt);
            }
        }
        drop((share, sharing));
        let _alone = shared.purse.turn.write().await;
        let left = budget::money_left(&engine.run(), shared);
        if left.is_some_and(|left| left <= 0.0) {
            return Err(Stall::OverBudget(budget::out_of_money(&engine.run())));
        }
        self.attempt(workspace, worker, prompt, session, left).await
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
        let job_file = engine.dir.job_file(self.number);
        let scratch = job_file.with_file_name("scratch");
        fs_err::create_dir_all(&scratch)?;
        let (launcher, _services) = workspace.launcher_for_job(engine, self.run).await?;
        let mut launcher = launcher.allow(&scratch);
        if self.role == Role::Test {
            launcher = launcher.allow(engine.dir.scripts()).allow(self.base_dir().await?);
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
        agent.warning(&call.launcher).inspect(|warning| engine.tell_once(warning));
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
}
