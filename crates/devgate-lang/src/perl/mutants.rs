//! Mutants of Perl, which are tried as plain edits.

use std::sync::LazyLock;

use crate::mutants::{Mutation, pattern};

pub static MUTATION: Mutation = Mutation {
    noise: LazyLock::new(|| pattern(r"^((warn|carp|cluck|sleep)\b|(print|say) STDERR\b|\$log->)")),
    exempt_files: LazyLock::new(|| pattern(r"(^|/)inc/")),
    line_comments: &["#"],
    syntax: None,
    runtime_files: &[],
    harness: None,
    offline: &[],
};
