//! AVA, by the messages of its workers.

use super::{Embedded, Runner};

pub struct Ava;

impl Runner for Ava {
    fn files(&self) -> &'static [Embedded] {
        &[("node-programs/ava.cjs", include_str!("adapter.cjs"))]
    }
}
