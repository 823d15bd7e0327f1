//! tox, Hatch, nox, PDM and Poe, which keep commands and their packages in settings of their own.
//!
//! tox and Hatch hide the run from devgate's adapters and keep environments that outlive a commit,
//! so where their settings are plain, their commands run in the tree's own environment.

use std::collections::BTreeMap;

use regex::{Captures, regex};
use serde_json::Value;

use crate::project::Effect::{self, *};
use crate::project::ecosystem::Adapting;
use crate::project::folder::{entries, items, scalar, strings};
use crate::project::judge::text_publishes;
use crate::project::{Call, Folder, Reading, Script, quote, shell};

pub struct Environment {
    pub source: &'static str,
    /// The arguments of `pip install`.
    pub requirements: Option<String>,
    pub commands: Vec<String>,
    /// Nothing in it is left for its own tool to fill in.
    is_plain: bool,
}

/// What a section of tox's or Hatch's settings says.
#[derive(Default)]
struct Section {
    packages: Vec<String>,
    extras: Vec<String>,
    groups: Vec<String>,
    variables: Vec<(String, String)>,
    commands: Vec<String>,
    dir: Option<String>,
    skips_project: bool,
}

impl Section {
    fn into_environment(
        self,
        source: &'static str,
        arguments: &str,
        folder: &Folder,
    ) -> Environment {
        let fill = |text: &str, arguments: &str| {
            let known = regex!(
                r"\{(posargs|args|env:\w+|toxinidir|tox_root|root|envpython|env_python|envtmpdir|env_tmp_dir|envbindir|env_bin_dir|envname|env_name|/|:)(?::([^{}]*))?\}"
            );
            let once = |text: &str| {
                known
                    .replace_all(text, |found: &Captures| match &found[1] {
                        "posargs" | "args" if !arguments.is_empty() => arguments.to_owned(),
                        "toxinidir" | "tox_root" | "root" => ".".to_owned(),
                        "envpython" | "env_python" => "python3".to_owned(),
                        "envtmpdir" | "env_tmp_dir" => ".venv/tmp".to_owned(),
                        "envbindir" | "env_bin_dir" => ".venv/bin".to_owned(),
                        "envname" | "env_name" => "py".to_owned(),
                        sign @ ("/" | ":") => sign.to_owned(),
                        _ => found.get(2).map_or("", |default| default.as_str()).to_owned(),
                    })
                    .trim()
                    .to_owned()
            };
            once(&once(text))
        };
        let pyproject = folder.toml("pyproject.toml");
        let mut requirements = Vec::new();
        if !self.skips_project
            && (pyproject["project"].is_object()
                || pyproject["build-system"].is_object()
                || folder.has("setup.py"))
        {
            let extras = if self.extras.is_empty() {
                String::new()
            } else {
                format!("[{}]", self.extras.join(","))
            };
            requirements.push(format!("-e {}", quote(&format!(".{extras}"))));
        }
        for package in self
            .packages
            .iter()
            .map(|it| fill(it, ""))
            .chain(group_requirements(&pyproject, self.groups))
        {
            requirements.push(match package.split_at_checked(2) {
                Some((flag @ ("-r" | "-c" | "-e"), file)) => {
                    format!("{flag} {}", quote(file.trim()))
                }
                _ => quote(&package),
            });
        }
        let settings = self
            .variables
            .iter()
            .filter(|(name, _)| shell::is_variable_name(name) && name != "COVERAGE_FILE");
        let prefix: String =
            settings.map(|(name, value)| format!("{name}={} ", quote(&fill(value, "")))).collect();
        let commands = self
            .commands
            .iter()
            .map(|it| format!("{prefix}{}", fill(it.trim_start_matches("- "), arguments)));
        let commands: Vec<_> = commands.collect();
        let is_plain =
            self.dir.is_none() && !commands.iter().chain(&requirements).any(|it| it.contains('{'));
        let requirements = (!requirements.is_empty()).then(|| requirements.join(" "));
        Environment { source, requirements, commands, is_plain }
    }
}

