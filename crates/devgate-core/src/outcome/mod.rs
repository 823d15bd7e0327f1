//! A run as `--json` prints it. Every other view of a run is drawn from this.

mod of_run;
mod standing;

use std::path::PathBuf;

use devgate_formats::ladder::State;
use devgate_model::agent::Usage;
use devgate_model::ids::{Branch, Commit, RunId, TpId};
use devgate_model::proof::{Proof, TestProof};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::counterexample::Standing;
use crate::job::{ClaimKind, Role};
use crate::question::{Choice, Topic};
use crate::verdict::{End, Finding, Gate, Outcome, Reason, Status};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    pub run: Option<RunId>,
    pub outcome: Outcome,
    /// One word: the gate, topic, role or limit that ended or paused the run.
    pub reason: Option<String>,
    pub message: String,
    /// The command that takes the run further.
    pub next: Option<String>,
    pub title: Option<String>,
    /// The INPUT that the run was given, cut to one line.
    pub input: Option<String>,
    pub branch: Option<Branch>,
    pub base: Option<BaseSummary>,
    pub head: Option<Commit>,
    /// The tree that holds a job's unfinished edits.
    pub worktree: Option<PathBuf>,
    pub pr: Option<PrSummary>,
    /// The document that `plan` wrote.
    pub plan_file: Option<PathBuf>,
    pub gates: Vec<GateSummary>,
    pub test_plan: Vec<LineSummary>,
    pub tests: Vec<TestProof>,
    pub findings: Vec<Finding>,
    /// Null when it was not measured.
    #[serde(default)]
    pub strength: Option<devgate_model::strength::Strength>,
    #[serde(default)]
    pub counterexamples: Vec<ExampleSummary>,
    pub pending: Vec<Pending>,
    pub usage: UsageSummary,
    /// The policy, the test plan's tally, the evidence lines and the exceptions.
    pub evidence: Vec<String>,
    /// `TRACEABILITY: DEGRADED` lines.
    pub traceability: Vec<String>,
    pub notes: Vec<String>,
    #[schemars(with = "Option<String>")]
    pub started: Option<jiff::Timestamp>,
    /// How long engines have worked on the run.
    pub seconds: f64,
    /// Where the time went. Activities overlap.
    #[serde(default)]
    pub time: Vec<crate::spent::Spent>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BaseSummary {
    pub branch: Option<Branch>,
    pub commit: Commit,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PrSummary {
    pub url: Option<String>,
    pub number: Option<u64>,
    pub draft: bool,
    pub body_file: Option<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct GateSummary {
    pub name: Gate,
    pub status: Status,
    /// Null when the gate was not reached.
    pub commit: Option<Commit>,
    pub fixes: usize,
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LineSummary {
    pub id: TpId,
    pub state: State,
    pub proof: Option<Proof>,
    pub scenario: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ExampleSummary {
    pub id: String,
    pub kind: ClaimKind,
    pub summary: String,
    pub command: String,
    pub status: Standing,
    /// Why it is refuted, or why the difference is intended.
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Pending {
    Question { id: String, topic: Topic, choices: Vec<Choice>, text: String },
    Job { id: String, file: PathBuf, role: Role },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct UsageSummary {
    pub jobs: usize,
    #[serde(flatten)]
    pub total: Usage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Liveness {
    Live,
    Stopped,
}

impl Summary {
    pub fn stopped_for(&self, reason: Reason) -> bool {
        self.reason == Some(reason.to_string())
    }

    /// For an end that no run led to.
    pub fn bare(End { outcome, reason, message }: End) -> Self {
        Self {
            run: None,
            outcome,
            reason: reason.map(|reason| reason.to_string()),
            message,
            next: None,
            title: None,
            input: None,
            branch: None,
            base: None,
            head: None,
            worktree: None,
            pr: None,
            plan_file: None,
            gates: Vec::new(),
            test_plan: Vec::new(),
            tests: Vec::new(),
            findings: Vec::new(),
            strength: None,
            counterexamples: Vec::new(),
            pending: Vec::new(),
            usage: UsageSummary::default(),
            evidence: Vec::new(),
            traceability: Vec::new(),
            notes: Vec::new(),
            started: None,
            seconds: 0.0,
            time: Vec::new(),
        }
    }
}
