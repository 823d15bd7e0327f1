//! Salvage of a Python test file that does not import.

use std::collections::BTreeSet;

use regex::regex;
use tree_sitter::Node;

use crate::mixing::script::{Cut, Script};
use crate::tree::{ancestors, children, descendants, field_text, text, with_comma};
use crate::words::words;

const SCRIPT: Script = Script {
    statement_at_load: |node, _| statement_around(node).filter(|_| runs_at_load(node)),
    defined_by,
    filler: "0",
};

/// Returns the names that the file has lost.
pub fn salvage(file: &str, source: &mut String, errors: &str) -> Vec<String> {
    let missing = Missing::read(errors);
    SCRIPT.salvage(file, source, errors, |root, source| failed_imports(root, source, &missing))
}

/// What a run's errors say could not be imported.
struct Missing<'e> {
    modules: BTreeSet<&'e str>,
    /// Each with the module that lacks it.
    names: BTreeSet<[&'e str; 2]>,
}

impl<'e> Missing<'e> {
    fn read(errors: &'e str) -> Self {
        let modules = regex!(r"No module named '([\w.]+)'").captures_iter(errors);
        let names = regex!(r"cannot import name '(\w+)' from '([\w.]+)'").captures_iter(errors);
        Self {
            modules: modules.map(|found| found.extract::<1>().1[0]).collect(),
            names: names.map(|found| found.extract().1).collect(),
        }
    }

    fn has_module(&self, module: &str) -> bool {
        let is_it = |missing: &&str| {
            is_module(module, missing) || module.starts_with(&format!("{missing}."))
        };
        self.modules.iter().any(is_it)
    }

    fn has_name(&self, module: &str, name: &str) -> bool {
        let is_own_package = module.chars().all(|c| c == '.');
        self.names
            .iter()
            .any(|[missing, from]| *missing == name && (is_own_package || is_module(module, from)))
    }
}

fn failed_imports(root: Node<'_>, source: &str, missing: &Missing<'_>) -> Vec<Cut> {
    let is_import =
        |node: &Node| matches!(node.kind(), "import_statement" | "import_from_statement");
    let imports = descendants(root).into_iter().filter(is_import);
    let cuts = imports.filter(|import| runs_at_load(*import)).filter_map(|import| {
        let from = field_text(import, "module_name", source);
        let items: Vec<_> = import.children_by_field_name("name", &mut import.walk()).collect();
        let imported =
            |item: &Node| field_text(*item, "name", source).unwrap_or(text(*item, source));
        let bound = |item: &Node| field_text(*item, "alias", source).unwrap_or(text(*item, source));
        let whole = |names| Cut { range: import.byte_range(), filler: "0".into(), names };
        if from.is_some_and(|module| missing.has_module(module)) {
            return Some(whole(items.iter().map(|item| bound(item).to_owned()).collect()));
        }
        let item = items.iter().find(|item| match from {
            Some(module) => missing.has_name(module, imported(item)),
            None => missing.has_module(imported(item)),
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
    });
    cuts.collect()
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
    let target = || field_text(*children(statement).first()?, "left", source);
    let names = field_text(definition, "name", source).or_else(target).unwrap_or_default();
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

    #[test]
    fn many_statements_need_the_name() {
        let n = 2_000;
        let rows: String = (0..n).map(|at| format!("v{} = v{at}\n", at + 1)).collect();
        let (_, names) = salvaged(&format!("from m import v0\n{rows}"), "No module named 'm'");
        assert_eq!(names.len(), n + 1);
    }
}
