//! Everything that the rules on tests need to know about one change.

use devgate_lang::paths::{Role, file_name};
use std::cell::OnceCell;

use crate::behaviour::Behaviour;
use crate::names::Names;
use crate::pairing::Pairing;
use crate::settings::is_settings;
use crate::source::Edit;
use crate::suite::{Suite, Test};

/// A commit's tests, each followed at most once, and only if a rule asks.
pub struct Tests<'a> {
    pub suite: &'a Suite<'a>,
    behaviours: Vec<OnceCell<Behaviour<'a>>>,
}

impl<'a> Tests<'a> {
    fn of(suite: &'a Suite<'a>) -> Self {
        Self { suite, behaviours: suite.tests.iter().map(|_| OnceCell::new()).collect() }
    }

    pub fn test(&self, index: usize) -> Test<'a> {
        self.suite.tests[index]
    }

    pub fn behaviour(&self, index: usize) -> &Behaviour<'a> {
        self.behaviours[index].get_or_init(|| Behaviour::of(self.test(index), self.suite))
    }
}

pub struct Review<'a> {
    pub edits: &'a [Edit<'a>],
    pub names: Names,
    pub old: Tests<'a>,
    pub new: Tests<'a>,
    pub pairing: Pairing<'a>,
    /// For each test of the head, whether it is new or edited.
    pub is_changed: Vec<bool>,
    /// Whether anything changes that could make the product behave otherwise.
    pub changes_product: bool,
}

impl<'a> Review<'a> {
    pub fn of(edits: &'a [Edit<'a>], old: &'a Suite<'a>, new: &'a Suite<'a>) -> Self {
        let pairing = Pairing::of(&old.tests, &new.tests);
        let pairs = pairing.predecessors.iter().zip(&new.tests);
        let differs = |was: Test<'a>, is: Test<'a>| {
            old.reach(was) != new.reach(is)
                || (was.source.outline.has_strict_assert && !is.source.outline.has_strict_assert)
        };
        let is_changed =
            pairs.map(|(was, &is)| was.is_none_or(|was| differs(old.tests[was], is))).collect();
        Self {
            edits,
            names: Names::of(edits),
            old: Tests::of(old),
            new: Tests::of(new),
            pairing,
            is_changed,
            changes_product: edits.iter().any(changes_product),
        }
    }

    /// The head's new and edited tests, each with the base's test that it was.
    pub fn changed(&self) -> impl Iterator<Item = (Option<usize>, usize)> {
        let all = self.pairing.predecessors.iter().enumerate();
        all.filter(|(is, _)| self.is_changed[*is]).map(|(is, was)| (*was, is))
    }

    pub fn unpaired(&self) -> impl Iterator<Item = usize> {
        (0..self.pairing.successors.len()).filter(|&was| self.pairing.successors[was].is_none())
    }
}

fn changes_product(edit: &Edit) -> bool {
    let mut versions = edit.old.iter().chain(&edit.new).filter(|source| source.role == Role::Code);
    versions.any(|source| match source.language {
        _ if is_settings(source.path) => false,
        Some(_) => edit.changes_code(),
        // Hidden files and folders set up editors and services.
        None => !file_name(source.path).starts_with('.') && !source.path.starts_with(".github/"),
    })
}
