//! The claims in a statement that uses an assertion library.

use super::{Claim, Relation, claims_of_condition};

use crate::tokens::listed;
use crate::tokens::{Kind, Link, Token, chain, find, keyed, number, split};

const FLUENT: &str =
    "expect Expect assertThat assert_that assertThatThrownBy assertThatCode expectTypeOf soft";
/// Objects whose methods are all assertions.
const LIBRARIES: &str = "assert require Assert Assertions should strict Require";
/// Objects that have assertions among their methods.
const CONTEXTS: &str = "t s suite";
const HELPER_PREFIXES: &str = "assert check verify expect ensure should";
const FILLERS: &str = "to be been is that which and has have with at of same deep strict own nested \
    resolves eventually as describedAs withFailMessage a an";

/// The order in which a language's assertion functions take their operands.
#[derive(Clone, Copy, Default)]
pub struct Conventions {
    /// The test's context, `t`, comes first.
    pub context_first: bool,
    /// A message may come first, and a tolerance follows the two values.
    pub message_first: bool,
    /// The expected value comes before the actual one.
    pub expected_first: bool,
}

/// The claims of an `assert` statement, in which `separator` comes before a message.
pub fn claims_of_keyword(tokens: &[Token], separator: &str) -> Option<Vec<Claim>> {
    let rest = tokens.strip_prefix(&[Token::new("assert")])?;
    Some(claims_of_condition(split(rest, separator).first().unwrap_or(&rest), false))
}

/// The claims of a statement that calls an assertion function. `body` is the block that it takes.
pub fn claims_of_call(tokens: &[Token], body: &[Token], order: Conventions) -> Option<Vec<Claim>> {
    let links = chain(tokens);
    links.iter().enumerate().find_map(|(index, link)| {
        let (before, rest) = (link.receiver(tokens), &links[index + 1..]);
        if listed(FLUENT, link.name) && link.arguments.is_some() && index < 2 {
            let subject = [link.argument(0), body].concat();
            let mut claims = fluent(&subject, rest);
            if link.name == "assertThatThrownBy" || (rest.is_empty() && link.name == "assertThat") {
                let relation = if rest.is_empty() { Relation::Other } else { Relation::Raises };
                claims.push(Claim::new(&subject, relation, link.argument(1)));
            }
            Some(claims)
        } else if let ("assertWithMessage", [that, rest @ ..]) = (link.name, rest) {
            Some(fluent(that.argument(0), rest))
        } else if link.name == "should" && link.arguments.is_none() && index > 0 {
            Some(fluent(before, rest))
        } else {
            called(&links[..=index], before, body, order)
        }
    })
}

/// Whether the statement fails the test outright.
pub fn is_failure(tokens: &[Token]) -> bool {
    let links = chain(tokens);
    let called = links.iter().find(|link| link.arguments.is_some());
    let is_on_context = |link: &Link| {
        listed("Error Errorf Fatal Fatalf Fail FailNow Failf", link.name)
            && links.len() == 2
            && (listed("t b f tb tt", links[0].name)
                || (listed("assert require", links[0].name) && link.name.starts_with("Fail")))
    };
    tokens.first().is_some_and(|first| first.among("raise throw"))
        || matches!(tokens, [assert, never, ..] if assert.is("assert") && never.is("False") && tokens.get(2).is_none_or(|next| next.is(",")))
        || called.is_some_and(|link| {
            (listed("fail panic unreachable", link.name) && link.at < 5) || is_on_context(link)
        })
}

/// The matchers after `expect(subject)`.
fn fluent(subject: &[Token], links: &[Link]) -> Vec<Claim> {
    let mut negated = false;
    let mut claims = Vec::new();
    let rejects = links.iter().any(|link| link.name == "rejects");
    for link in links {
        negated ^= link.name == "not";
        let is_property = listed("true false null undefined ok empty exist", link.name);
        let is_type = listed("a an", link.name) && link.arguments.is_some();
        if is_type || is_property || (link.arguments.is_some() && !listed(FILLERS, link.name)) {
            let mut operands = vec![subject];
            operands.extend(link.arguments.iter().flatten());
            let name = if rejects { "throws" } else { link.name };
            claims.extend(
                matcher(name, &operands, negated)
                    .unwrap_or_else(|| claims_of_unknown(name, &operands)),
            );
        }
    }
    claims
}

