//! The `[strength]` table.

use std::time::Duration;

use devgate_model::strength::Budget;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::file::Span;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StrengthTable {
    /// The time for mutants; `"0s"` turns strength off. Default: the longer of `20s` and one run
    /// of the suite.
    pub budget: Option<SpanOrZero>,
}

/// A length of time such as `60s`, or `0s`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct SpanOrZero(#[schemars(with = "String")] Duration);

impl TryFrom<String> for SpanOrZero {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        if text.trim().parse::<jiff::Span>().is_ok_and(|span| span.is_zero()) {
            return Ok(Self(Duration::ZERO));
        }
        text.parse().map(|Span(time)| Self(time))
    }
}

impl From<SpanOrZero> for String {
    fn from(SpanOrZero(time): SpanOrZero) -> Self {
        format!("{:#}", jiff::SignedDuration::try_from(time).unwrap_or(jiff::SignedDuration::MAX))
    }
}

pub(super) fn budget(setting: Option<SpanOrZero>) -> Budget {
    Budget::from_setting(setting.map(|SpanOrZero(time)| time))
}
