//! Whether one claim lets more pass than another about the same thing.

use std::collections::HashSet;

use super::{Claim, ROUNDING, Relation};
use crate::tokens::listed;
use crate::tokens::{
    Kind, NOTHING, Token, calls, contains, inside, is_constant, literals, mentions, split, words,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shift {
    /// Another spelling, or stricter.
    Kept,
    Changed,
    /// Looser only if the value can be other than a boolean.
    Coerced,
    Loosened(&'static str),
    /// No longer tests what it did.
    Voided(&'static str),
}

impl Shift {
    pub const MESSAGE_DROPPED: Self = Self::Loosened("accepts more error messages");
}

/// Calls that throw away part of a result.
const LOSSY: &str = "lower upper casefold strip lstrip rstrip replace sub sorted set round abs len int \
    bool type min max toLowerCase toUpperCase trim trimEnd trimStart replaceAll sort Set floor ceil \
    toFixed slice substring length typeof Boolean to_lowercase to_uppercase trim_end trim_start \
    trim_matches trim_end_matches unwrap_or unwrap_or_default unwrap_or_else count take ToLower \
    ToUpper TrimSpace Trim TrimRight TrimSuffix ReplaceAll Round Abs size filter patched";
/// Calls that wait for a result or take it out of a container, and leave it as it is.
const UNPACKING: &str = "list tuple dict asdict vars next from fromEntries Collect run block_on";
const BROAD_ERRORS: &str = "Exception BaseException Error Throwable RuntimeException";

impl Claim {
    /// From 0, which nearly anything satisfies, to 3, which one value does.
    pub fn strength(&self) -> u8 {
        use Relation::*;
        match self.relation {
            Truthy | Either | Succeeds => 0,
            _ if self.negated => 0,
            IsA => 1,
            Raises if self.expected.is_empty() => 1,
            Near | AtLeast | AtMost | Contains | OneOf => 2,
            Equal | Raises | Other => 3,
        }
    }

    /// What it says of its subject, if that is only true or false.
    fn verdict(&self) -> Option<bool> {
        match (self.relation, &self.expected[..]) {
            (Relation::Truthy, _) => Some(!self.negated),
            (Relation::Equal, [flag]) if flag.among("true True false False") => {
                Some(flag.among("true True") != self.negated)
            }
            _ => None,
        }
    }

    /// Whether `other` says the opposite about the same thing.
    pub fn is_denied_by(&self, other: &Self) -> bool {
        let is_negation = self.relation == other.relation
            && self.expected == other.expected
            && self.negated != other.negated;
        self.subject == other.subject
            && self.verdict().zip(other.verdict()).map_or(is_negation, |(a, b)| a != b)
    }

    /// Whether `other` is the same call on other values.
    pub fn has_other_input_than(&self, other: &Self) -> bool {
        let shape = |claim: &Self| -> Vec<Token> {
            claim
                .subject
                .iter()
                .filter(|token| !token.is_literal() && !token.is(","))
                .cloned()
                .collect()
        };
        let kinds = |claim: &Self| -> HashSet<Kind> {
            literals(&claim.subject).map(|token| token.kind).collect()
        };
        let empty_calls = |claim: &Self| {
            claim.subject.windows(2).filter(|pair| pair[0].is("(") && pair[1].is(")")).count()
        };
        // A longer input still has the old one in it.
        let mut values = literals(&other.subject);
        !literals(&self.subject).all(|value| values.any(|other| other == value))
            && !mentions(&self.subject, "each ...")
            && shape(self) == shape(other)
            && kinds(other).is_subset(&kinds(self))
            && empty_calls(self) == empty_calls(other)
    }

    /// The function that `other` puts around the same call, to get the same value as before.
    pub fn conversion_in<'a>(&self, other: &'a Self) -> Option<&'a str> {
        let before =
            other.subject.strip_suffix(&[Token::new(")")])?.strip_suffix(&*self.subject)?;
        let name = before.strip_suffix(&[Token::new("(")])?.last()?.word()?;
        (self.is_exact() && self.expected == other.expected && !listed(UNPACKING, name))
            .then_some(name)
    }

    /// Whether it only says that a call returned no error.
    pub fn is_incidental(&self) -> bool {
        self.relation == Relation::Succeeds
            || (self.relation == Relation::Equal
                && !self.negated
                && self.expected == [Token::new("nil")])
    }
}

pub fn shift(old: &Claim, new: &Claim) -> Shift {
    use Relation::*;
    let same_subject = old.subject == new.subject;
    let same_values = literals(&old.expected).eq(literals(&new.expected))
        || fields(&old.expected).is_some_and(|was| Some(was) == fields(&new.expected));
    let unless_same = |same: bool| if same && same_subject { Shift::Kept } else { Shift::Changed };
    if new.is_vacuous()
        && !old.is_vacuous()
        && (calls(&old.subject).next().is_some() || !same_values)
    {
        return Shift::Voided("can no longer fail");
    }
    if old.relation == Other || new.relation == Other {
        let is_weak = old.relation == Other
            && new.strength() == 0
            && literals(&old.expected).next().is_some();
        let kept = old.values().eq(new.values());
        return if is_weak && same_subject {
            Shift::Loosened("checks less")
        } else if kept {
            Shift::Kept
        } else {
            Shift::Changed
        };
    }
    if new.coerces && !old.coerces && same_subject && old.expected == new.expected {
        return Shift::Coerced;
    }
    if let (Some(was), Some(is)) = (old.verdict(), new.verdict()) {
        let coerced = was == is && old.relation == Equal && new.relation == Truthy;
        return if coerced { Shift::Coerced } else { unless_same(was == is) };
    }
    let has_error = mentions(&new.expected, "nil") || mentions(&new.subject, "catch err error");
    match (old.relation, new.relation) {
        (Equal, Succeeds) if old.is_incidental() => return unless_same(true),
        (Raises, Raises) => return raised(old, new),
        (Raises, _)
            if !(words(&new.expected)
                .any(|word| word.contains("Err") || listed("err EOF", word))
                || new.negated && mentions(&new.expected, NOTHING) && has_error)
                && same_call(old, new) =>
        {
            return Shift::Voided("no longer expects an error");
        }
        (Raises, _) => return Shift::Changed,
        (_, Raises) if old.is_vacuous() => return Shift::Changed,
        (Equal, Near) if same_subject && same_values && new.slack <= Some(ROUNDING) => {
            return Shift::Changed;
        }
        (_, Raises)
            if old.strength() > 0 && same_call(old, new) && !mentions(&old.expected, "Err") =>
        {
            return Shift::Loosened("now passes when the code fails");
        }
        _ => {}
    }
    let was_empty = old.relation == Equal
        && literals(&old.expected).all(|value| value.text.is_empty())
        && (is_constant(&old.expected) || mentions(&old.expected, "empty"));
    if new.strength() < old.strength() {
        return if was_empty && new.verdict() == Some(false) {
            Shift::Coerced
        } else {
            Shift::Loosened("accepts more values")
        };
    }
    if new.relation == Either && old.relation != Either {
        return Shift::Loosened("accepts another outcome");
    }
    if !same_subject && contains(&new.subject, &old.subject) && old.strength() >= new.strength() {
        let old_words: HashSet<_> = words(&old.subject).chain(words(&old.expected)).collect();
        let is_lossy =
            words(&new.subject).any(|word| listed(LOSSY, word) && !old_words.contains(word));
        let operators = |claim: &Claim| {
            claim
                .subject
                .iter()
                .filter(|token| token.among("+ - * / // % : ?? || or ... **"))
                .count()
        };
        if old.relation == Equal
            && literals(&old.expected).count() > 1
            && is_part(&new.expected, &old.expected)
        {
            return Shift::Loosened("checks only a part of the result");
        }
        if (is_lossy && !was_empty) || operators(new) > operators(old) {
            return Shift::Loosened("alters the result before comparing it");
        }
    }
    if same_subject && is_constant(&old.expected) && contains(&new.expected, &old.subject) {
        return Shift::Voided("takes its expected value from the code under test");
    }
    if old.relation == new.relation && old.negated == new.negated {
        if let (Some(was), Some(is)) = (old.slack, new.slack) {
            return if is > was {
                Shift::Loosened("has a wider tolerance")
            } else {
                unless_same(same_values || old.relation != Near)
            };
        }
        let narrowed = match (old.relation, old.negated) {
            (Contains, false) | (OneOf, true) => is_part(&new.expected, &old.expected),
            // One more entry in a long list of allowed values is another expectation.
            (OneOf, false) if literals(&old.expected).count() > 5 => false,
            (OneOf | IsA, false) => {
                contains(&new.expected, &old.expected) && new.expected != old.expected
                    || is_part(&old.expected, &new.expected)
            }
            (Either, _) => {
                new.subject.len() > old.subject.len() && contains(&new.subject, &old.subject)
            }
            _ => false,
        };
        if narrowed {
            return Shift::Loosened("accepts more values");
        }
        return unless_same(
            old.expected == new.expected
                || (same_values && literals(&old.expected).next().is_some()),
        );
    }
    let implies = match old.relation {
        Near => same_values,
        Contains => literals(&old.expected)
            .all(|part| literals(&new.expected).any(|whole| whole.text.contains(&*part.text))),
        _ => old.verdict() != Some(false),
    };
    unless_same(new.strength() > old.strength() && implies && !old.is_denied_by(new))
}

/// A record's fields, whose order does not matter.
fn fields(value: &[Token]) -> Option<HashSet<&[Token]>> {
    value.first()?.is("{").then(|| split(inside(value, 0), ",").into_iter().collect())
}

fn same_call(old: &Claim, new: &Claim) -> bool {
    literals(&old.subject).eq(literals(&new.subject))
        && calls(&old.subject).last() == calls(&new.subject).last()
}

fn raised(old: &Claim, new: &Claim) -> Shift {
    let types = |claim: &Claim| -> HashSet<String> {
        words(&claim.expected)
            .filter(|word| word.starts_with(char::is_uppercase))
            .map(Into::into)
            .collect()
    };
    let (was, is) = (types(old), types(new));
    let is_specific =
        |types: &HashSet<String>| types.iter().any(|name| !listed(BROAD_ERRORS, name));
    let has_message = |claim: &Claim| claim.expected.iter().any(|token| token.kind == Kind::Text);
    let broadened =
        is.iter().any(|name| listed(BROAD_ERRORS, name) && !was.contains(name)) || is.is_empty();
    let more_types = is.len() > was.len()
        && is.is_superset(&was)
        && !was.is_empty()
        && mentions(&new.expected, ",")
        && !mentions(&new.expected, "{");
    if (is_specific(&was) && broadened && !has_message(new)) || more_types {
        Shift::Loosened("accepts more kinds of error")
    } else if (has_message(old) && names_only_types(new)) || is_part(&new.expected, &old.expected) {
        Shift::MESSAGE_DROPPED
    } else if was == is && old.values().eq(new.values()) {
        Shift::Kept
    } else {
        Shift::Changed
    }
}

fn names_only_types(claim: &Claim) -> bool {
    claim.expected.iter().all(|token| token.kind != Kind::Text && !token.among("= => function"))
}

/// Whether `part` has only some of the text or values of `whole`.
fn is_part(part: &[Token], whole: &[Token]) -> bool {
    // A full stop at the end of a message tells no two messages apart.
    let length = |token: &Token| match token.text.strip_suffix('.') {
        Some(sentence) if sentence.contains(' ') => sentence.trim_end_matches('\\').len(),
        _ => token.text.len(),
    };
    let size = |tokens| literals(tokens).map(length).sum::<usize>();
    let within = |one: &Token| {
        let text = one.text.trim_matches(['^', '$']).trim_end_matches(".*");
        literals(whole)
            .any(|other| one == other || (one.kind == Kind::Text && other.text.contains(text)))
    };
    size(part) < size(whole) && literals(part).next().is_some() && literals(part).all(within)
}
