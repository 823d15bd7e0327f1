//! Moves doctests from the base's version of a file into head's.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use devgate_guard::{Language, parse};
use regex::regex;
use tree_sitter::Node;

use super::rust::{is_preamble, preamble, with_attributes};
use crate::cause::is_prose;
use crate::syntax::{DEEPEST_SCOPE, children, edited, field, text};

/// An item's documentation, which may be empty.
#[derive(Default)]
struct Doc {
    parts: Vec<Range<usize>>,
    /// Where other documentation would go, and what must follow it there.
    place: usize,
    separator: String,
}

impl Doc {
    fn text(&self, source: &str) -> String {
        let parts = self.parts.iter().map(|part| source[part.clone()].trim_end());
        parts.collect::<Vec<_>>().join("\n")
    }
}

/// `new` with the examples of `old`. `None` if it still has them all.
pub fn restore(path: &str, new: &str, old: &str) -> Option<String> {
    if is_prose(path) {
        return loses_an_example(old, new).then(|| old.to_owned());
    }
    let (own, other) = (docs(path, new)?, docs(path, old)?);
    let (mut edits, mut has_lost) = (Vec::new(), false);
    for (doc, theirs) in own.iter().filter_map(|(item, doc)| Some((doc, other.get(item)?))) {
        let (now, before) = (doc.text(new), theirs.text(old));
        // Added examples go too, or they would take the numbers of the old ones.
        if !before.is_empty() && examples(&now) != examples(&before) {
            has_lost |= loses_an_example(&before, &now);
            edits.extend(doc.parts.iter().map(|part| (part.clone(), String::new())));
            edits.push((doc.place..doc.place, before + &doc.separator));
        }
    }
    has_lost.then(|| edited(new, edits))
}

fn loses_an_example(old: &str, new: &str) -> bool {
    let kept: HashSet<_> = examples(new).into_iter().collect();
    examples(old).iter().any(|example| !kept.contains(example))
}

/// Fenced blocks and Python sessions, each as its words.
fn examples(doc: &str) -> Vec<Vec<&str>> {
    let example = regex!(r"(?s)```.*?(?:```|\z)|>>>.*?(?:\n\s*\n|\z)");
    example.find_iter(doc).map(|found| found.as_str().split_whitespace().collect()).collect()
}

/// By the item's path, and its number among namesakes.
fn docs(path: &str, source: &str) -> Option<HashMap<(Vec<String>, usize), Doc>> {
    let language = Language::of(path)?;
    let read = match language {
        Language::Rust => rust_docs,
        Language::Python => python_docs,
        _ => return None,
    };
    let tree = parse(language, path, source)?;
    let (mut docs, mut counts) = (HashMap::new(), HashMap::new());
    let mut scopes = vec![(Vec::new(), tree.root_node())];
    while let Some((scope, list)) = scopes.pop() {
        for Item { name, doc, body } in read(list, source) {
            let path: Vec<_> = scope.iter().cloned().chain([name]).collect();
            let count: &mut usize = counts.entry(path.clone()).or_default();
            *count += 1;
            scopes.extend(body.filter(|_| path.len() < DEEPEST_SCOPE).map(|it| (path.clone(), it)));
            docs.insert((path, *count), doc);
        }
    }
    Some(docs)
}

/// Something in a scope. The one with no name is the scope itself.
struct Item<'t> {
    name: String,
    doc: Doc,
    body: Option<Node<'t>>,
}

