//! C and C++.

mod detect;
mod mixing;
mod mutants;

use std::sync::LazyLock;

use crate::Language;
use crate::facts::Facts;

pub static LANGUAGE: Language = Language {
    name: "C and C++",
    reading: &crate::reading::Rough,
    mixing: &mixing::Native,
    ecosystem: &detect::ECOSYSTEM,
    facts: LazyLock::new(|| Facts::read(include_str!("facts.toml"))),
    grammar: |_| None,
    mutation: &mutants::MUTATION,
};
