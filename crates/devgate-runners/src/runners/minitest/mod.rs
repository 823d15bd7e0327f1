//! Minitest and the tests of Rails, by listening to their reporter.

use super::{Embedded, Runner};

pub struct Minitest;

impl Runner for Minitest {
    fn files(&self) -> &'static [Embedded] {
        &[("devgate-ruby/minitest_adapter.rb", include_str!("adapter.rb"))]
    }
}
