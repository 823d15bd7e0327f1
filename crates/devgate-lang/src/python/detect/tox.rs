//! tox's settings, in each of the files that it reads them from.

use std::collections::BTreeMap;

use regex::{Captures, regex};
use serde_json::Value;

use super::section::{Environment, Section};
use crate::project::folder::{entries, items, scalar, strings};
use crate::project::{Folder, quote, shell};

type Ini = BTreeMap<String, BTreeMap<String, Vec<String>>>;

fn parse_ini(text: &str) -> Ini {
    let (mut ini, mut section, mut key) = (Ini::new(), String::new(), String::new());
    for line in text.replace("\\\n", " ").lines() {
        let mut value = line.split(" #").next().unwrap_or_default().trim();
        if value.starts_with(['#', ';']) {
            continue;
        } else if let Some(name) =
            line.trim_end().strip_prefix('[').and_then(|it| it.strip_suffix(']'))
        {
            section = name.to_owned();
            continue;
        } else if let Some((name, rest)) =
            value.split_once('=').filter(|_| !line.starts_with([' ', '\t']))
        {
            (key, value) = (name.trim().replace('_', ""), rest.trim());
        }
        let lines = ini.entry(section.clone()).or_default().entry(key.clone()).or_default();
        lines.extend((!value.is_empty()).then(|| value.to_owned()));
    }
    ini
}

/// Whether a factor such as `py312` or `3.12` only names a version of Python.
fn is_version(factor: &str) -> bool {
    regex!(r"^(py(py)?|py(py)?[0-9.]+t?|3\.[0-9]+t?)$").is_match(factor)
}

