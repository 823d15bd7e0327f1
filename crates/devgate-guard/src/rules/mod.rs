//! The static rules.

mod assertions;
mod data;
mod doctests;
mod exits;
mod heirs;
mod ledger;
mod mocks;
mod rough;
mod skips;
mod snapshots;
mod source_lines;
mod support;
mod verdicts;

use std::collections::HashSet;

use devgate_model::finding::{GuardFinding, Rule};
use devgate_model::text::{around_difference, one_line};

use crate::review::Review;
use crate::suite::Test;
pub use support::reaches_old_tests;

const EXCERPT_LIMIT: usize = 160;

/// The findings, and the base's unpaired tests whose assertions live on in other tests.
pub fn judge(review: &Review) -> (Vec<GuardFinding>, HashSet<usize>) {
    let (mut findings, absorbed) = assertions::judge(review);
    findings.extend(rough::judge(review));
    findings.extend(skips::judge(review));
    findings.extend(mocks::judge(review));
    findings.extend(support::judge(review));
    findings.extend(exits::judge(review.edits));
    findings.extend(snapshots::judge(review));
    findings.extend(doctests::judge(review));
    findings.extend(source_lines::judge(review.edits));
    findings.extend(crate::settings::judge(review.edits));
    // One line, such as a skip on a class, may bear on many tests.
    let mut seen = HashSet::new();
    findings.retain(|one| {
        let is_shared =
            matches!(one.rule, Rule::TestSkipped | Rule::TestFocused) && one.line.is_some();
        let test = one.test.clone().filter(|_| !is_shared);
        seen.insert((one.rule, one.file.clone(), one.line, test, one.old.clone(), one.new.clone()))
    });
    findings.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    (findings, absorbed)
}

/// A finding whose message is the test's name followed by `predicate`.
fn about(rule: Rule, test: Test, line: usize, predicate: &str) -> GuardFinding {
    if test.function.name().is_empty() {
        return GuardFinding::new(
            rule,
            test.source.path,
            Some(line),
            format!("In the code outside tests, {predicate}"),
        );
    }
    let title = test.title();
    let message = format!("In `{}`, {predicate}", one_line(&title, EXCERPT_LIMIT));
    GuardFinding {
        test: Some(title),
        ..GuardFinding::new(rule, test.source.path, Some(line), message)
    }
}

pub fn showing(finding: GuardFinding, old: Option<&str>, new: Option<&str>) -> GuardFinding {
    let [old, new] = around_difference(old, new, EXCERPT_LIMIT);
    GuardFinding { old, new, ..finding }
}
