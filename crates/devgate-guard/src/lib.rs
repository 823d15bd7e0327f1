//! Pairs the tests of two commits, and finds the ways in which a change weakens them.

mod analysis;
mod behaviour;
mod index;
mod names;
mod pairing;
mod removals;
mod review;
mod rules;
mod settings;
mod source;
mod suite;

use devgate_lang::Language;
use devgate_lang::paths::{Role, role};
use devgate_model::change::{FileChange, Side};

pub use analysis::{Analysis, BaseTest, ChangedTest, Fate};
pub use removals::Removals;
use review::Review;
use source::Edit;
use suite::Suite;

pub fn analyse(changes: &[FileChange]) -> Analysis {
    let edits = Edit::read_all(changes);
    let (old, new) = (Suite::of(&edits, Side::Base), Suite::of(&edits, Side::Head));
    Analysis::of(&Review::of(&edits, &old, &new))
}

/// The language of a file whose code changed. The tests within it are not code.
pub fn changes_source(change: &FileChange) -> Option<&'static Language> {
    let language = Language::of(change.path()).filter(|_| role(change.path()) == Role::Code)?;
    let may_hold_tests = !language.facts.style.inline_tests.is_empty();
    (!may_hold_tests || Edit::read(change).changes_code()).then_some(language)
}
