//! What an assertion claims, whichever language and library it is written in.

mod condition;
mod library;
mod strength;

pub use condition::{claims_of_condition, truth};
pub use library::{Conventions, claims_of_call, claims_of_keyword, claims_of_unknown, is_failure};
pub use strength::{Shift, shift};

use devgate_model::text::one_line;

use crate::tokens::listed;
use crate::tokens::render;
use crate::tokens::{
    Kind, Token, Tokens, bare, calls, fingerprint, inside, is_constant, keyed, literals, mentions,
    number, split, words,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Equal,
    Near,
    AtLeast,
    AtMost,
    /// Has a part, a prefix or some fields, or matches a pattern.
    Contains,
    OneOf,
    IsA,
    Truthy,
    /// One of several conditions holds.
    Either,
    Raises,
    /// Returns no error.
    Succeeds,
    /// A matcher or helper whose meaning is not known.
    Other,
}

#[derive(Clone, Debug)]
pub struct Claim {
    pub subject: Tokens,
    pub relation: Relation,
    pub negated: bool,
    pub expected: Tokens,
    /// A tolerance or bound, signed so that more lets more pass.
    pub slack: Option<f64>,
    /// It converts types before it compares.
    pub coerces: bool,
}

/// The tolerance of a comparison that names none.
const ROUNDING: f64 = 1e-6;
const WILDCARDS: &str =
    "_ ANY anything objectContaining arrayContaining stringContaining stringMatching";
/// Calls that only build or convert a value.
const WRAPPERS: &str = "Some Ok Err from of asList list tuple dict set str string byte approx";

impl Claim {
    pub fn new(subject: &[Token], relation: Relation, expected: &[Token]) -> Self {
        let (subject, expected) = (plain(subject), plain(expected));
        Self { subject, relation, negated: false, expected, slack: None, coerces: false }
    }

    /// For operands in either order. `first` is the subject unless it looks more like a value.
    pub fn equal(first: &[Token], second: &[Token]) -> Self {
        let (subject, expected) =
            if is_reversed(first, second) { (second, first) } else { (first, second) };
        if let Some(at) = expected.iter().position(|token| token.is("approx")) {
            let arguments = split(inside(expected, at + 1), ",");
            let value = arguments.first().copied().unwrap_or_default();
            let share = keyed(&arguments, "rel").or(arguments.get(1).copied()).and_then(number);
            let relative = share.map(|share| share * number(value).map_or(1.0, f64::abs));
            let tolerances = keyed(&arguments, "abs").and_then(number).into_iter().chain(relative);
            return Self::near(subject, value, tolerances.reduce(f64::max));
        }
        // Go has a type named `any`.
        let is_open = mentions(expected, WILDCARDS) || calls(expected).any(|name| name == "any");
        let relation = if is_open { Relation::Contains } else { Relation::Equal };
        Self::new(subject, relation, expected)
    }

    pub fn near(first: &[Token], second: &[Token], tolerance: Option<f64>) -> Self {
        Self {
            relation: Relation::Near,
            slack: Some(tolerance.unwrap_or(ROUNDING)),
            ..Self::equal(first, second)
        }
    }

    /// `sign` is `<`, `<=`, `>` or `>=`.
    pub fn bound(left: &[Token], sign: &str, right: &[Token], negated: bool) -> Self {
        let reversed = is_reversed(left, right);
        let (subject, limit) = if reversed { (right, left) } else { (left, right) };
        let is_floor = sign.starts_with('>') ^ reversed ^ negated;
        let inclusive = sign.ends_with('=') ^ negated;
        let slack = number(limit).map(|limit| {
            let edge = if inclusive { 0.0 } else { 1e-9 * limit.abs().max(1e-9) };
            (if is_floor { -limit } else { limit }) - edge
        });
        let relation = if is_floor { Relation::AtLeast } else { Relation::AtMost };
        Self { slack, ..Self::new(subject, relation, limit) }
    }

    pub fn negated_if(self, negated: bool) -> Self {
        Self { negated: self.negated ^ negated, ..self }
    }

    pub fn key(&self) -> u64 {
        let slack = self.slack.map(f64::to_bits);
        fingerprint((
            &self.subject,
            self.relation,
            self.negated,
            &self.expected,
            slack,
            self.coerces,
        ))
    }

    pub fn is_exact(&self) -> bool {
        self.relation == Relation::Equal && !self.negated
    }

    /// Whether its outcome is the same whatever the code does.
    pub fn is_vacuous(&self) -> bool {
        self.subject == self.expected
            || (is_constant(&self.subject) && is_constant(&self.expected))
            || (self.relation == Relation::Either && truth(&self.subject) == Some(true))
    }

    pub fn render(&self) -> String {
        let verb = match self.relation {
            Relation::Equal => "equals",
            Relation::Near => "is near",
            Relation::AtLeast => "is above",
            Relation::AtMost => "is below",
            Relation::Contains => "contains",
            Relation::OneOf => "is one of",
            Relation::IsA => "is a",
            Relation::Raises => "fails",
            Relation::Succeeds => "succeeds",
            Relation::Truthy | Relation::Either | Relation::Other => "",
        };
        let subject = one_line(&render(&self.subject), 90);
        format!(
            "{}{subject} {verb} {}",
            if self.negated { "not: " } else { "" },
            render(&self.expected)
        )
    }

    pub fn tokens(&self) -> impl Iterator<Item = &Token> {
        self.subject.iter().chain(&self.expected)
    }

    pub fn values(&self) -> impl Iterator<Item = &Token> {
        literals(&self.subject).chain(literals(&self.expected))
    }
}

fn is_reversed(first: &[Token], second: &[Token]) -> bool {
    let activity = |tokens: &[Token]| {
        let tokens = plain(tokens);
        let acts = calls(&tokens).any(|name| !listed(WRAPPERS, name));
        let varies = words(&tokens)
            .any(|name| name.starts_with(char::is_lowercase) && !listed(WRAPPERS, name));
        (!mentions(&tokens, "approx"), !is_constant(&tokens), acts, varies)
    };
    activity(first) < activity(second)
}

/// Without the conversions and borrows that do not bear on what is compared.
pub fn plain(tokens: &[Token]) -> Tokens {
    const CONVERSIONS: &str =
        "unwrap expect to_string to_owned to_vec into clone as_str as_ref as_slice as_deref await";
    let tokens = bare(tokens);
    let mut kept = Vec::with_capacity(tokens.len());
    let mut at = 0;
    while let Some(token) = tokens.get(at) {
        at += match &tokens[at..] {
            [dot, name, open, ..] if dot.is(".") && name.among(CONVERSIONS) && open.is("(") => {
                4 + inside(tokens, at + 2).len()
            }
            [dot, name, ..] if dot.is(".") && name.is("await") => 2,
            [name, bang, ..] if name.is("vec") && bang.is("!") => 2,
            _ if token.among("& ? await mut") => 1,
            _ => {
                let whole =
                    (token.kind == Kind::Number).then(|| token.text.strip_suffix(".0")).flatten();
                kept.push(whole.map_or_else(
                    || token.clone(),
                    |text| Token { kind: Kind::Number, text: text.into() },
                ));
                1
            }
        };
    }
    kept
}
