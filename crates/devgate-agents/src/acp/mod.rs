//! Agents that speak the Agent Client Protocol: `acp:CMD`, and the presets.

mod connection;
mod conversation;
pub mod gemini;
pub mod opencode;
mod turn;

use std::time::Duration;

use async_trait::async_trait;
use devgate_process::Launcher;

use crate::{Access, Agent, Attempt, Call, Failure};
use conversation::{Goal, Start};
use turn::Turn;

/// How to start one ACP program.
pub trait Preset {
    /// How to log in.
    fn login(&self) -> &'static str;

    fn reports_cost(&self) -> bool {
        false
    }

    /// `own` is an empty, writable folder that lasts as long as the process.
    fn start(&self, call: &Call, own: &std::path::Path) -> Result<Start, Failure>;
}

pub struct Acp<P>(pub P);

#[async_trait(?Send)]
impl<P: Preset> Agent for Acp<P> {
    fn reports_cost(&self) -> bool {
        self.0.reports_cost()
    }

    async fn check_login(&self, launcher: &Launcher) -> Result<(), Failure> {
        let folder = tempfile::tempdir()?;
        let call = Call {
            launcher: launcher.clone().allow(folder.path()),
            job_file: "/dev/null".as_ref(),
            workdir: folder.path(),
            scratch: folder.path(),
            system: "",
            prompt: "",
            schema: &serde_json::Value::Null,
            access: Access::Run,
            model: None,
            resume: None,
            max_cost: None,
            timeout: Duration::from_secs(60),
            log: folder.path().join("log"),
            on_action: &|_| {},
        };
        self.converse(&mut Turn::new(&call, self.0.login()), Goal::Session).await.map(drop)
    }

    async fn run(&self, call: Call<'_>) -> Attempt {
        let mut turn = Turn::new(&call, self.0.login());
        let result = self.converse(&mut turn, Goal::Report).await;
        turn.into_attempt(result)
    }
}

impl<P: Preset> Acp<P> {
    async fn converse(&self, turn: &mut Turn<'_>, goal: Goal) -> Result<String, Failure> {
        fs_err::create_dir_all(turn.call.scratch)?;
        let own = tempfile::tempdir_in(turn.call.scratch)?;
        conversation::hold(self.0.start(turn.call, own.path())?, turn, goal).await
    }
}

/// `acp:CMD`.
pub struct Custom(pub String);

impl Preset for Custom {
    fn login(&self) -> &'static str {
        "log in with the agent's own program"
    }

    fn start(&self, call: &Call, _: &std::path::Path) -> Result<Start, Failure> {
        let process = call.place(call.launcher_with(&[]).shell(&self.0));
        Ok(Start { process, preamble: call.system.to_owned() })
    }
}
