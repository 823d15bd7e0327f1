//! npm, pnpm, yarn and bun.

use std::collections::{BTreeMap, BTreeSet};

use regex::regex;
use serde_json::Value;

use super::{Folder, Installed, Kind, MOST_FOLDERS, Plan, only_checks, quote};

/// The scripts that can be each check, best first.
const SCRIPTS: &[(Kind, &[&str])] = &[
    (Kind::Build, &["build"]),
    (
        Kind::Typecheck,
        &[
            "typecheck",
            "type-check",
            "check-types",
            "check:types",
            "check:type",
            "types:check",
            "test:types",
            "tsc",
        ],
    ),
    (Kind::Lint, &["lint:check", "lint:ci", "check:lint", "lint"]),
    (
        Kind::Test,
        &[
            "test",
            "test:unit",
            "test:run",
            "test:ci",
            "unit",
            "test-unit",
            "test-api",
            "tests-only",
            "test:js",
            "test:node",
        ],
    ),
];
const MOST_STEPS: usize = 10;
/// Programs that a script can name only if a package of that name is declared.
const LINTERS: &[&str] = &["eslint", "prettier", "xo", "standard", "oxlint", "stylelint", "jshint"];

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
    (Manager::Bun, "bun", &["bun.lock", "bun.lockb"]),
    (Manager::Npm, "npm", &["package-lock.json", "npm-shrinkwrap.json"]),
];

struct Package<'a> {
    folder: &'a Folder,
    json: Value,
    manager: Manager,
    /// How to start the manager.
    program: String,
    is_locked: bool,
}

pub fn plan(folder: &Folder, installed: Installed) -> Option<Plan> {
    if !folder.has("package.json") {
        return None;
    }
    let package = Package::read(folder, installed);
    let is_workspace = folder.has("pnpm-workspace.yaml") || !package.json["workspaces"].is_null();
    let member_folders = if is_workspace { member_folders(folder) } else { Vec::new() };
    let members: Vec<_> = member_folders.iter().map(|it| Package::read(it, &|_| true)).collect();
    let mut plan = Plan { covers_below: is_workspace, ..Plan::default() };
    for (kind, names) in SCRIPTS {
        if *kind == Kind::Build && tracks_its_build(folder) {
            continue;
        }
        let script = names.iter().find(|name| {
            package.is_usable(name) && !package.hands_on_more_than_checks(name, &members)
        });
        let command = script.map(|name| package.run(name)).or_else(|| match kind {
            Kind::Test => package.bare_test_runner().or_else(|| package.step_of_test_script()),
            Kind::Build => package.build_on_install(),
            _ => None,
        });
        let in_members = || package.run_in_members(names, &members);
        plan.checks.extend(command.or_else(in_members).map(|command| (*kind, command)));
    }
    let has_dependencies = ["dependencies", "devDependencies"]
        .iter()
        .any(|key| package.json[key].as_object().is_some_and(|list| !list.is_empty()));
    plan.setup = (has_dependencies || is_workspace).then(|| package.install());
    Some(plan)
}

/// The packages one or two folders down.
fn member_folders(workspace: &Folder) -> Vec<Folder> {
    let tops = workspace.subfolders().into_iter().filter(|name| name != "node_modules");
    let folders = tops.map(|name| workspace.child(&name)).flat_map(|top| {
        let below: Vec<_> = top.subfolders().iter().map(|name| top.child(name)).collect();
        below.into_iter().chain([top])
    });
    folders.take(MOST_FOLDERS).filter(|folder| folder.has("package.json")).collect()
}

/// Building would then rewrite tracked files.
fn tracks_its_build(folder: &Folder) -> bool {
    let ignored = folder.text(".gitignore")
        + &folder.above().map(|it| it.text(".gitignore")).collect::<String>();
    folder.has("dist") && !ignored.contains("dist")
}

impl<'a> Package<'a> {
    fn read(folder: &'a Folder, installed: Installed) -> Self {
        let json = folder.json("package.json");
        let declared = json["packageManager"].as_str().unwrap_or_default();
        let named = MANAGERS.iter().find(|(_, name, _)| declared.split('@').next() == Some(name));
        let locked = || MANAGERS.iter().find(|(_, _, files)| folder.has_any(files));
        let &(manager, name, files) = named.or_else(locked).unwrap_or(&MANAGERS[3]);
        let pinned = declared.split('+').next().filter(|_| named.is_some()).unwrap_or(name);
        let program = match manager {
            _ if manager == Manager::Npm || installed(name) => name.into(),
            // Only Yarn 1 is a package of npm's.
            Manager::Yarn if named.is_some() && !pinned.starts_with("yarn@1.") => {
                "corepack yarn".into()
            }
            // Unlike corepack, npx lets scripts call the manager by name.
            _ => format!("npx --yes {}", quote(pinned)),
        };
        let is_locked = files.iter().any(|file| file.contains("lock") && folder.has(file))
            || folder.has("npm-shrinkwrap.json");
        Self { folder, json, manager, program, is_locked }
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
        format!("{}{run} {script}", self.program)
    }

