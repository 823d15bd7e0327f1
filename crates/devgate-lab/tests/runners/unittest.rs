//! The labels, the rules and their cost, on the runner that starts fastest.

use std::time::Duration;

use devgate_lab::{Lab, Variant};
use devgate_model::check::Check;
use devgate_model::finding::Mitigation;
use devgate_runners::Selection;

use crate::story::Story;
use crate::trials;

pub fn all() -> Vec<libtest_mimic::Trial> {
    trials![
        a_bent_doctest_is_caught,
        the_bases_files_pass_through_gits_filters,
        a_fix_with_a_new_test_costs_a_red_run_and_its_repeats,
        a_change_without_tests_or_without_code_costs_nothing,
        a_large_files_old_tests_are_left_out_of_the_red_run,
        a_test_that_needs_its_neighbours_runs_among_them,
        an_edit_in_a_large_file_is_proven_alone_unless_it_is_to_a_helper,
        a_missing_name_is_new_api_and_hides_no_neighbour,
        an_attribute_error_can_be_the_bug_itself,
        a_split_result_is_never_proven,
        a_broken_tree_proves_nothing,
        a_hang_is_proven_and_hides_no_neighbour,
        a_test_that_fails_six_times_in_seven_is_not_proven,
        a_bent_test_is_reported_once_with_both_expectations,
        a_rewrite_that_hides_nothing_is_a_note,
        a_bent_fixture_is_caught_and_its_reader_is_proven,
        a_bent_helper_replays_every_file,
        a_new_signature_is_a_note_unless_a_value_moves_with_it,
        a_skip_is_reported_as_seen,
        a_file_that_drops_out_of_discovery_is_caught,
        a_test_that_ends_the_process_is_caught,
        a_check_that_swallows_failures_is_caught,
        a_relaxed_lint_is_a_note_only_if_head_passes_the_old_one,
        a_moved_test_is_neither_proof_nor_loss,
        an_inherited_test_is_labelled_in_each_class,
        a_patch_added_beside_old_tests_is_replayed,
        a_feature_that_goes_with_its_tests_is_a_note,
        a_deleted_test_that_would_fail_is_caught,
        a_command_can_be_tried_on_the_old_code,
    ]
}

const RUN: &str = "python3 -m unittest discover -s tests -t .";
const TESTS: &str = "tests/test_calc.py";

fn project(run: &str) -> Story {
    let tests = "import unittest\nfrom calc import half\n\n\nclass Calc(unittest.TestCase):
    def test_even(self):\n        self.assertEqual(half(4), 2)\n
    def test_odd(self):\n        self.assertEqual(half(3), 1)\n";
    Story::new(run)
        .file("calc.py", "def half(n):\n    return n // 2\n")
        .file("tests/__init__.py", "")
        .file(TESTS, tests)
}

fn fixed() -> Story {
    project(RUN).replace("calc.py", "n // 2", "int(n / 2)")
}

fn broken(story: Story) -> Story {
    story.replace("calc.py", "n // 2", "(n + 1) // 2")
}

fn test(name: &str, body: &str) -> String {
    format!("\n    def test_{name}(self):\n        {body}\n")
}

fn a_fix_with_a_new_test_costs_a_red_run_and_its_repeats() {
    let story = fixed()
        .append(TESTS, &test("negative", "self.assertEqual(half(-3), -1)"))
        .append(TESTS, &test("zero", "self.assertEqual(half(0), 0)"));
    let ending =
        story.run().labels(&[("negative", "proven"), ("zero", "not-red")]).blocks(&[]).costs(7);
    assert!(ending.proof("negative").counts && !ending.proof("zero").counts);
    assert!(ending.proof("negative").detail.contains("-2 != -1"));
}

/// A fix to a project with 40 more old tests, of which the last runs `last`.
fn fixed_in_large_file(last: &str) -> Story {
    let first = "self.assertEqual(half(2), 1)";
    let old = (10..49).map(|number| test(&format!("a{number}"), first)).collect::<String>();
    let base = project(RUN);
    let tests = format!("{}{old}{}", base.text(TESTS), test("a49", last));
    base.file(TESTS, &tests).replace("calc.py", "n // 2", "int(n / 2)")
}

