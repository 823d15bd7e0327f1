//! Finds tests in source code, and the ways a change weakens them.
#![allow(dead_code)]

mod analysis;
mod language;
mod names;
mod outline;
mod pairing;
mod side;
mod source;
mod suite;
mod syntax;
mod tokens;

use devgate_model::change::FileChange;
use devgate_model::finding::{Effect, GuardFinding, Rule};

pub use analysis::{Analysis, BaseTest, ChangedTest, Fate, SourceTest};
pub use language::{Language, parse};
use names::Names;
use pairing::Pairing;
pub use side::{Side, side};
use source::{Commit, Edit, Source};
use suite::Suite;

pub fn analyse(changes: &[FileChange]) -> Analysis {
    let edits = Edit::read_all(changes);
    let names = Names::of(&edits);
    let (old, new) = (Suite::of(&edits, Commit::Base), Suite::of(&edits, Commit::Head));
    let pairing = Pairing::of(&old.tests, &new.tests);
    let edited = |was: usize, is: usize| old.reach(old.tests[was]) != new.reach(new.tests[is]);
    let mut analysis = Analysis::default();
    for (index, &test) in new.tests.iter().enumerate() {
        let was = pairing.predecessors[index];
        if was.is_none_or(|was| edited(was, index)) {
            let used = new.names_used(test);
            analysis.tests.push(ChangedTest {
                file: test.source.path.to_owned(),
                path: test.function.path.clone(),
                line: test.function.line,
                is_new: was.is_none(),
                asserts: used.iter().any(|name| {
                    ["assert", "expect", "raises", "Error", "Fatal", "panic"]
                        .iter()
                        .any(|start| name.starts_with(start))
                }),
                names_used: used.into_iter().map(str::to_owned).collect(),
            });
        }
    }
    for (index, &test) in old.tests.iter().enumerate() {
        let fate = pairing.successors[index].map_or(Fate::Deleted, |is| Fate::Paired {
            file: new.tests[is].source.path.to_owned(),
            path: new.tests[is].function.path.clone(),
            edited: edited(index, is),
        });
        let lost = |name: &&str| names.removed.contains(*name) || names.reshaped.contains(*name);
        analysis.base_tests.push(BaseTest {
            file: test.source.path.to_owned(),
            path: test.function.path.clone(),
            line: test.function.line,
            fate,
            lost_subject: old.names_used(test).into_iter().find(lost).map(str::to_owned),
        });
    }
    analysis.only_adds_tests = edits.iter().all(keeps_test_lines)
        && analysis
            .base_tests
            .iter()
            .all(|test| matches!(test.fate, Fate::Paired { edited: false, .. }));
    Analysis { added_names: names.added, removed_names: names.removed, ..analysis }
}

fn keeps_test_lines(edit: &Edit) -> bool {
    let mut new = edit.new.iter().flat_map(Source::test_text).flat_map(str::lines);
    let mut old = edit.old.iter().flat_map(Source::test_text).flat_map(str::lines);
    old.all(|line| new.any(|other| other == line))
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
    let language = Language::of(change.path()).filter(|_| side(change.path()) == Side::Code)?;
    if language != Language::Rust {
        return Some(language);
    }
    let code = |source: Option<Source>| -> String {
        source.iter().flat_map(Source::code).flat_map(str::split_whitespace).collect()
    };
    let Edit { old, new } = Edit::read(change);
    (code(old) != code(new)).then_some(language)
}

pub fn tests_in(path: &str, bytes: &[u8]) -> Vec<SourceTest> {
    let tests = Source::read(path, bytes).outline.tests.into_iter();
    tests.map(|test| SourceTest { path: test.path, line: test.line, range: test.range }).collect()
}
