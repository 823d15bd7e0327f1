//! The evidence file: a test plan, exceptions and claims.

use devgate_model::ids::Branch;
use serde::{Deserialize, Serialize};

pub use crate::claim::{Claim, Claimant, Claims, Outcome, Target};
use crate::exception::{self, Exception};
use crate::test_plan::{self, TpLine};
use crate::{DOCS_FOLDER, Fault};

const CLAIMS_HEADING: &str = "## Claims";
const HEADINGS: [&str; 3] = [test_plan::HEADING, exception::HEADING, CLAIMS_HEADING];

/// Relative to the checkout.
pub fn path(branch: &Branch) -> String {
    format!("{DOCS_FOLDER}/evidence-{}.md", branch.slug())
}

/// A section that the file lacks is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub plan: Vec<TpLine>,
    pub exceptions: Vec<Exception>,
    pub claims: Claims,
}

/// Text from one `## ` line to the next.
pub(crate) struct Section<'a> {
    pub heading: &'a str,
    pub line: usize,
    pub body: &'a str,
    /// The offset just after the body.
    pub end: usize,
}

pub(crate) fn sections(text: &str) -> Vec<Section<'_>> {
    let mut sections: Vec<Section> = Vec::new();
    let mut end = 0;
    for (line, raw) in (1..).zip(text.split_inclusive('\n')) {
        end += raw.len();
        let heading = raw.trim_end_matches(['\r', '\n']);
        if heading == "##" || heading.starts_with("## ") {
            sections.push(Section { heading, line, body: "", end });
        } else if let Some(open) = sections.last_mut() {
            open.body = &text[open.end - open.body.len()..end];
            open.end = end;
        }
    }
    sections
}

fn claims_section(text: &str) -> Option<Section<'_>> {
    sections(text).into_iter().rfind(|section| section.heading == CLAIMS_HEADING)
}

/// Strictly reads the sections that the file has. Only malformed claims are skipped.
pub fn parse(text: &str) -> Result<Evidence, Fault> {
    let sections = sections(text);
    let mut evidence = Evidence::default();
    if sections.is_empty() && !text.trim().is_empty() {
        evidence.plan = test_plan::parse_lines((1..).zip(text.lines()))?;
    }
    for (index, &Section { heading, line, body, .. }) in sections.iter().enumerate() {
        if sections[..index].iter().any(|earlier| earlier.heading == heading) {
            return Err(Fault::at(line, format!("malformed: a second `{heading}` section")));
        }
        match heading {
            test_plan::HEADING => {
                evidence.plan = test_plan::parse_lines((line + 1..).zip(body.lines()))?
            }
            exception::HEADING => evidence.exceptions = exception::parse_lines(line, body)?,
            CLAIMS_HEADING => evidence.claims = Claims::parse(body),
            _ => {
                let allowed = HEADINGS.join("`, `");
                return Err(Fault::at(
                    line,
                    format!("malformed: the only headings are `{allowed}`"),
                ));
            }
        }
    }
    Ok(evidence)
}

/// As [`parse`], and the file must have a test plan.
pub fn check(text: &str) -> Result<Evidence, Fault> {
    let evidence = parse(text)?;
    if evidence.plan.is_empty() {
        let cause = format!("empty: the file has no `{}` section", test_plan::HEADING);
        return Err(Fault { line: sections(text).first().map(|first| first.line), cause });
    }
    Ok(evidence)
}

/// The file's block for a pull request: unticked, with a final newline.
pub fn render(text: &str) -> Result<String, Fault> {
    Ok(test_plan::block(&check(text)?.plan) + "\n")
}

/// The file with this plan and these exceptions. The claims of `existing` stay byte for byte.
pub fn rewrite(existing: &str, plan: &[TpLine], exceptions: &[Exception]) -> String {
    let written = [test_plan::section(plan), exception::section(exceptions)];
    let mut parts: Vec<_> = written.into_iter().flatten().map(|part| part + "\n").collect();
    parts.extend(claims_section(existing).map(|old| format!("{CLAIMS_HEADING}\n{}", old.body)));
    parts.join("\n")
}

/// Appends each claim that is not already its target's latest, so a repeat changes nothing.
pub fn append_claims(existing: &str, claims: &[Claim]) -> String {
    let section = claims_section(existing);
    let known = Claims::parse(section.as_ref().map_or("", |section| section.body));
    let is_news = |claim: &&Claim| {
        claims.iter().rfind(|last| last.target == claim.target) != known.of(claim.target)
    };
    let lines: String = claims.iter().filter(is_news).map(|claim| format!("{claim}\n")).collect();
    match section {
        _ if lines.is_empty() => existing.to_owned(),
        None => crate::append_paragraph(existing, &format!("{CLAIMS_HEADING}\n{lines}"), "\n"),
        Some(section) => {
            let (before, after) = existing.split_at(section.end);
            let gap = if before.ends_with('\n') { "" } else { "\n" };
            format!("{before}{gap}{lines}{after}")
        }
    }
}
