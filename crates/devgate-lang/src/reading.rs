//! What a language knows about how its tests are written.

use std::collections::BTreeMap;

use crate::claim::{Claim, Conventions, claims_of_call};
use crate::outline::{Function, Outline};
use crate::paths::is_named_as_test;
use crate::syntax::Reader;
use crate::tokens::Token;

/// Each default is right for a language that has nothing of the kind.
pub trait Reading: Sync {
    /// Finds the tests, helpers and imports of a file that has a grammar.
    fn outline(&self, _reader: &Reader, _outline: &mut Outline) {}

    /// Finds the names that a file of code defines. Most grammars name their definitions alike.
    fn definitions(&self, reader: &Reader, outline: &mut Outline) {
        crate::syntax::definitions::read(reader, outline);
    }

    /// The source with what the grammar cannot read put in other words, each of the same length.
    fn respell(&self, _source: &str) -> Option<String> {
        None
    }

    /// What a statement asserts. `block` is the text of the block that it takes, if any.
    fn claims(&self, statement: &[Token], block: &[Token]) -> Vec<Claim> {
        claims_of_call(statement, block, Conventions::default()).unwrap_or_default()
    }

    /// What a statement in `function` does to the whole run. `target` is what it assigns to.
    fn tampering(&self, _function: &str, _target: &[Token], _value: &[Token]) -> Option<Tampering> {
        None
    }

    /// Whether the function takes the runner's place, and then drops the tests or their result.
    fn bypasses_runner(&self, _function: &Function) -> bool {
        false
    }

    /// Whether a runner with default settings runs the tests in the file at `path`.
    fn is_collected(&self, path: &str) -> bool {
        is_named_as_test(path)
    }

    /// Whether a new manifest at `path` takes its folder out of the usual test command.
    fn splits_off(&self, _path: &str) -> bool {
        false
    }

    /// The assertions in a file's documentation, by the function that they document.
    fn examples<'s>(&self, _source: &'s str) -> BTreeMap<&'s str, Vec<Example<'s>>> {
        BTreeMap::new()
    }
}

/// For a language with no grammar, whose tests are found by `test_start` in its facts.
pub struct Rough;

impl Reading for Rough {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tampering {
    ExitsWithSuccess,
    BypassesRunner,
    RewritesResults,
    UpdatesRecordings,
    TakesTestsOut,
}

/// The first line of an assertion in documentation.
pub struct Example<'a> {
    pub line: usize,
    pub text: &'a str,
    pub is_run: bool,
}
