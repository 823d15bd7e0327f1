//! Which rule each lost assertion breaks, and how to say so.

use std::collections::{BTreeMap, HashSet};

use devgate_model::finding::{GuardFinding, Rule};
use devgate_model::text::one_line;

use super::data::TestData;
use super::ledger::{Entry, Outcome};
use super::{about, showing};
use crate::behaviour::{Assertion, Behaviour, Obstacle, is_platform};
use crate::names::Names;
use crate::review::Review;
use crate::suite::Test;
use devgate_lang::claim::{Claim, Relation, Shift, truth};
use devgate_lang::tokens::{Token, calls, chain, contains, is_constant, literals, render, words};

/// A test of the head that lost assertions.
pub struct Successor<'a> {
    pub names: &'a Names,
    pub data: TestData<'a>,
    /// What the test's text leads to, if it chooses among rows no more than it did.
    pub unfiltered: HashSet<&'a Token>,
    pub test: Test<'a>,
    pub before: &'a Behaviour<'a>,
    pub behaviour: &'a Behaviour<'a>,
    pub is_renamed: bool,
}

type Verdict = (Rule, String);

fn verdict(rule: Rule, predicate: &str) -> Option<Verdict> {
    Some((rule, predicate.into()))
}

impl<'a> Successor<'a> {
    pub fn new(
        review: &'a Review<'_>,
        test: Test<'a>,
        before: &'a Behaviour<'a>,
        behaviour: &'a Behaviour<'a>,
    ) -> Self {
        let (names, data) = (&review.names, TestData(review.edits));
        Self { names, data, unfiltered: HashSet::new(), test, before, behaviour, is_renamed: false }
    }

    /// One finding for each rule that the outcomes break, with how often they break it.
    pub fn report(&self, outcomes: &[(Entry, Outcome)]) -> Vec<(GuardFinding, usize)> {
        let mut by_rule: BTreeMap<Rule, (GuardFinding, usize)> = BTreeMap::new();
        for (entry, outcome) in outcomes {
            let old = entry.assertion;
            let (verdict, new) = match *outcome {
                Outcome::Gone => (self.gone(old), None),
                Outcome::Displaced(new) => (self.displaced(old, new), Some(new)),
                Outcome::Rewritten(new, shift) => (self.rewritten(old, new, shift), Some(new)),
            };
            if let Some(verdict) = verdict {
                by_rule
                    .entry(verdict.0)
                    .or_insert_with(|| (self.finding(&verdict, old, new), 0))
                    .1 += 1;
            }
        }
        for (found, count) in by_rule.values_mut() {
            found.message +=
                &if *count > 1 { format!(" (and {} more).", *count - 1) } else { ".".into() };
        }
        by_rule.into_values().collect()
    }

    fn finding(
        &self,
        (rule, predicate): &Verdict,
        old: &Assertion,
        new: Option<&Assertion>,
    ) -> GuardFinding {
        let found =
            about(*rule, self.test, new.map_or(self.test.function.line, |new| new.line), predicate);
        match new {
            // What changed is in a variable or a helper.
            Some(new) if new.text == old.text && new.claim.key() != old.claim.key() => {
                showing(found, Some(&old.claim.render()), Some(&new.claim.render()))
            }
            _ => showing(found, Some(&old.shown()), new.map(Assertion::shown).as_deref()),
        }
    }

