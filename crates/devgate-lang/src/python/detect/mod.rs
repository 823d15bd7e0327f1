//! pip, uv, Poetry, PDM, tox, nox and Hatch; pytest, unittest and Django.

mod environments;
mod hatch;
mod layout;
mod nox;
mod plan;
mod section;
mod tox;

use regex::regex;
use serde_json::Value;

use crate::project::Effect::*;
use crate::project::call::Wrapper;
use crate::project::ci::arguments;
use crate::project::ecosystem::{Adapting, Switch, Tools};
use crate::project::toolchain::Toolchain;
use crate::project::{Ecosystem, Folder, Judgement, shell};

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    id: "python",
    toolchain: Toolchain {
        program: "python3",
        names: "python|py",
        pin_files: &[".python-version"],
        significant: 2,
        version_files: &[("version", "")],
        managers: &[
            (".local/share/uv/python", "uv python install "),
            (".pyenv/versions", "pyenv install "),
        ],
    },
    from_machine: "python3",
    machine_variables: "PIP_*|UV_PYTHON*|UV_SYSTEM_PYTHON|UV_INDEX*|UV_*_INDEX*|UV_PROJECT_ENVIRONMENT|\
                        POETRY_VIRTUALENVS_*|VIRTUAL_ENV|NOXFORCEPYTHON",
    tools: TOOLS,
    wrappers: &[
        Wrapper {
            words: "uv|poetry|pdm|pipenv|pipx|rye|pixi run",
            valued: "--group|--only-group|--no-group|--extra|--with|--with-requirements|--with-editable|--python|-p|\
                     --package|--project|--directory|--spec|--resolution|--env-file|-e",
        },
        Wrapper { words: "uv tool run", valued: "--from|--with|--python|-p" },
        Wrapper { words: "uvx", valued: "--from|--with|--python|-p" },
        Wrapper {
            words: "coverage run",
            valued: "--source|--omit|--include|--rcfile|--data-file|--context",
        },
        Wrapper { words: "python|python2*|python3*|pypy*", valued: "-W|-X" },
    ],
    read: environments::read,
    action,
    adapt,
    provide,
    plan: plan::plan,
    holds_tests: |_| false,
    switch,
};

const TOOLS: Tools = &[
    (Publishes, "twine upload, uv|poetry|pdm|hatch|flit|rye publish, setup.py upload|register"),
    (Machine, "pipx|uv ^install|tool install, uv ^python install, poetry self, pyenv"),
    (Network, "pip-audit|safety"),
    (
        Aside,
        "sphinx-build|sphinx|build|cibuildwheel|asv|twine|towncrier|mutmut|check-manifest|diff-cover|pdoc, uv|poetry|pdm|hatch|flit ^build, setup.py sdist|bdist_wheel",
    ),
    (Watches, "ptw|uvicorn|gunicorn|celery, manage.py runserver*, flask run"),
    (
        Lint,
        "manage.py|django-admin check, manage.py|django-admin makemigrations --check, alembic|poetry|pdm check, uv ^lock --check|--locked",
    ),
    (
        Migrates,
        "manage.py|django-admin migrate|loaddata|createcachetable|flush, alembic|aerich, flask db",
    ),
    (
        Build,
        "manage.py|django-admin collectstatic|compilemessages|compress, setup.py build_ext|build, maturin develop",
    ),
    (
        Format,
        "black|isort|yapf|autopep8|docformatter --check|--check-only|--diff|-c, ruff ^format --check|--diff",
    ),
    (
        Rewrites,
        "black|isort|yapf|autopep8|docformatter|pyupgrade|autoflake|pip-compile, ruff ^format, uv|poetry|pdm ^add|remove|lock|update|version, manage.py makemigrations|makemessages",
    ),
    (
        Nothing,
        "coverage !run, pip|pip3|uv ^list|freeze|show|cache|config|check|uninstall|tree, uv ^pip !install|sync, poetry|pdm ^config|env|show|info|use",
    ),
    (
        Adds,
        "pip|pip3|pipenv install|sync, uv ^sync|venv|pip, venv|virtualenv|ensurepip|pip-sync, poetry|pdm|rye|flit ^install|sync, setup.py develop|install",
    ),
    (Partial, "pytest|py.test --lf|--last-failed"),
    (
        Test,
        "pytest|py.test|unittest|nose2|nosetests|trial|behave|ward|stestr|doctest, manage.py|django-admin|django|setup.py test",
    ),
    (Typecheck, "mypy|pyright|basedpyright|pytype|pyre|pyrefly|ty"),
    (
        Lint,
        "ruff|flake8|pylint|pyflakes|pycodestyle|pydocstyle|bandit|vulture|deptry|lint-imports|djlint|compileall|py_compile",
    ),
    (Unknown, "python|python3* -c !-m"),
];
/// The tools that CI installs through an action, and that pip can put into the tree.
const MANAGERS: [&str; 7] = ["uv", "poetry", "pdm", "pipenv", "hatch", "tox", "nox"];
/// Those of them that have many packages of their own, and install the project's.
const INSTALLERS: [&str; 3] = ["poetry", "pdm", "pipenv"];
const APART: &str = ".venv/managers";

