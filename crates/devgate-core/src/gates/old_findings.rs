//! Judges a linter, type checker or scanner that is red on the base by what it finds.

use std::collections::HashMap;

use devgate_model::check::{Check, Exit};
use devgate_model::finding::Rule;
use devgate_model::lint::Lint;

use crate::output::Checked;
use crate::verdict::Verdict;

/// How alike a line must stay, from 0 to 1, for its finding to be the old one.
const SAME_LINE: f64 = 0.6;

/// Whether a run's findings tell all that is wrong, so that a new one would show among them.
pub fn can_judge(check: &Check, checked: &Checked) -> bool {
    let ran_its_tests = checked.run.tests.as_ref().map_or(!check.is_test(), |tests| {
        tests.complete && tests.ran_any() && tests.failures().next().is_none()
    });
    // A build stops at its errors, and most tools at a file that they cannot parse.
    let stops_early = ["build", "compile"].iter().any(|word| check.name.contains(word))
        || checked.lints.iter().any(|lint| lint.message.to_lowercase().contains("syntax error"));
    ran_its_tests
        && !stops_early
        && checked.run.exit != Exit::TimedOut
        && !checked.chains_tools
        && checked.lints.iter().any(|lint| lint.line.is_some())
}

/// Both runs fail, and `can_judge` holds of the base's.
pub fn judge(check: &Check, base: &Checked, head: &Checked, verdict: &mut Verdict) {
    let command = &check.run;
    let (placed, unplaced): (Vec<_>, Vec<_>) =
        new_ones(&base.lints, &head.lints).into_iter().partition(|lint| lint.line.is_some());
    for lint in &placed {
        let message = format!("`{command}` has a new finding: {}", lint.message);
        let finding = verdict.block(Rule::CheckFailed, message);
        (finding.file, finding.line) = (Some(lint.file.clone()), lint.line);
    }
    if !placed.is_empty() {
        return;
    }
    if !can_judge(check, head) {
        verdict.block(Rule::CheckFailed, format!("`{command}` failed ({})", head.run.exit));
    } else if let Some(lint) = unplaced.first() {
        let message = format!("`{command}` fails on the base too, and says more of {}", lint.file);
        verdict.doubt(Rule::OldFailureHides, message);
    } else if head.run.exit != base.run.exit && head.lints.len() == base.lints.len() {
        let (now, before) = (head.run.exit, base.run.exit);
        let message = format!("`{command}` ends with {now} where the base had {before}");
        verdict.doubt(Rule::OldFailureHides, message);
    } else {
        let count = head.lints.iter().filter(|lint| lint.line.is_some()).count();
        let message = format!("`{command}` fails only by findings that the base has too ({count})");
        verdict.note(Rule::FailedBefore, message);
    }
}

/// Each old finding excuses one of head's: on the same line of code wherever that has moved, or on
/// a line of the same file that was only touched up.
fn new_ones<'a>(base: &[Lint], head: &'a [Lint]) -> Vec<&'a Lint> {
    let (mut old, mut new) = (Vec::from_iter(base), Vec::from_iter(head));
    let place = |lint: &Lint| (lint.file.clone(), lint.source.clone());
    cancel(&mut old, &mut new, place, |_, _| true);
    cancel(&mut old, &mut new, |lint| lint.source.clone(), |old, _| old.line.is_some());
    cancel(
        &mut old,
        &mut new,
        |lint| lint.file.clone(),
        |old, new| strsim::normalized_levenshtein(&old.source, &new.source) >= SAME_LINE,
    );
    new
}

/// Takes out the pairs that have the same wording and key, and that fit.
fn cancel<K: std::hash::Hash + Eq>(
    old: &mut Vec<&Lint>,
    new: &mut Vec<&Lint>,
    key: impl Fn(&Lint) -> K,
    fits: impl Fn(&Lint, &Lint) -> bool,
) {
    let mut groups: HashMap<_, Vec<&Lint>> = HashMap::new();
    for lint in old.drain(..) {
        groups.entry((wording(lint), key(lint))).or_default().push(lint);
    }
    new.retain(|lint| {
        let Some(group) = groups.get_mut(&(wording(lint), key(lint))) else { return true };
        group.iter().position(|old| fits(old, lint)).map(|at| group.swap_remove(at)).is_none()
    });
    old.extend(groups.into_values().flatten());
    old.sort_by_key(|lint| (&lint.file, lint.line));
}

/// Numbers in a message are lines and lengths, which shift. Those in a rule's code stay.
fn wording(lint: &Lint) -> Vec<String> {
    let words = lint.message.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| !word.chars().all(|c| c.is_ascii_digit())).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lints(text: &str) -> Vec<Lint> {
        let lint = |(line, entry): (usize, &str)| {
            let [file, message, source] = Vec::from_iter(entry.split('|'))[..] else { panic!() };
            Lint {
                file: file.into(),
                line: Some(line),
                message: message.into(),
                source: source.into(),
            }
        };
        text.split(';').enumerate().map(lint).collect()
    }

    #[test]
    fn which_findings_are_new() {
        let base = lints("a|S307 eval, see line 3|x = eval(text);a|E1 long|y = 1");
        let table = [
            ("moved down", "a|E1 long|y = 1;a|S307 eval, see line 9|x = eval(text)", 0),
            ("one mended", "a|E1 long|y = 1", 0),
            ("moved to another file", "b|S307 eval, see line 3|x = eval(text)", 0),
            ("touched up", "a|S307 eval, see line 3|x = eval(texts)", 0),
            ("a second of its kind", "a|E1 long|y = 1;a|E1 long|y = 1", 1),
            ("a copy in another file", "b|E1 long|y = 1;a|E1 long|y = 1", 1),
            ("one mended, one added", "a|S307 eval, see line 3|return eval(request.body)", 1),
            ("another rule", "a|E2 long|y = 1", 1),
        ];
        for (name, head, expected) in table {
            assert_eq!(new_ones(&base, &lints(head)).len(), expected, "{name}");
        }
    }
}
