//! The one `strength-fix` of a run.

use serde_json::json;

use super::unittests;
use crate::world::script::{edits, fixes_and, plan_report, qa, report, with};
use crate::world::{BRANCH, World};

const THIN: &str = "printf 'def is_long(slug):\\n    return len(slug) > 3\\n' > long.py";

fn writes_test(file: &str, body: &str) -> String {
    format!("cat > {file} <<'END'\n{}END", unittests("from long import is_long", &[body]))
}

/// The change has one survivor, and the plan a line that only an agent can try.
fn thin_world(fix: &str) -> World {
    let world = World::python().with_strength("");
    let weak = writes_test("test_long.py", "self.assertTrue(is_long('abcdef'))");
    let manual =
        json!([{"ac": 1, "scenario": "It reads well", "method": "manual", "files": ["slug.py"]}]);
    world.agent("plan", report(with(plan_report(), json!({"test_plan": manual}))));
    world.agent("implement", fixes_and(&[THIN, &weak])).agent("strength-fix", fix);
    world
}

#[test]
fn strong_tests_cost_no_job() {
    let world = World::python().with_strength("");
    let ran = world.implement().ends("ready");
    assert_eq!((ran.survivors().len(), world.count("strength-fix")), (0, 0));
}

#[test]
fn added_tests_are_gated_again_but_not_reviewed_again() {
    let world =
        thin_world(&edits(&[&writes_test("test_edge.py", "self.assertFalse(is_long('abc'))")]));
    let ran = world.implement().ends("ready");
    assert!(
        world
            .prompt("strength-fix.1")
            .contains("long.py:2: this edit passes every test: change `>` to `>=`")
    );
    assert_eq!(ran.survivors(), [""; 0]);
    assert_eq!(["strength-fix", "evaluate", "test"].map(|job| world.count(job)), [1, 1, 1]);
    assert_eq!(ran.gate("validate")["commit"], ran.json["head"]);
    assert!(world.changed_files().contains(&"test_edge.py".to_owned()));
}

#[test]
fn a_fault_that_the_job_met_reaches_the_reviewer() {
    let summary = "Left out: the limit looks wrong.";
    let world =
        thin_world(&report(json!({"status": "done", "summary": summary, "commit_message": ""})));
    assert!(world.implement().ends("ready").pr().contains(summary));
}

#[test]
fn a_fix_that_fails_or_does_more_than_add_tests_is_dropped() {
    let fixes = [
        edits(&[&writes_test("test_edge.py", "self.assertTrue(is_long('abc'))")]),
        edits(&["echo 'LIMIT = 3' >> long.py", &writes_test("test_edge.py", "is_long('abc')")]),
        edits(&["rm test_long.py", &writes_test("test_edge.py", "pass")]),
        report(json!({"status": "blocked", "summary": "No.", "commit_message": "test: none"})),
        "exit 1".to_owned(),
    ];
    for fix in fixes {
        let world = thin_world(&fix);
        let ran = world.implement().ends("ready");
        assert_eq!(ran.survivors(), ["2: > to >="], "{fix}");
        assert_eq!(world.count("validation-fix") + world.count("guard-fix"), 0);
        assert_eq!(world.git(&format!("log --format=%h origin/{BRANCH} -- test_edge.py")), "");
        assert_eq!(world.git(&format!("rev-parse {BRANCH}")), ran.text("/head"));
    }
}

#[test]
fn a_new_name_for_old_code_does_not_prove_a_fix() {
    let world = World::python().with_strength("");
    let test = unittests("from slug import to_slug", &["self.assertEqual(to_slug('A b'), 'a-b')"]);
    let rename = "printf 'def to_slug(text):\\n    return slugify(text)\\n' >> slug.py";
    world.agent("implement", edits(&[rename, &format!("cat > test_new.py <<'END'\n{test}END")]));
    world.agent("test", qa("python3 -m unittest test_new"));
    let ran = world.implement().ends("waiting");
    assert_eq!((ran.text("/pending/0/topic"), world.count("proof-fix")), ("proof", 1));
}
