//! Salvage from a compiler's positions: Rust, Go, Java and TypeScript.

use std::collections::{BTreeMap, HashMap, HashSet};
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
        r"(?x)^(?:\[ERROR\]\ |vet:\ )?\s?(?<file>(?:/[^:]+|[^\s:]+)\.(?:rs|go|java|[cm]?tsx?))
        (?: :(?<line>\d+):(?<column>\d+)(?::\ |\ -\ error\ ) | :\[(?<l2>\d+),(?<c2>\d+)\]\ 
          | \((?<l3>\d+),(?<c3>\d+)\):\ error\  | :(?<l4>\d+):\ error:\ )(?<message>.*)"
    );
    let mut found: Vec<Diagnostic> = Vec::new();
    for line in output.lines().filter(|line| !line.contains(": warning")) {
        // javac names the symbol some lines later.
        if let Some(error) = found.last_mut().filter(|error| error.message == "cannot find symbol")
            && let Some(parts) = regex!(r"^(?:\[ERROR\])?\s+symbol:\s+(.*)").captures(line)
        {
            error.message = format!("cannot find {}", &parts[1]);
        }
        // Jest indents what ts-jest reports. Go indents what tests print.
        let line = if line.contains(" - error TS") { line.trim_start() } else { line };
        let Some(parts) = one_liner.captures(line) else { continue };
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
    let layout = if language == Language::Rust { Layout::of(&original) } else { Layout::default() };
    let lines: Vec<_> =
        [0].into_iter().chain(original.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let mut places: Vec<_> =
        errors.iter().map(|error| (offset(&original, &lines, error), *error)).collect();
    if side != Side::Test && !places.iter().all(|(at, _)| layout.is_test_code(*at)) {
        return;
    }
    if language == Language::Go {
        places.extend(other_uses(root, &original, errors));
    }
    let tests: HashSet<_> =
        tests_in(file, original.as_bytes()).into_iter().map(|test| test.range).collect();
    // Why each piece was erased, by its start.
    let mut reasons = BTreeMap::new();
    for (at, error) in places {
        let node = root.descendant_for_byte_range(at, at + 1);
        let range = node.and_then(|node| unit(language, node, &original, &tests));
        let range = range.filter(|range| !is_setup(&original[range.clone()]));
        if let Some(range) = range.filter(|range| !reasons.contains_key(&range.start)) {
            let why = one_line(&error.message, 120);
            blank(source, range.clone(), "");
            if regex!(r"^(#\[.*\]\s*)*[\w:]+!").is_match(&original[range.clone()]) {
                losses.record_macro(file, &original[range.clone()], &why);
            }
            reasons.insert(range.start, why);
        }
    }
    losses.record(file, &original, source, &[], |test| {
        reasons.range(..test.end).next_back().map(|(_, why)| why.clone()).unwrap_or_default()
    });
    if language == Language::Go {
        drop_unused_imports(root, &original, source);
    }
}

/// The first byte of code at or after a position. `lines` are where the lines start.
fn offset(source: &str, lines: &[usize], error: &Diagnostic) -> usize {
    let start = lines.get(error.line.saturating_sub(1)).copied().unwrap_or(source.len());
    let line = source[start..].lines().next().unwrap_or_default();
    let mut rest = line.char_indices().skip(error.column.saturating_sub(1));
    let code = rest.find(|(_, c)| !c.is_whitespace()).map(|(at, _)| at);
    start + code.unwrap_or(line.len() - line.trim_start().len())
}

/// The smallest piece around `node` that the file can do without.
fn unit(
    language: Language,
    node: Node<'_>,
    source: &str,
    tests: &HashSet<Range<usize>>,
) -> Option<Range<usize>> {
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
            let mut members = inside(&["program", "class_body"]).filter(|n| !is_local(n));
            let member = members.next()?;
            let class = members.next().filter(|class| serves_unasked(member, *class, source));
            Some(class.unwrap_or(member).byte_range())
        }
        _ => {
            let test = ancestors(node).map(|n| n.byte_range()).find(|range| tests.contains(range));
            let specifier = || inside(&["named_imports"]).next().map(with_comma);
            let statement = || inside(&["program"]).next().map(|n| n.byte_range());
            test.or_else(specifier).or_else(statement)
        }
    }
}

/// Without it, the tests around it would fail for no fault of the code.
fn is_setup(code: &str) -> bool {
    regex!(r"^(func (init|TestMain)|before(Each|All)?)\(").is_match(code)
}

