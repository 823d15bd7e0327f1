//! Rust.

mod detect;
mod items;
mod mixing;
mod mutants;
mod outline;
mod reading;

use std::sync::LazyLock;

use crate::Language;
use crate::facts::Facts;

pub static LANGUAGE: Language = Language {
    name: "Rust",
    reading: &reading::Rust,
    mixing: &mixing::Rust,
    ecosystem: &detect::ECOSYSTEM,
    facts: LazyLock::new(|| Facts::read(include_str!("facts.toml"))),
    grammar: |_| Some(tree_sitter_rust::LANGUAGE.into()),
    mutation: &mutants::MUTATION,
};
