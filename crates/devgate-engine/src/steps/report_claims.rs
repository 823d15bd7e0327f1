//! The end of a check on a pull request: whether its published evidence claims more than was
//! found, and the comment of `review --post`.

use devgate_core::opening::Mode;
use devgate_core::output::Reported;
use devgate_core::run::Run;
use devgate_core::verdict::{End, Outcome};
use devgate_core::{counterexample, describe};
use devgate_formats::comment::Row;
use devgate_formats::ladder::State;
use devgate_formats::splice;
use devgate_model::ids::TpId;
use devgate_model::text::clip;

use super::publish;
use crate::engine::Engine;
use crate::{Result, evidence};

const REVIEW_MARKER: &str = "<!-- devgate:review -->";
const LONGEST_COMMENT: usize = 60_000;

pub async fn conclude(engine: &Engine, run: &Run, end: &End) -> Result<Reported> {
    let mut reported = compare(engine, run, end).await?;
    let posts = matches!(&run.opening.mode, Mode::Check(it) if it.review.is_some_and(|it| it.post));
    if posts && let Some((forge, pr)) = publish::forge_and_pr(engine, run).await? {
        let text = counterexample::comment(run, reported.instead.as_ref().unwrap_or(end));
        // Scrubbed before it is cut, so that no half of a secret is left.
        let text = engine.publishable(run, &text).await;
        let text = format!("{REVIEW_MARKER}\n{}", clip(text.as_str(), LONGEST_COMMENT));
        forge
            .upsert_comment(pr.number, REVIEW_MARKER, &engine.publishable(run, &text).await)
            .await?;
        reported.notes.push(format!("The review is posted on {}.", pr.url));
    }
    Ok(reported)
}

/// Claims about the head that do not hold fail the check. Those about an older commit are notes.
async fn compare(engine: &Engine, run: &Run, end: &End) -> Result<Reported> {
    let Some((forge, pr)) = publish::forge_and_pr(engine, run).await? else {
        return Ok(Reported::default());
    };
    let pr = forge.pr(pr.number).await?;
    if pr.head != *run.head() {
        let note = format!("The pull request's head is {}, not this commit.", pr.head.short());
        return Ok(Reported { draft: pr.draft, notes: vec![note], ..Reported::default() });
    }
    let published = evidence::published_record(forge, &pr).await?;
    let mut reported = Reported { draft: pr.draft, ..Reported::default() };
    let mut is_about_head = published.record().is_some_and(|record| record.head == *run.head());
    match splice::EVIDENCE.read(&pr.body) {
        Ok(Some(block)) => {
            reported.disagreements = describe::disagreements(run, block);
            is_about_head = block.contains(run.head().as_str());
        }
        Ok(None) => {
            reported.notes.push("The pull request has no devgate evidence to compare with.".into())
        }
        Err(malformed) => {
            reported.disagreements.push(malformed.to_string());
            is_about_head = true;
        }
    }
    let rows = evidence::assess(forge, &engine.repo, &pr, &published).await.unwrap_or_default();
    for id in ticked(&pr.body) {
        match state_of(id, &rows) {
            // As a CI job, `check` is itself among the runs that have not settled.
            State::Indeterminate => {
                reported.notes.push(format!("{id} is ticked, which cannot be confirmed now."))
            }
            state if state.is_verified() => {}
            state => {
                reported.disagreements.push(format!("{id} is ticked, and is {state} on the head"))
            }
        }
    }
    let has_held = matches!(end.outcome, Outcome::Pass | Outcome::Unverified);
    reported.instead = reported.disagreements.first().filter(|_| is_about_head).map(|claim| {
        let message = format!("The published evidence claims more than was found: {claim}");
        if has_held { End::new(Outcome::Failed, "evidence", message) } else { end.clone() }
    });
    Ok(reported)
}

fn ticked(body: &str) -> impl Iterator<Item = TpId> {
    let lines = splice::TEST_PLAN.read(body).ok().flatten().unwrap_or_default().lines();
    lines.filter_map(|line| {
        line.to_uppercase().strip_prefix("- [X] ")?.split(' ').next()?.parse().ok()
    })
}

fn state_of(id: TpId, rows: &[Row]) -> State {
    rows.iter().find(|row| row.line.id == id).map_or(State::Unverified, |row| row.judged.state)
}
