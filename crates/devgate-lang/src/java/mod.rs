//! Java, and the other languages that Maven and Gradle build.

mod detect;
mod mixing;
mod mutants;
mod outline;
mod reading;

use std::sync::LazyLock;

use crate::Language;
use crate::facts::Facts;

pub static LANGUAGE: Language = Language {
    name: "Java",
    reading: &reading::Java,
    mixing: &mixing::Java,
    ecosystem: &detect::ECOSYSTEM,
    facts: LazyLock::new(|| Facts::read(include_str!("facts.toml"))),
    grammar: |path| path.ends_with(".java").then(|| tree_sitter_java::LANGUAGE.into()),
    mutation: &mutants::MUTATION,
};
