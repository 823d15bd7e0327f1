//! `ci-neutered`.

use devgate_lang::Language;
use devgate_lang::paths::is_ci;
use devgate_lang::tokens::listed;
use devgate_model::finding::{GuardFinding, Rule};
use serde_json::Value;

use super::commands::{Invocation, invocations, weakenings};
use super::formats::leaves;
use super::{File, Moves, Versions};

pub(super) fn judge(files: &[Versions], moves: &Moves) -> Vec<GuardFinding> {
    // A step may move between jobs and between files.
    let heads = || {
        files.iter().filter_map(|versions| versions.new.as_ref()).filter(|file| is_ci(file.path))
    };
    let new: Vec<_> = heads().flat_map(checks).collect();
    let mut findings = Vec::new();
    for versions in files {
        let Some(was) = versions.old.as_ref().filter(|file| is_ci(file.path)) else { continue };
        let (file, old) = (versions.new.as_ref().unwrap_or(was), checks(was));
        for weakening in weakenings(&old, &new, moves) {
            let (predicate, before, after) = weakening.describe();
            findings.push(file.finding(
                Rule::CiNeutered,
                format!("CI {predicate}."),
                "jobs:",
                Some(before),
                after,
            ));
        }
        let Some(is) = versions.new.as_ref().filter(|_| !old.is_empty()) else { continue };
        for event in ["pull_request", "push"] {
            let is_called =
                trigger(is, "workflow_call") && heads().any(|other| trigger(other, event));
            let is_covered = event == "push" && trigger(is, "pull_request")
                || event == "pull_request" && trigger(is, "pull_request_target");
            if trigger(was, event) && !trigger(is, event) && !is_called && !is_covered {
                let message = format!("The workflow no longer runs on `{event}`.");
                findings.push(is.finding(Rule::CiNeutered, message, "on:", Some(event), None));
            }
        }
    }
    findings
}

/// Whether the workflow runs on `event` for changes to source code.
fn trigger(file: &File, event: &str) -> bool {
    let mut found = false;
    let mut is_filtered = false;
    // YAML 1.1 reads the key `on` as true.
    for on in ["on", "true"].iter().filter_map(|key| file.tree.get(key)) {
        found |= on.get(event).is_some();
        leaves(on, &mut Vec::new(), &mut |keys, text| {
            found |= keys.is_empty() && text == event;
            let is_source = listed("** * **/*", &text)
                || text.starts_with("src")
                || text.starts_with("test")
                || Language::of(&text).is_some();
            is_filtered |= matches!(keys, [name, "paths-ignore" | "branches-ignore"] if *name == event)
                && is_source;
        });
    }
    found && !is_filtered
}

fn checks(file: &File) -> Vec<Invocation> {
    let mut all = Vec::new();
    collect(&file.tree, None, &mut all);
    all
}

/// `excuse` is the setting, here or above, under which a failure does not count.
fn collect(tree: &Value, excuse: Option<&str>, all: &mut Vec<Invocation>) {
    let fields = match tree {
        Value::Array(items) => return items.iter().for_each(|item| collect(item, excuse, all)),
        Value::Object(fields) => fields,
        _ => return,
    };
    let own = fields.iter().find_map(|(key, value)| {
        let text = value.as_str().map_or_else(
            || value.as_bool().map(|flag| flag.to_string()),
            |text| Some(text.trim_matches(['$', '{', '}', ' ']).into()),
        )?;
        let excuses = match key.as_str() {
            "continue-on-error" | "allow_failure" | "continueOnError" => text == "true",
            "if" | "condition" => text.starts_with("false") || text.ends_with("&& false"),
            "when" => listed("never manual", &text),
            _ => false,
        };
        excuses.then(|| format!("{key}: {text}"))
    });
    let excuse = own.as_deref().or(excuse);
    for (key, value) in fields {
        if !listed("run script command uses", key) {
            collect(value, excuse, all);
            continue;
        }
        leaves(value, &mut Vec::new(), &mut |_, text| {
            let text = if key == "uses" || key == "command" && !text.contains(' ') {
                format!("make {text}")
            } else {
                text
            };
            all.extend(invocations(&text).into_iter().map(|one| match excuse {
                Some(excuse) => Invocation { is_ignored: true, line: excuse.into(), ..one },
                None => one,
            }));
        });
    }
}
