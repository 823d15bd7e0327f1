//! Mutants of Rust.

mod libtest;

use std::sync::LazyLock;

use tree_sitter::Node;

use crate::mutants::{
    Mutation, Removal, STRAY_HITS_FILE, Setting, Site, Syntax, Wrap, enclosing, flipped, is_field,
    parent_kind, pattern, quoted,
};
use crate::tree::{ancestors, children, descendants, field_text, is_comment, text};

const FUNCTIONS: &[&str] = &["function_item", "closure_expression"];
/// A project may deny what the switches do.
const ALLOW: &str = "#[allow(warnings, unused, unused_qualifications, unreachable_pub)] ";

pub static MUTATION: Mutation = Mutation {
    noise: LazyLock::new(|| {
        pattern(
            r"^((\w+::)*(trace|debug|info|warn|error|log|event|e?print(ln)?|dbg|(debug_)?assert\w*)!|(\w+::)*(sleep|drop)\(|[\w.]+\.(reserve|shrink_to_fit)\()",
        )
    }),
    exempt_files: LazyLock::new(|| pattern(r"(^|/)build\.rs$|(^|/)(windows|wasm|wasi)(\.rs$|/)")),
    line_comments: &["//"],
    syntax: Some(Syntax {
        functions: FUNCTIONS,
        binaries: &["binary_expression"],
        condition,
        not: "!",
        is_exempt,
        is_message,
        is_constant,
        probe,
        switch: |node, _| Some(Wrap::around(node, "(if {on} { {new} } else { {old} })")),
        removal,
        result,
        call,
        runtime,
    }),
    runtime_files: &[],
    harness: Some(libtest::HARNESS),
    offline: &[("CARGO_NET_OFFLINE", "true")],
};

fn condition(node: Node) -> Option<Node> {
    let has_one = matches!(node.kind(), "if_expression" | "match_pattern");
    node.child_by_field_name("condition").filter(|it| has_one && !it.kind().starts_with("let_"))
}

fn is_exempt(node: Node, source: &str) -> bool {
    static NOT_BUILT: LazyLock<regex::Regex> = LazyLock::new(|| {
        pattern(
            r"^#\[((\w+::)*(test|bench|rstest|test_case)\b|cfg\((all\()?(test|windows|not\(unix|not\(feature|target_|doc|miri|fuzzing|kani))",
        )
    });
    static NEVER_RUN: LazyLock<regex::Regex> =
        LazyLock::new(|| pattern(r"^(unreachable|todo|unimplemented)!"));
    let earlier = std::iter::successors(node.prev_named_sibling(), Node::prev_named_sibling);
    let mut attributes = earlier.take_while(|it| it.kind() == "attribute_item" || is_comment(*it));
    matches!(node.kind(), "attribute_item" | "use_declaration" | "array_type" | "type_arguments")
        || NEVER_RUN.is_match(text(node, source))
        || node.kind() == "match_arm"
            && field_text(node, "value", source).is_some_and(|it| NEVER_RUN.is_match(it))
        || attributes.any(|attribute| NOT_BUILT.is_match(text(attribute, source)))
        || node.parent().is_some_and(is_evaluated_by_compiler)
}

fn is_evaluated_by_compiler(node: Node) -> bool {
    let has_const = |modifiers: Node| {
        modifiers.kind() == "function_modifiers"
            && modifiers.children(&mut modifiers.walk()).any(|word| word.kind() == "const")
    };
    matches!(node.kind(), "const_item" | "static_item" | "const_block" | "enum_item")
        || node.kind() == "function_item" && children(node).into_iter().any(has_const)
}

fn is_constant(node: Node) -> bool {
    node.kind() != "enum_item" && is_evaluated_by_compiler(node)
        || node.kind() == "macro_definition"
}

fn is_message(node: Node, _: &str) -> bool {
    node.kind() == "token_tree" || is_field(node, "length")
}

fn probe(node: Node, _: &str) -> Option<Wrap> {
    let kind = node.kind();
    let is_item = kind.ends_with("_item") || kind.ends_with("definition") || kind == "label";
    if !node.is_named() || is_item || is_comment(node) || kind == "empty_statement" {
        return None;
    }
    let is_bare_value = match parent_kind(node) {
        "block" => {
            // An attribute must stay with its statement.
            let earlier = std::iter::successors(Some(node), Node::prev_named_sibling).skip(1);
            let first = earlier.take_while(|it| it.kind() == "attribute_item").last();
            let range = first.unwrap_or(node).start_byte()..node.end_byte();
            return Some(Wrap { range, template: "let _ = {on}; {old}".into() });
        }
        "match_arm" => is_field(node, "value"),
        "closure_expression" => is_field(node, "body"),
        "else_clause" => true,
        _ => false,
    };
    (is_bare_value && kind != "block").then(|| Wrap::around(node, "{ let _ = {on}; {old} }"))
}

