//! What a package manager's call does, and which scripts of which packages it runs.

use crate::project::Effect::*;
use crate::project::call::{matches_word, skip_flags};
use crate::project::ecosystem::look_up;
use crate::project::folder::{items, keys, strings};
use crate::project::{Call, Folder, Reading, Script, shell};

const FOLDER_FLAGS: &str = "--prefix|-C|--dir|--cwd";
const VALUED: &str = "--prefix|-C|--dir|--cwd|--filter|-F|--workspace|--scope|--concurrency|--include|--exclude|--from|-j|--jobs";
pub const DENO_FILES: [&str; 2] = ["deno.json", "deno.jsonc"];

pub fn read(call: &Call, folder: &Folder) -> Option<Reading> {
    match look_up(super::TOOLS, call) {
        Some(Browser) => {
            return Some(Reading { effects: vec![Browser, Test], ..Reading::default() });
        }
        // Installing a browser says that the job's tests use one.
        Some(Machine) if call.is("playwright|cypress|puppeteer") => {
            return Some(Reading { effects: vec![Browser, Machine], ..Reading::default() });
        }
        _ => {}
    }
    if call.is("npm|pnpm|yarn|bun") {
        manager(call, folder)
    } else if call.is("run-s|run-p|npm-run-all|npm-run-all2") {
        Some(
            call.operands("").iter().flat_map(|it| matching(it, folder)).collect::<Vec<_>>().into(),
        )
    } else if call.is("concurrently|conc") {
        let commands = call.operands("-n|--names|-c|--prefix-colors|-p|--prefix|-m|-s").into_iter();
        let scripts = commands.flat_map(|command| match command.split_once(':') {
            Some(("npm" | "pnpm" | "yarn" | "bun", pattern)) => matching(pattern, folder),
            _ => vec![Script::new("", command, folder)],
        });
        Some(scripts.collect::<Vec<_>>().into())
    } else if call.is("turbo|lerna|nx") && look_up(super::TOOLS, call).is_none() {
        Some(orchestrated(call, folder))
    } else if call.fits("deno ^task") {
        let name = *call.operands("-c|--config|--cwd").get(1)?;
        let folder = folder.nearest_with(&DENO_FILES)?;
        let task = folder.json(folder.first_of(&DENO_FILES)?)["tasks"][name].clone();
        let needs = strings(&task["dependencies"]).map(|need| format!("deno task {need}"));
        let commands = strings(&task).chain(strings(&task["command"])).chain(needs);
        Some(commands.map(|it| Script::new(name, it, &folder)).collect::<Vec<_>>().into())
    } else if call.fits("node --run") {
        Some(script(call.value("--run")?, "", folder).into())
    } else {
        None
    }
}

fn manager(call: &Call, folder: &Folder) -> Option<Reading> {
    let valued = if call.is("npm") { format!("{VALUED}|-w") } else { VALUED.to_owned() };
    let folder = folder.enter(call.value(FOLDER_FLAGS).unwrap_or_default())?;
    let folder = folder.nearest_with(&["package.json"]).unwrap_or(folder);
    let mut selectors = call.values(if call.is("npm") { "-w|--workspace" } else { "--filter|-F" });
    let mut is_for_all = call.has("--workspaces|-ws|--recursive") || call.fits("pnpm -r");
    let mut rest = skip_flags(&call.arguments, &valued);
    while let [first, after @ ..] = rest {
        match (first.as_str(), after) {
            ("workspace", [name, ..]) => {
                selectors.push(name);
                rest = &after[1..];
            }
            ("workspaces" | "foreach" | "recursive", _) => (is_for_all, rest) = (true, after),
            _ => break,
        }
        rest = skip_flags(rest, &valued);
    }
    let Some((command, after)) = rest.split_first() else {
        return Some(if call.is("yarn") && !call.has("-v") { Installs } else { Nothing }.into());
    };
    let is_explicit = matches!(command.as_str(), "run" | "run-script");
    let (name, arguments) =
        if is_explicit { skip_flags(after, &valued).split_first()? } else { (command, after) };
    let name = if name == "t" { "test" } else { name };
    if !is_explicit {
        if matches_word("install|i|ci|clean-install|add|global", name) {
            return Some(install(call, name, skip_flags(after, &valued)).into());
        } else if matches_word("rebuild|dedupe|prune|fetch", name) {
            return Some(Adds.into());
        }
        let own = Call::new(&[call.program.clone(), name.to_owned()])?;
        if matches_word("exec|dlx|x", name) || look_up(super::TOOLS, &own).is_some() {
            return None;
        }
    }
    let passed = arguments.iter().skip_while(|word| call.is("npm") && *word != "--");
    let passed = shell::join(&passed.filter(|word| *word != "--").cloned().collect::<Vec<_>>());
    let packages = if is_for_all || !selectors.is_empty() {
        selected(&folder, &selectors)
    } else {
        vec![folder.clone()]
    };
    let mut scripts: Vec<_> = packages.iter().flat_map(|it| script(name, &passed, it)).collect();
    if scripts.is_empty() && !call.is("npm") && !is_for_all {
        // These managers also run the programs of installed packages, and Bun runs files.
        scripts.push(Script::new("", format!("{} {passed}", shell::quote(name)), &folder));
    }
    Some(scripts.into())
}

