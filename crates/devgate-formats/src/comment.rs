//! The evidence comment of a pull request, and the record that it carries.

use std::fmt;

use devgate_model::ids::{Commit, TpId};
use devgate_model::text::digest;
use jiff::Timestamp;
use regex::regex;
use serde::{Deserialize, Serialize};

use crate::claim::{Claim, Outcome};
use crate::exception::{Exception, ExceptionKind};
use crate::ladder::{Judged, RunRef, State, Tally};
use crate::test_plan::TpLine;
use crate::{Fault, plain_number, titled_lines};

/// How every evidence comment starts.
pub const MARKER: &str = "<!-- devflow:evidence ";
/// A longer full form gives way to the stub.
const FULL_LIMIT: usize = 55_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub head: Commit,
    pub lines: Vec<LineRecord>,
    pub exceptions: Vec<ExceptionRecord>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LineRecord {
    pub id: TpId,
    pub state: State,
    pub claim: Option<Claim>,
    pub run: Option<RunRef>,
    /// [`TpLine::digest`] of the line that was judged.
    pub digest: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExceptionRecord {
    pub kind: ExceptionKind,
    pub login: Option<String>,
    pub at: Timestamp,
}

/// A test-plan line with its state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub line: TpLine,
    pub claim: Option<Claim>,
    pub judged: Judged,
}

impl From<&Exception> for ExceptionRecord {
    fn from(exception: &Exception) -> Self {
        Self { kind: exception.kind, login: exception.login.clone(), at: exception.at }
    }
}

impl From<&Row> for LineRecord {
    fn from(Row { line, claim, judged }: &Row) -> Self {
        let (state, run) = (judged.state, judged.run);
        Self { id: line.id, state, claim: claim.clone(), run, digest: line.digest() }
    }
}

/// The head that a comment's first line names, if that line is the marker.
pub fn marked_head(comment: &str) -> Option<Commit> {
    let fields = comment.lines().next()?.strip_prefix(MARKER)?.strip_suffix(" -->")?;
    let (head, key) = fields.strip_prefix("head:")?.split_once(" key:")?;
    head.parse().ok().filter(|_| is_digest(key))
}

fn is_digest(text: &str) -> bool {
    text.len() == 12 && text.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
}

impl Record {
    pub fn new(head: Commit, rows: &[Row], mut exceptions: Vec<ExceptionRecord>) -> Self {
        exceptions.sort_by_key(|exception| exception.kind);
        Self { head, lines: rows.iter().map(LineRecord::from).collect(), exceptions }
    }

    /// Fails for a comment without the marker, and for a void record.
    pub fn parse(comment: &str) -> Result<Self, Fault> {
        let head = marked_head(comment).ok_or_else(|| Fault::at(1, "no evidence marker"))?;
        let mut record = Self { head, lines: Vec::new(), exceptions: Vec::new() };
        for (number, text) in (1..).zip(comment.lines()) {
            if let Some(line) = LineRecord::parse(text) {
                if record.lines.last().is_some_and(|last| last.id >= line.id) {
                    return Err(Fault::at(
                        number,
                        format!("{} is repeated or out of order", line.id),
                    ));
                }
                if !line.is_consistent() {
                    return Err(Fault::at(
                        number,
                        format!("{} contradicts its outcome", line.state),
                    ));
                }
                record.lines.push(line);
            } else if let Some(new) = ExceptionRecord::parse(text) {
                if record.exceptions.iter().any(|earlier| earlier.kind == new.kind) {
                    return Err(Fault::at(number, format!("a second `{}` exception", new.kind)));
                }
                record.exceptions.push(new);
            }
        }
        Ok(record)
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty() && self.exceptions.is_empty()
    }

    pub fn tally(&self) -> Tally {
        self.lines.iter().map(|line| line.state).collect()
    }

    fn entry_for(&self, line: &TpLine) -> Option<&LineRecord> {
        self.lines.iter().find(|entry| entry.id == line.id && entry.digest == line.digest())
    }

    /// Whether exactly this text was recorded.
    pub fn has_text_of(&self, line: &TpLine) -> bool {
        self.entry_for(line).is_some()
    }

    /// The recorded claim, if it was made for exactly this text.
    pub fn claim_for(&self, line: &TpLine) -> Option<&Claim> {
        self.entry_for(line)?.claim.as_ref()
    }

    fn entries(&self) -> String {
        let lines = self.lines.iter().map(ToString::to_string);
        lines.chain(self.exceptions.iter().map(ToString::to_string)).collect::<Vec<_>>().join("\n")
    }

    pub fn key(&self) -> String {
        digest(self.entries())
    }

    /// The comment with states and commits, but no scenario or reason.
    pub fn stub(&self) -> String {
        let (head, key, tally, entries) = (&self.head, self.key(), self.tally(), self.entries());
        let title = format!("## Test Plan Evidence — {}", head.short());
        format!("{MARKER}head:{head} key:{key} -->\n{title}\n{tally}\n\n{entries}")
    }