fn removal(node: Node, source: &str) -> Option<Removal> {
    let effects = [
        "assignment_expression",
        "await_expression",
        "call_expression",
        "compound_assignment_expr",
        "try_expression",
    ];
    let is_statement = node.kind() == "expression_statement" && text(node, source).ends_with(';');
    let effect = node.named_child(0).filter(|_| is_statement)?;
    // An early exit can go where the `if` around it has no value to give.
    let exits = ["return_expression", "break_expression", "continue_expression"];
    let guard = node.parent().and_then(|block| block.parent());
    let is_early_exit = exits.contains(&effect.kind())
        && guard.is_some_and(|it| {
            it.kind() == "if_expression" && it.child_by_field_name("alternative").is_none()
        });
    (effects.contains(&effect.kind()) || is_early_exit)
        .then(|| ("", Some(Wrap::around(node, "if !{on} { {old} }"))))
}

fn result<'t>(node: Node<'t>, source: &str) -> Option<(Node<'t>, String)> {
    let function = enclosing(node, FUNCTIONS)?;
    let branches = ["if_expression", "else_clause", "expression_statement", "loop_expression"];
    let is_value = !branches.contains(&node.kind())
        && !["match_", "return_"].iter().any(|start| node.kind().starts_with(start))
        && !node.kind().ends_with("block")
        && !text(node, source).starts_with("panic!");
    if !is_value || !is_returned(node, source) {
        return None;
    }
    let (value, kind) = (text(node, source), field_text(function, "return_type", source)?);
    let is_number = kind.starts_with(['u', 'i', 'f'])
        && (kind[1..].parse::<u8>().is_ok() || kind.ends_with("size"));
    let wrong = match kind {
        "bool" => flipped(value).map_or_else(|| format!("!({value})"), str::to_owned),
        "String" => "String::new()".into(),
        "&str" | "&'static str" => "\"\"".into(),
        _ if is_number && kind.starts_with('f') => "0.0".into(),
        _ if is_number => "0".into(),
        _ if kind.starts_with("Option<") => "None".into(),
        _ if kind.starts_with("Vec<") && value != "vec![]" => "Vec::new()".into(),
        _ => return None,
    };
    Some((node, wrong))
}

/// Whether the value of `node` is that of the function around it.
fn is_returned(node: Node, source: &str) -> bool {
    let Some(parent) = node.parent() else { return false };
    let is_passed_on = match parent.kind() {
        "return_expression" => return enclosing(parent, &["async_block"]).is_none(),
        "function_item" => return is_field(node, "body"),
        "block" => children(parent).last() == Some(&node),
        "expression_statement" => !text(parent, source).ends_with(';'),
        "if_expression" => !is_field(node, "condition"),
        "match_expression" => is_field(node, "body"),
        "match_arm" => is_field(node, "value"),
        "match_block" | "else_clause" => true,
        _ => false,
    };
    is_passed_on && is_returned(parent, source)
}

fn call(site: &Site) -> String {
    let depth = ancestors(site.node).filter(|outer| outer.kind() == "mod_item").count();
    let module = if depth == 0 { "self::".to_owned() } else { "super::".repeat(depth) };
    format!("{module}__devgate{}::on({})", site.file, site.number)
}

fn runtime(setting: &Setting) -> Vec<(usize, String)> {
    let module = include_str!("switch.rs.txt")
        .replace("FILE", &setting.numbering.first.to_string())
        .replace("LIMIT", &setting.numbering.limit.to_string())
        .replace("STRAY", &quoted(&setting.folder.join(STRAY_HITS_FILE)));
    let functions = descendants(setting.root).into_iter().filter(|node| {
        node.kind() == "function_item"
            && setting.starts.iter().any(|start| node.byte_range().contains(start))
    });
    let allowed = functions.map(|function| (function.start_byte(), ALLOW.to_owned()));
    allowed.chain([(setting.source.len(), format!("\n{ALLOW}{module}"))]).collect()
}
