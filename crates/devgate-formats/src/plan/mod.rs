//! Plan documents.

mod read;
mod write;

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::branch::ChangeType;
use crate::test_plan::TpLine;

/// Where plans are kept, relative to the checkout.
pub const FOLDER: &str = ".devflow/docs/design";

/// How the subtasks are given to agents.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
    strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Strategy {
    #[default]
    Single,
    Sequential,
    Parallel,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("`{0}` is not a strategy; use single, sequential or parallel")]
pub struct UnknownStrategy(String);

/// Takes `sequential` as well as `SEQUENTIAL_CODE_AGENTS`.
impl FromStr for Strategy {
    type Err = UnknownStrategy;

    fn from_str(text: &str) -> Result<Self, UnknownStrategy> {
        match text.trim().to_lowercase().split(['_', '-', ' ']).next() {
            Some("single") => Ok(Self::Single),
            Some("sequential") => Ok(Self::Sequential),
            Some("parallel") => Ok(Self::Parallel),
            _ => Err(UnknownStrategy(text.to_owned())),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Subtask {
    pub title: String,
    pub description: String,
}

/// What the plan wants the pull request to say. A part that it leaves out is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Guidance {
    pub problem: String,
    pub key_changes: String,
    pub breaking_changes: String,
    pub reviewer_focus: String,
}

/// A section that the document lacks is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// From the frontmatter, else the top heading, else the first line of text.
    pub title: String,
    /// As written; `pending` counts as none.
    pub issue: Option<String>,
    pub change_type: Option<ChangeType>,
    pub strategy: Strategy,
    pub context_risk: Option<String>,
    pub problem: String,
    /// `AC-1` first.
    pub criteria: Vec<String>,
    pub subtasks: Vec<Subtask>,
    pub implementation: String,
    pub patterns: String,
    pub guidance: Guidance,
    pub test_plan: Vec<TpLine>,
    /// The whole document below the frontmatter, for the agent. Rendering does not use it.
    pub body: String,
}

impl Plan {
    /// Whether the `plan` job can be skipped.
    pub fn is_complete(&self) -> bool {
        !self.criteria.is_empty() && !self.test_plan.is_empty()
    }
}
