//! Settles the static findings by what the runs showed, and joins them with the dynamic ones.

use std::collections::HashSet;

use devgate_guard::{Fate, without_replay};
use devgate_model::check::Check;
use devgate_model::finding::{Effect, GuardFinding, Rule};
use regex::regex;

use super::Change;
use super::observation::Seen;
use super::replay::Replayed;
use crate::identity::is_result_of;
use crate::syntax::{mentions, words};

/// What the runs showed.
#[derive(Default)]
pub struct Evidence<'a> {
    pub replayed: Vec<Replayed<'a>>,
    pub dynamic: Vec<GuardFinding>,
    /// A check gave no test ids, so its tests were not replayed.
    pub has_blind_check: bool,
    /// Every new or edited test ran on head.
    pub new_tests_ran: bool,
    /// The checks that head passes with the base's settings.
    pub passed_as_before: Vec<&'a Check>,
}

/// The checks whose base version head must pass for a `check-neutered` finding to be a note.
pub fn checks_behind<'c>(finding: &GuardFinding, checks: &[&'c Check]) -> Vec<&'c Check> {
    let text = format!("{} {}", finding.message, finding.old.as_deref().unwrap_or_default());
    let is_about_tests =
        regex!(r"\b(tests?|pytest|jest|vitest|unittest|nextest|mocha)\b").is_match(&text);
    let is_relevant =
        |check: &&&Check| check.is_test() == is_about_tests || mentions(&text, &check.name);
    checks.iter().filter(is_relevant).copied().collect()
}

pub fn settle(change: Change<'_>, checks: &[&Check], evidence: &Evidence<'_>) -> Vec<GuardFinding> {
    // Two checks may run the same test.
    let mut seen = HashSet::new();
    let mut dynamic = evidence.dynamic.clone();
    dynamic.retain(|f| {
        seen.insert((f.rule, f.file.clone(), f.test.clone().unwrap_or_else(|| f.message.clone())))
    });
    let mut settled = Vec::new();
    for finding in &change.analysis.findings {
        let about: Vec<_> =
            evidence.replayed.iter().filter(|r| is_about(change, finding, r)).collect();
        let is_same = |other: &GuardFinding| match &other.test {
            Some(id) => {
                about.iter().any(|r| r.function.id == *id) || names_same_test(finding, other)
            }
            None => finding.test.is_none() && other.file == finding.file,
        };
        if let Some(merged) = merge_with_twin(finding, &mut dynamic, is_same) {
            settled.push(merged);
        } else if is_covered_by_failure(finding, &mut dynamic, is_same) {
            continue;
        } else if finding.awaits_replay() && finding.effect != Effect::Note {
            settled.push(after_replay(finding.clone(), &about, checks, evidence));
        } else {
            settled.push(finding.clone());
        }
    }
    settled.extend(dynamic);
    settled
}

/// Takes the dynamic finding that observed what `finding` read in the source, and joins the two.
fn merge_with_twin(
    finding: &GuardFinding,
    dynamic: &mut Vec<GuardFinding>,
    is_same: impl Fn(&GuardFinding) -> bool,
) -> Option<GuardFinding> {
    let twin_rule = if finding.rule == Rule::TestSkipped { Rule::TestNotRun } else { finding.rule };
    let twin = dynamic.remove(dynamic.iter().position(|d| d.rule == twin_rule && is_same(d))?);
    let message = match finding.rule {
        Rule::TestSkipped => twin.message,
        Rule::ExitHook | Rule::CheckNeutered => format!("{} {}", finding.message, twin.message),
        _ => finding.message.clone(),
    };
    Some(GuardFinding { effect: finding.effect.max(twin.effect), message, ..finding.clone() })
}

/// Gives the same test's `old-test-fails` the expectations of `finding`. Returns whether that
/// failure now says all that `finding` does.
fn is_covered_by_failure(
    finding: &GuardFinding,
    dynamic: &mut [GuardFinding],
    is_same: impl Fn(&GuardFinding) -> bool,
) -> bool {
    let failure =
        dynamic.iter_mut().find(|other| other.rule == Rule::OldTestFails && is_same(other));
    let Some(failure) = failure.filter(|_| finding.test.is_some()) else { return false };
    if failure.old.is_none() && failure.new.is_none() {
        (failure.old, failure.new) = (finding.old.clone(), finding.new.clone());
        failure.line = finding.line.filter(|_| finding.file == failure.file).or(failure.line);
    }
    matches!(finding.rule, Rule::ExpectedChanged | Rule::SnapshotChanged | Rule::ApiRemoved)
        || finding.replaces_an_input()
}

