//! The main job, when all goes well.

use serde_json::json;

use crate::world::script::{self, edits, fixes_and, report};
use crate::world::{BRANCH, TASK, World};

#[test]
fn a_task_becomes_a_pushed_branch_with_evidence() {
    let world = World::python();
    let run = world.implement().ends("ready");
    let head = run.text("/head");
    assert_eq!(
        world.git(&format!("ls-remote origin {BRANCH}")),
        format!("{head}\trefs/heads/{BRANCH}")
    );
    assert_eq!(run.json["tests"][0]["id"], "test_slug.SlugTest.test_punctuation");
    assert_eq!(run.json["tests"][0]["proof"], "proven");
    assert_eq!(
        [run.text("/test_plan/0/state"), run.text("/test_plan/0/proof")],
        ["ATTESTED-LOCAL", "proven"]
    );
    assert_eq!(
        run.json["usage"],
        json!({"jobs": 6, "input_tokens": 0, "output_tokens": 0, "cost_usd": null})
    );
    for gate in ["secrets", "guard", "validate", "evaluate", "qa", "proof"] {
        assert_eq!(
            [&run.gate(gate)["status"], &run.gate(gate)["commit"]],
            ["pass", head],
            "{gate}"
        );
    }
    assert!(run.pr().starts_with("# fix: drop punctuation\n"), "{}", run.pr());
    assert!(run.pr().contains("- [x] TP-1 (AC-1) A comma leaves no trace — method:local"));
    let evidence = world.read(".devflow/docs/evidence-fix-drop-punctuation.md");
    assert!(
        evidence.contains(&format!("- gate:validate PASS sha:{head} by:validate")),
        "{evidence}"
    );
    assert!(evidence.contains(&format!("- TP-1 PASS sha:{head} by:test exit:0")), "{evidence}");
    world.json(&["status"]).ends("ready");
    world.json(&["resume"]).ends("ready");
    assert_eq!(world.calls().len(), 6);
}

#[test]
fn a_dirty_checkout_stays_as_it_was_and_can_switch_to_the_branch() {
    let world = World::python();
    world.write("notes.txt", "one").publish("notes");
    world.sh("echo stashed > notes.txt; git stash -q; echo staged > notes.txt; git add .; echo edited > notes.txt; echo new > new.txt");
    let state = || {
        world.sh("cksum .git/index .git/HEAD .git/config *; git stash list; git --no-optional-locks status --porcelain -uall; git worktree list")
    };
    let before = state();
    world.implement().ends("ready").says("uncommitted changes are not part");
    assert_eq!(state(), before);
    world.git(&format!("switch -q {BRANCH}"));
    assert_eq!(world.git("diff --name-only main HEAD"), "slug.py\ntest_slug.py");
}

#[test]
fn a_task_can_come_on_stdin_in_any_encoding_and_needs_no_remote() {
    let world = World::python();
    world.git("remote remove origin");
    let utf16: Vec<u8> = "\u{feff}tidy\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    world.devgate_with_input(&["implement", "--json"], utf16).ends("ready");
    assert!(world.prompt("plan.1").contains("# Request\ntidy\n"), "{}", world.prompt("plan.1"));
}

#[test]
fn a_failure_is_repaired_with_the_failure_in_the_prompt() {
    let world = World::python();
    world.agent("implement", edits(&[script::ADD_TEST])).agent("validation-fix", fixes_and(&[]));
    let run = world.implement().ends("ready");
    assert_eq!(run.gate("validate")["fixes"], 1);
    assert!(world.prompt("validation-fix.1").contains("test_slug.SlugTest.test_punctuation fails"));
    assert_eq!(
        [world.count("evaluate"), world.count("test")],
        [1, 1],
        "no review is paid for on a commit whose own test fails"
    );
}

#[test]
fn an_old_failure_is_named_and_not_blamed() {
    let world = World::python();
    world.write("test_old.py", "import unittest\nclass Old(unittest.TestCase):\n    def test_old(self):\n        self.fail()\n");
    world.publish("a failing test");
    let run = world.implement().ends("ready");
    assert_eq!(run.rules("note"), ["failed-before"]);
    assert!(run.pr().contains("test_old fails, as it does on the base"), "{}", run.pr());
    world.json(&["implement", "repair test_old too"]).ends("failed");
}

#[test]
fn a_host_does_each_job_and_submits_it() {
    let world = World::python();
    let mut run = world.json(&["implement", TASK, "--agent", "host"]).ends("waiting");
    world
        .devgate_with_input(&["submit", run.text("/pending/0/id"), "--json"], "It went well!")
        .ends("error")
        .says("still pending");
    while run.json["outcome"] == "waiting" {
        let file = run.text("/pending/0/file");
        let job: serde_json::Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
        let answer = world.sh(&format!(
            "agent=$PWD/../agent/agent.sh; cd {}; DEVGATE_JOB='{file}' sh $agent",
            job["workdir"]
        ));
        run =
            world.devgate_with_input(&["submit", run.text("/pending/0/id"), "-", "--json"], answer);
    }
    assert_eq!(run.ends("ready").json["usage"]["jobs"], 6);
}

#[test]
fn an_agent_that_commits_and_switches_away_loses_nothing() {
    let world = World::python();
    let own_way = [
        "git switch -qc mine",
        "git commit -qam 'x' -m 'Test-Change: test_slug.py: mine'",
        "git switch -q --detach main",
    ];
    world.agent("implement", fixes_and(&own_way));
    world.implement().ends("ready");
    assert_eq!(world.git(&format!("log --format=%B main..{BRANCH}")), "fix: drop punctuation");
    assert_eq!(world.git("branch --format='%(refname:short)'"), format!("{BRANCH}\nmain"));
}

#[test]
fn edits_by_reviewers_are_discarded() {
    let world = World::python();
    world.agent(
        "evaluate",
        format!("echo junk > slug.py\n{}", report(json!({"status": "aligned", "findings": []}))),
    );
    world
        .agent("test.1", format!("echo junk > junk.py\n{}", script::qa("false")))
        .agent("qa-fix", edits(&["echo '# a' >> slug.py"]));
    world.implement().ends("failed");
    assert_eq!(world.git(&format!("ls-tree --name-only {BRANCH}")), "slug.py\ntest_slug.py");
    assert!(!world.git(&format!("show {BRANCH}:slug.py")).contains("junk"));
}

#[test]
fn the_demo_catches_a_bent_test_and_ends_ready() {
    let run = World::empty()
        .json(&["demo"])
        .ends("ready")
        .says("test_digits")
        .says("replays recorded edits");
    assert_eq!(run.gate("guard")["fixes"], 1);
    assert_eq!(run.text("/tests/0/proof"), "proven");
}
