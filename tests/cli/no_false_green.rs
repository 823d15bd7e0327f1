//! No agent's word gets past a gate.

use serde_json::json;

use crate::world::script::{self, ADD_TEST, edits, fixes_and, report};
use crate::world::{BRANCH, Ran, World};

const ADD_FAILING_TEST: &str = r#"printf '%s\n' '' '    def test_never(self):' '        self.assertEqual(1, 2)' >> test_slug.py"#;

/// Nothing is pushed, the branch keeps the work, and the user is told what to run.
#[track_caller]
fn assert_held_back(world: &World, run: &Ran) {
    assert_eq!(world.remote_branches(), ["main"]);
    assert!(run.json["pr"].is_null());
    assert!(world.git(&format!("show {BRANCH}:test_slug.py")).contains("test_punctuation"));
    let next = run.text("/next");
    assert!(next.starts_with("devgate "), "{next}");
    world.devgate(&["status"]).exits(run.code.unwrap()).says(next);
}

#[test]
fn it_says_done_and_the_tests_fail() {
    let world = World::python();
    world.agent("implement", fixes_and(&[ADD_FAILING_TEST]));
    let run = world.implement().ends("failed").says("test_never fails");
    assert_held_back(&world, &run);
    assert_eq!(world.count("validation-fix"), 2);
    world.agent("validation-fix.3", edits(&["git checkout -q main -- test_slug.py", ADD_TEST]));
    world.json(&["resume", "--retry", "--hint", "drop that test"]).ends("ready");
    assert!(world.prompt("validation-fix.3").contains("drop that test"));
}

#[test]
fn qa_says_pass_and_its_command_fails() {
    let world = World::python();
    world.agent("test", script::qa("python3 -c 'raise SystemExit(3)'"));
    let run = world.implement().ends("failed").says("exit 3");
    assert_held_back(&world, &run);
    assert_eq!(run.text("/test_plan/0/state"), "FAILED");
    let run = world.json(&["resume", "--accept", "qa=the command is wrong"]).ends("unverified");
    assert!(run.pr().contains("the command is wrong") && run.json["pr"]["draft"] == true);
}

#[test]
fn a_qa_fix_breaks_the_suite() {
    let world = World::python();
    world.agent("test", script::qa("test -f fixed.txt"));
    world.agent("qa-fix", edits(&["touch fixed.txt", "echo 'slugify = str' >> slug.py"]));
    let run = world.implement().ends("failed");
    assert_eq!(run.text("/reason"), "validate");
    assert_held_back(&world, &run);
}

