//! What a run starts from, and what it asks before it writes code.

use serde_json::json;

use crate::world::script::{self, plan_report, report, with};
use crate::world::{BRANCH, TASK, World};

/// `develop` has one commit that only the remote has, and one that only the user has.
fn diverged() -> (World, String) {
    let world = World::python();
    world.git("switch -qc develop");
    let theirs = world.write("theirs.txt", "").publish("theirs");
    world.git("reset -q --hard HEAD~");
    world.write("mine.txt", "").commit("An unrelated commit");
    (world, theirs)
}

#[test]
fn unpushed_commits_are_asked_about_before_any_job_and_can_be_left_out() {
    let (world, theirs) = diverged();
    let asked = world.implement().says("An unrelated commit");
    assert_eq!(world.calls(), [""; 0]);
    let run = world.answer_to(asked, "unpushed", &["exclude"]).ends("ready");
    assert_eq!(run.json["base"], json!({"branch": "develop", "commit": theirs}));
    assert_eq!(
        world.git(&format!("ls-tree --name-only {BRANCH}")),
        "slug.py\ntest_slug.py\ntheirs.txt"
    );
}

#[test]
fn unpushed_commits_can_be_included() {
    let (world, _) = diverged();
    let run = world.answer_to(world.implement(), "unpushed", &["include", "needed"]).ends("ready");
    assert_eq!(world.git(&format!("rev-parse {BRANCH}~")), world.git("rev-parse develop"));
    assert!(run.pr().contains("answered `include`"), "{}", run.pr());
}

#[test]
fn a_named_base_is_taken_at_its_remote_tip() {
    let (world, theirs) = diverged();
    world.git("switch -q --detach main; git branch -qf develop main");
    world.implement().ends("error").says("--base");
    world.json(&["implement", TASK, "--base", "devlop"]).ends("error").says("`devlop`");
    let run = world.json(&["implement", TASK, "--base", "origin/develop"]).ends("ready");
    assert_eq!(run.json["base"], json!({"branch": "develop", "commit": theirs}));
}

#[test]
fn a_base_that_the_remote_lacks_is_a_question() {
    let world = World::python();
    world.git("switch -qc mine");
    world.answer_to(world.implement().says("targets main"), "unpushed", &["stop"]).ends("blocked");
    world.git("init -q --bare ../empty.git; git remote set-url origin ../empty.git");
    world.answer_to(world.implement(), "unpushed", &["exclude"]).ends("blocked");
    assert_eq!((world.calls(), world.remote_branches()), (vec![], vec![]));
}

#[test]
fn with_no_checks_a_run_is_unverified_at_best_unless_that_is_on_purpose() {
    let world = World::python();
    world.git("rm -q test_slug.py");
    world.publish("no tests");
    world.agent("implement", script::edits(&[script::FIX_SOURCE]));
    world.agent("test", script::qa("grep -q findall slug.py"));
    let stopped = world.answer_to(world.implement(), "no-checks", &["stop"]).ends("blocked");
    assert!(world.calls().iter().all(|call| call == "survey") && stopped.json["branch"].is_null());
    let run = world.answer_to(world.json(&["resume"]), "no-checks", &["accept", "a sketch"]);
    assert!(run.ends("unverified").pr().contains("a sketch"));
    world.write("devgate.toml", "[checks]\n").publish("settings");
    assert_eq!(world.implement().ends("ready").gate("validate")["status"], "skipped");
}

#[test]
fn a_base_that_fails_without_naming_a_test_is_a_question() {
    let world = World::python();
    world
        .write("devgate.toml", "[checks]\nlint = 'exit 3'\ntest = 'python3 -m unittest'\n")
        .publish("settings");
    let asked = world.implement().says("exit 3");
    assert_eq!(world.count("implement"), 0);
    let run = world.answer_to(asked, "red-baseline", &["accept", "known"]).ends("unverified");
    assert_eq!(
        (&run.gate("validate")["status"], world.count("validation-fix")),
        (&json!("unknown"), 0)
    );
}

#[test]
fn a_base_that_the_machine_made_red_shows_why_and_is_tried_again() {
    let world = World::python();
    let lint = format!("cat {}", world.path("service").display());
    let checks = format!("[checks]\nlint = '{lint}'\ntest = 'python3 -m unittest'\n");
    world.write("devgate.toml", checks).publish("settings");
    let asked = world.implement().ends("waiting").says("No such file");
    let again = world.json(&["resume"]).ends("waiting");
    assert_eq!(again.text("/pending/0/id"), asked.text("/pending/0/id"));
    world.put("service", "is up").json(&["resume"]).ends("ready");
    assert_eq!(world.count("plan"), 1);
}

fn without_criteria() -> World {
    let world = World::python();
    world.agent("plan", report(with(plan_report(), json!({"criteria": [], "test_plan": []}))));
    world.agent("test", report(json!({"results": []})));
    world
}

#[test]
fn a_required_policy_asks_for_a_ticket_and_a_test_plan_and_records_each_exception() {
    let world = without_criteria();
    world.write(".devflow/project.json", r#"{"evidence": "required"}"#).publish("policy");
    let asked = world.answer_to(world.implement(), "ticket-link", &["exception", "No <b>tracker"]);
    let handoff = ".devflow/docs/handoff-fix-drop-punctuation.md";
    assert!(
        world.read(handoff).starts_with("## Evidence Exceptions\n- `ticket-link` self-attested")
    );
    let stopped = world.answer_to(asked, "test-plan", &["stop"]).ends("blocked");
    stopped.says("BLOCKED (no test plan)").says(&format!("The branch is {BRANCH}, from main"));
    assert_eq!(world.count("implement"), 0);
    world.answer_to(world.json(&["resume"]), "test-plan", &["exception", "<>"]).ends("error");
    let run = world.answer_to(world.json(&["resume"]), "test-plan", &["exception", "A spike"]);
    let pr = run.ends("ready").says("Test plan: missing").says("A spike").pr();
    let recorded = world.read(".devflow/docs/evidence-fix-drop-punctuation.md");
    let section = recorded.split("\n\n").next().unwrap();
    assert!(
        section.contains("No btracker\n- `test-plan`") && pr.trim_end().ends_with(section),
        "{pr}"
    );
    assert!(!world.repo().join(handoff).exists());
}

#[test]
fn with_no_test_plan_each_new_commit_is_tried_again() {
    let world = without_criteria();
    world.agent("evaluate.1", report(json!({"status": "misaligned", "findings": []})));
    world.agent("alignment-fix", script::edits(&["echo '# Words only.' >> slug.py"]));
    world.implement().ends("ready").says("Test plan: missing");
    assert_eq!(world.count("test"), 2);
}