fn after_replay(
    mut finding: GuardFinding,
    about: &[&Replayed<'_>],
    checks: &[&Check],
    evidence: &Evidence<'_>,
) -> GuardFinding {
    let is_clean = |rule| evidence.dynamic.iter().all(|other| other.rule != rule);
    let is_decided = |seen: &Seen| !matches!(seen, Seen::Absent(_) | Seen::Unclear(_));
    let all_decided = evidence.replayed.iter().all(|replayed| is_decided(&replayed.seen));
    let lacks_a_name = |replayed: &Replayed<'_>| matches!(replayed.seen, Seen::Lacks(_));
    let all_ran = all_decided && !evidence.replayed.iter().any(lacks_a_name);
    let why = match finding.rule {
        Rule::CheckNeutered => {
            let behind = checks_behind(&finding, checks);
            let passes = behind.iter().all(|check| evidence.passed_as_before.contains(check));
            (passes && !behind.is_empty()).then_some("Head passes the base's version of the check")
        }
        Rule::RunnerNarrowed => (finding.is_filter
            && !evidence.has_blind_check
            && evidence.new_tests_ran
            && all_decided
            && is_clean(Rule::TestNotRun)
            && is_clean(Rule::OldTestFails))
        .then_some("It drops no test"),
        // The tests that a snapshot's old text fails are reported by name, if they all ran.
        _ if about.is_empty() && finding.rule == Rule::SnapshotChanged && !all_ran => None,
        // No test that passed on the base stands behind it, so there is nothing to replay.
        _ if about.is_empty() => {
            return without_replay(vec![finding.clone()]).pop().unwrap_or(finding);
        }
        _ if about.iter().all(|replayed| replayed.seen == Seen::Passed) => {
            Some("The old test passes on the new code")
        }
        _ if about
            .iter()
            .all(|replayed| matches!(replayed.seen, Seen::Passed | Seen::Lacks(_))) =>
        {
            keeps_its_values(&finding).then_some("The test follows a changed interface")
        }
        _ => about
            .iter()
            .all(|r| matches!(r.seen, Seen::Passed | Seen::Flaky))
            .then_some("The old test is flaky"),
    };
    if let Some(why) = why {
        finding.effect = Effect::Note;
        finding.message = format!("{} {why}.", finding.message);
    }
    finding
}

/// Whether the edit keeps the expected value and only adds or only drops inputs, as following a
/// new signature does.
fn keeps_its_values(finding: &GuardFinding) -> bool {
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

/// Whether a static finding, which names a test as head's source does, is about this old test.
fn is_about(change: Change<'_>, finding: &GuardFinding, replayed: &Replayed<'_>) -> bool {
    let Some(named) = &finding.test else { return false };
    let is_named = |file: &str, path: &[String]| file == finding.file && spells(named, path);
    let sources = change.analysis.base_tests.iter().filter(|old| match &old.fate {
        Fate::Paired { file, path, .. } if is_named(file, path) => true,
        _ => is_named(&old.file, &old.path),
    });
    let cases = &replayed.function.cases;
    let mut sources = sources.peekable();
    if sources.peek().is_none() {
        // A snapshot's entry, or a test that the guard knows only by name.
        return cases.iter().any(|case| spells(named, &case.path));
    }
    sources.any(|old| cases.iter().any(|case| is_result_of(&old.file, &old.path, case)))
}

fn names_same_test(finding: &GuardFinding, observed: &GuardFinding) -> bool {
    let (Some(named), Some(id)) = (&finding.test, &observed.test) else { return false };
    finding.file == observed.file && parts(id).ends_with(&parts(named))
}

fn spells(named: &str, path: &[String]) -> bool {
    !path.is_empty() && parts(named).ends_with(&parts(&path.join(" ")))
}

fn parts(name: &str) -> Vec<&str> {
    words(name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::file_finding;

    fn keeps(old: &str, new: &str) -> bool {
        let finding = file_finding(Rule::ExpectedChanged, Effect::Declare, "", String::new());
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
