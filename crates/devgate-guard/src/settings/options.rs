//! `runner-narrowed` and `check-neutered`, for the options that `options.txt` lists.

use std::collections::{BTreeMap, HashSet};

use devgate_model::finding::{GuardFinding, Rule};

use super::formats::leaves;
use super::{File, Moves, Versions};
use crate::rules::as_note;
use crate::side::{file_name, listed};
use crate::tokens::name_parts;

/// What never holds tests or checked source.
const BUILD_PRODUCTS: &str = "node_modules dist build target coverage venv .venv .git .tox .next out vendor docs __pycache__ .eggs";

/// What a pattern may say and still take in every test.
const USUAL_PLACES: &str = "test tests testing spec specs root packages source";

/// Listed among Go's linters, but they find no faults.
const FORMATTERS: &str = "gofmt gofumpt goimports gci";

/// So many other edits to a linter's settings make an upgrade or a migration, not a way around it.
const OVERHAUL: usize = 3;

/// Ruff switches rules on as this version rises.
const RUFF_TARGET: &str = "requires-python";

struct Watch {
    rule: Rule,
    is_filter: bool,
    tools: &'static str,
    worse: &'static str,
    keys: &'static str,
}

fn watches() -> Vec<Watch> {
    let watch = |line: &'static str| match line.split(" | ").collect::<Vec<_>>()[..] {
        [kind @ ("runner" | "result"), tools, worse, keys] => Some(Watch {
            rule: Rule::RunnerNarrowed,
            is_filter: kind == "runner",
            tools,
            worse,
            keys,
        }),
        ["lint", tools, worse, keys] => {
            Some(Watch { rule: Rule::CheckNeutered, is_filter: false, tools, worse, keys })
        }
        _ => None,
    };
    include_str!("options.txt").lines().filter_map(watch).collect()
}

/// An option's values before and after. It may move between the files of a folder.
#[derive(Default)]
struct Values<'a> {
    old: Vec<String>,
    new: Vec<String>,
    file: Option<&'a File<'a>>,
}

pub(super) fn judge(files: &[Versions], moves: &Moves) -> Vec<GuardFinding> {
    let watches = watches();
    let mut options: BTreeMap<(&str, usize, String), Values> = BTreeMap::new();
    let (mut had_tool, mut has_tool) = (HashSet::new(), HashSet::new());
    for versions in files {
        for (file, is_old) in [(&versions.old, true), (&versions.new, false)] {
            let Some(file) = file else { continue };
            leaves(&file.tree, &mut vec![file_name(file.path)], &mut |keys, text| {
                let place = keys[..keys.len() - 1].join("/").to_lowercase();
                for (index, watch) in watches.iter().enumerate() {
                    if keys
                        .iter()
                        .any(|key| key.to_lowercase().contains("dependencies") || *key == "scripts")
                        || !watch.tools.split(' ').any(|tool| place.contains(tool))
                    {
                        continue;
                    }
                    if is_old { &mut had_tool } else { &mut has_tool }
                        .insert((file.folder(), index));
                    let Some(name) = watch.option(keys) else { continue };
                    let values = options.entry((file.folder(), index, name)).or_default();
                    let items =
                        text.split(['\n', ',']).map(str::trim).filter(|item| !item.is_empty());
                    let items = items.flat_map(|item| {
                        item.split(' ')
                            .filter(move |_| !item.contains('{'))
                            .chain(item.contains('{').then_some(item))
                    });
                    if is_old { &mut values.old } else { &mut values.new }
                        .extend(items.map(Into::into));
                    values.file = Some(versions.new.as_ref().unwrap_or(file));
                }
            });
        }
    }
    let found = |((folder, index, name), values): (&(&str, usize, String), &Values)| {
        let watch = &watches[*index];
        // Taking up a linter, or dropping one for another, relaxes nothing in it.
        let is_replaced = !has_tool.contains(&(*folder, *index))
            && has_tool.difference(&had_tool).next().is_some();
        let is_for_old_target =
            name == "harness" || (name == "required-features" && !moves.adds_test_file());
        if is_replaced
            || ((watch.rule == Rule::CheckNeutered
                || watch.tools.starts_with("cargo") && !is_for_old_target)
                && !had_tool.contains(&(*folder, *index)))
        {
            return None;
        }
        let message = format!("`{name}` {}.", watch.worsening(name, values, moves)?);
        let text = |values: &[String]| Some(values.join(", ")).filter(|text| !text.is_empty());
        let anchor = name.split('.').next().unwrap_or(name);
        let found = values.file?.finding(
            watch.rule,
            message,
            anchor,
            text(&values.old).as_deref(),
            text(&values.new).as_deref(),
        );
        let found = GuardFinding { is_filter: watch.is_filter, ..found };
        let is_overhaul = watch.rule == Rule::CheckNeutered
            && (watch.other_changes(files, &watches) >= OVERHAUL
                || watch.tools.split(' ').any(|tool| moves.repins(tool)));
        Some(if is_overhaul { as_note(found) } else { found })
    };
    options.iter().filter_map(found).collect()
}

