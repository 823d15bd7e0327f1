//! Mutants of Go.

mod testing;

use std::sync::LazyLock;

use tree_sitter::Node;

use crate::mutants::{
    Mutation, Removal, STRAY_HITS_FILE, Setting, Syntax, Wrap, enclosing, flipped, is_field,
    parent_kind, pattern, quoted,
};
use crate::tree::{ancestors, children, descendants, field_text, text};

const FUNCTIONS: &[&str] = &["function_declaration", "method_declaration", "func_literal"];
const EITHER_STATEMENT: &str = "if {on} { {new} } else { {old} }";

pub static MUTATION: Mutation = Mutation {
    noise: LazyLock::new(|| {
        pattern(
            r"^((\w+\.)*(?i:[sk]?log(ger|rus)?|zap)(\(\))?\.\w+\(|fmt\.(Print\w*\(|Fprint\w*\(os\.Stderr)|time\.Sleep\(|[\w.]+\.(Grow|R?Lock|R?Unlock)\(|defer )",
        )
    }),
    exempt_files: LazyLock::new(|| {
        pattern(if cfg!(target_os = "macos") {
            r"_(linux|windows|plan9|js|wasm|wasip1|\w*bsd|solaris|aix)(_\w+)?\.go$"
        } else {
            r"_(darwin|windows|plan9|js|wasm|wasip1|\w*bsd|solaris|aix)(_\w+)?\.go$"
        })
    }),
    line_comments: &["//"],
    syntax: Some(Syntax {
        functions: FUNCTIONS,
        binaries: &["binary_expression"],
        condition,
        not: "!",
        is_exempt,
        is_message,
        is_constant: |node| {
            node.kind().ends_with("_spec")
                && node.child_by_field_name("value").is_some()
                && enclosing(node, FUNCTIONS).is_none()
        },
        probe,
        switch,
        removal,
        result,
        call: |site| format!("_devgate{}({})", site.file, site.number),
        runtime,
    }),
    runtime_files: &[],
    harness: Some(testing::HARNESS),
    offline: &[],
};

fn condition(node: Node) -> Option<Node> {
    node.child_by_field_name("condition").filter(|_| node.kind() == "if_statement")
}

fn is_exempt(node: Node, source: &str) -> bool {
    static NOT_BUILT: LazyLock<regex::Regex> = LazyLock::new(|| {
        pattern(r"(?m)^//go:build (ignore|tools|windows|plan9|js|wasm|!unix|!go1)")
    });
    matches!(node.kind(), "import_declaration" | "type_declaration" | "array_type")
        || node.kind() == "source_file" && NOT_BUILT.is_match(source)
        || parent_kind(node) == "const_spec"
}

fn is_message(node: Node, source: &str) -> bool {
    let callee = node.parent().and_then(|call| field_text(call, "function", source));
    let words =
        |callee: &str| callee.ends_with("Errorf") || ["errors.New", "panic"].contains(&callee);
    node.kind() == "argument_list" && callee.is_some_and(words)
}

fn is_in_list(node: Node) -> bool {
    parent_kind(node) == "statement_list"
}

fn probe(node: Node, _: &str) -> Option<Wrap> {
    if node.kind() == "if_statement" && is_field(node, "alternative") {
        return Some(Wrap::around(node, "{ {on}; {old} }"));
    }
    let is_silent = matches!(node.kind(), "empty_statement" | "const_declaration" | "comment");
    (node.is_named() && is_in_list(node) && !is_silent).then(|| Wrap::around(node, "{on}; {old}"))
}

fn is_boolean(node: Node) -> bool {
    let operator = node.child_by_field_name("operator").map_or("", |operator| operator.kind());
    ["==", "!=", "<", "<=", ">", ">=", "&&", "||"].contains(&operator)
        || is_field(node, "condition")
}

