//! RSpec, by listening to its reporter.

use super::{Embedded, Runner};

pub struct Rspec;

impl Runner for Rspec {
    fn files(&self) -> &'static [Embedded] {
        &[("devgate-ruby/rspec_adapter.rb", include_str!("adapter.rb"))]
    }
}
