//! Ties a runner's results to the tests in the source.

use std::collections::{BTreeSet, HashMap};

use devgate_lang::Language;
use devgate_lang::mixing::Mixing;
use devgate_lang::mixing::titles::{is_template, names_in, title_matches};
use devgate_lang::paths::join;
use devgate_lang::reading::Rough;
use devgate_model::check::TestResult;
use regex::regex;

pub fn mixing(file: &str) -> &'static dyn Mixing {
    Language::of(file).map_or(&Rough, |language| language.mixing)
}

/// Whether `result` can have come from a test in `file`.
pub fn may_hold(file: &str, result: &TestResult) -> bool {
    let is_origin = |origin: &String| origin.ends_with(file) && join("", origin) == file;
    result.file.as_ref().is_some_and(is_origin) || mixing(file).may_hold(file, result)
}

/// Whether `result` is the test at `path` in `file`, or one of its cases.
pub fn is_result_of(file: &str, path: &[String], result: &TestResult) -> bool {
    !path.is_empty() && may_hold(file, result) && mixing(file).is_named(file, path, result)
}

/// A test's own name, unless it is a template. It is among the [`name_keys`] of each of its results.
pub fn plain_name(path: &[String]) -> Option<&str> {
    path.last().map(|name| name.trim()).filter(|name| !is_template(name))
}

pub fn name_keys(result: &TestResult) -> impl Iterator<Item = Option<&str>> {
    let names: BTreeSet<_> = result.path.iter().flat_map(|part| names_in(part)).collect();
    names.into_iter().map(Some).chain([None])
}

/// Results by the names that their tests may have, since a suite may hold thousands.
pub struct ByName<'a>(HashMap<Option<&'a str>, Vec<&'a TestResult>>);

impl<'a> ByName<'a> {
    pub fn of(results: impl IntoIterator<Item = &'a TestResult>) -> Self {
        let mut index: HashMap<_, Vec<_>> = HashMap::new();
        for result in results {
            name_keys(result).for_each(|name| index.entry(name).or_default().push(result));
        }
        Self(index)
    }

    /// The results that can be of a test at `path`.
    pub fn namesakes<'s>(&'s self, path: &'s [String]) -> &'s [&'a TestResult] {
        self.0.get(&plain_name(path)).map_or(&[], Vec::as_slice)
    }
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
