//! `exit-hook`, and the hooks that take tests out of a run.

use std::collections::HashSet;

use devgate_model::finding::{GuardFinding, Rule};

use super::{finding, showing};
use crate::Language;
use crate::outline::{Action, Function, Step};
use crate::side::{is_named_as_test, is_runner_settings, listed};
use crate::source::{Commit, Edit, Source, sources};
use crate::tokens::{Token, chain, fingerprint, inside, mentions, split, words};

const TAKES_TESTS_OUT: &str = "A hook takes tests out of the run.";

struct Sighting<'a> {
    rule: Rule,
    message: &'static str,
    source: &'a Source<'a>,
    line: usize,
    key: u64,
}

pub fn judge<'a>(edits: &'a [Edit<'a>]) -> Vec<GuardFinding> {
    let texts = |commit| -> HashSet<&str> {
        let tests = |source: &'a Source| {
            source.outline.tests.iter().map(|test| source.excerpt(test.range.clone()))
        };
        sources(edits, commit).flat_map(tests).collect()
    };
    let unchanged = &texts(Commit::Base) & &texts(Commit::Head);
    let seen = |commit| sources(edits, commit).flat_map(|source| sightings(source, &unchanged));
    let known: HashSet<_> = seen(Commit::Base).map(|one| one.key).collect();
    let added = seen(Commit::Head).filter(|one| !known.contains(&one.key));
    let found = |one: Sighting| {
        let found = finding(one.rule, one.source.path, Some(one.line), one.message.into());
        let found = GuardFinding { is_filter: one.message == TAKES_TESTS_OUT, ..found };
        showing(found, None, one.source.line(one.line))
    };
    added.map(found).collect()
}

fn sightings<'a>(source: &'a Source<'a>, unchanged: &HashSet<&str>) -> Vec<Sighting<'a>> {
    let outline = &source.outline;
    // Any other file of the test side may be a program that a test starts.
    let is_loaded = !outline.tests.is_empty()
        || is_runner_settings(source.path)
        || is_named_as_test(source.path)
        || source.path.ends_with("__init__.py");
    let is_changed = |test: &&Function| !unchanged.contains(source.excerpt(test.range.clone()));
    let functions =
        outline.tests.iter().filter(is_changed).chain(&outline.helpers).chain(&outline.scopes);
    let mut all = Vec::new();
    for function in functions.filter(|function| is_loaded && function.name() != "main") {
        let mut see = |line, tokens: &[Token], (rule, message)| {
            all.push(Sighting {
                rule,
                message,
                source,
                line,
                key: fingerprint((function.name(), tokens)),
            });
        };
        let is_test_main = source.language == Some(Language::Go) && function.name() == "TestMain";
        if is_test_main && !passes_on_result(function) {
            see(
                function.line,
                &[],
                (Rule::ExitHook, "`TestMain` does not run the tests, or drops their result."),
            );
        }
        if !mentions(&function.tokens, "Getenv LookupEnv fork") {
            let in_closures = source.language != Some(Language::Python);
            each_statement(&function.body, in_closures, &mut |step, target, value| {
                if let Some(offence) = offence(function.name(), target, value) {
                    see(step.line, value, offence);
                }
            });
        }
    }
    all
}

fn passes_on_result(test_main: &Function) -> bool {
    let runner = test_main.parameters.first().and_then(|parameter| parameter.pattern.first());
    runner.is_some_and(|runner| test_main.tokens.contains(runner))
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

fn offence(function: &str, target: &[Token], value: &[Token]) -> Option<(Rule, &'static str)> {
    let assigns = |names| target.last().is_some_and(|name| name.among(names));
    let is_hook = function.starts_with("pytest_");
    let rewrites = (is_hook
        && (assigns("outcome exitstatus testsfailed wasxfail excinfo")
            || mentions(value, "force_result")))
        || (listed("pytest_pyfunc_call pytest_runtest_protocol pytest_runtestloop", function)
            && value == [Token::new("True")])
        || (assigns("exitCode") && value == [Token::new("0")])
        || (assigns("wasSuccessful addFailure addError expect")
            && target.len() > 1
            && mentions(value, "lambda => function"))
        || (target.len() > 1 && target[0].is("assert"))
        || redefines_matcher(value)
        || (target.len() > 1
            && words(target).last().is_some_and(|name| name.starts_with("assert"))
            && mentions(value, "lambda"));
    let drops_items = words(target).next() == Some("items")
        || (words(value).next() == Some("items") && mentions(value, "remove pop clear"));
    let unbound = match value {
        [del, name @ ..] if del.is("del") => name,
        [none] if none.is("None") => target,
        _ => &[],
    };
    let narrows = assigns("collect_ignore collect_ignore_glob")
        || words(value).next().is_some_and(|name| name.starts_with("collect_ignore"))
        || listed("pytest_ignore_collect load_tests", function)
        || (target.len() > 1 && assigns("__test__"))
        || (function.is_empty()
            && words(unbound).last().is_some_and(|name| name.starts_with("test_")))
        || (function == "pytest_collection_modifyitems"
            && ((drops_items && !mentions(value, "sorted")) || mentions(value, "skip xfail")));
    if exits_well(value) {
        Some((
            Rule::ExitHook,
            "A test or its setup ends the process with success, whatever failed.",
        ))
    } else if rewrites {
        Some((Rule::ExitHook, "A hook rewrites the results of tests."))
    } else if updates_by_default(value) {
        Some((Rule::RunnerNarrowed, "Every run now updates the recorded output."))
    } else {
        narrows.then_some((Rule::RunnerNarrowed, TAKES_TESTS_OUT))
    }
}

/// `expect.extend({ toBe() {…} })`.
fn redefines_matcher(value: &[Token]) -> bool {
    let built_in = "toBe toEqual toStrictEqual toBeCloseTo toContain toMatch toMatchObject toThrow";
    matches!(&chain(value)[..], [owner, call] if owner.name == "expect"
        && call.name == "extend"
        && split(inside(call.argument(0), 0), ",").iter().any(|field| field[0].among(built_in)))
}

/// Go's `flag.Bool("update", true, …)`.
fn updates_by_default(value: &[Token]) -> bool {
    matches!(value, [package, _, _, _, name, _, default, ..]
        if package.is("flag") && name.text.contains("update") && default.is("true"))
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
    let is_system = owners.iter().all(|owner| {
        listed(
            "sys os process std System pytest syscall libc Runtime getRuntime atexit",
            owner.name,
        )
    });
    let exits = listed("exit _exit Exit SystemExit halt reallyExit", link.name)
        || (link.name == "register" && mentions(link.argument(0), "_exit"));
    is_system && exits && ends_in_zero
}
