//! Whether a change's tests fail without it.

use serde::{Deserialize, Serialize};

use crate::finding::GuardFinding;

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

/// What running mixed versions of code and tests showed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Experiment {
    pub proofs: Vec<TestProof>,
    /// The guard's final findings: the static ones as replay left them, and the dynamic ones.
    pub findings: Vec<GuardFinding>,
}
