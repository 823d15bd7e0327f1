//! Python.

mod detect;
mod mixing;
mod mutants;
mod outline;
mod reading;
mod salvage;

use std::sync::LazyLock;

use crate::Language;
use crate::facts::Facts;

pub static LANGUAGE: Language = Language {
    name: "Python",
    reading: &reading::Python,
    mixing: &mixing::Python,
    ecosystem: &detect::ECOSYSTEM,
    facts: LazyLock::new(|| Facts::read(include_str!("facts.toml"))),
    grammar: |_| Some(tree_sitter_python::LANGUAGE.into()),
    mutation: &mutants::MUTATION,
};