fn tox_ini(ini: &Ini, name: &str) -> Section {
    let factors: Vec<_> = name.split('-').collect();
    let is_for_it = |title: &&String| {
        let Some(own) = title.strip_prefix("testenv:") else { return false };
        let own = regex!(r"py[0-9.]*\{[^}]*\}-|\{py[^}]*\}-").replace(own, "");
        own == name
            || own
                == factors
                    .iter()
                    .filter(|it| !is_version(it))
                    .copied()
                    .collect::<Vec<_>>()
                    .join("-")
    };
    let own = ini.keys().find(is_for_it).map_or("testenv", String::as_str);
    let get = |section: &str, key: &str| ini.get(section)?.get(&key.replace('_', "")).cloned();
    let lines = |key: &str| -> Vec<String> {
        let written = get(own, key).or_else(|| get("testenv", key)).unwrap_or_default();
        let whole = written.into_iter().flat_map(|line| {
            match regex!(r"^\{\[([^\]]+)\](\w+)\}$").captures(&line) {
                Some(other) => get(&other[1], &other[2]).unwrap_or_default(),
                None => vec![line],
            }
        });
        let applies = |condition: &str| {
            condition.split(',').any(|all| {
                all.trim()
                    .split('-')
                    .all(|it| factors.contains(&it.trim_start_matches('!')) != it.starts_with('!'))
            })
        };
        whole
            .filter_map(|line| {
                match regex!(r"^([\w!.,{} -]+):\s+(.*)")
                    .captures(&line)
                    .filter(|it| !it[1].replace(", ", ",").contains(' '))
                {
                    Some(found) => applies(&found[1]).then(|| found[2].to_owned()),
                    None => Some(line),
                }
            })
            .collect()
    };
    let names = |key| {
        lines(key)
            .join(",")
            .split(',')
            .map(|it| it.trim().to_owned())
            .filter(|it| !it.is_empty())
            .collect()
    };
    let is_true = |lines: Option<Vec<String>>| {
        lines.is_some_and(|it| it.concat().eq_ignore_ascii_case("true"))
    };
    let variables = lines("setenv")
        .into_iter()
        .filter_map(|it| it.split_once('=').map(|(k, v)| (k.trim().into(), v.trim().into())));
    // tox gives its commands to no shell.
    let commands = ["commandspre", "commands"].into_iter().flat_map(lines).map(|line| {
        regex!(r#""[^"]*"|'[^']*'|[^\s"']*[;&|<>$`*()][^\s"']*"#)
            .replace_all(&line, |word: &Captures| {
                if word[0].starts_with(['"', '\'']) && !word[0].contains(['$', '`']) {
                    word[0].to_owned()
                } else {
                    quote(word[0].trim_matches(['"', '\'']))
                }
            })
            .into_owned()
    });
    Section {
        packages: lines("deps"),
        extras: names("extras"),
        groups: names("dependencygroups"),
        variables: variables.collect(),
        commands: commands.collect(),
        dir: lines("changedir").pop().filter(|dir| dir != "{toxinidir}"),
        skips_project: is_true(Some(lines("skipinstall")))
            || is_true(get("tox", "skipsdist")) && !is_true(Some(lines("usedevelop"))),
    }
}

fn tox_toml(settings: &Value, name: &str) -> Section {
    let get = |key: &str| settings["env"][name].get(key).unwrap_or(&settings["env_run_base"][key]);
    let commands = items(get("commands_pre")).iter().chain(items(get("commands"))).map(|command| {
        let words = items(command).iter().map(|word| match scalar(word) {
            Some(word) if word.starts_with("{posargs") => word,
            Some(word) => quote(&word),
            None => format!(
                "{{posargs:{}}}",
                shell::join(&strings(&word["default"]).collect::<Vec<_>>())
            ),
        });
        words.collect::<Vec<_>>().join(" ")
    });
    Section {
        packages: strings(get("deps")).collect(),
        extras: strings(get("extras")).collect(),
        groups: strings(get("dependency_groups")).collect(),
        variables: entries(get("set_env"))
            .filter_map(|(name, it)| Some((name.clone(), scalar(it)?)))
            .collect(),
        commands: commands.collect(),
        dir: scalar(get("change_dir")),
        skips_project: *get("skip_install") == true,
    }
}

enum Settings {
    Ini(Ini),
    Toml(Value),
}

fn settings(folder: &Folder) -> (&'static str, Settings) {
    let in_pyproject = &folder.toml("pyproject.toml")["tool"]["tox"];
    if folder.has("tox.toml") {
        ("tox.toml", Settings::Toml(Value::clone(&folder.toml("tox.toml"))))
    } else if let Some(text) = in_pyproject["legacy_tox_ini"].as_str() {
        ("pyproject.toml", Settings::Ini(parse_ini(text)))
    } else if in_pyproject.is_object() {
        ("pyproject.toml", Settings::Toml(in_pyproject.clone()))
    } else {
        let file = folder.first_of(&["tox.ini"]).unwrap_or("setup.cfg");
        (file, Settings::Ini(parse_ini(&folder.text(file))))
    }
}

pub fn tox(folder: &Folder, name: &str, arguments: &str) -> Environment {
    let (source, settings) = settings(folder);
    let section = match settings {
        Settings::Ini(ini) => tox_ini(&ini, name),
        Settings::Toml(toml) => tox_toml(&toml, name),
    };
    section.into_environment(source, arguments, folder)
}

/// The environments that a bare `tox` runs besides those for versions of Python.
pub fn other_environments(folder: &Folder) -> Vec<String> {
    // With a `gh` table, a plugin chooses among them.
    let list = match settings(folder).1 {
        Settings::Ini(ini) if !ini.keys().any(|it| it == "gh" || it == "gh-actions") => {
            ini.get("tox").and_then(|it| it.get("envlist")).cloned().unwrap_or_default()
        }
        Settings::Toml(toml) if toml["gh"].is_null() => strings(&toml["env_list"]).collect(),
        _ => Vec::new(),
    };
    let list = regex!(r"\{[^}]*\}").replace_all(&list.join(","), "*").into_owned();
    let is_other =
        |name: &&str| regex!(r"^[\w.-]+$").is_match(name) && !name.split('-').any(is_version);
    list.split(',').map(str::trim).filter(is_other).map(str::to_owned).collect()
}