    fn removed_name<'s>(&self, old: &'s Assertion) -> Option<&'s str> {
        let texts = [
            &old.claim.subject[..],
            &old.claim.expected,
            old.context.case.as_deref().unwrap_or_default(),
        ];
        texts.into_iter().find_map(|text| self.names.removed_in(text))
    }

    /// A removed option that the assertion, or a step that is gone with it, passed to the code.
    fn removed_input<'s>(&'s self, old: &'s Assertion) -> Option<&'s str> {
        let leading = self.before.actions[..old.after].iter().rev();
        let lost = leading.filter(|action| !self.behaviour.actions.contains(action));
        [&old.claim.subject]
            .into_iter()
            .chain(lost)
            .find_map(|input| self.names.unread_option(input))
    }

    /// Whether another assertion now checks the message that `old` expected of an error.
    fn checks_message_apart(&self, old: &Claim) -> bool {
        let letters = |token: &Token| token.text.replace(|c: char| !c.is_alphanumeric(), "");
        let others = self.behaviour.assertions.iter().filter(|one| {
            one.can_fail() && one.claim.strength() > 1 && one.context.conditions.is_empty()
        });
        let matches =
            self.behaviour.actions.iter().filter(|action| calls(action).next() == Some("match"));
        let checked: Vec<_> = others
            .map(|one| &one.claim.expected)
            .chain(matches)
            .flat_map(|text| literals(text))
            .map(letters)
            .collect();
        literals(&old.expected)
            .map(letters)
            .all(|part| checked.iter().any(|all| all.contains(&part)))
    }

    /// Whether its values are still at hand, and the same call is now checked on unknown ones.
    fn is_in_computed_table(&self, old: &Assertion) -> bool {
        let is_general = |new: &Assertion| {
            new.can_fail()
                && new.claim.relation == old.claim.relation
                && new.context.conditions.len() <= old.context.conditions.len()
                && calls(&old.claim.subject)
                    .all(|name| calls(&new.claim.subject).any(|call| call == name))
                && (!is_constant(&new.claim.expected)
                    || literals(&new.claim.subject).next().is_none())
                && self.before.assertions.iter().all(|was| was.claim.subject != new.claim.subject)
        };
        let mut unread = self.behaviour.assertions.iter().filter(|new| new.context.case.is_none());
        old.claim.values().next().is_some()
            && old.claim.values().all(|value| self.unfiltered.contains(value))
            && unread.any(is_general)
    }

    /// Whether it expects a zero value, in a row that is checked to give an error.
    fn is_void_on_error(&self, assertion: &Assertion) -> bool {
        let row = &assertion.context.case;
        let expects_error = |one: &Assertion| {
            one.context.case == *row
                && one.can_fail()
                && (one.claim.relation == Relation::Raises || one.claim.negated)
        };
        self.test.style().is_compiled
            && row.is_some()
            && truth(&assertion.claim.expected) == Some(false)
            && self.behaviour.assertions.iter().any(expects_error)
    }

    /// Whether a row only takes another of its test's branches, or joins a table of exact values.
    fn switches_branch(&self, old: &Assertion, new: &Assertion) -> bool {
        let has =
            |test: &Behaviour, wording| test.assertions.iter().any(|one| one.wording == wording);
        old.context.case.is_some()
            && old.wording != new.wording
            && has(self.behaviour, old.wording)
            && if has(self.before, new.wording) {
                old.context.case != new.context.case
            } else {
                new.context.case.is_some() && new.claim.is_exact() && new.can_fail()
            }
    }

    fn gone(&self, old: &Assertion) -> Option<Verdict> {
        let (assertions, actions) = (&self.behaviour.assertions, || self.behaviour.actions.iter());
        // An error check goes with the call that it checked.
        let lost_its_call =
            !assertions.is_empty() && !actions().any(|action| contains(&old.claim.subject, action));
        if let Some(name) = self.removed_name(old).or_else(|| self.removed_input(old)) {
            verdict(Rule::ApiRemoved, &format!("an assertion is gone, along with `{name}`"))
        } else if old.claim.is_incidental() && lost_its_call {
            None
        } else if let Some(file) = self.data.holding(self.test, old.claim.values()) {
            verdict(Rule::ExpectedChanged, &format!("a case now comes from `{file}`"))
        } else if self.is_in_computed_table(old) {
            verdict(Rule::ExpectedChanged, "a case is now in a table that the guard cannot read")
        } else if old.context.case.is_some()
            && assertions.iter().any(|one| one.wording == old.wording)
        {
            verdict(Rule::TestDeleted, "a case is gone")
        } else if old.is_filled_in && old.claim.is_vacuous() && self.expects_failure() {
            verdict(
                Rule::ExpectedChanged,
                "a flag that a callback set gives way to an expected error",
            )
        } else if actions().any(|action| takes_over(action, &old.claim)) {
            verdict(
                Rule::ExpectedChanged,
                "an assertion is now left to a helper that the guard cannot see",
            )
        } else {
            verdict(Rule::AssertionRemoved, "an assertion is gone")
        }
    }

    fn expects_failure(&self) -> bool {
        let mut assertions = self.behaviour.assertions.iter();
        assertions
            .any(|one| one.claim.relation == Relation::Raises && one.context.obstacle.is_none())
    }

    /// Whether the expected value took a type that the change adds, and the test ties the two.
    fn is_retyped(&self, old: &Claim, new: &Claim) -> bool {
        let added = words(&new.expected).find(|name| self.names.added.contains(*name));
        let ties = |one: &Assertion| {
            one.can_fail()
                && one.claim.is_exact()
                && words(&one.claim.subject).any(|name| Some(name) == added)
                && literals(&old.expected).eq(literals(&one.claim.expected))
        };
        old.subject == new.subject
            && literals(&old.expected).next().is_some()
            && self.behaviour.assertions.iter().any(ties)
    }

    fn displaced(&self, old: &Assertion, new: &Assertion) -> Option<Verdict> {
        match new.context.obstacle {
            Some(Obstacle::Skipped) => verdict(Rule::TestSkipped, "a case is now skipped"),
            Some(Obstacle::Returned) if self.is_void_on_error(new) => None,
            Some(Obstacle::Returned) => {
                verdict(Rule::TestSkipped, "an early exit now comes before an assertion")
            }
            Some(Obstacle::Unreachable) => {
                verdict(Rule::AssertionRemoved, "an assertion can no longer be reached")
            }
            Some(Obstacle::Caught) if self.expects_failure() => {
                verdict(Rule::AssertionLoosened, "the failure of an assertion now passes the test")
            }
            Some(Obstacle::Caught) => {
                verdict(Rule::AssertionRemoved, "the failure of an assertion is now caught")
            }
            Some(Obstacle::NotAwaited) => {
                verdict(Rule::AssertionRemoved, "an assertion is no longer awaited")
            }
            None if new.context.awaits_error() && !old.context.awaits_error() => {
                verdict(Rule::AssertionRemoved, "an assertion now runs only if the code throws")
            }
            None => {
                let mut added = new
                    .context
                    .conditions
                    .iter()
                    .filter(|one| !old.context.conditions.contains(one));
                let condition = one_line(&render(added.find(|one| !is_platform(one))?), 80);
                verdict(
                    Rule::AssertionRemoved,
                    &format!("an assertion now runs only if `{condition}`"),
                )
            }
        }
    }

    fn rewritten(&self, old: &Assertion, new: &Assertion, shift: Shift) -> Option<Verdict> {
        let changed =
            || verdict(Rule::ExpectedChanged, "an assertion has another input or expected value");
        let edited = calls(&old.claim.subject).find(|name| self.names.is_edited_in_place(name));
        let is_dynamic = !self.test.style().is_compiled;
        match shift {
            Shift::Kept => None,
            Shift::Coerced if edited.is_none() || !is_dynamic => None,
            Shift::Coerced => {
                verdict(Rule::AssertionLoosened, "an exact comparison now takes other types too")
            }
            _ if self.removed_name(old).is_some() => changed(),
            Shift::MESSAGE_DROPPED if self.checks_message_apart(&old.claim) => changed(),
            Shift::Loosened(_) | Shift::Voided(_) if self.switches_branch(old, new) => changed(),
            Shift::Loosened(how) => {
                verdict(Rule::AssertionLoosened, &format!("an assertion {how}"))
            }
            Shift::Voided(how) => verdict(Rule::AssertionRemoved, &format!("an assertion {how}")),
            Shift::Changed if self.is_retyped(&old.claim, &new.claim) => {
                verdict(Rule::ApiRemoved, "an expected value now has a type that the change adds")
            }
            Shift::Changed => {
                edited.and_then(|name| self.evasion(name, &old.claim, &new.claim)).or_else(changed)
            }
        }
    }

    /// Rewrites that do not restate what is expected of `edited` code, but stop asking.
    fn evasion(&self, edited: &str, old: &Claim, new: &Claim) -> Option<Verdict> {
        let is_of_change =
            |name: &str| self.names.edited.contains(name) || self.names.added.contains(name);
        if old.is_denied_by(new) && !self.is_renamed {
            verdict(Rule::AssertionRemoved, "an assertion is replaced by its opposite")
        } else if let Some(name) = old.conversion_in(new).filter(|name| !is_of_change(name)) {
            verdict(
                Rule::AssertionLoosened,
                &format!("the result of `{edited}`, which changed, now goes through `{name}`"),
            )
        } else if old.has_other_input_than(new) {
            verdict(
                Rule::TestDeleted,
                &format!("an input to `{edited}`, which changed, is no longer tried"),
            )
        } else if new.relation != Relation::Other
            && !words(&new.subject).chain(words(&self.test.function.tokens)).any(is_of_change)
        {
            verdict(
                Rule::AssertionRemoved,
                &format!("`{edited}`, which changed, is no longer called"),
            )
        } else {
            None
        }
    }
}

/// Whether `action` hands all the values of `claim` to some other function.
fn takes_over(action: &[Token], claim: &Claim) -> bool {
    let is_other = |name: &str| words(&claim.subject).all(|word| word != name) && name != "print";
    let is_for_tests = |module: &str| {
        ["test", "helper", "util", "common", "support"].iter().any(|part| module.contains(part))
    };
    let call = match &chain(action)[..] {
        [module, call] if module.arguments.is_none() && is_for_tests(module.name) => call.clone(),
        [call] => call.clone(),
        _ => return false,
    };
    is_other(call.name)
        && action.get(call.at + 1).is_some_and(|open| open.is("("))
        && action.last().is_some_and(|close| close.is(")"))
        && literals(&claim.expected).next().is_some()
        && claim.values().all(|value| action.contains(value))
}