/// What these dependency groups list, with the groups that they include.
pub fn group_requirements(pyproject: &Value, mut pending: Vec<String>) -> Vec<String> {
    let (mut seen, mut requirements) = (Vec::new(), Vec::new());
    while let Some(name) = pending.pop() {
        if !seen.contains(&name) {
            let group = &pyproject["dependency-groups"][&name];
            requirements.extend(strings(group));
            pending.extend(items(group).iter().flat_map(|entry| strings(&entry["include-group"])));
            seen.push(name);
        }
    }
    requirements.sort();
    requirements.dedup();
    requirements
}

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

fn tox(folder: &Folder, name: &str, arguments: &str) -> Environment {
    let in_pyproject = &folder.toml("pyproject.toml")["tool"]["tox"];
    let (source, section) = if folder.has("tox.toml") {
        ("tox.toml", tox_toml(&folder.toml("tox.toml"), name))
    } else if let Some(text) = in_pyproject["legacy_tox_ini"].as_str() {
        ("pyproject.toml", tox_ini(&parse_ini(text), name))
    } else if in_pyproject.is_object() {
        ("pyproject.toml", tox_toml(in_pyproject, name))
    } else {
        let file = folder.first_of(&["tox.ini"]).unwrap_or("setup.cfg");
        (file, tox_ini(&parse_ini(&folder.text(file)), name))
    };
    section.into_environment(source, arguments, folder)
}

/// `target` is a script or a command, with `ENV:` before it unless it is the default one's.
fn hatch(folder: &Folder, target: &str, arguments: &str) -> Environment {
    let (own_file, pyproject) = (folder.toml("hatch.toml"), folder.toml("pyproject.toml"));
    let (source, all) = match own_file.get("envs") {
        Some(all) => ("hatch.toml", all),
        None => ("pyproject.toml", &pyproject["tool"]["hatch"]["envs"]),
    };
    let (name, script) = target.split_once(':').unwrap_or(("default", target));
    let own = &all[name.split('.').next().unwrap_or(name)];
    let stands_alone = own["detached"] == true || name == "hatch-test";
    let parent = if stands_alone {
        &Value::Null
    } else {
        &all[own["template"].as_str().unwrap_or("default")]
    };
    let get = |key: &str| own.get(key).unwrap_or(&parent[key]);
    let (mut commands, mut pending, mut steps) =
        (Vec::new(), vec![format!("{script} {arguments}")], 0..100);
    while let (Some(line), Some(_)) = (pending.pop(), steps.next()) {
        let (first, rest) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
        match own["scripts"].get(first).or(parent["scripts"].get(first)) {
            Some(lines)
                if !strings(lines).any(|it| it.split(' ').next() == Some(first))
                    || commands.is_empty() && steps.start == 1 =>
            {
                let with_arguments = strings(lines).map(|it| {
                    if rest.is_empty() {
                        it
                    } else {
                        regex!(r"\{args[^}]*\}").replace(&it, regex::NoExpand(rest)).into_owned()
                    }
                });
                pending.extend(with_arguments.collect::<Vec<_>>().into_iter().rev());
            }
            _ if name == "hatch-test" && first == "run" => commands.push(format!("pytest {rest}")),
            _ => commands.push(line.trim().to_owned()),
        }
    }
    let mut packages: Vec<_> =
        strings(get("dependencies")).chain(strings(get("extra-dependencies"))).collect();
    packages.extend((name == "hatch-test").then(|| "pytest".to_owned()));
    let section = Section {
        packages,
        extras: strings(get("features")).collect(),
        groups: strings(get("dependency-groups")).collect(),
        variables: entries(get("env-vars"))
            .filter_map(|(name, it)| Some((name.clone(), scalar(it)?)))
            .collect(),
        commands,
        dir: None,
        skips_project: own["detached"] == true || *get("skip-install") == true,
    };
    section.into_environment(source, "", folder)
}

