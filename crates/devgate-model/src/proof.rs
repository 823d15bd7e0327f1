//! Whether a change's tests fail without it.

use serde::{Deserialize, Serialize};

use crate::finding::{GuardFinding, Rule};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    schemars::JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Proof {
    /// Ran and failed on the base's code, and passes now.
    Proven,
    /// Could not compile or import on the base's code.
    NewApi,
    /// Passes on the base's code too.
    NotRed,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct TestProof {
    pub id: String,
    pub file: String,
    pub proof: Proof,
    /// One line: the failure on the base, a count of cases, or why the label is unknown.
    pub detail: String,
    /// Whether the label satisfies the proof gate. A `new-api` test that asserts nothing does not.
    pub counts: bool,
}

/// What speaks for a change that a rule of the guard has noticed. The gate weighs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mitigation {
    /// Journals of 0.1.0 hold a finding's effect in this place.
    #[serde(alias = "declare", alias = "ask")]
    None,
    /// The finding's message tells why it hides nothing.
    #[serde(alias = "note")]
    AsTold,
    /// The change reworks its tests and leaves the product alone.
    Overhaul,
    DidNotPassOnBase,
    OldTestPasses,
    OldTestIsFlaky,
    FollowsInterface,
    SubjectIsGone,
    DropsNoTest,
    PassesAsBefore,
}

impl GuardFinding {
    /// `message` is one sentence, with or without its full stop.
    pub fn new(rule: Rule, file: &str, line: Option<usize>, message: impl AsRef<str>) -> Self {
        Self {
            rule,
            mitigation: Mitigation::None,
            file: file.to_owned(),
            line,
            test: None,
            message: format!("{}.", message.as_ref().trim_end_matches('.')),
            old: None,
            new: None,
            is_filter: false,
        }
    }

    pub fn mitigated_if(self, holds: bool, mitigation: Mitigation) -> Self {
        if holds { Self { mitigation, ..self } } else { self }
    }

    /// Whether it says that a test or check is weaker, and nothing speaks for that.
    pub fn is_weakening(&self) -> bool {
        self.mitigation == Mitigation::None
            && !matches!(self.rule, Rule::ApiRemoved | Rule::RulesChanged | Rule::NotAnalysed)
    }
}

/// What running mixed versions of code and tests showed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Experiment {
    pub proofs: Vec<TestProof>,
    /// The guard's final findings: the static ones as replay left them, and the dynamic ones.
    pub findings: Vec<GuardFinding>,
}
