//! Ruby's tests: the examples of RSpec, and Minitest's methods and specs.

use super::lowering::{
    arguments, body, call, field_tokens, function, method, step, steps, table, tokens,
};
use crate::claim::{Claim, Conventions, claims_of_call};
use crate::outline::{Action, Definition, Function, Mark, Outline};
use crate::reading::{Reading, Tampering};
use crate::syntax::{Place, Reader, field};
use crate::tokens::{Token, Tokens, fingerprint, listed, mentions, words};
use crate::tree::{Node, children, line};

pub const SUITES: &str = "describe context feature xdescribe xcontext fdescribe fcontext shared_examples shared_examples_for shared_context";
const TESTS: &str = "it specify example scenario test xit xspecify xexample xscenario fit fspecify fexample skip pending";
/// An example with no title gets one from its matcher, so any result may be its own.
const UNTITLED: &str = "#{example}";

pub struct Ruby;

impl Reading for Ruby {
    fn outline(&self, reader: &Reader, outline: &mut Outline) {
        suite(reader, &children(reader.root), &Place::default(), &[], outline);
    }

    fn definitions(&self, reader: &Reader, outline: &mut Outline) {
        define(reader, reader.root, "", outline);
    }

    fn claims(&self, statement: &[Token], block: &[Token]) -> Vec<Claim> {
        let order = Conventions { expected_first: true, ..Conventions::default() };
        claims_of_call(statement, block, order).unwrap_or_default()
    }

    fn tampering(&self, _function: &str, target: &[Token], value: &[Token]) -> Option<Tampering> {
        let filters = "filter_run_excluding filter_run_including exclude_pattern";
        if mentions(target, "failure_exit_code dry_run") {
            Some(Tampering::RewritesResults)
        } else {
            // A statement that holds a block is looked at again, line by line.
            (!mentions(value, "-> focus")
                && (mentions(target, filters) || mentions(value, filters)))
            .then_some(Tampering::TakesTestsOut)
        }
    }
}

/// `tables` are the loops around these statements, each as its variables and its rows.
fn suite(
    reader: &Reader,
    nodes: &[Node],
    place: &Place,
    tables: &[(Tokens, Tokens)],
    outline: &mut Outline,
) {
    let mut rest = Vec::new();
    for &node in nodes {
        let (name, block) = (method(reader, node), field(node, "block"));
        let inner = |owner, place: &Place, tables: &[_], outline: &mut _| {
            reader.nested(|| suite(reader, &body(owner), place, tables, outline));
        };
        match (node.kind(), block) {
            ("class" | "module", _) => {
                inner(node, &place.within(reader.field_text(node, "name"), []), tables, outline)
            }
            ("method" | "singleton_method", _) => {
                let name = reader.field_text(node, "name").trim_end_matches(['?', '!']);
                let list = if name.starts_with("test_") {
                    &mut outline.tests
                } else {
                    &mut outline.helpers
                };
                list.push(Function { path: place.within(name, []).path, ..function(reader, node) });
            }
            ("call", Some(block)) if listed(SUITES, name) => {
                inner(
                    block,
                    &place.within(&title(reader, node), marks(reader, node)),
                    tables,
                    outline,
                );
            }
            ("call", _) if listed(TESTS, name) => {
                outline.tests.push(example(reader, node, place, tables))
            }
            ("call", Some(block)) if name.starts_with("each") => {
                inner(block, place, &[tables, &[table(reader, node)]].concat(), outline);
            }
            ("call", Some(block)) if listed("before around after setup teardown", name) => {
                let path = place.within(name, []).path;
                outline.helpers.push(Function { path, ..function(reader, block) });
            }
            ("call", Some(block)) if listed("let subject", name) => {
                let given = arguments(node)
                    .first()
                    .map(|it| reader.text(*it).trim_matches([':', '"', '\'']));
                for variable in given.into_iter().chain((name == "subject").then_some(name)) {
                    let (pattern, value) =
                        (vec![Token::new(variable)], field_tokens(reader, block, "body"));
                    rest.push(step(node, Action::Bind { pattern, value, closures: Vec::new() }));
                }
            }
            ("if" | "unless", _) => {
                let condition = field_tokens(reader, node, "condition");
                let name = if node.kind() == "if" { "skipUnless" } else { "skipIf" };
                let mut place = place.clone();
                place.marks.push(Mark { line: line(node), tokens: call(name, &[condition]) });
                let nodes = field(node, "consequence").map(children).unwrap_or_default();
                reader.nested(|| suite(reader, &nodes, &place, tables, outline));
            }
            _ => rest.extend(steps(reader, &[node])),
        }
    }
    outline.scopes.push(Function::of_scope(&place.path, rest));
}

