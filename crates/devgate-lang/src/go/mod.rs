//! Go.

mod detect;
mod mixing;
mod mutants;
mod outline;
mod reading;

use std::sync::LazyLock;

use crate::Language;
use crate::facts::Facts;

pub static LANGUAGE: Language = Language {
    name: "Go",
    reading: &reading::Go,
    mixing: &mixing::Go,
    ecosystem: &detect::ECOSYSTEM,
    facts: LazyLock::new(|| Facts::read(include_str!("facts.toml"))),
    grammar: |_| Some(tree_sitter_go::LANGUAGE.into()),
    mutation: &mutants::MUTATION,
};