    /// The text of a script, with its hooks and the scripts that it calls.
    fn expand(&self, name: &str) -> String {
        let scripts = self.json["scripts"].as_object().into_iter().flatten();
        let mut unseen: BTreeMap<_, _> =
            scripts.filter_map(|(name, text)| Some((name.as_str(), text.as_str()?))).collect();
        let (mut all, mut pending) = (String::new(), vec![name]);
        while let Some(name) = pending.pop() {
            let prefix = name.trim_end_matches('*');
            if prefix != name && !prefix.is_empty() {
                let later = unseen.range(prefix..).map(|(script, _)| *script);
                pending.extend(
                    later
                        .take_while(|script| script.starts_with(prefix))
                        .filter(|script| !script.ends_with('*')),
                );
            }
            for text in ["pre", "", "post"]
                .map(|hook| unseen.remove(&*format!("{hook}{name}")))
                .into_iter()
                .flatten()
            {
                all.extend([text, "\n"]);
                let callers = ["npm", "yarn", "bun", "run-s", "run-p"];
                let calls = text
                    .split(['&', '|', ';'])
                    .filter(|part| callers.iter().any(|c| part.contains(c)));
                let words = calls.flat_map(|call| call.split([' ', '"', '\'']));
                pending.extend(words.map(|word| word.trim_start_matches("npm:")));
            }
        }
        all
    }

    fn is_usable(&self, name: &str) -> bool {
        let Some(script) = self.json["scripts"][name].as_str() else { return false };
        let is_placeholder = script.split(['&', '|', ';']).all(|part| {
            matches!(part.split_whitespace().next(), None | Some("echo" | "exit" | "true" | ":"))
        });
        let text = self.expand(name);
        let programs =
            text.split(['&', '|', ';', '\n']).filter_map(|part| part.split_whitespace().next());
        let linters: BTreeSet<_> = programs.filter(|program| LINTERS.contains(program)).collect();
        !is_placeholder
            && only_checks(&text)
            && (name == "test" || linters.iter().all(|linter| self.declares(linter)))
    }

    /// Also through a shared configuration, such as `eslint-config-next`.
    fn declares(&self, package: &str) -> bool {
        let lists = ["dependencies", "devDependencies"].map(|key| self.json[key].as_object());
        lists.into_iter().flatten().flat_map(|list| list.keys()).any(|name| name.contains(package))
    }

    /// Whether the script runs its namesakes in members, and one of those does more than check.
    fn hands_on_more_than_checks(&self, name: &str, members: &[Package]) -> bool {
        let text = self.expand(name);
        let signs =
            ["--filter", "--recursive", " -r ", "workspace", " -w", "turbo", "lerna", "nx "];
        signs.iter().any(|sign| text.contains(sign))
            && members.iter().any(|member| !only_checks(&member.expand(name)))
    }

    /// A `prepare` script that compiles the code is the project's build.
    fn build_on_install(&self) -> Option<String> {
        let compilers = ["tsc", "tshy", "tsup", "babel", "rollup", "esbuild", "unbuild", "webpack"];
        let text = self.expand("prepare");
        let compiles = text.split_whitespace().any(|word| compilers.contains(&word));
        (compiles && !text.contains("husky") && only_checks(&text)).then(|| self.run("prepare"))
    }

    /// For a test script that also rewrites files: the script that it calls to run the tests.
    fn step_of_test_script(&self) -> Option<String> {
        let is_no_suite = regex!(r"type|lint|format|style|e2e|browser");
        let steps = self.json["scripts"]["test"].as_str()?.split([' ', '&', ';']);
        let steps = steps.filter(|step| step.starts_with("test") && !is_no_suite.is_match(step));
        steps.take(MOST_STEPS).find(|step| self.is_usable(step)).map(|step| self.run(step))
    }

    /// For a project whose test script is missing or watches.
    fn bare_test_runner(&self) -> Option<String> {
        let runners = [("vitest", "vitest run"), ("jest", "jest"), ("mocha", "mocha")];
        let is_declared = |name: &str| !self.json["devDependencies"][name].is_null();
        let (_, command) = runners.iter().find(|(name, _)| is_declared(name))?;
        Some(match self.manager {
            Manager::Npm => format!("npx --no-install {command}"),
            Manager::Pnpm => format!("{} exec {command}", self.program),
            Manager::Yarn | Manager::Bun => format!("{} run {command}", self.program),
        })
    }

    /// Runs the first of `names` that some member has, and that is safe in all that have it.
    fn run_in_members(&self, names: &[&str], members: &[Package]) -> Option<String> {
        let name = names.iter().find(|name| {
            let mut having =
                members.iter().filter(|member| member.json["scripts"][name].is_string()).peekable();
            having.peek().is_some() && having.all(|member| member.is_usable(name))
        })?;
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