/// The environments that a call of tox or Hatch runs. Of those for versions of Python, one is enough.
fn called(
    call: &Call,
    folder: &Folder,
    variables: &BTreeMap<String, String>,
) -> Option<Vec<Environment>> {
    let after_dashes: Vec<_> =
        call.arguments.iter().skip_while(|it| *it != "--").skip(1).cloned().collect();
    if call.is("tox") {
        let by_variable = variables.get("TOXENV").or(variables.get("TOX_ENV")).map(String::as_str);
        let listed = call
            .value("-e|-f|-m")
            .or(call.arguments.iter().find_map(|it| it.strip_prefix("-e")))
            .or(by_variable);
        let names = listed.unwrap_or("py").split(',').map(|name| {
            regex!(r"^\$\{\{.*\}\}|^py\$\{\{.*\}\}|^\$\(.*\)|^\$\w+").replace(name, "py")
        });
        let found = names.map(|name| tox(folder, &name, &shell::join(&after_dashes)));
        // With no name tox runs its list, whose tests may be behind a factor.
        let found = found.map(|it| {
            if it.commands.is_empty() && listed.is_none() {
                tox(folder, "py-tests", "")
            } else {
                it
            }
        });
        Some(found.collect())
    } else if call.fits("hatch ^run|test") {
        let start = call.arguments.iter().position(|it| it == "run" || it == "test")?;
        if call.arguments[start] == "test" {
            return Some(vec![hatch(folder, "hatch-test:run", "")]);
        }
        let (target, arguments) =
            crate::project::call::skip_flags(&call.arguments[start + 1..], "").split_first()?;
        let target = call
            .value("-e|--env")
            .filter(|_| start > 0)
            .map_or(target.clone(), |it| format!("{it}:{target}"));
        Some(vec![hatch(folder, &target, &shell::join(arguments))])
    } else {
        None
    }
}

pub fn read(call: &Call, folder: &Folder) -> Option<Reading> {
    if call.fits("tox --notest, nox --install-only, hatch env") {
        return Some(Nothing.into());
    } else if call.fits("hatch fmt") {
        return Some(if call.has("--check") { Lint } else { Rewrites }.into());
    } else if call.is("nox") {
        return Some(nox(call, folder));
    } else if let Some(environments) = called(call, folder, &BTreeMap::new()) {
        let name = call.value("-e|-f|-m").unwrap_or(if call.is("tox") { "test" } else { "" });
        let commands = environments.into_iter().flat_map(|it| it.commands);
        let mut scripts: Vec<_> =
            commands.map(|command| Script::new(name, command, folder)).collect();
        scripts.extend(scripts.is_empty().then(|| Script::opaque(name, folder)));
        return Some(scripts.into());
    }
    let tools =
        &folder.toml(if call.is("pdm|poe") { "pyproject.toml" } else { return None })["tool"];
    let name = call.operands("").into_iter().find(|word| *word != "run")?;
    let script = if call.is("pdm") {
        tools["pdm"]["scripts"].get(name)?
    } else {
        tools["poe"]["tasks"].get(name)?
    };
    let parts = strings(&script["composite"]).chain(strings(&script["sequence"]));
    let parts = parts.map(|part| format!("{} run {part}", call.program));
    let words = strings(&script["cmd"]).collect::<Vec<_>>().join(" ");
    let commands = strings(script).chain(strings(&script["shell"])).chain(parts).chain([words]);
    Some(commands.map(|command| Script::new(name, command, folder)).collect::<Vec<_>>().into())
}

