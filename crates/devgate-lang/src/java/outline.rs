//! Java's tests: methods that JUnit or TestNG would run.

use tree_sitter::Node;

use crate::outline::{Mark, Outline};
use crate::syntax::{Place, Reader, field};
use crate::tokens::listed;
use crate::tokens::{chain, mentions};
use crate::tree::children;

const TEST_ANNOTATIONS: &str =
    "Test ParameterizedTest RepeatedTest TestFactory TestTemplate Property";

pub fn read(reader: &Reader, outline: &mut Outline) {
    members(reader, reader.root, &Place::default(), false, outline);
}

/// In a class that extends `TestCase`, a method's name makes it a test.
fn members(reader: &Reader, body: Node, place: &Place, by_name: bool, outline: &mut Outline) {
    let mut fields = Vec::new();
    for node in children(body) {
        let name = reader.field_text(node, "name");
        match (node.kind(), field(node, "body")) {
            ("import_declaration", _) => outline.imports.extend(reader.imports(node)),
            ("field_declaration", _) => fields.push(node),
            ("class_declaration" | "interface_declaration", Some(body)) => {
                let place = place.within(name, annotations(reader, node));
                let by_name = mentions(&reader.field_tokens(node, "superclass"), "TestCase");
                reader.nested(|| members(reader, body, &place, by_name, outline));
            }
            ("method_declaration", Some(_)) => {
                let marks = annotations(reader, node);
                let annotated = marks.iter().any(|mark| {
                    chain(&mark.tokens)
                        .last()
                        .is_some_and(|link| listed(TEST_ANNOTATIONS, link.name))
                });
                let is_private = node
                    .named_child(0)
                    .is_some_and(|modifiers| mentions(&reader.tokens(modifiers), "private"));
                let is_test = (annotated || (by_name && name.starts_with("test"))) && !is_private;
                let list = if is_test { &mut outline.tests } else { &mut outline.helpers };
                list.push(reader.function_at(node, place.within(name, marks)));
            }
            _ => {}
        }
    }
    outline.scopes.push(reader.scope(place, fields));
}

fn annotations(reader: &Reader, node: Node) -> Vec<Mark> {
    let modifiers = node.named_child(0).filter(|child| child.kind() == "modifiers");
    modifiers.map(children).unwrap_or_default().into_iter().map(|one| reader.mark(one)).collect()
}
