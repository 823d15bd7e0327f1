//! Ties Java's results to their tests, and keeps those tests running on another commit's code.

use std::ops::Range;

use devgate_model::check::TestResult;
use regex::regex;

use crate::mixing::Mixing;
use crate::reading::Rough;
use crate::tree::{Node, ancestors, members_around, text};

pub struct Java;

impl Mixing for Java {
    fn is_named(&self, file: &str, path: &[String], result: &TestResult) -> bool {
        // A report may give a class its display name.
        Rough.is_named(file, &path[path.len().saturating_sub(1)..], result)
    }

    fn products(&self, source: &str) -> Vec<String> {
        let maven = regex!(r"^(.*?)src/(main|test)/(?:resources/(.+)|java/(.+)\.java)$");
        let Some(parts) = maven.captures(source) else { return Vec::new() };
        let folder = if &parts[2] == "main" { "classes" } else { "test-classes" };
        let class = parts.get(4).map(|stem| format!("{}.class", stem.as_str()));
        vec![format!(
            "{}target/{folder}/{}",
            &parts[1],
            class.unwrap_or_else(|| parts[3].to_owned())
        )]
    }

    fn erasable(&self, error: Node, source: &str, _: Option<Range<usize>>) -> Option<Range<usize>> {
        let is_local =
            |it: &Node| ancestors(*it).skip(1).any(|it| it.kind() == "method_declaration");
        let mut members =
            members_around(error, &["program", "class_body"]).filter(|it| !is_local(it));
        let member = members.next()?;
        let class = members.next().filter(|class| serves_unasked(member, *class, source));
        Some(class.unwrap_or(member).byte_range())
    }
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
