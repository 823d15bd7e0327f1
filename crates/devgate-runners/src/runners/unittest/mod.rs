//! Python's unittest, and every runner that is built on its suites.

use super::{Embedded, Runner};

pub struct Unittest;

impl Runner for Unittest {
    fn calls(&self) -> &'static [&'static str] {
        &["-m unittest"]
    }

    fn files(&self) -> &'static [Embedded] {
        &[("devgate-python/devgate_after_unittest.py", include_str!("devgate_after_unittest.py"))]
    }
}