fn example(reader: &Reader, node: Node, place: &Place, tables: &[(Tokens, Tokens)]) -> Function {
    let name = match title(reader, node) {
        // Rails makes a method of it.
        title if method(reader, node) == "test" => format!("test_{}", title.replace(' ', "_")),
        title => title,
    };
    let Place { path, marks } = place.within(&name, marks(reader, node));
    let mut test = field(node, "block").map(|block| function(reader, block)).unwrap_or_default();
    for (pattern, over) in tables.iter().rev().cloned() {
        test.tokens.extend(over.iter().cloned());
        test.body = vec![step(node, Action::Loop { pattern, over, body: test.body })];
    }
    Function { path, marks, line: line(node), range: node.byte_range(), ..test }
}

fn title(reader: &Reader, declaration: Node) -> String {
    let Some(&first) = arguments(declaration).first() else { return UNTITLED.into() };
    match &tokens(reader, first)[..] {
        [only] if first.kind() != "identifier" => {
            only.text.replace("\\'", "'").replace("\\\"", "\"")
        }
        _ if first.kind() == "scope_resolution" => reader.text(first).into(),
        _ => UNTITLED.into(),
    }
}

/// The ways in which a declaration skips or focuses: by its name, its metadata, or having no block.
fn marks(reader: &Reader, declaration: Node) -> Vec<Mark> {
    let (name, mut found) = (method(reader, declaration), Vec::new());
    if name.starts_with('x')
        || listed("skip pending", name)
        || field(declaration, "block").is_none()
    {
        found.push(call("skip", &[]));
    } else if listed("fit fspecify fexample fdescribe fcontext", name) {
        found.push(call("only", &[]));
    }
    for option in arguments(declaration).into_iter().skip(1) {
        let key = reader.text(field(option, "key").unwrap_or(option)).trim_matches(':');
        let value =
            field(option, "value").map_or(vec![Token::new("true")], |it| tokens(reader, it));
        found.extend(match key {
            "skip" | "pending" | "unless" => Some(call("skipIf", &[value])),
            "if" => Some(call("skipUnless", &[value])),
            "focus" => Some(call("only", &[])),
            _ => None,
        });
    }
    found.into_iter().map(|tokens| Mark { line: line(declaration), tokens }).collect()
}

fn define(reader: &Reader, parent: Node, owner: &str, outline: &mut Outline) {
    for node in children(parent) {
        let name = field(node, "name left").map_or("", |name| reader.text(name));
        let name = name.rsplit("::").next().unwrap_or(name).trim_end_matches(['?', '!', '=']);
        let plain = |name: &str| Definition {
            owner: owner.into(),
            name: name.into(),
            ..Definition::default()
        };
        match node.kind() {
            "method" | "singleton_method" => {
                let parameters = function(reader, node).parameters;
                outline.definitions.push(Definition {
                    parameters: parameters
                        .iter()
                        .flat_map(|it| words(&it.pattern))
                        .map(Into::into)
                        .collect(),
                    header: fingerprint(reader.field_text(node, "parameters")),
                    fingerprint: fingerprint(reader.text(node)),
                    // Callers know a constructor as `new`.
                    ..plain(if name == "initialize" { "new" } else { name })
                });
            }
            "class" | "module" => {
                outline.definitions.push(plain(name));
                reader.nested(|| define(reader, node, name, outline));
            }
            "assignment" if name.starts_with(char::is_uppercase) => {
                outline.definitions.push(plain(name))
            }
            "call" if method(reader, node).starts_with("attr_") => {
                let names = arguments(node).into_iter().map(|it| reader.text(it).trim_matches(':'));
                outline.definitions.extend(names.map(plain));
            }
            _ => reader.nested(|| define(reader, node, owner, outline)),
        }
    }
}
