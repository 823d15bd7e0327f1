//! The claims in a boolean expression.

use super::{Claim, Relation};
use crate::tokens::listed;
use crate::tokens::{
    Kind, NOTHING, Token, bare, calls, find, inside, is_constant, mentions, number, outermost,
    split,
};

const COMPARISONS: &str = "== === != !== < <= > >= is in instanceof";
/// Bounds the recursion; a longer expression is one opaque claim.
const MAX_DEPTH: usize = 20;

/// What must hold for `condition` to be true or, if `negated`, false.
pub fn claims_of_condition(condition: &[Token], negated: bool) -> Vec<Claim> {
    claims(condition, negated, MAX_DEPTH)
}

fn claims(condition: &[Token], negated: bool, depth: usize) -> Vec<Claim> {
    let tokens = bare(condition);
    let truthy = || vec![Claim::new(tokens, Relation::Truthy, &[]).negated_if(negated)];
    if depth == 0 || tokens.is_empty() {
        return truthy();
    }
    for (signs, is_disjunction) in [("|| or", true), ("&& and", false)] {
        let parts = split(tokens, signs);
        if parts.len() < 2 {
            continue;
        }
        let open: Vec<_> =
            parts.iter().filter(|part| truth(part) != Some(!is_disjunction)).collect();
        if is_disjunction != negated && open.len() > 1 {
            return vec![Claim::new(tokens, Relation::Either, &[]).negated_if(negated)];
        }
        return open.into_iter().flat_map(|part| claims(part, negated, depth - 1)).collect();
    }
    let comparison = find(tokens, COMPARISONS).filter(|&at| at > 0);
    if tokens[0].is("not") || (tokens[0].is("!") && comparison.is_none()) {
        return claims(&tokens[1..], !negated, depth - 1);
    }
    if let Some(at) = comparison {
        return compared(tokens, at, negated, depth);
    }
    if tokens[0].is("(") && inside(tokens, 0).len() + 2 == tokens.len() {
        // Python's `assert (x, "message")` asserts a tuple.
        return vec![Claim::new(&[Token::new("true")], Relation::Truthy, &[])];
    }
    if !negated && mentions(tokens, "== ===") && calls(tokens).any(|name| listed("all every", name))
    {
        return vec![Claim::new(tokens, Relation::Other, &[])];
    }
    predicate(tokens).map_or_else(truthy, |claim| vec![claim.negated_if(negated)])
}

fn compared(tokens: &[Token], at: usize, mut negated: bool, depth: usize) -> Vec<Claim> {
    let (mut left, sign, mut right) = (&tokens[..at], &*tokens[at].text, &tokens[at + 1..]);
    if let [rest @ .., last] = left
        && last.is("not")
    {
        (left, negated) = (rest, !negated);
    }
    if let [first, rest @ ..] = right
        && first.is("not")
    {
        (right, negated) = (rest, !negated);
    }
    if let [flag] = right
        && flag.among("true false nil")
        && find(bare(left), COMPARISONS).is_some()
    {
        return claims(left, negated ^ sign.starts_with('!') ^ !flag.is("true"), depth - 1);
    }
    let mut all = Vec::new();
    if let Some(next) = find(right, COMPARISONS) {
        all = claims(right, negated, depth - 1);
        right = &right[..next];
    }
    let is_collection = right.first().is_some_and(|first| first.kind == Kind::Open);
    all.push(match sign {
        "<" | "<=" | ">" | ">=" => match distance(left).zip(number(right)) {
            Some(((a, b), most)) if sign.starts_with('<') != negated => {
                Claim::near(a, b, Some(most))
            }
            _ => Claim::bound(left, sign, right, negated),
        },
        "in" if is_collection && !is_constant(left) => {
            Claim::new(left, Relation::OneOf, right).negated_if(negated)
        }
        "in" => Claim::new(right, Relation::Contains, left).negated_if(negated),
        "instanceof" => Claim::new(left, Relation::IsA, right).negated_if(negated),
        _ => match predicate(left).filter(|_| mentions(left, "Diff")) {
            Some(claim) => claim,
            None => Claim::equal(left, right),
        }
        .negated_if(negated ^ sign.starts_with('!')),
    });
    all
}

