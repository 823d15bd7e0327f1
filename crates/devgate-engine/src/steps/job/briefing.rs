//! What an agent is handed: the prompt and the job file.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use devgate_agents::Access;
use devgate_core::job::{JobFile, JobLine, Role};
use devgate_core::prompt::{self, Prompt, Surroundings};
use devgate_core::settings::Worker;
use devgate_core::step::{Edit, EditJob, Step};
use devgate_model::agent::AgentSpec;

use super::{Job, access};
use crate::pool::Use;
use crate::steps::knowledge;
use crate::workspace::Workspace;
use crate::{Result, files};

impl Job<'_> {
    pub(super) async fn prompt(&self, workspace: &Workspace, worker: &Worker) -> Result<Prompt> {
        let (engine, run) = (self.engine, self.run);
        let on_old_code = engine.dir.path().join("old.sh");
        if self.role == Role::Test {
            fs_err::create_dir_all(engine.dir.scripts())?;
            let old = self.base_dir().await?;
            let (exports, old) = (self.exports(&old), quoted(old.as_os_str()));
            let cast = crate::stage::Needs::of(run, &engine.store).cast().await?;
            let own = crate::stage::briefing::exec_prefix(&cast);
            files::write_whole(&on_old_code, format!("{exports}cd {old} && exec {own}\"$@\"\n"))?;
        }
        let is_host = worker.agent == AgentSpec::Host;
        // A host's shell has none of the variables that point tools at this tree.
        let needs_exports = is_host && access(self.role) != Access::Read;
        let exports = if needs_exports { self.exports(workspace.path()) } else { String::new() };
        let exports_file = engine.dir.job_file(self.number).with_file_name("env.sh");
        if !exports.is_empty() {
            files::write_whole(&exports_file, &exports)?;
        }
        let unmarked = match self.step {
            Step::Edit(Edit { job: EditJob::ConflictFix(theirs), .. }) => {
                engine.repo.merge(run.head(), theirs).await?.unmarked
            }
            _ => Vec::new(),
        };
        let surroundings = Surroundings {
            changes: &engine.changes(run, run.head()).await?,
            scripts: &engine.dir.scripts(),
            on_old_code: &on_old_code,
            knowledge_index: &match self.role {
                Role::Plan => knowledge::offer(engine, run).await?,
                _ => String::new(),
            },
            unmarked: &unmarked,
            is_resumed: self.is_resumed && !is_host,
            host: is_host.then(|| {
                (workspace.path(), Some(exports_file.as_path()).filter(|_| !exports.is_empty()))
            }),
        };
        let mut prompt = prompt::render(run, self.step, &surroundings)?;
        if access(self.role) != Access::Read {
            let cast = crate::stage::Needs::of(run, &engine.store).cast().await?;
            prompt.text += &crate::stage::briefing::section(&cast, self.role, is_host);
        }
        Ok(prompt)
    }

    pub(super) async fn base_dir(&self) -> Result<PathBuf> {
        Ok(self.engine.slot().await?.tree_path(Use::Old))
    }

    /// Shell lines that point tools at `tree`.
    fn exports(&self, tree: &Path) -> String {
        let variables = devgate_runners::environment(
            tree,
            &self.run.opening.checkout,
            &self.run.settings.toolchains,
        )
        .into_iter();
        variables
            .map(|(name, value)| format!("export {}={}\n", name.display(), quoted(&value)))
            .collect()
    }

    pub(super) async fn write_job_file(
        &self,
        workspace: &Workspace,
        prompt: &Prompt,
    ) -> Result<()> {
        let lines = self.run.brief().iter().flat_map(|brief| &brief.test_plan).collect::<Vec<_>>();
        let job = JobFile {
            id: self.run.id_of(self.number),
            role: self.role,
            operation: self.step.operation(),
            workdir: workspace.path().to_owned(),
            base_dir: Some(self.base_dir().await?).filter(|_| self.role == Role::Test),
            prompt: prompt.whole(),
            schema: self.role.schema(),
            test_plan: lines
                .iter()
                .map(|line| JobLine {
                    id: line.id,
                    method: line.method,
                    scenario: self
                        .run
                        .brief()
                        .map(|brief| brief.scenario(line))
                        .unwrap_or_default(),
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
}

fn quoted(text: &OsStr) -> String {
    shlex::try_quote(&text.to_string_lossy()).unwrap_or_default().into_owned()
}