fn install(call: &Call, command: &str, packages: &[String]) -> crate::project::Effect {
    // Short flags may be joined, as in `-fg`.
    let has_g = |flag: &String| regex::regex!("^-[A-Za-z]?g[A-Za-z]?$").is_match(flag);
    if call.arguments.iter().any(has_g)
        || call.has("--global|--location=global")
        || command == "global"
    {
        // devgate starts a package manager that is not installed by itself.
        let is_manager = |name: &String| matches_word("-*|add|npm*|pnpm*|yarn*|corepack*", name);
        return if packages.iter().all(is_manager) { Nothing } else { Machine };
    }
    let names_packages = packages
        .first()
        .is_some_and(|_| !call.has("--cache|--loglevel|--network-timeout|--include|--omit|--mode"));
    match (names_packages, call.has("--no-save")) {
        (false, _) => Installs,
        (true, true) => Adds,
        (true, false) => Rewrites,
    }
}

/// A package's script with its hooks, or nothing if it has none of that name.
fn script(name: &str, arguments: &str, package: &Folder) -> Vec<Script> {
    let manifest = package.json("package.json");
    let Some(text) = manifest["scripts"][name].as_str() else { return Vec::new() };
    let mut scripts = vec![Script::new(name, format!("{text} {arguments}"), package)];
    for hook in ["pre", "post"].map(|hook| format!("{hook}{name}")) {
        scripts.extend(
            manifest["scripts"][&hook].as_str().map(|text| Script::new("build", text, package)),
        );
    }
    scripts
}

/// The scripts that a pattern such as `lint:*` names.
fn matching(pattern: &str, package: &Folder) -> Vec<Script> {
    let (pattern, arguments) = pattern.split_once(' ').unwrap_or((pattern, ""));
    let pattern = pattern.replace("**", "*");
    let names = keys(&package.json("package.json")["scripts"]).collect::<Vec<_>>();
    let names = names.iter().filter(|name| matches_word(&pattern, name));
    names.flat_map(|name| script(name, arguments, package)).collect()
}

pub fn is_workspace(folder: &Folder) -> bool {
    folder.has_any(&["pnpm-workspace.yaml", "nx.json", "lerna.json"])
        || !folder.json("package.json")["workspaces"].is_null()
}

pub fn members<'a>(workspace: &Folder<'a>) -> Vec<Folder<'a>> {
    let manifest = workspace.json("package.json");
    let lists = [
        &manifest["workspaces"],
        &manifest["workspaces"]["packages"],
        &workspace.yaml("pnpm-workspace.yaml")["packages"].clone(),
        &workspace.json("lerna.json")["packages"].clone(),
    ];
    let mut patterns: Vec<_> = lists.into_iter().flat_map(strings).collect();
    if patterns.is_empty() {
        patterns.push("**".to_owned());
    }
    let folders = patterns.iter().flat_map(|pattern| workspace.folders_matching(pattern));
    folders
        .filter(|it| it.dir != workspace.dir && it.has_any(&["package.json", "project.json"]))
        .collect()
}

/// The members that selectors name. Those that devgate cannot follow stand for all.
fn selected<'a>(folder: &Folder<'a>, selectors: &[&str]) -> Vec<Folder<'a>> {
    let mut around = [folder.clone()].into_iter().chain(folder.above());
    let all = members(&around.find(is_workspace).unwrap_or_else(|| folder.clone()));
    let is_named = |member: &&Folder| {
        let manifest = member.json("package.json");
        let names = [manifest["name"].as_str().unwrap_or_default(), &member.dir];
        let patterns = selectors.iter().map(|it| it.trim_matches(['.', '/', '{', '}']));
        patterns.into_iter().any(|pattern| names.iter().any(|name| matches_word(pattern, name)))
    };
    let named: Vec<_> = all.iter().filter(is_named).cloned().collect();
    if named.is_empty() { all } else { named }
}

/// Turborepo, Nx and Lerna run the members' tasks of a name, and those that these depend on.
fn orchestrated(call: &Call, folder: &Folder) -> Reading {
    if call.values("--filter").iter().any(|filter| filter.contains('[')) {
        return Partial.into();
    }
    let named = call.operands(VALUED).into_iter().chain(call.values("--target|--targets"));
    let named =
        named.filter(|word| !["run", "run-many"].contains(word)).flat_map(|it| it.split(','));
    let mut pending: Vec<String> = named.map(String::from).collect();
    let settings = [folder.json("turbo.json"), folder.json("nx.json")];
    let packages = selected(folder, &call.values("--filter|-F|--scope"));
    let (mut seen, mut scripts) = (Vec::new(), Vec::new());
    while let Some(task) = pending.pop() {
        if seen.contains(&task) {
            continue;
        }
        let before = scripts.len();
        for package in &packages {
            scripts.extend(script(&task, "", package));
            let target = &package.json("project.json")["targets"][&task];
            let commands =
                [&target["command"], &target["options"]["command"], &target["options"]["commands"]];
            let commands = commands
                .into_iter()
                .flat_map(items)
                .filter_map(|it| it.as_str().or(it["command"].as_str()));
            scripts.extend(commands.map(|command| Script::new(&task, command, folder)));
        }
        if scripts.len() == before && crate::project::Effect::named(&task).is_some() {
            scripts.push(Script::opaque(&task, folder));
        }
        let tables =
            settings.iter().flat_map(|it| [&it["tasks"], &it["pipeline"], &it["targetDefaults"]]);
        let needs = tables.flat_map(|table| strings(&table[&task]["dependsOn"]));
        pending.extend(
            needs.map(|need| need.rsplit(['^', '#']).next().unwrap_or_default().to_owned()),
        );
        seen.push(task);
    }
    scripts.into()
}
