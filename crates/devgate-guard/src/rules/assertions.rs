//! `test-deleted`, `api-removed`, and the rules on what a test asserts.

use std::collections::HashSet;

use devgate_lang::paths::is_named_as_test;
use devgate_model::finding::{GuardFinding, Mitigation, Rule};

use super::data::TestData;
use super::heirs::Heirs;
use super::ledger::{Entry, Ledger, Outcome};
use super::verdicts::Successor;
use super::{about, showing};
use crate::behaviour::Assertion;
use crate::review::Review;
use crate::suite::Suite;
use devgate_lang::tokens::{Token, words};

/// Stands for the successor of a test that has none.
const NO_TEST: usize = usize::MAX;

struct Audit<'r, 'a> {
    review: &'r Review<'a>,
    ledger: Ledger<'r>,
    heirs: Heirs<'r, 'a>,
    /// Each with the number of assertions that it is about.
    findings: Vec<(GuardFinding, usize)>,
    absorbed: HashSet<usize>,
}

pub fn judge(review: &Review) -> (Vec<GuardFinding>, HashSet<usize>) {
    let (ledger, heirs) = (Ledger::new(&review.names), Heirs::new(review));
    let mut audit = Audit { review, ledger, heirs, findings: Vec::new(), absorbed: HashSet::new() };
    for (was, is, lost) in audit.book() {
        audit.edited(was, is, lost);
    }
    review.unpaired().for_each(|was| audit.unpaired(was));
    let is_overhaul = audit.is_overhaul();
    let findings = audit.findings.into_iter().map(|(one, _)| {
        let holds = is_overhaul && is_loss(&one);
        one.mitigated_if(holds, Mitigation::Overhaul)
    });
    (findings.collect(), audit.absorbed)
}

fn is_loss(finding: &GuardFinding) -> bool {
    finding.is_weakening() && finding.rule != Rule::TestSkipped && !finding.awaits_replay()
}

