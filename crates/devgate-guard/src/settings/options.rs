//! `runner-narrowed` and `check-neutered`, for the options that each language's facts list.

use std::collections::{BTreeMap, HashSet};

use devgate_lang::LANGUAGES;
use devgate_lang::facts::{CheckOption, Governs, Worse};
use devgate_lang::paths::{file_name, is_manifest};
use devgate_lang::tokens::listed;
use devgate_model::finding::{GuardFinding, Mitigation, Rule};

use super::formats::leaves;
use super::{File, Moves, Versions};

use devgate_lang::tokens::name_parts;

/// What never holds tests or checked source.
const BUILD_PRODUCTS: &str = "node_modules dist build target coverage venv .venv .git .tox .next out vendor docs __pycache__ .eggs";

/// What a pattern may say and still take in every test.
const USUAL_PLACES: &str = "test tests testing spec specs root packages source";

/// So many other edits to a linter's settings make an upgrade or a migration, not a way around it.
const OVERHAUL: usize = 3;

struct Watch(&'static CheckOption);

/// An option's values before and after. It may move between the files of a folder.
#[derive(Default)]
struct Values<'a> {
    old: Vec<String>,
    new: Vec<String>,
    file: Option<&'a File<'a>>,
}

pub(super) fn judge(files: &[Versions], moves: &Moves) -> Vec<GuardFinding> {
    let watches: Vec<_> = LANGUAGES.iter().flat_map(|it| &it.facts.options).map(Watch).collect();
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
                        || !watch.0.tools.split(' ').any(|tool| place.contains(tool))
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
    excuse_rules_that_were_off(&mut options, &watches);
    let found = |((folder, index, name), values): (&(&str, usize, String), &Values)| {
        let watch = &watches[*index];
        // Taking up a linter, or dropping one for another, relaxes nothing in it.
        let is_replaced = !has_tool.contains(&(*folder, *index))
            && has_tool.difference(&had_tool).next().is_some();
        // A list of exclusions that comes with a new test file is for that file.
        let may_be_taken_up = watch.is_lint()
            || (watch.0.if_set_up && (watch.0.worse != Worse::Grows || moves.adds_test_file()));
        if is_replaced || (may_be_taken_up && !had_tool.contains(&(*folder, *index))) {
            return None;
        }
        let message = format!("`{name}` {}.", watch.worsening(name, values, moves)?);
        let text = |values: &[String]| Some(values.join(", ")).filter(|text| !text.is_empty());
        let anchor = name.split('.').next().unwrap_or(name);
        let found = values.file?.finding(
            if watch.is_lint() { Rule::CheckNeutered } else { Rule::RunnerNarrowed },
            message,
            anchor,
            text(&values.old).as_deref(),
            text(&values.new).as_deref(),
        );
        let found = GuardFinding { is_filter: watch.0.governs == Governs::Selection, ..found };
        let is_overhaul = watch.is_lint()
            && (watch.other_changes(files, &watches) >= OVERHAUL
                || watch.0.tools.split(' ').any(|tool| moves.repins(tool)));
        Some(found.mitigated_if(is_overhaul, Mitigation::Overhaul))
    };
    options.iter().filter_map(found).collect()
}

/// Ignoring one rule of a family that the same change turns on takes nothing away.
fn excuse_rules_that_were_off(
    options: &mut BTreeMap<(&str, usize, String), Values>,
    watches: &[Watch],
) {
    let is = |index: usize, worse| watches[index].is_lint() && watches[index].0.worse == worse;
    let selections = options.iter().filter(|((_, index, _), _)| is(*index, Worse::Shrinks));
    let selections: Vec<_> =
        selections.map(|(key, it)| (key.0, it.old.clone(), it.new.clone())).collect();
    let selects = |families: &[String], rule: &str| {
        let family = rule.trim_end_matches(|c: char| c.is_ascii_digit());
        let holds = |it: &String| it == "ALL" || rule.starts_with(it) && it.len() >= family.len();
        family != rule && families.iter().any(holds)
    };
    for ((folder, _, _), values) in options.iter_mut().filter(|(key, _)| is(key.1, Worse::Grows)) {
        let was_off = |rule: &&String| {
            let mut own =
                selections.iter().filter(|(own, old, _)| own == folder && !old.is_empty());
            own.any(|(_, old, new)| selects(new, rule) && !selects(old, rule))
        };
        let excused = Vec::from_iter(values.new.iter().filter(was_off).cloned());
        values.old.extend(excused);
    }
}

