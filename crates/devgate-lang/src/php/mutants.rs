//! Mutants of PHP, which are tried as plain edits.

use std::sync::LazyLock;

use crate::mutants::{Mutation, pattern};

pub static MUTATION: Mutation = Mutation {
    noise: LazyLock::new(|| {
        pattern(r"^((\$this->|\$)?log(ger)?->|Log::|(error_log|trigger_error|var_dump|u?sleep)\()")
    }),
    exempt_files: LazyLock::new(|| pattern(r"(^|/)(migrations|config)/|\.blade\.php$")),
    line_comments: &["//", "#"],
    syntax: None,
    runtime_files: &[],
    harness: None,
    offline: &[("COMPOSER_DISABLE_NETWORK", "1")],
};
