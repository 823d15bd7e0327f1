//! Salvage of a Python test file that does not import.

use std::ops::Range;

use devgate_guard::{Language, parse};
use regex::regex;
use tree_sitter::Node;

use super::{missing_at_load, prune};
use crate::syntax::{ancestors, blank, children, descendants, field, text, with_comma, words};

/// Returns the names that the file has lost.
pub fn salvage(file: &str, source: &mut String, errors: &str) -> Vec<String> {
    let mut names = Vec::new();
    while let Some(cut) = failed_import(file, source, errors) {
        blank(source, cut.range, &cut.filler);
        names.extend(cut.names);
    }
    if names.is_empty() {
        names = missing_at_load(errors);
    }
    prune(source, names, |source, names| {
        let tree = parse(Language::Python, file, source)?;
        let mut uses = descendants(tree.root_node()).into_iter().filter(|node| {
            node.kind() == "identifier" && names.iter().any(|name| name == text(*node, source))
        });
        let statement = uses.find(|node| runs_at_load(*node)).and_then(statement_around)?;
        let defined = defined_by(statement, source);
        blank(source, statement.byte_range(), "0");
        Some(defined)
    })
}

struct Cut {
    range: Range<usize>,
    filler: String,
    names: Vec<String>,
}

fn failed_import(file: &str, source: &str, errors: &str) -> Option<Cut> {
    let tree = parse(Language::Python, file, source)?;
    let is_import =
        |node: &Node| matches!(node.kind(), "import_statement" | "import_from_statement");
    let imports = descendants(tree.root_node()).into_iter().filter(is_import);
    imports.filter(|import| runs_at_load(*import)).find_map(|import| {
        let from = field(import, "module_name", source);
        let items: Vec<_> = import.children_by_field_name("name", &mut import.walk()).collect();
        let imported = |item: &Node| field(*item, "name", source).unwrap_or(text(*item, source));
        let bound = |item: &Node| field(*item, "alias", source).unwrap_or(text(*item, source));
        let whole = |names| Cut { range: import.byte_range(), filler: "0".into(), names };
        if from.is_some_and(|module| lacks_module(module, errors)) {
            return Some(whole(items.iter().map(|item| bound(item).to_owned()).collect()));
        }
        let item = items.iter().find(|item| match from {
            Some(module) => lacks_name(module, imported(item), errors),
            None => lacks_module(imported(item), errors),
        })?;
        // `import package.new` also binds `package`, which other tests may use.
        if let Some((package, module)) = bound(item).rsplit_once('.') {
            let (filler, names) = (package.to_owned(), vec![module.to_owned()]);
            return Some(Cut { range: item.byte_range(), filler, names });
        }
        let names = vec![bound(item).to_owned()];
        Some(match items.len() {
            1 => whole(names),
            _ => Cut { range: with_comma(*item), filler: String::new(), names },
        })
    })
}

fn lacks_module(module: &str, errors: &str) -> bool {
    regex!(r"No module named '([\w.]+)'").captures_iter(errors).any(|found| {
        let missing = &found[1];
        is_module(module, missing) || module.starts_with(&format!("{missing}."))
    })
}

fn lacks_name(module: &str, name: &str, errors: &str) -> bool {
    let mut missing = regex!(r"cannot import name '(\w+)' from '([\w.]+)'").captures_iter(errors);
    let is_own_package = module.chars().all(|c| c == '.');
    missing.any(|found| &found[1] == name && (is_own_package || is_module(module, &found[2])))
}

fn is_module(written: &str, absolute: &str) -> bool {
    let relative = written.trim_start_matches('.');
    written == absolute || (written != relative && absolute.ends_with(&format!(".{relative}")))
}

fn runs_at_load(node: Node<'_>) -> bool {
    !ancestors(node).any(|inner| {
        inner.parent().is_some_and(|outer| {
            matches!(outer.kind(), "function_definition" | "lambda")
                && outer.child_by_field_name("body") == Some(inner)
        })
    })
}

fn statement_around(node: Node<'_>) -> Option<Node<'_>> {
    ancestors(node)
        .find(|inner| inner.parent().is_some_and(|p| matches!(p.kind(), "module" | "block")))
}

/// The module's names that a statement binds.
fn defined_by(statement: Node<'_>, source: &str) -> Vec<String> {
    let definition = statement.child_by_field_name("definition").unwrap_or(statement);
    let target = || field(*children(statement).first()?, "left", source);
    let names = field(definition, "name", source).or_else(target).unwrap_or_default();
    let is_member = ancestors(statement).skip(1).any(|outer| outer.kind() == "class_definition");
    words(names).filter(|_| !is_member && !names.contains(['.', '['])).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn salvaged(source: &str, errors: &str) -> (String, Vec<String>) {
        let mut source = source.to_owned();
        let names = salvage("test_a.py", &mut source, errors);
        (source.split_whitespace().collect::<Vec<_>>().join(" "), names)
    }

    #[test]
    fn a_table_that_needs_the_name_goes_with_its_test() {
        let source = "from m import old, new as n\nROWS = [n]\n@each(ROWS)\ndef test_a(x): pass\n\
            def test_b(): n()\n";
        let (left, names) = salvaged(source, "ImportError: cannot import name 'new' from 'm'");
        assert_eq!(left, "from m import old 0 0 def test_b(): n()");
        assert_eq!(names, ["n", "ROWS", "test_a"]);
    }

    #[test]
    fn a_missing_submodule_leaves_its_package_imported() {
        let (left, _) = salvaged("import p.new\nfrom p.new import f\n", "No module named 'p.new'");
        assert_eq!(left, "import p 0");
    }
}
