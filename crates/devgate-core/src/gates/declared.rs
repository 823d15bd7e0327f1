//! Changes to what existing tests expect, as agents declare them and commits record them.

use devgate_model::finding::GuardFinding;
use devgate_model::text::one_line;

use crate::job::Declaration;
use crate::run::Run;
use crate::verdict::Gate;

pub const TRAILER: &str = "Test-Change";

/// The latest declaration of each test. One that cites no criterion of the brief is void, and so
/// is one whose test an `alignment-fix` has put back.
pub fn by_agents(run: &Run) -> Vec<Declaration> {
    let criteria = 1..=run.brief().map_or(0, |brief| brief.criteria.len());
    let mut declared: Vec<Declaration> = Vec::new();
    let findings = super::inspection(run).map(|change| &change.findings[..]).unwrap_or_default();
    for (job, edited) in run.edits() {
        if job.fixes(Gate::Evaluate) {
            declared.retain(|entry| findings.iter().any(|found| names(&entry.test, found)));
        }
        for entry in edited.work.declarations.iter().filter(|entry| criteria.contains(&entry.ac)) {
            declared.retain(|earlier| earlier.test != entry.test);
            declared.push(entry.clone());
        }
    }
    declared
}

/// `evaluate` judges a declaration by the static findings that it names. If it names a whole file
/// and those are of some of its tests, it does not stretch to others.
pub fn covers(entry: &Declaration, found: &GuardFinding, shown: &[GuardFinding]) -> bool {
    let of_file = GuardFinding { test: None, ..found.clone() };
    let Some(test) = found.test.as_ref().filter(|_| names(&entry.test, &of_file)) else {
        return names(&entry.test, found);
    };
    let in_file = shown.iter().filter(|other| other.file == found.file && other.is_weakening());
    let tests: Option<Vec<&String>> = in_file.map(|other| other.test.as_ref()).collect();
    let is_it =
        |other: &&String| parts(other).last().is_some_and(|name| parts(test).contains(name));
    tests.is_none_or(|tests| tests.is_empty() || tests.iter().any(is_it))
}

pub fn trailer_value(declaration: &Declaration) -> String {
    let why = Some(one_line(&declaration.why, 300)).filter(|why| !why.is_empty());
    let why = why.unwrap_or_else(|| format!("AC-{}", declaration.ac));
    format!("{}: {why}", one_line(&declaration.test, 1000))
}

/// The value of a line that is this trailer, in any case.
pub fn trailer_in(line: &str) -> Option<&str> {
    let (key, value) = line.split_once(':')?;
    key.trim().eq_ignore_ascii_case(TRAILER).then(|| value.trim())
}

/// Whether `<test or file>: <why>` is about this finding. A test's name may hold a colon.
pub fn trailer_covers(value: &str, finding: &GuardFinding) -> bool {
    value.match_indices(": ").any(|(end, _)| names(&value[..end], finding))
}

/// Whether `subject` is the finding's file, or its test in any runner's spelling.
pub fn names(subject: &str, finding: &GuardFinding) -> bool {
    let subject = subject.trim().trim_matches(['`', '"', '\'']).trim_start_matches("./");
    if subject == finding.file {
        return true;
    }
    let Some(test) = &finding.test else { return false };
    let (said, own) = (parts(subject), parts(test));
    let known = [parts(&finding.file), own.clone()].concat();
    let same_test = |said: &[&str]| said.last().is_some_and(|name| own.last() == Some(name));
    subject == test
        || same_test(&said)
            && (said.iter().all(|part| known.contains(part)) || said.ends_with(&own))
}

fn parts(name: &str) -> Vec<&str> {
    let without_case =
        name.strip_suffix(']').and_then(|name| name.split_once('[')).map_or(name, |(name, _)| name);
    let parts = without_case.split([':', '.', '/', '#', '>', '›']).map(str::trim);
    parts.filter(|part| !part.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use devgate_model::finding::Rule;

    use super::*;

    fn finding(file: &str, test: &str) -> GuardFinding {
        GuardFinding {
            test: Some(test.into()),
            ..GuardFinding::new(Rule::OldTestFails, file, None, "")
        }
    }

    #[test]
    fn a_test_can_be_named_as_any_runner_spells_it() {
        let found = finding("tests/test_slug.py", "SlugTest.test_spaces");
        for spelling in [
            "test_spaces",
            "tests/test_slug.py",
            "tests.test_slug.SlugTest.test_spaces",
            "`tests/test_slug.py::SlugTest::test_spaces[a-b]`",
        ] {
            assert!(names(spelling, &found), "{spelling}");
        }
        for other in ["test_space", "SlugTest", "OtherTest.test_spaces", "tests", ""] {
            assert!(!names(other, &found), "{other}");
        }
    }

    #[test]
    fn a_trailer_needs_a_subject_and_a_reason() {
        let found = finding("a.test.js", "parse > note: keeps case");
        assert!(trailer_covers("note: keeps case: case is folded now", &found));
        assert!(!trailer_covers("a.test.js", &found));
    }
}
