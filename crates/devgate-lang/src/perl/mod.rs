//! Perl.

mod detect;
mod mutants;

use std::sync::LazyLock;

use crate::Language;
use crate::facts::Facts;

pub static LANGUAGE: Language = Language {
    name: "Perl",
    reading: &crate::reading::Rough,
    mixing: &crate::reading::Rough,
    ecosystem: &detect::ECOSYSTEM,
    facts: LazyLock::new(|| Facts::read(include_str!("facts.toml"))),
    grammar: |_| None,
    mutation: &mutants::MUTATION,
};
