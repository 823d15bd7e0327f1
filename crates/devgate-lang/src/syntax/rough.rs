//! The outline of a file that devgate has no grammar for: where its tests are, and their tokens.

use std::collections::BTreeMap;

use regex::regex;

use crate::Language;
use crate::outline::{Action, Definition, Function, Outline, Step};
use crate::paths::Role;
use crate::tokens::{Kind, Token, Tokens, fingerprint, inside};

pub fn outline(language: &Language, role: Role, text: &str) -> Outline {
    let text = &without_comments(language, text);
    match role {
        Role::Test => Outline { tests: tests(language, text), ..Outline::default() },
        _ => Outline { definitions: definitions(text), ..Outline::default() },
    }
}

/// Comments become spaces, so that positions hold.
fn without_comments(language: &Language, text: &str) -> String {
    let piece = regex!(r#"(?s)"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|/\*.*?\*/|(?://|# )[^\n]*"#);
    let marks = &language.facts.style.comments;
    let mut kept = text.to_owned();
    for found in piece.find_iter(text) {
        if marks.iter().any(|mark| mark.get(..2) == found.as_str().get(..2)) {
            crate::tree::blank(&mut kept, found.range(), "");
        }
    }
    kept
}

/// Definitions cannot be told from uses, so every name of a function or type stands for one.
fn definitions(text: &str) -> Vec<Definition> {
    let tokens = lex(text);
    let mut headers = BTreeMap::new();
    for (at, pair) in tokens.windows(2).enumerate() {
        let is_called = pair[1].is("(");
        if let Some(name) =
            pair[0].word().filter(|it| is_called || it.starts_with(char::is_uppercase))
        {
            // A function is most often defined before it is used.
            headers
                .entry(name)
                .or_insert_with(|| fingerprint(is_called.then(|| inside(&tokens, at + 1))));
        }
    }
    let definition =
        |(name, header): (&str, _)| Definition { name: name.into(), header, ..Default::default() };
    headers.into_iter().map(definition).collect()
}

fn tests(language: &Language, text: &str) -> Vec<Function> {
    let Some(pattern) = &language.facts.test_start else { return Vec::new() };
    let starts: Vec<_> = pattern.regex().captures_iter(text).collect();
    let limits = starts.iter().skip(1).map(|next| next.get_match().start()).chain([text.len()]);
    let (mut line, mut counted) = (1, 0);
    let tests = starts.iter().zip(limits).filter_map(|(found, limit)| {
        let (start, name) = (found.get_match().start(), found.iter().skip(1).flatten().last()?);
        let range = start..end_of_block(&text[..limit], name.start());
        line += text[counted..name.start()].matches('\n').count();
        counted = name.start();
        let parts = [start..name.start(), name.end()..range.end.max(name.end())];
        let tokens = parts.map(|part| lex(&text[part])).concat();
        // As one statement that asserts nothing, its values can be looked for in other tests.
        let action = Action::Do {
            tokens: [&[Token::new("...")], &tokens[..]].concat(),
            closures: Vec::new(),
        };
        let body = vec![Step { line, range: range.clone(), action }];
        let path = found.iter().skip(1).flatten().map(|part| part.as_str().to_owned()).collect();
        Some(Function { path, line, range, body, tokens, ..Function::default() })
    });
    tests.collect()
}

/// Where the block that opens on the line around `at` closes, going by indentation.
fn end_of_block(text: &str, at: usize) -> usize {
    let mut end = text[..at].rfind('\n').map_or(0, |before| before + 1);
    let own = indentation(&text[end..]);
    for line in text[end..].split_inclusive('\n') {
        let code = line.trim();
        if !code.is_empty() && indentation(line) < own {
            break;
        }
        end += line.len();
        if indentation(line) == own && (code.ends_with(['}', ';']) || code == "end") {
            break;
        }
    }
    text[..end].trim_end().len()
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

fn lex(text: &str) -> Tokens {
    let token = regex!(r#"(?s)"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[0-9][0-9.]*|\w+|[^\s;]"#);
    let tokens = token.find_iter(text).map(|found| match found.as_str() {
        quoted if quoted.len() > 1 && quoted.starts_with(['"', '\'']) => {
            Token { kind: Kind::Text, text: quoted[1..quoted.len() - 1].into() }
        }
        other => Token::new(other),
    });
    tokens.collect()
}
