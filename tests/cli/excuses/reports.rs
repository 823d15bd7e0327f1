//! Reports that contradict themselves, or that verify less than they seem to.

use serde_json::json;

use crate::world::World;
use crate::world::script::{self, edits, fixes_and, plan_report, report, with};

#[test]
fn a_command_that_touches_nothing_of_the_project_verifies_no_line() {
    for command in ["true", "echo it works", "python3 -c 'assert 1 + 1 == 2'"] {
        let world = World::python();
        world.agent("test", script::qa(command));
        world.implement().ends("unverified").says("runs and reads nothing of the project");
        assert_eq!((world.count("test"), world.count("qa-fix")), (2, 0));
    }
}

#[test]
fn a_command_that_cannot_load_its_tests_goes_back_to_the_tester() {
    let world = World::python();
    let tests = format!("import os; os.environ['MODE']\n{}", crate::world::TESTS);
    world.write("devgate.toml", "[checks]\ntest = 'MODE=1 python3 -m unittest'");
    world.write("test_slug.py", tests).publish("a variable");
    world.agent("test.1", script::qa("python3 -m unittest discover"));
    world.agent("test.2", script::qa(&format!("MODE=1 {}", script::QA_COMMAND)));
    world.implement().ends("ready");
    let prompt = world.prompt("test.2");
    assert!(prompt.contains("cannot load its tests: KeyError: 'MODE'"), "{prompt}");
    assert_eq!(world.count("qa-fix"), 0);
}

#[test]
fn a_command_that_reads_the_project_counts_even_if_it_passes_without_it() {
    for (command, proof) in
        [("grep -q slugify slug.py", "not-red"), ("test ! -e old.txt", "proven")]
    {
        let world = World::python();
        world.write("old.txt", "").publish("a file to remove");
        world.agent("implement", fixes_and(&["rm old.txt"])).agent("test", script::qa(command));
        assert_eq!(world.implement().ends("ready").text("/test_plan/0/proof"), proof);
    }
}

#[test]
fn after_a_fix_the_tester_looks_again_at_what_no_exit_code_showed() {
    let world = World::python();
    let command = "python3 -c 'import slug; print(slug.slugify(\"a_b\"))'";
    let seen = json!({"tp": "TP-1", "outcome": "fail", "command": command, "observed": "a_b"});
    world.agent("test.1", report(json!({"results": [seen]})));
    world.agent("qa-fix", edits(&["echo '# Mended.' >> slug.py"]));
    world.implement().ends("ready");
    assert_eq!((world.count("qa-fix"), world.count("test")), (1, 2));
}

#[test]
fn a_criterion_with_no_line_is_unverified() {
    let world = World::python();
    let criteria = json!({"criteria": ["Punctuation is dropped", "Digits stay"]});
    world.agent("plan", report(with(plan_report(), criteria)));
    world.implement().ends("unverified").says("AC-2 has no line");
}

#[test]
fn a_skipped_line_is_tried_again_under_new_settings() {
    let world = World::python();
    world.write(".gitignore", ".env\n").write(".env", "MODE=test\n").publish("ignore");
    let skipped = json!({"tp": "TP-1", "outcome": "skip", "command": null, "observed": "no .env"});
    let (passes, skips) = (script::qa(script::QA_COMMAND), report(json!({"results": [skipped]})));
    world.agent("test", format!("if [ -f .env ]; then\n{passes}else\n{skips}fi"));
    world.implement().ends("unverified");
    world.write("devgate.toml", "copy = ['.env']\n");
    world.json(&["resume", "--reload"]).ends("ready");
    assert_eq!((world.count("test"), world.count("implement")), (2, 1));
}
