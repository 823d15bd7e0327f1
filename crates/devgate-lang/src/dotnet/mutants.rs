//! Mutants of the .NET languages, which are tried as plain edits.

use std::sync::LazyLock;

use crate::mutants::{Mutation, pattern};

pub static MUTATION: Mutation = Mutation {
    noise: LazyLock::new(|| {
        pattern(r"^(_?(?i:log(ger)?)\.|(Console|Debug|Trace)\.|Thread\.Sleep)")
    }),
    exempt_files: LazyLock::new(|| pattern(r"\.(Designer|g)\.cs$|(^|/)Migrations/")),
    line_comments: &["//"],
    syntax: None,
    runtime_files: &[],
    harness: None,
    offline: &[],
};
