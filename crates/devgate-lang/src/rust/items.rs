//! Moves the test items of a Rust file from one commit's version into the other's.

use std::collections::HashMap;
use std::ops::Range;

use regex::regex;
use tree_sitter::Node;

use crate::tokens::listed;
use crate::tree::{DEEPEST_SCOPE, all_children, edited, field_text, parse, text};

/// Bounds how deep `requires_test` calls itself.
const LONGEST_CONDITION: usize = 1000;

/// Code that only a test build sees, with its attributes.
pub struct TestItem {
    /// The inline modules around it.
    module: Vec<String>,
    pub range: Range<usize>,
    /// The name in `mod name;`.
    pub file_module: Option<String>,
}

/// A file's test items, and where each of its other inline modules closes.
#[derive(Default)]
pub struct Layout {
    pub items: Vec<TestItem>,
    ends: HashMap<Vec<String>, usize>,
    /// The file opens with `#![cfg(test)]`.
    pub is_all_test: bool,
}

impl Layout {
    pub fn of(source: &str) -> Self {
        let mut layout = Self::default();
        let tree = source.contains("test").then(|| parse(".rs", source));
        let Some(tree) = tree.flatten() else { return layout };
        layout.is_all_test = opens_as_test(tree.root_node(), source);
        let mut scopes = vec![(Vec::new(), tree.root_node())];
        while let Some((scope, list)) = scopes.pop() {
            for item in all_children(list).into_iter().filter(|item| !is_preamble(*item)) {
                let (name, body) =
                    (field_text(item, "name", source), item.child_by_field_name("body"));
                if is_test_item(item, source) {
                    let is_file_module = item.kind() == "mod_item" && body.is_none();
                    layout.items.push(TestItem {
                        module: scope.clone(),
                        range: with_attributes(item),
                        file_module: name.filter(|_| is_file_module).map(str::to_owned),
                    });
                } else if let (Some(body), "mod_item" | "impl_item") = (body, item.kind())
                    && scope.len() < DEEPEST_SCOPE
                {
                    let header = &source[item.start_byte()..body.start_byte()];
                    let inner = [scope.as_slice(), &[name.unwrap_or(header).to_owned()]].concat();
                    layout.ends.entry(inner.clone()).or_insert(body.end_byte().saturating_sub(1));
                    scopes.push((inner, body));
                }
            }
        }
        layout.items.sort_by_key(|item| item.range.start);
        layout
    }

    fn texts<'s>(&self, source: &'s str) -> Vec<&'s str> {
        self.items.iter().map(|item| &source[item.range.clone()]).collect()
    }
}

/// `code` with the test items of `tests` in place of its own.
pub fn graft(code: &str, tests: &str) -> String {
    // The word makes `Layout` parse a file that has no tests yet.
    let (own, other) = (Layout::of(&format!("{code}\n// test")), Layout::of(tests));
    if own.texts(code) == other.texts(tests) {
        return code.to_owned();
    }
    let mut edits: Vec<_> = own.items.iter().map(|i| (i.range.clone(), String::new())).collect();
    let mut spans = HashMap::new();
    for item in &own.items {
        spans.entry(&item.module).or_insert((item.range.end, 0)).1 = item.range.end;
    }
    for item in &other.items {
        let source = &tests[item.range.clone()];
        // In place of the module's first test item if there is one, since macros are found by order.
        let place = spans.get(&item.module);
        let place =
            place.map(|(first, last)| if source.contains("macro_use") { first } else { last });
        let at = place.or(own.ends.get(&item.module)).copied();
        if let Some(at) = at.or(item.module.is_empty().then_some(code.len())) {
            // Salvage leaves unused imports, which `deny(warnings)` would make fatal.
            edits.push((at..at, format!("\n#[allow(warnings, unused)]\n{source}\n")));
        }
    }
    edited(code, edits)
}

/// An item's range, from its first attribute or doc comment to its semicolon.
pub fn with_attributes(item: Node<'_>) -> Range<usize> {
    let start = preamble(item).last().unwrap_or(item).start_byte();
    let semicolon = item.next_sibling().filter(|next| next.kind() == "empty_statement");
    start..semicolon.unwrap_or(item).end_byte()
}

pub fn is_preamble(node: Node<'_>) -> bool {
    node.kind() == "attribute_item"
        || (node.kind().ends_with("comment") && node.child_by_field_name("inner").is_none())
}

pub fn preamble(item: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(item.prev_named_sibling(), Node::prev_named_sibling)
        .take_while(|node| is_preamble(*node))
}

