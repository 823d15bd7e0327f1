//! What a language knows about running one commit's tests on the other's code.

mod diagnostics;
pub mod script;
pub mod titles;

use std::ops::Range;

use devgate_model::change::Side;
use devgate_model::check::TestResult;

pub use self::diagnostics::{Diagnostic, diagnostics};
use crate::Language;
use crate::paths::stem;
use crate::reading::Rough;
use crate::tree::Node;
use crate::words::mentions;

/// The files of both commits.
pub trait Files {
    /// `None` when that commit lacks the file.
    fn text(&self, side: Side, path: &str) -> Option<String>;
    /// The paths of head's files in a folder.
    fn list(&self, folder: &str) -> Vec<String>;
    /// The paths that only the base has.
    fn removed(&self) -> Vec<String>;
    /// Whether the change adds the file, and does not merely rename another.
    fn is_added(&self, path: &str) -> bool;
}

/// Each default is right for a language that has nothing of the kind.
pub trait Mixing: Sync {
    /// Whether `result` can have come from a test in `file`, although its runner names another
    /// file or none.
    fn may_hold(&self, file: &str, result: &TestResult) -> bool {
        result.file.as_deref().and_then(Language::of).is_none() && mentions(&result.id, stem(file))
    }

    /// Whether `result`, which `file` may hold, is the test at `path` or one of its cases.
    fn is_named(&self, _file: &str, path: &[String], result: &TestResult) -> bool {
        let (Some((name, suites)), Some(shown)) = (path.split_last(), result.path.last()) else {
            return false;
        };
        titles::names_in(shown).any(|it| it == name)
            && suites.iter().all(|it| mentions(&result.id, it))
    }

    /// Where the test may be written, if `result` is of this language and names no such file.
    fn likely_files(&self, _result: &TestResult, _files: &dyn Files) -> Vec<String> {
        Vec::new()
    }

    /// Whether `result` is of this language, and the base lacks all that it would be built against.
    fn is_in_new_module(&self, _result: &TestResult, _files: &dyn Files) -> bool {
        false
    }

    /// Whether `result` is of this language, and is an example in the code's documentation.
    fn is_doctest(&self, _result: &TestResult) -> bool {
        false
    }

    /// The items directly in `scope`, each with its documentation.
    fn documented<'t>(&self, _scope: Node<'t>, _source: &str) -> Vec<Documented<'t>> {
        Vec::new()
    }

    /// Whether a file that looks like code is built only for tests.
    fn is_test_module(&self, _path: &str, _side: Side, _files: &dyn Files) -> bool {
        false
    }

    /// The other path at which the same module may lie.
    fn other_path(&self, _path: &str) -> Option<String> {
        None
    }

    /// `code` with the inline tests of `tests` in place of its own.
    fn graft(&self, _code: &str, _tests: &str) -> Option<String> {
        None
    }

    /// Where a build puts its copies and compiled forms of `source`, which may be any file.
    fn products(&self, _source: &str) -> Vec<String> {
        Vec::new()
    }

    /// The smallest piece around a compiler's error that the file can do without. `test` is the
    /// test around it. Setup code is never such a piece: its tests would fail for no fault of the code.
    fn erasable(
        &self,
        _error: Node,
        _source: &str,
        test: Option<Range<usize>>,
    ) -> Option<Range<usize>> {
        test
    }

    /// The places that have the same errors, where the compiler stopped before it named them.
    fn unnamed_errors<'e>(
        &self,
        _root: Node,
        _source: &str,
        _errors: &[&'e Diagnostic],
    ) -> Vec<(usize, &'e Diagnostic)> {
        Vec::new()
    }

    /// Mends what erasing has broken. `root` is the tree of `original`.
    fn tidy(&self, _root: Node, _original: &str, _erased: &mut String) {}

    /// Takes what `errors` says is missing out of the imports of a file that does not load, and out
    /// of the code that runs as it loads. Returns the names that the file has lost.
    fn unimport(&self, _file: &str, _source: &mut String, _errors: &str) -> Vec<String> {
        Vec::new()
    }

    /// The names that a file imports, if a missing one is no error until it is used.
    fn unchecked_imports(&self, _file: &str, _source: &str) -> Vec<String> {
        Vec::new()
    }
}

impl Mixing for Rough {}

/// An item's documentation, which may be empty.
#[derive(Default)]
pub struct Doc {
    pub parts: Vec<Range<usize>>,
    /// Where other documentation would go, and what must follow it there.
    pub place: usize,
    pub separator: String,
}

impl Doc {
    pub fn text(&self, source: &str) -> String {
        let parts = self.parts.iter().map(|part| source[part.clone()].trim_end());
        parts.collect::<Vec<_>>().join("\n")
    }
}

/// Something in a scope. The one with no name is the scope itself.
pub struct Documented<'t> {
    pub name: String,
    pub doc: Doc,
    pub body: Option<Node<'t>>,
}
