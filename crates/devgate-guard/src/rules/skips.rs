//! `test-skipped` and `test-focused`.

use devgate_lang::paths::{Role, stem};
use devgate_model::change::Side;
use devgate_model::finding::{GuardFinding, Mitigation, Rule};

use super::{about, showing};
use crate::behaviour::{Assertion, Skip, is_platform, skip_of_mark};
use crate::review::Review;
use crate::source::{Edit, sources};
use crate::suite::Test;
use devgate_lang::outline::Mark;
use devgate_lang::tokens::{Kind, mentions};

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
            findings.push(found.mitigated_if(was.is_some_and(was_gated), Mitigation::AsTold));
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
    found.mitigated_if(!is_old || is_excused, Mitigation::AsTold)
}

fn is_excused(review: &Review, skip: &Skip) -> bool {
    // A feature that the change also puts on the code is a real one.
    let is_real = |feature: &str| {
        let gate = format!("feature = \"{feature}\"");
        sources(review.edits, Side::Head)
            .filter(|source| source.role == Role::Code)
            .any(|source| source.code().any(|text| text.contains(&gate)))
    };
    let mut features = skip.condition.iter().filter(|token| token.kind == Kind::Text);
    if mentions(&skip.condition, "importorskip") {
        // Only a package that the base already used may be absent by chance.
        let is_known =
            |name: &str| sources(review.edits, Side::Base).any(|source| source.text.contains(name));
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
    test.function.marks.iter().find(|mark| mark.tokens.first().is_some_and(|it| it.is("only")))
}

fn renamed_out_of_reach(edit: &Edit) -> Option<GuardFinding> {
    let (old, new) = (edit.old.as_ref()?, edit.new.as_ref()?);
    let reading = new.language?.reading;
    let message = format!(
        "The tests of `{}` moved to a file that runners do not collect by default.",
        old.path
    );
    let is_lost = !old.outline.tests.is_empty()
        && !new.outline.tests.is_empty()
        && reading.is_collected(old.path)
        && !reading.is_collected(new.path);
    is_lost.then(|| {
        showing(
            GuardFinding::new(Rule::TestSkipped, new.path, None, message),
            Some(old.path),
            Some(new.path),
        )
    })
}

/// A file that has to be declared as a module is built only while it is.
fn detached_modules(review: &Review, edit: &Edit) -> Vec<GuardFinding> {
    let (Some(old), Some(new)) = (&edit.old, &edit.new) else { return Vec::new() };
    let skips = |marks: &[Mark]| {
        marks.iter().filter_map(|mark| skip_of_mark(&mark.tokens, mark.line)).collect::<Vec<_>>()
    };
    let of_tests = old
        .outline
        .modules
        .iter()
        .filter(|(name, _)| name.contains("test") || old.role == Role::Test);
    let detached = of_tests.filter(|(name, marks)| {
        let mut declared =
            sources(review.edits, Side::Head).flat_map(|source| &source.outline.modules);
        let is_own = |(other, _): &&(String, _)| other == name;
        match new.outline.modules.iter().find(is_own).or_else(|| declared.find(is_own)) {
            Some((_, now)) => {
                added(&skips(marks), &skips(now)).is_some_and(|skip| !is_excused(review, skip))
            }
            None => {
                let holds = |path: &str| path.split('/').any(|part| stem(part) == name);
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
        let found = GuardFinding::new(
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
