//! The setup and checks that a `package.json` or `deno.json` gives.

use std::rc::Rc;

use regex::regex;
use serde_json::Value;

use super::scripts::{DENO_FILES, is_workspace, members};
use crate::project::Effect::{self, *};
use crate::project::ecosystem::has_tests;
use crate::project::folder::keys;
use crate::project::{Folder, Judgement, Plan, judge, quote};

/// The scripts that can be each check, best first.
const SCRIPTS: &[(Effect, &str)] = &[
    (Build, "build"),
    (
        Typecheck,
        "typecheck type-check check-types check:types check:type types:check test:types tsc",
    ),
    (Lint, "lint:check lint:ci check:lint lint"),
    (
        Test,
        "test test:unit test:run test:ci unit test-unit test-api tests-only test:js test:node tests test:all test:vitest test:jest",
    ),
];
/// Programs that a script can name only if a package of that name is declared.
const LINTERS: &str = "eslint|prettier|xo|standard|oxlint|stylelint|jshint";

#[derive(Clone, Copy, PartialEq)]
enum Manager {
    Npm,
    Pnpm,
    Yarn,
    Bun,
}

const MANAGERS: &[(Manager, &str, &[&str])] = &[
    (Manager::Pnpm, "pnpm", &["pnpm-lock.yaml", "pnpm-workspace.yaml"]),
    (Manager::Yarn, "yarn", &["yarn.lock"]),
    (Manager::Bun, "bun", &["bun.lock", "bun.lockb", "bunfig.toml"]),
    (Manager::Npm, "npm", &["package-lock.json", "npm-shrinkwrap.json"]),
];

struct Package<'a> {
    folder: &'a Folder<'a>,
    json: Rc<Value>,
    manager: Manager,
    /// How to start the manager.
    program: String,
    is_locked: bool,
}

pub fn plan(folder: &Folder) -> Option<Plan> {
    if let Some(file) = folder.first_of(&DENO_FILES)
        && folder.json("package.json")["scripts"]["test"].is_null()
    {
        return Some(deno(folder, file));
    }
    let mut plan = Plan::of(folder.first_of(&["package.json"])?);
    let package = Package::read(folder);
    plan.covers_below = is_workspace(folder);
    for &(kind, names) in SCRIPTS {
        if kind != Build || !tracks_its_build(folder) {
            plan.add(kind, package.check(kind, names));
        }
    }
    let has_dependencies = package.dependencies().next().is_some();
    plan.setup = (has_dependencies || plan.covers_below).then(|| package.install());
    Some(plan)
}

fn deno(folder: &Folder, file: &str) -> Plan {
    let mut plan = Plan { covers_below: true, ..Plan::of(file) };
    let task = judge("deno task test", folder);
    if task.has(Test) && task.only_checks() {
        plan.add(Test, "deno task test".to_owned());
    } else if has_tests(folder, &super::super::LANGUAGE) {
        plan.add(Test, "deno test --allow-all".to_owned());
    }
    plan
}

/// Building would then rewrite tracked files.
fn tracks_its_build(folder: &Folder) -> bool {
    let ignored = folder.text(".gitignore")
        + &folder.above().map(|it| it.text(".gitignore")).collect::<String>();
    folder.has("dist") && !ignored.contains("dist")
}

/// The command that starts a package manager that is not installed, at the version that is pinned.
pub fn start_of(manager: &str, folder: &Folder) -> String {
    let around = [folder.clone()].into_iter().chain(folder.above());
    let mut declared = around
        .filter_map(|it| Some(it.json("package.json")["packageManager"].as_str()?.to_owned()));
    let declared = declared.find(|declared| declared.starts_with(manager));
    let pinned = declared.as_deref().and_then(|it| it.split('+').next()).unwrap_or(manager);
    // Only Yarn 1 is a package of npm's.
    if pinned.starts_with("yarn@") && !pinned.starts_with("yarn@1.") {
        return "corepack yarn".to_owned();
    }
    // Unlike corepack, npx lets scripts call the manager by name.
    format!("npx --yes {}", quote(pinned))
}

impl<'a> Package<'a> {
    fn read(folder: &'a Folder<'a>) -> Self {
        let json = folder.json("package.json");
        let declared = json["packageManager"].as_str().unwrap_or_default();
        let named = MANAGERS.iter().find(|(_, name, _)| declared.split('@').next() == Some(name));
        let locked = || MANAGERS.iter().find(|(_, _, files)| folder.has_any(files));
        let &(manager, name, files) = named.or_else(locked).unwrap_or(&MANAGERS[3]);
        let is_at_hand = manager == Manager::Npm || folder.installed(name);
        let program = if is_at_hand { name.into() } else { start_of(name, folder) };
        let is_locked = files.iter().any(|file| file.contains("lock") && folder.has(file))
            || folder.has("npm-shrinkwrap.json");
        Self { folder, json, manager, program, is_locked }
    }

    fn dependencies(&self) -> impl Iterator<Item = String> {
        keys(&self.json["dependencies"]).chain(keys(&self.json["devDependencies"]))
    }

    fn is_modern_yarn(&self) -> bool {
        let declared = self.json["packageManager"].as_str();
        declared.map_or(self.folder.has(".yarnrc.yml"), |name| !name.starts_with("yarn@1."))
    }

