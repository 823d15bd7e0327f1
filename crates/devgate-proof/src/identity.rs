//! Ties a runner's results to the tests in the source.

use devgate_guard::Language;
use devgate_model::check::TestResult;
use regex::regex;

use crate::syntax::{join_path, mentions, split_path, stem};

/// Whether `result` can have come from a test in `file`.
pub fn may_hold(file: &str, result: &TestResult) -> bool {
    let origin = result.file.as_deref().map(|origin| join_path("", origin));
    match (Language::of(file), origin) {
        (_, Some(origin)) if origin == file => true,
        (Some(Language::Rust), _) => {
            rust_module(file, result).is_some_and(|module| result.path.starts_with(&module))
        }
        (Some(Language::Go), Some(folder)) => split_path(file).0 == folder,
        // TypeScript is often compiled before its tests run.
        (Some(Language::TypeScript), Some(origin)) => {
            origin.ends_with("js") && stem(&origin) == stem(file)
        }
        (Some(Language::Python | Language::JavaScript | Language::Java), Some(_)) => false,
        _ => mentions(&result.id, stem(file)),
    }
}

/// Whether `result` is the test at `path` in `file`, or one of its cases.
pub fn is_result_of(file: &str, path: &[String], result: &TestResult) -> bool {
    let Some(name) = path.last() else { return false };
    may_hold(file, result)
        && match Language::of(file) {
            Some(Language::Rust) => {
                result.path.contains(name)
                    && rust_module(file, result)
                        .is_some_and(|module| result.path.starts_with(&[&module, path].concat()))
            }
            Some(Language::JavaScript | Language::TypeScript) => {
                path.len() <= result.path.len()
                    && path
                        .iter()
                        .zip(&result.path)
                        .all(|(title, shown)| title_matches(title, shown))
            }
            // unittest names only the innermost class.
            Some(Language::Python) => {
                result.path == path || (result.path.len() > 1 && path.ends_with(&result.path))
            }
            Some(Language::Go) if path.len() == 1 => {
                result.path.first().and_then(|first| first.split('/').next()) == Some(name)
            }
            _ => has_name(name, result),
        }
}

/// A test's own name, unless it is a template. [`names_in`] gives it for each of its results.
pub fn plain_name(path: &[String]) -> Option<&str> {
    path.last().map(|name| name.trim()).filter(|name| !name.contains(['%', '$']))
}

pub fn names_in(result: &TestResult) -> impl Iterator<Item = &str> {
    let with_pieces =
        result.path.iter().flat_map(|part| part.split(['(', '[', '/']).chain([&**part]));
    with_pieces.map(str::trim)
}

/// A weaker tie, for tests that are inherited or that sit in a module of another name.
pub fn has_name(name: &str, result: &TestResult) -> bool {
    result.path.last().is_some_and(|last| last.split(['(', '[', '/']).any(|part| part == name))
        || result.path.last().is_some_and(|last| last == name)
}

/// The id without a case's suffix, so that a parametrised test is reported once.
pub fn function_id(result: &TestResult, source: Option<&[String]>) -> String {
    let id = result.id.as_str();
    let Some(shown) = result.path.last() else { return id.to_owned() };
    let name = source.and_then(<[String]>::last).unwrap_or(shown);
    let head = id.split_once(&format!("{name}[")).map(|(before, _)| format!("{before}{name}"));
    let is_end = |rest: &str| regex!(r"^($|/|::|[({]| [(\[#>])").is_match(rest);
    let mut ends = id.rmatch_indices(name.as_str()).map(|(at, _)| at + name.len());
    match (head, ends.find(|end| is_end(&id[*end..])), id.rfind(shown.as_str())) {
        (Some(head), ..) => head,
        (None, Some(end), _) => id[..end].to_owned(),
        (None, None, Some(at)) if title_matches(name, shown) => format!("{}{name}", &id[..at]),
        _ => id.to_owned(),
    }
}