/// An assertion function: the last of `links`.
fn called(
    links: &[Link],
    receiver: &[Token],
    body: &[Token],
    order: Conventions,
) -> Option<Vec<Claim>> {
    let (link, owners) = links.split_last()?;
    let mut operands = link.arguments.clone()?;
    let owner = match owners {
        [library, made] if made.name == "New" => library.name,
        _ => owners.last().map_or("", |owner| owner.name),
    };
    let takes_context = order.context_first
        && operands.first().is_some_and(|first| first.len() == 1 && first[0].is("t"));
    operands.drain(..usize::from(takes_context));
    let name =
        link.name.trim_start_matches('_').trim_start_matches("debug_").trim_start_matches("prop_");
    let lower = name.to_ascii_lowercase();
    let is_named = HELPER_PREFIXES
        .split(' ')
        .any(|prefix| lower.starts_with(prefix) && (prefix == "assert" || owners.is_empty()));
    let is_certain = is_named || listed(LIBRARIES, owner) || (takes_context && owners.is_empty());
    let is_bare = owners.is_empty()
        && listed("equal strictEqual deepEqual deepStrictEqual ok throws raises", name);
    if !(is_certain || is_bare || listed(CONTEXTS, owner) || owner == "pytest")
        || listed("assertions Require New ObjectsAreEqual ObjectsAreEqualValues", name)
        || owner == "console"
    {
        return None;
    }
    if order.message_first {
        let takes_one = ["True", "False", "Null"].iter().any(|ending| name.ends_with(ending));
        let has_message =
            operands.len() > 2 - usize::from(takes_one) && operands[0][0].kind == Kind::Text;
        let ends_in_message = operands.last().is_some_and(|last| last[0].kind == Kind::Text);
        operands.drain(..usize::from(has_message && !ends_in_message));
        if let [a, b, delta, ..] = operands[..]
            && number(delta).is_some()
        {
            return Some(vec![Claim::near(b, a, number(delta))]);
        }
    }
    let takes_type_first = lower.contains("raises")
        || lower.contains("warns")
        || (lower.contains("throws") && is_named);
    if takes_type_first {
        let is_call = |operand: &&&[Token]| {
            find(operand, "-> lambda").is_some()
                || (body.is_empty() && operand.len() == 1 && operand[0].kind == Kind::Word)
        };
        let call_at = operands
            .iter()
            .skip(1)
            .position(|operand| is_call(&operand))
            .map_or(operands.len(), |at| at + 1);
        let subject = [&operands[call_at..].concat(), body].concat();
        let relation = if lower.contains("warns") { Relation::Other } else { Relation::Raises };
        return Some(vec![Claim::new(&subject, relation, &operands[..call_at].concat())]);
    }
    let expected_first =
        order.expected_first && (lower.contains("equal") || lower.contains("same"));
    if expected_first
        && operands.len() > 1
        && !lower.contains("error")
        && !lower.contains("orequal")
    {
        operands.swap(0, 1);
    }
    let whole = [operands.first().copied().unwrap_or_default(), body].concat();
    if lower.starts_with("assert_")
        && ["called", "awaited", "any_call", "any_await"].iter().any(|part| lower.contains(part))
    {
        operands.insert(0, receiver);
    } else if let Some(first) = operands.first_mut() {
        *first = &whole;
    }
    matcher(name, &operands, false)
        .or_else(|| is_certain.then(|| claims_of_unknown(name, &operands)))
}

/// The claim of a matcher or helper whose meaning is not known.
pub fn claims_of_unknown(name: &str, operands: &[&[Token]]) -> Vec<Claim> {
    let (subject, rest) =
        (operands.first().copied().unwrap_or_default(), operands.get(1..).unwrap_or_default());
    vec![Claim::new(subject, Relation::Other, &[&[Token::new(name)][..], &rest.concat()].concat())]
}

/// A matcher's name without what libraries put around it, and whether it says "not".
fn stem(name: &str) -> (String, bool) {
    let mut stem = name.to_ascii_lowercase().replace('_', "");
    for prefix in ["assert", "tobe", "tohavebeen", "tohave", "to", "is", "has"] {
        if stem.starts_with(prefix) && stem != "isinstance" {
            stem.drain(..prefix.len());
            if prefix != "assert" && stem.is_empty() {
                return ("equal".into(), false);
            }
        }
    }
    match stem.strip_prefix("doesnot").or_else(|| stem.strip_prefix("not")) {
        Some("") => ("equal".into(), true),
        Some(rest) => (rest.into(), true),
        None => (stem, false),
    }
}