/// Whether tests depend on a member of a Java class without calling it. They would compile without
/// it, and then fail for no fault of the code.
fn serves_unasked(member: Node<'_>, class: Node<'_>, source: &str) -> bool {
    let body = member.child_by_field_name("body").map_or(member.end_byte(), |it| it.start_byte());
    let header = &source[member.start_byte()..body];
    let is_hook = regex!(
        r"@(\w+\.)*((Before|After)\w*|(Class)?Rule|RegisterExtension|Parameters|DataProvider)\b|\bsetUp\("
    );
    let provides_cases = || {
        regex!(r"\bstatic\b.*(Stream|List|Collection|Itera\w+|\[\])").is_match(header)
            && text(class, source).contains("MethodSource")
    };
    matches!(member.kind(), "constructor_declaration" | "block" | "static_initializer")
        || is_hook.is_match(header)
        || provides_cases()
}

/// Go stops after ten errors, so every use of an undefined name is taken at once.
fn other_uses<'e>(
    root: Node<'_>,
    source: &str,
    errors: &[&'e Diagnostic],
) -> Vec<(usize, &'e Diagnostic)> {
    let named =
        |error: &&'e Diagnostic| Some((error.message.strip_prefix("undefined: ")?.trim(), *error));
    let names: HashMap<_, _> = errors.iter().filter_map(named).collect();
    let call =
        |node: Node| Some((node.start_byte(), *names.get(field(node, "function", source)?)?));
    descendants(root).into_iter().filter_map(call).collect()
}

/// An import that only erased code used would be Go's next error.
fn drop_unused_imports(root: Node<'_>, original: &str, source: &mut String) {
    let imports = children(root).into_iter().filter(|n| n.kind() == "import_declaration");
    let imports: Vec<_> = imports.collect();
    let body = imports.last().map_or(0, Node::end_byte);
    let [before, after] = [original, source].map(|text| -> HashSet<String> {
        regex!(r"\w+\.").find_iter(&text[body..]).map(|found| found.as_str().into()).collect()
    });
    for declaration in imports {
        let specs = descendants(declaration).into_iter().filter(|n| n.kind() == "import_spec");
        for spec in specs {
            let path = split_path(text(spec, original).trim_end_matches('"')).1.trim_matches('"');
            let usage = format!("{}.", field(spec, "name", original).unwrap_or(path));
            if before.contains(&usage) && !after.contains(&usage) {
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
            [ERROR] /my r/ATest.java:[3,8] cannot find symbol\nBTest.java:4: error: no\n\
            a.test.ts(5,1): error TS2305: no\n    b.test.ts:6:2 - error TS2554: no\n";
        let lines: Vec<_> = diagnostics(output).into_iter().map(|error| error.line).collect();
        assert_eq!(lines, [7, 3, 4, 5, 6]);
    }

    #[test]
    fn a_java_class_goes_with_the_setup_that_its_tests_rely_on() {
        let mut source = "class ATest {\n@Test void kept() {}\n@Nested class B {\n\
            @BeforeEach void make() { cart = new Cart(5); }\n@Test void uses() { cart.sum(); }\n}\n}\n"
            .to_owned();
        let errors =
            diagnostics("ATest.java:4: error: cannot find symbol\n  ^\n  symbol: class Cart");
        let losses = &mut Losses::default();
        erase("ATest.java", Side::Test, &mut source, &[&errors[0]], losses);
        let [lost] = &losses.tests[..] else { panic!("{source}") };
        assert_eq!((&*lost.path[2], &*lost.why), ("uses", "cannot find class Cart"));
    }

    #[test]
    fn setup_that_other_tests_rely_on_is_not_erased() {
        for (file, setup) in
            [("a_test.go", "func init() { f() }"), ("a.ts", "beforeEach(() => f());")]
        {
            let mut source = format!("\n{setup}\n");
            let errors = diagnostics(&format!("{file}:2:15: error: no f"));
            erase(file, Side::Test, &mut source, &[&errors[0]], &mut Losses::default());
            assert_eq!(source.trim(), setup);
        }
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

    #[test]
    fn many_errors_erase_their_tests() {
        let n = 2_000;
        let tests: String =
            (0..n).map(|at| format!("func Test{at}(t *testing.T) {{ F() }}\n")).collect();
        let mut source = format!("package p\n{tests}");
        let output: String =
            (0..n).map(|at| format!("a_test.go:{}:31: undefined: F\n", at + 2)).collect();
        let (errors, losses) = (diagnostics(&output), &mut Losses::default());
        erase("a_test.go", Side::Test, &mut source, &errors.iter().collect::<Vec<_>>(), losses);
        assert_eq!((source.trim_end(), losses.tests.len()), ("package p", n));
    }
}
