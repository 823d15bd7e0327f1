//! Moves doctests from the base's version of a file into head's.

use std::collections::{HashMap, HashSet};

use devgate_lang::mixing::{Doc, Documented};
use devgate_lang::paths::is_prose;
use devgate_lang::tree::{DEEPEST_SCOPE, edited, parse};
use regex::regex;

use crate::identity::mixing;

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

/// Fenced blocks and interactive sessions, each as its words.
fn examples(doc: &str) -> Vec<Vec<&str>> {
    let example = regex!(r"(?s)```.*?(?:```|\z)|>>>.*?(?:\n\s*\n|\z)");
    example.find_iter(doc).map(|found| found.as_str().split_whitespace().collect()).collect()
}

/// By the item's path, and its number among namesakes.
fn docs(path: &str, source: &str) -> Option<HashMap<(Vec<String>, usize), Doc>> {
    let (mixing, tree) = (mixing(path), parse(path, source)?);
    let (mut docs, mut counts) = (HashMap::new(), HashMap::new());
    let mut scopes = vec![(Vec::new(), tree.root_node())];
    while let Some((scope, list)) = scopes.pop() {
        for Documented { name, doc, body } in mixing.documented(list, source) {
            let path: Vec<_> = scope.iter().cloned().chain([name]).collect();
            let count: &mut usize = counts.entry(path.clone()).or_default();
            *count += 1;
            scopes.extend(body.filter(|_| path.len() < DEEPEST_SCOPE).map(|it| (path.clone(), it)));
            docs.insert((path, *count), doc);
        }
    }
    Some(docs)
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
