//! Which agent does a job, and what that cost.

use std::fmt;
use std::iter::Sum;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub enum AgentSpec {
    /// A program that devgate has an adapter for, such as `claude`.
    Named(String),
    Acp(String),
    Command(String),
    Host,
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` needs a command after the colon")]
pub struct EmptyCommand(String);

impl FromStr for AgentSpec {
    type Err = EmptyCommand;
    fn from_str(text: &str) -> Result<Self, EmptyCommand> {
        match text.split_once(':') {
            Some(("acp" | "command", rest)) if rest.trim().is_empty() => {
                Err(EmptyCommand(text.to_owned()))
            }
            Some(("acp", command)) => Ok(Self::Acp(command.to_owned())),
            Some(("command", command)) => Ok(Self::Command(command.to_owned())),
            _ if text == "host" => Ok(Self::Host),
            _ => Ok(Self::Named(text.to_owned())),
        }
    }
}

impl AgentSpec {
    /// A name that is safe to publish: a command may hold local paths.
    pub fn label(&self) -> &str {
        match self {
            Self::Named(name) => name,
            Self::Acp(_) => "acp",
            Self::Command(_) => "command",
            Self::Host => "host",
        }
    }
}

impl fmt::Display for AgentSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Acp(command) | Self::Command(command) => write!(f, "{}:{command}", self.label()),
            Self::Named(_) | Self::Host => f.write_str(self.label()),
        }
    }
}

impl TryFrom<String> for AgentSpec {
    type Error = EmptyCommand;
    fn try_from(text: String) -> Result<Self, EmptyCommand> {
        text.parse()
    }
}

impl From<AgentSpec> for String {
    fn from(spec: AgentSpec) -> String {
        spec.to_string()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Usage {
    /// Cached tokens included.
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Null when the agent reports no cost.
    pub cost_usd: Option<f64>,
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(usages: I) -> Self {
        usages.fold(Self::default(), |a, b| Self {
            input_tokens: a.input_tokens.saturating_add(b.input_tokens),
            output_tokens: a.output_tokens.saturating_add(b.output_tokens),
            cost_usd: a.cost_usd.into_iter().chain(b.cost_usd).reduce(|a, b| a + b),
        })
    }
}
