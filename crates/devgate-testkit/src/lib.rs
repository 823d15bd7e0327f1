//! Servers and installed programs for devgate's tests.

pub mod agent;
pub mod forge;
pub mod garble;
pub mod model;
pub mod tools;
pub mod tracker;
