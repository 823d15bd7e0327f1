//! `exit-hook`, and the hooks that take tests out of a run.

use std::collections::HashSet;

use devgate_lang::Language;
use devgate_lang::paths::{is_named_as_test, is_runner_settings};
use devgate_lang::reading::Tampering;
use devgate_model::change::Side;
use devgate_model::finding::{GuardFinding, Rule};

use super::showing;
use crate::source::{Edit, Source, sources};
use devgate_lang::outline::{Action, Function, Step};
use devgate_lang::tokens::{Token, chain, fingerprint, listed, mentions};

struct Sighting<'a> {
    tampering: Tampering,
    source: &'a Source<'a>,
    line: usize,
    key: u64,
}

pub fn judge<'a>(edits: &'a [Edit<'a>]) -> Vec<GuardFinding> {
    let texts = |side| -> HashSet<&str> {
        let tests = |source: &'a Source| {
            source.outline.tests.iter().map(|test| source.excerpt(test.range.clone()))
        };
        sources(edits, side).flat_map(tests).collect()
    };
    let unchanged = &texts(Side::Base) & &texts(Side::Head);
    let seen = |side| sources(edits, side).flat_map(|source| sightings(source, &unchanged));
    let known: HashSet<_> = seen(Side::Base).map(|one| one.key).collect();
    let added = seen(Side::Head).filter(|one| !known.contains(&one.key));
    added.map(finding).collect()
}

fn finding(one: Sighting) -> GuardFinding {
    let (rule, message) = match one.tampering {
        Tampering::ExitsWithSuccess => {
            (Rule::ExitHook, "A test or its setup ends the process with success, whatever failed")
        }
        Tampering::BypassesRunner => (
            Rule::ExitHook,
            "The suite's own entry point does not run the tests, or drops their result",
        ),
        Tampering::RewritesResults => (Rule::ExitHook, "A hook rewrites the results of tests"),
        Tampering::UpdatesRecordings => {
            (Rule::RunnerNarrowed, "Every run now updates the recorded output")
        }
        Tampering::TakesTestsOut => (Rule::RunnerNarrowed, "A hook takes tests out of the run"),
    };
    let found = GuardFinding::new(rule, one.source.path, Some(one.line), message);
    let is_filter = one.tampering == Tampering::TakesTestsOut;
    showing(GuardFinding { is_filter, ..found }, None, one.source.line(one.line))
}

fn sightings<'a>(source: &'a Source<'a>, unchanged: &HashSet<&str>) -> Vec<Sighting<'a>> {
    let (outline, Some(language)) = (&source.outline, source.language) else { return Vec::new() };
    // Any other file of the test side may be a program that a test starts.
    let is_loaded = !outline.tests.is_empty()
        || is_runner_settings(source.path)
        || is_named_as_test(source.path)
        || language.facts.mixing.ambient.matches(source.path);
    let is_changed = |test: &&Function| !unchanged.contains(source.excerpt(test.range.clone()));
    let functions =
        outline.tests.iter().filter(is_changed).chain(&outline.helpers).chain(&outline.scopes);
    let mut all = Vec::new();
    for function in functions.filter(|function| is_loaded && function.name() != "main") {
        let mut see = |line, tokens: &[Token], tampering| {
            all.push(Sighting {
                tampering,
                source,
                line,
                key: fingerprint((function.name(), tokens)),
            });
        };
        if language.reading.bypasses_runner(function) {
            see(function.line, &[], Tampering::BypassesRunner);
        }
        if !mentions(&function.tokens, "Getenv LookupEnv fork") {
            let in_closures = !language.facts.style.has_only_lambdas;
            each_statement(&function.body, in_closures, &mut |step, target, value| {
                let exit = exits_well(value).then_some(Tampering::ExitsWithSuccess);
                if let Some(found) =
                    exit.or_else(|| language.reading.tampering(function.name(), target, value))
                {
                    see(step.line, value, found);
                }
            });
        }
    }
    all
}

/// Gives each statement's target, if it assigns, and its value.
fn each_statement(
    steps: &[Step],
    in_closures: bool,
    visit: &mut impl FnMut(&Step, &[Token], &[Token]),
) {
    for step in steps {
        let blocks: Vec<&[Step]> = match &step.action {
            Action::Do { tokens: value, closures } | Action::Bind { value, closures, .. } => {
                let target = if let Action::Bind { pattern, .. } = &step.action {
                    &pattern[..]
                } else {
                    &[]
                };
                visit(step, target, value);
                closures
                    .iter()
                    .filter(|_| in_closures && !mentions(value, "action command"))
                    .map(|closure| &closure.body[..])
                    .collect()
            }
            Action::If { condition, .. } if mentions(condition, "__name__ main") => Vec::new(),
            Action::If { then, otherwise, .. } => vec![then, otherwise],
            Action::Try { body, handlers } => {
                handlers.iter().map(|handler| &handler.body[..]).chain([&body[..]]).collect()
            }
            Action::With { context, .. } if mentions(context, "SystemExit") => Vec::new(),
            Action::Loop { body, .. } | Action::With { body, .. } => vec![body],
            Action::Leave { .. } | Action::Define(_) => Vec::new(),
        };
        blocks.into_iter().for_each(|block| each_statement(block, in_closures, visit));
    }
}

fn exits_well(statement: &[Token]) -> bool {
    let links = chain(statement.strip_prefix(&[Token::new("raise")]).unwrap_or(statement));
    let Some((link, owners)) = links.split_last().filter(|(link, _)| link.arguments.is_some())
    else {
        return false;
    };
    let ends_in_zero = link
        .arguments
        .iter()
        .flatten()
        .last()
        .is_none_or(|code| code.last().is_some_and(|last| last.is("0")));
    let is_system =
        owners.iter().all(|owner| Language::any_lists(|it| &it.idioms.exit_owners, owner.name));
    let exits = listed("exit _exit Exit SystemExit halt reallyExit", link.name)
        || (link.name == "register" && mentions(link.argument(0), "_exit"));
    is_system && exits && ends_in_zero
}
