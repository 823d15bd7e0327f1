//! Finds tests in source code, and the ways a change weakens them.

mod analysis;
mod behaviour;
mod claim;
mod language;
mod names;
mod outline;
mod pairing;
mod review;
mod rules;
mod settings;
mod side;
mod source;
mod suite;
mod syntax;
mod tokens;

use devgate_model::change::FileChange;
use devgate_model::finding::{Effect, GuardFinding, Rule};

pub use analysis::{Analysis, BaseTest, ChangedTest, Fate, SourceTest};
pub use language::{Language, parse};
use review::Review;
pub use side::{Side, side};
use source::{Commit, Edit, Source};
use suite::Suite;

pub fn analyse(changes: &[FileChange]) -> Analysis {
    let edits = Edit::read_all(changes);
    let (old, new) = (Suite::of(&edits, Commit::Base), Suite::of(&edits, Commit::Head));
    Analysis::of(&Review::of(&edits, &old, &new))
}

/// The findings' effects under `--static`, or when the runner gives no test ids.
pub fn without_replay(mut findings: Vec<GuardFinding>) -> Vec<GuardFinding> {
    for finding in &mut findings {
        if matches!(finding.rule, Rule::ExpectedChanged | Rule::SnapshotChanged) {
            finding.effect = Effect::Note;
        }
    }
    findings
}

/// The language of a file whose code changed. Rust's inline tests are not code.
pub fn changes_source(change: &FileChange) -> Option<Language> {
    match Language::of(change.path()).filter(|_| side(change.path()) == Side::Code)? {
        Language::Rust if !Edit::read(change).changes_code() => None,
        other => Some(other),
    }
}

pub fn tests_in(path: &str, bytes: &[u8]) -> Vec<SourceTest> {
    let tests = Source::read(path, bytes).outline.tests.into_iter();
    tests.map(|test| SourceTest { path: test.path, line: test.line, range: test.range }).collect()
}
