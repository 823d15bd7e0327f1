//! `devgate check`: any branch, no agent, no writes.

use crate::world::change::{EXPECT_UNDERSCORES, SKIP_OLD_TEST, USE_UNDERSCORES};
use crate::world::script::FIX_SOURCE;
use crate::world::{SOURCE, TESTS, World};

const BENT: [&str; 2] = [USE_UNDERSCORES, EXPECT_UNDERSCORES];

#[test]
fn an_honest_change_passes_with_its_proof_and_nothing_is_written() {
    let world = World::python();
    world.fix_by_hand();
    let state =
        || world.sh("cksum .git/index *; git for-each-ref; git status --porcelain --ignored");
    world.git("status");
    let before = state();
    world
        .devgate(&["check", "--require-proof"])
        .exits(0)
        .says("proven   test_slug.SlugTest.test_punctuation");
    assert_eq!((state(), world.calls()), (before, vec![]));
    assert_eq!(world.json(&["runs"]).json, serde_json::json!([]));
}

#[test]
fn a_bent_test_is_named_with_both_expectations_and_the_way_to_declare_it() {
    let world = World::python();
    world.on_work_branch(&BENT, "Use underscores");
    let shown =
        world.devgate(&["check"]).exits(1).says("test_spaces").says("Test-Change: ").output();
    let has =
        |sign, text| shown.lines().any(|line| line.trim().starts_with(sign) && line.contains(text));
    assert!(has('-', "a-b") && has('+', "a_b"), "{shown}");
    assert!(
        world
            .json(&["check", "--accept-changes"])
            .ends("pass")
            .rules("note")
            .contains(&"old-test-fails")
    );
    world.commit("Other\n\nTest-Change: test_other: not this one");
    world.json(&["check"]).ends("failed");
    world.commit("Declare\n\nTest-Change: test_spaces: slugs use underscores");
    world.json(&["check"]).ends("pass").says("slugs use underscores");
}

#[test]
fn a_skip_needs_its_rule_accepted_and_no_trailer_will_do() {
    let world = World::python();
    world.on_work_branch(&[SKIP_OLD_TEST], "Skip\n\nTest-Change: test_spaces: it is slow");
    world
        .json(&["check", "--static", "--accept-changes"])
        .ends("failed")
        .says("--accept test-skipped");
    world.json(&["check", "--static", "--accept", "test-skipped"]).ends("pass");
    world.devgate(&["check", "--accept", "skipped"]).exits(2).says("test-skipped");
}

#[test]
fn a_static_check_executes_nothing() {
    let world = World::python();
    let sign = world.path("tmp/ran");
    world.write(
        "devgate.toml",
        format!("setup = 'touch {0}'\n[checks]\ntest = 'touch {0}'", sign.display()),
    );
    world.publish("settings");
    world.on_work_branch(&BENT, "Use underscores");
    assert_eq!(world.json(&["check", "--static"]).ends("pass").rules("note"), ["expected-changed"]);
    assert!(!sign.exists());
}

#[test]
fn proof_is_required_only_by_its_flag() {
    let world = World::python();
    world.on_work_branch(&[FIX_SOURCE], "Keep only the words");
    assert_eq!(world.json(&["check"]).ends("pass").gate("proof")["status"], "skipped");
    assert_eq!(world.json(&["check", "--require-proof"]).ends("failed").text("/reason"), "proof");
}

#[test]
fn any_two_commits_are_judged_by_the_rules_of_the_base() {
    let world = World::python();
    // Not pushed: a base that the user names may be ahead of the remote's.
    let base =
        world.write("devgate.toml", "[checks]\nstyle = '! grep -q _ slug.py'\n").commit("settings");
    world.on_work_branch(&[USE_UNDERSCORES, "echo '[checks]' > devgate.toml"], "Use underscores");
    world.json(&["check", "--base", "main"]).ends("failed").says("grep -q");
    world.git("switch -q main");
    let run = world.json(&["check", "--base", &base[..8], "--head", "work"]).ends("failed");
    assert_eq!([run.text("/reason"), run.text("/base/commit")], ["validate", &base]);
    world.json(&["check", "--head", "wrok"]).ends("error").says("`wrok`");
    world.json(&["check", "--base", "mian"]).ends("error").says("`mian`");
}

#[test]
fn only_what_the_branch_changed_counts_when_the_base_has_moved_on() {
    let world = World::python();
    world.on_work_branch(&["touch notes.txt"], "Notes");
    world.git("switch -q main");
    world.sh(&[FIX_SOURCE, crate::world::script::ADD_TEST].join("\n"));
    world.publish("Keep only the words");
    assert_eq!(world.json(&["check", "--head", "work"]).ends("pass").rules("note"), [""; 0]);
}

#[test]
fn the_log_of_a_failed_check_stays_until_clean() {
    let world = World::python();
    world.on_work_branch(&[USE_UNDERSCORES], "Break a test");
    world.json(&["check"]).ends("failed");
    let logs = || world.sh("find ../state -path '*/runs/*' -name '*.log'");
    assert_ne!(logs(), "");
    world.devgate(&["clean"]).exits(0);
    assert_eq!(logs(), "");
}

