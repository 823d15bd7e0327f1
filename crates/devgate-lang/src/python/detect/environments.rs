//! tox, Hatch, nox, PDM and Poe, which keep commands and their packages in settings of their own.
//!
//! tox and Hatch may not be installed, and their environments are not kept warm, so where their
//! settings are plain, their commands run in the tree's own environment.

use std::collections::BTreeMap;

use regex::regex;
use serde_json::Value;

use super::hatch::hatch;
use super::nox::{literals, nox, sessions};
use super::section::Environment;
use super::tox::{other_environments, tox};
use crate::project::Effect::{self, *};
use crate::project::ecosystem::Adapting;
use crate::project::folder::{entries, items, strings};
use crate::project::{Call, Folder, Reading, Script, shell};

fn chosen<'a>(tox: &'a Call, variables: &'a BTreeMap<String, String>) -> Option<&'a str> {
    let by_variable = variables.get("TOXENV").or(variables.get("TOX_ENV")).map(String::as_str);
    let joined = tox.arguments.iter().find_map(|it| it.strip_prefix("-e"));
    tox.value("-e|-f|-m").or(joined).or(by_variable)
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
        let listed = chosen(call, variables);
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
    let scripts = commands_of(&call.program, script).into_iter().map(|command| match command {
        Some(command) => Script::new(name, command, folder),
        None => Script::opaque(name, folder),
    });
    Some(Vec::from_iter(scripts).into())
}

/// What a task of PDM or Poe runs. `None` stands for Python code, which no shell can run.
fn commands_of(program: &str, task: &Value) -> Vec<Option<String>> {
    let call = |name: &str| match program {
        "pdm" => format!("pdm run {name}"),
        _ => format!("poe {name}"),
    };
    let sequences = [&task["composite"], &task["sequence"], &task["parallel"]];
    let is_sequence = program == "poe" && task.is_array();
    let parts = sequences.into_iter().chain(is_sequence.then_some(task)).flat_map(items);
    let parts = parts.flat_map(|part| match part.as_str() {
        Some(text) => vec![match task["default_item_type"].as_str().unwrap_or("ref") {
            "ref" => Some(call(text)),
            "cmd" | "shell" => Some(text.to_owned()),
            _ => None,
        }],
        None => commands_of(program, part),
    });
    let own = strings(task).filter(|_| !is_sequence).chain(strings(&task["shell"]));
    let words = Some(Vec::from_iter(strings(&task["cmd"])).join(" ")).filter(|it| !it.is_empty());
    let own = own.chain(words).chain(task["ref"].as_str().map(call)).map(Some);
    let code = ["script", "expr", "call"].into_iter().filter_map(|key| task.get(key));
    own.chain(parts).chain(code.map(|_| None)).collect()
}

/// A sequence of Poe's that cannot be taken whole as its steps, so that the others still are.
pub fn poe_steps(at: &Adapting) -> Option<String> {
    let found = regex!(r"^((?:uv|poetry) run )?poe ([\w:-]+)$").captures(&at.statement.text)?;
    let task = &at.folder.toml("pyproject.toml")["tool"]["poe"]["tasks"][&found[2]];
    let launcher = found.get(1).map_or("", |it| it.as_str());
    let steps = commands_of("poe", task).into_iter().map(|it| Some(format!("{launcher}{}", it?)));
    let steps: Vec<_> = steps.collect::<Option<_>>()?;
    let is_refused = crate::project::judge::judge(&found[0], at.folder).refused().is_some();
    (is_refused && steps.len() > 1).then(|| steps.join("\n"))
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
    let is_bare = call.is("tox") && chosen(&call, at.variables).is_none();
    // What an environment such as `docs` needs is not installed only to leave its command out.
    let judged = crate::project::judge::judge(&at.statement.text, at.folder);
    if call.is("tox") && judged.kind().is_none() && judged.refused().is_some() {
        return None;
    }
    let others = if is_bare { other_environments(at.folder) } else { Vec::new() };
    let others = others.into_iter().map(|name| format!("tox -e {name}"));
    let installs = environments
        .iter()
        .filter_map(|it| Some(format!("pip install {}", it.requirements.as_ref()?)));
    let commands = environments.iter().flat_map(|it| it.commands.clone());
    Some(installs.chain(commands).chain(others).collect::<Vec<_>>().join("\n"))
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
