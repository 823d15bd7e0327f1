//! Source text without comments or layout, and the ways to take it apart in any language.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Word,
    /// A string, without its quotes.
    Text,
    Number,
    Open,
    Close,
    Sign,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Token {
    pub kind: Kind,
    pub text: Arc<str>,
}

pub type Tokens = Vec<Token>;

pub const NOTHING: &str = "None nil null undefined";

impl Token {
    /// Any token but a string.
    pub fn new(text: &str) -> Self {
        let kind = match text.chars().next() {
            Some('(' | '[' | '{' | '‹') => Kind::Open,
            Some(')' | ']' | '}' | '›') => Kind::Close,
            Some('0'..='9') => Kind::Number,
            Some(first) if first.is_alphabetic() || first == '_' || first == '$' => Kind::Word,
            _ => Kind::Sign,
        };
        Self { kind, text: text.into() }
    }

    pub fn is(&self, text: &str) -> bool {
        self.kind != Kind::Text && *self.text == *text
    }

    /// Whether it is one of the space-separated `words`.
    pub fn among(&self, words: &str) -> bool {
        self.kind != Kind::Text && listed(words, &self.text)
    }

    /// A string, a number, or a word such as `true` or `nil`.
    pub fn is_literal(&self) -> bool {
        matches!(self.kind, Kind::Text | Kind::Number)
            || matches!(
                &*self.text,
                "true" | "false" | "True" | "False" | "None" | "nil" | "null" | "undefined"
            )
    }

    pub fn word(&self) -> Option<&str> {
        (self.kind == Kind::Word).then_some(&self.text)
    }
}

/// Whether `word` is one of the space-separated `words`.
pub fn listed(words: &str, word: &str) -> bool {
    words.as_bytes().split(|&byte| byte == b' ').any(|candidate| candidate == word.as_bytes())
}

pub fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

pub fn words(tokens: &[Token]) -> impl Iterator<Item = &str> {
    tokens.iter().filter_map(Token::word)
}

pub fn mentions(tokens: &[Token], words: &str) -> bool {
    tokens.iter().any(matcher(words))
}

/// As [`Token::among`], for many tokens: most are turned away by their first byte.
fn matcher(words: &str) -> impl Fn(&Token) -> bool {
    let bit = |word: &[u8]| 1_u128 << (word.first().unwrap_or(&0) % 128);
    let initials =
        words.as_bytes().split(|&byte| byte == b' ').fold(0, |all, word| all | bit(word));
    move |token| initials & bit(token.text.as_bytes()) != 0 && token.among(words)
}

/// The tokens outside all brackets, the outermost brackets included, with their positions.
pub fn outermost(tokens: &[Token]) -> impl Iterator<Item = (usize, &Token)> {
    let mut depth = 0_usize;
    tokens.iter().enumerate().filter(move |(_, token)| {
        depth = depth.saturating_sub(usize::from(token.kind == Kind::Close));
        let outside = depth == 0;
        depth += usize::from(token.kind == Kind::Open);
        outside
    })
}

/// The first of `signs` outside all brackets.
pub fn find(tokens: &[Token], signs: &str) -> Option<usize> {
    let is_sign = matcher(signs);
    outermost(tokens).find(|(_, token)| is_sign(token)).map(|(at, _)| at)
}

/// The parts between `signs` outside all brackets.
pub fn split<'a>(tokens: &'a [Token], signs: &str) -> Vec<&'a [Token]> {
    let is_sign = matcher(signs);
    let cuts = outermost(tokens).filter(|(_, token)| is_sign(token)).map(|(at, _)| at);
    let mut start = 0;
    let parts = cuts.chain([tokens.len()]).map(|end| {
        let part = &tokens[start..end];
        start = end + 1;
        part
    });
    parts.filter(|part| !part.is_empty()).collect()
}

/// What the bracket at `open` holds.
pub fn inside(tokens: &[Token], open: usize) -> &[Token] {
    let rest = tokens.get(open..).unwrap_or_default();
    outermost(rest).nth(1).map_or(&[], |(close, _)| &rest[1..close])
}

/// One name in a chain such as `expect(x).not.toBe(1)`.
#[derive(Clone, Debug)]
pub struct Link<'a> {
    pub name: &'a str,
    /// `None` when it is not called.
    pub arguments: Option<Vec<&'a [Token]>>,
    /// Where the name stands in the chain's tokens.
    pub at: usize,
}

