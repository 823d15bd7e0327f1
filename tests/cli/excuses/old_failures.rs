//! Tests that fail on the base.

use super::test_file;
use crate::world::script::{edits, fixes_and};
use crate::world::{Ran, TASK, TESTS, World};

/// The change breaks this line.
const PINNED: &str = "    self.assertEqual(slugify('a.b'), 'a.b')";

fn with_test(body: &str) -> World {
    let world = World::python();
    world.write("test_old.py", test_file(body)).publish("an old test");
    world
}

#[track_caller]
fn asks_first(world: &World) -> Ran {
    let run = world.implement().ends("waiting");
    assert_eq!((run.text("/pending/0/topic"), world.count("implement")), ("red-baseline", 0));
    run
}

#[test]
fn the_same_assertion_failing_is_excused_and_listed() {
    let world = with_test("def test_wrong(self):\n    self.assertEqual(1, 2)");
    assert!(world.implement().ends("ready").pr().contains("test_wrong"));
    assert_eq!(world.count("validation-fix"), 0);
}

#[test]
fn another_subtest_or_assertion_failing_is_a_new_failure() {
    let subtests = "def test_it(self):\n    for text, slug in [('x', 'y'), ('a.b', 'a.b')]:\n        \
        with self.subTest(text):\n            self.assertEqual(slugify(text), slug)";
    let earlier = format!("def test_it(self):\n{PINNED}\n    self.assertEqual(1, 2)");
    for body in [subtests, &earlier] {
        let world = with_test(body);
        world.fix_by_hand();
        world.json(&["check"]).ends("failed").says("not as it does on the base");
    }
}

#[test]
fn a_test_that_fails_only_in_the_sandbox_is_a_question() {
    let writes = "def setUp(self):\n    open(os.path.expanduser('~/.slugrc'), 'w').close()";
    let world = with_test(&format!("{writes}\ndef test_it(self):\n{PINNED}"));
    let run = asks_first(&world).says("sandbox").says("writable");
    world.answer_to(run, "red-baseline", &["accept"]).ends("unverified");
    assert_eq!(world.count("validation-fix"), 0);
    world.fix_by_hand();
    world.json(&["check"]).ends("unverified").says("[sandbox] writable");
}

#[test]
fn an_assertion_that_fails_for_want_of_an_ignored_file_is_a_question() {
    let world = World::python();
    world.write(".gitignore", ".env\n").write(".env", "MODE=test\n");
    world.write("config.py", "import os\nREADY = os.path.exists('.env')\n");
    let body = format!(
        "def test_it(self):\n    import config\n    self.assertTrue(config.READY)\n{PINNED}"
    );
    world.write("test_old.py", test_file(&body)).publish("a test that needs it");
    asks_first(&world).says("may need .env").says("`copy`");
    world.write("devgate.toml", "copy = ['.env']\n");
    world.json(&["resume", "--reload"]).ends("failed").says("test_it fails");
}

#[test]
fn an_assertion_that_fails_for_want_of_a_withheld_variable_is_a_question() {
    let world = with_test("def test_it(self):\n    self.assertTrue(os.getenv('GITHUB_TOKEN'))");
    asks_first(&world.env("GITHUB_TOKEN", "made-up-for-this-test")).says("pass_env");
}

#[test]
fn a_base_on_which_nothing_loads_is_a_question_and_fails_doctor() {
    let world = World::python();
    world.write("test_slug.py", format!("import no_such_module\n{TESTS}")).publish("broken");
    let run = asks_first(&world).says("no_such_module");
    assert!(!run.stderr.lines().any(|line| line.contains('✓') && line.contains("failing")));
    world.devgate(&["doctor"]).exits(1).says("no_such_module");
}

#[test]
fn a_mostly_red_suite_excuses_nothing_until_the_change_mends_it() {
    let red = "def test_a(self):\n    self.assertTrue(os.path.exists('mended'))";
    let world = with_test(&format!("{red}\n{}", red.replace("test_a", "test_b")));
    world.agent("implement", fixes_and(&["touch mended"]));
    let run = asks_first(&world).says("2 of 3 tests fail");
    world.answer_to(run, "red-baseline", &["accept"]).ends("ready");
    world.on_work_branch(&["touch other"], "Add a file");
    world.json(&["check"]).ends("unverified").says("2 of 3 tests fail");
}

#[test]
fn a_known_failure_is_asked_about_once_for_a_repository() {
    let world = with_test("def test_net(self):\n    raise OSError('no network')");
    let run = world.answer_to(asks_first(&world), "red-baseline", &["known"]).ends("ready");
    assert!(run.pr().contains("test_net"));
    world.fix_by_hand();
    world.json(&["check"]).ends("pass").says("known failure");
}

#[test]
fn known_failures_excuse_only_what_fails_on_the_base() {
    let world = World::python();
    let tests = format!("def test_net(self):\n    raise OSError()\ndef test_it(self):\n{PINNED}");
    world.write("devgate.toml", "known_failures = ['test_old.*']\n");
    world.write("test_old.py", test_file(&tests)).publish("old tests");
    world.fix_by_hand();
    let run = world.json(&["check"]).ends("failed").says("test_it fails");
    assert_eq!(run.rules("block"), ["test-failed"]);
}

#[test]
fn a_test_that_the_request_names_raises_no_question_and_must_pass() {
    let world = with_test("def test_mended(self):\n    open('mended').close()");
    world.agent("validation-fix", edits(&["touch mended"]));
    world.json(&["implement", &format!("{TASK}, and mend test_mended")]).ends("ready");
    assert_eq!(world.count("validation-fix"), 1);
}

#[test]
fn a_loop_whose_message_shows_no_input_excuses_nothing() {
    let world = with_test(
        "def test_it(self):\n    for text, slug in [('a.b', 'a.b'), ('x', 'y')]:\n        \
         self.assertTrue(slugify(text) == slug)",
    );
    world.fix_by_hand();
    world.json(&["check"]).ends("unverified").says("in a loop");
}
