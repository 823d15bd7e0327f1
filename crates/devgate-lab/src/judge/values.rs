//! Tells an edit that follows a new signature from one that changes what is expected.

use devgate_lang::words::mentions;
use devgate_model::finding::GuardFinding;
use regex::regex;

/// Whether the edit keeps the expected value and only adds or only drops inputs, as following a
/// new signature does.
pub fn keeps_its_values(finding: &GuardFinding) -> bool {
    let is_whole = |text: &&String| !text.contains('…');
    let (Some(old), Some(new)) =
        (finding.old.as_ref().filter(is_whole), finding.new.as_ref().filter(is_whole))
    else {
        return false;
    };
    let [(old_inputs, old_value), (new_inputs, new_value)] = [old, new].map(|claim| {
        let (inputs, value) = claim.rsplit_once(" equals ").unwrap_or((claim, ""));
        (literals(inputs), literals(value))
    });
    let is_within = |part: &[&str], whole: &[&str]| {
        let mut rest = whole.iter();
        part.iter().all(|literal| rest.any(|other| other == literal))
    };
    old_value == new_value
        && mentions(old, "not") == mentions(new, "not")
        && (is_within(&old_inputs, &new_inputs) || is_within(&new_inputs, &old_inputs))
}

/// Strings, numbers, truth values, constants and variants.
fn literals(text: &str) -> Vec<&str> {
    let literal = regex!(
        r#"(?x) "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*' | `[^`]*` | -?\b\d[\w.]*
        | \b(?:[Tt]rue|[Ff]alse|None|nil|null|[A-Z][A-Z_\d]+)\b | (?:::|\.)[A-Z]\w*(?:$|[^(\w])"#
    );
    literal.find_iter(text).map(|found| found.as_str()).collect()
}

#[cfg(test)]
mod tests {
    use devgate_model::finding::Rule;

    use super::*;

    fn keeps(old: &str, new: &str) -> bool {
        let finding = GuardFinding::new(Rule::ExpectedChanged, "", None, "");
        keeps_its_values(&GuardFinding { old: Some(old.into()), new: Some(new.into()), ..finding })
    }

    #[test]
    fn a_new_argument_is_not_a_new_expectation() {
        assert!(keeps("cut('ab') equals 2", "cut('ab', True) equals 2"));
        assert!(keeps("len(x) equals 2", "len(x).unwrap() equals Some(2)"));
        assert!(!keeps("f(1) equals [1, 2]", "f(1, 0) equals [1]"));
        assert!(!keeps("cut('ab') equals 2", "cut('ab', True) equals 3"));
        assert!(!keeps("f(1) equals 2", "g(1) equals -2"));
        assert!(!keeps("f(1) equals Kind::Big", "f(1, 0) equals Kind::Small"));
    }
}
