//! Drives coding agents without a terminal. One call is one attempt: the engine retries, waits and
//! validates the report.

mod acp;
mod call;
mod claude;
mod codex;
mod command;
mod events;
mod failure;
mod limit;
mod report;
mod session;

use std::ffi::OsStr;
use std::path::PathBuf;

use async_trait::async_trait;
use devgate_model::agent::{AgentSpec, Usage};
use devgate_process::Launcher;

pub use call::{Access, Call};
pub use failure::Failure;

/// Makes the adapter for a program found on `PATH`.
type Adapter = fn(PathBuf) -> Box<dyn Agent>;

/// Each name is also the program's. The first that is installed is the default.
const NAMED: &[(&str, Adapter)] = &[
    ("claude", claude::open),
    ("codex", codex::open),
    ("gemini", acp::gemini::open),
    ("opencode", acp::opencode::open),
];

#[async_trait(?Send)]
pub trait Agent {
    fn reports_cost(&self) -> bool;

    /// What the user should know before this agent spends their money.
    fn warning(&self, _: &Launcher) -> Option<&'static str> {
        None
    }

    /// Asks no model unless a stored login is due for renewal, so a key that the service would
    /// refuse can pass.
    async fn check_login(&self, launcher: &Launcher) -> Result<(), Failure>;

    async fn run(&self, call: Call<'_>) -> Attempt;
}

#[derive(Clone, Debug)]
pub struct Attempt {
    /// Of this attempt only, also in a resumed session.
    pub usage: Usage,
    pub model: Option<String>,
    /// For [`Call::resume`].
    pub session: Option<String>,
    /// The report as JSON text, not yet validated.
    pub result: Result<String, Failure>,
}

impl From<Result<String, Failure>> for Attempt {
    fn from(result: Result<String, Failure>) -> Self {
        Self { usage: Usage::default(), model: None, session: None, result }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("unknown agent `{0}`: choose {names}, acp:CMD, command:CMD or host", names = names().join(", "))]
    Unknown(String),
    #[error("the agent `{0}` is not on PATH: install it, or choose another with --agent")]
    NotInstalled(String),
    #[error("the agent `host` starts no program: its jobs are handed in with `devgate submit`")]
    Host,
}

pub fn names() -> Vec<&'static str> {
    NAMED.iter().map(|(name, _)| *name).collect()
}

/// The first of the named agents that is on `PATH`.
pub fn detect() -> Option<AgentSpec> {
    let name = names().into_iter().find(|name| which::which(name).is_ok())?;
    Some(AgentSpec::Named(name.to_owned()))
}

pub fn open(spec: &AgentSpec) -> Result<Box<dyn Agent>, Error> {
    open_in(spec, &std::env::var_os("PATH").unwrap_or_default())
}

/// As [`open`], with `search_path` in place of `PATH`.
pub fn open_in(spec: &AgentSpec, search_path: &OsStr) -> Result<Box<dyn Agent>, Error> {
    match spec {
        AgentSpec::Named(name) => {
            let known = NAMED.iter().find(|(known, _)| known == name);
            let (_, adapter) = known.ok_or_else(|| Error::Unknown(name.clone()))?;
            // Found once, here, so that no program in a work tree can stand in for it.
            let program = which::which_in(name, Some(search_path), ".").ok();
            let program = program.and_then(|program| std::path::absolute(program).ok());
            Ok(adapter(program.ok_or_else(|| Error::NotInstalled(name.clone()))?))
        }
        AgentSpec::Acp(command) => Ok(Box::new(acp::Acp(acp::Custom(command.clone())))),
        AgentSpec::Command(command) => Ok(Box::new(command::Command(command.clone()))),
        AgentSpec::Host => Err(Error::Host),
    }
}
