//! The marked parts of a body, which devgate renews without losing a line that a person wrote.

use std::collections::BTreeMap;

use devgate_formats::branch::ChangeType;
use devgate_formats::splice::{self, Block, Malformed};
use devgate_formats::test_plan;
use devgate_model::ids::TpId;
use serde::{Deserialize, Serialize};

use super::data::{Comment, line_digest, telling_lines};
use crate::brief::Brief;
use crate::opening::Amendment;

const DATA: Comment = Comment("devgate:data");
const LONGEST_BRIEF: usize = 12_000;
/// What devgate adds to a body goes above these, in this order of preference.
const LANDMARKS: [&str; 2] = ["<!-- devgate:evidence -->", "## Evidence Exceptions"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Part {
    Request,
    Criteria,
    Account,
    Files,
    Breaking,
    Focus,
    Review,
}

impl Part {
    pub fn heading(self) -> &'static str {
        match self {
            Self::Request | Self::Criteria => "Summary",
            Self::Account | Self::Files => "Changes",
            Self::Breaking => "Breaking Changes",
            Self::Focus | Self::Review => "Reviewer Focus Areas",
        }
    }

    pub fn block(self) -> Block {
        Block(match self {
            Self::Request => "devgate:request",
            Self::Criteria => "devgate:criteria",
            Self::Account => "devgate:account",
            Self::Files => "devgate:files",
            Self::Breaking => "devgate:breaking",
            Self::Focus => "devgate:focus",
            Self::Review => "devgate:review",
        })
    }
}

/// What a later run, in any clone, needs to know of the body.
#[derive(Default, Serialize, Deserialize)]
pub struct Data {
    pub brief: Option<Asked>,
    /// For each part, a digest of each line that devgate wrote there.
    wrote: BTreeMap<String, String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Asked {
    title: String,
    kind: ChangeType,
    criteria: Vec<String>,
    assumptions: Vec<String>,
    amendments: Vec<Amendment>,
    scenarios: Vec<(TpId, String)>,
}

impl Asked {
    /// `None` if it would crowd out what people read.
    pub fn of(brief: &Brief) -> Option<Self> {
        let Brief { title, kind, criteria, assumptions, amendments, scenarios, .. } = brief.clone();
        let asked = Self { title, kind, criteria, assumptions, amendments, scenarios };
        (DATA.write(&asked).len() <= LONGEST_BRIEF).then_some(asked)
    }

    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let amended = self.amendments.iter_mut();
        [&mut self.title]
            .into_iter()
            .chain(self.criteria.iter_mut().chain(&mut self.assumptions))
            .chain(amended.flat_map(|it| it.questions.iter_mut().chain([&mut it.text])))
            .chain(self.scenarios.iter_mut().map(|(_, scenario)| scenario))
    }
}

impl Data {
    pub fn read(body: &str) -> Self {
        DATA.read(body).unwrap_or_default()
    }

    pub fn comment(&self) -> String {
        DATA.write(self)
    }

    /// The body with this data in place of the data that it had.
    pub fn put(&self, body: &str) -> String {
        match body.lines().find(|line| DATA.is_on(line)) {
            Some(old) => body.replacen(old, &self.comment(), 1),
            None => add(body, &self.comment()),
        }
    }

    pub fn has_written(&self, part: Part) -> bool {
        self.wrote.contains_key(&part.to_string())
    }

    /// The part between its markers, which is remembered as devgate's own.
    pub fn write(&mut self, part: Part, text: &str) -> String {
        self.wrote.insert(part.to_string(), digests(text));
        part.block().wrap(text)
    }

    /// A part whose words have not changed is not touched, and one that a person took out stays
    /// out. Lines that a person wrote inside it move to just below it.
    pub fn renew(&mut self, body: &str, part: Part, text: &str) -> Result<String, Malformed> {
        let (block, own) = (part.block(), self.wrote.get(&part.to_string()));
        let (Ok(Some(present)), Some(own)) = (block.read(body), own) else {
            return Ok(body.to_owned());
        };
        if *own == digests(text) {
            return Ok(body.to_owned());
        }
        let is_theirs = |line: &&str| !own.split(' ').any(|known| known == line_digest(line));
        let theirs: Vec<&str> = telling_lines(present).filter(is_theirs).collect();
        let mut body = block.put(body, text)?;
        if !theirs.is_empty() {
            let end = format!("<!-- /{} -->", block.0);
            body = body.replacen(&end, &format!("{end}\n\n{}\n", theirs.join("\n")), 1);
        }
        self.write(part, text);
        Ok(body)
    }
}

fn digests(text: &str) -> String {
    telling_lines(text).map(line_digest).collect::<Vec<_>>().join(" ")
}

/// Adds a paragraph above the evidence.
pub fn add(body: &str, text: &str) -> String {
    add_above(body, text, &LANDMARKS)
}

/// Adds a paragraph at the end, but for the exceptions, which are always last.
pub fn append(body: &str, text: &str) -> String {
    add_above(body, text, &LANDMARKS[1..])
}

fn add_above(body: &str, text: &str, landmarks: &[&str]) -> String {
    match landmarks.iter().find_map(|landmark| body.find(&format!("\n{landmark}"))) {
        Some(at) => format!("{}\n{text}\n{}", &body[..at], &body[at..]),
        None => format!("{body}\n\n{text}"),
    }
}

/// The criteria and test plan of a pull request that a run in another clone opened.
pub fn recovered_brief(title: &str, body: &str) -> Option<Brief> {
    let test_plan = test_plan::parse_checklist(splice::TEST_PLAN.read(body).ok()??).ok()?;
    let brief = match Data::read(body).brief {
        Some(Asked { title, kind, criteria, assumptions, amendments, scenarios }) => {
            Brief { criteria, assumptions, amendments, scenarios, ..Brief::named(title, kind) }
        }
        None => brief_of_first_form(title, body),
    };
    let is_whole = test_plan.iter().map(|line| line.ac).max()? <= brief.criteria.len();
    is_whole.then_some(Brief { test_plan, ..brief })
}

/// devgate 0.1.0 published words and no data.
fn brief_of_first_form(title: &str, body: &str) -> Brief {
    let criterion = |number: usize| {
        let start = format!("- AC-{number}: ");
        body.lines().find_map(|line| line.strip_prefix(&start)).map(str::to_owned)
    };
    let words = title.split_once(": ").map_or(title, |(_, words)| words).to_owned();
    let kind = ChangeType::from_wording(title).unwrap_or(ChangeType::Feat);
    Brief { criteria: (1..).map_while(criterion).collect(), ..Brief::named(words, kind) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn renewing_keeps_every_line_that_a_person_wrote() {
        let mut data = Data::default();
        let body = format!("Top\n{}\nEnd", data.write(Part::Account, "One.\n\nTwo."));
        let edited = body.replace("Two.", "Two, said better.").replace('\n', "\r\n");
        assert_eq!(data.renew(&edited, Part::Account, "One.\n\nTwo.").unwrap(), edited);
        let renewed = data.renew(&edited, Part::Account, "Three.").unwrap();
        let lines: Vec<&str> = telling_lines(&renewed).filter(|it| !it.starts_with('<')).collect();
        assert_eq!(lines, ["Top", "Three.", "Two, said better.", "End"]);
        assert_eq!(data.renew("Mine.", Part::Account, "Four.").unwrap(), "Mine.");
    }
}
