//! How the name of a test in the source shows in a runner's results.

use devgate_model::check::TestResult;
use regex::regex;

pub fn is_template(title: &str) -> bool {
    title.contains(['%', '$']) || title.contains("#{")
}

/// Each name by which `shown`, a part of a result's path, may be written in the source. Runners put
/// a suite's name before it, and a case's values after it.
pub fn names_in(shown: &str) -> impl Iterator<Item = &str> {
    let plain = shown.split(" with data set ").next().unwrap_or(shown);
    let pieces = plain.split(['(', '[', '/']).chain([shown]).map(str::trim);
    pieces.flat_map(|piece| {
        piece.match_indices([' ', '.']).map(|(at, _)| &piece[at + 1..]).chain([piece])
    })
}

/// Whether the result bears this name, wherever its test is written.
pub fn has_name(name: &str, result: &TestResult) -> bool {
    let is_it = |shown: &String| shown == name || shown.split(['(', '[', '/']).any(|it| it == name);
    result.path.last().is_some_and(is_it)
}

/// Whether the titles of a test and its suites begin the path of `result`.
pub fn has_titles(path: &[String], result: &TestResult) -> bool {
    path.len() <= result.path.len()
        && path.iter().zip(&result.path).all(|(title, shown)| title_matches(title, shown))
}

/// Of two templates that match a result, the one that spells out more of it is the closer.
pub fn fixed_length(path: &[String]) -> usize {
    path.iter().flat_map(|title| fixed_parts(title)).map(str::len).sum()
}

fn fixed_parts(title: &str) -> impl Iterator<Item = &str> {
    regex!(r"%[a-zA-Z#$%]|[$#]\{[^}]*\}|\$[\w.#]+").split(title)
}

/// A title can be a template that the runner fills in.
pub fn title_matches<'s>(title: &str, shown: &'s str) -> bool {
    if title == shown || !is_template(title) {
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
    use super::*;

    #[test]
    fn a_template_matches_its_fixed_parts_in_order() {
        assert!(title_matches("%s plus ${b} is $sum", "1 plus 2 is 3"));
        assert!(title_matches("100% sure", "100% sure"));
        assert!(!title_matches("%s plus %s is %s", "1 is 2 plus 3"));
        assert!(!title_matches("ab%sbc", "abc"));
        assert!(!title_matches("100% sure", "100% surely"));
    }
}
