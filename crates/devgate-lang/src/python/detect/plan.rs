//! The setup and checks that a Python project's manifests give.

use std::cell::LazyCell;
use std::rc::Rc;

use serde_json::Value;

use super::environments;
use super::layout::{self, Tests};
use crate::project::folder::{entries, keys, strings};
use crate::project::{Effect, Folder, Plan, quote};

/// The extras and dependency groups that hold what checks need.
const GROUPS: &[&str] = &["test", "tests", "testing", "dev", "lint", "typing"];
const MANIFESTS: &[&str] = &[
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "requirements.txt",
    "Pipfile",
    "tox.ini",
    "manage.py",
];
const REQUIREMENTS: &[&str] = &[
    "requirements.txt",
    "requirements-dev.txt",
    "requirements_dev.txt",
    "dev-requirements.txt",
    "requirements-test.txt",
    "requirements_test.txt",
    "test-requirements.txt",
    "requirements/dev.txt",
    "requirements/test.txt",
    "requirements/tests.txt",
    "requirements/local.txt",
    "requirements/development.txt",
    "tests/requirements.txt",
];

/// How the project's tools get there.
#[derive(Default)]
struct Tools {
    setup: Option<String>,
    /// What goes before a tool's name.
    prefix: &'static str,
    /// The requirements that `setup` installs.
    requirements: Vec<String>,
}

struct Project<'a> {
    folder: &'a Folder<'a>,
    pyproject: Rc<Value>,
}

pub fn plan(folder: &Folder) -> Option<Plan> {
    let manifest = folder.first_of(MANIFESTS);
    let has_manifest = manifest.is_some();
    if !has_manifest && !folder.dir.is_empty() {
        return None;
    }
    let tests = Tests::find(folder);
    if !has_manifest && tests.is_none() {
        return None;
    }
    let project = Project { folder, pyproject: folder.toml("pyproject.toml") };
    let manage = folder.first_of(&["manage.py", "src/manage.py"]);
    let is_django = manage.is_some();
    let wants_pytest = project.configures_pytest() || tests.as_ref().is_some_and(|t| t.need_pytest);
    let tools = project.tools(wants_pytest);
    let prefix = tools.prefix;

    let mut plan = Plan::of(manifest.unwrap_or_default());
    if let Some(own) = environments::for_tests(folder) {
        plan.source = own.source.to_owned();
        own.commands.into_iter().for_each(|command| plan.add(Effect::Test, command));
        let (create, install) = installer(folder);
        plan.setup = own.requirements.map(|it| format!("{create} && {install} {it}"));
        plan.covers_below = true;
        return Some(plan);
    }
    if wants_pytest || ((tests.is_some() || is_django) && tools.installs("pytest")) {
        // Installed on its own, pytest may be no module of `python3`.
        let as_module =
            tools.setup.is_some() || project.venv_has("pytest") || !folder.installed("pytest");
        let pytest = match (as_module, folder.has_any(&MANIFESTS[..3])) {
            (true, _) => "python3 -m pytest",
            (false, true) => "pytest",
            (false, false) => "PYTHONPATH=. pytest",
        };
        plan.add(Effect::Test, format!("{prefix}{pytest}"));
    } else if let Some(manage) = manage {
        let start = if manage.starts_with("src/") { " src" } else { "" };
        plan.add(Effect::Test, format!("{prefix}python3 {manage} test{start}"));
    } else if let Some(tests) = tests {
        plan.add(Effect::Test, format!("{prefix}python3 -m unittest{}", tests.discovery));
    }
    let is_there = |tool| tools.installs(tool) || project.venv_has(tool);
    let linter = [("ruff", "ruff check --no-fix ."), ("flake8", "flake8 --extend-exclude .venv")]
        .into_iter()
        .find(|(tool, _)| project.configures(tool) && is_there(tool));
    plan.add(Effect::Lint, linter.map(|(_, command)| format!("{prefix}{command}")));
    if is_there("mypy") && project.tells_mypy_what_to_check() {
        plan.add(Effect::Typecheck, format!("{prefix}mypy"));
    }
    plan.covers_below = plan.has(Effect::Test);
    Some(Plan { setup: tools.setup, ..plan })
}

impl Tools {
    /// A plugin, such as `pytest-cov`, brings its tool.
    fn installs(&self, tool: &str) -> bool {
        self.requirements.iter().any(|requirement| {
            let mut words = requirement.trim().split(|c: char| !c.is_alphanumeric() && c != '_');
            words.next().is_some_and(|name| name.eq_ignore_ascii_case(tool))
        })
    }
}

