//! Ties Go's results to their tests, and keeps those tests running on another commit's code.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use devgate_model::change::Side;
use devgate_model::check::TestResult;
use regex::regex;

use crate::mixing::titles::has_name;
use crate::mixing::{Diagnostic, Files, Mixing};
use crate::paths::{file_name, folder, join, stem};
use crate::tree::{Node, blank, children, descendants, field_text, members_around, text};
use crate::words::mentions;

pub struct Go;

impl Mixing for Go {
    /// A result names the folder of its package.
    fn may_hold(&self, file: &str, result: &TestResult) -> bool {
        match &result.file {
            Some(package) => folder(file) == join("", package),
            None => mentions(&result.id, stem(file)),
        }
    }

    fn is_named(&self, _file: &str, path: &[String], result: &TestResult) -> bool {
        match path {
            [name] => result.path.first().and_then(|first| first.split('/').next()) == Some(name),
            _ => path.last().is_some_and(|name| has_name(name, result)),
        }
    }

    fn likely_files(&self, result: &TestResult, files: &dyn Files) -> Vec<String> {
        package_files(result, files).filter(|file| file.ends_with("_test.go")).collect()
    }

    fn is_in_new_module(&self, result: &TestResult, files: &dyn Files) -> bool {
        let mut code =
            package_files(result, files).filter(|it| !it.ends_with("_test.go")).peekable();
        let had_code = |file: &String| file.ends_with(".go") && !file.ends_with("_test.go");
        code.peek().is_some()
            && code.all(|file| files.text(Side::Base, &file).is_none())
            && !files.removed().iter().any(|file| had_code(file) && self.may_hold(file, result))
    }

    fn erasable(&self, error: Node, source: &str, _: Option<Range<usize>>) -> Option<Range<usize>> {
        let mut around = members_around(error, &["source_file", "import_spec_list"]);
        let declaration = around.find(|it| it.kind() != "package_clause")?;
        let is_setup = matches!(field_text(declaration, "name", source), Some("init" | "TestMain"));
        (!is_setup).then(|| declaration.byte_range())
    }

    /// Go stops after ten errors, so every use of an undefined name is taken at once.
    fn unnamed_errors<'e>(
        &self,
        root: Node<'_>,
        source: &str,
        errors: &[&'e Diagnostic],
    ) -> Vec<(usize, &'e Diagnostic)> {
        let named = |error: &&'e Diagnostic| {
            Some((error.message.strip_prefix("undefined: ")?.trim(), *error))
        };
        let names: HashMap<_, _> = errors.iter().filter_map(named).collect();
        let call = |node: Node| {
            Some((node.start_byte(), *names.get(field_text(node, "function", source)?)?))
        };
        descendants(root).into_iter().filter_map(call).collect()
    }

    /// An import that only erased code used would be Go's next error.
    fn tidy(&self, root: Node<'_>, original: &str, source: &mut String) {
        let imports = children(root).into_iter().filter(|n| n.kind() == "import_declaration");
        let imports: Vec<_> = imports.collect();
        let body = imports.last().map_or(0, Node::end_byte);
        let [before, after] = [original, source].map(|text| -> HashSet<String> {
            regex!(r"\w+\.").find_iter(&text[body..]).map(|found| found.as_str().into()).collect()
        });
        for declaration in imports {
            let specs = descendants(declaration).into_iter().filter(|n| n.kind() == "import_spec");
            for spec in specs {
                let path = file_name(text(spec, original)).trim_matches('"');
                let usage = format!("{}.", field_text(spec, "name", original).unwrap_or(path));
                if before.contains(&usage) && !after.contains(&usage) {
                    let alone = spec.parent() == Some(declaration);
                    blank(source, if alone { declaration } else { spec }.byte_range(), "");
                }
            }
        }
    }
}

fn package_files(result: &TestResult, files: &dyn Files) -> impl Iterator<Item = String> {
    let all = result.file.iter().flat_map(|package| files.list(package));
    all.filter(|file| file.ends_with(".go"))
}
