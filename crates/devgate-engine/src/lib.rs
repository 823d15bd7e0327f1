//! Carries out devgate's pipeline and keeps its journal.

mod amend;
mod branch;
mod budget;
pub mod clean;
mod control;
mod copied;
pub mod debug_log;
mod docs;
pub mod doctor;
mod drive;
mod engine;
mod error;
pub mod event;
pub mod evidence;
pub mod exec;
pub mod files;
pub mod history;
mod journal;
mod known;
mod locate;
mod lock;
mod notify;
mod pool;
pub mod preflight;
mod sandbox;
mod services;
mod stage;
mod stage_trial;
mod steps;
pub mod store;
mod workspace;

pub use control::{HostUsage, Resumption};
pub use devgate_git::Repo;
pub use engine::Engine;
pub use error::{Error, Result};
pub use steps::survey::surveyed_settings;
