//! Mutants of Java and its kin, which are tried as plain edits.

use std::sync::LazyLock;

use crate::mutants::{Mutation, pattern};

pub static MUTATION: Mutation = Mutation {
    noise: LazyLock::new(|| {
        pattern(r"^((\w+\.)*(?i:log(ger)?)\.|System\.(out|err)\.|println\b|assert\b|Thread\.sleep)")
    }),
    exempt_files: LazyLock::new(|| pattern(r"(^|/)buildSrc/")),
    line_comments: &["//"],
    syntax: None,
    runtime_files: &[],
    harness: None,
    offline: &[("MAVEN_ARGS", "--offline")],
};