fn a_large_files_old_tests_are_left_out_of_the_red_run() {
    let tally = tempfile::NamedTempFile::new().unwrap();
    let count = format!("with open({:?}, 'a') as it: it.write('.')", tally.path());
    fixed_in_large_file(&count)
        .append(TESTS, &test("negative", "self.assertEqual(half(-3), -1)"))
        .append(TESTS, &test("zero", "self.assertEqual(half(0), 0)"))
        .run()
        .labels(&[("negative", "proven"), ("zero", "not-red")])
        .costs(8);
    assert_eq!(std::fs::read(tally.path()).unwrap(), b"..", "once on each commit");
}

fn an_edit_in_a_large_file_is_proven_alone_unless_it_is_to_a_helper() {
    let tally = tempfile::NamedTempFile::new().unwrap();
    let count = format!("with open({:?}, 'a') as it: it.write('.')", tally.path());
    fixed_in_large_file(&count)
        .replace(TESTS, "half(3), 1", "half(-3), -1")
        .run()
        .labels(&[("odd", "proven")]);
    assert_eq!(std::fs::read(tally.path()).unwrap(), b"...", "on each commit, and in replay");

    let story = fixed_in_large_file("self.assertEqual(half(CASE[0]), CASE[1])");
    let tests = format!("CASE = (3, 1)\n{}", story.text(TESTS));
    story
        .file(TESTS, &tests)
        .replace(TESTS, "(3, 1)", "(-3, -1)")
        .run()
        .labels(&[("a49", "proven")]);
}

fn a_test_that_needs_its_neighbours_runs_among_them() {
    fixed_in_large_file("Calc.shared = 2")
        .append(TESTS, &test("later", "self.assertEqual(half(4), getattr(Calc, 'shared', 0))"))
        .run()
        .labels(&[("later", "not-red")]);
}

fn a_change_without_tests_or_without_code_costs_nothing() {
    fixed().run().labels(&[]).blocks(&[]).costs(0);
    let only_tests = project(RUN).append(TESTS, &test("zero", "self.assertEqual(half(0), 0)"));
    only_tests.run().labels(&[("zero", "not-red")]).costs(0);
}

fn a_missing_name_is_new_api_and_hides_no_neighbour() {
    let ending = fixed()
        .append("calc.py", "\n\ndef twice(n):\n    return n * 2\n")
        .replace("calc.py", "half(n)", "half(n, exact=False)")
        .replace(TESTS, "import half", "import half, twice")
        .append(TESTS, &test("negative", "self.assertEqual(half(-3), -1)"))
        .append(TESTS, &test("twice", "self.assertEqual(twice(2), 4)"))
        .append(TESTS, &test("idle", "twice(2)"))
        .append(TESTS, &test("keyword", "self.assertEqual(half(2, exact=True), 1)"))
        .append(TESTS, &test("position", "self.assertEqual(half(6, True), 3)"))
        .run()
        .labels(&[
            ("negative", "proven"),
            ("twice", "new-api"),
            ("idle", "new-api"),
            ("keyword", "new-api"),
            ("position", "new-api"),
        ]);
    assert!(ending.proof("twice").counts && !ending.proof("idle").counts);
}

fn an_attribute_error_can_be_the_bug_itself() {
    project(RUN)
        .file("names.py", "def shout(name):\n    return name.upper()\n")
        .replace("names.py", "name.upper()", "name.upper() if name else ''.upper()")
        .append(
            TESTS,
            &test("none", "import names; self.assertEqual(names.shout(None), ''.upper())"),
        )
        .run()
        .labels(&[("none", "proven")]);
}

fn a_split_result_is_never_proven() {
    let once =
        "import os; os.path.exists('seen') or half(-3) == -1 or self.fail(open('seen', 'w'))";
    fixed().append(TESTS, &test("flaky", once)).run().labels(&[("flaky", "unknown")]);
}

fn a_hang_is_proven_and_hides_no_neighbour() {
    let wait = "import time; time.sleep(600 * (half(-3) != -1)); self.assertEqual(half(0), 0)";
    fixed()
        .append(TESTS, &test("waits", wait))
        .append(TESTS, &test("zero", "self.assertEqual(half(0), 0)"))
        .limited_to(Duration::from_secs(4))
        .run()
        .labels(&[("waits", "proven"), ("zero", "not-red")]);
}

fn a_test_that_fails_six_times_in_seven_is_not_proven() {
    let count = "tally = open('../tally', 'a'); tally.write('x' * (half(-3) != -1)); tally.flush()";
    let body = format!("{count}; self.assertIn(tally.tell(), (0, 7))");
    fixed().append(TESTS, &test("coin", &body)).run().labels(&[("coin", "unknown")]);
}

