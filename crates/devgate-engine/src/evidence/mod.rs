//! Works out a pull request's evidence again, and publishes it in the body and one comment.

mod body;
mod facts;
mod record;
#[cfg(test)]
mod tests;

use std::fmt;

pub use body::{BodyResult, edit_body};
use devgate_forges::Forge;
use devgate_formats::comment::{self, Approval, ExceptionRecord, Record, Row, Summary};
use devgate_formats::evidence::{self, Evidence, Target};
use devgate_formats::ladder::State;
use devgate_formats::settings::Publication;
use devgate_formats::splice::{self, Malformed};
use devgate_formats::test_plan::{self, TpLine};
use devgate_git::Repo;
use devgate_model::forge::{Pr, PrState};
use devgate_model::ids::TpId;
use devgate_model::scrub::{Scrubbed, Scrubber};
use facts::Judge;
pub use record::{Published, published_record};
use serde::{Deserialize, Serialize};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Forge(#[from] devgate_forges::Error),
    #[error("the evidence file is malformed, {0}; fix or remove it")]
    File(devgate_formats::Fault),
    #[error(
        "the test plan in the pull request cannot be used, {0}; refresh it from its evidence file"
    )]
    Plan(String),
    #[error("pull request {0} is {1}, so its evidence stays as it is")]
    NotOpen(u64, PrState),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum CommentResult {
    Posted,
    /// It was there already, or there is nothing to say.
    Skipped,
    Off,
    Degraded(String),
}

impl fmt::Display for CommentResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Posted => f.write_str("POSTED"),
            Self::Skipped => f.write_str("SKIPPED"),
            Self::Off => f.write_str("OFF"),
            Self::Degraded(reason) => write!(f, "DEGRADED ({reason})"),
        }
    }
}

/// Displays as the `EVIDENCE` line and the `**Body**` line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refreshed {
    pub summary: Summary,
    pub body: BodyResult,
    pub comment: CommentResult,
}

impl Refreshed {
    pub fn states(&self) -> Vec<(TpId, State)> {
        self.summary.record.lines.iter().map(|line| (line.id, line.state)).collect()
    }

    pub fn result_line(&self) -> String {
        format!("**Body**: {} · **Comment**: {}", self.body, self.comment)
    }

    /// The reasons for `TRACEABILITY: DEGRADED (…)` lines.
    pub fn degraded(&self) -> Vec<String> {
        let mut reasons = Vec::new();
        if let BodyResult::Degraded(reason) = &self.body {
            reasons.push(reason.clone());
        }
        if let CommentResult::Degraded(reason) = &self.comment {
            reasons.push(reason.clone());
        }
        reasons
    }
}

impl fmt::Display for Refreshed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.summary, self.result_line())
    }
}

/// A failed write is a degraded result, not an error. After an error nothing has been written.
pub async fn refresh(
    forge: &dyn Forge,
    repo: &Repo,
    scrubber: &Scrubber,
    number: u64,
    evidence_file: Option<&str>,
    publication: Publication,
) -> Result<Refreshed, Error> {
    let file = evidence_file.map(evidence::parse).transpose().map_err(Error::File)?;
    let file = scrub_scenarios(file.unwrap_or_default(), scrubber);
    let (pr, comments) = tokio::try_join!(forge.pr(number), forge.comments(number))?;
    if pr.state != PrState::Open {
        return Err(Error::NotOpen(number, pr.state));
    }
    let published = record::among(forge, &pr, &comments).await;
    let (rows, approved) =
        tokio::join!(rows(forge, repo, &pr, &file, &published), forge.is_approved(&pr));
    let rows = rows?;
    let exceptions = match published.record() {
        Some(record) if file.exceptions.is_empty() => record.exceptions.clone(),
        _ => file.exceptions.iter().map(ExceptionRecord::from).collect(),
    };
    let record = Record::new(pr.head.clone(), &rows, exceptions);
    let text = scrubber.scrub(&match publication {
        Publication::Full => record.full(&rows, &file.exceptions),
        Publication::Stub | Publication::Off => record.stub(),
    });

    let viewer = forge.viewer().await?;
    let ours =
        comments.iter().rfind(|c| c.author == viewer && comment::marked_head(&c.body).is_some());
    let is_posted = ours.is_some_and(|ours| says_as_much(&ours.body, &text));
    let is_due = publication != Publication::Off && !record.is_empty();
    let edit = |body: &str| with_checklist(body, &rows, &record);
    let body_changed = !rows.is_empty() && edit(&pr.body).is_ok_and(|new| new != pr.body);
    let body = if rows.is_empty() {
        BodyResult::Skipped
    } else {
        body::edit_from(forge, scrubber, pr, edit).await
    };
    let lacks_claims = rows.iter().any(|row| row.claim.is_none());
    let comment = match published {
        _ if publication == Publication::Off => CommentResult::Off,
        _ if !is_due || is_posted => CommentResult::Skipped,
        // Writing now could erase the only copy of those claims.
        Published::Unchecked if lacks_claims => {
            CommentResult::Degraded("author not checked".into())
        }
        _ => match forge.upsert_comment(number, comment::MARKER, &text).await {
            Ok(_) => CommentResult::Posted,
            Err(error) => CommentResult::Degraded(error.to_string()),
        },
    };
    let approval = match approved {
        Ok(true) => Approval::Yes,
        Ok(false) => Approval::No,
        Err(_) => Approval::Unchecked,
    };
    let posted = is_due.then_some(is_posted);
    Ok(Refreshed {
        summary: Summary { pr: number, record, approval, posted, body_changed },
        body,
        comment,
    })
}

