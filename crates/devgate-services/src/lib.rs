//! Gives each run of tests databases, ports and variables of its own, and keeps the user's from it.
//!
//! A [`Cast`] says what a project needs on this machine. A [`Stage`] binds it to one tree, and
//! each [`Stage::open`] yields a [`Live`] set of services that is gone when it is dropped.

mod account;
mod cast;
mod container;
mod footprint;
mod kinds;
mod live;
pub mod local;
mod opening;
mod pack;
mod port;
mod program;
mod scratch;
mod server;
mod settings_file;
mod sqlite;
mod stage;
mod templates;
mod tripwire;
mod watch;

use std::io;

use devgate_model::check::Exit;

pub use self::cast::{Cast, Outside};
pub use self::live::Live;
pub use self::opening::Venue;
pub use self::settings_file::is_dotenv;
pub use self::stage::Stage;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The machine is at fault.
    #[error("the service `{name}` cannot start: {cause}")]
    Unavailable { name: String, cause: String, hint: String },
    /// The tree's code may be at fault.
    #[error(transparent)]
    Broken(#[from] Broken),
    #[error(transparent)]
    Process(#[from] devgate_process::Error),
    #[error("cannot keep the files of a service: {0}")]
    Files(#[from] io::Error),
}

/// One of the project's own commands failed: `prepare`, or a service's `run`.
#[derive(Debug, thiserror::Error)]
#[error("{what}: `{command}`, {exit}\n{output}")]
pub struct Broken {
    pub what: String,
    pub command: String,
    pub exit: Exit,
    pub output: String,
}

impl Error {
    pub fn hint(&self) -> Option<&str> {
        if let Self::Unavailable { hint, .. } = self { Some(hint) } else { None }
    }
}

/// Runs work that waits on files or sockets without holding up other steps.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}
