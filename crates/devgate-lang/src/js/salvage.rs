//! Salvage of a JavaScript or TypeScript test file that does not load.

use regex::regex;
use tree_sitter::Node;

use crate::mixing::script::{Cut, Script};
use crate::paths::{file_name, stem};
use crate::tree::{ancestors, children, descendants, field_text, parse, text, with_comma};

const SCRIPT: Script = Script {
    statement_at_load: |node, source| {
        let statement = statement_around(node).filter(|_| runs_at_load(node, source))?;
        module_of(statement, source).is_none().then_some(statement)
    },
    defined_by: bound_by,
    filler: ";",
};

/// Returns the names that the file has lost.
pub fn salvage(file: &str, source: &mut String, errors: &str) -> Vec<String> {
    SCRIPT.salvage(file, source, errors, |root, source| failed_imports(root, source, errors))
}

/// The names that a script takes from other modules.
pub fn imported_names(file: &str, source: &str) -> Vec<String> {
    let tree = parse(file, source);
    let imports = tree.iter().flat_map(|tree| imports(tree.root_node(), source));
    imports.flat_map(|(import, _)| bound_by(import, source)).collect()
}

fn imports<'t, 's>(root: Node<'t>, source: &'s str) -> Vec<(Node<'t>, &'s str)> {
    let statements = children(root).into_iter();
    statements.filter_map(|statement| Some((statement, module_of(statement, source)?))).collect()
}

/// The module that an `import`, or a declaration with `require`, names.
fn module_of<'s>(statement: Node<'_>, source: &'s str) -> Option<&'s str> {
    if statement.kind() == "import_statement" {
        return Some(field_text(statement, "source", source)?.trim_matches(['"', '\'']));
    }
    let require = regex!(r#"^(?:const|let|var)\b[^=]*=\s*(?:require|await import)\(['"]([^'"]+)"#);
    Some(require.captures(text(statement, source))?.get(1)?.as_str())
}

fn failed_imports(root: Node<'_>, source: &str, errors: &str) -> Vec<Cut> {
    let cut = |range, names| Cut { range, filler: String::new(), names };
    let cuts = imports(root, source).into_iter().filter_map(|(import, module)| {
        if lacks_module(module, errors) || lacks_export(module, "default", errors) {
            return Some(cut(import.byte_range(), bound_by(import, source)));
        }
        let specifier = descendants(import).into_iter().find(|node| {
            let name =
                field_text(*node, "name", source).filter(|_| node.kind() == "import_specifier");
            name.is_some_and(|name| lacks_export(module, name, errors))
        })?;
        let local =
            field_text(specifier, "alias", source).or(field_text(specifier, "name", source))?;
        Some(cut(with_comma(specifier), vec![local.to_owned()]))
    });
    cuts.collect()
}

fn lacks_module(module: &str, errors: &str) -> bool {
    let missing = regex!(
        r#"(?:Cannot find (?:module|package)|Failed to load url|Failed to resolve import) ['"]?([^\s'"]+)"#
    );
    missing.captures_iter(errors).any(|found| {
        // Node names the resolved file, the others the specifier.
        let is_resolved = found[1].starts_with('/') && module.starts_with('.');
        &found[1] == module
            || (is_resolved
                && !stem(module).is_empty()
                && file_name(&found[1]) == file_name(module))
    })
}

fn lacks_export(module: &str, name: &str, errors: &str) -> bool {
    errors.contains(&format!("module '{module}' does not provide an export named '{name}'"))
        || errors
            .contains(&format!("Named export '{name}' not found. The requested module '{module}'"))
}

/// A suite's callback runs while the file loads; a test's or a helper's does not.
fn runs_at_load(node: Node<'_>, source: &str) -> bool {
    let is_function =
        |node: &Node| node.kind().contains("function") || node.kind() == "method_definition";
    ancestors(node).filter(is_function).all(|function| {
        let call = function.parent().and_then(|arguments| arguments.parent());
        let callee = call.and_then(|call| field_text(call, "function", source)).unwrap_or_default();
        regex!(r"^(describe|suite|context)\b|\.(forEach|map)$").is_match(callee)
    })
}

fn statement_around(node: Node<'_>) -> Option<Node<'_>> {
    let holds_statements = |node: Node| matches!(node.kind(), "program" | "statement_block");
    ancestors(node).find(|inner| inner.parent().is_some_and(holds_statements))
}

/// The names that an import or a declaration binds.
fn bound_by(statement: Node<'_>, source: &str) -> Vec<String> {
    let declarations = descendants(statement).into_iter().filter_map(|node| match node.kind() {
        "import_clause" => Some(node),
        "variable_declarator" if node.parent() == Some(statement) => {
            node.child_by_field_name("name")
        }
        "class_declaration" if node == statement => node.child_by_field_name("name"),
        _ => None,
    });
    let is_binding = |node: &Node| {
        matches!(
            node.kind(),
            "identifier" | "type_identifier" | "shorthand_property_identifier_pattern"
        )
    };
    let bindings = declarations.flat_map(descendants).filter(is_binding);
    bindings.map(|node| text(node, source).to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_needs_the_export_while_loading_is_erased() {
        let mut source = "import { old, fresh } from './m.js';
            describe('m', () => { const x = fresh(); it.each([x])('a', f); it('b', () => fresh()); });"
            .to_owned();
        let error = "The requested module './m.js' does not provide an export named 'fresh'";
        assert_eq!(salvage("a.test.js", &mut source, error), ["fresh", "x"]);
        assert_eq!(
            source.split_whitespace().collect::<Vec<_>>().join(" "),
            "import { old } from './m.js'; describe('m', () => { ; ; it('b', () => fresh()); });"
        );
    }

    #[test]
    fn many_statements_need_the_name() {
        let n = 2_000;
        let rows: String = (0..n).map(|at| format!("const v{} = v{at};\n", at + 1)).collect();
        let mut source = format!("import v0 from './m';\n{rows}");
        assert_eq!(salvage("a.test.js", &mut source, "Cannot find module './m'").len(), n + 1);
    }
}
