//! What a team keeps under `.devgate/`, and which of its rules a job is given.

use devgate_formats::team_rule::{FOLDER, TeamRule};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TeamFiles {
    pub rules: Vec<TeamRule>,
    /// The files under `.devgate/` that mean nothing to devgate.
    pub unread: Vec<String>,
}

impl TeamFiles {
    pub fn unread_note(&self) -> Option<String> {
        (!self.unread.is_empty()).then(|| {
            format!(
                "devgate does not read {}. Under .devgate/ it reads rules/NAME.md and prompts/ROLE.md.",
                self.unread.join(", ")
            )
        })
    }

    /// The rules for the files that have changed.
    pub fn for_review(&self, changed: &[&str]) -> String {
        render(self.rules.iter().filter(|rule| rule.covers_any(changed)))
    }

    /// The rules for those and for the planned ones, and where the others are, since a plan
    /// cannot know every file. With nothing to go by, all of them.
    pub fn for_writing(&self, changed: &[&str], planned: &[&str]) -> String {
        let (given, others): (Vec<_>, Vec<_>) = self.rules.iter().partition(|rule| {
            changed.is_empty() && planned.is_empty()
                || rule.covers_any(changed)
                || planned.iter().any(|glob| rule.may_cover(glob))
        });
        let pointers = others.iter().map(|rule| {
            format!("\nIf you touch {}, read {FOLDER}/{}.md.", rule.paths.join(", "), rule.name)
        });
        let text = render(given.into_iter()) + "\n" + &pointers.collect::<String>();
        text.trim().to_owned()
    }
}

fn render<'a>(rules: impl Iterator<Item = &'a TeamRule>) -> String {
    let sections = rules.map(|rule| match rule.paths.join(", ").as_str() {
        "" => format!("## {}\n{}", rule.name, rule.text),
        paths => format!("## {} (for {paths})\n{}", rule.name, rule.text),
    });
    sections.collect::<Vec<_>>().join("\n\n")
}
