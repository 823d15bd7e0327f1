//! The state of a test-plan line, from its claim and what git and CI say.

use std::fmt;

use devgate_model::ids::Commit;
use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use crate::claim::{Claim, Outcome};
use crate::test_plan::{Method, TpLine};

/// A longer diff makes every older claim stale.
const MOST_PATHS: usize = 5000;

word_enum! {
    #[derive(schemars::JsonSchema)]
    pub enum State: "SCREAMING-KEBAB-CASE" {
        VerifiedCi, AttestedLocal, Unverified, Stale, Failed, Indeterminate
    }
}

impl State {
    pub fn is_verified(self) -> bool {
        matches!(self, Self::VerifiedCi | Self::AttestedLocal)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Conclusion {
    Success,
    /// Skipped or neutral: it neither fails a line nor verifies it.
    Skipped,
    Failing,
    /// Unfinished, cancelled or anything else.
    Unsettled,
}

/// The latest attempt of a workflow run, pipeline or commit status.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub id: u64,
    pub attempt: u64,
    pub conclusion: Conclusion,
    pub commit: Commit,
    pub url: String,
}

/// The CI run behind a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RunRef {
    NoRuns,
    Run { id: u64, attempt: u64 },
}

impl fmt::Display for RunRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoRuns => f.write_str("none"),
            Self::Run { id, attempt } => write!(f, "{id}/{attempt}"),
        }
    }
}

/// What is known about a claim. `None` means that it could not be found out.
#[derive(Clone, Copy, Debug)]
pub struct Facts<'a> {
    pub head: &'a Commit,
    /// The claim's commit is the head or an ancestor of it, and not part of the base.
    pub in_pr: Option<bool>,
    /// The paths changed from the claim's commit to the head.
    pub diff: Option<&'a [String]>,
    /// The runs at the claim's commit.
    pub runs: Option<&'a [Run]>,
    /// Consulted when an older commit had no runs.
    pub head_runs: Option<&'a [Run]>,
    pub repo_url: &'a str,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judged {
    pub state: State,
    pub run: Option<RunRef>,
    pub run_url: Option<String>,
}

impl From<State> for Judged {
    fn from(state: State) -> Self {
        Self { state, run: None, run_url: None }
    }
}

pub fn judge(line: &TpLine, claim: Option<&Claim>, facts: &Facts) -> Judged {
    let counts = |claim: &&Claim| claim.outcome != Outcome::Skip && facts.in_pr != Some(false);
    let Some(claim) = claim.filter(counts) else { return State::Unverified.into() };
    let judged = climb(line, claim, facts, facts.runs, &claim.commit);
    match facts.head_runs {
        Some(runs) if judged.run == Some(RunRef::NoRuns) && claim.commit != *facts.head => {
            climb(line, claim, facts, Some(runs), facts.head)
        }
        _ => judged,
    }
}

fn climb(line: &TpLine, claim: &Claim, facts: &Facts, runs: Option<&[Run]>, at: &Commit) -> Judged {
    let runs = if line.method == Method::Ci { runs } else { Some(&[][..]) };
    let first =
        |wanted| runs?.iter().filter(|run| run.conclusion == wanted).min_by_key(|run| run.id);
    let citing = |state, run: Option<&Run>| Judged {
        state,
        run: run.map(|run| RunRef::Run { id: run.id, attempt: run.attempt }),
        run_url: run.map(|run| run.url.clone()),
    };
    let is_older = claim.commit != *facts.head;
    let unsettled = first(Conclusion::Unsettled);
    let lacks_diff = is_older && !line.files.is_empty() && facts.diff.is_none();
    let Some(runs) = runs.filter(|_| facts.in_pr.is_some() && !lacks_diff && unsettled.is_none())
    else {
        return citing(State::Indeterminate, unsettled);
    };
    let diff = facts.diff.unwrap_or_default();
    let is_touched = || diff.len() > MOST_PATHS || diff.iter().any(|path| line.covers(path));
    if is_older && (line.files.is_empty() || is_touched()) {
        return State::Stale.into();
    }
    let failing = first(Conclusion::Failing);
    let bad_exit = line.method == Method::Local && claim.exit.is_some_and(|code| code != 0);
    if claim.outcome == Outcome::Fail || bad_exit || failing.is_some() {
        return citing(State::Failed, failing);
    }
    let home = format!("{}/", facts.repo_url.trim_end_matches('/'));
    let is_ours = |run: &Run| run.commit == *at && run.url.starts_with(&home);
    match (line.method, first(Conclusion::Success)) {
        (Method::Ci, Some(run)) if runs.iter().all(is_ours) => citing(State::VerifiedCi, Some(run)),
        (Method::Ci, _) if runs.is_empty() => {
            Judged { run: Some(RunRef::NoRuns), ..State::AttestedLocal.into() }
        }
        (Method::Local, _) if claim.exit == Some(0) => State::AttestedLocal.into(),
        (Method::Manual, _) => State::AttestedLocal.into(),
        _ => State::Unverified.into(),
    }
}

/// How many lines are in each state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally(Vec<State>);

impl Tally {
    pub fn total(&self) -> usize {
        self.0.len()
    }

    pub fn count(&self, state: State) -> usize {
        self.0.iter().filter(|each| **each == state).count()
    }

    pub fn verified(&self) -> usize {
        self.0.iter().filter(|state| state.is_verified()).count()
    }

    /// The line of the final report.
    pub fn report_line(&self) -> String {
        let [ci, local] = [State::VerifiedCi, State::AttestedLocal].map(|state| self.count(state));
        let (verified, total) = (self.verified(), self.total());
        format!("Test plan: {verified}/{total} verified (VERIFIED-CI {ci}, ATTESTED-LOCAL {local})")
    }

    pub(crate) fn counts(&self, link: char, separator: &str) -> String {
        let counts = State::iter().map(|state| format!("{state}{link}{}", self.count(state)));
        counts.collect::<Vec<_>>().join(separator)
    }
}

impl FromIterator<State> for Tally {
    fn from_iter<I: IntoIterator<Item = State>>(states: I) -> Self {
        Self(states.into_iter().collect())
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Verified {}/{}: {}", self.verified(), self.total(), self.counts(' ', ", "))
    }
}
