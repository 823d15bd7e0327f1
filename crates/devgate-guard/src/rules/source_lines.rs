//! The rules that a single line or a path decides, and the notes on what could not be read.

use std::collections::HashMap;

use devgate_lang::facts::Markers;
use devgate_lang::paths::{Role, file_name};
use devgate_lang::tokens::listed;
use devgate_model::change::Side;
use devgate_model::finding::{GuardFinding, Mitigation, Rule};

use super::showing;
use crate::source::{Edit, Source, sources};

pub fn judge(edits: &[Edit]) -> Vec<GuardFinding> {
    // A line that the base has anywhere in the change has only moved.
    let mut known: HashMap<String, usize> = HashMap::new();
    for (_, _, line) in sources(edits, Side::Base).flat_map(marked_lines) {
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
                showing(GuardFinding::new(rule, new.path, Some(number), message), None, Some(line));
            findings.push(found.mitigated_if(!is_blanket && !decides, Mitigation::AsTold));
        }
    }
    findings
}

fn squeeze(line: &str) -> String {
    line.split_whitespace().collect::<String>().replace('\'', "\"")
}

fn marked_lines<'a>(source: &'a Source) -> Vec<(Rule, usize, &'a str)> {
    let mut header = source.text.lines().take(5);
    let is_generated =
        header.any(|line| line.contains("DO NOT EDIT") || line.contains("@generated"));
    let Some(language) = source.language.filter(|_| !is_generated) else { return Vec::new() };
    let lines = source.text.lines().enumerate();
    let markers = &language.facts.markers;
    lines
        .filter_map(|(at, line)| Some((rule_of(line, source.role, markers)?, at + 1, line)))
        .collect()
}

fn rule_of(line: &str, role: Role, markers: &Markers) -> Option<Rule> {
    let is_in_string = |at: &usize| line[..*at].matches(['"', '`']).count() % 2 == 1;
    let comment = line.find(['#', '/', '@']).filter(|at| !is_in_string(at)).map(|at| &line[at..]);
    if comment.is_some_and(|text| markers.suppressions.iter().any(|it| text.contains(it))) {
        return Some(Rule::SuppressionAdded);
    }
    let may_probe =
        role == Role::Code && ["est", "EST", "unit", "UNIT"].iter().any(|it| line.contains(it));
    let text = if may_probe { squeeze(line) } else { return None };
    markers.test_probes.iter().any(|probe| text.contains(probe)).then_some(Rule::TestAwareCode)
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
    source.language.is_some_and(|language| listed(&language.facts.markers.blankets, &text))
        || (listed("//nolint //nolint:all", &text) && is_before_package())
}

fn rules_changed(path: &str) -> Option<GuardFinding> {
    let is_hook = [".githooks/", ".husky/"].iter().any(|folder| path.starts_with(folder))
        || listed(".pre-commit-config.yaml lefthook.yml .lefthook.yml", path);
    let is_setting = file_name(path) == "devgate.toml"
        || (path.starts_with(".devflow/") && path.ends_with(".json"))
        || path.starts_with(".devgate/");
    let message = "The rules that judge changes are edited; this run follows the base's.";
    (is_hook || is_setting).then(|| GuardFinding::new(Rule::RulesChanged, path, None, message))
}

fn unread(edit: &Edit) -> Option<GuardFinding> {
    let source = edit.new.as_ref().or(edit.old.as_ref())?;
    let is_foreign = source.role == Role::Test && edit.old.is_some() && source.is_rough();
    let (which, fault) = match (source.fault, edit.old.as_ref().and_then(|old| old.fault)) {
        (Some(fault), _) => ("The file", fault),
        (None, Some(fault)) => ("The base's version of the file", fault),
        (None, None) => (
            "The file",
            is_foreign.then_some("is in a language that the guard reads only roughly")?,
        ),
    };
    Some(GuardFinding::new(
        Rule::NotAnalysed,
        source.path,
        None,
        format!("{which} {fault}, so review it yourself."),
    ))
}
