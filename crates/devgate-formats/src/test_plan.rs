//! Test-plan lines: `- [ ] TP-1 (AC-1) scenario — method:ci [files: src/**]`.

use std::fmt;
use std::str::FromStr;

use devgate_model::ids::TpId;
use devgate_model::text::{digest, one_line};
use regex::regex;
use serde::{Deserialize, Serialize};

use crate::{Fault, glob};

pub(crate) const HEADING: &str = "## Test Plan";
const SEPARATOR: &str = " — method:";
const FORBIDDEN: &str = "<>`[]#@/";
const TO_FULL_WIDTH: u32 = 0xFEE0;
const LONGEST_SCENARIO: usize = 200;
const MOST_GLOBS: usize = 10;

word_enum! {
    /// How a line is verified.
    #[derive(schemars::JsonSchema)]
    pub enum Method: "lowercase" { Ci, Local, Manual }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TpLine {
    pub id: TpId,
    /// The acceptance criterion, counted from 1.
    pub ac: usize,
    pub scenario: String,
    pub method: Method,
    pub files: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidLine {
    #[error("expected `- [ ] TP-<n> (AC-<m>) <scenario> — method:<ci|local|manual>`")]
    Shape,
    #[error("the TP number must be 1 to 200, with no leading zero")]
    Number,
    #[error("the line must cite exactly one criterion, `(AC-1)` to `(AC-999)`")]
    Criterion,
    #[error("the scenario must be 1 to 200 printable characters with no space at either end")]
    Scenario,
    #[error("the scenario may not hold `{0}`")]
    Forbidden(String),
    #[error("the line must end in `— method:ci`, `— method:local` or `— method:manual`")]
    Method,
    #[error("`files:` takes 1 to 10 globs of `A-Za-z0-9._/*?-`, separated by `, `")]
    Files,
}

impl TpLine {
    /// A valid line from loose parts. A forbidden character becomes its full-width look-alike, and
    /// a glob that cannot be written is widened.
    pub fn repaired(
        id: TpId,
        ac: usize,
        scenario: &str,
        method: Method,
        files: &[impl AsRef<str>],
    ) -> Result<Self, InvalidLine> {
        let mut files: Vec<_> = files.iter().filter_map(|f| glob::repair(f.as_ref())).collect();
        if files.len() > MOST_GLOBS {
            // With no globs, any later commit makes the line stale.
            files.clear();
        }
        Self { id, ac, scenario: repair_scenario(scenario), method, files }.checked()
    }

    /// Reads a line as a person or a model writes it, without its bullet and box.
    pub(crate) fn read_loosely(text: &str) -> Result<Self, InvalidLine> {
        let head = regex!(r"^[*_`]*(?i-u:TP)[-‐‑– ]?([0-9]+)[*_`:. ]*[-–—]? *(.*)$");
        let head = head.captures(text).ok_or(InvalidLine::Shape)?;
        let id = head[1].parse().ok().and_then(TpId::new).ok_or(InvalidLine::Number)?;
        let cited = regex!(r"^[(（\[] *(?i-u:AC)[-‐‑– ]?([0-9]+) *[)）\]](?:\*\*)?:? *(.*)$");
        let cited = cited.captures(&head[2]).ok_or(InvalidLine::Criterion)?;
        let tail = regex!(
            r"^(.*)[*`(]*(?i-u:method)\** *[:：][*` ]*([A-Za-z]+)[*`).]* *(?:[\[(] *(?i-u:files?) *:(.*)[\])])?\.?$"
        );
        let tail = tail.captures(&cited[2]).ok_or(InvalidLine::Method)?;
        let scenario = tail[1].trim_end_matches(['*', '`', '(']).trim_end();
        let files: Vec<_> = tail.get(3).map_or(vec![], |list| list.as_str().split(',').collect());
        Self::repaired(
            id,
            cited[1].parse().map_err(|_| InvalidLine::Criterion)?,
            scenario.trim_end_matches(['-', '–', '—', '―', '−']),
            tail[2].to_lowercase().parse().map_err(|_| InvalidLine::Method)?,
            &files,
        )
    }

    /// The scenario with ASCII in place of its look-alikes. One that stands beside other wide
    /// text may be the writer's own, and stays.
    pub fn unrepaired_scenario(&self) -> String {
        let narrow = |c: char| {
            let ascii = (c as u32).checked_sub(TO_FULL_WIDTH).and_then(char::from_u32);
            ascii.filter(|ascii| FORBIDDEN.contains(*ascii) || "&-".contains(*ascii))
        };
        let chars: Vec<char> = self.scenario.chars().collect();
        let restored = chars.iter().enumerate().map(|(at, &c)| {
            let mut around = chars[at.saturating_sub(1)..chars.len().min(at + 2)].iter();
            let is_among_wide = around.any(|&c| c >= '\u{2e80}' && narrow(c).is_none());
            narrow(c).filter(|_| !is_among_wide).unwrap_or(c)
        });
        restored.collect()
    }

    /// Whether a change to `path` makes this line's evidence stale.
    pub fn covers(&self, path: &str) -> bool {
        self.files.is_empty() || self.files.iter().any(|pattern| glob::covers(pattern, path))
    }

    /// Ties a published record to this exact text.
    pub fn digest(&self) -> String {
        digest(self.to_string())
    }

    fn checked(self) -> Result<Self, InvalidLine> {
        let scenario = &self.scenario;
        if !(1..=999).contains(&self.ac) {
            Err(InvalidLine::Criterion)
        } else if !(1..=LONGEST_SCENARIO).contains(&scenario.chars().count())
            || scenario.trim_matches(' ') != scenario
            || !scenario.chars().all(is_printable)
        {
            Err(InvalidLine::Scenario)
        } else if let Some(found) =
            scenario.matches(|c| FORBIDDEN.contains(c)).chain(scenario.matches(SEPARATOR)).next()
        {
            Err(InvalidLine::Forbidden(found.to_owned()))
        } else if self.files.len() > MOST_GLOBS || !self.files.iter().all(|f| glob::is_valid(f)) {
            Err(InvalidLine::Files)
        } else {
            Ok(self)
        }
    }
}

fn is_printable(c: char) -> bool {
    matches!(c, ' '..='~') || !regex!(r"[\p{C}\p{Zl}\p{Zp}]").is_match(c.encode_utf8(&mut [0; 4]))
}

fn repair_scenario(written: &str) -> String {
    let full_width = |c: char| match FORBIDDEN.contains(c) {
        true => char::from_u32(c as u32 + TO_FULL_WIDTH).unwrap_or(c),
        false => c,
    };
    let visible = written.chars().filter(|&c| c.is_whitespace() || is_printable(c));
    let text = one_line(&visible.map(full_width).collect::<String>(), LONGEST_SCENARIO);
    // An entity or `GH-1` would be a mention or a reference in the pull request.
    let text = regex!("&([A-Za-z]+;)").replace_all(&text, "＆$1");
    let text = regex!(r"(?i-u:\b(GH))-([0-9])").replace_all(&text, "${1}－$2");
    text.replace(SEPARATOR, " — method：")
}

/// Strict: only the exact shape.
impl FromStr for TpLine {
    type Err = InvalidLine;

    fn from_str(line: &str) -> Result<Self, InvalidLine> {
        let rest = line.strip_prefix("- [ ] ").filter(|rest| rest.starts_with("TP-"));
        let (id, rest) = rest.and_then(|rest| rest.split_once(' ')).ok_or(InvalidLine::Shape)?;
        let cited = rest.strip_prefix("(AC-").and_then(|rest| rest.split_once(") "));
        let (ac, rest) = cited.ok_or(InvalidLine::Criterion)?;
        let (scenario, rest) = rest.rsplit_once(SEPARATOR).ok_or(InvalidLine::Method)?;
        let (method, files) = match rest.split_once(" [files: ") {
            Some((method, list)) => {
                let list = list.strip_suffix(']').ok_or(InvalidLine::Files)?;
                (method, list.split(", ").map(str::to_owned).collect())
            }
            None => (rest, Vec::new()),
        };
        Self {
            id: id.parse().map_err(|_| InvalidLine::Number)?,
            ac: crate::plain_number(ac).ok_or(InvalidLine::Criterion)?,
            scenario: scenario.to_owned(),
            method: method.parse().map_err(|_| InvalidLine::Method)?,
            files,
        }
        .checked()
    }
}

impl fmt::Display for TpLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, ac, scenario, method, files } = self;
        write!(f, "- [ ] {id} (AC-{ac}) {scenario}{SEPARATOR}{method}")?;
        if files.is_empty() { Ok(()) } else { write!(f, " [files: {}]", files.join(", ")) }
    }
}

