//! The values that every part of devgate shares.

pub mod agent;
pub mod change;
pub mod check;
pub mod finding;
pub mod forge;
pub mod ids;
pub mod inert;
pub mod proof;
mod respelling;
pub mod scrub;
pub mod service;
pub mod secret;
pub mod text;
