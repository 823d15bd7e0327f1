//! Node's own runner, by a reporter.

use super::{Embedded, Runner};

pub struct NodeTest;

impl Runner for NodeTest {
    fn calls(&self) -> &'static [&'static str] {
        &["node --test"]
    }

    fn files(&self) -> &'static [Embedded] {
        &[
            ("node_test/adapter.cjs", include_str!("adapter.cjs")),
            ("node_test/reporter.cjs", include_str!("reporter.cjs")),
        ]
    }
}
