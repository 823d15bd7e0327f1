//! `check-neutered` and `runner-narrowed`, for the commands that a project's scripts run.

use std::collections::BTreeMap;

use devgate_lang::facts::Tools;
use devgate_lang::paths::is_ci;
use devgate_lang::tokens::listed;
use devgate_lang::{LANGUAGES, Language};
use devgate_model::finding::{GuardFinding, Rule};

use super::commands::{
    Invocation, Narrowing, Purpose, Weakening, invocations, task_purpose, weakenings,
};
use super::formats::leaves;
use super::{File, Moves, Versions};

type Scripts = BTreeMap<String, String>;

pub(super) fn judge(files: &[Versions], moves: &Moves) -> Vec<GuardFinding> {
    let mut findings = Vec::new();
    let heads: Vec<Scripts> = files.iter().map(|versions| scripts(versions.new.as_ref())).collect();
    let bases: Vec<Scripts> = files.iter().map(|versions| scripts(versions.old.as_ref())).collect();
    for ((versions, old), new) in files.iter().zip(&bases).zip(&heads) {
        let Some(file) =
            versions.new.as_ref().or(versions.old.as_ref()).filter(|file| !is_ci(file.path))
        else {
            continue;
        };
        // A program's standing options may have moved here from another file.
        let options = new.keys().filter_map(|key| {
            let program = program_of(|it| &it.option_keys, key)?;
            Some((key, bases.iter().find_map(|scripts| scripts.get(key)).unwrap_or(program)))
        });
        let earlier = old.iter().filter(|(name, _)| !holds_options(name)).chain(options);
        for (name, text) in earlier {
            let was = expand(text, old, 3);
            let is = match new.get(name) {
                Some(text) => expand(text, new, 3),
                // A renamed or merged script lives on if something still runs its kind of check.
                None if !listed("test lint check typecheck", name) => continue,
                None => heads
                    .iter()
                    .flat_map(Scripts::values)
                    .flat_map(|text| invocations(text))
                    .collect(),
            };
            let is_check = name.is_empty()
                || holds_options(name)
                || name.starts_with("testenv")
                || task_purpose(name).is_some()
                || was.iter().any(|one| one.purpose == Purpose::Test);
            let is_for_people = ["watch", "update", "fix"].iter().any(|word| name.contains(word));
            for weakening in
                weakenings(&was, &is, moves).iter().filter(|_| is_check && !is_for_people)
            {
                let rule = match weakening {
                    Weakening::Narrowed(was, ..) if was.purpose == Purpose::Test => {
                        Rule::RunnerNarrowed
                    }
                    _ => Rule::CheckNeutered,
                };
                let (predicate, before, after) = weakening.describe();
                let subject =
                    if name.is_empty() { "The script".into() } else { format!("`{name}`") };
                let is_filter = matches!(weakening, Weakening::Narrowed(.., Narrowing::Filter(_)));
                let found = file.finding(
                    rule,
                    format!("{subject} {predicate}."),
                    name,
                    Some(before),
                    after,
                );
                findings.push(GuardFinding { is_filter, ..found });
            }
        }
    }
    findings
}

fn program_of(
    table: fn(&Tools) -> &BTreeMap<String, String>,
    key: &str,
) -> Option<&'static String> {
    LANGUAGES.iter().find_map(|it| table(&it.facts.tools).get(key))
}

fn holds_options(key: &str) -> bool {
    program_of(|it| &it.option_keys, key).is_some()
}

fn scripts(file: Option<&File>) -> Scripts {
    let mut scripts = Scripts::new();
    let Some(file) = file else { return scripts };
    leaves(&file.tree, &mut Vec::new(), &mut |keys, text| match *keys {
        [.., key] if let Some(program) = program_of(|it| &it.option_keys, key) => {
            *scripts.entry(key.into()).or_insert_with(|| program.clone()) +=
                &format!(" {}", text.replace('\n', " "))
        }
        // Tox's TOML gives each command as a list of words.
        [.., name, "commands"] if file.path.ends_with(".toml") => {
            *scripts.entry(name.into()).or_default() += &format!(" {text}")
        }
        ["project", ..] => {}
        [.., "scripts" | "tasks", name] | [name, "commands"] => {
            *scripts.entry(name.into()).or_default() += &format!("{text}\n")
        }
        [table, name] if let Some(program) = program_of(|it| &it.alias_tables, table) => {
            *scripts.entry(name.into()).or_insert_with(|| program.clone()) += &format!(" {text}")
        }
        _ => {}
    });
    scripts
}

/// The checks that a script runs, through the other scripts that it calls.
fn expand(text: &str, scripts: &Scripts, depth: usize) -> Vec<Invocation> {
    let mut all = Vec::new();
    let mut own = invocations(text);
    let words: Vec<&str> = text
        .split(|c: char| c.is_whitespace() || "&|;\"'".contains(c))
        .filter(|word| !word.is_empty())
        .collect();
    let calls_a_script = |word| {
        listed("run make $(MAKE) just", word)
            || Language::any_lists(|it| &it.tools.script_callers, word)
    };
    let called = words.windows(2).filter(|pair| depth > 0 && calls_a_script(pair[0]));
    let called: BTreeMap<_, _> = called.filter_map(|pair| scripts.get_key_value(pair[1])).collect();
    for (name, inner) in called {
        let call = own
            .iter()
            .position(|one| one.tool.split(' ').nth(1) == Some(name))
            .map(|at| own.remove(at));
        let through = |mut one: Invocation| {
            if let Some(call) =
                call.as_ref().filter(|call| call.is_ignored || !call.arguments.is_empty())
            {
                one.is_ignored |= call.is_ignored;
                one.arguments.extend(call.arguments.iter().cloned());
                one.line.clone_from(&call.line);
            }
            one
        };
        all.extend(expand(inner, scripts, depth - 1).into_iter().map(through));
    }
    all.extend(own);
    all
}