impl<'a> Link<'a> {
    /// What comes before this link in `chain`, the tokens that it was read from.
    pub fn receiver(&self, chain: &'a [Token]) -> &'a [Token] {
        &chain[..self.at.saturating_sub(1)]
    }

    pub fn argument(&self, index: usize) -> &'a [Token] {
        self.arguments.as_ref().and_then(|all| all.get(index).copied()).unwrap_or_default()
    }
}

/// The names that `tokens` start with, joined by dots, and their arguments.
pub fn chain(tokens: &[Token]) -> Vec<Link<'_>> {
    let mut links: Vec<Link> = Vec::new();
    let mut wants_name = true;
    for (at, token) in outermost(tokens) {
        match (token.kind, links.last_mut()) {
            (Kind::Word, _) if wants_name && token.among("await new return") => {}
            (Kind::Word, _) if wants_name => {
                links.push(Link { name: &token.text, arguments: None, at });
                wants_name = false;
            }
            (Kind::Open, Some(link)) if link.arguments.is_none() && !token.is("‹") => {
                if token.is("(") || tokens[at - 1].is("!") {
                    link.arguments = Some(split(inside(tokens, at), ","));
                }
            }
            (Kind::Sign, _) if token.among(". :: ?.") => wants_name = true,
            (Kind::Open | Kind::Close, _) => {}
            (Kind::Sign, Some(_)) if token.among("! ?") => {}
            (Kind::Text | Kind::Number, None) => {}
            _ => break,
        }
    }
    links
}

/// Without the parentheses around the whole, unless they make a tuple. Any past the twentieth stay.
pub fn bare(mut tokens: &[Token]) -> &[Token] {
    for _ in 0..20 {
        let inner = inside(tokens, 0);
        if !tokens.first().is_some_and(|first| first.is("("))
            || inner.len() + 2 != tokens.len()
            || find(inner, ",").is_some()
        {
            break;
        }
        tokens = inner;
    }
    tokens
}

/// The names that are called.
pub fn calls(tokens: &[Token]) -> impl Iterator<Item = &str> {
    tokens.windows(2).filter(|pair| pair[1].is("(")).filter_map(|pair| pair[0].word())
}

pub fn literals(tokens: &[Token]) -> impl Iterator<Item = &Token> {
    tokens.iter().filter(|token| token.is_literal())
}

/// Whether it is made of literals alone.
pub fn is_constant(tokens: &[Token]) -> bool {
    tokens.iter().all(|token| token.kind != Kind::Word || token.is_literal())
}

pub fn contains(whole: &[Token], part: &[Token]) -> bool {
    !part.is_empty() && whole.windows(part.len()).any(|window| window == part)
}

pub fn number(tokens: &[Token]) -> Option<f64> {
    match bare(tokens) {
        [only] if only.kind == Kind::Number => {
            let digits = only.text.split(['u', 'i', 'f', 'l', 'd', 'n']).next()?;
            digits.parse().ok()
        }
        [sign, only] if sign.is("-") => number(std::slice::from_ref(only)).map(|value| -value),
        _ => None,
    }
}

/// The value after `name =` or `name:` among arguments or fields.
pub fn keyed<'a>(parts: &[&'a [Token]], names: &str) -> Option<&'a [Token]> {
    parts.iter().find_map(|part| match part {
        [name, sign, value @ ..] if listed(names, &name.text) && sign.among("= :") => Some(value),
        _ => None,
    })
}

/// Tokens as one line of source.
pub fn render(tokens: &[Token]) -> String {
    let mut text = String::new();
    let mut last: Option<&Token> = None;
    for token in tokens {
        let tight = token.kind == Kind::Close
            || token.among(". :: , : !")
            || last.is_none_or(|last| {
                last.kind == Kind::Open
                    || last.among(". :: !")
                    || (token.kind == Kind::Open && last.kind != Kind::Sign)
            });
        text += if tight { "" } else { " " };
        text += &if token.kind == Kind::Text {
            format!("{:?}", token.text)
        } else {
            token.text.to_string()
        };
        last = Some(token);
    }
    text
}

/// The lower-case words of `snake_case`, `camelCase` or a sentence.
pub fn name_parts(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut last = ' ';
    for c in name.chars() {
        spaced.extend((c.is_uppercase() && last.is_lowercase()).then_some(' '));
        spaced.push(if c.is_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
        last = c;
    }
    spaced.split_whitespace().map(Into::into).collect()
}
