//! What the guard says about a change to tests or checks.

mod rule;

use serde::{Deserialize, Serialize};

pub use self::rule::{Explanation, Rule, RuleGroup};
pub use crate::proof::Mitigation;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    Note,
    /// Blocks until the change is declared.
    Declare,
    /// Blocks until a person accepts it.
    Ask,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GuardFinding {
    pub rule: Rule,
    #[serde(alias = "effect")]
    pub mitigation: Mitigation,
    pub file: String,
    pub line: Option<usize>,
    /// The test's id, or its suite path and name.
    pub test: Option<String>,
    /// One sentence that names the test and says what happened to it.
    pub message: String,
    /// The expectation before and after, as short source text.
    pub old: Option<String>,
    pub new: Option<String>,
    /// A setting that only chooses which tests run, and so is harmless if it drops none.
    pub is_filter: bool,
}

impl GuardFinding {
    /// A case that gives way to another, which hides nothing if the old one still passes.
    pub fn replaces_an_input(&self) -> bool {
        self.rule == Rule::TestDeleted && self.new.is_some()
    }

    /// Running the tests may yet turn this finding into a note.
    pub fn awaits_replay(&self) -> bool {
        use Rule::{CheckNeutered, ExpectedChanged, RunnerNarrowed, SnapshotChanged};
        self.replaces_an_input()
            || matches!(
                self.rule,
                ExpectedChanged | SnapshotChanged | RunnerNarrowed | CheckNeutered
            )
    }
}
