//! Writes a plan document that reads back as the same plan.

use devgate_model::inert::Fence;
use devgate_model::text::one_line;
use jiff::Timestamp;

use super::{Plan, Strategy};
use crate::branch::whole_words;
use crate::frontmatter::quote;
use crate::markdown::{self, Kind, LABEL};

impl Plan {
    /// `[{issue}-]{topic}.{YYYY-MM-DD_HHMM}.md`
    pub fn file_name(&self, created: Timestamp) -> String {
        let id = self.issue.as_deref().and_then(crate::branch::issue_token);
        let id = id.map_or(String::new(), |id| id + "-");
        format!("{id}{}.{}.md", self.topic(), created.strftime("%Y-%m-%d_%H%M"))
    }

    fn topic(&self) -> String {
        Some(whole_words(&self.title))
            .filter(|topic| !topic.is_empty())
            .unwrap_or_else(|| "plan".into())
    }

    pub fn render(&self, created: Timestamp) -> String {
        let line = |text: &str| one_line(text, usize::MAX);
        let strategy = match self.strategy {
            Strategy::Single => "SINGLE_CODE_AGENT",
            Strategy::Sequential => "SEQUENTIAL_CODE_AGENTS",
            Strategy::Parallel => "PARALLEL_CODE_AGENTS",
        };
        let issue = self.issue.as_deref().map_or("pending", |issue| issue.trim_start_matches('#'));
        let is_plain = issue.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        let front = [
            Some("type: design-artifact\nversion: 1\nstatus: APPROVED".to_owned()),
            Some(format!("issue: {}", if is_plain { issue.to_owned() } else { quote(issue) })),
            Some(format!("title: {}\nslug: {}", quote(&line(&self.title)), self.topic())),
            self.change_type.map(|kind| format!("change-type: {kind}")),
            Some(format!("created: {created:.0}\nexecution-strategy: {strategy}")),
            self.context_risk.as_deref().map(|risk| format!("context-risk: {}", line(risk))),
        ];
        let front: Vec<_> = front.into_iter().flatten().collect();
        let criteria =
            (1..).zip(&self.criteria).map(|(n, text)| format!("- AC-{n}: {}\n", line(text)));
        let subtasks = (1..).zip(&self.subtasks).map(|(n, subtask)| {
            format!(
                "### Subtask {n}: {}\n{}\n\n",
                line(&subtask.title),
                nested(&subtask.description)
            )
        });
        let guidance = [
            ("### Problem Being Solved", &self.guidance.problem),
            ("### Key Changes to Highlight", &self.guidance.key_changes),
            ("### Breaking Changes", &self.guidance.breaking_changes),
            ("### Reviewer Focus Areas", &self.guidance.reviewer_focus),
        ];
        let sections = [
            ("## Problem Statement", nested(&self.problem)),
            ("## Acceptance Criteria", criteria.collect()),
            ("## Subtask Breakdown", subtasks.collect()),
            ("## Implementation Plan", nested(&self.implementation)),
            ("## Patterns to Follow", nested(&self.patterns)),
            ("## PR Description Guidance", joined(guidance.map(|(h, text)| (h, nested(text))))),
            ("## Test Plan", self.test_plan.iter().map(|line| format!("{line}\n")).collect()),
        ];
        format!("---\n{}\n---\n\n# {}\n\n{}", front.join("\n"), line(&self.title), joined(sections))
    }
}

fn joined<const N: usize>(sections: [(&str, String); N]) -> String {
    let filled = sections.iter().filter(|(_, text)| !text.trim().is_empty());
    let written = filled.map(|(heading, text)| format!("{heading}\n{}\n", text.trim_end()));
    written.collect::<Vec<_>>().join("\n")
}

/// Free text that cannot end its section or swallow the next: its headings are made minor, and
/// what it leaves open is closed.
fn nested(text: &str) -> String {
    let text = markdown::normalise(text);
    let mut out = String::new();
    let mut fence: Option<(Fence, &str)> = None;
    for line in markdown::lines(&text, 0) {
        let bare = line.text.trim_start();
        match line.kind {
            Kind::Heading { level, title } if level < LABEL => out.extend(["#### ", title]),
            Kind::Decoration if bare.chars().all(|c| "=-*".contains(c)) => {}
            _ => out.push_str(line.text),
        }
        out.push('\n');
        if line.kind == Kind::Code {
            fence = match fence {
                Some((open, _)) if open.is_closed_by(bare) => None,
                _ => fence.or(Fence::opened_by(bare).map(|open| (open, bare))),
            };
        }
    }
    out.extend(
        fence.into_iter().flat_map(|(_, opener)| opener.chars().take_while(|c| "`~".contains(*c))),
    );
    let followed = text + "more";
    if markdown::lines(&followed, 0).last().is_some_and(|line| line.kind == Kind::Decoration) {
        out.push_str("-->");
    }
    out
}
