//! Ruby.

mod detect;
mod lowering;
mod mixing;
mod mutants;
mod reading;

use std::sync::LazyLock;

use crate::Language;
use crate::facts::Facts;

pub static LANGUAGE: Language = Language {
    name: "Ruby",
    ecosystem: &detect::ECOSYSTEM,
    reading: &reading::Ruby,
    mixing: &mixing::Ruby,
    facts: LazyLock::new(|| Facts::read(include_str!("facts.toml"))),
    grammar: |_| Some(tree_sitter_ruby::LANGUAGE.into()),
    mutation: &mutants::MUTATION,
};
