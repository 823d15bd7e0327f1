//! What the guard tells its callers about a change.

use std::collections::BTreeSet;
use std::ops::Range;

use devgate_model::finding::GuardFinding;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Analysis {
    /// Those that await replay carry their blocking effect.
    pub findings: Vec<GuardFinding>,
    /// New or edited on head, not merely moved.
    pub tests: Vec<ChangedTest>,
    /// Every test that the base has in a changed file.
    pub base_tests: Vec<BaseTest>,
    /// Definitions, parameters and modules on the code side.
    pub added_names: BTreeSet<String>,
    pub removed_names: BTreeSet<String>,
    /// Nothing of the base's test side was edited or removed.
    pub only_adds_tests: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangedTest {
    pub file: String,
    /// As in [`SourceTest`].
    pub path: Vec<String>,
    pub line: usize,
    pub is_new: bool,
    /// It, or a helper that it calls, asserts something.
    pub asserts: bool,
    /// The names in it, and in the helpers and constants that it uses.
    pub names_used: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BaseTest {
    pub file: String,
    pub path: Vec<String>,
    pub line: usize,
    pub fate: Fate,
    /// A name that it uses and that the change removes, renames or gives another signature.
    pub lost_subject: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It is this test of the head.
    Paired {
        file: String,
        path: Vec<String>,
        edited: bool,
    },
    /// Its assertions live on in other tests: it was split, merged or a duplicate.
    Absorbed,
    Deleted,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceTest {
    /// The enclosing modules, classes or suites within the file, then the test's name.
    pub path: Vec<String>,
    pub line: usize,
    /// In the decoded text, with attributes and decorators.
    pub range: Range<usize>,
}
