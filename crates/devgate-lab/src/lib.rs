//! Runs checks on variants of a tree, and reports what they showed. It decides nothing.
//!
//! A [`Lab`] shows one [`Variant`] at a time. Each of the [`experiments`] is a question that is put
//! to it, and `judge` works out what to run for it and what the runs mean.

pub mod experiments;
mod filters;
mod gap;
mod identity;
mod judge;
mod lab;
mod salvage;
mod sources;
mod tree;
mod trial;
mod variant;

pub use judge::Suite;
pub use lab::{Lab, Limits};
pub use variant::Variant;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot mix the two commits in the check tree: {0}")]
    Tree(#[from] std::io::Error),
    #[error(transparent)]
    Run(#[from] devgate_runners::Error),
}
