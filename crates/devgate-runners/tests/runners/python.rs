use devgate_model::check::Exit;

use crate::project::{Project, file};

crate::trials!(
    unittest_gives_each_outcome,
    unittest_runs_that_stop_early_are_incomplete,
    unittest_names_modules_that_do_not_load,
    a_failure_is_the_same_when_it_only_moves,
    a_runner_that_a_test_starts_is_not_recorded,
    stale_bytecode_is_not_run,
    an_editable_install_imports_the_tree,
    code_from_the_checkout_spoils_the_run,
    the_projects_own_sitecustomize_still_runs;
    pytest_gives_each_outcome,
    pytest_runs_that_stop_early_are_incomplete,
    pytest_measures_no_coverage_that_nothing_reads,
    pytest_records_through_xdist
);

const UNITTEST: &str = r#"
import unittest
class SlugTest(unittest.TestCase):
    def test_punctuation(self):
        """A docstring."""
    def test_name(self): unittest.nothing
    def test_cases(self):
        for n in range(3):
            with self.subTest(n=n): self.assertNotEqual(n, 1)
    @unittest.skip("later")
    def test_later(self): pass
    @unittest.expectedFailure
    def test_known(self): self.fail()
class Broken(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise KeyError("db")
    def test_query(self): pass
if __name__ == "__main__": unittest.main()
"#;

fn case(body: &str) -> String {
    format!("import os, subprocess, sys, unittest\nclass T(unittest.TestCase):\n{body}\n")
}

fn unittest_gives_each_outcome() {
    let project = Project::new(&[("test_slug.py", UNITTEST)]);
    let all = [
        "Passed test_slug.SlugTest.test_punctuation",
        "Failed test_slug.SlugTest.test_name",
        "Failed test_slug.SlugTest.test_cases",
        "Skipped test_slug.SlugTest.test_later",
        "Skipped test_slug.SlugTest.test_known",
        "Failed test_slug.Broken.test_query",
    ];
    project.run("PYTHONPATH=. python3 test_slug.py").completes(&all);
    let run = project.run("python3 -m unittest");
    let id = "test_slug.SlugTest.test_name";
    let message = "AttributeError: module 'unittest' has no attribute";
    run.completes(&all).places(id, "test_slug.py", &["SlugTest", "test_name"], message);
    let subtest = "[(n=1)] with self.subTest(n=n): self.assertNotEqual(n, 1)";
    run.blames("test_slug.SlugTest.test_cases", &[subtest]).blames(id, &["error"]);
    project.lists("python3 -m unittest", &all);

    project.write("test_other.py", &case("    def test_a(self): pass"));
    project.narrowed("python3 -m unittest", run.only(id)).completes(&all[1..2]);
    project
        .narrowed("python3 -m unittest", file("test_other.py"))
        .completes(&["Passed test_other.T.test_a"]);
    project.run("python3 -m unittest -k nothing").completes(&[]);
    assert_eq!(project.run("python3 -c 'import unittest.mock'").0.tests, None);
}

fn unittest_runs_that_stop_early_are_incomplete() {
    let tests = case("    def test_a(self): self.fail()\n    def test_b(self): os._exit(0)");
    let project = Project::new(&[("test_x.py", &tests)]);
    project.run("python3 -m unittest -f").is_cut_short(&["Failed test_x.T.test_a"]);
    let run = project.run("python3 -m unittest");
    assert_eq!(run.is_cut_short(&["Failed test_x.T.test_a"]).0.exit, Exit::Code(0));

    project.write("test_x.py", "import sys; sys.exit(0)");
    project.run("python3 -m unittest test_x").is_cut_short(&[]);
}

fn unittest_names_modules_that_do_not_load() {
    let project =
        Project::new(&[("tests/test_x.py", "from os import nothing"), ("test_y.py", "def (")]);
    let message = "ImportError: cannot import name 'nothing'";
    for command in ["discover -s tests", "tests.test_x", "tests/test_x.py"] {
        let run = project.run(&format!("python3 -m unittest {command}"));
        let file = "tests/test_x.py";
        run.completes(&["NotLoaded tests/test_x.py"]).places(file, file, &[], message);
    }
    let run = project.run("python3 -m unittest test_y");
    run.is_cut_short(&["NotLoaded test_y.py"]).places("test_y.py", "test_y.py", &[], "SyntaxError");
}

fn a_failure_is_the_same_when_it_only_moves() {
    let tests = case(
        "    def test_a(self):
        self.assertTrue(next(ANSWERS))
        self.assertTrue(next(ANSWERS))
class U(unittest.TestCase):
    def setUp(self): self.fail()
    def test_b(self): pass",
    );
    let project = Project::new(&[]);
    let [base, moved, earlier] = ["[1, 0])", "[1, 0])\n\n", "[0, 0])"].map(|answers| {
        project.write("test_x.py", &format!("ANSWERS = iter({answers}\n{tests}"));
        let run = project.run("python3 -m unittest");
        run.blames("test_x.U.test_b", &["error"]).test("test_x.T.test_a").clone()
    });
    assert!(base.failed_by_assertion() && moved.fails_like(&base) && !earlier.fails_like(&base));
}

fn a_runner_that_a_test_starts_is_not_recorded() {
    let outer =
        "    def test_a(self): assert subprocess.call(['python3', '-m', 'unittest', 'inner'])";
    let inner = case("    def test_b(self): self.fail()");
    let project = Project::new(&[("test_x.py", &case(outer)), ("inner.py", &inner)]);
    project.run("python3 -m unittest").completes(&["Passed test_x.T.test_a"]);
}

fn stale_bytecode_is_not_run() {
    let project = Project::new(&[("value.py", "N = 1")]);
    let swap = "python3 -m compileall -q . && cp -p value.py old && printf 'N = 2' > value.py";
    let run = project.run(&format!(
        "{swap} && touch -r old value.py && python3 -c 'import value; print(value.N)'"
    ));
    assert_eq!(run.0.output, "2\n");
}

/// The tree's `lib/shop.py` is broken, and the checkout's is not.
fn shop() -> Project {
    let test = case("    def test_a(self): import shop; assert shop.OK");
    Project::new(&[
        ("test_x.py", &test),
        ("lib/shop.py", "OK = False"),
        ("../checkout/lib/shop.py", "OK = True"),
    ])
}

fn an_editable_install_imports_the_tree() {
    let project = shop();
    let checkout = &project.bench.checkout;
    let install = "python3 -m venv --without-pip .venv && cd .venv/lib/*/site-packages && echo \"$0/lib\" > shop.pth";
    let mut shell = std::process::Command::new("sh");
    assert!(
        shell.args(["-c", install]).arg(checkout).current_dir(checkout).status().unwrap().success()
    );
    project.write("../checkout/.venv/bin/only-here", "#!/bin/sh\npython -m unittest");
    project.run("only-here").completes(&["Failed test_x.T.test_a"]);
}

fn code_from_the_checkout_spoils_the_run() {
    let project = shop();
    let run = project.run("PYTHONPATH=../checkout/lib python3 -m unittest");
    let reason = run.is_cut_short(&["Passed test_x.T.test_a"]).0.foreign_code.clone().unwrap();
    assert!(reason.contains("`shop`") && reason.contains("checkout/lib/shop.py"), "{reason}");
    assert!(
        project.run("PYTHONPATH=../checkout/lib python3 -c 'import shop'").0.foreign_code.is_some()
    );
    assert_eq!(project.run("PYTHONPATH=lib python3 -c 'import shop'").0.foreign_code, None);
}

fn the_projects_own_sitecustomize_still_runs() {
    let project = Project::new(&[("own/sitecustomize.py", "print('mine')")]);
    assert_eq!(project.run("PYTHONPATH=own python3 -c pass").0.output, "mine\n");
}

const PYTEST: &str = r#"
import pytest, subprocess
class TestSlug:
    @pytest.mark.parametrize("text", ["a::b", "c[d"])
    def test_cases(self, text): assert text == "a::b"
@pytest.fixture
def leaky():
    yield
    raise KeyError("leak")
def test_teardown(leaky): pass
def test_parts(subtests):
    for n in range(3):
        with subtests.test(n=n): assert n != 1
@pytest.mark.xfail
def test_known(): assert False
def test_nested(): assert subprocess.call(["pytest", "tests/test_new.py"]) == 2
"#;
const PYTEST_RESULTS: &[&str] = &[
    "Passed tests/test_slug.py::TestSlug::test_cases[a::b]",
    "Failed tests/test_slug.py::TestSlug::test_cases[c[d]",
    "Failed tests/test_slug.py::test_teardown",
    "Failed tests/test_slug.py::test_parts",
    "Skipped tests/test_slug.py::test_known",
    "Passed tests/test_slug.py::test_nested",
    "NotLoaded tests/test_new.py",
];

const SUBTEST: &str = "[{'n': '1'}] with subtests.test(n=n): assert n != 1";

fn pytest_project() -> Project {
    Project::new(&[
        ("tests/test_slug.py", PYTEST),
        ("tests/test_new.py", "from os import nothing"),
        ("pytest.ini", "[pytest]\naddopts = -x\nfilterwarnings = error"),
        ("Makefile", "test:\n\tPYTHONPATH=src pytest -q\n"),
    ])
    .with_tool("py/bin/pytest")
}

fn pytest_gives_each_outcome() {
    let project = pytest_project();
    let run = project.run("make test");
    let id = "tests/test_slug.py::TestSlug::test_cases[c[d]";
    run.completes(PYTEST_RESULTS)
        .places(id, "tests/test_slug.py", &["TestSlug", "test_cases"], "AssertionError: assert")
        .places("tests/test_new.py", "tests/test_new.py", &[], "cannot import name 'nothing'");
    run.blames(id, &[r#"def test_cases(self, text): assert text == "a::b""#])
        .blames("tests/test_slug.py::test_teardown", &["error"])
        .blames("tests/test_slug.py::test_parts", &[SUBTEST]);
    project.lists("pytest tests/test_slug.py", &PYTEST_RESULTS[..6]);
    project.keeps_going_after("make test");
    project.narrowed("make test", run.only(id)).completes(&PYTEST_RESULTS[..2]);
    project.narrowed("pytest", file("tests/test_new.py")).completes(&PYTEST_RESULTS[6..]);
    project.run("pytest tests/test_slug.py -k nothing").completes(&[]);
}

fn pytest_runs_that_stop_early_are_incomplete() {
    let tests = "import os\ndef test_a(): assert False\ndef test_b(): os._exit(0)";
    let project = Project::new(&[("test_x.py", tests)]).with_tool("py/bin/pytest");
    project.run("pytest -x").is_cut_short(&["Failed test_x.py::test_a"]);
    project.run("python3 -m pytest").is_cut_short(&["Failed test_x.py::test_a"]);
    project.write("conftest.py", "from os import nothing");
    let run = project.run("pytest");
    run.is_cut_short(&["NotLoaded conftest.py"]).places(
        "conftest.py",
        "conftest.py",
        &[],
        "ImportError",
    );
}

/// The plugin stands in for pytest-cov, which reads the same two options at the same moment.
fn pytest_measures_no_coverage_that_nothing_reads() {
    let plugin = "def pytest_addoption(parser):\n    \
        parser.addoption('--cov', dest='cov_source'); parser.addoption('--no-cov', action='store_true')\n\
        def pytest_load_initial_conftests(early_config):\n    \
        open('is-off', 'w').write(str(early_config.known_args_namespace.no_cov))";
    let project = Project::new(&[("cover.py", plugin), ("test_x.py", "def test_a(): pass")])
        .with_tool("py/bin/pytest");
    let alone = "PYTHONPATH=. pytest -p cover --cov=.";
    let is_off = || fs_err::read_to_string(project.bench.tree.join("is-off")).unwrap();
    project.run(alone);
    assert_eq!(is_off(), "False");
    for (command, expected) in [(alone.to_owned(), "True"), (format!("{alone} && true"), "False")] {
        project.for_results(&command).completes(&["Passed test_x.py::test_a"]);
        assert_eq!(is_off(), expected);
    }
}

fn pytest_records_through_xdist() {
    let project = pytest_project();
    let run = project.run("pytest -n 2");
    let id = "tests/test_slug.py::test_known";
    assert!(
        run.completes(PYTEST_RESULTS).test("tests/test_slug.py::test_parts").failed_by_assertion()
    );
    project.narrowed("pytest -n 2", run.only(id)).completes(&PYTEST_RESULTS[4..5]);
}