/// Go has no conditional expression, so the switch holds a truth value or a whole statement.
fn switch(node: Node, source: &str) -> Option<Wrap> {
    let is_result = |outer: Node| {
        outer == node && ancestors(node).nth(2).is_some_and(|it| it.kind() == "return_statement")
    };
    let host = ancestors(node)
        .find(|outer| is_boolean(*outer) && !is_result(*outer) || is_in_list(*outer))?;
    match host.kind() {
        "assignment_statement" | "expression_statement" | "return_statement" | "send_statement" => {
            Some(Wrap::around(host, EITHER_STATEMENT))
        }
        "short_var_declaration" => declaration_switch(host, source),
        _ if is_in_list(host) => None,
        _ => Some(Wrap::around(host, "({on} && ({new}) || !{on} && ({old}))")),
    }
}

/// Their functions only compute.
const PURE_PACKAGES: [&str; 5] = ["bits", "math", "strconv", "strings", "utf8"];

/// The value is worked out a second time, so it must have no effect and not use its own name.
fn declaration_switch(declaration: Node, source: &str) -> Option<Wrap> {
    let name = field_text(declaration, "left", source).filter(|name| !name.contains(','))?;
    let is_harmless = |node: Node| match node.kind() {
        "call_expression" => field_text(node, "function", source).is_some_and(|callee| {
            ["len", "cap", "min", "max", "byte", "rune"].contains(&callee)
                || is_number(callee)
                || callee
                    .split_once('.')
                    .is_some_and(|(package, _)| PURE_PACKAGES.contains(&package))
        }),
        "identifier" => text(node, source) != name,
        _ => !text(node, source).starts_with("<-"),
    };
    let template =
        format!("{{old}}; if {{on}} {{ _devgate := &{name}; {{new}}; *_devgate = {name} }}");
    let value = descendants(declaration.child_by_field_name("right")?);
    value.into_iter().all(is_harmless).then(|| Wrap::around(declaration, template))
}

fn is_number(kind: &str) -> bool {
    ["int", "uint", "float"].contains(&kind.trim_end_matches(|c: char| c.is_ascii_digit()))
}

fn removal(node: Node, source: &str) -> Option<Removal> {
    let has_effect = match node.kind() {
        "inc_statement" | "dec_statement" | "continue_statement" => true,
        "assignment_statement" => field_text(node, "left", source) != Some("_"),
        // A function may have to end in its `panic`.
        "expression_statement" => !text(node, source).starts_with("panic("),
        _ => false,
    };
    (has_effect && is_in_list(node)).then(|| ("", Some(Wrap::around(node, "if !{on} { {old} }"))))
}

fn result<'t>(node: Node<'t>, source: &str) -> Option<(Node<'t>, String)> {
    let values = children(node.named_child(0).filter(|_| node.kind() == "return_statement")?);
    let declared = enclosing(node, FUNCTIONS)?.child_by_field_name("result")?;
    let kinds: Vec<&str> = if declared.kind() == "parameter_list" {
        children(declared).into_iter().filter_map(|it| field_text(it, "type", source)).collect()
    } else {
        vec![text(declared, source)]
    };
    let last = *values.last().filter(|_| values.len() == kinds.len())?;
    if kinds.last() == Some(&"error") && text(last, source) != "nil" {
        return Some((last, "nil".to_owned()));
    }
    let value = text(values[0], source);
    let wrong = match kinds[0] {
        "bool" => flipped(value).map_or_else(|| format!("!({value})"), str::to_owned),
        "string" => "\"\"".to_owned(),
        kind if is_number(kind) => "0".to_owned(),
        kind if ["*", "[]", "map["].iter().any(|start| kind.starts_with(start)) => "nil".to_owned(),
        _ => return None,
    };
    Some((values[0], wrong))
}

fn runtime(setting: &Setting) -> Vec<(usize, String)> {
    let package = children(setting.root).into_iter().find(|node| node.kind() == "package_clause");
    let imports =
        r#"; import (_devgateOs "os"; _devgateAtomic "sync/atomic"; _devgateText "strconv")"#;
    let functions = include_str!("switch.go.txt")
        .replace("FILE", &setting.numbering.first.to_string())
        .replace("LIMIT", &setting.numbering.limit.to_string())
        .replace("STRAY", &quoted(&setting.folder.join(STRAY_HITS_FILE)));
    let imports = package.map(|package| (package.end_byte(), imports.to_owned()));
    imports.into_iter().chain([(setting.source.len(), format!("\n{functions}"))]).collect()
}