/// Each session of a noxfile, with its text.
fn sessions(noxfile: &str) -> impl Iterator<Item = (String, &str)> {
    noxfile.split("\n@").filter(|part| regex!(r"^[\w.]*session\b").is_match(part)).filter_map(
        |part| {
            let name = regex!(r#"name=["']([\w-]+)|def (\w+)"#).captures(part)?;
            Some((name.get(1).or(name.get(2))?.as_str().to_owned(), part))
        },
    )
}

/// The string literals of each call of a session's method.
fn literals(session: &str, method: &str) -> Vec<Vec<String>> {
    let calls = session.split(&format!(".{method}(")).skip(1).map(String::from).collect::<Vec<_>>();
    let words = |call: &String| {
        let arguments =
            regex!(r#"^(?:"[^"]*"|'[^']*'|[^()*="'])*"#).find(call).map_or("", |it| it.as_str());
        regex!(r#""([^"]*)"|'([^']*)'"#)
            .find_iter(arguments)
            .map(|it| it.as_str().trim_matches(['"', '\'']).to_owned())
            .collect()
    };
    calls.iter().map(words).collect()
}

fn nox(call: &Call, folder: &Folder) -> Reading {
    let noxfile = folder.text("noxfile.py");
    let wanted: Vec<_> = call
        .operands("-p|--python|--force-python|-db")
        .into_iter()
        .chain(call.values("--session"))
        .collect();
    let is_wanted = |name: &str| {
        wanted.is_empty()
            || wanted.iter().any(|it| {
                it.split(['(', '.'])
                    .next()
                    .is_some_and(|it| it == name || it == format!("{name}-3"))
            })
    };
    let mut reading = Reading::default();
    for (name, text) in sessions(&noxfile).filter(|(name, text)| {
        is_wanted(name) && !(wanted.is_empty() && text.contains("default=False"))
    }) {
        reading.effects.extend(text_publishes(text).then_some(Publishes));
        reading.scripts.extend(
            literals(text, "run")
                .iter()
                .map(|words| Script::new(&name, shell::join(words), folder)),
        );
    }
    if reading.scripts.is_empty() {
        reading
            .effects
            .push(wanted.first().and_then(|name| Effect::named(name)).unwrap_or(Unknown));
    }
    reading
}

/// CI's call of tox or Hatch as the commands that it stands for.
pub fn unwrapped(at: &Adapting) -> Option<String> {
    let mut call = at.call.clone();
    while let Some(inner) = super::ECOSYSTEM.wrappers.iter().find_map(|it| call.inside(it)) {
        call = inner;
    }
    let environments =
        called(&call, at.folder, at.variables).filter(|_| !call.has("--notest|-c"))?;
    if !environments.iter().all(|it| it.is_plain && !it.commands.is_empty()) {
        return None;
    }
    let installs = environments
        .iter()
        .filter_map(|it| Some(format!("pip install {}", it.requirements.as_ref()?)));
    let commands = environments.iter().flat_map(|it| it.commands.clone());
    Some(installs.chain(commands).collect::<Vec<_>>().join("\n"))
}

/// The tests as tox or Hatch run them, for a project whose lock file does not say what they need.
pub fn for_tests(folder: &Folder) -> Option<Environment> {
    if folder.has_any(&["uv.lock", "poetry.lock", "pdm.lock"]) {
        return None;
    }
    let of_tox = ["py", "py-tests", "test", "tests"].map(|name| tox(folder, name, ""));
    let scripts = [
        "test",
        "test:test",
        "test:run",
        "tests:run",
        "test:unit",
        "tests",
        "test:cov",
        "cov",
        "hatch-test:run",
    ];
    let pyproject = folder.toml("pyproject.toml");
    let environments =
        [&pyproject["tool"]["hatch"]["envs"], &folder.toml("hatch.toml")["envs"].clone()]
            .map(Value::clone);
    let is_declared = |target: &&str| {
        let (name, script) = target.split_once(':').unwrap_or(("default", target));
        environments.iter().any(|all| {
            all[name]["scripts"].get(script).is_some()
                || name == "hatch-test" && all[name].is_object()
        })
    };
    let of_hatch = scripts.into_iter().filter(is_declared).map(|target| hatch(folder, target, ""));
    of_tox.into_iter().chain(of_hatch).filter(|it| it.is_plain).find_map(|mut environment| {
        environment.commands.retain(|command| {
            let judged =
                crate::project::judge::judge_step("test", command, folder, &BTreeMap::new());
            judged.has(Test) && judged.only_checks()
        });
        (!environment.commands.is_empty()).then_some(environment)
    })
}

/// What a Pipfile, or the test session of a noxfile, says that the tests need.
pub fn other_requirements(folder: &Folder) -> Vec<String> {
    let (pipfile, noxfile) = (folder.toml("Pipfile"), folder.text("noxfile.py"));
    let listed = entries(&pipfile["packages"]).chain(entries(&pipfile["dev-packages"]));
    let pinned = listed.filter_map(|(name, it)| {
        Some(format!("{name}{}", it.as_str().or(it["version"].as_str())?.trim_matches('*')))
    });
    let testing = sessions(&noxfile).find(|(name, _)| Effect::named(name) == Some(Test));
    let installed = testing.into_iter().flat_map(|(_, text)| literals(text, "install")).flatten();
    pinned
        .chain(installed.filter(|it| regex!(r"^[A-Za-z][\w\[\],-]*([<>=~!].*)?$").is_match(it)))
        .collect()
}
