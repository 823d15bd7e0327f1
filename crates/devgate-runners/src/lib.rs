//! Runs a project's checks and reads each test's result.

mod adapters;
mod bench;
mod environment;
mod excerpt;
mod failure;
mod findings;
mod progress;
mod records;
mod reports;
mod runners;
mod settle;
mod shim;
mod source;

pub use bench::{Bench, Error, Selection};
pub use environment::environment;
pub use findings::findings;
pub use progress::with_progress;
pub use settle::may_hide_steps;
pub use shim::intercept;