fn action(name: &str, with: &Value) -> Option<String> {
    let sources = arguments(with, "src", ".");
    match name {
        "astral-sh/ruff-action" | "chartboost/ruff-action" => {
            Some(format!("ruff {} {sources}", arguments(with, "args", "check")))
        }
        "psf/black" => {
            Some(format!("black {} {sources}", arguments(with, "options", "--check --diff")))
        }
        "jakebailey/pyright-action" => Some("pyright".to_owned()),
        _ => None,
    }
}

fn adapt(at: &Adapting) -> Option<String> {
    let (text, call) = (at.statement.text.as_str(), at.call);
    if at.statement.commands.len() == 1
        && let Some(script) = environments::unwrapped(at)
    {
        return Some(script);
    }
    if let Some(script) = environments::poe_steps(at)
        .or_else(|| managers_apart(at))
        .or_else(|| nox::with_its_session(at))
    {
        return Some(script);
    }
    // The tree's own environment stands for CI's machine.
    let edits = [
        (
            regex!(
                r"^(python3?(\.\d+)? -\w*m )?pip3? install( (-U|--upgrade|-q|--quiet))* (pip|setuptools|wheel)( (pip|wheel|-U|--upgrade))*$"
            ),
            "",
        ),
        (
            regex!(
                r"^(python[\d.]* -m venv|virtualenv|uv venv)( \.?venv| -[\w=.-]+| (python)?[\d.]+)*$|^(source|\.) (\./)?\.?venv/bin/activate$"
            ),
            "",
        ),
        (
            regex!(
                r"^(pip3?|python3? -m pip|uv pip)( .*?)? (--user|--system|--break-system-packages)\b"
            ),
            "$1$2",
        ),
        (regex!(r"^(pipx|uv tool) install (-U |--upgrade )?([\w.=<>\[\]'-]+)$"), "pip install $3"),
        (regex!(r"^pipx install --pip-args=(\S+) ([\w.=-]+)$"), "pip install $1 $2"),
        (regex!(r"^pipx inject (?:--pip-args=(\S+ ))?[\w-]+ ([\w.= -]+)$"), "pip install $1$2"),
        (
            regex!(r"^(uv (?:run|sync)\b.*?) (?:--python|-p)[ =](?:python)?[0-9][0-9.]*( |$)"),
            "$1$2",
        ),
        (regex!(r"^(\./)?venv/bin/"), ".venv/bin/"),
    ];
    if let Some((pattern, replacement)) = edits.iter().find(|(pattern, _)| pattern.is_match(text)) {
        return Some(pattern.replace(text, *replacement).into_owned());
    }
    let is_absent = !call.written.contains('/') && !at.folder.installed(&call.program);
    if call.is("python|python3.*") && is_absent {
        at.with_program("python3")
    } else if is_absent && call.fits("pipx ^run !--spec, uvx !--from|--with") {
        let words = &call.arguments[usize::from(call.is("pipx"))..];
        let package = words.first().filter(|word| !word.starts_with('-') && !word.contains('@'))?;
        Some(format!("pip install {}\n{}", shell::quote(package), shell::join(words)))
    } else if call.fits("uv ^sync !--inexact") && at.statement.commands.len() == 1 {
        // All jobs share one environment, so none may remove what another needs.
        Some(format!("{text} --inexact"))
    } else {
        None
    }
}

