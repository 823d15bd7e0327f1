//! A job for an agent, from preparing its tree to reading its report.

mod briefing;
mod call;
mod consult;

use devgate_agents::Access;
use devgate_core::job::{Role, parse_report};
use devgate_core::run::Run;
use devgate_core::step::Step;
use devgate_model::ids::Commit;
use serde::de::DeserializeOwned;

use super::Stepped;
use super::salvage::carry_over;
use crate::engine::Engine;
use crate::workspace::Workspace;
use crate::{Error, Result, files};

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
                carried = carry_over(engine, run, workspace, number, at).await?;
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
                Access::Edit | Access::Revise | Access::Run => {
                    drop(workspace.prepare(engine, run, at).await?)
                }
            }
            workspace.give_to_job(run, number)?;
        }
        Ok(Self { engine, run, step, role, number, is_resumed })
    }

    /// Holds the job's file and its scratch folder.
    pub fn folder(&self) -> std::path::PathBuf {
        self.engine.dir.job_file(self.number).with_file_name("")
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
}

fn access(role: Role) -> Access {
    match role {
        Role::Plan | Role::Evaluate | Role::Survey => Access::Read,
        Role::Test => Access::Run,
        Role::Simplify | Role::Scrutinize => Access::Revise,
        Role::Code | Role::Knowledge => Access::Edit,
    }
}
