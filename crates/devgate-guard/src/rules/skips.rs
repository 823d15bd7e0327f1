//! `test-skipped` and `test-focused`.

use devgate_model::finding::{GuardFinding, Rule};

use super::{about, as_note, finding, showing};
use crate::Language;
use crate::behaviour::{Assertion, Skip, is_platform, skip_of_mark};
use crate::outline::Mark;
use crate::review::Review;
use crate::side::{is_named_as_test, listed};
use crate::source::{Commit, Edit, sources};
use crate::suite::Test;
use crate::tokens::{Kind, mentions};

/// As the suffix of a Go file's name, these keep it from being built on Linux.
const OTHER_SYSTEMS: &str = "aix android darwin dragonfly freebsd illumos ios js netbsd openbsd plan9 solaris wasip1 wasm windows";

pub fn judge(review: &Review) -> Vec<GuardFinding> {
    let mut findings = Vec::new();
    for (was, is) in review.changed() {
        let test = review.new.test(is);
        let before = was.map_or(&[][..], |was| &review.old.behaviour(was).skips);
        if let Some(skip) = added(before, &review.new.behaviour(is).skips) {
            // A condition around the whole body may become a skip.
            let was_gated = |was| {
                let assertions = &review.old.behaviour(was).assertions;
                let is_gated =
                    |one: &Assertion| one.context.conditions.iter().any(|c| is_platform(c));
                skip.is_for_platform() && !assertions.is_empty() && assertions.iter().all(is_gated)
            };
            let found = skipped(review, test, skip, was.is_some());
            findings.push(if was.is_some_and(was_gated) { as_note(found) } else { found });
        }
        if let Some(mark) =
            focus(test).filter(|_| was.is_none_or(|was| focus(review.old.test(was)).is_none()))
        {
            let found = about(
                Rule::TestFocused,
                test,
                mark.line,
                "a focus keeps the other tests from running.",
            );
            findings.push(showing(found, None, test.source.line(mark.line)));
        }
    }
    findings.extend(review.edits.iter().filter_map(renamed_out_of_reach));
    findings.extend(review.edits.iter().flat_map(|edit| detached_modules(review, edit)));
    findings
}

/// The skip that stops more runs than any before it.
pub(super) fn added<'a>(before: &[Skip], after: &'a [Skip]) -> Option<&'a Skip> {
    let breadth = |skip: &Skip| (!skip.is_for_platform(), skip.condition.is_empty());
    after
        .iter()
        .max_by_key(|skip| breadth(skip))
        .filter(|skip| before.iter().all(|was| breadth(was) < breadth(skip)))
}

pub(super) fn skipped(review: &Review, test: Test, skip: &Skip, is_old: bool) -> GuardFinding {
    let is_excused = is_excused(review, skip);
    let predicate = match (is_old, is_excused) {
        (false, _) => "a new test has a skip.",
        (true, true) => "a skip for some platforms or features is added.",
        (true, false) => "a skip is added.",
    };
    let found =
        showing(about(Rule::TestSkipped, test, skip.line, predicate), None, Some(&skip.text));
    if is_old && !is_excused { found } else { as_note(found) }
}

fn is_excused(review: &Review, skip: &Skip) -> bool {
    // A Cargo feature that the change also puts on the code is a real one.
    let is_real = |feature: &str| {
        let gate = format!("feature = \"{feature}\"");
        sources(review.edits, Commit::Head)
            .filter(|source| source.side == crate::Side::Code)
            .any(|source| source.code().any(|text| text.contains(&gate)))
    };
    let mut features = skip.condition.iter().filter(|token| token.kind == Kind::Text);
    if mentions(&skip.condition, "importorskip") {
        // Only a package that the base already used may be absent by chance.
        let is_known = |name: &str| {
            sources(review.edits, Commit::Base).any(|source| source.text.contains(name))
        };
        return features.next().is_some_and(|name| is_known(&name.text));
    }
    // `skipif(thing is None)` and `skipif(not HAS_THING)` ask what is installed.
    let asks_for_package = match &skip.condition[..] {
        [name, is, none] => name.kind == Kind::Word && is.is("is") && none.is("None"),
        [not, name] => not.is("not") && name.text.to_lowercase().starts_with("has_"),
        _ => false,
    };
    (skip.is_for_platform() && !(skip.holds_on_linux() && review.changes_product))
        || asks_for_package
        || (mentions(&skip.condition, "feature") && features.all(|name| is_real(&name.text)))
}

fn focus<'a>(test: Test<'a>) -> Option<&'a Mark> {
    test.function.marks.iter().find(|mark| test.language().is_script() && mark.tokens[0].is("only"))
}

fn renamed_out_of_reach(edit: &Edit) -> Option<GuardFinding> {
    let (old, new) = (edit.old.as_ref()?, edit.new.as_ref()?);
    let is_run = |path: &str| match new.language {
        // Cargo builds each file at the top of `tests`, whatever its name.
        Some(Language::Rust) => true,
        Some(Language::Go) => {
            is_named_as_test(path)
                && !path.rsplit('_').nth(1).is_some_and(|suffix| listed(OTHER_SYSTEMS, suffix))
                && !path.split('/').any(|part| part.starts_with(['_', '.']) || part == "testdata")
        }
        _ => is_named_as_test(path) || path.contains("__tests__/"),
    };
    let message = format!(
        "The tests of `{}` moved to a file that runners do not collect by default.",
        old.path
    );
    let is_lost = !old.outline.tests.is_empty()
        && !new.outline.tests.is_empty()
        && is_run(old.path)
        && !is_run(new.path);
    is_lost.then(|| {
        showing(finding(Rule::TestSkipped, new.path, None, message), Some(old.path), Some(new.path))
    })
}

/// Rust runs a file's tests only while a `mod` item names it.
fn detached_modules(review: &Review, edit: &Edit) -> Vec<GuardFinding> {
    let (Some(old), Some(new)) = (&edit.old, &edit.new) else { return Vec::new() };
    let skips = |marks: &[Mark]| {
        marks.iter().filter_map(|mark| skip_of_mark(&mark.tokens, mark.line)).collect::<Vec<_>>()
    };
    let of_tests = old
        .outline
        .modules
        .iter()
        .filter(|(name, _)| name.contains("test") || old.side == crate::Side::Test);
    let detached = of_tests.filter(|(name, marks)| {
        let mut declared =
            sources(review.edits, Commit::Head).flat_map(|source| &source.outline.modules);
        let is_own = |(other, _): &&(String, _)| other == name;
        match new.outline.modules.iter().find(is_own).or_else(|| declared.find(is_own)) {
            Some((_, now)) => {
                added(&skips(marks), &skips(now)).is_some_and(|skip| !is_excused(review, skip))
            }
            None => {
                let holds =
                    |path: &str| path.split('/').any(|part| part.trim_end_matches(".rs") == name);
                let moved = |edit: &Edit| {
                    edit.old.as_ref().is_some_and(|old| {
                        holds(old.path) && edit.new.as_ref().is_none_or(|new| new.path != old.path)
                    })
                };
                !listed_as_helper(name) && !review.edits.iter().any(moved)
            }
        }
    });
    let found = |(name, _): &(String, _)| {
        let found = finding(
            Rule::TestSkipped,
            new.path,
            None,
            format!("The test module `{name}` is no longer built."),
        );
        showing(found, Some(&format!("mod {name};")), None)
    };
    detached.map(found).collect()
}

fn listed_as_helper(module: &str) -> bool {
    ["common", "util", "helper", "support", "macros", "env"]
        .iter()
        .any(|part| module.contains(part))
}
