//! Jest and Vitest, which write the same JSON report.

use super::{Embedded, Runner};

pub struct Jest;

impl Runner for Jest {
    fn calls(&self) -> &'static [&'static str] {
        &["jest", "vitest"]
    }

    fn files(&self) -> &'static [Embedded] {
        &[
            ("jest/progress.cjs", include_str!("progress.cjs")),
            ("jest/adapter.cjs", include_str!("adapter.cjs")),
            ("node-libraries/jest.cjs", include_str!("library.cjs")),
            ("node-programs/jest.cjs", include_str!("program.cjs")),
            ("node-programs/jest-cli.cjs", include_str!("program.cjs")),
            ("node-programs/react-scripts.cjs", include_str!("program.cjs")),
            ("node-programs/vitest.cjs", include_str!("program.cjs")),
        ]
    }
}
