//! Finds mutants in the text alone, for a language with no switches.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::edits::OPERATORS;
use super::{Kind, Mutant, Mutation, flipped, pattern};

/// Spaces tell an operator from a sign, a pointer or a type's argument.
static OPERATOR: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\s([<>]=?|[=!]==?|&&|\|\||and|or|[-+*/])\s"));
static TRUTH: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:^\s*|\breturn )(true|false)\s*(?:;|$|if |unless )"));
static CONDITION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^[\s}]*(?:else ?|els)?if (?:\((.+)\)\s*\{?|([^(].*?)(?: do| then)?)\s*$")
});
static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^\s*(#|@|<|(class|module|import|using|use|template|namespace|raise|throw)\b)")
});

pub(super) fn mutants(mutation: &Mutation, source: &str, lines: &BTreeSet<usize>) -> Vec<Mutant> {
    let code = without_text(source, mutation.line_comments);
    let (mut mutants, mut start) = (Vec::new(), 0);
    for (line, text) in (1..).zip(code.split_inclusive('\n')) {
        let is_quiet = mutation.noise.is_match(text.trim_start()) || DECLARATION.is_match(text);
        if lines.contains(&line) && !is_quiet {
            let real = &source[start..start + text.len()];
            mutants.extend(edits(text.trim_end(), real).into_iter().map(
                |(kind, at, replacement)| {
                    let range = start + at.start..start + at.end;
                    Mutant { kind, line, range, replacement, switch: None }
                },
            ));
        }
        start += text.len();
    }
    mutants
}

fn edits(code: &str, real: &str) -> Vec<(Kind, std::ops::Range<usize>, String)> {
    let mut edits = Vec::new();
    for token in OPERATOR.captures_iter(code).filter_map(|found| found.get(1)) {
        let swap = OPERATORS.iter().find(|(operator, ..)| *operator == token.as_str());
        let Some(&(_, other, kind)) = swap else { continue };
        if kind != Kind::Arithmetic || !code.contains(['"', '\'']) {
            edits.push((kind, token.range(), other.to_owned()));
        }
    }
    let condition = CONDITION.captures(code).and_then(|found| found.get(1).or(found.get(2)));
    if let Some(condition) = condition.filter(|it| edits.is_empty() && is_balanced(it.as_str())) {
        let negated = format!("!({})", &real[condition.range()]);
        edits.push((Kind::Condition, condition.range(), negated));
    }
    if let Some(value) = TRUTH.captures(code).and_then(|found| found.get(1)) {
        let other = flipped(value.as_str()).map(str::to_owned);
        edits.extend(other.map(|other| (Kind::Result, value.range(), other)));
    }
    edits
}

fn is_balanced(code: &str) -> bool {
    let depth = code.chars().try_fold(0usize, |depth, c| match c {
        '(' => Some(depth + 1),
        ')' => depth.checked_sub(1),
        _ => Some(depth),
    });
    depth == Some(0)
}

/// The source with comments and the insides of strings blanked, byte for byte.
fn without_text(source: &str, line_comments: &[&str]) -> String {
    let comments: Vec<String> = line_comments.iter().map(|mark| regex::escape(mark)).collect();
    let text = pattern(&format!(
        r#"(?s)""".*?"""|"(?:[^"\\]|\\.)*"|'(?:[^'\\\n]|\\.)*'|/\*.*?\*/|(?:{})[^\n]*"#,
        comments.join("|")
    ));
    let blanked = text.replace_all(source, |found: &regex::Captures| {
        let filler = if found[0].starts_with(['"', '\'']) { '"' } else { ' ' };
        found[0].bytes().map(|byte| if byte == b'\n' { '\n' } else { filler }).collect::<String>()
    });
    blanked.into_owned()
}
