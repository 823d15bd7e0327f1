//! How much of a change its tests pin down.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::one_line;

const SHORTEST_DEFAULT_BUDGET: Duration = Duration::from_secs(20);
const LONGEST_QUOTE: usize = 80;

/// The time that mutants may take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Budget {
    /// This is also what a journal without the setting means.
    #[default]
    Off,
    /// The longer of 20 seconds and one run of the suite.
    Automatic,
    Fixed(Duration),
}

impl Budget {
    pub fn from_setting(setting: Option<Duration>) -> Self {
        match setting {
            None => Self::Automatic,
            Some(Duration::ZERO) => Self::Off,
            Some(time) => Self::Fixed(time),
        }
    }

    pub fn for_suite(self, suite: Duration) -> Duration {
        match self {
            Self::Off => Duration::ZERO,
            Self::Automatic => suite.max(SHORTEST_DEFAULT_BUDGET),
            Self::Fixed(time) => time,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Strength {
    /// The changed lines that can run, in languages whose reach devgate can see.
    pub lines: usize,
    /// Those of them that a test runs.
    pub reached: usize,
    /// Small wrong edits of changed lines, including those that the budget left untried.
    pub mutants: usize,
    /// Those of them that a test notices.
    pub killed: usize,
    /// Whether every line and mutant was judged within the budget.
    pub complete: bool,
    pub unreached: Vec<Line>,
    /// The most telling come first.
    pub survivors: Vec<Survivor>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Line {
    pub file: String,
    /// Counted from 1, in the head's version of the file.
    pub line: usize,
}

/// A wrong edit that passes every test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Survivor {
    pub file: String,
    pub line: usize,
    pub original: String,
    /// Empty when the edit only removes the original.
    pub replacement: String,
}

/// A survivor, or a stretch of unreached lines, in words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub file: String,
    pub line: usize,
    /// It quotes the project's code.
    pub text: String,
}

impl Strength {
    pub fn has_gaps(&self) -> bool {
        !self.unreached.is_empty() || !self.survivors.is_empty()
    }

    pub fn untried(&self) -> usize {
        self.mutants.saturating_sub(self.killed + self.survivors.len())
    }

    pub fn totals(&self) -> String {
        let mut parts = Vec::new();
        // A line is neither while the tests that might run it have not ended.
        let judged = self.reached + self.unreached.len();
        if judged > 0 {
            let bound = if judged < self.lines { "at least " } else { "" };
            parts
                .push(format!("tests run {bound}{} of {} changed lines", self.reached, self.lines));
        }
        if let tried @ 1.. = self.mutants - self.untried() {
            parts.push(format!("tests notice {} of {tried} wrong edits", self.killed));
        }
        match (self.complete, self.untried()) {
            (true, _) if parts.is_empty() => parts.push("no changed line can run".to_owned()),
            (true, _) => {}
            (false, 0) => parts.push("not every line could be judged".to_owned()),
            (false, untried) => parts.push(format!(
                "the time ran out with {untried} of {} wrong edits untried",
                self.mutants
            )),
        }
        parts.join("; ")
    }

    /// All that there is to show, best first: the two kinds take turns.
    pub fn places(&self) -> Vec<Place> {
        let mut stretches = self.unreached_places().into_iter();
        let mut places = Vec::new();
        for survivor in &self.survivors {
            places.push(survivor.place());
            places.extend(stretches.next());
        }
        places.extend(stretches);
        places
    }

    /// One place for each stretch of neighbouring lines, the longest first.
    pub fn unreached_places(&self) -> Vec<Place> {
        let follows = |a: &Line, b: &Line| a.file == b.file && b.line == a.line + 1;
        let mut stretches: Vec<&[Line]> = self.unreached.chunk_by(follows).collect();
        stretches.sort_by_key(|stretch| std::cmp::Reverse(stretch.len()));
        stretches.into_iter().map(unreached_place).collect()
    }
}

fn unreached_place(stretch: &[Line]) -> Place {
    let Line { file, line } = stretch[0].clone();
    let text = match stretch.len() {
        1 => "no test runs this line".to_owned(),
        count => format!("no test runs lines {line}-{}", line + count - 1),
    };
    Place { file, line, text }
}

impl Survivor {
    pub fn place(&self) -> Place {
        let original = one_line(&self.original, LONGEST_QUOTE);
        let edit = if self.replacement.is_empty() {
            format!("remove `{original}`")
        } else {
            format!("change `{original}` to `{}`", one_line(&self.replacement, LONGEST_QUOTE))
        };
        let text = format!("this edit passes every test: {edit}");
        Place { file: self.file.clone(), line: self.line, text }
    }
}

/// What the experiment on one commit showed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Measurement {
    /// The experiment could not judge, for this reason.
    Skipped(String),
    Measured {
        strength: Strength,
        /// How near each new or edited test comes to the change, by id. Absent where not known.
        touches: Vec<(String, Touch)>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Touch {
    /// The change has lines that can run, and the test runs none of them.
    Misses,
    /// The change has no line that can run.
    NothingToRun,
    /// It runs a changed line, but none in a function that the base had.
    NewCode,
    /// It runs a changed line in the body of a function that the base had.
    OldFunction,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_not_tried_counts_against_no_test() {
        for ((lines, reached, mutants, killed), totals) in [
            ((9, 0, 0, 0), "not every line could be judged"),
            (
                (2, 2, 3, 0),
                "tests run 2 of 2 changed lines; the time ran out with 3 of 3 wrong edits untried",
            ),
            (
                (9, 4, 1, 1),
                "tests run at least 4 of 9 changed lines; tests notice 1 of 1 wrong edits; not every line could be judged",
            ),
        ] {
            let strength = Strength { lines, reached, mutants, killed, ..Strength::default() };
            assert_eq!(strength.totals(), totals);
        }
    }

    #[test]
    fn survivors_and_the_longest_unreached_stretches_take_turns() {
        let line = |line| Line { file: "a.py".into(), line };
        let survivor = |line, original: &str, replacement: &str| Survivor {
            file: "a.py".into(),
            line,
            original: original.into(),
            replacement: replacement.into(),
        };
        let strength = Strength {
            unreached: [3, 7, 8, 9].map(line).into(),
            survivors: vec![survivor(1, ">=", ">"), survivor(2, "save(\n  x)", "")],
            ..Strength::default()
        };
        let shown: Vec<_> = strength.places().into_iter().map(|it| (it.line, it.text)).collect();
        let expected = [
            (1, "this edit passes every test: change `>=` to `>`"),
            (7, "no test runs lines 7-9"),
            (2, "this edit passes every test: remove `save( x)`"),
            (3, "no test runs this line"),
        ];
        assert_eq!(shown, expected.map(|(line, text)| (line, text.to_owned())));
    }
}
