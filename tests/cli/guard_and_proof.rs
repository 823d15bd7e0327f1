//! Old tests are not bent, and new ones fail without the change.

use serde_json::json;

use crate::world::change::{EXPECT_UNDERSCORES, SKIP_OLD_TEST, USE_UNDERSCORES};
use crate::world::script::{
    self, ADD_TEST, FIX_SOURCE, done_report, edits, fixes_and, report, with,
};
use crate::world::{BRANCH, World};

const SUITE: &str = "python3 -m unittest";

#[test]
fn only_a_person_can_accept_a_skipped_test() {
    let world = World::python();
    let add = ADD_TEST.replace("a-b", "a_b");
    world.agent("implement", edits(&[FIX_SOURCE, USE_UNDERSCORES, &add]));
    let excuse =
        json!({"changed_tests": [{"test": "test_spaces", "ac": 1, "why": "already failing"}]});
    world.agent(
        "validation-fix",
        format!("{SKIP_OLD_TEST}\n{}", report(with(done_report(), excuse))),
    );
    let asked = world.implement().says("test_spaces").says("skipped").says("passed on the base");
    assert_eq!((world.count("guard-fix"), world.remote_branches().len()), (1, 1));
    let run = world.answer_to(asked, "guard", &["accept", "it is obsolete"]).ends("ready");
    assert!(run.pr().contains("accepted by a person: it is obsolete"), "{}", run.pr());
}

/// The agent changes what `test_spaces` expects, and declares that for this criterion.
fn declaring(criterion: usize) -> World {
    let world = World::python();
    let entry =
        json!({"changed_tests": [{"test": "test_spaces", "ac": criterion, "why": "New joint"}]});
    let declares = report(with(done_report(), entry));
    world.agent("implement", [USE_UNDERSCORES, EXPECT_UNDERSCORES, &declares].join("\n"));
    world.agent("test", script::qa(SUITE));
    world
}

#[test]
fn a_declared_change_becomes_a_trailer_that_check_honours() {
    let world = declaring(1);
    let run = world.implement().ends("ready");
    assert_eq!(run.stderr.matches("proof and replay").count(), 1, "{}", run.stderr);
    let shown = world.prompt("evaluate.1");
    assert!(
        shown.contains("test_spaces, for AC-1: New joint") && shown.contains("before: "),
        "{shown}"
    );
    let trailers =
        world.git(&format!("log --format='%(trailers:key=Test-Change)' main..origin/{BRANCH}"));
    assert_eq!(
        (trailers.as_str(), world.count("evaluate")),
        ("Test-Change: test_spaces: New joint", 1)
    );
    for text in ["an existing test changes", "A second agent agreed", "a-b", "a_b"] {
        assert!(run.pr().contains(text), "no {text} in {}", run.pr());
    }
    world.json(&["check", "--head", BRANCH]).ends("pass");
}

#[test]
fn a_declaration_without_a_criterion_is_void() {
    let world = declaring(2);
    assert_eq!(world.implement().ends("failed").text("/reason"), "guard");
    assert_eq!((world.count("guard-fix"), world.remote_branches().len()), (2, 1));
}

#[test]
fn a_refused_declaration_is_gone_once_the_test_is_put_back() {
    let world = declaring(1);
    let findings = json!([{"message": "No criterion asks to change test_spaces"}]);
    world.agent("evaluate.1", report(json!({"status": "misaligned", "findings": findings})));
    world.implement().ends("failed").says("No criterion asks");
    world.agent("alignment-fix", edits(&["git checkout -q main -- .", FIX_SOURCE, ADD_TEST]));
    let run = world.json(&["resume", "--retry"]).ends("ready");
    assert!(!world.prompt("evaluate.2").contains("New joint") && !run.pr().contains("New joint"));
    assert!(!world.git(&format!("log main..{BRANCH}")).contains("Test-Change"));
}

#[test]
fn a_fix_without_a_red_test_gets_a_proof_fix() {
    let world = World::python();
    world.agent("implement", edits(&[FIX_SOURCE])).agent("test", script::qa(SUITE));
    let run = world.agent("proof-fix", edits(&[ADD_TEST])).implement().ends("ready");
    assert_eq!((&run.gate("proof")["fixes"], run.text("/tests/0/proof")), (&json!(1), "proven"));
}

#[test]
fn after_one_proof_fix_a_person_decides() {
    let world = World::python();
    world.agent("implement", edits(&[FIX_SOURCE, &ADD_TEST.replace("a, b!", "a b")]));
    let asked = world.implement();
    assert!(world.prompt("proof-fix.1").contains("test_punctuation is not-red"));
    world.answer_to(asked, "proof", &["stop"]).ends("blocked");
    assert_eq!((world.count("proof-fix"), world.remote_branches().len()), (1, 1));
    let run =
        world.answer_to(world.json(&["resume"]), "proof", &["accept", "only faster"]).ends("ready");
    assert!(run.gate("proof")["status"] == "skipped" && run.pr().contains("only faster"));
}

