//! One missing name breaks a whole crate, package or file. Salvage erases what needs that name, so
//! that the tests beside it can run.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use devgate_lang::Language;
use devgate_lang::missing::{Kind, missing_names};
use devgate_lang::mixing::Diagnostic;
use devgate_lang::paths::Role;
use devgate_lang::syntax::{has_grammar, outline, tests_in};
use devgate_lang::tree::{blank, parse};
use devgate_lang::words::words;
use devgate_model::check::TestResult;
use devgate_model::text::one_line;
use regex::regex;

use crate::identity::{is_result_of, may_hold, name_keys, plain_name};

/// What salvage has erased.
#[derive(Clone, Default)]
pub struct Losses {
    /// By [`plain_name`].
    tests: HashMap<Option<String>, Vec<LostTest>>,
    /// Erased macro calls, each with its words as `path`: it may have generated a test of that name.
    generators: Vec<LostTest>,
    /// Names that an import or a statement no longer defines.
    names: BTreeSet<String>,
}

#[derive(Clone)]
struct LostTest {
    file: String,
    path: Vec<String>,
    why: String,
}

impl Losses {
    /// Why `test` could not be kept.
    pub fn reason(&self, test: &TestResult) -> Option<&str> {
        let is_exact =
            |lost: &&LostTest| test.path.ends_with(&lost.path) || !has_grammar(&lost.file);
        self.behind(test).find(is_exact).map(|lost| lost.why.as_str())
    }

    fn behind(&self, test: &TestResult) -> impl Iterator<Item = &LostTest> {
        let namesakes = name_keys(test).filter_map(|name| self.tests.get(&name.map(str::to_owned)));
        let found = namesakes.flatten().filter(|lost| is_result_of(&lost.file, &lost.path, test));
        found.collect::<Vec<_>>().into_iter()
    }

    /// As `reason`, for a test that has no result. It also takes a template or a macro that may
    /// have named the test.
    pub fn likely_reason(&self, test: &TestResult) -> Option<&str> {
        let generates = |call: &&LostTest| {
            may_hold(&call.file, test)
                && call.path.iter().any(|name| test.path.last() == Some(name))
        };
        let lost = self.behind(test).next();
        lost.or_else(|| self.generators.iter().find(generates)).map(|lost| lost.why.as_str())
    }

    /// The erased name that a failure is about.
    pub fn name_in<'m>(&self, message: &'m str) -> Option<&'m str> {
        let variables = missing_names(message).filter(|it| it.kind == Kind::Variable);
        variables.map(|it| it.name).find(|name| self.names.contains(*name))
    }

    fn record_macro(&mut self, file: &str, call: &str, why: &str) {
        // A name that is called is the subject, and may be another test's name as well.
        let names = regex!(r"(\w+)\s*(?:[,=]|:[^:]|\(\))")
            .captures_iter(call)
            .map(|name| name[1].to_owned());
        self.generators.push(LostTest {
            file: file.to_owned(),
            path: names.collect(),
            why: why.to_owned(),
        });
    }

    /// Records the tests that an edit erased, and those that use a name that it erased.
    fn record(
        &mut self,
        file: &str,
        before: &str,
        after: &str,
        names: &[String],
        why: impl Fn(&Range<usize>) -> String,
    ) {
        let erased: BTreeSet<_> = names.iter().map(String::as_str).collect();
        for test in tests_in(file, before) {
            let text = before.get(test.range.clone()).unwrap_or_default();
            let missing = words(text).find(|name| erased.contains(name));
            if missing.is_some() || after.get(test.range.clone()).is_none_or(|now| now != text) {
                let why =
                    missing.map_or_else(|| why(&test.range), |name| format!("needs `{name}`"));
                let namesakes =
                    self.tests.entry(plain_name(&test.path).map(str::to_owned)).or_default();
                namesakes.push(LostTest { file: file.to_owned(), path: test.path, why });
            }
        }
        self.names.extend(names.iter().cloned());
    }
}

/// Takes what `errors` says is missing out of the imports and load-time code of a script.
pub fn unimport(file: &str, source: &mut String, errors: &str, losses: &mut Losses) {
    let before = source.clone();
    let Some(language) = Language::of(file) else { return };
    let names = language.mixing.unimport(file, source, errors);
    if *source != before {
        let why = names.first().map_or("does not load".into(), |name| format!("needs `{name}`"));
        losses.record(file, &before, source, &names, |_| why.clone());
    }
}

