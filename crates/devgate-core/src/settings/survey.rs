//! A survey's report, and other settings that may take the place of the detected ones.

use devgate_model::check::Check;
use devgate_model::service::{ServiceKind, World};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a run may still try, and what detection knew of the tests that it did not take.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Search {
    pub may_survey: bool,
    /// The services of a compose file, for a base that fails without them.
    pub compose: Option<World>,
    /// The keys that a settings file gives, which nothing replaces.
    pub stated: Vec<String>,
    /// A `[checks]` table is the whole list.
    pub is_whole_list: bool,
    /// It says `test = false`.
    pub has_no_tests_on_purpose: bool,
    /// The languages that a step of CI tests which was left out.
    pub left_out_tests: Vec<String>,
}

impl Search {
    pub fn states(&self, key: &str) -> bool {
        self.stated.iter().any(|own| own == key)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SurveyReport {
    pub checks: Vec<SurveyedCheck>,
    pub setup: Option<String>,
    pub prepare: Option<String>,
    pub env: Option<Vec<Variable>>,
    pub services: Option<Vec<ServiceKind>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SurveyedCheck {
    pub name: String,
    pub run: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Variable {
    pub name: String,
    pub value: String,
}

/// Where settings to try come from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Attempt {
    Remembered,
    Compose,
    Surveyed(Option<SurveyReport>),
}

/// The settings that say how a project is checked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    pub setup: Option<String>,
    pub world: World,
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tried {
    /// Set if the settings ran tests on the base and passed.
    pub adopted: Option<Proposal>,
    /// What the user should know.
    pub note: Option<String>,
}
