//! Gives each changed line that can run its probe.

use std::collections::{BTreeMap, BTreeSet};

use tree_sitter::Node;

use super::{File, Probe, Wrap, lines_of};
use crate::tree;

pub(super) fn probes(file: &File, path: &str, nodes: &[Node]) -> Vec<Probe> {
    let mut units: BTreeMap<(usize, usize), (Node, Wrap, BTreeSet<usize>)> = BTreeMap::new();
    for &node in nodes {
        let (unit, lines) = if node.named_child_count() == 0 {
            let lines: Vec<usize> = file.changed.lines.range(lines_of(node)).copied().collect();
            (unit_of(file, node).filter(|_| !lines.is_empty()), lines)
        } else if file.is_function(node) && is_changed_in_no_line(file, node) {
            (first_unit_in(file, node), Vec::new())
        } else {
            continue;
        };
        if let Some((unit, wrap)) = unit {
            let key = (unit.start_byte(), unit.id());
            units.entry(key).or_insert((unit, wrap, BTreeSet::new())).2.extend(lines);
        }
    }
    let old_functions = function_names(file, path, file.changed.old_source);
    let probes = units.into_values().map(|(unit, wrap, lines)| {
        let names = tree::ancestors(unit).skip(1).filter(|outer| file.is_function(*outer));
        let mut names = names.map(|function| qualified_name(function, file.source));
        Probe { lines, is_in_old_function: names.any(|name| old_functions.contains(&name)), wrap }
    });
    probes.collect()
}

/// The innermost unit that runs a node. A signature is in none.
fn unit_of<'t>(file: &File, node: Node<'t>) -> Option<(Node<'t>, Wrap)> {
    tree::ancestors(node)
        .take_while(|outer| !file.is_function(*outer))
        .find_map(|outer| Some((outer, (file.syntax.probe)(outer, file.source)?)))
}

/// Whoever calls a function meets its changed signature and the lines that it lost.
fn is_changed_in_no_line(file: &File, function: Node) -> bool {
    let Some(body) = function.child_by_field_name("body") else { return false };
    let (first, lines) = (tree::line(function), lines_of(function));
    let signature_end = body.prev_sibling().map_or(first, |last| last.end_position().row + 1);
    let is_old = !file.changed.old_source.is_empty();
    is_old && file.changed.lines.range(first..=signature_end).next().is_some()
        || file.changed.gaps.range(first + 1..=lines.end).next().is_some()
}

fn first_unit_in<'t>(file: &File, function: Node<'t>) -> Option<(Node<'t>, Wrap)> {
    let mut found = None;
    tree::walk(function.child_by_field_name("body")?, |node| {
        if found.is_some() || (file.syntax.is_exempt)(node, file.source) || file.is_function(node) {
            return false;
        }
        found = (file.syntax.probe)(node, file.source).map(|wrap| (node, wrap));
        true
    });
    found
}

fn function_names(file: &File, path: &str, source: &str) -> BTreeSet<String> {
    let Some(tree) = tree::parse(path, source) else { return BTreeSet::new() };
    let nodes = tree::descendants(tree.root_node()).into_iter();
    nodes.filter(|node| file.is_function(*node)).map(|node| qualified_name(node, source)).collect()
}

/// The names of a function and of all that holds it, such as a class or a variable.
fn qualified_name(function: Node, source: &str) -> String {
    let fields = ["name", "key", "left", "type", "receiver"];
    let names = tree::ancestors(function)
        .flat_map(|outer| fields.map(|field| tree::field_text(outer, field, source)));
    names.flatten().collect::<Vec<_>>().join(" ")
}
