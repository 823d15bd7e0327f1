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
    world.devgate(&["config"]).exits(0).says(WORKFLOW).says("./publish.sh`");
    on_a_branch(&world, &format!("{FIX_SOURCE}\n{ADD_TEST}"));
    world.devgate(&["check"]).exits(0).says("Left out: `bash ./publish.sh`");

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
    let checks = json!([{"name": "unit", "run": "python3 -m unittest"}, {"name": "docs", "run": "mkdocs build"}]);
    world.agent(
        "survey",
        report(json!({"checks": checks, "env": [{"name": "MODE", "value": "test"}]})),
    );
    world.implement().ends("ready");
    assert!(world.prompt("survey.1").contains("MODE"));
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

#[test]
fn a_pinned_toolchain_that_a_manager_has_is_used_and_a_missing_one_is_named() {
    let world = World::empty();
    world.write("package.json", r#"{"scripts": {"test": "node --test"}}"#).write(".nvmrc", "v3\n");
    world.write(
        "devgate.toml",
        "setup = 'node made'\n[checks]\nlint = 'node x && test -f made'\ntest = false\n",
    );
    world.commit("chore: start");
    world.devgate(&["config"]).says("node 3 (.nvmrc)").says("installs it");
    world.put("home/.nvm/versions/node/v3.1.0/bin/node", "#!/bin/sh\n[ $1 = x ] || touch $1\n");
    world.sh("chmod +x ../home/.nvm/versions/node/v3.1.0/bin/node");
    on_a_branch(&world, "echo more > README.md");
    let ran = world.json(&["check", "--base", "main"]).ends("pass");
    assert_eq!(ran.gate("validate")["status"], "pass");
}

#[test]
#[ignore = "needs cargo"]
fn a_test_behind_a_feature_is_run() {
    let programs = std::path::Path::new(env!("CARGO")).parent().unwrap().display();
    let world = World::empty().env("PATH", format!("{programs}:/usr/bin:/bin"));
    let manifest =
        "[package]\nname = 'a'\nedition = '2021'\nversion = '0.1.0'\n[features]\nmore = []\n";
    world.write("Cargo.toml", manifest).write(".gitignore", "target\nCargo.lock\n");
    world
        .write("src/lib.rs", "#[cfg(feature = \"more\")]\npub mod more;\n#[test]\nfn plain() {}\n");
    world.write(
        "src/more.rs",
        "pub const TWO: u8 = 2;\n#[test]\nfn two() {\n    assert_eq!(TWO, 1 + 1);\n}\n",
    );
    world.commit("chore: start");
    on_a_branch(&world, "sed -i.old 's/= 2/= 3/' src/more.rs; rm src/more.rs.old");
    world.json(&["check", "--base", "main"]).exits(1).says("cargo test --features more");
}

#[test]
#[ignore = "needs redis-server"]
fn a_compose_file_serves_only_a_base_that_fails_without_it() {
    let world = World::python().with_programs(&["redis"]);
    world.write("compose.yml", "services:\n  app: {build: ., environment: [CACHE_URL=redis://cache:6379]}\n  cache: {image: 'redis:7', privileged: true}\n");
    world.publish("chore: add a compose file");
    on_a_branch(&world, &format!("{FIX_SOURCE}\n{ADD_TEST}"));
    assert!(!world.devgate(&["check"]).exits(0).output().contains("compose"));

    world.git("switch -q main");
    let connects = "__import__('socket').create_connection(('127.0.0.1', int(os.environ['CACHE_URL'].split(':')[-1].split('/')[0]))).close()";
    world.write(
        "test_mode.py",
        NEEDS_MODE.replace("self.assertEqual(os.environ['MODE'], 'test')", connects),
    );
    world.publish("test: need the cache");
    world.sh("git switch -q topic && git rebase -q main");
    world.devgate(&["check"]).exits(0).says("services of its compose file");
}
