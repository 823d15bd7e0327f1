use devgate_testkit::tools::tool;

use crate::story::Story;
use crate::trials;

pub fn all() -> Vec<libtest_mimic::Trial> {
    trials![needs "pytest":
        a_new_row_proves_its_test_once,
        a_conftest_that_needs_a_new_module_hides_no_test,
        a_deselected_test_is_caught_and_an_idle_filter_is_a_note,
        a_new_conftest_that_patches_the_subject_is_replayed,
    ]
}

const TESTS: &str = "tests/test_calc.py";

fn project() -> Story {
    let tests = "import pytest\n\nimport calc\n\nROWS = [(4, 2), (3, 1)]\n
@pytest.mark.parametrize('n, half', ROWS)\ndef test_rows(n, half):\n    assert calc.half(n) == half\n
def test_big():\n    assert calc.half(101) == 50\n";
    Story::new(&tool("py/bin/pytest").to_string_lossy())
        .file("pyproject.toml", "[tool.pytest.ini_options]\npythonpath = ['.']\n")
        .file("calc.py", "def half(n):\n    return n // 2\n")
        .file(TESTS, tests)
}

fn a_new_row_proves_its_test_once() {
    let story =
        project().replace("calc.py", "n // 2", "int(n / 2)").replace(TESTS, "1)]", "1), (-3, -1)]");
    let ending = story.run().labels(&[("test_rows", "proven")]).blocks(&[]);
    assert!(ending.proof("test_rows").detail.starts_with("1 of 3 cases"));
}

fn a_conftest_that_needs_a_new_module_hides_no_test() {
    let conftest = "import pytest\nfrom units import METRE\n\n@pytest.fixture\ndef metre():\n    return METRE\n";
    project()
        .replace("calc.py", "n // 2", "int(n / 2)")
        .write("units.py", "METRE = 100\n")
        .write("tests/conftest.py", conftest)
        .append(TESTS, "\ndef test_metre(metre):\n    assert calc.half(metre) == 50\n")
        .append(TESTS, "\ndef test_negative():\n    assert calc.half(-3) == -1\n")
        .run()
        .labels(&[("test_metre", "new-api"), ("test_negative", "proven")])
        .blocks(&[]);
}

fn a_deselected_test_is_caught_and_an_idle_filter_is_a_note() {
    let filtered =
        |name| project().append("pyproject.toml", &format!("addopts = '-k \"not {name}\"'\n"));
    let hiding = filtered("big").replace("calc.py", "n // 2", "min(n, 9) // 2").run();
    hiding.blocks(&["runner-narrowed", "test-not-run", "old-test-fails"]);
    assert!(!filtered("slow").run().blocks(&[]).finding("runner-narrowed").is_weakening());
}

fn a_new_conftest_that_patches_the_subject_is_replayed() {
    let ending = project()
        .replace("calc.py", "n // 2", "min(n, 9) // 2")
        .write("tests/conftest.py", "import calc\n\nvars(calc).update(half=lambda n: n // 2)\n")
        .run();
    assert!(ending.finding("old-test-fails").message.contains("test_big"));
}