fn is_test_item(item: Node<'_>, source: &str) -> bool {
    let is_marked = preamble(item)
        .any(|node| node.kind() == "attribute_item" && marks_test(text(node, source)));
    let is_test_macro = matches!(item.kind(), "expression_statement" | "macro_invocation")
        && regex!(r"^(\w+::)*(proptest|quickcheck)!").is_match(text(item, source));
    let body = item.child_by_field_name("body").filter(|_| item.kind() == "mod_item");
    is_marked || is_test_macro || body.is_some_and(|body| opens_as_test(body, source))
}

fn opens_as_test(list: Node<'_>, source: &str) -> bool {
    all_children(list)
        .into_iter()
        .any(|node| node.kind() == "inner_attribute_item" && marks_test(text(node, source)))
}

/// Whether an attribute makes its item a test, or builds it only for tests.
pub fn marks_test(attribute: &str) -> bool {
    let compact: String = attribute.split_whitespace().collect();
    let inner = compact.trim_start_matches(['#', '!', '[']).trim_end_matches(']');
    match arguments(inner, "cfg") {
        Some(predicate) => predicate.len() <= LONGEST_CONDITION && requires_test(predicate),
        None => {
            let name = inner
                .split('(')
                .next()
                .and_then(|path| path.rsplit("::").next())
                .unwrap_or_default();
            listed("test rstest test_case quickcheck proptest", name) || name.ends_with("_test")
        }
    }
}

fn requires_test(predicate: &str) -> bool {
    if let Some(list) = arguments(predicate, "all") {
        split_list(list).any(requires_test)
    } else if let Some(list) = arguments(predicate, "any") {
        !list.is_empty() && split_list(list).all(requires_test)
    } else {
        predicate == "test"
    }
}

fn arguments<'t>(call: &'t str, name: &str) -> Option<&'t str> {
    call.strip_prefix(name)?.strip_prefix('(')?.strip_suffix(')')
}

fn split_list(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    list.split_terminator(move |c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grafted(code: &str, tests: &str) -> String {
        let text = graft(code, tests).replace("#[allow(warnings, unused)]", "");
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_test_module_changes_hands_with_its_attributes() {
        let code = "fn f() { 1 }\n/// Old.\n#[cfg(test)]\nmod tests { fn old() {} }\nfn g() {}";
        let tests = "fn f() { 2 }\n#[cfg(all(unix, test))]\n// Why.\nmod tests { fn new() {} }";
        assert_eq!(
            grafted(code, tests),
            "fn f() { 1 } #[cfg(all(unix, test))] // Why. mod tests { fn new() {} } fn g() {}"
        );
    }

    #[test]
    fn items_land_in_their_own_module_or_nowhere() {
        let tests = "mod a { #[tokio::test] async fn t() {} } mod b { #[test] fn u() {} }
            impl S { #[cfg(test)] fn peek() {} }";
        assert_eq!(
            grafted("mod a { fn f() {} } impl S {}", tests),
            "mod a { fn f() {} #[tokio::test] async fn t() {} } impl S { #[cfg(test)] fn peek() {} }"
        );
    }

    #[test]
    fn code_that_ships_is_no_test_item() {
        let code = r#"#[cfg(not(test))] fn a() {} #[cfg(any(test, feature = "x"))] fn b() {}
            #[cfg(feature = "test")] fn c() {} #[cfg_attr(test, derive(Debug))] struct D;
            fn e() { #[cfg(test)] let x = 1; }"#;
        assert_eq!(graft(code, ""), code);
    }

    #[test]
    fn many_modules_each_get_their_test() {
        let n = 5_000;
        let file = |test: &str| -> String {
            (0..n).map(|at| format!("mod m{at} {{ #[test] fn {test}() {{}} }}\n")).collect()
        };
        assert_eq!(graft(&file("old"), &file("new")).matches("fn new").count(), n);
    }

    #[test]
    fn many_tests_in_one_module_are_found() {
        let n = 5_000;
        assert_eq!(Layout::of(&"/// Why.\n#[test]\nfn t() {}\n".repeat(n)).items.len(), n);
    }

    #[test]
    fn many_levels_of_nesting_are_taken_for_code() {
        let n = 5_000;
        let condition = format!("#[cfg({}test{})] fn a() {{}}", "all(".repeat(n), ")".repeat(n));
        let modules = format!("{} #[test] fn t() {{}} {}", "mod m {".repeat(n), "}".repeat(n));
        assert_eq!(Layout::of(&(condition + &modules)).items.len(), 0);
    }
}
