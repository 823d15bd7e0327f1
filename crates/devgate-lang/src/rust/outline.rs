//! Rust's tests: `#[test]` and its kin, in test files or `#[cfg(test)]` modules.

use tree_sitter::Node;

use super::items::marks_test;
use crate::outline::{Function, Mark, Outline};
use crate::paths::Role;
use crate::syntax::{Place, Reader, field};
use crate::tree::children;

pub fn read(reader: &Reader, outline: &mut Outline) {
    items(reader, reader.root, &Place::default(), reader.role, outline);
}

fn items(reader: &Reader, list: Node, place: &Place, mut role: Role, outline: &mut Outline) {
    let mut place = place.clone();
    let mut attributes: Vec<Node> = Vec::new();
    let mut values = Vec::new();
    let marks_of = |nodes: &[Node]| -> Vec<Mark> {
        nodes.iter().filter_map(|node| children(*node).pop()).map(|a| reader.mark(a)).collect()
    };
    for node in children(list) {
        match node.kind() {
            "attribute_item" => {
                attributes.push(node);
                continue;
            }
            "inner_attribute_item" => {
                place.marks.extend(marks_of(&[node]).into_iter().filter(is_cfg));
                if role != Role::Test && marks_test(reader.text(node)) {
                    role = Role::Test;
                    outline.test_ranges.push(list.byte_range());
                }
                continue;
            }
            _ => {}
        }
        let marks = marks_of(&attributes);
        let range = attributes.first().unwrap_or(&node).start_byte()..node.end_byte();
        let texts = attributes.drain(..).map(|attribute| reader.text(attribute));
        let marking: Vec<_> = texts.filter(|text| marks_test(text)).collect();
        let is_test =
            node.kind() == "function_item" && marking.iter().any(|it| !it.contains("cfg("));
        let is_generator =
            ["proptest!", "quickcheck!"].iter().any(|it| reader.text(node).starts_with(it));
        let for_tests = role == Role::Test || is_generator || !marking.is_empty();
        if for_tests && role != Role::Test {
            outline.test_ranges.push(range.clone());
        }
        let name = reader.field_text(node, "name");
        match (node.kind(), field(node, "body")) {
            ("mod_item", None) => outline.modules.push((name.to_owned(), marks)),
            ("mod_item", Some(body)) => {
                let place = place.within(name, marks.into_iter().filter(is_cfg));
                let role = if for_tests { Role::Test } else { role };
                reader.nested(|| items(reader, body, &place, role, outline));
            }
            ("impl_item", Some(body)) if for_tests => {
                let place = place.within(reader.field_text(node, "type"), []);
                reader.nested(|| items(reader, body, &place, Role::Test, outline));
            }
            ("function_item", _) if for_tests => {
                let function = reader.function_at(node, place.within(name, marks));
                let list = if is_test { &mut outline.tests } else { &mut outline.helpers };
                list.push(Function { range, ..function });
            }
            ("use_declaration", _) if for_tests => outline.imports.extend(reader.imports(node)),
            ("const_item" | "static_item" | "macro_invocation" | "expression_statement", _)
                if for_tests =>
            {
                values.push(node);
            }
            ("macro_definition", _) if for_tests => outline.helpers.push(Function {
                body: Vec::new(),
                tokens: reader.tokens(node),
                ..reader.function_at(node, place.within(name, marks))
            }),
            _ => {}
        }
    }
    outline.scopes.push(reader.scope(&place, values));
}

fn is_cfg(mark: &Mark) -> bool {
    mark.tokens.first().is_some_and(|token| token.is("cfg"))
}
