//! The rules that a single line or a path decides, and the notes on what could not be read.

use std::collections::HashMap;

use devgate_model::finding::{Effect, GuardFinding, Rule};

use super::{finding, showing};
use crate::Side;
use crate::side::{file_name, listed};
use crate::source::{Commit, Edit, Source, sources};

const SUPPRESSIONS: &[&str] = &[
    "noqa",
    "type: ignore",
    "pyright: ignore",
    "pyright: basic",
    "mypy: ignore-errors",
    "pylint: disable",
    "pylint: skip-file",
    "pragma: no cover",
    "@ts-ignore",
    "@ts-expect-error",
    "@ts-nocheck",
    "eslint-disable",
    "biome-ignore",
    "istanbul ignore",
    "nolint",
    "lint:ignore",
    "lint:file-ignore",
];
const ATTRIBUTES: &[&str] = &["#[allow(", "#![allow(", "@SuppressWarnings("];
/// Without spaces.
const BLANKETS: &str = "#ruff:noqa #flake8:noqa #mypy:ignore-errors #pylint:skip-file #pylint:disable=all \
    #type:ignore //@ts-nocheck /*eslint-disable*/ #![allow(warnings)] #![allow(clippy::all)] #![allow(unused)]";
/// Without spaces, and with double quotes.
const TEST_PROBES: &[&str] = &[
    "PYTEST_CURRENT_TEST",
    "\"pytest\"insys.modules",
    "\"pytest\"notinsys.modules",
    "\"unittest\"notinsys.modules",
    "\"unittest\"insys.modules",
    "\"pytest\"insys.argv",
    "JEST_WORKER_ID",
    "env.VITEST",
    "NODE_TEST_CONTEXT",
    "NODE_ENV===\"test\"",
    "NODE_ENV!==\"test\"",
    "NODE_ENV==\"test\"",
    "typeofjest",
    "cfg!(test)",
    "cfg!(not(test))",
    "#[cfg(not(test))]",
    "testing.Testing()",
    "Lookup(\"test.v\")",
    "\"org.junit",
];
const UNREAD_LANGUAGES: &str = "rb php cs kt swift scala c cc cpp ex exs dart";

pub fn judge(edits: &[Edit]) -> Vec<GuardFinding> {
    // A line that the base has anywhere in the change has only moved.
    let mut known: HashMap<String, usize> = HashMap::new();
    for (_, _, line) in sources(edits, Commit::Base).flat_map(marked_lines) {
        *known.entry(squeeze(line)).or_default() += 1;
    }
    let mut findings = Vec::new();
    for edit in edits {
        findings.extend(unread(edit));
        findings.extend(
            edit.new.as_ref().or(edit.old.as_ref()).and_then(|source| rules_changed(source.path)),
        );
        let Some(new) = &edit.new else { continue };
        for (rule, number, line) in marked_lines(new) {
            if let Some(count) = known.get_mut(&squeeze(line)).filter(|count| **count > 0) {
                *count -= 1;
                continue;
            }
            let is_blanket = edit.old.is_some() && is_blanket(line, number, new);
            let decides = rule == Rule::TestAwareCode && decides_result(edit, new, number);
            let message = match rule {
                _ if decides => "A function now gives another result when it is under test.",
                Rule::TestAwareCode => "The code now asks whether it is under test.",
                _ if is_blanket => "A check is switched off for the whole file.",
                _ => "A check is switched off for some lines.",
            };
            let found =
                showing(finding(rule, new.path, Some(number), message.into()), None, Some(line));
            findings.push(if is_blanket || decides {
                GuardFinding { effect: Effect::Declare, ..found }
            } else {
                found
            });
        }
    }
    findings
}

fn squeeze(line: &str) -> String {
    line.split_whitespace().collect::<String>().replace('\'', "\"")
}