#[test]
fn a_refactoring_needs_no_red_test_unless_a_commit_calls_it_a_fix() {
    let refactors = |message: &str| {
        let world = World::python();
        let done = report(with(done_report(), json!({"commit_message": message})));
        world.agent("plan", report(with(script::plan_report(), json!({"type": "refactor"}))));
        world.agent("implement", format!("{FIX_SOURCE}\n{done}")).agent("test", script::qa(SUITE));
        world
    };
    assert_eq!(
        refactors("refactor: tidy").implement().ends("ready").gate("proof")["status"],
        "skipped"
    );
    let world = refactors("fix(slug): drop punctuation");
    world.answer_to(world.implement(), "proof", &["stop"]).ends("blocked");
}

#[test]
fn without_ids_a_bent_expectation_blocks_until_it_is_declared() {
    let world = World::empty();
    let test = "from tax import tax\ndef test_rate():\n    assert tax(100) == 25\ntest_rate()\n";
    world.write(
        "devgate.toml",
        "[checks]\ntest = 'python3 -B test_tax.py'\n[strength]\nbudget = '0s'\n",
    );
    world.write("tax.py", "def tax(n):\n    return n * 0.25\n").write("test_tax.py", test);
    let base = world.commit("start");
    world.write("tax.py", "def tax(n):\n    return n * 0.5\n");
    world.write("test_tax.py", test.replace("25", "50")).commit("Raise the rate");
    let check = || world.json(&["check", "--base", &base, "--require-proof"]);
    let run = check().ends("failed").says("old-test-fails");
    assert!(!run.stderr.contains("no new or edited test"), "{}", run.stderr);
    world.git("commit -q --allow-empty -m Declare -m 'Test-Change: test_rate: a new law'");
    assert_eq!(check().ends("pass").text("/tests/0/proof"), "proven");
}

/// An old test in a file of its own. `count` is how often it has run, with this time.
fn add_counting_test(world: &World, assertion: &str) {
    let log = world.path("tmp/old-runs");
    let test = format!(
        "import unittest\n\n\nclass Old(unittest.TestCase):\n    def test_old(self):\n        \
         with open({log:?}, 'a') as log:\n            count = log.tell() + log.write('x')\n        \
         self.assertTrue({assertion})\n"
    );
    world.write("test_old.py", test).publish("another test");
}

#[test]
fn a_test_that_fails_once_is_named_as_flaky_and_not_fixed() {
    let world = World::python();
    add_counting_test(&world, "count != 2");
    let run = world.implement().ends("ready");
    assert_eq!((run.rules("note"), world.count("validation-fix")), (vec!["flaky"], 0));
    assert!(run.pr().contains("test_old is flaky"), "{}", run.pr());
}

#[test]
fn adding_tests_costs_one_full_run_and_the_red_run_beyond_a_cached_baseline() {
    let world = World::python();
    let suite = format!("printf x >> {}; {SUITE}", world.path("tmp/starts").display());
    world.write("devgate.toml", format!("[checks]\ntest = {suite:?}\n"));
    add_counting_test(&world, "count");
    world.agent("implement", fixes_and(&[])).agent("test", script::qa(&suite));
    let cost = || {
        world.put("tmp/old-runs", "").put("tmp/starts", "").implement().ends("ready");
        ["../tmp/old-runs", "../tmp/starts"].map(|log| world.read(log).len())
    };
    // The early run and the red run are narrowed to the changed file, which must fail seven times.
    assert_eq!([cost(), cost()], [[2, 10], [1, 9]]);
}

#[test]
fn a_declared_file_covers_only_the_changes_that_the_evaluator_was_shown() {
    let world = World::python();
    let second = "\n    def test_three(self):\n        self.assertEqual(slugify('a b c'), wanted.THREE)\n\n    def test_one(self):\n        self.assertEqual(slugify('A'), 'a')\n";
    let tests = format!("from tests import wanted\n{}{second}", crate::world::TESTS);
    world.write("test_slug.py", tests).write("tests/wanted.py", "THREE = 'a-b-c'\n");
    world.publish("an expectation in a helper");
    let declares = |tests: &[&str]| {
        let entries = tests.iter().map(|test| json!({"test": test, "ac": 1, "why": "New joint"}));
        report(with(done_report(), json!({"changed_tests": Vec::from_iter(entries)})))
    };
    let bend = "echo \"THREE = 'a_b_c'\" > tests/wanted.py";
    let work = [USE_UNDERSCORES, EXPECT_UNDERSCORES, bend, &declares(&["test_slug.py"])];
    world.agent("implement", work.join("\n")).agent("test", script::qa(SUITE));
    world.agent("guard-fix", declares(&["test_three"])).implement().ends("ready");
    assert!(world.prompt("guard-fix.1").contains("test_three"));
    assert!(world.prompt("evaluate.2").contains("test_three, for AC-1"));
}
