//! Ties JavaScript's results to their tests, and keeps those tests running on another commit's code.

use std::ops::Range;

use devgate_model::check::TestResult;
use regex::regex;

use super::salvage;
use crate::mixing::Mixing;
use crate::mixing::titles::has_titles;
use crate::paths::{join, stem};
use crate::tree::{Node, members_around, with_comma};
use crate::words::mentions;

pub struct JavaScript;

impl Mixing for JavaScript {
    /// TypeScript is often compiled before its tests run.
    fn may_hold(&self, file: &str, result: &TestResult) -> bool {
        let is_typed = file.trim_end_matches('x').ends_with("ts");
        match &result.file {
            Some(origin) => is_typed && origin.ends_with("js") && stem(origin) == stem(file),
            None => mentions(&result.id, stem(file)),
        }
    }

    fn is_named(&self, _file: &str, path: &[String], result: &TestResult) -> bool {
        has_titles(path, result)
    }

    fn products(&self, source: &str) -> Vec<String> {
        let script = regex!(r"^((?:.*/)?)(?:src|lib|source)/(.+)\.([cm]?)[jt]sx?$");
        let Some(parts) = script.captures(source) else { return Vec::new() };
        let mut places = Vec::new();
        for folder in ["dist", "build", "lib", "out"] {
            for below in ["", "src", "lib", "cjs", "esm"] {
                places.push(join(
                    &parts[1],
                    &format!("{folder}/{below}/{}.{}js", &parts[2], &parts[3]),
                ));
            }
        }
        places
    }

    fn erasable(
        &self,
        error: Node,
        source: &str,
        test: Option<Range<usize>>,
    ) -> Option<Range<usize>> {
        let specifier = || members_around(error, &["named_imports"]).next().map(with_comma);
        let statement = || members_around(error, &["program"]).next().map(|it| it.byte_range());
        let piece = test.or_else(specifier).or_else(statement)?;
        (!regex!(r"^before(Each|All)?\(").is_match(&source[piece.clone()])).then_some(piece)
    }

    fn unimport(&self, file: &str, source: &mut String, errors: &str) -> Vec<String> {
        salvage::salvage(file, source, errors)
    }

    fn unchecked_imports(&self, file: &str, source: &str) -> Vec<String> {
        salvage::imported_names(file, source)
    }
}