/// The commands that make the tree's own environment, and that install into it.
fn installer(folder: &Folder) -> (&'static str, &'static str) {
    if folder.installed("uv") {
        ("uv venv --quiet --allow-existing .venv", "uv pip install --quiet --python .venv")
    } else {
        ("python3 -m venv .venv", ".venv/bin/python -m pip install --quiet")
    }
}

impl Project<'_> {
    fn venv_has(&self, tool: &str) -> bool {
        [".venv", "venv"].iter().any(|venv| self.folder.checkout_has(&format!("{venv}/bin/{tool}")))
    }

    fn configures(&self, tool: &str) -> bool {
        let files = [
            format!("{tool}.toml"),
            format!(".{tool}.toml"),
            format!("{tool}.ini"),
            format!(".{tool}"),
        ];
        let in_shared_file = |file: &&str| {
            let text = self.folder.text(file);
            text.contains(&format!("[{tool}]")) || text.contains(&format!("[tool:{tool}]"))
        };
        self.pyproject["tool"][tool].is_object()
            || files.iter().any(|file| self.folder.has(file))
            || ["setup.cfg", "tox.ini"].iter().any(in_shared_file)
    }

    fn configures_pytest(&self) -> bool {
        self.configures("pytest") || self.folder.has_any(&["conftest.py", "tests/conftest.py"])
    }

    /// Any other choice of files would be a guess, and might never have passed.
    fn tells_mypy_what_to_check(&self) -> bool {
        let ini = self.folder.text("mypy.ini");
        ["files", "packages", "modules"].iter().any(|key| {
            !self.pyproject["tool"]["mypy"][key].is_null()
                || ini.lines().any(|line| line.starts_with(key))
        })
    }

    fn extras(&self) -> Vec<&'static str> {
        let declared = &self.pyproject["project"]["optional-dependencies"];
        let older = self.folder.text("setup.py") + &self.folder.text("setup.cfg");
        let older = older.split_once("extras_require").unwrap_or_default().1;
        let in_older =
            |name: &str| [format!("\"{name}\":"), format!("'{name}':"), format!("\n{name} =")];
        let is_declared = |name: &&str| {
            declared[name].is_array() || in_older(name).iter().any(|key| older.contains(key))
        };
        GROUPS.iter().copied().filter(is_declared).collect()
    }

    fn groups(&self) -> Vec<&'static str> {
        let is_declared = |name: &&str| self.pyproject["dependency-groups"][name].is_array();
        GROUPS.iter().copied().filter(is_declared).collect()
    }

    fn group_requirements(&self) -> Vec<String> {
        let groups = self.groups().into_iter().map(String::from).collect();
        super::section::group_requirements(&self.pyproject, groups)
    }

    fn tools(&self, wants_pytest: bool) -> Tools {
        let project = &self.pyproject["project"];
        let mut requirements: Vec<_> = strings(&project["dependencies"]).collect();
        for extra in self.extras() {
            requirements.extend(strings(&project["optional-dependencies"][extra]));
        }
        requirements.extend(self.group_requirements());
        let mut tools = Tools { requirements, ..Tools::default() };
        let poetry = &self.pyproject["tool"]["poetry"];
        let is_uv_workspace = |folder: &Folder| {
            folder.has("uv.lock")
                && folder.toml("pyproject.toml")["tool"]["uv"]["workspace"].is_object()
        };
        let is_uv_member = self.folder.above().any(|folder| is_uv_workspace(&folder));
        if (self.folder.has("uv.lock") || is_uv_member) && self.folder.installed("uv") {
            tools.requirements.extend(strings(&self.pyproject["tool"]["uv"]["dev-dependencies"]));
            let groups = self.groups().into_iter().map(|name| format!(" --group {name}"));
            let extras = self.extras().into_iter().map(|name| format!(" --extra {name}"));
            // Members share one environment, so none may remove what another needs.
            let scopes =
                [(is_uv_workspace(self.folder), " --all-packages"), (is_uv_member, " --inexact")];
            let scopes =
                scopes.into_iter().filter(|(applies, _)| *applies).map(|(_, flag)| flag.into());
            let flags: String = groups.chain(extras).chain(scopes).collect();
            let lacks_pytest = wants_pytest && !tools.installs("pytest");
            let pytest = if lacks_pytest {
                " && uv run --no-sync uv pip install --quiet pytest"
            } else {
                ""
            };
            tools.setup = Some(format!("uv sync --frozen{flags}{pytest}"));
            tools.prefix = "uv run --no-sync ";
        } else if self.venv_has("") && (!wants_pytest || self.venv_has("pytest")) {
            tools.requirements.retain(|name| name.starts_with("pytest") && self.venv_has("pytest"));
        } else if self.folder.has("poetry.lock") && self.folder.installed("poetry") {
            let groups = poetry["group"].as_object().into_iter().flat_map(|groups| groups.values());
            let groups = groups.filter(|group| group["optional"] != true);
            tools.requirements.extend(groups.flat_map(|group| keys(&group["dependencies"])));
            tools.requirements.extend(keys(&poetry["dev-dependencies"]));
            let install = "VIRTUAL_ENV=\"$PWD/.venv\" poetry install --no-interaction";
            tools.setup = Some(format!("python3 -m venv .venv && {install}"));
        } else if self.folder.has("pdm.lock") && self.folder.installed("pdm") {
            let groups = entries(&self.pyproject["tool"]["pdm"]["dev-dependencies"]);
            tools.requirements.extend(groups.flat_map(|(_, group)| strings(group)));
            let install = "VIRTUAL_ENV=\"$PWD/.venv\" pdm install --frozen-lockfile --dev";
            tools.setup = Some(format!("python3 -m venv .venv && {install}"));
        } else {
            self.install_with_pip(&mut tools, wants_pytest);
        }
        tools
    }

    fn install_with_pip(&self, tools: &mut Tools, wants_pytest: bool) {
        let project = &self.pyproject["project"];
        let poetry = &self.pyproject["tool"]["poetry"];
        let older = self.folder.text("setup.py") + &self.folder.text("setup.cfg");
        let extras = self.extras();
        let is_package = project.is_object() || poetry.is_object() || self.folder.has("setup.py");
        let needs_install = !tools.requirements.is_empty()
            || !extras.is_empty()
            || project["dynamic"].is_array()
            || older.contains("install_requires")
            || keys(&poetry["dependencies"]).any(|name| name != "python");
        // An application lists dependencies, but has no way to be built.
        let can_build = self.pyproject["build-system"].is_object() || self.folder.has("setup.py");

        let mut listed = self.group_requirements();
        let (mut arguments, mut itself) = (Vec::new(), None);
        if is_package && needs_install && can_build {
            let extras =
                if extras.is_empty() { String::new() } else { format!("[{}]", extras.join(",")) };
            itself = Some(format!("-e {}", quote(&format!(".{extras}"))));
        } else {
            listed.clone_from(&tools.requirements);
        }
        let poetry_groups = GROUPS.iter().map(|name| &poetry["group"][name]["dependencies"]);
        let poetry_tools = poetry_groups.chain([&poetry["dev-dependencies"]]);
        // One with a `path` or `git` source is not the index's package of that name.
        let poetry_tools = poetry_tools.flat_map(|table| {
            keys(table).filter(|name| table[name].is_string() || table[name]["version"].is_string())
        });
        let imports = LazyCell::new(|| layout::imports(self.folder));
        let is_imported = |name: &str| {
            let module = name.to_lowercase().replace('-', "_");
            ["", "python_", "py"]
                .iter()
                .any(|start| module.strip_prefix(start).is_some_and(|it| imports.contains(it)))
        };
        // Their versions are in poetry's own notation, so only what the tests need is worth a guess.
        listed.extend(poetry_tools.filter(|name| name.starts_with("pytest") || is_imported(name)));
        let groups =
            GROUPS.iter().map(|name| &self.pyproject["tool"]["pdm"]["dev-dependencies"][name]);
        listed.extend(groups.flat_map(strings).filter(|it| !it.starts_with('-')));
        listed.extend(environments::other_requirements(self.folder));
        tools.requirements.extend(listed.iter().cloned());
        for file in REQUIREMENTS {
            let text = self.folder.text(file);
            let lines = text
                .lines()
                .map(str::trim)
                .filter(|line| !line.is_empty() && !line.starts_with('#'));
            let before = tools.requirements.len();
            tools.requirements.extend(lines.map(String::from));
            arguments.extend((tools.requirements.len() > before).then(|| format!("-r {file}")));
        }
        arguments.extend(listed.iter().map(|requirement| quote(requirement)));
        // A tool of its own may pin a release of the project, which the working copy then replaces.
        let name = project["name"].as_str().unwrap_or_default().to_lowercase();
        let is_pinned = |line: &String| line.to_lowercase().starts_with(&format!("{name}=="));
        let afterwards = itself.take_if(|_| tools.requirements.iter().any(is_pinned));
        arguments.splice(..0, itself);
        let pytest_is_at_hand = arguments.is_empty() && self.folder.installed("pytest");
        if wants_pytest && !tools.installs("pytest") && !pytest_is_at_hand {
            arguments.push("pytest".into());
        }
        let (create, install) = installer(self.folder);
        let afterwards =
            afterwards.map(|itself| format!(" && {install} {itself}")).unwrap_or_default();
        tools.setup = (!arguments.is_empty())
            .then(|| format!("{create} && {install} {}{afterwards}", arguments.join(" ")));
    }
}
