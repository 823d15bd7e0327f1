//! Servers and installed programs for devgate's tests.

pub mod tools;
