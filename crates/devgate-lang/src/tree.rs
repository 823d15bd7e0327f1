//! Parses source, and walks its syntax tree.

use std::ops::{ControlFlow, Range};

use tree_sitter::{InputEdit, ParseOptions, ParseState, Parser, Point};
pub use tree_sitter::{Node, Tree};

use crate::Language;

/// The syntax tree of the file at `path`, which may hold errors. `None` when devgate has no grammar
/// for it, or the parser gave up.
pub fn parse(path: &str, source: &str) -> Option<Tree> {
    reparse(path, source, None)
}

/// As [`parse`], reusing what an earlier version of the file shares at its start and end.
pub fn reparse(path: &str, source: &str, earlier: Option<(&str, &Tree)>) -> Option<Tree> {
    let language = Language::of(path)?;
    let grammar = (language.grammar)(path)?;
    let tree = parse_as(&grammar, source, earlier);
    if tree.as_ref().is_some_and(|tree| !tree.root_node().has_error()) {
        return tree;
    }
    language.reading.respell(source).and_then(|text| parse_as(&grammar, &text, None)).or(tree)
}

fn parse_as(
    grammar: &tree_sitter::Language,
    source: &str,
    earlier: Option<(&str, &Tree)>,
) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(grammar).ok()?;
    let earlier = earlier.map(|(text, tree)| {
        let mut tree = tree.clone();
        tree.edit(&edit_between(text.as_bytes(), source.as_bytes()));
        tree
    });
    // Error recovery can be quadratic. A budget of steps, unlike a clock, is repeatable.
    let mut budget = 5000 + source.len() / 8;
    let mut spend = |state: &ParseState| {
        budget = budget.saturating_sub(if state.has_error() { 20 } else { 1 });
        if budget == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    parser.parse_with_options(
        &mut |offset, _| source.as_bytes().get(offset..).unwrap_or_default(),
        earlier.as_ref(),
        Some(ParseOptions::new().progress_callback(&mut spend)),
    )
}

fn edit_between(old: &[u8], new: &[u8]) -> InputEdit {
    let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let tails = old[start..].iter().rev().zip(new[start..].iter().rev());
    let shared = tails.take_while(|(a, b)| a == b).count();
    let end_of = |text: &[u8]| Point {
        row: text.iter().filter(|&&byte| byte == b'\n').count(),
        column: text.iter().rev().take_while(|&&byte| byte != b'\n').count(),
    };
    InputEdit {
        start_byte: start,
        old_end_byte: old.len() - shared,
        new_end_byte: new.len() - shared,
        start_position: end_of(&old[..start]),
        old_end_position: end_of(&old[..old.len() - shared]),
        new_end_position: end_of(&new[..new.len() - shared]),
    }
}

/// A node's named children, without comments.
pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !is_comment(*child)).collect()
}

pub fn is_comment(node: Node<'_>) -> bool {
    node.kind().ends_with("comment")
}

/// Visits `node` and what is below it in order, without recursion. `enter` says whether to go on
/// to a node's children.
pub fn walk<'t>(node: Node<'t>, mut enter: impl FnMut(Node<'t>) -> bool) {
    let mut cursor = node.walk();
    loop {
        if enter(cursor.node()) && cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return;
            }
        }
    }
}

/// The node and all named nodes below it, in source order.
pub fn descendants(node: Node<'_>) -> Vec<Node<'_>> {
    let mut found = Vec::new();
    walk(node, |next| {
        found.extend(next.is_named().then_some(next));
        true
    });
    found
}

/// The node, its parent, and so on up to the root.
pub fn ancestors(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(Some(node), Node::parent)
}

pub fn text<'s>(node: Node<'_>, source: &'s str) -> &'s str {
    source.get(node.byte_range()).unwrap_or_default()
}

pub fn field_text<'s>(node: Node<'_>, name: &str, source: &'s str) -> Option<&'s str> {
    node.child_by_field_name(name).map(|child| text(child, source))
}

/// The line on which a node starts, counting from 1.
pub fn line(node: Node<'_>) -> usize {
    node.start_position().row + 1
}

/// Overwrites `range` with `filler` and spaces. Line breaks stay, so positions hold.
pub fn blank(source: &mut String, range: Range<usize>, filler: &str) {
    let rest = source[range.clone()].bytes().skip(filler.len());
    let spaces: String = rest.map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect();
    source.replace_range(range, &format!("{filler}{spaces}"));
}

/// An element of a list with one of its commas, so that the list still parses without it.
pub fn with_comma(node: Node<'_>) -> Range<usize> {
    let comma = |sibling: Option<Node<'_>>| {
        sibling.filter(|sibling| sibling.kind() == ",").map(|comma| comma.byte_range())
    };
    match (comma(node.next_sibling()), comma(node.prev_sibling())) {
        (Some(after), _) => node.start_byte()..after.end,
        (None, Some(before)) => before.start..node.end_byte(),
        (None, None) => node.byte_range(),
    }
}

/// `source` with each range replaced. Insertions at one place keep their order.
pub fn edited(source: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut result, mut copied) = (String::new(), 0);
    for (range, replacement) in edits {
        result.push_str(source.get(copied..range.start).unwrap_or_default());
        result.push_str(&replacement);
        copied = range.end;
    }
    result + source.get(copied..).unwrap_or_default()
}

/// Scopes below this depth are taken for plain code, since each level costs as much as all above it.
pub const DEEPEST_SCOPE: usize = 64;

/// A node's named children, comments too.
pub fn all_children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

/// The nodes around `node`, from itself outwards, whose parent is of one of these kinds.
pub fn members_around<'t>(node: Node<'t>, kinds: &[&str]) -> impl Iterator<Item = Node<'t>> {
    ancestors(node).filter(|inner| inner.parent().is_some_and(|it| kinds.contains(&it.kind())))
}