/// Erases the import, test or helper around each of a compiler's errors. A file with an error in
/// its shipped code is left alone.
pub fn erase(
    file: &str,
    role: Role,
    source: &mut String,
    errors: &[&Diagnostic],
    losses: &mut Losses,
) {
    let Some(Language { mixing, .. }) = Language::of(file) else { return };
    let original = source.clone();
    let tree = parse(file, &original);
    let (root, outline) =
        (tree.as_ref().map(|it| it.root_node()), outline(file, &original, tree.as_ref()));
    let lines: Vec<_> =
        [0].into_iter().chain(original.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let mut places: Vec<_> =
        errors.iter().map(|error| (offset(&original, &lines, error), *error)).collect();
    if role != Role::Test
        && places.iter().any(|(at, _)| around(&outline.test_ranges, *at).is_none())
    {
        return;
    }
    places.extend(root.into_iter().flat_map(|root| mixing.unnamed_errors(root, &original, errors)));
    let tests: Vec<_> = outline.tests.into_iter().map(|test| test.range).collect();
    // Why each piece was erased, by its start.
    let mut reasons = BTreeMap::new();
    for (at, error) in places {
        let piece = match root.and_then(|root| root.descendant_for_byte_range(at, at + 1)) {
            Some(node) => mixing.erasable(node, &original, around(&tests, at)),
            None => around(&tests, at),
        };
        if let Some(piece) = piece.filter(|piece| !reasons.contains_key(&piece.start)) {
            let why = one_line(&error.message, 120);
            blank(source, piece.clone(), "");
            if regex!(r"^(#\[.*\]\s*)*[\w:]+!").is_match(&original[piece.clone()]) {
                losses.record_macro(file, &original[piece.clone()], &why);
            }
            reasons.insert(piece.start, why);
        }
    }
    losses.record(file, &original, source, &[], |test| {
        reasons.range(..test.end).next_back().map(|(_, why)| why.clone()).unwrap_or_default()
    });
    if let Some(root) = root {
        mixing.tidy(root, &original, source);
    }
}

/// The one of `ranges`, which are in order, that holds `at`.
fn around(ranges: &[Range<usize>], at: usize) -> Option<Range<usize>> {
    let started = ranges.partition_point(|range| range.start <= at);
    ranges[..started].last().filter(|range| range.contains(&at)).cloned()
}

/// The first byte of code at or after a position. `lines` are where the lines start.
fn offset(source: &str, lines: &[usize], error: &Diagnostic) -> usize {
    let start = lines.get(error.line.saturating_sub(1)).copied().unwrap_or(source.len());
    let line = source[start..].lines().next().unwrap_or_default();
    let mut rest = line.char_indices().skip(error.column.saturating_sub(1));
    let code = rest.find(|(_, c)| !c.is_whitespace()).map(|(at, _)| at);
    start + code.unwrap_or(line.len() - line.trim_start().len())
}

#[cfg(test)]
mod tests {
    use devgate_lang::mixing::diagnostics;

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
        erase("src/test/ATest.java", Role::Test, &mut source, &[&errors[0]], losses);
        let [lost] = &losses.tests[&Some("uses".into())][..] else { panic!("{source}") };
        assert_eq!((&*lost.path[2], &*lost.why), ("uses", "cannot find class Cart"));
    }

    #[test]
    fn setup_that_other_tests_rely_on_is_not_erased() {
        for (file, setup) in
            [("a_test.go", "func init() { f() }"), ("a.test.ts", "beforeEach(() => f());")]
        {
            let mut source = format!("\n{setup}\n");
            let errors = diagnostics(&format!("{file}:2:15: error TS1: no f"));
            erase(file, Role::Test, &mut source, &[&errors[0]], &mut Losses::default());
            assert_eq!(source.trim(), setup);
        }
    }

    #[test]
    fn an_error_outside_test_items_erases_nothing() {
        let mut source = "fn f() { g() }\n#[test]\nfn t() { g() }\n".to_owned();
        let errors = diagnostics("a.rs:1:10: error: no g\na.rs:3:10: error: no g\n");
        let losses = &mut Losses::default();
        erase("a.rs", Role::Code, &mut source, &[&errors[0], &errors[1]], losses);
        assert!(source.contains("fn t()"));
        erase("a.rs", Role::Code, &mut source, &[&errors[1]], losses);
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
        erase("a_test.go", Role::Test, &mut source, &errors.iter().collect::<Vec<_>>(), losses);
        assert_eq!((source.trim_end(), losses.tests.len()), ("package p", n));
    }
}
