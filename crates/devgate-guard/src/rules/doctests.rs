//! Examples in documentation that stop running or asserting. Another expected value is left to replay.

use std::collections::{BTreeMap, HashSet};

use devgate_lang::reading::Example;
use devgate_model::change::Side;
use devgate_model::finding::{GuardFinding, Rule};

use super::showing;
use crate::review::Review;
use crate::source::{Source, sources};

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
                let all =
                    sources(review.edits, Side::Head).flat_map(|one| assertions(one).into_values());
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
    let found = GuardFinding::new(rule, file.path, is.map(|is| is.line), message);
    Some(showing(found, Some(was.text), is.map(|is| is.text)))
}

fn assertions<'a>(source: &'a Source) -> BTreeMap<&'a str, Vec<Example<'a>>> {
    source.language.map(|language| language.reading.examples(&source.text)).unwrap_or_default()
}
