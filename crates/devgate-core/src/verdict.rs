//! What a gate says about a commit, and how a run ends.

use devgate_model::check::CheckRun;
use devgate_model::finding::{Effect, Rule};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::job::Role;
use crate::question::Topic;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Gate {
    Scrutinize,
    Secrets,
    Guard,
    Validate,
    Evaluate,
    Qa,
    Proof,
    Strength,
    Ci,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Pass,
    Fail,
    Skipped,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Block,
    Note,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub gate: Gate,
    pub rule: Rule,
    pub severity: Severity,
    pub file: Option<String>,
    pub line: Option<usize>,
    pub test: Option<String>,
    pub message: String,
    /// The expectation before the change.
    pub old: Option<String>,
    /// The expectation after it.
    pub new: Option<String>,
    /// How a person settles the finding if the change is meant.
    pub remedy: Option<String>,
    /// The end of the failing command's output. It is never published.
    pub output: Option<String>,
    /// The file with all of that output.
    pub log: Option<std::path::PathBuf>,
    /// Of a guard finding, before anything excused it.
    #[serde(skip)]
    pub effect: Option<Effect>,
}

impl Finding {
    /// Attaches what the command printed.
    pub fn show(&mut self, run: &CheckRun) {
        self.output = Some(run.output.clone());
        self.log = Some(run.log.clone());
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub gate: Gate,
    pub status: Status,
    /// Why the status is what it is, when it is not a plain pass.
    pub reason: Option<String>,
    pub findings: Vec<Finding>,
}

impl Verdict {
    /// A pass, until something is held against it.
    pub fn new(gate: Gate) -> Self {
        Self { gate, status: Status::Pass, reason: None, findings: Vec::new() }
    }

    pub fn skipped(gate: Gate, reason: impl Into<String>) -> Self {
        Self { status: Status::Skipped, reason: Some(reason.into()), ..Self::new(gate) }
    }

    pub fn block(&mut self, rule: Rule, message: impl Into<String>) -> &mut Finding {
        let message = message.into();
        if self.status != Status::Fail {
            (self.status, self.reason) = (Status::Fail, Some(message.clone()));
        }
        self.add(rule, Severity::Block, message)
    }

    pub fn note(&mut self, rule: Rule, message: impl Into<String>) -> &mut Finding {
        self.add(rule, Severity::Note, message.into())
    }

    /// Something that could not be verified. A failure outranks it.
    pub fn doubt(&mut self, rule: Rule, message: impl Into<String>) -> &mut Finding {
        let message = message.into();
        if matches!(self.status, Status::Pass | Status::Skipped) {
            (self.status, self.reason) = (Status::Unknown, Some(message.clone()));
        }
        self.note(rule, message)
    }

    fn add(&mut self, rule: Rule, severity: Severity, message: String) -> &mut Finding {
        self.findings.push_mut(Finding {
            gate: self.gate,
            rule,
            severity,
            file: None,
            line: None,
            test: None,
            message,
            old: None,
            new: None,
            remedy: None,
            output: None,
            log: None,
            effect: None,
        })
    }

    /// Takes over the findings of the parts, and the worst status.
    pub fn absorb(&mut self, parts: impl IntoIterator<Item = Self>) {
        for part in parts {
            let is_worse = match part.status {
                Status::Fail => self.status != Status::Fail,
                Status::Unknown => self.status == Status::Pass,
                Status::Pass | Status::Skipped => false,
            };
            if is_worse {
                (self.status, self.reason) = (part.status, part.reason);
            }
            self.findings.extend(part.findings);
        }
    }

    pub fn failed(&self) -> bool {
        self.status == Status::Fail
    }

    pub fn blocking(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.severity == Severity::Block)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Outcome {
    Ready,
    /// What `check` and `plan` end with in place of `ready`.
    Pass,
    Failed,
    Blocked,
    NoChange,
    Error,
    Waiting,
    Running,
    Unverified,
    Interrupted,
}

impl Outcome {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Ready | Self::Pass => 0,
            Self::Failed | Self::Blocked | Self::NoChange => 1,
            Self::Error => 2,
            Self::Waiting | Self::Running => 3,
            Self::Unverified => 4,
            Self::Interrupted => 130,
        }
    }

    pub fn is_success(self) -> bool {
        self.exit_code() == 0
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct End {
    pub outcome: Outcome,
    pub reason: Option<Reason>,
    pub message: String,
}

impl End {
    pub fn new(outcome: Outcome, reason: impl Into<Reason>, message: impl Into<String>) -> Self {
        Self { outcome, reason: Some(reason.into()), message: message.into() }
    }

    /// The gate that the run ended at, if one did end it.
    pub fn gate(&self) -> Option<Gate> {
        match self.reason.as_ref()? {
            Reason::Gate(gate) => Some(*gate),
            Reason::Question(Topic::Guard) => Some(Gate::Guard),
            Reason::Question(Topic::Proof) => Some(Gate::Proof),
            _ => None,
        }
    }
}

/// What ended or paused a run. It displays as one word.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Reason {
    #[strum(to_string = "{0}")]
    Gate(Gate),
    #[strum(to_string = "{0}")]
    Question(Topic),
    #[strum(to_string = "{0}")]
    Job(Role),
    MaxCost,
    MaxTime,
    UsageLimit,
    BaseRewritten,
    /// Only shown: devgate decides nothing by it.
    #[strum(to_string = "{0}")]
    Label(String),
}

impl From<&str> for Reason {
    fn from(label: &str) -> Self {
        Self::Label(label.to_owned())
    }
}
