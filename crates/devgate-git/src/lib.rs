//! The git command line, typed, and the trees that devgate works in.

mod command;
mod commit;
mod config;
mod diff;
mod edits;
mod history;
mod hooks;
mod private;
mod private_settings;
mod refs;
mod remote;
mod repo;
mod snapshot;
mod submodule;
mod tree;

pub use command::Error;
pub use commit::Merge;
pub use diff::CommitChanges;
pub use edits::EditedFile;
pub use history::LogEntry;
pub use hooks::Hooked;
pub use refs::Checkout;
pub use remote::{Listing, Push};
pub use repo::Repo;
pub use snapshot::Snapshot;
pub use tree::{Sweep, Tree};

pub type Result<T> = std::result::Result<T, Error>;
