//! Self-attested exceptions to the evidence policy.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use regex::regex;
use serde::{Deserialize, Serialize};

use crate::Fault;

pub(crate) const HEADING: &str = "## Evidence Exceptions";
const REMOVED: &str = "<>`[]\\/#@&$";
const LONGEST_REASON: usize = 200;

word_enum! {
    pub enum ExceptionKind: "kebab-case" { TicketLink, TestPlan }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exception {
    pub kind: ExceptionKind,
    pub login: Option<String>,
    pub at: Timestamp,
    pub reason: String,
}

impl Exception {
    /// `None` when nothing is left of the reason. A login of another shape counts as unavailable.
    pub fn new(
        kind: ExceptionKind,
        login: Option<&str>,
        at: Timestamp,
        reason: &str,
    ) -> Option<Self> {
        let reason = Some(render_reason(reason)).filter(|reason| !reason.is_empty())?;
        let at = Timestamp::from_second(at.as_second()).ok()?;
        Some(Self { kind, login: login.filter(|l| is_login(l)).map(str::to_owned), at, reason })
    }
}

/// A person's login, as opposed to a `[bot]` account's.
pub fn is_login(text: &str) -> bool {
    (1..=39).contains(&text.len())
        && !text.starts_with('-')
        && text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-')
}

/// The user's words made inert. Empty means that there is no reason.
pub fn render_reason(written: &str) -> String {
    let kept = written.replace(|c| REMOVED.contains(c), "");
    let words = regex!(r"(?:[!-~]|[\p{L}\p{N}]\p{M}*)+").find_iter(&kept);
    let text = words.map(|word| word.as_str()).collect::<Vec<_>>().join(" ");
    text.chars().take(LONGEST_REASON).collect::<String>().trim_end().to_owned()
}

fn is_reason(text: &str) -> bool {
    let allowed = regex!(r"^[ -~\p{L}\p{N}\p{M}]+$");
    allowed.is_match(text)
        && text.chars().count() <= LONGEST_REASON
        && !text.starts_with(' ')
        && !text.contains(|c| REMOVED.contains(c))
}

impl fmt::Display for Exception {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let by = self.login.as_ref().map_or("(login unavailable)".into(), |l| format!("@{l}"));
        write!(f, "- `{}` self-attested by {by} at {:.0}: {}", self.kind, self.at, self.reason)
    }
}

impl FromStr for Exception {
    type Err = &'static str;

    fn from_str(line: &str) -> Result<Self, &'static str> {
        let shape = regex!(
            r"^- `([^`]*)` self-attested by (?:@([A-Za-z0-9][A-Za-z0-9-]{0,38})|\(login unavailable\)) at ([0-9-]{10}T[0-9:]{8}Z): (.*)$"
        );
        let parts = shape
            .captures(line)
            .ok_or("expected ``- `<kind>` self-attested by @<login> at <utc>: <reason>``")?;
        if !is_reason(&parts[4]) {
            return Err("the reason must be 1 to 200 printable characters, none of <>`[]\\/#@&$");
        }
        Ok(Self {
            kind: parts[1].parse().map_err(|_| "the kind must be `ticket-link` or `test-plan`")?,
            login: parts.get(2).map(|login| login.as_str().to_owned()),
            at: parts[3].parse().map_err(|_| "the time is not a real date and time")?,
            reason: parts[4].to_owned(),
        })
    }
}

/// The heading and one line for each kind, with no final newline. `None` for no exceptions.
pub fn section(exceptions: &[Exception]) -> Option<String> {
    let mut ordered: Vec<_> = exceptions.iter().rev().collect();
    ordered.sort_by_key(|exception| exception.kind);
    ordered.dedup_by_key(|exception| exception.kind);
    crate::titled_lines(HEADING, ordered)
}

/// Strictly reads the lines below the heading, which is on line `heading`.
pub(crate) fn parse_lines(heading: usize, body: &str) -> Result<Vec<Exception>, Fault> {
    let mut exceptions: Vec<Exception> = Vec::new();
    for (number, line) in (heading + 1..).zip(body.trim_end_matches(['\r', '\n']).lines()) {
        let new: Exception =
            line.parse().map_err(|e| Fault::at(number, format!("malformed: {e}")))?;
        if exceptions.iter().any(|earlier| earlier.kind == new.kind) {
            return Err(Fault::at(number, format!("duplicate: a second `{}` exception", new.kind)));
        }
        exceptions.push(new);
    }
    match exceptions.is_empty() {
        true => Err(Fault::at(heading, "empty: the section has no exception; remove its heading")),
        false => Ok(exceptions),
    }
}
