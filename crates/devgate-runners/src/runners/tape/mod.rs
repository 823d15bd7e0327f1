//! tape, by listening to its tests.

use super::{Embedded, Runner};

pub struct Tape;

impl Runner for Tape {
    fn files(&self) -> &'static [Embedded] {
        &[("node-libraries/tape.cjs", include_str!("adapter.cjs"))]
    }
}
