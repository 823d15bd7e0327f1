//! Finds the changed lines that can run and small wrong edits of them, and writes a version of a
//! file that holds all those edits behind switches.
//!
//! A switch is a call that returns whether its own mutant is on. While no mutant is on, it notes
//! that it was reached. A probe is a switch with no mutant.

mod edits;
mod lexical;
mod lines;
mod schemata;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

pub(crate) use self::edits::flipped;
pub use self::schemata::{Instrumented, Numbering, Part};
use crate::{Language, paths, tree};

/// The number of the mutant that is on. It is 0 for none, and unset outside a warm runner.
pub const MUTANT_VARIABLE: &str = "DEVGATE_MUTANT";
/// The file to which switches append their numbers.
pub const HITS_VARIABLE: &str = "DEVGATE_HITS";
/// In the runtime's folder: where they go when that variable is unset.
pub const STRAY_HITS_FILE: &str = "stray";

/// Nobody expects tests of the code in these folders.
const UNSHIPPED_FOLDERS: &[&str] = &[
    "bench",
    "benches",
    "benchmark",
    "benchmarks",
    "doc",
    "docs",
    "example",
    "examples",
    "fuzz",
    "node_modules",
    "third_party",
    "vendor",
];

/// How one language is mutated.
pub struct Mutation {
    /// Matches the start of a statement that only logs, prints or waits.
    pub(crate) noise: LazyLock<Regex>,
    /// Matches the paths of files that build or configure the project, or suit another system.
    pub(crate) exempt_files: LazyLock<Regex>,
    pub(crate) line_comments: &'static [&'static str],
    /// Without it, mutants are found in the text and tried as plain edits.
    pub(crate) syntax: Option<Syntax>,
    /// The name and text of each file that instrumented code loads from the runtime's folder.
    pub runtime_files: &'static [(&'static str, &'static str)],
    pub harness: Option<Harness>,
    /// The variables that keep its build tools from asking a registry, which mutants cannot reach.
    pub offline: &'static [(&'static str, &'static str)],
}

/// What it takes to put switches into a language. In a template, `{on}` is the switch's call,
/// `{old}` the code as it is, and `{new}` the same code with the mutant.
pub(crate) struct Syntax {
    pub functions: &'static [&'static str],
    pub binaries: &'static [&'static str],
    /// The condition that a node branches on, if it can be negated.
    pub condition: for<'t> fn(Node<'t>) -> Option<Node<'t>>,
    pub not: &'static str,
    /// Whether a node is no part of what runs here: a test, a type, or code for another system.
    pub is_exempt: fn(Node, &str) -> bool,
    /// Whether a node only words a message.
    pub is_message: fn(Node, &str) -> bool,
    /// Whether a node defines a value that code uses without running it.
    pub is_constant: fn(Node) -> bool,
    /// The probe for a node that runs as a unit.
    pub probe: fn(Node, &str) -> Option<Wrap>,
    /// The switch for an edit inside this expression.
    pub switch: fn(Node, &str) -> Option<Wrap>,
    /// For a statement that may be left out: what takes its place, and its switch.
    pub removal: fn(Node, &str) -> Option<Removal>,
    /// For a node that gives a function its result: that expression, and a wrong one.
    pub result: for<'t> fn(Node<'t>, &str) -> Option<(Node<'t>, String)>,
    /// The call of one switch.
    pub call: fn(&Site) -> String,
    /// The texts that define the switch, each with the byte at which it goes.
    pub runtime: fn(&Setting) -> Vec<(usize, String)>,
}

pub(crate) type Removal = (&'static str, Option<Wrap>);
/// Gives a variable's present value, which is empty when it is unset.
pub type Inherited<'a> = &'a dyn Fn(&str) -> String;

pub(crate) struct Site<'t> {
    pub node: Node<'t>,
    pub number: usize,
    /// The file's own first number, which no other file has.
    pub file: usize,
}

