//! Mocha, by listening to its runner.

use super::{Embedded, Runner};

pub struct Mocha;

impl Runner for Mocha {
    fn calls(&self) -> &'static [&'static str] {
        &["mocha"]
    }

    fn files(&self) -> &'static [Embedded] {
        &[("node-programs/mocha.cjs", include_str!("adapter.cjs"))]
    }
}