/// The states that the published plan and claims have now. Writes nothing.
pub async fn assess(
    forge: &dyn Forge,
    repo: &Repo,
    pr: &Pr,
    published: &Published,
) -> Result<Vec<Row>, Error> {
    rows(forge, repo, pr, &Evidence::default(), published).await
}

/// A line's digest must be that of the text that is published.
fn scrub_scenarios(mut file: Evidence, scrubber: &Scrubber) -> Evidence {
    for line in &mut file.plan {
        line.scenario = scrubber.scrub(&line.scenario).to_string();
    }
    file
}

/// Whether `posted` starts with `text`. A full comment is not cut down to the same record's stub.
fn says_as_much(posted: &str, text: &Scrubbed) -> bool {
    let wanted = text.as_str().lines();
    posted.lines().take(wanted.clone().count()).eq(wanted)
}

async fn rows(
    forge: &dyn Forge,
    repo: &Repo,
    pr: &Pr,
    file: &Evidence,
    published: &Published,
) -> Result<Vec<Row>, Error> {
    let record = published.record();
    let is_from_file = !file.plan.is_empty();
    let plan = if is_from_file { file.plan.clone() } else { plan_in_body(&pr.body, record)? };
    let mut judge = Judge::new(forge, repo, pr);
    let mut rows = Vec::new();
    for line in plan {
        // Anyone who can edit the body can reword a line there.
        let is_genuine = is_from_file || record.is_some_and(|record| record.has_text_of(&line));
        let filed = file.claims.of(Target::Line(line.id)).filter(|_| is_genuine);
        let recorded = record.and_then(|record| record.claim_for(&line));
        // A claim on a commit that was never pushed takes nothing from one on the pull request.
        let claim = match filed {
            Some(filed) if judge.is_outside(&filed.commit).await => recorded.or(Some(filed)),
            _ => filed.or(recorded),
        };
        let claim = claim.cloned();
        let judged = match &claim {
            Some(claim) => judge.judge(&line, claim).await,
            None if *published == Published::Unchecked => State::Indeterminate.into(),
            None => State::Unverified.into(),
        };
        rows.push(Row { line, claim, judged });
    }
    Ok(rows)
}

fn plan_in_body(body: &str, record: Option<&Record>) -> Result<Vec<TpLine>, Error> {
    let content = splice::TEST_PLAN.read(body).map_err(|error| Error::Plan(error.to_string()))?;
    let plan = content.map(test_plan::parse_checklist).transpose();
    let plan = plan.map_err(|fault| Error::Plan(fault.cause))?.unwrap_or_default();
    let mut recorded = record.iter().flat_map(|record| &record.lines);
    match recorded.find(|recorded| !plan.iter().any(|line| line.id == recorded.id)) {
        Some(lost) => Err(Error::Plan(format!("it lacks the recorded {}", lost.id))),
        None => Ok(plan),
    }
}

fn with_checklist(body: &str, rows: &[Row], record: &Record) -> Result<String, Malformed> {
    let plan: Vec<_> = rows.iter().map(|row| row.line.clone()).collect();
    let is_verified =
        |id| rows.iter().any(|row| row.line.id == id && row.judged.state.is_verified());
    let whole = splice::TEST_PLAN.put(body, &test_plan::checklist(&plan, is_verified))?;
    if whole.chars().count() > splice::BODY_LIMIT {
        splice::TEST_PLAN.put(body, &test_plan::counts_only(&record.tally()))
    } else {
        Ok(whole)
    }
}