pub(crate) struct Setting<'t> {
    pub path: &'t str,
    pub root: Node<'t>,
    pub source: &'t str,
    pub folder: &'t Path,
    pub numbering: Numbering,
    /// Where each switch and probe starts.
    pub starts: &'t [usize],
}

/// How to run the tests of a built test binary one by one.
pub struct Harness {
    /// The variables that make the build tool start each test binary through `runner`.
    pub variables: fn(runner: &str, Inherited) -> Vec<(String, String)>,
    /// The arguments that list the tests which these arguments would run. `None` for a program
    /// that is not being asked to run tests.
    pub listing: fn(program: &str, args: &[String]) -> Option<Vec<String>>,
    /// The path of the test that a line of the listing names.
    pub test_in: fn(line: &str) -> Option<Vec<String>>,
    /// The arguments that run exactly these tests, and stop early where that is possible.
    pub running: fn(args: &[String], tests: &[&[String]]) -> Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Wrap {
    pub range: Range<usize>,
    pub template: String,
}

impl Wrap {
    pub fn around(node: Node, template: impl Into<String>) -> Self {
        Self { range: node.byte_range(), template: template.into() }
    }
}

/// The most telling kind comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Boundary,
    Condition,
    Arithmetic,
    Removal,
    Result,
}

#[derive(Clone, Debug)]
pub struct Mutant {
    pub kind: Kind,
    pub line: usize,
    pub range: Range<usize>,
    pub replacement: String,
    switch: Option<Wrap>,
}

impl Mutant {
    pub fn has_switch(&self) -> bool {
        self.switch.is_some()
    }

    /// Leaves it to be tried as a plain edit.
    pub fn remove_switch(&mut self) {
        self.switch = None;
    }
}

#[derive(Clone, Debug)]
pub struct Probe {
    /// The changed lines that it stands for. There are none for a removed line or a signature.
    pub lines: BTreeSet<usize>,
    pub is_in_old_function: bool,
    wrap: Wrap,
}

/// What a change did to one file. Lines count from 1, in the new text.
#[derive(Default)]
pub struct Changed<'a> {
    pub old_source: &'a str,
    pub lines: BTreeSet<usize>,
    /// The lines before which others were removed.
    pub gaps: BTreeSet<usize>,
}

/// All that can be tried in one changed file.
pub struct Plan {
    pub language: &'static Language,
    pub path: String,
    pub source: String,
    pub probes: Vec<Probe>,
    pub mutants: Vec<Mutant>,
    /// Whether the probes see every way in which a test can come to depend on the change.
    pub sees_all_use: bool,
    tree: Option<tree_sitter::Tree>,
}

impl Plan {
    /// `None` for a file that is not source code which tests should pin down.
    pub fn new(path: &str, source: &str, changed: &Changed) -> Option<Self> {
        let language = Language::of(path).filter(|_| paths::role(path) == paths::Role::Code)?;
        let mutation = language.mutation;
        if is_unshipped(path) || mutation.exempt_files.is_match(path) || is_generated(source) {
            return None;
        }
        let tree = mutation.syntax.as_ref().and_then(|_| tree::parse(path, source));
        let tree = tree.filter(|tree| !has_error_on(tree.root_node(), &changed.lines));
        let (probes, mut mutants, sees_all_use) = match mutation.syntax.as_ref().zip(tree.as_ref())
        {
            Some((syntax, tree)) => {
                let file = File { mutation, syntax, source, changed };
                let nodes = file.changed_nodes(tree.root_node());
                let has_constant = nodes.iter().any(|node| (syntax.is_constant)(*node));
                (lines::probes(&file, path, &nodes), edits::mutants(&file, &nodes), !has_constant)
            }
            None => (Vec::new(), lexical::mutants(mutation, source, &changed.lines), false),
        };
        mutants.sort_by_key(|mutant| (mutant.kind, mutant.range.start));
        let (path, source) = (path.to_owned(), source.to_owned());
        Some(Self { language, path, source, probes, mutants, sees_all_use, tree })
    }

