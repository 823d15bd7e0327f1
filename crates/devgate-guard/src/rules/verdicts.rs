//! Which rule each lost assertion breaks, and how to say so.

use std::collections::BTreeMap;

use devgate_model::finding::{GuardFinding, Rule};
use devgate_model::text::one_line;

use super::ledger::{Entry, Outcome};
use super::{about, showing};
use crate::Language;
use crate::behaviour::{Assertion, Behaviour, Obstacle, is_platform};
use crate::claim::{Claim, Relation, Shift};
use crate::names::Names;
use crate::suite::Test;
use crate::tokens::{Token, calls, contains, literals, render, words};

/// A test of the head that lost assertions.
pub struct Successor<'a> {
    pub names: &'a Names,
    pub test: Test<'a>,
    pub behaviour: &'a Behaviour<'a>,
    pub is_renamed: bool,
}

type Verdict = (Rule, String);

fn verdict(rule: Rule, predicate: &str) -> Option<Verdict> {
    Some((rule, predicate.into()))
}

impl Successor<'_> {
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

    fn gone(&self, old: &Assertion) -> Option<Verdict> {
        let (assertions, actions) =
            (&self.behaviour.assertions, || self.behaviour.actions.iter().take(200));
        // An error check goes with the call that it checked.
        let lost_its_call =
            !assertions.is_empty() && !actions().any(|action| contains(&old.claim.subject, action));
        if let Some(name) = self.removed_name(old) {
            verdict(Rule::ApiRemoved, &format!("an assertion is gone, along with `{name}`"))
        } else if old.claim.is_incidental() && lost_its_call {
            None
        } else if old.context.case.is_some() && assertions.iter().any(|one| one.text == old.text) {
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
        let is_dynamic =
            self.test.language() == Language::Python || self.test.language().is_script();
        match shift {
            Shift::Kept => None,
            Shift::Coerced if edited.is_none() || !is_dynamic => None,
            Shift::Coerced => {
                verdict(Rule::AssertionLoosened, "an exact comparison now takes other types too")
            }
            _ if self.removed_name(old).is_some() => changed(),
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
    matches!(action, [name, open, .., close] if name.word().is_some_and(is_other) && open.is("(") && close.is(")"))
        && literals(&claim.expected).next().is_some()
        && claim.values().all(|value| action.contains(value))
}