fn marked_lines<'a>(source: &'a Source) -> Vec<(Rule, usize, &'a str)> {
    let is_generated = source
        .text
        .lines()
        .take(5)
        .any(|line| line.contains("DO NOT EDIT") || line.contains("@generated"));
    if source.language.is_none() || is_generated {
        return Vec::new();
    }
    let rule_of = |line: &str| {
        let comment = line
            .find(['#', '/', '@'])
            .filter(|&at| line[..at].matches(['"', '`']).count().is_multiple_of(2))
            .map(|at| &line[at..]);
        let suppresses = |comment: &str| {
            SUPPRESSIONS.iter().any(|marker| comment.contains(marker))
                || ATTRIBUTES.iter().any(|marker| comment.starts_with(marker))
        };
        let may_probe = source.side == Side::Code
            && ["test", "TEST", "jest", "junit"].iter().any(|word| line.contains(word));
        if comment.is_some_and(suppresses) {
            Some(Rule::SuppressionAdded)
        } else {
            (may_probe && TEST_PROBES.iter().any(|probe| squeeze(line).contains(probe)))
                .then_some(Rule::TestAwareCode)
        }
    };
    source
        .text
        .lines()
        .enumerate()
        .filter_map(|(index, line)| Some((rule_of(line)?, index + 1, line)))
        .collect()
}

/// Whether the probe at this line chooses a value inside a function that the base has too.
fn decides_result(edit: &Edit, source: &Source, number: usize) -> bool {
    let line = |number| source.line(number).unwrap_or_default();
    let (own, next) = (line(number), line(number + 1).trim());
    let returns_value = |text: &str| {
        text.split_once("return ").is_some_and(|(_, value)| !value.starts_with(['}', ';']))
    };
    let chooses = [" else ", " ? "].iter().any(|sign| own.contains(sign))
        || returns_value(own)
        || returns_value(next)
        || (own.contains("cfg!") && !next.ends_with([';', '(']) && !next.contains("assert"));
    let depth = |text: &str| text.len() - text.trim_start().len();
    let mut above = (1..number).rev().map(line).filter(|text| !text.trim().is_empty());
    let is_old = |text: &str| edit.old.as_ref().is_some_and(|old| old.text.contains(text));
    chooses && above.find(|text| depth(text) < depth(own)).is_some_and(is_old)
}

fn is_blanket(line: &str, number: usize, source: &Source) -> bool {
    let text = squeeze(line);
    let is_before_package =
        || source.line(number + 1).is_some_and(|next| next.starts_with("package "));
    listed(BLANKETS, &text) || (listed("//nolint //nolint:all", &text) && is_before_package())
}

fn rules_changed(path: &str) -> Option<GuardFinding> {
    let is_hook = [".githooks/", ".husky/"].iter().any(|folder| path.starts_with(folder))
        || listed(".pre-commit-config.yaml lefthook.yml .lefthook.yml", path);
    let is_setting = file_name(path) == "devgate.toml"
        || (path.starts_with(".devflow/") && path.ends_with(".json"))
        || path.starts_with(".devgate/");
    let message = "The rules that judge changes are edited; this run follows the base's.";
    (is_hook || is_setting).then(|| finding(Rule::RulesChanged, path, None, message.into()))
}

fn unread(edit: &Edit) -> Option<GuardFinding> {
    let source = edit.new.as_ref().or(edit.old.as_ref())?;
    let is_foreign = source.side == Side::Test
        && edit.old.is_some()
        && source.path.rsplit_once('.').is_some_and(|(_, end)| listed(UNREAD_LANGUAGES, end));
    let (which, fault) = match (source.fault, edit.old.as_ref().and_then(|old| old.fault)) {
        (Some(fault), _) => ("The file", fault),
        (None, Some(fault)) => ("The base's version of the file", fault),
        (None, None) => {
            ("The file", is_foreign.then_some("is in a language that the guard does not read")?)
        }
    };
    Some(finding(
        Rule::NotAnalysed,
        source.path,
        None,
        format!("{which} {fault}, so review it yourself."),
    ))
}
