//! The one way to run a check on a variant of the tree.

use std::rc::Rc;
use std::time::Duration;

use devgate_model::change::{FileChange, FileKind, Version};
use devgate_model::check::{Check, CheckRun, DEFAULT_TIMEOUT};
use devgate_runners::{Bench, Selection};

use crate::sources::Sources;
use crate::tree::{self, Overlay, Tree};
use crate::variant::{self, Variant};
use crate::{Error, filters};

/// A check tree whose files are rewritten in place, so that builds stay incremental. It holds head
/// at first, and again once this is dropped. The caller cleans up what the runs leave there.
pub struct Lab<'a> {
    pub(crate) bench: &'a Bench,
    pub(crate) sources: Rc<Sources<'a>>,
    tree: Tree<'a>,
    shown: Overlay,
}

impl<'a> Lab<'a> {
    /// `bench.tree` must hold head, set up. `changes` lead from the base to head.
    pub fn new(bench: &'a Bench, changes: &'a [FileChange]) -> Self {
        let sources = Rc::new(Sources::new(changes, &bench.tree));
        Self { bench, sources, tree: Tree::new(&bench.tree), shown: Overlay::new() }
    }

    pub async fn show(&mut self, variant: Variant) -> Result<(), Error> {
        self.tree.show(&Overlay::new())?;
        self.shown = variant.overlay(&self.sources);
        filters::apply(self.bench, &self.sources, &mut self.shown).await?;
        for file in variant::stale_products(&self.shown) {
            if tree::read(&self.bench.tree, &file).is_some() {
                self.shown.entry(file).or_default();
            }
        }
        variant.edits.into_iter().for_each(|(path, bytes)| self.edit(&path, bytes));
        Ok(())
    }

    /// Runs the check as it is written.
    pub async fn run(&mut self, check: &Check, selection: &Selection) -> Result<CheckRun, Error> {
        self.tree.show(&self.shown)?;
        Ok(self.bench.run(check, selection).await?)
    }

    /// Runs the check for its tests alone: neither a linter nor a failed test stops the others.
    pub async fn run_tests(
        &mut self,
        check: &Check,
        selection: &Selection,
    ) -> Result<CheckRun, Error> {
        self.tree.show(&self.shown)?;
        Ok(self.bench.run_tests(check, selection).await?)
    }

    /// A file of the variant that is shown, unless it is a link.
    pub(crate) fn read(&self, path: &str) -> Option<Version> {
        let file =
            self.shown.get(path).cloned().unwrap_or_else(|| tree::read(&self.bench.tree, path));
        file.filter(|it| it.kind != FileKind::Symlink)
    }

    pub(crate) fn edit(&mut self, path: &str, bytes: Vec<u8>) {
        if let Some(file) = self.read(path) {
            self.shown.insert(path.to_owned(), Some(Version { bytes, ..file }));
        }
    }
}

/// The time limits of a check on a variant, from what it `took` on head. Zero means not measured.
#[derive(Clone, Copy)]
pub struct Limits {
    /// Tests that run past this take far longer than they did on head.
    pub tests: Duration,
    /// This leaves time for a build too, since head may have had nothing to compile.
    pub with_build: Duration,
}

impl Limits {
    pub fn of(check: &Check, took: Duration) -> Self {
        let own = check.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let within_own = |limit| if took.is_zero() { own } else { own.min(limit) };
        Self {
            tests: within_own(Duration::from_secs(5) + took * 3),
            with_build: within_own(Duration::from_secs(300) + took * 3),
        }
    }
}

pub fn limited(check: &Check, limit: Duration) -> Check {
    Check { timeout: Some(limit), ..check.clone() }
}
