//! A tree's leaves as tokens, the same however the text was formatted.

use std::collections::HashSet;

use tree_sitter::Node;

use crate::tokens::{Kind, Token};
use crate::tree::walk;

pub fn lex(node: Node, source: &str) -> Vec<(usize, Token)> {
    let mut tokens: Vec<(usize, Token)> = Vec::new();
    let mut type_brackets = HashSet::new();
    let mut turbofish_depth = 0_usize;
    let mut joined_until = 0;
    walk(node, |node| {
        let at = node.start_byte();
        let text = source.get(node.byte_range()).unwrap_or_default();
        let token = match node.kind() {
            "comment" | "line_comment" | "block_comment" | "line_continuation" => return false,
            "string"
            | "string_literal"
            | "raw_string_literal"
            | "interpreted_string_literal"
            | "template_string"
            | "char_literal"
            | "character_literal"
            | "rune_literal"
            | "regex"
                if node.is_named() =>
            {
                if text.starts_with('b') && at >= joined_until {
                    tokens.push((at, Token { kind: Kind::Sign, text: "b".into() }));
                }
                let text = unquote(text);
                match tokens.last_mut() {
                    Some((_, last)) if at < joined_until && last.kind == Kind::Text => {
                        last.text = format!("{}{text}", last.text).into();
                        return false;
                    }
                    _ => Token { kind: Kind::Text, text: text.into() },
                }
            }
            "concatenated_string" if node.child_count() < 200 => {
                joined_until = node.end_byte();
                return true;
            }
            "type_arguments" | "type_parameters" => {
                type_brackets.extend([at, node.end_byte().saturating_sub(1)]);
                return true;
            }
            "field_declaration" => {
                // Go ends a field at the end of its line.
                tokens.push((at, Token::new(";")));
                return true;
            }
            _ if node.child_count() > 0 => return true,
            _ => match text.trim() {
                "" | ";" => return false,
                "<" if type_brackets.contains(&at) => Token::new("‹"),
                ">" if type_brackets.contains(&at) => Token::new("›"),
                // Inside a macro, Rust's grammar does not tell types from comparisons.
                "<" if turbofish_depth > 0 || tokens.last().is_some_and(|(_, t)| t.is("::")) => {
                    turbofish_depth += 1;
                    Token::new("‹")
                }
                closers @ (">" | ">>") if turbofish_depth >= closers.len() => {
                    turbofish_depth -= closers.len();
                    tokens.extend(closers.chars().map(|_| (at, Token::new("›"))));
                    return false;
                }
                number if number.starts_with(|c: char| c.is_ascii_digit()) => {
                    let is_negative = matches!(&tokens[..], [.., (_, before), (_, sign)] if sign.is("-") && (matches!(before.kind, Kind::Open | Kind::Sign) || before.among("return is in")));
                    let sign = if is_negative && tokens.pop().is_some() { "-" } else { "" };
                    Token {
                        kind: Kind::Number,
                        text: format!("{sign}{}", number.replace('_', "").to_lowercase()).into(),
                    }
                }
                other => Token::new(other),
            },
        };
        if token.kind == Kind::Close {
            tokens.pop_if(|(_, last)| last.is(","));
            spell_out_captures(&mut tokens);
        }
        tokens.push((at, token));
        false
    });
    tokens
}

/// Turns the `format!("{name}"` that `tokens` end in into `format!("{}", name`.
fn spell_out_captures(tokens: &mut Vec<(usize, Token)>) {
    let [.., (_, name), (_, bang), _, (at, template)] = &mut tokens[..] else { return };
    if !name.is("format") || !bang.is("!") || template.kind != Kind::Text {
        return;
    }
    let (at, mut captures) = (*at, Vec::new());
    let mut pieces: Vec<&str> = template.text.split('{').collect();
    for piece in &mut pieces[1..] {
        if let Some(end) = piece.find([':', '}']).filter(|&end| end > 0) {
            captures.extend([",", &piece[..end]].map(|text| (at, Token::new(text))));
            *piece = &piece[end..];
        }
    }
    if !template.text.contains("{{") {
        template.text = pieces.join("{").into();
        tokens.extend(captures);
    }
}

fn unquote(literal: &str) -> String {
    let quoted = literal.trim_start_matches(|c: char| c.is_ascii_alphabetic()).trim_matches('#');
    let quotes = ["\"\"\"", "'''", "\"", "'", "`", "/"];
    let inner = quotes.iter().find_map(|quote| quoted.strip_prefix(quote)?.strip_suffix(quote));
    let inner = inner.unwrap_or(quoted);
    if !inner.contains(['\\', '\r']) {
        return inner.to_owned();
    }
    inner.replace("\\\"", "\"").replace("\\'", "'").replace("\\n", "\n").replace("\r\n", "\n")
}
