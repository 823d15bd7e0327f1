//! Mutants of Elixir, which are tried as plain edits.

use std::sync::LazyLock;

use crate::mutants::{Mutation, pattern};

pub static MUTATION: Mutation = Mutation {
    noise: LazyLock::new(|| pattern(r"^(Logger\.|IO\.(puts|inspect|warn)|Process\.sleep)")),
    exempt_files: LazyLock::new(|| pattern(r"(^|/)(config|migrations)/")),
    line_comments: &["#"],
    syntax: None,
    runtime_files: &[],
    harness: None,
    offline: &[("HEX_OFFLINE", "1")],
};
