//! Forges and issue trackers behind two traits.

mod ci;
mod environment;
mod error;
mod forge;
mod http;
mod locate;
mod once;
mod tracker;

pub use ci::config::{CiConfig, Proposal};
pub use ci::{CiWait, wait_for_ci};
pub use environment::Environment;
pub use error::{Error, ErrorKind, Result};
pub use forge::{Forge, NewPr, OpenedPr, Review};
pub use locate::{Location, PrTarget, connect, leads_to, locate, probe};
pub use tracker::{Tracker, TrackerSettings, open_tracker};