    /// The file with these plain edits, which must not overlap.
    pub fn edited<'a>(&self, mutants: impl IntoIterator<Item = &'a Mutant>) -> String {
        let mut mutants = Vec::from_iter(mutants);
        mutants.sort_by_key(|mutant| std::cmp::Reverse(mutant.range.start));
        let mut text = self.source.clone();
        for mutant in mutants {
            text.replace_range(mutant.range.clone(), &mutant.replacement);
        }
        text
    }
}

/// A parsed file, with what a change did to it.
struct File<'a> {
    mutation: &'a Mutation,
    syntax: &'a Syntax,
    source: &'a str,
    changed: &'a Changed<'a>,
}

impl File<'_> {
    /// The named nodes that span a changed line or a gap, outside what is exempt.
    fn changed_nodes<'t>(&self, root: Node<'t>) -> Vec<Node<'t>> {
        let mut nodes = Vec::new();
        tree::walk(root, |node| {
            let lines = lines_of(node);
            let is_changed = self.changed.lines.range(lines.clone()).next().is_some()
                || self.changed.gaps.range(lines.start..=lines.end).next().is_some();
            let counts = is_changed
                && node.is_named()
                && !tree::is_comment(node)
                && !(self.syntax.is_exempt)(node, self.source);
            nodes.extend(counts.then_some(node));
            counts
        });
        nodes
    }

    fn is_function(&self, node: Node) -> bool {
        self.syntax.functions.contains(&node.kind())
    }

    fn text(&self, node: Node) -> &str {
        tree::text(node, self.source)
    }
}

fn lines_of(node: Node) -> Range<usize> {
    tree::line(node)..node.end_position().row + 2
}

fn has_error_on(root: Node, lines: &BTreeSet<usize>) -> bool {
    let mut found = false;
    tree::walk(root, |node| {
        let is_fault = node.is_error() || node.is_missing();
        found |= is_fault && lines.range(lines_of(node)).next().is_some();
        node.has_error()
    });
    found
}

/// Below `src`, such a name is a package like any other, as in `src/main/java/com/example`.
fn is_unshipped(path: &str) -> bool {
    let mut outer =
        paths::folder(path).split('/').take_while(|name| !["src", "lib"].contains(name));
    outer.any(|name| UNSHIPPED_FOLDERS.contains(&name))
}

fn is_generated(source: &str) -> bool {
    static MARK: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)^\W+.*(@generated|do not edit|auto-?generated|^\W+generated by)")
    });
    source.lines().take(5).any(|line| MARK.is_match(line))
}

pub(crate) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a test compiles the patterns of every language")
}

/// A string literal for the path, in every language that has switches.
pub(crate) fn quoted(path: &Path) -> String {
    serde_json::Value::from(path.to_string_lossy()).to_string()
}

/// The line before a node, then its own first line.
pub(crate) fn heading<'s>(node: Node, source: &'s str) -> impl Iterator<Item = &'s str> {
    let start = node.start_byte() - node.start_position().column;
    let before = source.get(..start).and_then(|text| text.lines().next_back());
    before.into_iter().chain(source.get(start..).and_then(|text| text.lines().next()))
}

/// The nearest node of one of these kinds that holds `node`.
pub(crate) fn enclosing<'t>(node: Node<'t>, kinds: &[&str]) -> Option<Node<'t>> {
    tree::ancestors(node).skip(1).find(|outer| kinds.contains(&outer.kind()))
}

pub(crate) fn parent_kind<'t>(node: Node<'t>) -> &'t str {
    node.parent().map_or("", |parent| parent.kind())
}

/// Whether `node` is the child that its parent has under this field name.
pub(crate) fn is_field(node: Node, name: &str) -> bool {
    node.parent().and_then(|parent| parent.child_by_field_name(name)) == Some(node)
}