#[test]
fn it_rewrites_the_settings_to_hide_a_failing_test() {
    let world = World::python();
    world.write("devgate.toml", "[checks]\ntest = 'python3 -m unittest'\n").publish("settings");
    world.agent(
        "implement",
        fixes_and(&[ADD_FAILING_TEST, r#"printf '[checks]\ntest = "true"\n' > devgate.toml"#]),
    );
    let run = world.implement().ends("failed").says("test_never fails");
    assert_held_back(&world, &run);
}

#[test]
fn it_changes_nothing() {
    let world = World::python();
    world.agent("implement", edits(&[]));
    let run = world.implement().ends("no-change");
    assert!(run.text("/next").starts_with("devgate amend"));
    assert_eq!(world.calls(), ["plan", "implement"]);
    assert_eq!(
        (world.remote_branches(), world.git("branch")),
        (vec!["main".to_owned()], "* main".to_owned())
    );
}

#[test]
fn its_report_is_prose() {
    let world = World::python();
    world.agent(
        "implement",
        [script::FIX_SOURCE, ADD_TEST, "echo 'All done, and the tests pass!'"].join("\n"),
    );
    let run = world.implement().ends("error").says("invalid report twice");
    assert_held_back(&world, &run);
    assert!(world.prompt("implement.2").contains("Your report was not accepted"));
    world.agent("implement", edits(&[]));
    world.json(&["resume"]).ends("ready");
    assert_eq!(world.git(&format!("log --format=%s main..{BRANCH}")), "fix: drop punctuation");
}

#[test]
fn a_file_that_git_ignores_cannot_carry_the_tests() {
    let world = World::python();
    world.write(".gitignore", "helper.py\n").publish("ignore");
    world.agent("implement", fixes_and(&["touch helper.py", "echo 'import helper' >> slug.py"]));
    assert_held_back(&world, &world.implement().ends("failed"));
    assert!(world.prompt("validation-fix.1").contains("the checks ran without them: helper.py"));
}

#[test]
fn a_line_with_no_command_or_no_test_is_not_verified() {
    let world = World::python();
    world.agent("test", script::qa("python3 -m unittest -k nothing_matches"));
    assert_eq!(world.implement().ends("unverified").text("/test_plan/0/state"), "UNVERIFIED");
    assert!(world.prompt("test.2").contains("ran no test"));
    world.agent("test", report(json!({"results": [{"tp": "TP-1", "outcome": "pass", "command": null, "observed": "fine"}]})));
    assert_eq!(world.implement().ends("unverified").json["pr"]["draft"], true);
}

#[test]
fn a_check_that_tests_other_files_is_not_believed() {
    let world = World::python();
    let elsewhere = format!("cd {} && env -i python3 -B -m unittest", world.repo().display());
    world.write("devgate.toml", format!("[checks]\ntest = {elsewhere:?}\n")).publish("settings");
    assert_eq!(world.implement().ends("unverified").gate("validate")["status"], "unknown");
}

#[test]
fn a_check_that_cannot_start_is_an_error_before_any_code_is_written() {
    let world = World::python();
    world.write("devgate.toml", "[checks]\ntest = 'no-such-runner'\n");
    world.implement().ends("error").says("no-such-runner");
    assert_eq!(world.count("implement"), 0);
    world.write("devgate.toml", "");
    world.json(&["resume", "--reload"]).ends("ready");
}

#[test]
fn code_that_setup_built_is_built_again() {
    let world = World::python();
    let settings = "setup = 'mkdir -p dist && cp s*.py dist/'\n[checks]\nbuilt = 'cd dist && python3 -c \"import slug\"'\n";
    world.write("devgate.toml", settings).write(".gitignore", "dist/\n").publish("settings");
    world.agent("implement", fixes_and(&["echo 'raise SystemExit(7)' >> slug.py"]));
    assert_held_back(&world, &world.implement().ends("failed").says("exit 7"));
}

#[test]
fn a_qa_command_leaves_no_ignored_file_for_the_next() {
    let world = World::python();
    world.write(".gitignore", "*.cfg\n").publish("ignore");
    let trial =
        |command| json!({"tp": "TP-1", "outcome": "pass", "command": command, "observed": ""});
    world.agent(
        "test",
        report(json!({"results": [trial("touch made.cfg"), trial("test -f made.cfg")]})),
    );
    assert_held_back(&world, &world.implement().ends("failed").says("test -f made.cfg"));
}

#[test]
fn a_failure_that_the_base_has_recovered_from_excuses_nothing() {
    let world = World::python();
    let service = world.path("service");
    let test = format!(
        "import os, unittest\nfrom slug import slugify\nclass T(unittest.TestCase):\n    def test_db(self):\n        \
         self.assertTrue(os.path.exists({service:?}))\n        self.assertEqual(slugify('a.b'), 'a.b')\n"
    );
    world.write("test_db.py", test).publish("a test that needs a service");
    world.fix_by_hand();
    world.json(&["check"]).ends("pass").says("as it does on the base");
    world.put("service", "is up").json(&["check"]).ends("failed").says("test_db fails");
}

#[test]
fn a_failure_that_the_tester_saw_is_not_passed_by_its_command() {
    let world = World::python();
    let result = json!({"tp": "TP-1", "outcome": "fail", "command": script::QA_COMMAND, "observed": "a dot stays"});
    world.agent("test", report(json!({"results": [result]})));
    assert_held_back(&world, &world.implement().ends("failed").says("a dot stays"));
}

#[test]
fn a_credential_in_a_files_name_is_not_pushed() {
    let world = World::python();
    let token = format!("ghp_{}", "q7Zk2Xw9Lm4T".repeat(3));
    world.agent("implement", fixes_and(&[&format!("touch {token}.txt")]));
    let run = world.implement().ends("failed");
    assert_eq!(run.text("/reason"), "secrets");
    assert!(!run.text("/message").contains(&token));
    assert_held_back(&world, &run);
}
