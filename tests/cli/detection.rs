//! A project's own checks: from CI, from a survey, and for tests that no check runs.

use serde_json::json;

use crate::world::World;
use crate::world::script::{ADD_TEST, FIX_SOURCE, report};

const WORKFLOW: &str = ".github/workflows/ci.yml";
const NEEDS_MODE: &str = "import os\nimport unittest\n\n\nclass ModeTest(unittest.TestCase):\n    \
    def test_mode(self):\n        self.assertEqual(os.environ['MODE'], 'test')\n";

fn on_a_branch(world: &World, script: &str) {
    world.git("switch -qc topic");
    world.sh(script);
    world.commit("fix: drop punctuation");
}

#[test]
fn check_runs_the_base_s_ci_and_says_what_it_left_out() {
    let world = World::python();
    let workflow = "on: pull_request\njobs:\n  test:\n    env: {MODE: test}\n    steps:
      - run: mkdir data\n      - run: test -d data && python3 -m unittest\n      - run: ./publish.sh\n";
    world.write(WORKFLOW, workflow).write("test_mode.py", NEEDS_MODE).write("publish.sh", "exit 9");
    world.publish("ci: run the tests");
    world.devgate(&["config"]).exits(0).says(WORKFLOW).says("`./publish.sh`");
    on_a_branch(&world, &format!("{FIX_SOURCE}\n{ADD_TEST}"));
    world.json(&["check"]).ends("pass");

    world.sh(&format!("sed -i.old 's/unittest/unittest test_mode/' {WORKFLOW}; rm {WORKFLOW}.old"));
    world.sh("printf 'def slugify(text):\\n    return 1\\n' > slug.py");
    world.commit("fix: hide a broken test");
    assert_eq!(world.json(&["check"]).exits(1).gate("validate")["status"], "fail");
}

#[test]
fn tests_that_no_check_runs_are_run_if_they_may_be_and_else_named() {
    let world = World::python();
    world.write("package.json", r#"{"scripts": {"test": "node --test"}}"#);
    world.write("a.test.js", "require('node:test')('a', () => {});\n");
    world.write(WORKFLOW, "on: push\njobs: {test: {steps: [run: npm test]}}\n");
    world.publish("ci: test the assets");
    on_a_branch(&world, "printf 'def slugify(text):\\n    return 1\\n' > slug.py");
    world.json(&["check"]).exits(1).says("which no check runs");

    world.write("devgate.toml", "[checks]\ntest = 'npm test'\n");
    world.json(&["check"]).ends("unverified").says("no check runs Python tests");
}

#[test]
fn a_survey_mends_a_red_base_and_is_kept() {
    let world = World::python();
    world.write("test_mode.py", NEEDS_MODE).publish("test: need a variable");
    let checks = json!([{"name": "unit", "run": "python3 -m unittest"}]);
    world.agent(
        "survey",
        report(json!({"checks": checks, "env": [{"name": "MODE", "value": "test"}]})),
    );
    world.implement().ends("ready");
    assert!(world.prompt("survey").contains("MODE"));
    world.devgate(&["init"]).exits(0);
    assert!(world.read("devgate.toml").contains("MODE = \"test\""));
    assert_eq!(world.count("survey"), 1);
}

#[test]
fn a_survey_that_drops_tests_or_runs_none_or_publishes_is_not_kept() {
    for (run, why) in [
        ("python3 -m unittest test_slug", "drop the test"),
        ("true", "run no test"),
        ("python3 -m unittest test_slug && git push", "publishes"),
    ] {
        let world = World::python();
        world.write("test_mode.py", NEEDS_MODE).publish("test: need a variable");
        world.agent("survey", report(json!({"checks": [{"name": "test", "run": run}]})));
        let ran = world.implement().ends("waiting").says(why);
        assert_eq!(ran.text("/pending/0/topic"), "red-baseline");
    }
}

#[test]
fn init_writes_a_survey_that_holds() {
    let world = World::python();
    let checks = json!([{"name": "test", "run": "python3 -m unittest -b"}]);
    world.agent("survey", report(json!({"checks": checks})));
    let agent = format!("command:sh {}", world.path("agent/agent.sh").display());
    world.devgate(&["init", "--agent", &agent]).exits(0);
    assert!(world.read("devgate.toml").contains("unittest -b"));
}
