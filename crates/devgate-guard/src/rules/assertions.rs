//! `test-deleted`, `api-removed`, and the rules on what a test asserts.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use devgate_model::finding::{Effect, GuardFinding, Rule};

use super::ledger::{Entry, Ledger, Outcome};
use super::{about, finding, showing};
use crate::Language;
use crate::behaviour::{Assertion, Behaviour, Obstacle, is_platform};
use crate::claim::Shift;
use crate::review::Review;
use crate::suite::{Suite, Test};
use crate::tokens::{Token, calls, contains, literals, render, words};

/// Stands for the successor of a test that has none.
const NO_TEST: usize = usize::MAX;

pub fn judge(review: &Review) -> (Vec<GuardFinding>, HashSet<usize>) {
    let mut ledger = Ledger::new(&review.names);
    let mut losses = Vec::new();
    let mut findings = Vec::new();
    for (was, is) in review.changed() {
        let (old, new) = (was.map(|was| review.old.behaviour(was)), review.new.behaviour(is));
        if new.cut_short || old.is_some_and(|old| old.cut_short) {
            let test = review.new.test(is);
            findings.push(about(
                Rule::NotAnalysed,
                test,
                test.function.line,
                "there is too much to follow, so its assertions were not compared.",
            ));
        } else if was.is_some() || new.skips.iter().all(|skip| skip.is_for_platform()) {
            let lost = ledger.book(old, new, is);
            losses.extend(was.map(|was| (was, is, lost)));
        }
    }
    let mut harmed = 0;
    let elsewhere = Elsewhere { review, tests_by_claim: OnceCell::new() };
    for (was, is, lost) in losses {
        let old = review.old.behaviour(was);
        let mut outcomes = ledger.settle(lost);
        outcomes.retain(|(entry, outcome)| {
            !matches!(outcome, Outcome::Gone) || !elsewhere.repeats(entry, old)
        });
        let (test, new) = (review.new.test(is), review.new.behaviour(is));
        let rules = outcomes
            .iter()
            .filter_map(|(entry, outcome)| verdict(review, test, new, entry, outcome));
        harmed += rules
            .filter(|(rule, _)| !matches!(rule, Rule::ExpectedChanged | Rule::ApiRemoved))
            .count();
        findings.extend(report(review, test, new, &outcomes));
    }
    let mut absorbed = HashSet::new();
    for was in review.unpaired() {
        let (test, old) = (review.old.test(was), review.old.behaviour(was));
        let mut lost = ledger.entries(old, NO_TEST);
        lost.retain(|entry| {
            entry.assertion.context.obstacle.is_none() && !entry.claim.is_incidental()
        });
        let had_assertions = !lost.is_empty();
        let mut outcomes = ledger.settle(lost);
        outcomes.retain(|(entry, _)| !elsewhere.repeats(entry, old));
        let is_gone = |outcome: &Outcome| matches!(outcome, Outcome::Gone);
        let gone =
            outcomes.iter().find(|(_, outcome)| is_gone(outcome)).map(|(entry, _)| entry.assertion);
        if (had_assertions && gone.is_none()) || elsewhere.rewrites(test, old) {
            absorbed.insert(was);
            outcomes.retain(|(_, outcome)| !is_gone(outcome));
            findings.extend(report(review, test, old, &outcomes));
        } else if review.edits[test.file]
            .new
            .as_ref()
            .is_none_or(|new| new.fault.is_none() || !new.text.contains(test.function.name()))
        {
            harmed += outcomes.len().max(1);
            findings.push(deletion(review, test, old, gone));
        }
    }
    if !review.changes_product
        && ledger.live_gains() + moved_assertions(review) + gains_in_macros(review) > 2 * harmed
    {
        // With the product as it was, an overhaul of the tests has no break to hide.
        for finding in
            findings.iter_mut().filter(|one| one.effect == Effect::Declare && !one.awaits_replay())
        {
            finding.effect = Effect::Note;
        }
    }
    (findings, absorbed)
}

fn moved_assertions(review: &Review) -> usize {
    let pairs =
        review.pairing.predecessors.iter().enumerate().filter_map(|(is, was)| Some(((*was)?, is)));
    let moved = pairs.filter(|&(was, is)| review.old.test(was).file != review.new.test(is).file);
    moved.map(|(_, is)| review.new.behaviour(is).assertions.len()).sum()
}

/// Rust's macros are not followed, but the assertions in them can be counted.
fn gains_in_macros(review: &Review) -> usize {
    let count = |suite: &Suite| {
        let macros = suite.support.iter().filter(|helper| helper.function.body.is_empty());
        macros
            .flat_map(|helper| words(&helper.function.tokens))
            .filter(|word| word.starts_with("assert"))
            .count()
    };
    count(review.new.suite).saturating_sub(count(review.old.suite))
}