/// Strictly reads numbered lines, which must hold at least one entry, in ascending order.
pub(crate) fn parse_lines<'a>(
    lines: impl IntoIterator<Item = (usize, &'a str)>,
) -> Result<Vec<TpLine>, Fault> {
    let mut plan: Vec<TpLine> = Vec::new();
    for (number, text) in lines.into_iter().filter(|(_, text)| !text.is_empty()) {
        let line: TpLine =
            text.parse().map_err(|e| Fault::at(number, format!("malformed: {e}")))?;
        if let Some(last) = plan.last().filter(|last| last.id >= line.id) {
            let code = if last.id == line.id { "duplicate" } else { "order" };
            let cause = format!("{code}: {} follows {}; numbers must ascend", line.id, last.id);
            return Err(Fault::at(number, cause));
        }
        plan.push(line);
    }
    if plan.is_empty() {
        Err(Fault::whole("empty: the test plan has no TP line"))
    } else {
        Ok(plan)
    }
}

/// The heading and the lines, with no final newline. `None` for no lines.
pub fn section(plan: &[TpLine]) -> Option<String> {
    crate::titled_lines(HEADING, plan)
}

/// The content of the pull request's block, with a tick for each verified line.
pub fn checklist(plan: &[TpLine], is_verified: impl Fn(TpId) -> bool) -> String {
    let lines = plan.iter().map(|line| match is_verified(line.id) {
        true => line.to_string().replacen("[ ]", "[x]", 1),
        false => line.to_string(),
    });
    crate::titled_lines(HEADING, lines).unwrap_or_default()
}

/// Stands in for the [`checklist`] in a body that has no room for it.
pub fn counts_only(tally: &crate::ladder::Tally) -> String {
    format!("{HEADING}\n{tally} (counts only: the TP lines exceed the PR body limit)")
}

/// Reads what [`checklist`] wrote. Ticks prove nothing and are dropped.
pub fn parse_checklist(content: &str) -> Result<Vec<TpLine>, Fault> {
    let unticked = content.replace("- [x] TP-", "- [ ] TP-").replace("- [X] TP-", "- [ ] TP-");
    parse_lines((1..).zip(unticked.lines()).filter(|(_, line)| *line != HEADING))
}

/// The block of a new pull request, with its markers and no ticks or final newline.
pub fn block(plan: &[TpLine]) -> String {
    crate::splice::TEST_PLAN.wrap(&checklist(plan, |_| false))
}
