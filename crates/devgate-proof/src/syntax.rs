//! Reading syntax trees and words, and erasing source without moving what remains.

use std::ops::Range;

use tree_sitter::Node;

/// Scopes below this depth are not read, since each level costs as much as all above it.
pub const DEEPEST_SCOPE: usize = 64;

pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

/// The node and all named nodes below it, in source order.
pub fn descendants(node: Node<'_>) -> Vec<Node<'_>> {
    let (mut found, mut pending) = (Vec::new(), vec![node]);
    while let Some(next) = pending.pop() {
        found.push(next);
        pending.extend(children(next).into_iter().rev());
    }
    found
}

/// The node, its parent, and so on up to the root.
pub fn ancestors(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(Some(node), Node::parent)
}

pub fn text<'s>(node: Node<'_>, source: &'s str) -> &'s str {
    &source[node.byte_range()]
}

pub fn field<'s>(node: Node<'_>, name: &str, source: &'s str) -> Option<&'s str> {
    node.child_by_field_name(name).map(|child| text(child, source))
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

/// Overwrites `range` with `filler` and spaces. Line breaks stay, so positions hold.
pub fn blank(source: &mut String, range: Range<usize>, filler: &str) {
    let rest = source[range.clone()].bytes().skip(filler.len());
    let spaces: String = rest.map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect();
    source.replace_range(range, &format!("{filler}{spaces}"));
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

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '$').filter(|w| !w.is_empty())
}

pub fn mentions(text: &str, name: &str) -> bool {
    words(text).any(|word| word == name)
}

/// A path's folder, empty at the root, and its file name.
pub fn split_path(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

pub fn join_path(folder: &str, name: &str) -> String {
    let parts = folder.split('/').chain(name.split('/'));
    parts.filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/")
}

/// A file's name up to its first dot.
pub fn stem(path: &str) -> &str {
    let name = split_path(path).1;
    name.split('.').next().unwrap_or(name)
}
