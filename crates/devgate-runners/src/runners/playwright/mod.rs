//! Playwright Test, by one more reporter.

use super::{Embedded, Runner};

pub struct Playwright;

impl Runner for Playwright {
    fn files(&self) -> &'static [Embedded] {
        &[("node-programs/playwright.cjs", include_str!("adapter.cjs"))]
    }
}
