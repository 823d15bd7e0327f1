//! The values that every part of devgate shares.

pub mod agent;
pub mod change;
pub mod check;
pub mod finding;
pub mod forge;
pub mod ids;
pub mod inert;
pub mod lint;
pub mod proof;
mod respelling;
pub mod scrub;
pub mod secret;
pub mod service;
pub mod strength;
pub mod text;