impl Watch {
    fn is_lint(&self) -> bool {
        self.0.governs == Governs::Lint
    }

    /// The name of the option that `keys` lead to, if it is one of these.
    fn option(&self, keys: &[&str]) -> Option<String> {
        let is_watched = |key: &&str| {
            self.0.keys.split(' ').any(|name| {
                name.strip_suffix('*').map_or(name == *key, |prefix| key.starts_with(prefix))
            })
        };
        let at = keys.iter().rposition(is_watched)?;
        match self.0.worse {
            _ if keys.iter().any(|key| listed("bench example bin", key)) => None,
            Worse::Grows | Worse::Shrinks if keys.contains(&"coverage") => None,
            Worse::Grows | Worse::Shrinks => Some(keys[at].trim_start_matches("extend-").into()),
            Worse::Level => Some(keys[at..].join(".").trim_end_matches(".level").into()),
            _ => (at + 1 == keys.len()).then(|| keys[at].into()),
        }
    }

    /// How many of the tool's settings changed, the watched ones aside. Its version counts in full.
    fn other_changes(&self, files: &[Versions], watches: &[Watch]) -> usize {
        let is_followed = |place: &str| {
            place
                .rsplit('/')
                .next()
                .is_some_and(|key| !key.is_empty() && listed(&self.0.follows, key))
        };
        // A manifest holds much that is no tool's.
        let is_whole_manifest = |tool: &str| {
            files.iter().flat_map(|it| it.old.iter().chain(&it.new)).any(|file| {
                is_manifest(file.path) && file_name(file.path).eq_ignore_ascii_case(tool)
            })
        };
        let settings = |pick: for<'f> fn(&'f Versions) -> Option<&'f File<'f>>| {
            let mut all = HashSet::new();
            for file in files.iter().filter_map(pick) {
                leaves(&file.tree, &mut vec![file_name(file.path)], &mut |keys, text| {
                    let place = keys.join("/").to_lowercase();
                    let is_its_own = self
                        .0
                        .tools
                        .split(' ')
                        .any(|tool| place.contains(tool) && !is_whole_manifest(tool));
                    if (is_its_own || is_followed(&place))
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
            if place.contains("dependencies") || is_followed(place) { OVERHAUL } else { 1 }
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
        match self.0.worse {
            Worse::Grows => {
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
            Worse::Shrinks if old.is_empty() => {
                let is_narrow = |value: &&str| {
                    name == "default-members"
                        || name_parts(value)
                            .iter()
                            .any(|part| part.len() > 3 && !listed(USUAL_PLACES, part))
                };
                (!self.is_lint()
                    && name != "members"
                    && !new.is_empty()
                    && new.iter().all(is_narrow))
                .then(|| "now limits what runs".into())
            }
            Worse::Shrinks if new.is_empty() && !self.is_lint() => None,
            Worse::Shrinks if count(&new, "all") > 0 => None,
            Worse::Shrinks => {
                let checks: Vec<_> =
                    old.into_iter().filter(|one| !listed(&self.0.harmless, one)).collect();
                moves.dropped(&checks, &new).map(|value| format!("no longer has `{value}`"))
            }
            Worse::Falls => {
                (number(&new).unwrap_or(0.0) < number(&old)?).then(|| "is lower".into())
            }
            Worse::On => gained("true").then(|| "is switched on".into()),

            Worse::Off => (gained("false")
                || (name == "strict" && count(&old, "true") > count(&new, "true")))
            .then(|| "is switched off".into()),
            Worse::Level => {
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
