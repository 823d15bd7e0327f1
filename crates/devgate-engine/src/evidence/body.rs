//! Edits a pull request's body without losing what a person types at the same time.

use std::fmt;

use devgate_forges::Forge;
use devgate_formats::splice::{BODY_LIMIT, Malformed};
use devgate_model::forge::Pr;
use devgate_model::scrub::Scrubber;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum BodyResult {
    Edited,
    Unchanged,
    /// There is no test plan.
    Skipped,
    Degraded(String),
}

impl fmt::Display for BodyResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Edited => f.write_str("EDITED"),
            Self::Unchanged => f.write_str("UNCHANGED"),
            Self::Skipped => f.write_str("SKIPPED"),
            Self::Degraded(reason) => write!(f, "DEGRADED ({reason})"),
        }
    }
}

/// Replaces the body with what `edit` makes of it; `edit` runs again if the body changes meanwhile.
/// Only new lines are scrubbed, so a person's own text stays byte for byte.
pub async fn edit_body(
    forge: &dyn Forge,
    scrubber: &Scrubber,
    number: u64,
    edit: impl Fn(&str) -> Result<String, Malformed>,
) -> devgate_forges::Result<BodyResult> {
    try_edit(forge, scrubber, forge.pr(number).await?, edit).await
}

/// As [`edit_body`], from a body that was already read, and with a failed call as a degraded result.
pub(super) async fn edit_from(
    forge: &dyn Forge,
    scrubber: &Scrubber,
    pr: Pr,
    edit: impl Fn(&str) -> Result<String, Malformed>,
) -> BodyResult {
    let result = try_edit(forge, scrubber, pr, edit).await;
    result.unwrap_or_else(|error| BodyResult::Degraded(error.to_string()))
}

async fn try_edit(
    forge: &dyn Forge,
    scrubber: &Scrubber,
    Pr { number, mut body, .. }: Pr,
    edit: impl Fn(&str) -> Result<String, Malformed>,
) -> devgate_forges::Result<BodyResult> {
    let degraded = |reason: &str| Ok(BodyResult::Degraded(reason.to_owned()));
    for _ in 0..2 {
        let new = match edit(&body) {
            Ok(new) => scrubber.scrub_added(&body, &new),
            Err(malformed) => return degraded(&malformed.to_string()),
        };
        if new.as_str() == body {
            return Ok(BodyResult::Unchanged);
        }
        if new.as_str().chars().count() > BODY_LIMIT.max(body.chars().count()) {
            return degraded("body too long");
        }
        let present = forge.pr(number).await?.body;
        if present != body {
            body = present;
            continue;
        }
        forge.set_body(number, &new).await?;
        let stored = forge.pr(number).await?.body;
        return if without_final_newline(&stored) == without_final_newline(new.as_str()) {
            Ok(BodyResult::Edited)
        } else {
            degraded("body read-back mismatch")
        };
    }
    degraded("concurrent edit")
}

fn without_final_newline(text: &str) -> &str {
    text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text)
}