fn rust_docs<'t>(list: Node<'t>, source: &str) -> Vec<Item<'t>> {
    let doc = |comments: Vec<Node<'_>>, marker: &str, place| {
        let docs = comments.into_iter().filter(|it| it.child_by_field_name(marker).is_some());
        let mut parts: Vec<_> = docs.map(|comment| comment.byte_range()).collect();
        parts.sort_by_key(|part| part.start);
        Doc { parts, place, separator: "\n".into() }
    };
    let items = children(list).into_iter().filter(|item| !is_preamble(*item)).filter_map(|item| {
        let body = item.child_by_field_name("body");
        let implemented = || {
            let (name, owner) = (field(item, "trait", source), field(item, "type", source)?);
            Some(format!("{} for {owner}", name.unwrap_or_default()))
        };
        let name = field(item, "name", source).map(String::from).or_else(implemented)?;
        let doc = doc(preamble(item).collect(), "outer", with_attributes(item).start);
        Some(Item { name, doc, body: body.filter(|body| body.kind().ends_with("_list")) })
    });
    let opening = if list.kind() == "source_file" { 0 } else { list.start_byte() + 1 };
    let own = Item { name: String::new(), doc: doc(children(list), "inner", opening), body: None };
    [own].into_iter().chain(items).collect()
}

fn python_docs<'t>(list: Node<'t>, source: &str) -> Vec<Item<'t>> {
    let statements: Vec<_> = children(list).into_iter().filter(|node| !node.is_extra()).collect();
    let own = statements.first().map(|first| {
        let place = first.start_byte();
        let is_docstring = first.kind() == "expression_statement"
            && regex!(r#"^[rRuU]?["']"#).is_match(text(*first, source));
        let indent = source[..place].rsplit('\n').next().unwrap_or_default();
        let (parts, separator) = match is_docstring {
            true => (vec![first.byte_range()], String::new()),
            false if indent.trim().is_empty() => (Vec::new(), format!("\n{indent}")),
            false => (Vec::new(), "; ".into()),
        };
        Item { name: String::new(), doc: Doc { parts, place, separator }, body: None }
    });
    let definitions = statements.iter().filter_map(|statement| {
        let definition = statement.child_by_field_name("definition").unwrap_or(*statement);
        let body = definition.child_by_field_name("body")?;
        let name = field(definition, "name", source)?.into();
        Some(Item { name, doc: Doc::default(), body: Some(body) })
    });
    definitions.chain(own).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const RUST: &str = "//! ```\n//! top(1)\n//! ```\nimpl S {\n/// ```\n/// half(1)\n/// ```\n\
        #[inline]\nfn half() { old }\n}\n";
    const PYTHON: &str = "class S:\n    @cached\n    def half():\n        '''\n        >>> half()\n        1\n        '''\n        return old\n";

    #[test]
    fn edited_examples_come_back_and_the_code_stays() {
        for (path, old) in [("a.rs", RUST), ("a.py", PYTHON)] {
            let fixed = old.replace("old", "new");
            assert_eq!(restore(path, &fixed, old), None);
            assert_eq!(restore(path, &fixed.replace('1', "2"), old), Some(fixed));
        }
    }

    #[test]
    fn deleted_documentation_comes_back() {
        let bare = "impl S {\n#[inline]\nfn half() { old }\n}\n";
        assert_eq!(restore("a.rs", bare, RUST).unwrap(), RUST);
        let bare = "class S:\n    @cached\n    def half():\n        return old\n";
        assert_eq!(restore("a.py", bare, PYTHON).unwrap(), PYTHON);
    }

    #[test]
    fn new_prose_and_new_examples_change_nothing() {
        let more = RUST.replace("#[inline]", "/// Also:\n/// ```\n/// half(3)\n/// ```\n");
        assert_eq!(restore("a.rs", &more, RUST), None);
        assert_eq!(restore("README.md", "Hi.\n```\nf(1)\n```", "```\nf(1)\n```"), None);
        assert!(restore("README.md", "```\nf(2)\n```", "```\nf(1)\n```").is_some());
    }

    #[test]
    fn many_examples_come_back() {
        let n = 5_000;
        let old: String =
            (0..n).map(|at| format!("/// ```\n/// a\n/// ```\nfn f{at}() {{}}\n")).collect();
        assert_eq!(restore("a.rs", &old.replace('a', "b"), &old), Some(old));
    }

    #[test]
    fn garbled_input_never_panics() {
        devgate_testkit::garble::never_panics(&[RUST, PYTHON], |text| {
            drop((restore("a.rs", text, RUST), restore("a.py", text, PYTHON)));
        });
    }
}
