//! `devgate.toml` and the user's `config.toml`, as written.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use devgate_model::agent::AgentSpec;
use devgate_model::forge::ForgeKind;
use devgate_model::service::Service;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::job::Role;

/// devgate's settings. Every key is optional.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SettingsFile {
    /// Prepares a fresh worktree. Detected from the lock file; `""` means none.
    pub setup: Option<String>,
    /// Ignored files or folders to bring into each worktree. The `secrets` gate looks for their values.
    pub copy: Option<Vec<InnerPath>>,
    /// Runs once the services are up and before the tests, such as migrations. `""` means none.
    pub prepare: Option<String>,
    /// How to start the application. Jobs are told; devgate does not run it.
    pub start: Option<String>,
    /// Variables for setup, checks, QA commands and jobs. A value may hold `{port}` and `{NAME.url}`.
    pub env: Option<BTreeMap<String, super::services::Value>>,
    /// The servers that each run of tests gets for itself, by name. Detected when absent.
    pub services: Option<BTreeMap<String, Service>>,
    /// The ids of tests that fail for you too. `*` stands for any text. One is excused only while it fails on the base and the change does not touch it.
    pub known_failures: Option<Vec<String>>,
    /// The checks by name, in order. With no test check among them they add to the detected ones; an empty table means none, on purpose.
    pub checks: Option<IndexMap<String, CheckEntry>>,
    /// A command that gets the `--json` object on stdin when a run ends or waits. Only in the user's file.
    pub notify: Option<String>,
    #[serde(default)]
    pub agent: AgentTable,
    #[serde(default)]
    pub forge: ForgeTable,
    #[serde(default)]
    pub pr: PrTable,
    #[serde(default)]
    pub ci: CiTable,
    #[serde(default)]
    pub hooks: HooksTable,
    #[serde(default)]
    pub follow: FollowTable,
    #[serde(default)]
    pub strength: super::strength::StrengthTable,
    pub sandbox: Option<SandboxTable>,
}

#[derive(Debug, JsonSchema)]
#[serde(untagged)]
pub enum CheckEntry {
    Command(String),
    Table(CheckTable),
    /// `false` leaves out the detected check of this name; `test = false` leaves out all of them.
    Off(bool),
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckTable {
    /// A command for `sh -c`.
    pub run: String,
    /// The folder to run it in, from the repository root.
    pub dir: Option<InnerPath>,
    /// Its time limit. Default: `60m`.
    pub timeout: Option<Span>,
    /// A glob for the JUnit XML that it writes.
    pub junit: Option<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AgentTable {
    /// The agent for every role without its own. Default: the first one found on `PATH`.
    pub default: Option<AgentSpec>,
    /// The default agent's model.
    pub model: Option<String>,
    /// Takes over a job when its agent hits a usage limit.
    pub fallback: Option<AgentSpec>,
    /// The time limit of one job. Default: `60m`.
    pub timeout: Option<Span>,
    /// An agent and a model for single roles.
    #[serde(default)]
    pub roles: BTreeMap<Role, RoleTable>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RoleTable {
    /// The role's agent.
    pub agent: Option<AgentSpec>,
    /// The role's model.
    pub model: Option<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ForgeTable {
    /// Default: detected from the remote.
    pub kind: Option<ForgeKind>,
    /// The server's web address, where the remote does not show it. Only in the user's file.
    pub url: Option<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PrTable {
    /// Keep the pull request a draft even when the run is ready. Default: `false`.
    pub draft: Option<bool>,
    /// Show the tester's screenshots in a public repository too. Default: `false`.
    pub images: Option<bool>,
    /// Labels for a new pull request.
    pub labels: Option<Vec<String>>,
    /// Reviewers to ask on a new pull request.
    pub reviewers: Option<Vec<String>>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CiTable {
    /// How long each push waits for CI. Default: `28m 30s`.
    pub timeout: Option<Span>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FollowTable {
    /// The logins of the review bots whose comments `follow` acts on.
    pub bots: Option<Vec<String>>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HooksTable {
    /// Run the repository's `pre-push` hook. Default: `true`.
    pub pre_push: Option<bool>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SandboxTable {
    /// Confine agents, setup, checks and hooks. Default: `true`. Only in the user's file.
    pub enabled: Option<bool>,
    /// More paths that they may write. Only in the user's file.
    pub writable: Option<Vec<PathBuf>>,
    /// Variables to give them that devgate would withhold. Only in the user's file.
    pub pass_env: Option<Vec<String>>,
}

/// A length of time such as `90s`, `20m` or `1h 30m`.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Span(#[schemars(with = "String")] pub Duration);

impl FromStr for Span {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let days_are_24_hours = jiff::SpanRelativeTo::days_are_24_hours();
        let span = text.trim().parse::<jiff::Span>().and_then(|s| s.to_duration(days_are_24_hours));
        let duration = span.ok().and_then(|duration| Duration::try_from(duration).ok());
        let duration = duration.filter(|duration| !duration.is_zero());
        duration
            .map(Self)
            .ok_or_else(|| format!("`{text}` is not a length of time such as \"20m\""))
    }
}

impl TryFrom<String> for Span {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// A path inside the repository.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct InnerPath(pub String);

impl TryFrom<String> for InnerPath {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        let forward = text.trim().replace('\\', "/");
        let parts = Path::new(&forward).components().filter(|part| *part != Component::CurDir);
        let name = |part: Component| match part {
            Component::Normal(name) if name != ".git" => Some(name.to_string_lossy().into_owned()),
            _ => None,
        };
        let names: Option<Vec<String>> = parts.map(name).collect();
        let inside = names.map(|names| Self(names.join("/")));
        inside.ok_or_else(|| format!("`{text}` must be a relative path inside the repository"))
    }
}

impl CheckEntry {
    pub fn command(&self) -> Option<&str> {
        match self {
            Self::Command(run) | Self::Table(CheckTable { run, .. }) => Some(run),
            Self::Off(_) => None,
        }
    }
}

// By hand, because an untagged enum would hide which key of the table is wrong.
impl<'de> Deserialize<'de> for CheckEntry {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct Either;
        impl<'de> Visitor<'de> for Either {
            type Value = CheckEntry;
            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a command, a table with `run`, or `false`")
            }
            fn visit_bool<E: de::Error>(self, is_on: bool) -> Result<CheckEntry, E> {
                if is_on {
                    return Err(E::invalid_value(de::Unexpected::Bool(true), &self));
                }
                Ok(CheckEntry::Off(false))
            }
            fn visit_str<E: de::Error>(self, command: &str) -> Result<CheckEntry, E> {
                Ok(CheckEntry::Command(command.to_owned()))
            }
            fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<CheckEntry, M::Error> {
                CheckTable::deserialize(de::value::MapAccessDeserializer::new(map))
                    .map(CheckEntry::Table)
            }
        }
        match input.deserialize_any(Either)? {
            entry if entry.command().is_some_and(|run| run.trim().is_empty()) => {
                Err(de::Error::custom("the command is empty, so it would always pass"))
            }
            entry => Ok(entry),
        }
    }
}
