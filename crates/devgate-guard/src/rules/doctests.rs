//! Rust's doc tests that stop running or asserting. Another expected value is left to replay.

use std::collections::{BTreeMap, HashSet};

use devgate_model::finding::{GuardFinding, Rule};

use super::{finding, showing};
use crate::Language;
use crate::review::Review;
use crate::source::{Commit, Source, sources};

/// What may follow the fence of an example that is run, and has to pass.
const RUN_TAGS: [&str; 3] = ["rust", "edition", "standalone_crate"];

struct Example<'a> {
    line: usize,
    text: &'a str,
    is_run: bool,
}

/// Only the examples of a function that the change edits: others are rewritten freely as prose.
pub fn judge(review: &Review) -> Vec<GuardFinding> {
    let mut findings = Vec::new();
    let mut kept: Option<HashSet<&str>> = None;
    for edit in review.edits {
        let (Some(old), Some(new)) = (&edit.old, &edit.new) else { continue };
        let after = assertions(new);
        for (name, before) in assertions(old) {
            let after = after.get(name).map_or(&[][..], Vec::as_slice);
            if !review.names.is_edited_in_place(name) {
                continue;
            }
            let kept = kept.get_or_insert_with(|| {
                let all = sources(review.edits, Commit::Head)
                    .flat_map(|one| assertions(one).into_values());
                all.flatten().filter(|one| one.is_run).map(|one| one.text).collect()
            });
            let mut lost = before.iter().filter(|was| was.is_run && !kept.contains(was.text));
            findings.extend(lost.find_map(|was| weakening(new, name, was, &before, after)));
        }
    }
    findings
}

fn weakening(
    file: &Source,
    name: &str,
    was: &Example,
    before: &[Example],
    after: &[Example],
) -> Option<GuardFinding> {
    let running = |all: &[Example]| all.iter().filter(|one| one.is_run).count();
    let (rule, predicate, is) = if let Some(is) = after.iter().find(|is| is.text == was.text) {
        (Rule::TestSkipped, "is no longer run", Some(is))
    } else if running(after) < running(before) {
        (Rule::AssertionRemoved, "has lost an assertion", None)
    } else {
        return None;
    };
    let message = format!("The doc test of `{name}`, which changed, {predicate}.");
    let found = finding(rule, file.path, is.map(|is| is.line), message);
    Some(showing(found, Some(was.text), is.map(|is| is.text)))
}

/// The first line of each assertion in an example, by the function that it documents.
fn assertions<'a>(source: &'a Source) -> BTreeMap<&'a str, Vec<Example<'a>>> {
    let mut all: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let (mut pending, mut fence) = (Vec::new(), None);
    let lines = source.text.lines().take_while(|_| source.language == Some(Language::Rust));
    for (index, line) in lines.map(str::trim).enumerate() {
        let Some(text) = line.strip_prefix("///").map(str::trim) else {
            if let Some((_, rest)) = line.split_once("fn ").filter(|_| !pending.is_empty()) {
                let name = rest.split(['(', '<']).next().unwrap_or(rest);
                all.entry(name).or_default().append(&mut pending);
            } else if line.ends_with(['{', ';']) {
                pending.clear();
            }
            fence = None;
            continue;
        };
        if let Some(tags) = text.strip_prefix("```") {
            let mut tags = tags.split([',', ' ']).filter(|tag| !tag.is_empty());
            let is_run = tags.all(|tag| RUN_TAGS.iter().any(|known| tag.starts_with(known)));
            fence = fence.xor(Some(is_run));
        } else if let Some(is_run) = fence.filter(|_| text.starts_with("assert")) {
            pending.push(Example { line: index + 1, text, is_run });
        }
    }
    all
}
