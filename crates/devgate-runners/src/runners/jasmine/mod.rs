//! Jasmine, by one more reporter.

use super::{Embedded, Runner};

pub struct Jasmine;

impl Runner for Jasmine {
    fn files(&self) -> &'static [Embedded] {
        &[
            ("node-programs/jasmine.cjs", include_str!("adapter.cjs")),
            ("jasmine/helper.cjs", include_str!("helper.cjs")),
        ]
    }
}