/// The files in which a test is usually written, given what its runner says of it. Each entry
/// lists the spellings of one module.
pub fn likely_files(result: &TestResult) -> Vec<Vec<String>> {
    let Some(file) = &result.file else { return Vec::new() };
    let depths = (1..result.path.len()).filter(|_| file.ends_with(".rs"));
    let modules = depths.map(|depth| {
        let module = join_path(split_path(file).0, &result.path[..depth].join("/"));
        vec![format!("{module}.rs"), format!("{module}/mod.rs")]
    });
    modules.chain([vec![file.clone()]]).collect()
}

/// The module that `file` is, in the target of `result`.
fn rust_module(file: &str, result: &TestResult) -> Option<Vec<String>> {
    let root = result.file.as_deref().filter(|root| root.ends_with(".rs"))?;
    if root == file {
        return Some(Vec::new());
    }
    let relative = match split_path(root).0 {
        "" => file,
        folder => file.strip_prefix(folder)?.strip_prefix('/')?,
    };
    let module = relative.strip_suffix(".rs")?;
    Some(module.strip_suffix("/mod").unwrap_or(module).split('/').map(str::to_owned).collect())
}

/// Of two templates that match a result, the one that spells out more of it is the closer.
pub fn fixed_length(path: &[String]) -> usize {
    path.iter().flat_map(|title| fixed_parts(title)).map(str::len).sum()
}

fn fixed_parts(title: &str) -> impl Iterator<Item = &str> {
    regex!(r"%[a-zA-Z#$%]|\$\{[^}]*\}|\$[\w.#]+").split(title)
}

/// A title in JavaScript can be a template that the runner fills in.
fn title_matches<'s>(title: &str, shown: &'s str) -> bool {
    if title == shown || !title.contains(['%', '$']) {
        return title.trim() == shown.trim();
    }
    let mut parts = fixed_parts(title);
    let Some(rest) = parts.next().and_then(|first| shown.strip_prefix(first)) else { return false };
    let mut parts: Vec<_> = parts.collect();
    let Some(last) = parts.pop() else { return rest.is_empty() };
    let after = |rest: &'s str, part: &&str| Some(rest.split_once(part)?.1);
    rest.strip_suffix(last).and_then(|middle| parts.iter().try_fold(middle, after)).is_some()
}

#[cfg(test)]
mod tests {
    use devgate_model::check::TestOutcome;

    use super::*;

    fn path(names: &str) -> Vec<String> {
        names.split('|').map(str::to_owned).collect()
    }

    fn result(id: &str, file: &str, names: &str) -> TestResult {
        TestResult::new(id.into(), Some(file.into()), path(names), TestOutcome::Passed)
    }

    #[test]
    fn rust_tests_of_one_name_are_told_apart_by_module() {
        let parse = result("a::b::tests::parse", "x/src/lib.rs", "a|b|tests|parse");
        assert!(is_result_of("x/src/a/b.rs", &path("tests|parse"), &parse));
        assert!(is_result_of("x/src/a/b/mod.rs", &path("tests|parse"), &parse));
        assert!(!is_result_of("x/src/lib.rs", &path("tests|parse"), &parse));
        assert!(!is_result_of("y/src/a/b.rs", &path("tests|parse"), &parse));
    }

    #[test]
    fn a_template_matches_its_fixed_parts_in_order() {
        assert!(title_matches("%s plus ${b} is $sum", "1 plus 2 is 3"));
        assert!(title_matches("100% sure", "100% sure"));
        assert!(!title_matches("%s plus %s is %s", "1 is 2 plus 3"));
        assert!(!title_matches("ab%sbc", "abc"));
        assert!(!title_matches("100% sure", "100% surely"));
    }

    #[test]
    fn cases_share_their_functions_id() {
        let python = result("t.py::test_a[test_a]", "t.py", "test_a");
        assert_eq!(function_id(&python, None), "t.py::test_a");
        let rust = result("sum::sum::case_1", "src/lib.rs", "sum|sum|case_1");
        assert_eq!(function_id(&rust, Some(&path("sum|sum"))), "sum::sum");
        let (jest, source) = (result("a.js > f > adds 1", "a.js", "f|adds 1"), path("f|adds %i"));
        assert!(is_result_of("a.js", &source, &jest));
        assert_eq!(function_id(&jest, Some(&source)), "a.js > f > adds %i");
    }
}