/// The operands of `abs(a - b)` or `(a - b).abs()`.
fn distance(tokens: &[Token]) -> Option<(&[Token], &[Token])> {
    let at = find(tokens, "abs Abs fabs")?;
    let argument = inside(tokens, at + 1);
    let difference =
        if argument.is_empty() { bare(&tokens[..at.checked_sub(1)?]) } else { argument };
    match split(difference, "-")[..] {
        [a, b] if at + argument.len() + 3 == tokens.len() => Some((a, b)),
        _ => None,
    }
}

/// A call that compares, such as `a.equals(b)` or `strings.Contains(a, b)`.
fn predicate(tokens: &[Token]) -> Option<Claim> {
    let (open, _) = outermost(tokens).filter(|(_, token)| token.kind == Kind::Open).last()?;
    let arguments = split(inside(tokens, open), ",");
    let head = &tokens[..open];
    let head = head.strip_suffix(&[Token::new("!")]).unwrap_or(head);
    let (name, receiver) =
        head.split_last().filter(|_| tokens.last().is_some_and(|last| last.is(")")))?;
    let receiver = receiver.split_last().map_or(receiver, |(_, receiver)| receiver);
    let (subject, expected) = match arguments[..] {
        [] => (receiver, &[][..]),
        [only] => (receiver, only),
        [first, second, ..] => (first, second),
    };
    let word = |relation, word| Claim::new(subject, relation, &[Token::new(word)]);
    let is = |names| listed(names, &name.text);
    Some(match &*name.text {
        _ if subject.is_empty() => return None,
        _ if is("equals eq Equal DeepEqual Is Diff isDeepStrictEqual") => {
            Claim::equal(subject, expected)
        }
        _ if is("isclose allclose") => {
            let tolerance = arguments.get(2).and_then(|argument| number(argument.get(2..)?));
            Claim::near(subject, expected, tolerance)
        }
        _ if is("contains includes") && is_constant(subject) => {
            Claim::new(expected, Relation::OneOf, subject)
        }
        _ if is(
            "contains includes Contains startswith endswith startsWith endsWith starts_with ends_with HasPrefix HasSuffix",
        ) =>
        {
            Claim::new(subject, Relation::Contains, expected)
        }
        _ if is("test search match fullmatch is_match MatchString") && !expected.is_empty() => {
            Claim::new(expected, Relation::Contains, subject)
        }
        "matches" if mentions(expected, "_ .. |") => {
            Claim::new(subject, Relation::Contains, expected)
        }
        "matches" => Claim::new(subject, Relation::Equal, expected),
        _ if is("isinstance As") => Claim::new(subject, Relation::IsA, expected),
        "is_none" => word(Relation::Equal, "None"),
        "is_some" => word(Relation::Equal, "None").negated_if(true),
        "is_ok" => Claim::new(subject, Relation::Succeeds, &[]),
        "is_err" => Claim::new(subject, Relation::Raises, &[]),
        _ if is("is_empty isEmpty") => word(Relation::Equal, "empty"),
        _ => return None,
    })
}

/// The value of a condition that does not depend on anything.
pub fn truth(condition: &[Token]) -> Option<bool> {
    evaluate(condition, MAX_DEPTH)
}

fn evaluate(condition: &[Token], depth: usize) -> Option<bool> {
    let (tokens, depth) = (bare(condition), depth.checked_sub(1)?);
    for (signs, decisive) in [("|| or", true), ("&& and", false)] {
        let parts = split(tokens, signs);
        if parts.len() > 1 {
            let values: Vec<_> = parts.into_iter().map(|part| evaluate(part, depth)).collect();
            let all_known = values.iter().all(Option::is_some);
            return if values.contains(&Some(decisive)) {
                Some(decisive)
            } else {
                all_known.then_some(!decisive)
            };
        }
    }
    let is_zero = |token: &Token| {
        token.among("false False 0") || token.among(NOTHING) || token.text.is_empty()
    };
    match tokens {
        [only] if only.is_literal() => Some(!is_zero(only)),
        [left, sign, right]
            if left.is_literal() && right.is_literal() && sign.among("== === != !== is") =>
        {
            Some((left == right || (is_zero(left) && is_zero(right))) ^ sign.text.starts_with('!'))
        }
        [not, rest @ ..] if not.among("! not") => evaluate(rest, depth).map(|value| !value),
        _ => None,
    }
}
