//! The rules on an edited test in a language that devgate has no grammar for.

use devgate_lang::tokens::{Token, listed, literals, render, words};
use devgate_model::finding::{GuardFinding, Rule};

use super::{about, showing};
use crate::review::Review;
use crate::suite::Test;

const ASSERTIONS: [&str; 7] =
    ["assert", "refute", "expect", "should", "check", "require", "verify"];

pub fn judge(review: &Review) -> Vec<GuardFinding> {
    let total =
        |tests: &[Test]| tests.iter().map(|it| assertions(it, &it.function.tokens)).sum::<usize>();
    let has_fewer = total(&review.new.suite.tests) < total(&review.old.suite.tests);
    let edits =
        review.changed().filter_map(|(was, is)| Some((review.old.test(was?), review.new.test(is))));
    edits
        .filter(|(_, is)| is.source.is_rough())
        .filter_map(|(was, is)| edit(review, was, is, has_fewer))
        .collect()
}

/// `has_fewer` says that no other test can have taken an assertion over.
fn edit(review: &Review, was: Test, is: Test, has_fewer: bool) -> Option<GuardFinding> {
    let (old, new) = (&was.function.tokens, &is.function.tokens);
    let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let ends = old[start..].iter().rev().zip(new[start..].iter().rev());
    let shared_end = ends.take_while(|(a, b)| a == b).count();
    let (lost, gained) = (&old[start..old.len() - shared_end], &new[start..new.len() - shared_end]);
    let is_only_cut = literals(gained).next().is_none()
        && literals(lost).any(|value| {
            is.source.text.matches(&*value.text).count()
                < was.source.text.matches(&*value.text).count()
        });
    let (rule, predicate) =
        if has_fewer && is_only_cut && assertions(&is, new) < assertions(&was, old) {
            let is_of_removed = review.names.removed_in(lost).is_some();
            (
                if is_of_removed { Rule::ApiRemoved } else { Rule::AssertionRemoved },
                "an assertion is gone.",
            )
        } else if is_subsequence(lost, gained) && assertions(&is, gained) > assertions(&was, lost) {
            return None;
        } else {
            (Rule::ExpectedChanged, "an input or expected value may have changed.")
        };
    // A few tokens on both sides say where the edit is.
    let excerpt = |all: &[Token]| {
        render(&all[start.saturating_sub(6)..all.len() - shared_end.saturating_sub(6)])
    };
    Some(showing(
        about(rule, is, is.function.line, predicate),
        Some(&excerpt(old)),
        Some(&excerpt(new)),
    ))
}

fn assertions(test: &Test, tokens: &[Token]) -> usize {
    let own = test.source.language.map_or("", |language| &language.facts.idioms.assertions);
    let is_common = |name: &str| ASSERTIONS.iter().any(|prefix| name.starts_with(prefix));
    words(tokens).filter(|name| listed(own, name) || is_common(&name.to_lowercase())).count()
}

fn is_subsequence(part: &[Token], whole: &[Token]) -> bool {
    let mut rest = whole.iter();
    part.iter().all(|token| rest.any(|other| other == token))
}