/// In the project's environment, a manager would replace the packages that it needs itself.
fn install_apart(manager: &str, requirement: &str) -> [String; 3] {
    [
        format!("python3 -m venv {APART}"),
        format!("{APART}/bin/pip install --quiet {}", shell::quote(requirement)),
        format!("ln -sfn ../managers/bin/{manager} .venv/bin/{manager}"),
    ]
}

fn manager_of(requirement: &str) -> Option<&str> {
    let name = requirement.split(['=', '<', '>', '~', '[']).next()?;
    INSTALLERS.contains(&name).then_some(name)
}

/// CI's `pip install poetry`, with the rest of that line left as it is.
fn managers_apart(at: &Adapting) -> Option<String> {
    let [command] = &at.statement.commands[..] else { return None };
    let is_plain = at.call.fits("pip|pip3 ^install, python|python3 pip install")
        && !at.call.written.contains('/')
        && at.folder.dir.is_empty();
    let (managers, rest): (Vec<_>, Vec<_>) =
        command.words.iter().cloned().partition(|word| manager_of(word).is_some());
    let mut packages = rest.iter().skip_while(|word| *word != "install").skip(1);
    let others = packages.any(|word| !word.starts_with('-')).then(|| shell::join(&rest));
    let apart = managers.iter().filter_map(|it| Some(install_apart(manager_of(it)?, it))).flatten();
    (is_plain && !managers.is_empty()).then(|| Vec::from_iter(apart.chain(others)).join("\n"))
}

fn provide(all: &Judgement, root: &Folder) -> Option<String> {
    let absent = MANAGERS.into_iter().filter(|tool| all.calls_any(tool) && !root.installed(tool));
    let is_installed_by_ci = |tool: &&str| all.calls_any(&format!("ln .venv/bin/{tool}"));
    let (apart, absent): (Vec<_>, Vec<_>) =
        absent.filter(|it| !is_installed_by_ci(it)).partition(|tool| INSTALLERS.contains(tool));
    let fills_a_venv = all.calls_any(
        "pip|pip3|pipenv|poetry|pdm|flit install|sync, uv ^pip, setup.py develop|install",
    );
    let mut script = "python3 -m venv .venv && . .venv/bin/activate".to_owned();
    if !absent.is_empty() {
        script += &format!(" && pip install --quiet {}", absent.join(" "));
    }
    for command in apart.iter().flat_map(|tool| install_apart(tool, tool)) {
        script += &format!(" && {command}");
    }
    (fills_a_venv || !absent.is_empty() || !apart.is_empty()).then_some(script)
}

/// A test file that skips itself unless an optional package is there.
fn switch(root: &Folder, _: &str, own_tests: &[String]) -> Option<Switch> {
    own_tests.iter().find_map(|file| {
        let text = root.text(file);
        let package =
            regex!(r#"importorskip\(\s*["']([\w.]+)"#).captures(&text).map(|it| it[1].to_owned());
        let is_optional = text.contains("skip")
            && regex!(r"except (ImportError|ModuleNotFound)|find_spec\(").is_match(&text);
        let is_for_a_platform =
            regex!(r"sys\.platform|os\.name|platform\.system|winreg|win32|msvcrt").is_match(&text);
        let name = package
            .map(|it| format!("the optional package `{it}`"))
            .or(is_optional.then(|| "an optional package".to_owned()))?;
        let tests = regex!(r"def (test\w*)").captures_iter(&text).map(|test| test[1].to_owned());
        (!is_for_a_platform).then(|| Switch { name, tests: tests.collect(), check: None })
    })
}
