//! The handoff file: exceptions until the pull request exists, and what each phase tells the next.

use devgate_model::ids::Branch;
use devgate_model::text::clip;
use regex::regex;

use crate::evidence::sections;
use crate::exception::{self, Exception};
use crate::{DOCS_FOLDER, append_paragraph};

/// The most bytes in one phase's section, with its heading.
pub const SECTION_LIMIT: usize = 8192;

/// Relative to the checkout.
pub fn path(branch: &Branch) -> String {
    format!("{DOCS_FOLDER}/handoff-{}.md", branch.slug())
}

fn heading(phase: usize) -> String {
    format!("## Phase {phase} Implementation Summary")
}

/// The section of a phase, counted from 1. A longer summary or file list is cut in the middle.
pub fn phase_section(phase: usize, summary: &str, files: &[String]) -> String {
    // Room for the heading, and for the marks that show the cuts.
    const RESERVE: usize = 200;
    let list: String =
        files.iter().map(|file| format!("\n- {}", file.replace('\n', " "))).collect();
    let list = match files.is_empty() {
        true => String::new(),
        false => format!("\n\nFiles:{}", clip(&list, SECTION_LIMIT / 4)),
    };
    // A heading of the same level would end the section.
    let summary = regex!(r"(?mR)^##( |$)").replace_all(summary.trim(), "###$1");
    let summary = clip(&summary, SECTION_LIMIT - RESERVE - list.len()).replace("\n## ", "\n### ");
    format!("{}\n{summary}{list}\n", heading(phase))
}

/// Appends a phase's section, unless the file has it. Earlier sections never change.
pub fn append_phase(existing: &str, phase: usize, summary: &str, files: &[String]) -> String {
    match read_phase(existing, phase) {
        Some(_) => existing.to_owned(),
        None => append_paragraph(existing, &phase_section(phase, summary, files), "\n"),
    }
}

/// The text below a phase's heading.
pub fn read_phase(text: &str, phase: usize) -> Option<&str> {
    let wanted = heading(phase);
    sections(text).iter().find(|section| section.heading == wanted).map(|s| s.body.trim())
}

/// The file with these exceptions first, and the phases of `existing` after them.
pub fn with_exceptions(existing: &str, exceptions: &[Exception]) -> String {
    let phases = sections(existing).into_iter().filter(|s| s.heading != exception::HEADING);
    let phases = phases.map(|s| format!("{}\n{}", s.heading, s.body.trim_end()));
    let parts = exception::section(exceptions).into_iter().chain(phases);
    parts.map(|part| part + "\n").collect::<Vec<_>>().join("\n")
}