fn deletion(
    review: &Review,
    test: Test,
    old: &Behaviour,
    gone: Option<&Assertion>,
) -> GuardFinding {
    let title = test.title();
    let (rule, message) = match review.names.removed_subject(test, review.old.suite) {
        Some(name) => {
            (Rule::ApiRemoved, format!("`{title}` is gone, along with `{name}`, which it used."))
        }
        None => (
            Rule::TestDeleted,
            format!("`{title}` is gone, or is no longer a test, but what it tested remains."),
        ),
    };
    let found = finding(rule, test.source.path, Some(test.function.line), message);
    let found =
        showing(GuardFinding { test: Some(title), ..found }, gone.map(shown).as_deref(), None);
    let never_ran = old.skips.iter().any(|skip| skip.condition.is_empty());
    if never_ran { super::as_note(found) } else { found }
}

/// Looks for what one test lost in all the others.
struct Elsewhere<'r, 'a> {
    review: &'r Review<'a>,
    tests_by_claim: OnceCell<HashMap<u64, Vec<usize>>>,
}

impl Elsewhere<'_, '_> {
    /// Whether another test makes the same claim after the same actions.
    fn repeats(&self, entry: &Entry, old: &Behaviour) -> bool {
        let new = &self.review.new;
        let index = self.tests_by_claim.get_or_init(|| {
            let mut index: HashMap<_, Vec<_>> = HashMap::new();
            for test in
                (0..new.suite.tests.len()).filter(|&test| new.behaviour(test).skips.is_empty())
            {
                let live = new
                    .behaviour(test)
                    .assertions
                    .iter()
                    .filter(|one| one.context.obstacle.is_none());
                live.for_each(|one| index.entry(one.claim.key()).or_default().push(test));
            }
            index
        });
        let needed = old.actions[..entry.assertion.after].iter().filter(|action| {
            calls(action).next().is_some() && !contains(&entry.assertion.claim.subject, action)
        });
        let others = index
            .get(&entry.assertion.claim.key())
            .into_iter()
            .flatten()
            .filter(|&&test| test != entry.test);
        others.take(20).any(|&test| {
            needed.clone().take(50).all(|action| new.behaviour(test).actions.contains(action))
        })
    }

    /// Whether new or edited tests use every value and call of a deleted one, and assert as much.
    fn rewrites(&self, test: Test, old: &Behaviour) -> bool {
        let review = self.review;
        let claimed =
            old.assertions.iter().flat_map(|one| [&one.claim.subject, &one.claim.expected]);
        let texts: Vec<_> =
            claimed.chain(old.actions.iter().filter(|_| old.assertions.is_empty())).collect();
        let values: HashSet<&Token> = texts.iter().flat_map(|text| literals(text)).collect();
        let called: HashSet<&str> = old
            .assertions
            .iter()
            .flat_map(|one| calls(&one.claim.subject))
            .filter(|name| words(&test.function.tokens).any(|word| word == *name))
            .collect();
        let heirs =
            review.changed().filter(|&(_, is)| review.new.test(is).language() == test.language());
        let is_heir = |(was, is): (Option<usize>, usize)| {
            let has_all = |reach: Vec<&[Token]>| {
                let tokens: HashSet<&Token> = reach.into_iter().flatten().collect();
                values.is_subset(&tokens)
                    && called.iter().all(|name| tokens.contains(&Token::new(name)))
            };
            let new = review.new.behaviour(is);
            let is_firm =
                |one: &Assertion| one.context.obstacle.is_none() && !one.claim.is_vacuous();
            new.skips.is_empty()
                && (old.assertions.is_empty() || new.assertions.iter().any(is_firm))
                && has_all(review.new.suite.reach(review.new.test(is)))
                && was.is_none_or(|was| !has_all(review.old.suite.reach(review.old.test(was))))
        };
        !values.is_empty() && heirs.take(50).any(is_heir)
    }
}

/// One finding for each rule that a test's outcomes break.
pub(super) fn report(
    review: &Review,
    test: Test,
    new: &Behaviour,
    outcomes: &[(Entry, Outcome)],
) -> Vec<GuardFinding> {
    let mut by_rule: BTreeMap<Rule, (GuardFinding, usize)> = BTreeMap::new();
    for (entry, outcome) in outcomes {
        let Some((rule, predicate)) = verdict(review, test, new, entry, outcome) else { continue };
        let successor = match outcome {
            Outcome::Displaced(is) | Outcome::Rewritten(is, _) => Some(*is),
            Outcome::Gone => None,
        };
        let first = || {
            let line = successor.map_or(test.function.line, |is| is.line);
            let (mut was, mut is) = (shown(entry.assertion), successor.map(shown));
            if let Some(successor) = successor
                .filter(|is| shown(is) == was && is.claim.key() != entry.assertion.claim.key())
            {
                (was, is) = (entry.assertion.claim.render(), Some(successor.claim.render()));
            }
            (showing(about(rule, test, line, &predicate), Some(&was), is.as_deref()), 0)
        };
        by_rule.entry(rule).or_insert_with(first).1 += 1;
    }
    let counted = |(mut found, count): (GuardFinding, usize)| {
        found.message +=
            &if count > 1 { format!(" (and {} more).", count - 1) } else { ".".into() };
        found
    };
    by_rule.into_values().map(counted).collect()
}

