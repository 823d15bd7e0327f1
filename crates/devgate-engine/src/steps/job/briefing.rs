//! What an agent is handed: the prompt and the job file.

use devgate_agents::Access;
use devgate_core::job::{JobFile, JobLine, Role};
use devgate_core::prompt::{self, Prompt, Surroundings};
use devgate_core::settings::Worker;
use devgate_core::step::{Edit, EditJob, Step};
use devgate_model::agent::AgentSpec;

use super::{Job, access};
use crate::steps::knowledge;
use crate::workspace::Workspace;
use crate::{Result, files};

impl Job<'_> {
    pub(super) async fn prompt(&self, workspace: &Workspace, worker: &Worker) -> Result<Prompt> {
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
        let unmarked = match self.step {
            Step::Edit(Edit { job: EditJob::ConflictFix(theirs), .. }) => {
                engine.repo.merge(run.head(), theirs).await?.unmarked
            }
            _ => Vec::new(),
        };
        let surroundings = Surroundings {
            changes: &engine.changes(run, run.head()).await?,
            scripts: &engine.dir.scripts(),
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
        Ok(prompt::render(run, self.step, &surroundings)?)
    }

    pub(super) fn write_job_file(&self, workspace: &Workspace, prompt: &Prompt) -> Result<()> {
        let lines = self.run.brief().iter().flat_map(|brief| &brief.test_plan).collect::<Vec<_>>();
        let job = JobFile {
            id: self.run.id_of(self.number),
            role: self.role,
            operation: self.step.operation(),
            workdir: workspace.path().to_owned(),
            base_dir: None,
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