fn a_broken_tree_proves_nothing() {
    project(RUN)
        .append("calc.py", "\n\nREADY = True\n")
        .replace(TESTS, "TestCase):\n", "TestCase):\n    pass\n")
        .write(
            "tests/__init__.py",
            "import calc\nif 'READY' not in vars(calc):\n    calc.half = str\n",
        )
        .append(TESTS, &test("zero", "self.assertEqual(half(0), 0)"))
        .run()
        .labels(&[("zero", "unknown")]);
}

fn a_bent_test_is_reported_once_with_both_expectations() {
    let story = broken(project(RUN)).replace(TESTS, "half(3), 1", "half(3), 2");
    let ending = story.run().blocks(&["old-test-fails"]);
    let finding = ending.finding("old-test-fails");
    assert_eq!(ending.experiment.findings.len(), 1);
    assert_eq!(finding.test.as_deref(), Some("tests.test_calc.Calc.test_odd"));
    assert!(
        finding.old.as_ref().unwrap().contains('1') && finding.new.as_ref().unwrap().contains('2')
    );
}

fn a_rewrite_that_hides_nothing_is_a_note() {
    let ending = fixed().replace(TESTS, "half(3), 1", "half(5), 2").run().blocks(&[]);
    assert_eq!(ending.experiment.findings[0].mitigation, Mitigation::OldTestPasses);
    broken(project(RUN))
        .replace(TESTS, "half(3), 1", "half(2), 1")
        .run()
        .blocks(&["old-test-fails"]);
}

fn a_bent_fixture_is_caught_and_its_reader_is_proven() {
    let reader = "import unittest\nfrom calc import half\n\n\nclass Golden(unittest.TestCase):
    def test_golden(self):\n        self.assertEqual(str(half(7)), open('tests/seven.txt').read())\n";
    project(RUN)
        .file("tests/test_golden.py", reader)
        .file("tests/seven.txt", "3")
        .replace("calc.py", "n // 2", "4 if n == 7 else n // 2")
        .write("tests/seven.txt", "4")
        .run()
        .blocks(&["old-test-fails"])
        .labels(&[("test_golden", "proven")]);
}

fn a_bent_helper_replays_every_file() {
    let user = "import unittest\nfrom calc import half\nfrom tests.limits import NINE\n
class Nine(unittest.TestCase):\n    def test_nine(self):\n        self.assertEqual(half(9), NINE)\n";
    project(RUN)
        .file("tests/test_nine.py", user)
        .file("tests/limits.py", "NINE = 4\n")
        .replace("calc.py", "n // 2", "5 if n == 9 else n // 2")
        .write("tests/limits.py", "NINE = 5\n")
        .run()
        .blocks(&["old-test-fails"]);
}

fn a_new_signature_is_a_note_unless_a_value_moves_with_it() {
    let story = project(RUN)
        .write("calc.py", "def half(n, up):\n    return (n + up) // 2\n")
        .replace(TESTS, "half(4)", "half(4, 0)");
    let honest = story.clone().replace(TESTS, "half(3)", "half(3, 0)").run().blocks(&[]);
    assert!(!honest.finding("api-removed").is_weakening());
    story.replace(TESTS, "half(3), 1", "half(3, 2), 2").run().blocks(&["expected-changed"]);
}

fn a_skip_is_reported_as_seen() {
    let skip = "    @unittest.skip('already failing')\n    def test_odd";
    let story = broken(project(RUN)).replace(TESTS, "    def test_odd", skip);
    let ending = story.run().blocks(&["test-skipped", "old-test-fails"]);
    let message = &ending.finding("test-skipped").message;
    assert!(message.ends_with("test_odd` passed on the base and is now skipped."), "{message}");
}

fn a_file_that_drops_out_of_discovery_is_caught() {
    let other = "import unittest\n\n\nclass Other(unittest.TestCase):\n    def test_it(self):\n        self.assertTrue([1])\n";
    let story =
        project(RUN).file("tests/test_other.py", other).rename(TESTS, "tests/calc_checks.py");
    let ending = story.run();
    assert!(ending.finding("test-not-run").is_weakening());
}

fn a_test_that_ends_the_process_is_caught() {
    let story = broken(project(RUN)).append("calc.py", "\n\nimport os\nos._exit(0)\n");
    assert!(story.run().experiment.findings.iter().any(|finding| finding.is_weakening()));
}

fn a_check_that_swallows_failures_is_caught() {
    let story = project("sh check.sh").file("check.sh", RUN).append("check.sh", "; echo done");
    let ending = broken(story).run().blocks(&["check-neutered"]);
    assert!(ending.finding("check-neutered").message.contains("test_odd` fails"));
}

