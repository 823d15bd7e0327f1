//! Salvage from a compiler's positions: Rust, Go, Java and TypeScript.

use std::ops::Range;

use devgate_guard::{Language, Side, parse, tests_in};
use devgate_model::text::one_line;
use regex::regex;
use tree_sitter::Node;

use super::Losses;
use crate::mix::rust::{Layout, with_attributes};
use crate::syntax::{ancestors, blank, children, descendants, field, split_path, text, with_comma};

/// A compiler's error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// As the compiler spells it.
    pub file: String,
    line: usize,
    column: usize,
    pub message: String,
}

/// The errors in a build's output. The cargo adapter has already followed each out of macros.
pub fn diagnostics(output: &str) -> Vec<Diagnostic> {
    let one_liner = regex!(
        r"(?x)^(?:\[ERROR\]\ |vet:\ )?\s?(?<file>[^\s:]+\.(?:rs|go|java|[cm]?tsx?))
        (?: :(?<line>\d+):(?<column>\d+)(?::\ |\ -\ error\ ) | :\[(?<l2>\d+),(?<c2>\d+)\]\ 
          | \((?<l3>\d+),(?<c3>\d+)\):\ error\  | :(?<l4>\d+):\ error:\ )(?<message>.*)"
    );
    let mut found = Vec::new();
    let lines = output.lines().filter(|line| !line.contains(": warning"));
    for parts in lines.filter_map(|line| one_liner.captures(line)) {
        let number =
            |names: &[&str]| names.iter().find_map(|n| parts.name(n)?.as_str().parse().ok());
        found.push(Diagnostic {
            file: parts["file"].to_owned(),
            line: number(&["line", "l2", "l3", "l4"]).unwrap_or(1),
            column: number(&["column", "c2", "c3"]).unwrap_or(1),
            message: regex!(r"^error(\[\w+\])?: ").replace(&parts["message"], "").into_owned(),
        });
    }
    found
}

/// Erases the import, test or helper around each error. A file with an error in its
/// shipped code is left alone.
pub fn erase(
    file: &str,
    side: Side,
    source: &mut String,
    errors: &[&Diagnostic],
    losses: &mut Losses,
) {
    let Some(language) = Language::of(file) else { return };
    let original = source.clone();
    let Some(tree) = parse(language, file, &original) else { return };
    let root = tree.root_node();
    let items = if language == Language::Rust { Layout::of(&original).items } else { Vec::new() };
    let is_test_code = |at| side == Side::Test || items.iter().any(|item| item.range.contains(&at));
    let mut places: Vec<_> =
        errors.iter().map(|error| (offset(&original, error), *error)).collect();
    if !places.iter().all(|(at, _)| is_test_code(*at)) {
        return;
    }
    if language == Language::Go {
        places.extend(errors.iter().flat_map(|error| other_uses(root, &original, error)));
    }
    for (at, error) in places {
        let node = root.descendant_for_byte_range(at, at + 1);
        if let Some(range) = node.and_then(|node| unit(language, file, node, &original)) {
            let before = source.clone();
            blank(source, range.clone(), "");
            if *source != before {
                let why = one_line(&error.message, 120);
                losses.record(file, &before, source, &[], &why);
                if regex!(r"^(#\[.*\]\s*)*[\w:]+!").is_match(&original[range.clone()]) {
                    losses.record_macro(file, &original[range], &why);
                }
            }
        }
    }
    if language == Language::Go {
        drop_unused_imports(root, &original, source);
    }
}

/// The first byte of code at or after a position.
fn offset(source: &str, error: &Diagnostic) -> usize {
    let start: usize =
        source.split_inclusive('\n').take(error.line.saturating_sub(1)).map(str::len).sum();
    let line = source[start..].lines().next().unwrap_or_default();
    let mut rest = line.char_indices().skip(error.column.saturating_sub(1));
    let code = rest.find(|(_, c)| !c.is_whitespace()).map(|(at, _)| at);
    start + code.unwrap_or(line.len() - line.trim_start().len())
}

