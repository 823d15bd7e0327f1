//! C and C++.

mod mixing;
mod mutants;

use std::sync::LazyLock;

use crate::Language;
use crate::facts::Facts;

pub static LANGUAGE: Language = Language {
    name: "C and C++",
    reading: &crate::reading::Rough,
    mixing: &mixing::Native,
    facts: LazyLock::new(|| Facts::read(include_str!("facts.toml"))),
    grammar: |_| None,
    mutation: &mutants::MUTATION,
};