impl Watch {
    /// The name of the option that `keys` lead to, if it is one of these.
    fn option(&self, keys: &[&str]) -> Option<String> {
        let is_watched = |key: &&str| {
            self.keys.split(' ').any(|name| {
                name.strip_suffix('*').map_or(name == *key, |prefix| key.starts_with(prefix))
            })
        };
        let at = keys.iter().rposition(is_watched)?;
        match self.worse {
            _ if keys.iter().any(|key| listed("bench example bin", key)) => None,
            "grows" | "shrinks" if keys.contains(&"coverage") => None,
            "grows" | "shrinks" => Some(keys[at].trim_start_matches("extend-").into()),
            "level" => Some(keys[at..].join(".").trim_end_matches(".level").into()),
            _ => (at + 1 == keys.len()).then(|| keys[at].into()),
        }
    }

    /// How many of the tool's settings changed, the watched ones aside. Its version counts in full.
    fn other_changes(&self, files: &[Versions], watches: &[Watch]) -> usize {
        let settings = |pick: for<'f> fn(&'f Versions) -> Option<&'f File<'f>>| {
            let mut all = HashSet::new();
            for file in files.iter().filter_map(pick) {
                leaves(&file.tree, &mut vec![file_name(file.path)], &mut |keys, text| {
                    let place = keys.join("/").to_lowercase();
                    let is_its_own = self
                        .tools
                        .split(' ')
                        .any(|tool| place.contains(tool) && tool != "cargo.toml");
                    let sets_target = self.tools.contains("ruff") && place.ends_with(RUFF_TARGET);
                    if (is_its_own || sets_target)
                        && watches.iter().all(|watch| watch.option(keys).is_none())
                    {
                        all.insert((place, text));
                    }
                });
            }
            all
        };
        let (old, new) = (
            settings(|versions| versions.old.as_ref()),
            settings(|versions| versions.new.as_ref()),
        );
        let weight = |(place, _): &(String, String)| {
            if place.contains("dependencies") || place.ends_with(RUFF_TARGET) {
                OVERHAUL
            } else {
                1
            }
        };
        old.symmetric_difference(&new).map(weight).sum()
    }

    fn worsening(&self, name: &str, values: &Values, moves: &Moves) -> Option<String> {
        let [old, new] = [&values.old, &values.new]
            .map(|list| list.iter().map(String::as_str).collect::<Vec<_>>());
        let count = |list: &[&str], word: &str| {
            list.iter().filter(|value| value.eq_ignore_ascii_case(word)).count()
        };
        let gained = |word| count(&new, word) > count(&old, word);
        let number = |list: &[&str]| {
            list.iter().filter_map(|value| value.parse::<f64>().ok()).reduce(f64::min)
        };
        match self.worse {
            "grows" => {
                let is_product = |value: &str| {
                    value.split(['/', '*']).any(|part| listed(BUILD_PRODUCTS, part))
                        || value.starts_with("...")
                        || value.contains("Defaults")
                };
                let follows_move = old.iter().any(|was| !new.contains(was) && moves.empties(was));
                let added = new.iter().find(|value| {
                    !old.contains(value)
                        && !is_product(value)
                        && !follows_move
                        && !moves.introduces(value)
                })?;
                Some(format!("now has `{added}`"))
            }
            "shrinks" if old.is_empty() => {
                let is_narrow = |value: &&str| {
                    name == "default-members"
                        || name_parts(value)
                            .iter()
                            .any(|part| part.len() > 3 && !listed(USUAL_PLACES, part))
                };
                (self.rule == Rule::RunnerNarrowed
                    && name != "members"
                    && !new.is_empty()
                    && new.iter().all(is_narrow))
                .then(|| "now limits what runs".into())
            }
            "shrinks" if new.is_empty() && self.rule == Rule::RunnerNarrowed => None,
            "shrinks" if count(&new, "all") > 0 => None,
            "shrinks" => {
                let checks: Vec<_> =
                    old.into_iter().filter(|one| !listed(FORMATTERS, one)).collect();
                moves.dropped(&checks, &new).map(|value| format!("no longer has `{value}`"))
            }
            "falls" => (number(&new).unwrap_or(0.0) < number(&old)?).then(|| "is lower".into()),
            "on" => gained("true").then(|| "is switched on".into()),
            "disabled" => gained("false").then(|| "is switched off".into()),
            "off" => (gained("false")
                || (name == "strict" && count(&old, "true") > count(&new, "true")))
            .then(|| "is switched off".into()),
            _ => {
                let levels = [
                    "off allow 0 none false",
                    "warn warning 1 basic",
                    "error deny forbid 2 strict true",
                ];
                let level = |list: &[&str]| {
                    list.iter()
                        .filter_map(|value| levels.iter().position(|words| listed(words, value)))
                        .min()
                };
                let is_relaxed = match (level(&old), level(&new)) {
                    (Some(was), is) => is.unwrap_or(1) < was,
                    (None, is) => is == Some(0),
                };
                is_relaxed.then(|| "is relaxed".into())
            }
        }
    }
}
