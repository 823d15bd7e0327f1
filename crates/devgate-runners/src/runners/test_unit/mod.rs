//! Ruby's test-unit, by listening to its tests.

use super::{Embedded, Runner};

pub struct TestUnit;

impl Runner for TestUnit {
    fn files(&self) -> &'static [Embedded] {
        &[("devgate-ruby/test_unit_adapter.rb", include_str!("adapter.rb"))]
    }
}