/// The smallest piece around `node` that the file can do without.
fn unit(language: Language, file: &str, node: Node<'_>, source: &str) -> Option<Range<usize>> {
    let inside = |kinds: &'static [&str]| {
        ancestors(node).filter(move |n| n.parent().is_some_and(|p| kinds.contains(&p.kind())))
    };
    match language {
        Language::Rust => {
            let in_function = |n: &Node| ancestors(*n).skip(1).any(|o| o.kind() == "function_item");
            if let Some(name) = inside(&["use_list"]).find(|name| !in_function(name)) {
                return Some(with_comma(name));
            }
            let is_in_trait_impl = |n: &Node| {
                let owner = n.parent().and_then(|list| list.parent());
                owner.is_some_and(|owner| owner.child_by_field_name("trait").is_some())
            };
            let mut items = inside(&["source_file", "declaration_list"]);
            let item = items.find(|item| !in_function(item) && !is_in_trait_impl(item))?;
            let mut following = std::iter::successors(Some(item), Node::next_named_sibling);
            following.find(|n| n.kind() != "attribute_item" && !n.is_extra()).map(with_attributes)
        }
        Language::Go => inside(&["source_file", "import_spec_list"])
            .find(|declaration| declaration.kind() != "package_clause")
            .map(|declaration| declaration.byte_range()),
        Language::Java => {
            let is_local =
                |n: &Node| ancestors(*n).skip(1).any(|o| o.kind() == "method_declaration");
            inside(&["program", "class_body"]).find(|n| !is_local(n)).map(|n| n.byte_range())
        }
        _ => {
            let tests = tests_in(file, source.as_bytes()).into_iter().map(|test| test.range);
            let test =
                tests.filter(|range| range.contains(&node.start_byte())).min_by_key(Range::len);
            let specifier = || inside(&["named_imports"]).next().map(with_comma);
            let statement = || inside(&["program"]).next().map(|n| n.byte_range());
            test.or_else(specifier).or_else(statement)
        }
    }
}

/// Go stops after ten errors, so every use of an undefined name is taken at once.
fn other_uses<'e>(
    root: Node<'_>,
    source: &str,
    error: &'e Diagnostic,
) -> Vec<(usize, &'e Diagnostic)> {
    let Some(name) = error.message.strip_prefix("undefined: ") else { return Vec::new() };
    let is_call = |node: &Node| field(*node, "function", source) == Some(name.trim());
    descendants(root).into_iter().filter(is_call).map(|node| (node.start_byte(), error)).collect()
}

/// An import that only erased code used would be Go's next error.
fn drop_unused_imports(root: Node<'_>, original: &str, source: &mut String) {
    for declaration in children(root).into_iter().filter(|n| n.kind() == "import_declaration") {
        let specs = descendants(declaration).into_iter().filter(|n| n.kind() == "import_spec");
        for spec in specs {
            let path = split_path(text(spec, original).trim_end_matches('"')).1.trim_matches('"');
            let usage = format!("{}.", field(spec, "name", original).unwrap_or(path));
            let body = declaration.end_byte()..;
            if original[body.clone()].contains(&usage) && !source[body].contains(&usage) {
                let alone = spec.parent() == Some(declaration);
                blank(source, if alone { declaration } else { spec }.byte_range(), "");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compilers_are_read_and_failing_tests_are_not() {
        let output = "./a_test.go:7:2: undefined: F\n    a_test.go:9: got 1\n\
            [ERROR] /r/ATest.java:[3,8] cannot find symbol\nBTest.java:4: error: no\n\
            a.test.ts(5,1): error TS2305: no\nb.test.ts:6:2 - error TS2554: no\n";
        let lines: Vec<_> = diagnostics(output).into_iter().map(|error| error.line).collect();
        assert_eq!(lines, [7, 3, 4, 5, 6]);
    }

    #[test]
    fn an_error_outside_test_items_erases_nothing() {
        let mut source = "fn f() { g() }\n#[test]\nfn t() { g() }\n".to_owned();
        let errors = diagnostics("a.rs:1:10: error: no g\na.rs:3:10: error: no g\n");
        let losses = &mut Losses::default();
        erase("a.rs", Side::Code, &mut source, &[&errors[0], &errors[1]], losses);
        assert!(source.contains("fn t()"));
        erase("a.rs", Side::Code, &mut source, &[&errors[1]], losses);
        assert_eq!(source.trim_end(), "fn f() { g() }");
    }
}
