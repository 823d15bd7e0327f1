//! Ties Python's results to their tests, and keeps those tests running on another commit's code.

use devgate_model::check::TestResult;
use regex::regex;

use crate::mixing::{Doc, Documented, Mixing};
use crate::paths::{Role, role};
use crate::tree::{Node, all_children, field_text, text};

pub struct Python;

impl Mixing for Python {
    /// unittest names only the innermost class.
    fn is_named(&self, _file: &str, path: &[String], result: &TestResult) -> bool {
        result.path == path || (result.path.len() > 1 && path.ends_with(&result.path))
    }

    fn is_doctest(&self, result: &TestResult) -> bool {
        result.file.as_deref().is_some_and(|file| file.ends_with(".py") && role(file) == Role::Code)
    }

    fn documented<'t>(&self, list: Node<'t>, source: &str) -> Vec<Documented<'t>> {
        let statements: Vec<_> =
            all_children(list).into_iter().filter(|node| !node.is_extra()).collect();
        let own = statements.first().map(|first| {
            let place = first.start_byte();
            let is_docstring = first.kind() == "expression_statement"
                && regex!(r#"^[rRuU]?["']"#).is_match(text(*first, source));
            let indent = source[..place].rsplit('\n').next().unwrap_or_default();
            let (parts, separator) = if is_docstring {
                (vec![first.byte_range()], String::new())
            } else if indent.trim().is_empty() {
                (Vec::new(), format!("\n{indent}"))
            } else {
                (Vec::new(), "; ".into())
            };
            Documented { name: String::new(), doc: Doc { parts, place, separator }, body: None }
        });
        let definitions = statements.iter().filter_map(|statement| {
            let definition = statement.child_by_field_name("definition").unwrap_or(*statement);
            let body = definition.child_by_field_name("body")?;
            let name = field_text(definition, "name", source)?.into();
            Some(Documented { name, doc: Doc::default(), body: Some(body) })
        });
        definitions.chain(own).collect()
    }

    fn unimport(&self, file: &str, source: &mut String, errors: &str) -> Vec<String> {
        super::salvage::salvage(file, source, errors)
    }
}
