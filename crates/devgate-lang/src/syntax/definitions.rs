//! The names that a file of code defines.

use tree_sitter::Node;

use super::steps::is_closure;
use super::{Reader, field};
use crate::outline::{Definition, Outline};
use crate::tokens::listed;
use crate::tokens::{fingerprint, words};
use crate::tree::children;

const FUNCTIONS: &str = "function_item function_signature_item function_definition \
    function_declaration generator_function_declaration method_definition method_declaration \
    method_signature method_elem constructor_declaration macro_definition";
const OWNERS: &str = "struct_item enum_item union_item trait_item class_definition class_declaration \
    abstract_class_declaration interface_declaration enum_declaration record_declaration type_spec";
const VALUES: &str = "const_item static_item type_item enum_variant field_declaration const_spec \
    var_spec type_alias type_alias_declaration variable_declarator assignment assignment_expression \
    pair field_definition public_field_definition property_signature enum_constant \
    export_specifier mod_item";

pub fn read(reader: &Reader, outline: &mut Outline) {
    below(reader, reader.root, "", outline);
}

fn below(reader: &Reader, parent: Node, owner: &str, outline: &mut Outline) {
    for node in children(parent) {
        let ranges = &outline.test_ranges;
        let next = ranges.get(ranges.partition_point(|range| range.end <= node.start_byte()));
        if !next
            .is_some_and(|range| range.start <= node.start_byte() && node.end_byte() <= range.end)
        {
            reader.nested(|| define(reader, node, owner, outline));
        }
    }
}

/// Only where a compiler holds callers to the types.
fn result(reader: &Reader, function: Node) -> Option<u64> {
    let is_compiled = reader.language.facts.style.is_compiled;
    let result = field(function, "return_type result type").filter(|_| is_compiled)?;
    Some(fingerprint(reader.text(result)))
}

fn says_deprecated(reader: &Reader, function: Node) -> bool {
    let text = reader.text(function);
    let above = reader.text.get(..function.start_byte()).unwrap_or_default().trim_end();
    let mark = above.rsplit('\n').next().filter(|line| line.contains(['@', '#', '/']));
    mark.into_iter().chain((text.len() < 1000).then_some(text)).any(|text| text.contains("eprecat"))
}

fn define(reader: &Reader, node: Node, owner: &str, outline: &mut Outline) {
    let kind = node.kind();
    if node.named_child_count() == 0 && kind != "shorthand_property_identifier" {
        return;
    }
    let is_named = [FUNCTIONS, OWNERS, VALUES].iter().any(|kinds| kinds.contains(kind));
    let name = is_named.then(|| field(node, "alias name left key property")).flatten();
    let name = name.map_or("", |name| reader.text(name));
    let name = name.rsplit('.').next().unwrap_or(name).trim_matches(['"', '\'']);
    let mut add = |owner: &str, name: &str, function: Option<Node>| {
        let all = function.map(|function| reader.parameters(function)).unwrap_or_default();
        let parameters = all.iter().flat_map(|one| words(&one.pattern)).map(Into::into).collect();
        let records =
            all.iter().filter(|one| one.pattern.first().is_some_and(|first| first.is("{")));
        let fields = records.flat_map(|one| words(&one.pattern)).map(Into::into).collect();
        if !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '$') {
            outline.definitions.push(Definition {
                owner: owner.into(),
                name: name.into(),
                parameters,
                fields,
                header: function
                    .map_or(0, |node| fingerprint(reader.field_text(node, "parameters"))),
                result: function.and_then(|node| result(reader, node)).unwrap_or_default(),
                is_deprecated: function.is_some_and(|node| says_deprecated(reader, node)),
                fingerprint: function.map_or(0, |node| fingerprint(reader.text(node))),
            });
        }
    };
    if is_named && listed(FUNCTIONS, kind) {
        let receiver = reader.field_tokens(node, "receiver");
        add(words(&receiver).last().unwrap_or(owner), name, Some(node));
        if listed("__init__ constructor", name) {
            below(reader, node, owner, outline);
        }
    } else if is_named && listed(OWNERS, kind) {
        add("", name, None);
        below(reader, node, name, outline);
    } else if kind == "impl_item" {
        let implemented = reader.field_tokens(node, "type");
        below(reader, node, words(&implemented).next().unwrap_or_default(), outline);
    } else if is_named && listed(VALUES, kind) {
        let is_local = !owner.is_empty()
            && kind == "assignment"
            && reader.field_text(node, "left") == name
            && node.start_position().column > 4;
        if !is_local {
            add(owner, name, field(node, "value right").filter(|value| is_closure(*value)));
        }
        below(reader, node, owner, outline);
    } else if kind == "shorthand_property_identifier" {
        add(owner, reader.text(node), None);
    } else if kind == "use_declaration" && reader.text(node).starts_with("pub ") {
        words(&reader.field_tokens(node, "argument")).for_each(|name| add("use", name, None));
    } else if !is_closure(node) && !listed("token_tree array list literal_value", kind) {
        below(reader, node, owner, outline);
    }
}
