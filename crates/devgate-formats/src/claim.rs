//! Claims: what a gate or a test observed on one commit.

use std::collections::BTreeMap;
use std::fmt;

use devgate_model::ids::{Commit, TpId};
use serde::{Deserialize, Serialize};

/// Older lines of the section are not read.
const LINES_READ: usize = 400;

word_enum! {
    pub enum Outcome: "UPPERCASE" { Pass, Fail, Skip }
}

word_enum! {
    pub enum Claimant: "lowercase" { Test, Validate }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Target {
    Line(TpId),
    Validate,
    Qa,
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(id) => id.fmt(f),
            Self::Validate => f.write_str("gate:validate"),
            Self::Qa => f.write_str("gate:qa"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub target: Target,
    pub outcome: Outcome,
    pub commit: Commit,
    pub by: Claimant,
    pub exit: Option<u8>,
}

impl Claim {
    pub fn line(id: TpId, outcome: Outcome, commit: Commit, exit: Option<u8>) -> Self {
        Self { target: Target::Line(id), outcome, commit, by: Claimant::Test, exit }
    }

    pub fn validated(commit: Commit) -> Self {
        let (outcome, by) = (Outcome::Pass, Claimant::Validate);
        Self { target: Target::Validate, outcome, commit, by, exit: None }
    }

    fn parse(line: &str) -> Option<Self> {
        let mut words = line.strip_prefix("- ")?.split(' ');
        let claim = Self {
            target: match words.next()? {
                "gate:validate" => Target::Validate,
                "gate:qa" => Target::Qa,
                id => Target::Line(id.parse().ok()?),
            },
            outcome: words.next()?.parse().ok()?,
            commit: words.next()?.strip_prefix("sha:")?.parse().ok()?,
            by: words.next()?.strip_prefix("by:")?.parse().ok()?,
            exit: match words.next() {
                Some(word) => Some(crate::plain_number(word.strip_prefix("exit:")?)?),
                None => None,
            },
        };
        words.next().is_none().then_some(claim)
    }
}

impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "- {} {} sha:{} by:{}", self.target, self.outcome, self.commit, self.by)?;
        self.exit.map_or(Ok(()), |code| write!(f, " exit:{code}"))
    }
}

/// The last valid claim for each target.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Claims {
    pub latest: Vec<Claim>,
    /// How many lines were skipped.
    pub malformed: usize,
}

impl Claims {
    pub(crate) fn parse(body: &str) -> Self {
        let mut latest = BTreeMap::new();
        let mut malformed = 0;
        for line in body.lines().rev().take(LINES_READ).filter(|line| !line.is_empty()) {
            match Claim::parse(line) {
                Some(claim) => _ = latest.entry(claim.target).or_insert(claim),
                None => malformed += 1,
            }
        }
        Self { latest: latest.into_values().collect(), malformed }
    }

    pub fn of(&self, target: Target) -> Option<&Claim> {
        self.latest.iter().find(|claim| claim.target == target)
    }
}
