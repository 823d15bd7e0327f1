//! One missing name breaks a whole crate, package or file. Salvage erases what needs that name, so
//! that the tests beside it can run.

mod compiled;
pub mod javascript;
mod python;
mod script;

use std::collections::BTreeSet;
use std::ops::Range;

use devgate_guard::{Language, tests_in};
use devgate_model::check::TestResult;
use regex::regex;

use crate::cause;
use crate::identity::{is_result_of, may_hold};
use crate::syntax::words;
pub use compiled::{Diagnostic, diagnostics, erase};

/// What salvage has erased.
#[derive(Clone, Default)]
pub struct Losses {
    tests: Vec<LostTest>,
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
        let mut lost = self.tests.iter().filter(|lost| is_result_of(&lost.file, &lost.path, test));
        lost.find(|lost| test.path.ends_with(&lost.path)).map(|lost| lost.why.as_str())
    }

    /// As `reason`, for a test that has no result. It also takes a template or a macro that may
    /// have named the test.
    pub fn likely_reason(&self, test: &TestResult) -> Option<&str> {
        let generates = |call: &&LostTest| {
            may_hold(&call.file, test)
                && call.path.iter().any(|name| test.path.last() == Some(name))
        };
        let lost = self.tests.iter().find(|lost| is_result_of(&lost.file, &lost.path, test));
        lost.or_else(|| self.generators.iter().find(generates)).map(|lost| lost.why.as_str())
    }

    /// The erased name that a failure is about.
    pub fn name_in<'m>(&self, message: &'m str) -> Option<&'m str> {
        cause::variables(message).find(|name| self.names.contains(*name))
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
        for test in tests_in(file, before.as_bytes()) {
            let text = before.get(test.range.clone()).unwrap_or_default();
            let missing = words(text).find(|name| erased.contains(name));
            if missing.is_some() || after.get(test.range.clone()).is_none_or(|now| now != text) {
                let why =
                    missing.map_or_else(|| why(&test.range), |name| format!("needs `{name}`"));
                self.tests.push(LostTest { file: file.to_owned(), path: test.path, why });
            }
        }
        self.names.extend(names.iter().cloned());
    }
}

/// Takes what `errors` says is missing out of the imports and load-time code of a script.
pub fn unimport(file: &str, source: &mut String, errors: &str, losses: &mut Losses) {
    let before = source.clone();
    let names = match Language::of(file) {
        Some(Language::Python) => python::salvage(file, source, errors),
        Some(Language::JavaScript | Language::TypeScript) => {
            javascript::salvage(file, source, errors)
        }
        _ => return,
    };
    if *source != before {
        let why = names.first().map_or("does not load".into(), |name| format!("needs `{name}`"));
        losses.record(file, &before, source, &names, |_| why.clone());
    }
}
