//! Mutants of Python.

use std::sync::LazyLock;

use tree_sitter::Node;

use crate::mutants::{
    Mutation, Removal, Setting, Syntax, Wrap, enclosing, flipped, heading, is_field, pattern,
    quoted,
};
use crate::tree::{children, field_text, text};

pub static MUTATION: Mutation = Mutation {
    noise: LazyLock::new(|| {
        pattern(
            r"^(await )?((\w+\.)*(?i:_*log(ger|ging)?|\w+_log(ger)?)(\(\))?\.\w+\(|(print|warn|warnings\.warn|(\w+\.)?sleep|sys\.stderr\.write|traceback\.\w+)\(|assert\b)",
        )
    }),
    exempt_files: LazyLock::new(|| {
        pattern(r"(^|/)(setup|noxfile|manage|hatch_build)\.py$|(^|/)(migrations|alembic)/")
    }),
    line_comments: &["#"],
    syntax: Some(Syntax {
        functions: &["function_definition", "lambda"],
        binaries: &["comparison_operator", "boolean_operator", "binary_operator"],
        condition,
        not: "not ",
        is_exempt,
        is_message,
        is_constant: |_| false,
        probe,
        switch: |node, _| Some(Wrap::around(node, "(({new}) if {on} else ({old}))")),
        removal,
        result,
        call: |site| format!("_devgate_on({})", site.number),
        runtime,
    }),
    runtime_files: &[
        ("devgate_switch.py", include_str!("devgate_switch.py")),
        ("devgate_forks.py", include_str!("devgate_forks.py")),
        ("devgate_warm_pytest.py", include_str!("devgate_warm_pytest.py")),
        ("devgate_warm_unittest.py", include_str!("devgate_warm_unittest.py")),
    ],
    harness: None,
    offline: &[("UV_OFFLINE", "1")],
};

fn condition(node: Node) -> Option<Node> {
    match node.kind() {
        "if_statement" | "elif_clause" => node.child_by_field_name("condition"),
        "conditional_expression" => children(node).get(1).copied(),
        "if_clause" => children(node).first().copied(),
        _ => None,
    }
}

fn is_exempt(node: Node, source: &str) -> bool {
    static NEVER_RUN: LazyLock<regex::Regex> = LazyLock::new(|| {
        pattern(r"^(if (\w+\.)?TYPE_CHECKING|if __name__ ==|raise NotImplementedError|__all__\b)")
    });
    let kind = node.kind();
    let is_clause = ["_statement", "_clause", "_definition"].iter().any(|end| kind.ends_with(end));
    let is_waived =
        || heading(node, source).last().is_some_and(|it| it.contains("pragma: no cover"));
    matches!(kind, "type" | "case_pattern")
        || is_clause && (NEVER_RUN.is_match(text(node, source)) || is_waived())
        || kind.contains("import_")
        || matches!(kind, "pass_statement" | "global_statement" | "nonlocal_statement")
        || kind == "expression_statement" && node.named_child(0).is_some_and(does_nothing)
}

/// A docstring, `...`, or an annotation with no value.
fn does_nothing(expression: Node) -> bool {
    match expression.kind() {
        "string" | "concatenated_string" | "ellipsis" => true,
        "assignment" => expression.child_by_field_name("right").is_none(),
        _ => false,
    }
}

fn is_message(node: Node, _: &str) -> bool {
    matches!(node.kind(), "string" | "decorator" | "parameters")
        || node.parent().is_some_and(|parent| parent.kind() == "raise_statement")
}

/// What stands before a statement that has its line to itself.
fn indentation<'s>(statement: Node, source: &'s str) -> Option<&'s str> {
    let start = statement.start_byte();
    let before = source.get(start - statement.start_position().column..start)?;
    let shares_line = statement.next_sibling().is_some_and(|next| next.kind() == ";");
    let before = before.trim_start_matches('\u{feff}');
    (before.trim().is_empty() && !shares_line).then_some(before)
}

fn probe(node: Node, source: &str) -> Option<Wrap> {
    if node.kind() == "elif_clause" {
        return Some(Wrap::around(condition(node)?, "({on} or ({old}))"));
    }
    if is_field(node, "body") && node.parent()?.kind() == "lambda" {
        return Some(Wrap::around(node, "({on} or ({old}))"));
    }
    node.kind().ends_with("_statement").then(|| match indentation(node, source) {
        Some(indentation) => Wrap::around(node, format!("{{on}}\n{indentation}{{old}}")),
        None => Wrap::around(node, "{on}; {old}"),
    })
}

fn removal(node: Node, source: &str) -> Option<Removal> {
    let has_effect = match node.kind() {
        "raise_statement" | "break_statement" | "continue_statement" | "delete_statement" => true,
        "expression_statement" => node.named_child(0).is_some_and(|it| changes_state(it, source)),
        _ => false,
    };
    let switch = indentation(node, source).map(|_| Wrap::around(node, "if not {on}: {old}"));
    has_effect.then_some(("pass", switch))
}

/// Without a name's first value, its next use could only crash.
fn changes_state(expression: Node, source: &str) -> bool {
    let left = field_text(expression, "left", source).unwrap_or_default();
    match expression.kind() {
        "call" | "await" | "augmented_assignment" => true,
        "assignment" if left.contains(['.', '[']) => true,
        "assignment" => enclosing(expression, &["function_definition"]).is_some_and(|function| {
            let earlier = &source[function.start_byte()..expression.start_byte()];
            earlier.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == left)
        }),
        _ => false,
    }
}

fn result<'t>(node: Node<'t>, source: &str) -> Option<(Node<'t>, String)> {
    let value = children(node).first().copied().filter(|_| node.kind() == "return_statement")?;
    Some((value, flipped(text(value, source)).unwrap_or("None").to_owned()))
}

/// It goes after the docstring and the `__future__` imports, which must come first.
fn runtime(setting: &Setting) -> Vec<(usize, String)> {
    let must_lead = |node: &Node| {
        node.kind() == "future_import_statement"
            || node.kind() == "expression_statement"
                && node.named_child(0).is_some_and(does_nothing)
    };
    let first = children(setting.root).into_iter().find(|node| !must_lead(node));
    let header = format!(
        "__import__('sys').path.append({}); from devgate_switch import on as _devgate_on; \
         _devgate_on({})\n",
        quoted(setting.folder),
        setting.numbering.first
    );
    first.map(|node| (node.start_byte(), header)).into_iter().collect()
}
