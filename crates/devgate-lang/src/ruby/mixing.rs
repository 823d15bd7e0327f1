//! Ties Ruby's results to their tests, and keeps those tests running on another commit's code.

use devgate_model::check::TestResult;

use super::reading::SUITES;
use crate::missing::{Kind, missing_names};
use crate::mixing::Mixing;
use crate::mixing::script::{Cut, Script};
use crate::mixing::titles::{is_template, title_matches};
use crate::tokens::listed;
use crate::tree::{Node, ancestors, children, field_text, members_around};
use crate::words::words;

const SCRIPT: Script = Script { statement_at_load, defined_by, filler: ";" };

pub struct Ruby;

impl Mixing for Ruby {
    /// Runners spell a constant in full, and join a suite's arguments in their own ways.
    fn is_named(&self, _file: &str, path: &[String], result: &TestResult) -> bool {
        let (Some((name, suites)), Some((shown, around))) =
            (path.split_last(), result.path.split_last())
        else {
            return false;
        };
        let around = around.join("::");
        title_matches(name, shown) && suites.iter().all(|it| is_template(it) || around.contains(it))
    }

    fn unimport(&self, file: &str, source: &mut String, errors: &str) -> Vec<String> {
        let missing: Vec<_> = missing_names(errors).filter(|it| it.kind == Kind::Module).collect();
        SCRIPT.salvage(file, source, errors, |root, source| {
            let failed = children(root).into_iter().filter(|statement| {
                let method = field_text(*statement, "method", source).unwrap_or_default();
                let path = field_text(*statement, "arguments", source).unwrap_or_default();
                method.starts_with("require")
                    && missing.iter().any(|it| words(path).last() == Some(it.name))
            });
            failed
                .map(|it| Cut { range: it.byte_range(), filler: String::new(), names: Vec::new() })
                .collect()
        })
    }
}

/// A suite's block runs while the file loads; that of an example or a hook does not.
fn statement_at_load<'t>(name: Node<'t>, source: &str) -> Option<Node<'t>> {
    let runs_later = |node: Node| match node.kind() {
        "method" | "singleton_method" => true,
        "block" | "do_block" => {
            let method = node.parent().and_then(|call| field_text(call, "method", source));
            !method.is_some_and(|it| listed(SUITES, it) || it.starts_with("each"))
        }
        _ => false,
    };
    let statement = members_around(name, &["program", "body_statement", "block_body"]).next();
    statement.filter(|_| !ancestors(name).any(runs_later))
}

fn defined_by(statement: Node<'_>, source: &str) -> Vec<String> {
    field_text(statement, "left", source).into_iter().flat_map(words).map(Into::into).collect()
}
