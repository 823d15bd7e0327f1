//! Rust's tests: `#[test]` and its kin, in test files or `#[cfg(test)]` modules.

use tree_sitter::Node;

use super::{Place, Reader, children, field};
use crate::Side;
use crate::outline::{Function, Mark, Outline};
use crate::side::listed;
use crate::tokens::{chain, mentions};

pub fn read(reader: &Reader, side: Side, outline: &mut Outline) {
    items(reader, reader.root, &Place::default(), side, outline);
}

fn items(reader: &Reader, list: Node, place: &Place, mut side: Side, outline: &mut Outline) {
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
                if side != Side::Test && place.marks.iter().any(requires_test) {
                    side = Side::Test;
                    outline.test_ranges.push(list.byte_range());
                }
                continue;
            }
            _ => {}
        }
        let marks = marks_of(&attributes);
        let range = attributes.first().unwrap_or(&node).start_byte()..node.end_byte();
        attributes.clear();
        let is_test = node.kind() == "function_item" && marks.iter().any(is_test_attribute);
        let for_tests = side == Side::Test || is_test || marks.iter().any(requires_test);
        if for_tests && side != Side::Test {
            outline.test_ranges.push(range.clone());
        }
        let name = reader.field_text(node, "name");
        match (node.kind(), field(node, "body")) {
            ("mod_item", None) => outline.modules.push((name.to_owned(), marks)),
            ("mod_item", Some(body)) => {
                let place = place.within(name, marks.into_iter().filter(is_cfg));
                let side = if for_tests { Side::Test } else { side };
                reader.nested(|| items(reader, body, &place, side, outline));
            }
            ("impl_item", Some(body)) if for_tests => {
                let place = place.within(reader.field_text(node, "type"), []);
                reader.nested(|| items(reader, body, &place, Side::Test, outline));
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

fn is_test_attribute(mark: &Mark) -> bool {
    let names = "test rstest test_case quickcheck proptest wasm_bindgen_test";
    chain(&mark.tokens).last().is_some_and(|link| listed(names, link.name))
}

fn is_cfg(mark: &Mark) -> bool {
    mark.tokens.first().is_some_and(|token| token.is("cfg"))
}

fn requires_test(mark: &Mark) -> bool {
    let negated = mark.tokens.windows(3).any(|run| run[0].is("not") && run[2].is("test"));
    let optional = mark.tokens.get(2).is_some_and(|token| token.is("any"));
    is_cfg(mark) && mentions(&mark.tokens, "test") && !negated && !optional
}
