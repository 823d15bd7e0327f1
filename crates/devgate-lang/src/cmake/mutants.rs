//! Mutants of C and C++, which are tried as plain edits.

use std::sync::LazyLock;

use crate::mutants::{Mutation, pattern};

pub static MUTATION: Mutation = Mutation {
    noise: LazyLock::new(|| {
        pattern(
            r"^((std::)?(cerr|clog|f?printf|perror|assert|static_assert)\b|spdlog::|\w*LOG\w*\b)",
        )
    }),
    exempt_files: LazyLock::new(|| pattern(r"(^|/)(cmake|external|deps)/")),
    line_comments: &["//"],
    syntax: None,
    runtime_files: &[],
    harness: None,
    offline: &[],
};
