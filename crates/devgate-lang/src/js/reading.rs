//! How JavaScript's and TypeScript's tests are written.

use regex::regex;

use crate::claim::{Claim, Conventions, Relation, claims_of_call};
use crate::outline::Outline;
use crate::paths::is_named_as_test;
use crate::reading::{Reading, Tampering};
use crate::syntax::Reader;
use crate::tokens::{
    Kind, Link, Token, chain, inside, is_constant, listed, mentions, number, split,
};
use crate::tree::blank;

pub struct JavaScript;

impl Reading for JavaScript {
    fn outline(&self, reader: &Reader, outline: &mut Outline) {
        super::outline::read(reader, outline);
    }

    fn respell(&self, source: &str) -> Option<String> {
        // The grammar lacks `import('a')` among type arguments, variance, and `export type *`.
        let unread = regex!(
            r#"(?:typeof|[<,|&])\s*(?<type>import\s*\(\s*['"][^'"\n]*['"]\s*\))|[<,]\s*((?:in |out )+)[A-Z]|export (type) \*"#
        );
        let mut text = source.to_owned();
        for found in unread.captures_iter(source) {
            let part = found.iter().skip(1).flatten().next()?;
            let filler =
                if found.name("type").is_some() { "_".repeat(part.len()) } else { String::new() };
            blank(&mut text, part.range(), &filler);
        }
        (text != source).then_some(text)
    }

    fn claims(&self, statement: &[Token], block: &[Token]) -> Vec<Claim> {
        let links = chain(statement);
        let on_request: Vec<_> =
            links.iter().filter(|it| it.name == "expect" && it.at > 2).collect();
        if let Some(request) = on_request.first().map(|first| first.receiver(statement)) {
            return on_request.iter().flat_map(|link| response(request, link)).collect();
        }
        if let [promise, all] = &links[..]
            && (promise.name, all.name) == ("Promise", "all")
            && all.argument(0).first().is_some_and(|first| first.is("["))
        {
            let members = split(inside(all.argument(0), 0), ",").into_iter();
            let checks = members.filter(|member| member[0].among("expect assert"));
            return checks
                .flat_map(|check| claims_of_call(check, &[], Conventions::default()))
                .flatten()
                .collect();
        }
        let coerces = matches!(&links[..], [.., owner, call] if owner.name == "assert" && listed("equal deepEqual", call.name));
        let claims = claims_of_call(statement, block, Conventions::default()).into_iter().flatten();
        claims.map(|claim| Claim { coerces, ..claim }).collect()
    }

    fn tampering(&self, _function: &str, target: &[Token], value: &[Token]) -> Option<Tampering> {
        let rewrites = match target {
            [.., name] if name.is("exitCode") => value == [Token::new("0")],
            [_, .., name] if name.is("expect") => mentions(value, "=> function"),
            [owner, _, ..] if owner.is("assert") => true,
            _ => redefines_matcher(value),
        };
        rewrites.then_some(Tampering::RewritesResults)
    }

    fn is_collected(&self, path: &str) -> bool {
        is_named_as_test(path) || path.contains("__tests__/")
    }
}

/// `.expect(200, "body")` on a request.
fn response(request: &[Token], link: &Link) -> Vec<Claim> {
    let mut values = link.arguments.clone().unwrap_or_default();
    values.retain(|value| !value[0].among("done cb function"));
    let about = |part: &str, value: &[Token]| {
        let subject = [request, &[Token::new("."), Token::new(&part.to_lowercase())]].concat();
        Claim::new(
            &subject,
            if is_constant(value) { Relation::Equal } else { Relation::Other },
            value,
        )
    };
    match values[..] {
        [[header], value] if header.kind == Kind::Text => vec![about(&header.text, value)],
        _ => values
            .iter()
            .map(|value| about(if number(value).is_some() { "status" } else { "body" }, value))
            .collect(),
    }
}

/// `expect.extend({ toBe() {…} })`.
fn redefines_matcher(value: &[Token]) -> bool {
    let built_in = "toBe toEqual toStrictEqual toBeCloseTo toContain toMatch toMatchObject toThrow";
    matches!(&chain(value)[..], [owner, call] if owner.name == "expect"
        && call.name == "extend"
        && split(inside(call.argument(0), 0), ",").iter().any(|field| field[0].among(built_in)))
}
