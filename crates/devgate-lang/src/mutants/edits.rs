//! Finds the mutants of changed lines in a syntax tree. They are few, and each is worth a test.

use tree_sitter::Node;

use super::{File, Kind, Mutant, Wrap};
use crate::tree;

/// Each operator, in every spelling, with the one that takes its place.
pub(super) const OPERATORS: &[(&str, &str, Kind)] = &[
    ("<", "<=", Kind::Boundary),
    ("<=", "<", Kind::Boundary),
    (">", ">=", Kind::Boundary),
    (">=", ">", Kind::Boundary),
    ("==", "!=", Kind::Condition),
    ("!=", "==", Kind::Condition),
    ("===", "!==", Kind::Condition),
    ("!==", "===", Kind::Condition),
    ("is", "is not", Kind::Condition),
    ("is not", "is", Kind::Condition),
    ("&&", "||", Kind::Condition),
    ("||", "&&", Kind::Condition),
    ("and", "or", Kind::Condition),
    ("or", "and", Kind::Condition),
    ("+", "-", Kind::Arithmetic),
    ("-", "+", Kind::Arithmetic),
    ("*", "/", Kind::Arithmetic),
    ("/", "*", Kind::Arithmetic),
    ("//", "*", Kind::Arithmetic),
    ("%", "*", Kind::Arithmetic),
];

pub(super) fn mutants(file: &File, nodes: &[Node]) -> Vec<Mutant> {
    let mut mutants = Vec::new();
    let mut quiet_until = 0;
    for &node in nodes {
        if node.start_byte() < quiet_until {
            continue;
        }
        if is_noise(file, node) {
            quiet_until = node.end_byte();
            continue;
        }
        mutants.extend(swapped_operators(file, node));
        mutants.extend(negated_condition(file, node));
        if tree::ancestors(node).any(|outer| file.is_function(outer)) {
            mutants.extend(removal(file, node));
            mutants.extend(wrong_result(file, node));
        }
    }
    mutants.retain(|mutant| file.changed.lines.contains(&mutant.line));
    mutants
}

fn is_noise(file: &File, node: Node) -> bool {
    (file.syntax.is_message)(node, file.source) || only_logs(file, node) || guards_noise(file, node)
}

fn only_logs(file: &File, node: Node) -> bool {
    (file.syntax.probe)(node, file.source).is_some()
        && file.mutation.noise.is_match(file.text(node))
}

/// Whether the node is an `if` that only decides what to log.
fn guards_noise(file: &File, node: Node) -> bool {
    let is_plain_if = node.child_by_field_name("alternative").is_none();
    let body = node.child_by_field_name("consequence").filter(|_| is_plain_if).map(statements);
    body.is_some_and(|body| !body.is_empty() && body.iter().all(|it| only_logs(file, *it)))
}

fn statements(body: Node) -> Vec<Node> {
    if !body.kind().ends_with("block") && !body.kind().ends_with("statement_list") {
        return vec![body];
    }
    tree::children(body).into_iter().flat_map(statements).collect()
}

fn mutant(kind: Kind, node: Node, replacement: &str, switch: Option<Wrap>) -> Mutant {
    let (line, range) = (tree::line(node), node.byte_range());
    Mutant { kind, line, range, replacement: replacement.to_owned(), switch }
}

fn is_binary(file: &File, node: Node) -> bool {
    file.syntax.binaries.contains(&node.kind())
}

fn swapped_operators(file: &File, node: Node) -> Vec<Mutant> {
    if !is_binary(file, node) {
        return Vec::new();
    }
    // Another operator may bind differently, so the switch holds the whole chain.
    let chain = tree::ancestors(node).take_while(|outer| is_binary(file, *outer)).last();
    let switch = chain.and_then(|chain| (file.syntax.switch)(chain, file.source));
    let mut found = Vec::new();
    for token in node.children(&mut node.walk()).filter(|child| !child.is_named()) {
        let swap = OPERATORS.iter().find(|(operator, ..)| *operator == token.kind());
        let Some(&(_, other, kind)) = swap else { continue };
        let is_pointless = match kind {
            Kind::Arithmetic => joins_text(file, node) || is_tuning(file, node),
            Kind::Boundary => is_clamp(file, node),
            _ => false,
        };
        found.extend((!is_pointless).then(|| mutant(kind, token, other, switch.clone())));
    }
    found
}