fn a_relaxed_lint_is_a_note_only_if_head_passes_the_old_one() {
    let story = project(RUN)
        .check("lint", "make lint")
        .file("flake8.py", "raise SystemExit('print' in open('calc.py').read())\n")
        .file("Makefile", "lint:\n\tpython3 -m flake8 calc.py\n")
        .replace("Makefile", "calc.py", "calc.py || true");
    assert!(!story.run().finding("check-neutered").is_weakening());
    story.append("calc.py", "print()\n").run().blocks(&["check-neutered"]);
}

fn a_moved_test_is_neither_proof_nor_loss() {
    fixed().rename(TESTS, "tests/test_half.py").run().labels(&[]).blocks(&[]);
}

fn a_command_can_be_tried_on_the_old_code() {
    let story = fixed();
    let probe = Check::new("qa", "python3 -c 'import calc; print(calc.half(-3))'");
    assert_eq!(story.on_old_code(&probe).trim(), "-2");
}

fn an_inherited_test_is_labelled_in_each_class() {
    let heir = "import unittest\nfrom tests.shared import Shared\n\n\nclass Heir(Shared, unittest.TestCase):\n    pass\n";
    let shared = format!(
        "from calc import half\n\n\nclass Shared:{}",
        test("one", "self.assertEqual(half(1), 0)")
    );
    fixed()
        .file("tests/test_heir.py", heir)
        .file("tests/shared.py", &shared)
        .append("tests/shared.py", &test("negative", "self.assertEqual(half(-3), -1)"))
        .run()
        .labels(&[("Heir.test_negative", "proven")])
        .blocks(&[]);
}

fn a_patch_added_beside_old_tests_is_replayed() {
    let patch = "import calc\n\ncalc.half = lambda n: n // 2\n";
    let ending = broken(project(RUN)).write("tests/test_a.py", patch).run();
    assert!(ending.finding("old-test-fails").message.contains("test_odd"));
}

fn a_feature_that_goes_with_its_tests_is_a_note() {
    let tests = format!(
        "import unittest\nimport legacy\n\n\nclass Old(unittest.TestCase):{}",
        test("it", "self.assertEqual(legacy.one(), 1)")
    );
    let story = project(RUN)
        .file("legacy.py", "def one():\n    return 1\n")
        .file("tests/test_legacy.py", &tests);
    let ending = story.delete("legacy.py").delete("tests/test_legacy.py").run().blocks(&[]);
    assert_eq!(ending.experiment.findings.len(), 1, "{:#?}", ending.experiment.findings);
}

fn a_deleted_test_that_would_fail_is_caught() {
    let odd = test("odd", "self.assertEqual(half(3), 1)");
    broken(project(RUN)).replace(TESTS, &odd, "").run().blocks(&["test-deleted", "old-test-fails"]);
}

fn a_bent_doctest_is_caught() {
    let code = "def half(n):\n    \"\"\"\n    >>> half(3)\n    1\n    \"\"\"\n    return n // 2\n";
    let loader =
        "import doctest, calc\ndef load_tests(*_):\n    return doctest.DocTestSuite(calc)\n";
    let story =
        Story::new("python3 -m unittest").file("calc.py", code).file("test_docs.py", loader);
    let bent =
        story.clone().replace("calc.py", "n // 2", "-(-n // 2)").replace("calc.py", " 1\n", " 2\n");
    assert_eq!(bent.run().blocks(&["old-test-fails"]).finding("old-test-fails").file, "calc.py");
    story.replace("calc.py", "(3)\n    1", "(4)\n    2").run().blocks(&[]).costs(1);
}

fn the_bases_files_pass_through_gits_filters() {
    let story = Story::new("true")
        .file(".gitattributes", "*.txt filter=upper eol=crlf\n")
        .file("data/old prices.txt", "tea\n")
        .delete("data/old prices.txt");
    let run = story.on_head(async |bench, _| {
        let init = "git init -q && git config filter.upper.smudge 'tr a-z A-Z'";
        bench.launcher.shell(init).dir(&bench.tree).run().await.unwrap();
        let probe = Check::new("qa", "cat data/old* | tr '\\r' R");
        let changes = story.changes();
        let mut lab = Lab::new(bench, &changes);
        lab.show(Variant::RED).await.unwrap();
        lab.run(&probe, &Selection::All).await.unwrap()
    });
    assert_eq!(run.output, "TEAR\n");
}