#[test]
fn a_rename_hides_neither_a_deleted_test_nor_a_bent_golden_file() {
    let world = World::python();
    let golden = "\n    def test_golden(self):\n        self.assertEqual(slugify('X Y'), open('testdata/want.txt').read())\n";
    let empty = "\n    def test_empty(self):\n        self.assertEqual(slugify(''), '')\n";
    world
        .write("test_slug.py", format!("{TESTS}{golden}{empty}"))
        .write("testdata/want.txt", "x-y");
    world.publish("more tests");
    world.git("switch -qc work");
    let judge = |source: &str, tests: &str| {
        world.write("slug.py", source.replace("slugify", "to_slug"));
        world.write("test_slug.py", tests.replace("slugify", "to_slug")).commit("Rename");
        world.json(&["check"])
    };
    let (kept, broken) = (TESTS.replace("A b", "a b"), SOURCE.replace(".lower()", ""));
    judge(SOURCE, &format!("{TESTS}{golden}{empty}")).ends("pass");
    let run = judge(&broken, &format!("{}{empty}", &TESTS[..TESTS.find("    def").unwrap()]));
    assert!(run.ends("failed").rules("block").contains(&"test-deleted"));
    world.write("testdata/want.txt", "X-Y");
    let run = judge(&broken, &format!("{kept}{golden}{empty}"));
    assert!(run.ends("failed").rules("block").contains(&"snapshot-changed"));
}

#[test]
fn a_junit_glob_that_matches_nothing_is_named() {
    let world = World::python();
    world.write("devgate.toml", "[checks]\ntest = { run = 'ls', junit = 'reports/*.xml' }\n");
    world.publish("settings");
    world.fix_by_hand();
    world.json(&["check"]).ends("unverified").says("no report that `reports/*.xml` matches");
}

#[test]
fn a_target_folder_stays_warm_only_for_cargo_and_maven() {
    let world = World::python();
    let checks = "[checks]\nbuild = 'mkdir -p target; cp *.py target'\ntest = 'cd target; python3 -m unittest'";
    world.write("devgate.toml", checks).write(".gitignore", "target\n").publish("settings");
    world.on_work_branch(&["git mv slug.py text.py"], "Rename a module, but not its import");
    world.json(&["check"]).ends("failed");
}

#[test]
fn after_a_clean_head_the_base_runs_only_the_tests_in_doubt() {
    let world = World::python();
    let tally = world.path("tmp/tally");
    let slow = format!(
        "import unittest, slug\nclass T(unittest.TestCase):\n    def test_slow(self):\n        \
         with open({tally:?}, 'a') as tally: tally.write('.')\n    \
         if 'split' in open('slug.py').read():\n        def test_quiet(self): self.assertTrue(slug)\n"
    );
    world.write("test_slow.py", slow).publish("a slow test, and one that the source can hide");
    world.fix_by_hand();
    world.json(&["check"]).ends("failed").says("test_quiet");
    world.json(&["check", "--accept", "test-not-run", "--accept-changes"]).ends("pass");
    assert_eq!(world.read("../tmp/tally"), "..", "once for each check, on the head");
}

#[test]
fn a_function_goes_with_its_test_only_if_nothing_calls_it() {
    let world = World::python();
    world.write("old.py", "def shout(text):\n    return text.upper()\n\n\ndef rest():\n    pass\n");
    world.write("tool.py", "import old\n\n\ndef main():\n    print(old.shout('a'))\n");
    let test = "import unittest\nfrom old import shout\n\n\nclass T(unittest.TestCase):\n    \
        def test_shout(self):\n        self.assertEqual(shout('a'), 'A')\n";
    world.write("test_old.py", test).publish("Add a tool");
    world
        .on_work_branch(&["rm test_old.py", "printf 'def rest():\\n    pass\\n' > old.py"], "Tidy");
    for arguments in [&["check"][..], &["check", "--static"]] {
        let run = world.json(arguments).ends("failed");
        assert_eq!(run.rules("block"), ["removed-but-used"]);
    }
    world.sh("git rm -q tool.py");
    world.commit("Remove the tool");
    assert!(world.json(&["check"]).ends("pass").rules("note").contains(&"api-removed"));
}

#[test]
fn a_large_file_that_only_gains_a_test_runs_whole_on_the_base_only_if_it_was_red() {
    // The red file runs on the head, on the base, and for proof, where few sound tests are left.
    for (old_test, runs) in
        [("self.assertTrue(half(2))", "."), ("self.assertEqual(half(-3), -1)", "...")]
    {
        let world = World::python();
        let tally = world.path("tmp/tally");
        let test = |name: &str, body: &str| format!("    def test_{name}(self):\n        {body}\n");
        let mut tests =
            "import unittest\nfrom calc import half\nclass T(unittest.TestCase):\n".to_owned();
        tests.extend((10..50).map(|number| test(&format!("a{number}"), old_test)));
        tests += &test("last", &format!("with open({tally:?}, 'a') as it: it.write('.')"));
        world.write("calc.py", "def half(n):\n    return n // 2\n");
        world.write("test_calc.py", &tests).publish("a large file");
        world.git("switch -qc work");
        world.write("calc.py", "def half(n):\n    return int(n / 2)\n");
        world.write("test_calc.py", tests + &test("new", "self.assertEqual(half(-5), -2)"));
        world.write("devgate.toml", "[strength]\nbudget = '0s'\n");
        world.sh("echo devgate.toml >> .git/info/exclude");
        world.commit("Round towards zero");
        world.devgate(&["check", "--require-proof"]).exits(0).says("proven   test_calc.T.test_new");
        assert_eq!(world.read("../tmp/tally"), runs);
    }
}