fn joins_text(file: &File, node: Node) -> bool {
    tree::children(node).into_iter().any(|operand| {
        operand.kind().contains("string")
            || is_binary(file, operand) && operand.named_child(1).is_some_and(is_text)
    })
}

fn is_text(node: Node) -> bool {
    node.kind().contains("string")
}

/// Arithmetic on plain numbers spells a constant, and a capacity changes no result.
fn is_tuning(file: &File, node: Node) -> bool {
    let is_call_for_room = |call: Node| {
        let callee = tree::field_text(call, "function", file.source).unwrap_or_default();
        ["capacity", "reserve", "Grow"].iter().any(|word| callee.ends_with(word))
            || callee == "make" && call.end_byte() == node.end_byte() + 1
    };
    !file.text(node).contains(char::is_alphabetic) || tree::ancestors(node).any(is_call_for_room)
}

/// In `if a > b: a = b` and `a if a > b else b`, it makes no difference which side has the limit.
fn is_clamp(file: &File, comparison: Node) -> bool {
    let [left, right] = tree::children(comparison)[..] else { return false };
    let branching = tree::ancestors(comparison)
        .take(3)
        .find(|outer| (file.syntax.condition)(*outer) == Some(comparison));
    let Some(branching) = branching else { return false };
    let (left, right) = (bare(file.text(left)), bare(file.text(right)));
    let branches = tree::children(branching).into_iter();
    let mut branches: Vec<String> = branches
        .filter(|branch| !branch.byte_range().contains(&comparison.start_byte()))
        .map(|branch| bare(file.text(branch)))
        .collect();
    if branches.len() == 1 {
        let after = branching.parent().filter(|parent| parent.named_child_count() == 1);
        let after = after.unwrap_or(branching).next_named_sibling();
        branches.extend(after.map(|after| bare(file.text(after))));
    }
    let assigns = [format!("{left}={right}"), format!("{right}={left}"), format!("{left}=-{left}")];
    let is_operand = |text: &String| *text == left || *text == right;
    match &branches[..] {
        [first, ..] if assigns.contains(first) => true,
        [first, second] if is_operand(first) && is_operand(second) => true,
        // The last of several limits returns the value itself.
        [first, _] => {
            *first == right
                && file.source[branching.end_byte()..]
                    .lines()
                    .take(5)
                    .any(|line| bare(line) == left)
        }
        _ => false,
    }
}

/// Code without the punctuation and keywords around a value.
fn bare(code: &str) -> String {
    let words = code.split(|c: char| c.is_whitespace() || "{};:".contains(c));
    words.filter(|word| !matches!(*word, "return" | "else")).collect()
}

fn negated_condition(file: &File, node: Node) -> Option<Mutant> {
    let condition = (file.syntax.condition)(node)?;
    let is_equality =
        |token: Node| ["==", "!=", "===", "!==", "is", "is not"].contains(&token.kind());
    if condition.children(&mut condition.walk()).any(is_equality) {
        return None;
    }
    let replacement = format!("{}({})", file.syntax.not, file.text(condition));
    let switch = (file.syntax.switch)(condition, file.source);
    Some(mutant(Kind::Condition, condition, &replacement, switch))
}

fn removal(file: &File, node: Node) -> Option<Mutant> {
    let (replacement, switch) = (file.syntax.removal)(node, file.source)?;
    Some(mutant(Kind::Removal, node, replacement, switch))
}

fn wrong_result(file: &File, node: Node) -> Option<Mutant> {
    let (value, wrong) = (file.syntax.result)(node, file.source)?;
    let switch = (file.syntax.switch)(value, file.source);
    (wrong != file.text(value)).then(|| mutant(Kind::Result, value, &wrong, switch))
}

/// The other truth value, in the same spelling.
pub(crate) fn flipped(text: &str) -> Option<&'static str> {
    let pairs = [("true", "false"), ("false", "true"), ("True", "False"), ("False", "True")];
    pairs.into_iter().find(|(value, _)| *value == text).map(|(_, other)| other)
}
