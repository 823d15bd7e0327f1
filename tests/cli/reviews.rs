//! The gates that rest on an agent's judgement.

use serde_json::json;

use crate::world::script::{self, done_report, edits, plan_report, report, with};
use crate::world::{BRANCH, World};

#[test]
fn a_self_review_commits_its_fixes_or_halts_the_run() {
    let world = World::python();
    let findings = json!([{"message": "It loses digits."}]);
    world.agent("scrutinize.1", report(json!({"status": "blocked", "findings": findings})));
    let passes = report(json!({"status": "pass", "findings": findings}));
    world.agent("scrutinize", format!("echo '# Digits stay.' >> slug.py\n{passes}"));
    world.implement().ends("blocked").says("It loses digits.");
    world.json(&["resume"]).ends("blocked");
    assert_eq!(world.calls(), ["plan", "implement", "simplify", "scrutinize"]);
    world.json(&["resume", "--retry"]).ends("ready").says("it made corrections");
    assert_eq!(
        world.git(&format!("show -s --format=%s {BRANCH}")),
        "fix: address self-review issues"
    );
}

#[test]
fn no_review_is_paid_for_while_a_fast_check_fails() {
    let world = World::python();
    let checks = "[checks]\nlint = '! grep -q findall slug.py'\ntest = 'python3 -m unittest'\n";
    world.write("devgate.toml", checks).publish("settings");
    world.implement().ends("failed");
    assert_eq!(world.calls(), ["plan", "implement", "validation-fix", "validation-fix"]);
}

#[test]
fn a_misalignment_gets_two_fixes_and_one_that_is_blocked_can_be_tried_again() {
    let world = World::python();
    let findings = json!([{"message": "missing: digits"}]);
    world.agent("evaluate", report(json!({"status": "misaligned", "findings": findings})));
    world.agent("alignment-fix", edits(&["echo '# More.' >> slug.py"]));
    world.agent("alignment-fix.2", report(with(done_report(), json!({"status": "blocked"}))));
    world.implement().ends("blocked");
    assert!(world.prompt("alignment-fix.1").contains("missing: digits"));
    assert_eq!(world.json(&["resume", "--retry"]).ends("failed").text("/reason"), "evaluate");
    assert_eq!((world.count("alignment-fix"), world.remote_branches().len()), (3, 1));
}

#[test]
fn a_manual_line_is_observed_anew_on_each_commit_and_the_pull_request_says_so() {
    let world = World::python();
    let line = json!([{"ac": 1, "scenario": "It reads well", "method": "manual", "files": []}]);
    world.agent("plan", report(with(plan_report(), json!({"test_plan": line}))));
    let saw = |outcome, observed| {
        report(
            json!({"results": [{"tp": "TP-1", "outcome": outcome, "command": null, "observed": observed}]}),
        )
    };
    world.agent("test.1", saw("fail", "It is ugly")).agent("test", saw("pass", "It is neat"));
    let run =
        world.agent("qa-fix", edits(&["echo '# Neat.' >> slug.py"])).implement().ends("ready");
    assert!(world.prompt("qa-fix.1").contains("It is ugly"));
    assert_eq!(run.text("/test_plan/0/state"), "ATTESTED-LOCAL");
    assert!(
        run.pr().contains("rests on an agent's observation") && run.pr().contains("It is neat"),
        "{}",
        run.pr()
    );
    let evidence = world.read(".devflow/docs/evidence-fix-drop-punctuation.md");
    assert!(
        evidence.contains("- TP-1 FAIL sha:") && evidence.contains("- TP-1 PASS sha:"),
        "{evidence}"
    );
}

#[test]
fn a_blocking_finding_fails_qa_and_a_command_that_passes_on_the_base_is_marked() {
    let world = World::python();
    let loads = "python3 -c 'import slug'";
    let results = json!([{"tp": "TP-1", "outcome": "pass", "command": loads, "observed": ""}]);
    let findings = json!([{"severity": "block", "message": "None crashes it"}]);
    world.agent("test.1", report(json!({"results": results, "findings": findings})));
    world.agent("test", script::qa(loads)).agent("qa-fix", edits(&["echo '# None.' >> slug.py"]));
    let run = world.implement().ends("ready");
    assert!(world.prompt("qa-fix.1").contains("None crashes it"));
    assert_eq!((run.text("/test_plan/0/proof"), world.count("test")), ("not-red", 2));
}

#[test]
fn a_suite_with_an_old_failure_verifies_no_line_so_a_narrower_command_is_asked_for() {
    let world = World::python();
    let old = "import unittest\nclass Old(unittest.TestCase):\n    def test_old(self):\n        self.fail()\n";
    world.write("test_old.py", old).write("devgate.toml", "[checks]\ntest = 'python3 -m unittest'");
    world.publish("a failing test");
    let run = world.agent("test.1", script::qa("python3 -m unittest")).implement().ends("ready");
    assert!(world.prompt("test.2").contains("fail on the base too"));
    assert_eq!(run.text("/test_plan/0/state"), "ATTESTED-LOCAL");
}
