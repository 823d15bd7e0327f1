//! pre-commit, of whose hooks some check and some rewrite files.

use serde_json::Value;

use super::call::{Call, matches_word};
use super::ecosystem::{Reading, look_up};
use super::effect::Effect;
use super::folder::{Folder, items, strings};
use super::{programs, shell};
use crate::LANGUAGES;

const SETTINGS: &str = ".pre-commit-config.yaml";
/// The hooks that rewrite files unless told to check, beyond those that are named after such a tool.
const REWRITING: &str = "*fix*|*format*|*fmt*|*upgrade*|*sort*|trailing-whitespace|mixed-line-ending|\
                         add-trailing-comma|blacken-docs|prettier|*-lock|*-export|*-compile|doctoc";

pub fn read(call: &Call, folder: &Folder) -> Option<Reading> {
    if !call.is("pre-commit|pre_commit|prek") {
        return None;
    }
    if !call.fits("* ^run") {
        return Some(Effect::Machine.into());
    }
    let root = folder.at("");
    let settings = root.yaml(SETTINGS);
    // Its hooks come from other repositories, which only one that is in use has fetched.
    let is_local = items(&settings["repos"]).iter().all(|repo| repo["repo"] == "local");
    let mut reading =
        Reading::from(if call.has("-a|--all-files") { Effect::Lint } else { Effect::Partial });
    reading.needs.extend((!is_local).then(|| call.program.replace('_', "-")));
    Some(reading)
}

fn rewrites(hook: &Value) -> bool {
    let id = hook["id"].as_str().unwrap_or_default();
    let entry = hook["entry"].as_str().unwrap_or(id);
    let arguments = shell::join(&strings(&hook["args"]).collect::<Vec<_>>());
    let statements = shell::statements(&format!("{entry} {arguments}"));
    let commands = statements.iter().flat_map(|statement| &statement.commands);
    commands.filter_map(|command| Call::new(&command.words)).any(|call| {
        let tables = LANGUAGES.iter().map(|it| it.ecosystem.tools).chain([programs::TOOLS]);
        let effects = tables.filter_map(|tools| look_up(tools, &call));
        effects.chain(programs::of_flags(&call)).any(|effect| effect.refusal().is_some())
            || matches_word(REWRITING, id) && !call.has("--check*|--diff|--dry-run")
    })
}

/// The ids of the hooks to skip, and whether any other hook is left.
pub fn without_rewriting_hooks(root: &Folder) -> (Vec<String>, bool) {
    let settings = root.yaml(SETTINGS);
    let hooks = items(&settings["repos"]).iter().flat_map(|repo| items(&repo["hooks"]));
    let (skipped, kept): (Vec<_>, Vec<_>) = hooks.partition(|hook| rewrites(hook));
    (skipped.into_iter().flat_map(|hook| strings(&hook["id"])).collect(), !kept.is_empty())
}
