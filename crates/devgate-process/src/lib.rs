//! Starts, confines and ends devgate's child processes.
//!
//! Every child runs below a supervisor, which is devgate's own binary. The supervisor applies the
//! sandbox, keeps the deadline, and ends all descendants when the child or the engine is gone.

mod capture;
mod child;
mod descendants;
mod environment;
mod launcher;
mod lifeline;
mod process;
mod sandbox;
mod supervisor;

use std::io;
use std::path::PathBuf;

pub use child::{Child, Finished};
pub use environment::GIT_REPOSITORY_VARIABLES;
pub use launcher::Launcher;
pub use process::Process;
pub use sandbox::{Sandbox, denial, denial_hint};
pub use supervisor::{intercept, own_exe};

/// The hidden command by which devgate starts itself as a supervisor.
const SUPERVISE: &str = "supervise";
#[cfg(target_os = "linux")]
const NAMESPACE_TRIAL: &str = "--try-namespaces";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot run a command in {}: there is no such folder", .0.display())]
    NoFolder(PathBuf),
    #[error("cannot start {} to supervise a command: {source}", exe.display())]
    NoSupervisor { exe: PathBuf, source: io::Error },
    #[error("the supervisor of a command failed: {0}")]
    Supervisor(String),
    #[error("the sandbox does not work here: {0}")]
    Sandbox(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}