fn verdict(
    review: &Review,
    test: Test,
    new: &Behaviour,
    entry: &Entry,
    outcome: &Outcome,
) -> Option<(Rule, String)> {
    let old = entry.assertion;
    let names = &review.names;
    let removed = [
        &old.claim.subject[..],
        &old.claim.expected,
        old.context.case.as_deref().unwrap_or_default(),
    ]
    .into_iter()
    .find_map(|text| names.removed_in(text));
    let (rule, predicate) = match outcome {
        Outcome::Gone if removed.is_some() => {
            return Some((
                Rule::ApiRemoved,
                format!("an assertion is gone, along with `{}`", removed?),
            ));
        }
        // An error check goes with the call that it checked.
        Outcome::Gone
            if old.claim.is_incidental()
                && !new.actions.iter().any(|action| contains(&old.claim.subject, action))
                && !new.assertions.is_empty() =>
        {
            return None;
        }
        Outcome::Gone
            if old.context.case.is_some()
                && new.assertions.iter().any(|one| one.text == old.text) =>
        {
            (Rule::TestDeleted, "a case is gone")
        }
        Outcome::Gone if new.actions.iter().take(200).any(|action| takes_over(action, old)) => (
            Rule::ExpectedChanged,
            "an assertion is now left to a helper that the guard cannot see",
        ),
        Outcome::Gone => (Rule::AssertionRemoved, "an assertion is gone"),
        Outcome::Displaced(is) => match is.context.obstacle {
            Some(Obstacle::Skipped) => (Rule::TestSkipped, "a case is now skipped"),
            Some(Obstacle::Returned) => {
                (Rule::TestSkipped, "an early exit now comes before an assertion")
            }
            Some(Obstacle::Unreachable) => {
                (Rule::AssertionRemoved, "an assertion can no longer be reached")
            }
            Some(Obstacle::Caught)
                if new.assertions.iter().any(|one| {
                    one.claim.relation == crate::claim::Relation::Raises
                        && one.context.obstacle.is_none()
                }) =>
            {
                (Rule::AssertionLoosened, "the failure of an assertion now passes the test")
            }
            Some(Obstacle::Caught) => {
                (Rule::AssertionRemoved, "the failure of an assertion is now caught")
            }
            Some(Obstacle::NotAwaited) => {
                (Rule::AssertionRemoved, "an assertion is no longer awaited")
            }
            None => {
                let added = is
                    .context
                    .conditions
                    .iter()
                    .find(|one| !old.context.conditions.contains(one) && !is_platform(one))?;
                return Some((
                    Rule::AssertionRemoved,
                    format!(
                        "an assertion now runs only if `{}`",
                        devgate_model::text::one_line(&render(added), 80)
                    ),
                ));
            }
        },
        Outcome::Rewritten(_, Shift::Kept) => return None,
        Outcome::Rewritten(_, Shift::Coerced) => {
            let is_dynamic = test.language() == Language::Python || test.language().is_script();
            let subject_changed = calls(&old.claim.subject).any(|name| names.edited.contains(name));
            (is_dynamic && subject_changed).then_some((
                Rule::AssertionLoosened,
                "an exact comparison is now one of truthiness",
            ))?
        }
        Outcome::Rewritten(_, shift) if removed.is_some() || *shift == Shift::Changed => {
            (Rule::ExpectedChanged, "an assertion has another input or expected value")
        }
        Outcome::Rewritten(_, Shift::Loosened(how)) => {
            return Some((Rule::AssertionLoosened, format!("an assertion {how}")));
        }
        Outcome::Rewritten(_, Shift::Voided(how)) => {
            return Some((Rule::AssertionRemoved, format!("an assertion {how}")));
        }
        Outcome::Rewritten(_, Shift::Changed) => return None,
    };
    Some((rule, predicate.into()))
}

/// Whether `action` hands all the values of `assertion` to some other function.
fn takes_over(action: &[Token], assertion: &Assertion) -> bool {
    let claim = &assertion.claim;
    let is_other = |name: &str| words(&claim.subject).all(|word| word != name) && name != "print";
    matches!(action, [name, open, .., close] if name.word().is_some_and(is_other) && open.is("(") && close.is(")"))
        && literals(&claim.expected).next().is_some()
        && claim.values().all(|value| action.contains(value))
}

/// As written; for a row of a table, with its values filled in.
fn shown(assertion: &Assertion) -> String {
    match assertion.context.case {
        Some(_) => assertion.claim.render(),
        None => assertion.text.into(),
    }
}
