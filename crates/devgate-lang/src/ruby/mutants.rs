//! Mutants of Ruby, which are tried as plain edits.

use std::sync::LazyLock;

use crate::mutants::{Mutation, pattern};

pub static MUTATION: Mutation = Mutation {
    noise: LazyLock::new(|| pattern(r"^((\w+\.)*@?log(ger)?\.|(puts|warn|print|p|sleep)\b)")),
    exempt_files: LazyLock::new(|| pattern(r"\.rake$|(^|/)(db/migrate|config)/")),
    line_comments: &["#"],
    syntax: None,
    runtime_files: &[],
    harness: None,
    offline: &[],
};