    fn install(&self) -> String {
        let arguments = match (self.manager, self.is_locked) {
            (Manager::Npm, true) => "ci --no-audit --no-fund",
            (Manager::Npm, false) => "install --no-package-lock --no-audit --no-fund",
            (Manager::Yarn, true) if self.is_modern_yarn() => "install --immutable",
            (Manager::Yarn, false) if self.is_modern_yarn() => "install --no-immutable",
            (_, true) => "install --frozen-lockfile",
            (Manager::Bun, false) => "install --no-save",
            (_, false) => "install --no-lockfile",
        };
        format!("{} {arguments}", self.program)
    }

    fn run(&self, script: &str) -> String {
        // `bun test` is bun's own runner, not the script.
        let run = if script == "test" && self.manager != Manager::Bun { "" } else { " run" };
        format!("{}{run} {}", self.program, quote(script))
    }

    fn exec(&self, command: &str) -> String {
        match self.manager {
            Manager::Npm => format!("npx --no-install {command}"),
            Manager::Pnpm => format!("{} exec {command}", self.program),
            Manager::Yarn | Manager::Bun => format!("{} run {command}", self.program),
        }
    }

    /// The first command that is a check of this kind and no more. A browser suite is the last resort.
    fn check(&self, kind: Effect, names: &str) -> Option<String> {
        let own = names.split(' ').filter(|name| self.json["scripts"][name].is_string());
        let mut candidates: Vec<_> = own.map(|name| self.run(name)).collect();
        if kind == Test {
            candidates.extend(self.other_ways_to_test());
        } else if kind == Build && self.builds_on_install() {
            candidates.push(self.run("prepare"));
        }
        candidates.extend(names.split(' ').filter_map(|name| self.run_in_members(name)));
        if kind == Test {
            let suites = keys(&self.json["scripts"])
                .filter(|name| regex!(r"^(test[:-])?e2e$").is_match(name));
            candidates.extend(suites.map(|name| self.run(&name)));
        }
        let judged = candidates.into_iter().map(|command| (judge(&command, self.folder), command));
        let usable = judged.filter(|(judged, _)| self.is_usable(kind, judged));
        usable.min_by_key(|(judged, _)| judged.has(Browser)).map(|(_, command)| command)
    }

    fn is_usable(&self, kind: Effect, judged: &Judgement) -> bool {
        let declares = |program: &str| self.dependencies().any(|name| name.contains(program));
        let mut linters = judged.calls.iter().filter(|call| call.is(LINTERS));
        let is_of_kind = if kind == Test {
            judged.has(Test)
        } else {
            judged.kind().is_some_and(|it| it != Test)
        };
        is_of_kind
            && judged.only_checks()
            && (kind == Test
                || is_workspace(self.folder)
                || linters.all(|call| declares(&call.program)))
    }

    /// For a project whose test script is missing, watches, rewrites or tests only what has changed.
    fn other_ways_to_test(&self) -> Vec<String> {
        let mut commands = Vec::new();
        if self.folder.has("nx.json") || self.json["scripts"]["test"].to_string().contains("nx ") {
            commands.push(self.exec("nx run-many --target=test --all"));
        } else if self.folder.has("turbo.json") {
            commands.push(self.exec("turbo run test"));
        }
        let runners =
            [("vitest", "vitest run"), ("jest", "jest"), ("mocha", "mocha"), ("ava", "ava")];
        let declared =
            runners.iter().find(|(name, _)| !self.json["devDependencies"][name].is_null());
        commands.extend(declared.map(|(_, command)| self.exec(command)));
        let steps =
            self.json["scripts"]["test"].as_str().unwrap_or_default().split([' ', '&', ';']);
        let steps =
            steps.filter(|step| step.starts_with("test") && self.json["scripts"][step].is_string());
        commands.extend(steps.map(|step| self.run(step)));
        if self.manager == Manager::Bun
            && !is_workspace(self.folder)
            && has_tests(self.folder, &super::super::LANGUAGE)
        {
            commands.push(format!("{} test", self.program));
        }
        commands
    }

    /// A `prepare` script that compiles the code is the project's build.
    fn builds_on_install(&self) -> bool {
        let judged = judge("npm run prepare", self.folder);
        judged.calls_any("tsc|tshy|tsup|babel|rollup|esbuild|unbuild|webpack")
            && !judged.calls_any("husky")
    }

    fn run_in_members(&self, name: &str) -> Option<String> {
        let has_it = |member: &Folder| member.json("package.json")["scripts"][name].is_string();
        if !is_workspace(self.folder) || !members(self.folder).iter().any(has_it) {
            return None;
        }
        let program = &self.program;
        Some(match self.manager {
            Manager::Pnpm => format!("{program} --recursive --no-bail run {name}"),
            Manager::Bun => format!("{program} run --filter '*' {name}"),
            Manager::Yarn if self.is_modern_yarn() => {
                format!("{program} workspaces foreach --all --topological run {name}")
            }
            // Yarn 1 fails on a member without the script.
            Manager::Npm | Manager::Yarn => format!("npm run {name} --workspaces --if-present"),
        })
    }
}
