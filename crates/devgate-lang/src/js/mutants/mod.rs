//! Mutants of JavaScript and TypeScript.

use std::sync::LazyLock;

use tree_sitter::Node;

use crate::mutants::{
    Mutation, Removal, Setting, Syntax, Wrap, flipped, heading, is_field, parent_kind, pattern,
    quoted,
};
use crate::tree::{children, field_text, text};

const FUNCTIONS: &[&str] = &[
    "arrow_function",
    "function_declaration",
    "function_expression",
    "generator_function",
    "generator_function_declaration",
    "method_definition",
];

pub static MUTATION: Mutation = Mutation {
    noise: LazyLock::new(|| {
        pattern(
            r"^(await )?(([\w$]+\??\.)*(console|consola|(?i:[_#]?log(ger)?))\??\.\w+\(|(debug|log|warn|sleep|assert|invariant|process\.(stderr\.write|emitWarning))\()",
        )
    }),
    exempt_files: LazyLock::new(|| {
        pattern(
            r"\.(d|config|conf|min|stories|bench)\.\w+$|(^|/)(\.\w+rc|[Gg](ulp|runt)file)\.\w+$|(^|/)(dist|migrations)/",
        )
    }),
    line_comments: &["//"],
    syntax: Some(Syntax {
        functions: FUNCTIONS,
        binaries: &["binary_expression"],
        condition,
        not: "!",
        is_exempt,
        is_message,
        is_constant: |node| node.kind().ends_with("field_definition") || node.kind() == "enum_body",
        probe,
        switch: |node, _| Some(Wrap::around(node, "({on} ? ({new}) : ({old}))")),
        removal,
        result,
        call: |site| format!("__devgate{}({})", site.file, site.number),
        runtime,
    }),
    runtime_files: &[
        ("switch.cjs", include_str!("switch.cjs")),
        ("replay.cjs", include_str!("replay.cjs")),
        ("runners.cjs", include_str!("runners.cjs")),
    ],
    harness: None,
    offline: &[("npm_config_offline", "true")],
};

fn condition(node: Node) -> Option<Node> {
    let condition = node.child_by_field_name("condition")?;
    match node.kind() {
        "if_statement" => children(condition).first().copied(),
        "ternary_expression" => Some(condition),
        _ => None,
    }
}

fn is_exempt(node: Node, source: &str) -> bool {
    static NEVER_RUN: LazyLock<regex::Regex> = LazyLock::new(|| {
        pattern(
            r#"^(if \((import\.meta\.(vitest|hot|main)|require\.main ===)|["']use \w+["']|(const|let|var) [^=]+= require\([^)]*\)[\w.]*;?$|(module\.)?exports(\.\w+)? = [\w\s{},]+;?$)"#,
        )
    });
    static WAIVER: LazyLock<regex::Regex> =
        LazyLock::new(|| pattern(r"(istanbul|c8|v8) ignore next"));
    let kind = node.kind();
    let is_statement = kind.ends_with("_statement") || kind.ends_with("_declaration");
    let types = ["interface_declaration", "type_alias_declaration", "ambient_declaration"];
    types.contains(&kind)
        || matches!(kind, "type_annotation" | "type_arguments" | "import_statement")
        || is_statement
            && (NEVER_RUN.is_match(text(node, source))
                || heading(node, source).any(|line| WAIVER.is_match(line)))
}

fn is_message(node: Node, source: &str) -> bool {
    let made = field_text(node, "constructor", source).unwrap_or_default();
    matches!(node.kind(), "template_string" | "decorator" | "formal_parameters" | "enum_body")
        || parent_kind(node) == "throw_statement"
        || made.ends_with("Error")
}

fn probe(node: Node, _: &str) -> Option<Wrap> {
    let parent = parent_kind(node);
    if parent == "arrow_function" && is_field(node, "body") && node.kind() != "statement_block" {
        return Some(Wrap::around(node, "({on}, {old})"));
    }
    let runs = match node.kind() {
        "export_statement" => node.child_by_field_name("declaration").is_some_and(gives_a_value),
        "lexical_declaration" | "variable_declaration" => gives_a_value(node),
        "empty_statement" | "import_statement" => false,
        "expression_statement" => !node.named_child(0).is_some_and(defines_a_function),
        kind => kind.ends_with("_statement"),
    };
    match parent {
        _ if !runs => None,
        "program" | "statement_block" | "switch_case" | "switch_default" => {
            Some(Wrap::around(node, "{on}; {old}"))
        }
        "export_statement" | "labeled_statement" => None,
        "for_statement" if !is_field(node, "body") => None,
        _ => Some(Wrap::around(node, "{ {on}; {old} }")),
    }
}

fn gives_a_value(declaration: Node) -> bool {
    children(declaration).into_iter().any(|declarator| {
        declarator.kind() == "variable_declarator"
            && declarator.child_by_field_name("value").is_some()
            && !defines_a_function(declarator)
    })
}

fn defines_a_function(node: Node) -> bool {
    let value = node.child_by_field_name("value").or(node.child_by_field_name("right"));
    let is_definition = matches!(node.kind(), "variable_declarator" | "assignment_expression");
    is_definition && value.is_some_and(|value| FUNCTIONS.contains(&value.kind()))
}

fn removal(node: Node, source: &str) -> Option<Removal> {
    let has_effect = match node.kind() {
        "throw_statement" | "continue_statement" => true,
        // The last `break` of a `switch` changes nothing.
        "break_statement" => crate::tree::ancestors(node)
            .find(|outer| outer.kind().starts_with("switch_"))
            .is_none_or(|case| case.next_named_sibling().is_some()),
        "expression_statement" => !text(node, source).starts_with("super("),
        _ => false,
    };
    (has_effect && probe(node, source).is_some())
        .then(|| (";", Some(Wrap::around(node, "if (!{on}) { {old} }"))))
}

fn result<'t>(node: Node<'t>, source: &str) -> Option<(Node<'t>, String)> {
    let value = children(node).first().copied().filter(|_| node.kind() == "return_statement")?;
    let text = text(value, source);
    let wrong = flipped(text).unwrap_or("undefined");
    (text != "null").then(|| (value, wrong.to_owned()))
}

/// The switch is a declared function, so that it works in a circle of imports too.
fn runtime(setting: &Setting) -> Vec<(usize, String)> {
    let (number, file) = (setting.numbering.first, quoted(&setting.folder.join("switch.cjs")));
    let name = format!("__devgate{number}");
    let footer = format!(
        "\nfunction {name}(number) {{ return ({name}.on || ({name}.on = (globalThis.process.__devgate \
         || globalThis.process.getBuiltinModule('module').createRequire({file})({file}))\
         .attach(globalThis)))(number) }}\n{name}({number});\n"
    );
    let mut texts = vec![(setting.source.len(), footer)];
    let first =
        setting.root.children(&mut setting.root.walk()).find(|it| it.kind() != "hash_bang_line");
    if let Some(first) =
        first.filter(|_| setting.path.ends_with("ts") || setting.path.ends_with("tsx"))
    {
        texts.push((first.start_byte(), "// @ts-nocheck\n".to_owned()));
    }
    texts
}
