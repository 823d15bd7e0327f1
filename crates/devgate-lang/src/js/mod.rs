//! JavaScript and TypeScript.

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
    name: "JavaScript",
    reading: &reading::JavaScript,
    mixing: &mixing::JavaScript,
    ecosystem: &detect::ECOSYSTEM,
    facts: LazyLock::new(|| Facts::read(include_str!("facts.toml"))),
    grammar,
    mutation: &mutants::MUTATION,
};

fn grammar(path: &str) -> Option<tree_sitter::Language> {
    match path.rsplit_once('.')?.1 {
        "ts" | "mts" | "cts" => Some(tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into()),
        "tsx" => Some(tree_sitter_typescript::LANGUAGE_TSX.into()),
        "vue" | "svelte" => None,
        _ => Some(tree_sitter_javascript::LANGUAGE.into()),
    }
}
