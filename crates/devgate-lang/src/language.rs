//! What each language provides.

use std::fmt;
use std::sync::LazyLock;

use crate::LANGUAGES;
use crate::facts::Facts;
use crate::mixing::Mixing;
use crate::reading::Reading;
use crate::tokens::listed;

/// The languages that share their build tools and test runners, such as Java and Kotlin, are one.
///
/// No field has a default, so a language says so where it has nothing to offer.
pub struct Language {
    /// The name that its users know.
    pub name: &'static str,
    pub reading: &'static dyn Reading,
    pub mixing: &'static dyn Mixing,
    /// How its projects are set up and checked.
    pub ecosystem: &'static crate::project::Ecosystem,
    /// The contents of its `facts.toml`.
    pub facts: LazyLock<Facts>,
    /// The grammar for the file at a path, if devgate has one.
    pub grammar: fn(&str) -> Option<tree_sitter::Language>,
    pub mutation: &'static crate::mutants::Mutation,
}

impl Language {
    /// The language in which the file at `path` is written.
    pub fn of(path: &str) -> Option<&'static Self> {
        let extension = path.rsplit_once('.')?.1;
        let has_it = |it: &&Self| it.facts.extensions.iter().any(|own| own == extension);
        LANGUAGES.iter().copied().find(has_it)
    }

    /// Whether any language has `word` in this list of its facts.
    pub fn any_lists(list: impl Fn(&Facts) -> &String, word: &str) -> bool {
        !word.is_empty() && LANGUAGES.iter().any(|it| listed(list(&it.facts), word))
    }
}

impl PartialEq for Language {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Language {}

impl fmt::Debug for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
