use crate::project::{Project, file};

crate::trials!(; django, tox_nox_and_uv, turborepo_and_nx);

const TESTS: &str = "
class T(TestCase):
    def test_a(self): pass
class U(TestCase):
    def test_b(self):
        self.assertEqual(1, 2)
";
const RESULTS: &[&str] = &["Passed test_x.T.test_a", "Failed test_x.U.test_b"];

fn django() {
    let settings = "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}";
    let project = Project::new(&[
        ("test_x.py", &format!("from django.test import TestCase{TESTS}")),
        (
            "test_y.py",
            "from django.test import TestCase\nclass V(TestCase):\n  def test_c(s): pass",
        ),
        ("settings.py", settings),
    ])
    .with_tool("runners/py/bin/django-admin");
    let command = "python -m django test --settings settings";
    let all = [RESULTS[0], RESULTS[1], "Passed test_y.V.test_c"];
    project.run(command).completes(&all).blames("test_x.U.test_b", &["self.assertEqual(1, 2)"]);
    project.keeps_going_after(command);
    let in_parallel = format!("{command} --parallel 2");
    project.narrowed(&in_parallel, file("test_y.py")).completes(&all[2..]);
    project.write("settings.py", &settings.replace("}}", ", 'TEST': {'NAME': '/no/where'}}}"));
    project.run(command).is_cut_short(&[]);
}

fn tox_nox_and_uv() {
    let tox = "[testenv]\nskip_install = true\nlist_dependencies_command = python -V\nset_env = PYTHONPATH = src\ncommands = python -m unittest";
    let nox = "import nox, sys\n@nox.session(python=False)\ndef tests(session):
        session.run(sys.executable, '-m', 'unittest', include_outer_env=False)";
    let project = Project::new(&[
        ("test_x.py", &format!("from unittest import TestCase{TESTS}")),
        ("tox.ini", tox),
        ("noxfile.py", nox),
    ])
    .with_tool("conda/bin/uv")
    .with_tool("runners/py/bin/tox")
    .with_variable("VIRTUALENV_NO_SEED", "1")
    .with_variable("VIRTUALENV_NO_PERIODIC_UPDATE", "1");
    for command in ["tox -e py", "nox", "uv run --offline --no-project python -m unittest"] {
        project.run(command).completes(RESULTS);
    }
    let python = devgate_testkit::tools::tool("runners/py/bin/python");
    project
        .write("pipx/tox", &format!("#!{} -E\nfrom tox.run import run\nrun()", python.display()));
    let path = format!("{}/pipx:/usr/bin:/bin", project.bench.tree.display());
    project.with_variable("PATH", path).run("tox -e py").completes(RESULTS);
}

fn turborepo_and_nx() {
    let root = r#"{"name": "shop", "packageManager": "npm@10.0.0", "workspaces": ["a", "b"]}"#;
    let project = Project::new(&[
        ("package.json", root),
        ("turbo.json", r#"{"tasks": {"test": {}}}"#),
        ("nx.json", r#"{"targetDefaults": {"test": {"cache": true}}}"#),
        (".gitignore", ".turbo\n.nx\nnode_modules"),
    ])
    .with_packages("runners/js/node_modules")
    .with_tool("runners/js/node_modules/.bin/turbo")
    .with_variable("TURBO_TELEMETRY_DISABLED", "1")
    .with_variable("TURBO_NO_UPDATE_NOTIFIER", "1")
    .with_variable("NX_NO_CLOUD", "true");
    for (name, body) in [("a", "throw 1"), ("b", "")] {
        let package = format!(r#"{{"name": "{name}", "scripts": {{"test": "node --test"}}}}"#);
        project.write(format!("{name}/package.json"), &package);
        project.write(
            format!("{name}/x.test.js"),
            &format!("require('node:test')('t', () => {{ {body} }})"),
        );
    }
    // The second run of each would replay `b` from a cache.
    for command in ["turbo run test", "nx run-many -t test"].iter().flat_map(|it| [it, it]) {
        project.run(command).completes(&["Failed a/x.test.js > t", "Passed b/x.test.js > t"]);
    }
}