    /// The stub and its tables; or the stub alone, when that would be too long.
    pub fn full(&self, rows: &[Row], reasons: &[Exception]) -> String {
        let rows = rows.iter().map(|Row { line, judged, .. }| {
            let run = match (judged.run, &judged.run_url) {
                (None, _) => "—".to_owned(),
                (Some(RunRef::NoRuns), _) => "no runs".to_owned(),
                (Some(run), Some(url)) => format!("[{run}]({})", cell(url)),
                (Some(run), None) => run.to_string(),
            };
            let TpLine { id, ac, method, scenario, .. } = line;
            format!("| {id} | AC-{ac} | {method} | {} | {run} | {} |", judged.state, cell(scenario))
        });
        let exceptions = self.exceptions.iter().map(|recorded| {
            let given = reasons.iter().find(|exception| exception.kind == recorded.kind);
            let reason = given.map_or("—".to_owned(), |exception| cell(&exception.reason));
            format!("| {} | {} | {:.0} | {reason} |", recorded.kind, recorded.by(), recorded.at)
        });
        let parts = [
            Some(self.stub()),
            titled_lines(
                "| TP | AC | Method | State | Run | Scenario |\n|---|---|---|---|---|---|",
                rows,
            ),
            titled_lines("| Exception | By | At | Reason |\n|---|---|---|---|", exceptions),
        ];
        let full = parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n");
        if full.chars().count() > FULL_LIMIT { self.stub() } else { full }
    }
}

fn cell(text: &str) -> String {
    text.replace('\\', "\\\\").replace('|', "\\|")
}

impl LineRecord {
    fn parse(text: &str) -> Option<Self> {
        let shape = regex!(
            r"^- (TP-[0-9]+) ([A-Z-]+) sha:([0-9a-z]+) out:([A-Za-z]+)(?: run:(none|[0-9]+/[0-9]+))?(?: exit:([0-9]+))? h:([0-9a-f]{12})$"
        );
        let parts = shape.captures(text)?;
        let id = parts[1].parse().ok()?;
        let run = match parts.get(5).map(|run| run.as_str().split_once('/')) {
            Some(Some((id, n))) => {
                Some(RunRef::Run { id: id.parse().ok()?, attempt: n.parse().ok()? })
            }
            Some(None) => Some(RunRef::NoRuns),
            None => None,
        };
        let exit = match parts.get(6) {
            Some(code) => Some(plain_number(code.as_str())?),
            None => None,
        };
        let claim = match (&parts[3], &parts[4]) {
            ("none", "none") => None,
            (commit, outcome) => {
                Some(Claim::line(id, outcome.parse().ok()?, commit.parse().ok()?, exit))
            }
        };
        Some(Self { id, state: parts[2].parse().ok()?, claim, run, digest: parts[7].to_owned() })
    }

    fn is_consistent(&self) -> bool {
        match self.claim.as_ref().map(|claim| claim.outcome) {
            Some(Outcome::Pass) => true,
            Some(Outcome::Fail) => !self.state.is_verified(),
            Some(Outcome::Skip) => self.state == State::Unverified,
            None => matches!(self.state, State::Unverified | State::Indeterminate),
        }
    }
}

impl fmt::Display for LineRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "- {} {}", self.id, self.state)?;
        match &self.claim {
            Some(claim) => write!(f, " sha:{} out:{}", claim.commit, claim.outcome)?,
            None => write!(f, " sha:none out:none")?,
        }
        if let Some(run) = self.run {
            write!(f, " run:{run}")?;
        }
        if let Some(code) = self.claim.as_ref().and_then(|claim| claim.exit) {
            write!(f, " exit:{code}")?;
        }
        write!(f, " h:{}", self.digest)
    }
}

impl ExceptionRecord {
    fn parse(text: &str) -> Option<Self> {
        let fields = text.strip_prefix("- exception:")?.strip_suffix(" status:self-attested")?;
        let (kind, rest) = fields.split_once(" by:")?;
        let (by, at) = rest.split_once(" at:")?;
        let login = match by {
            "unavailable" => None,
            _ => Some(by.strip_prefix('@').filter(|l| crate::exception::is_login(l))?.to_owned()),
        };
        Some(Self { kind: kind.parse().ok()?, login, at: at.parse().ok()? })
    }

    fn by(&self) -> String {
        self.login.as_ref().map_or("unavailable".to_owned(), |login| format!("@{login}"))
    }
}

impl fmt::Display for ExceptionRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "- exception:{} by:{} at:{:.0} status:self-attested",
            self.kind,
            self.by(),
            self.at
        )
    }
}

word_enum! {
    /// Whether a trusted person other than the author has approved.
    pub enum Approval: "lowercase" { Yes, No, Unchecked }
}

/// The `EVIDENCE` line. It describes the pull request before anything is written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub pr: u64,
    pub record: Record,
    pub approval: Approval,
    /// Whether the comment was there already; `None` when none is due.
    pub posted: Option<bool>,
    pub body_changed: bool,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { pr, record, approval, .. } = self;
        let tally = record.tally();
        let stale = record.lines.iter().filter(|line| line.state == State::Stale);
        let stale = crate::list_or(stale.map(|line| line.id), "none");
        let kinds = crate::list_or(record.exceptions.iter().map(|each| each.kind), "none");
        let posted = self.posted.map_or("n/a", |posted| if posted { "yes" } else { "no" });
        let body = if self.body_changed { "changed" } else { "same" };
        write!(f, "EVIDENCE pr:{pr} head:{} total:{} ", record.head, tally.total())?;
        write!(f, "{} stale:{stale} exceptions:{kinds} ", tally.counts(':', " "))?;
        write!(f, "approval:{approval} key:{} posted:{posted} body:{body}", record.key())
    }
}