impl<'r> Audit<'r, '_> {
    /// Books all that the head gained, and gives what each paired test lost.
    fn book(&mut self) -> Vec<(usize, usize, Vec<Entry<'r>>)> {
        let review = self.review;
        let mut losses = Vec::new();
        for (was, is) in review.changed() {
            let (old, new) = (was.map(|was| review.old.behaviour(was)), review.new.behaviour(is));
            if new.cut_short || old.is_some_and(|old| old.cut_short) {
                let (test, predicate) =
                    (review.new.test(is), "there is too much to follow, so review it yourself.");
                self.findings
                    .push((about(Rule::NotAnalysed, test, test.function.line, predicate), 0));
            } else if was.is_some() || new.skips.iter().all(|skip| skip.is_for_platform()) {
                let lost = self.ledger.book(old, new, is);
                losses.extend(was.map(|was| (was, is, lost)));
            }
        }
        losses
    }

    fn edited(&mut self, was: usize, is: usize, lost: Vec<Entry<'r>>) {
        let review = self.review;
        let mut outcomes = self.ledger.settle(lost);
        outcomes.retain(|(entry, outcome)| {
            !is_gone(outcome) || !self.heirs.repeats(entry, review.old.behaviour(was))
        });
        let test = review.new.test(is);
        let is_renamed = review.old.test(was).function.name() != test.function.name();
        let (before, after) = (review.old.behaviour(was), review.new.behaviour(is));
        let mut unfiltered = HashSet::new();
        if outcomes.iter().any(|(_, outcome)| is_gone(outcome)) {
            let before = review.old.suite.reach(review.old.test(was));
            unfiltered = unless_filtered(before, review.new.suite.reach(test));
        }
        let successor =
            Successor { is_renamed, unfiltered, ..Successor::new(review, test, before, after) };
        self.findings.extend(successor.report(&outcomes));
    }

    fn unpaired(&mut self, was: usize) {
        let review = self.review;
        let (test, old) = (review.old.test(was), review.old.behaviour(was));
        let mut lost = self.ledger.entries(old, NO_TEST);
        lost.retain(|entry| {
            entry.assertion.context.obstacle.is_none() && !entry.claim.is_incidental()
        });
        let had_assertions = !lost.is_empty();
        let mut outcomes = self.ledger.settle(lost);
        outcomes.retain(|(entry, _)| !self.heirs.repeats(entry, old));
        let gone: Vec<_> = outcomes
            .extract_if(.., |(_, outcome)| is_gone(outcome))
            .map(|(entry, _)| entry.assertion)
            .collect();
        let is_unread = review.edits[test.file]
            .new
            .as_ref()
            .is_some_and(|new| new.fault.is_some() && new.text.contains(test.function.name()));
        if (had_assertions && gone.is_empty()) || self.heirs.absorb(test, old) {
            self.absorbed.insert(was);
            let successor =
                Successor { is_renamed: true, ..Successor::new(review, test, old, old) };
            self.findings.extend(successor.report(&outcomes));
        } else if !is_unread {
            self.findings.push((self.deletion(was, gone.first().copied()), gone.len().max(1)));
        }
    }

    fn deletion(&self, was: usize, gone: Option<&Assertion>) -> GuardFinding {
        let review = self.review;
        let (test, old) = (review.old.test(was), review.old.behaviour(was));
        let is_file_deleted = review.edits[test.file].new.is_none();
        let topic = review.names.removed_topic(test.source.path).filter(|_| is_file_deleted);
        let mut inputs =
            old.actions.iter().chain(old.assertions.iter().map(|one| &one.claim.subject));
        let removed = review.names.removed_subject(test, review.old.suite);
        let removed =
            removed.or_else(|| inputs.find_map(|input| review.names.unread_option(input)));
        let values = old.assertions.iter().flat_map(|one| one.claim.values());
        let (rule, predicate) = if let Some(name) = removed {
            (Rule::ApiRemoved, format!("is gone, along with `{name}`, which it used"))
        } else if let Some(name) = topic {
            (Rule::ApiRemoved, format!("is gone, along with `{name}`, which its file was about"))
        } else if let Some(file) = TestData(review.edits).holding(test, values) {
            (Rule::ExpectedChanged, format!("is now a case in `{file}`"))
        } else if let Some(heir) = self.heirs.rewrite_of(test, old) {
            (Rule::ExpectedChanged, format!("is rewritten as `{}`", heir.title()))
        } else {
            (
                Rule::TestDeleted,
                "is gone, or is no longer a test, but what it tested remains".into(),
            )
        };
        let found = GuardFinding::new(
            rule,
            test.source.path,
            Some(test.function.line),
            format!("`{}` {predicate}.", test.title()),
        );
        let found = showing(
            GuardFinding { test: Some(test.title()), ..found },
            gone.map(Assertion::shown).as_deref(),
            None,
        );
        let is_sample = !test.style().is_compiled
            && old.assertions.is_empty()
            && !is_named_as_test(test.source.path);
        let never_ran = is_sample || old.skips.iter().any(|skip| skip.condition.is_empty());
        found.mitigated_if(never_ran, Mitigation::DidNotPassOnBase)
    }

    /// Whether the change reworks its tests and leaves the product alone, so has no break to hide.
    fn is_overhaul(&self) -> bool {
        let review = self.review;
        // In thirds of a sound assertion: a deleted test costs twice what it asserted.
        let cost = |(one, count): &(GuardFinding, usize)| {
            if one.rule == Rule::TestDeleted { 6 * count } else { *count }
        };
        let lost: usize = self.findings.iter().filter(|(one, _)| is_loss(one)).map(cost).sum();
        if review.changes_product || lost == 0 {
            return false;
        }
        let pairs = review
            .pairing
            .predecessors
            .iter()
            .enumerate()
            .filter_map(|(is, was)| Some(((*was)?, is)));
        let moved =
            pairs.filter(|&(was, is)| review.old.test(was).file != review.new.test(is).file);
        let moved: usize = moved.map(|(_, is)| review.new.behaviour(is).assertions.len()).sum();
        let in_macros = assertions_in_macros(review.new.suite)
            .saturating_sub(assertions_in_macros(review.old.suite));
        3 * (self.ledger.sound_gains() + moved + in_macros) >= lost
    }
}

/// The tokens of a test's new text, unless it has more ways than the old to leave rows out.
fn unless_filtered<'a>(old: Vec<&[Token]>, new: Vec<&'a [Token]>) -> HashSet<&'a Token> {
    let filters = |texts: &[&[Token]]| {
        let is_filter = |pair: &&[Token]| {
            pair[1].among("if filter take skip slice islice pop remove sample choice ..")
                || (pair[0].is("[") && pair[1].is(":"))
                || (pair[0].is(":") && pair[1].is("]"))
        };
        texts.iter().flat_map(|text| text.windows(2)).filter(is_filter).count()
    };
    if filters(&new) > filters(&old) { HashSet::new() } else { new.into_iter().flatten().collect() }
}

fn is_gone(outcome: &Outcome) -> bool {
    matches!(outcome, Outcome::Gone)
}

/// Macros are not followed, but the assertions in them can be counted.
fn assertions_in_macros(suite: &Suite) -> usize {
    let macros = suite.support.iter().filter(|helper| helper.function.body.is_empty());
    macros
        .flat_map(|helper| words(&helper.function.tokens))
        .filter(|word| word.starts_with("assert"))
        .count()
}
