//! Hatch's environments and their scripts.

use regex::regex;
use serde_json::Value;

use super::section::{Environment, Section};
use crate::project::Folder;
use crate::project::folder::{entries, scalar, strings};

/// `target` is a script or a command, with `ENV:` before it unless it is the default one's.
pub fn hatch(folder: &Folder, target: &str, arguments: &str) -> Environment {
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
