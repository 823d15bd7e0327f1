//! Servers and installed programs for devgate's tests.

pub mod agent;
pub mod model;
pub mod tools;