fn matcher(name: &str, operands: &[&[Token]], negated: bool) -> Option<Vec<Claim>> {
    use Relation::{Contains, Equal, IsA, Raises, Succeeds, Truthy};
    let (stem, says_not) = stem(name);
    let negated = negated ^ says_not;
    let operand = |index: usize| operands.get(index).copied().unwrap_or_default();
    let (subject, expected) = (*operands.first()?, operand(1));
    let rest = operands[1..].concat();
    let is = |names| {
        listed(names, &stem) || stem.strip_suffix('f').is_some_and(|stem| listed(names, stem))
    };
    let word = |word| Claim::new(subject, Equal, &[Token::new(word)]);
    let bound = |sign| Some(vec![Claim::bound(subject, sign, expected, negated)]);
    let times = |count: &[Token]| {
        Claim::new(&[subject, &[".", "call_count"].map(Token::new)].concat(), Equal, count)
    };
    let places = |digits: f64| 0.5 * 10_f64.powf(-digits);
    let claim = match stem.as_str() {
        _ if is(" ok true truthy") => return Some(claims_of_condition(subject, negated)),
        _ if is("false falsy") => return Some(claims_of_condition(subject, !negated)),
        _ if is(EQUALS) => {
            if let [flag] = expected
                && flag.among("true false True False")
            {
                let claims = claims_of_condition(subject, negated ^ flag.among("false False"));
                if claims.iter().all(|claim| claim.relation != Truthy) {
                    return Some(claims);
                }
            }
            Claim::equal(subject, expected)
        }
        "ne" => Claim::equal(subject, expected).negated_if(true),
        _ if is("none null nil undefined") => word(match &stem[..3] {
            "non" => "None",
            "nul" => "null",
            "nil" => "nil",
            _ => "undefined",
        }),
        _ if is("defined exist present") => word("undefined").negated_if(true),
        "empty" => word("empty"),
        _ if is("noerror iferror") => Claim::new(subject, Succeeds, &[]),
        "almostequal" => {
            let digits = keyed(operands, "places").unwrap_or(operand(2));
            Claim::near(
                subject,
                expected,
                keyed(operands, "delta").and_then(number).or(number(digits).map(places)),
            )
        }
        "closeto" if name.starts_with("to") => {
            Claim::near(subject, expected, Some(places(number(operand(2)).unwrap_or(2.0))))
        }
        _ if is("closeto indelta inepsilon approximately allclose") => Claim::near(
            subject,
            expected,
            operand(2).iter().find_map(|token| number(std::slice::from_ref(token))),
        ),
        _ if is("greater greaterthan above gt") => return bound(">"),
        _ if is(
            "greaterequal greaterorequal greaterthanorequal greaterthanorequalto least atleast gte",
        ) =>
        {
            return bound(">=");
        }
        _ if is("less lessthan below lt") => return bound("<"),
        _ if is("lessequal lessorequal lessthanorequal lessthanorequalto most atmost lte") => {
            return bound("<=");
        }
        "in" => {
            return Some(claims_of_condition(
                &[subject, &[Token::new("in")], expected].concat(),
                negated,
            ));
        }
        "regexp" => Claim::new(expected, Contains, subject),
        _ if is(CONTAINS) => Claim::new(subject, Contains, expected),
        _ if is("countequal elementsmatch containsexactlyinanyorder members") => {
            Claim::new(subject, Contains, expected)
        }
        _ if is("length len size lengthof") => {
            Claim::new(&[subject, &[".", "length"].map(Token::new)].concat(), Equal, expected)
        }
        "property" if operands.len() == 2 => Claim::new(subject, Contains, expected),
        "property" => {
            let path = expected.iter().flat_map(|key| [".", &key.text].map(Token::new));
            Claim::equal(&subject.iter().cloned().chain(path).collect::<Vec<_>>(), operand(2))
        }
        _ if is("isinstance instance instanceof type typeof a an") => {
            Claim::new(subject, IsA, expected)
        }
        _ if is(
            "throw throws throwerror throwsasync reject rejects panics error equalerror errorcontains",
        ) =>
        {
            if negated {
                return Some(vec![Claim::new(subject, Succeeds, &[])]);
            }
            let is_message = name.starts_with(char::is_lowercase)
                && !name.starts_with("to")
                && operands.len() > 2;
            Claim::new(
                subject,
                Raises,
                if is_message || is("error") {
                    &rest[..if is_message { expected.len() } else { 0 }]
                } else {
                    &rest
                },
            )
        }
        _ if is("called awaited") => Claim::new(subject, Truthy, &[]),
        _ if is("calledtimes awaitedtimes") => times(expected),
        _ if is("calledonce awaitedonce") => times(&[Token::new("1")]),
        _ if is("calledoncewith awaitedoncewith calledexactlyoncewith") && !negated => {
            return Some(vec![Claim::new(subject, Equal, &rest), times(&[Token::new("1")])]);
        }
        "anycall" | "anyawait" => Claim::new(subject, Contains, &rest),
        _ if is("calledwith awaitedwith lastcalledwith matchinlinesnapshot") => {
            Claim::new(subject, Equal, &rest)
        }
        _ => return None,
    };
    Some(vec![claim.negated_if(negated)])
}

const EQUALS: &str = "equal equals eq eql equalto strictequal deepequal deepstrictequal same strictsame \
    sameas sameinstanceas exactly equalvalues listequal dictequal tupleequal setequal sequenceequal \
    multilineequal arrayequals arrayequal iterableequals erroris";
const CONTAINS: &str = "contain contains containequal include includes match matches regex matchobject \
    like startswith endswith subset partialdeepstrictequal";
