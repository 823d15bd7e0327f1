//! Subtasks, in sequence and at the same time.

use serde_json::{Value, json};

use crate::world::script::{self, ADD_TEST, FIX_SOURCE, done_report, edits, report, with};
use crate::world::watch::until;
use crate::world::{BRANCH, Ran, TASK, World};

const HANDOFF: &str = ".devflow/docs/handoff-fix-drop-punctuation.md";
const ADD_NOTES: &str = "echo notes > notes.txt";

/// A plan with a subtask for each script.
fn split(strategy: &str, scripts: &[String]) -> World {
    let world = World::python();
    let subtasks = vec![json!({"title": "A part", "description": "Do it."}); scripts.len()];
    let plan = json!({"strategy": strategy, "subtasks": subtasks});
    world.agent("plan", report(with(script::plan_report(), plan)));
    let pick = r#"sed -n 's/.*Subtask \([0-9]\) of.*/\1/p' "$DEVGATE_JOB""#;
    world.agent("implement", format!(r#"exec sh -eu "$(dirname "$0")/subtask-$({pick})""#));
    for (number, script) in (1..).zip(scripts) {
        world.agent(&format!("subtask-{number}"), script);
    }
    world
}

fn says(command: &str, summary: &str) -> String {
    format!("{command}\n{}", report(with(done_report(), json!({"summary": summary}))))
}

/// Fails unless the file appears.
fn awaits(sign: &str) -> String {
    format!(r#"n=0; until [ -e "$TMPDIR/{sign}" ]; do [ $((n += 1)) -lt 1200 ]; sleep 0.1; done"#)
}

/// Kills the engine once the second subtask has begun and the first is on record.
fn kill_in_second_subtask(world: &World) {
    let second = std::fs::read(world.path("agent/subtask-2")).unwrap();
    world.agent("subtask-2", format!("touch \"$TMPDIR/begun\"\n{}", awaits("never")));
    let mut engine = world.spawn(&["implement", TASK]);
    until("subtask 2 has begun", || world.path("tmp/begun").exists());
    let finished = r#"cat ../state/repos/*/runs/*/journal* | grep -c '"finished":{"edit"' || true"#;
    until("subtask 1 is on record", || world.sh(finished) == "1");
    engine.kill().unwrap();
    engine.wait().unwrap();
    world.put("agent/subtask-2", second);
}

fn changed(world: &World) -> String {
    world.changed_files().join(" ")
}

#[test]
fn in_sequence_each_job_hears_only_from_the_one_before_and_a_kill_loses_nothing() {
    let long = format!("It is in slug.py. {}", "Much more. ".repeat(2_000));
    let scripts = [says(FIX_SOURCE, &long), says(ADD_TEST, "It is tested."), edits(&[ADD_NOTES])];
    let world = split("sequential", &scripts);
    kill_in_second_subtask(&world);
    let handoff = world.read(HANDOFF);
    assert!(handoff.starts_with("## Phase 1 Implementation Summary\nIt is in slug.py."));
    assert!(handoff.len() <= 8_192 && handoff.ends_with("Files:\n- slug.py\n"), "{handoff}");
    assert_eq!(world.git("status --porcelain"), "");
    world.json(&["resume"]).ends("ready");
    assert_eq!(world.count("implement"), 4, "only the job that was killed is done again");
    let (second, third) = (world.prompt("implement.3"), world.prompt("implement.4"));
    assert!(second.contains("It is in slug.py.") && third.contains("It is tested."));
    assert!(!third.contains("It is in slug.py."));
    assert_eq!(changed(&world), "notes.txt slug.py test_slug.py");
    assert!(!world.repo().join(HANDOFF).exists(), "the pull request exists");
}

#[test]
fn parallel_subtasks_overlap_in_trees_of_their_own() {
    let first = [FIX_SOURCE, "touch $TMPDIR/one", &awaits("two"), "test ! -e notes.txt"];
    let second = [ADD_TEST, ADD_NOTES, "touch $TMPDIR/two", &awaits("one")];
    let world = split("parallel", &[edits(&first), edits(&second)]);
    world.implement().ends("ready");
    assert_eq!(world.calls()[1..4], ["implement", "implement", "simplify"]);
    assert_eq!(changed(&world), "notes.txt slug.py test_slug.py");
}

#[test]
fn a_kill_between_parallel_subtasks_repeats_only_the_unfinished_one() {
    let world = split("parallel", &[edits(&[FIX_SOURCE]), edits(&[ADD_TEST])]);
    kill_in_second_subtask(&world);
    world.json(&["resume"]).ends("ready");
    assert_eq!((world.count("implement"), changed(&world).as_str()), (3, "slug.py test_slug.py"));
}

#[test]
fn when_one_parallel_subtask_fails_the_branch_shows_the_work_of_all() {
    let world =
        split("parallel", &[edits(&[FIX_SOURCE]), format!("{ADD_TEST}\necho 'No report.'")]);
    world.implement().ends("error");
    assert_eq!(changed(&world), "slug.py test_slug.py");
    world.agent("subtask-2", edits(&[])).json(&["resume"]).ends("ready");
    assert!(!world.git(&format!("log --format=%s {BRANCH}")).contains("wip"));
}

fn colliding() -> World {
    let (first, second) =
        ([FIX_SOURCE, "echo one > notes.txt"], [ADD_TEST, "echo two > notes.txt"]);
    split("parallel", &[edits(&first), edits(&second)])
}

#[test]
fn subtasks_that_collide_get_a_conflict_fix() {
    let world = colliding();
    world.agent("conflict-fix", edits(&["grep -q '^<<<<<<<' notes.txt", "echo both > notes.txt"]));
    world.implement().ends("ready");
    assert!(world.prompt("conflict-fix.1").contains("\nnotes.txt\n"));
    assert_eq!(world.git(&format!("show {BRANCH}:notes.txt")), "both");
}

#[test]
fn conflict_markers_that_no_job_removes_are_never_pushed() {
    let world = colliding();
    world.implement().ends("failed").says("Conflict markers are left in: notes.txt");
    assert_eq!(world.remote_branches(), ["main"]);
}

#[test]
fn a_merge_does_not_hide_that_a_hook_refused_a_subtask() {
    let world = split("parallel", &[edits(&[FIX_SOURCE]), edits(&[ADD_TEST, ADD_NOTES])]);
    world.write(".git/hooks/pre-commit", "#!/bin/sh\ntest ! -e notes.txt\n");
    world.sh("chmod +x .git/hooks/pre-commit");
    world.implement().ends("failed").says("refused");
    world.agent("validation-fix", edits(&["rm notes.txt"]));
    world.json(&["resume", "--retry"]).ends("ready");
    assert_eq!(world.git(&format!("log --full-history --oneline {BRANCH} -- notes.txt")), "");
}

#[test]
fn a_blocked_subtask_costs_neither_its_own_edits_nor_the_others() {
    let blocked = report(with(done_report(), json!({"status": "blocked"})));
    let first = format!("{ADD_NOTES}\ntouch $TMPDIR/one\n{blocked}");
    let world = split("parallel", &[first, edits(&[&awaits("one"), ADD_TEST])]);
    world.implement().ends("blocked");
    assert_eq!(changed(&world), "notes.txt test_slug.py");
    world.agent("subtask-1", edits(&["test -e notes.txt", FIX_SOURCE]));
    world.json(&["resume", "--retry"]).ends("ready");
    assert_eq!(
        (world.count("implement"), changed(&world).as_str()),
        (3, "notes.txt slug.py test_slug.py")
    );
}

#[test]
fn a_host_gets_parallel_jobs_together_and_hands_them_in_in_any_order() {
    let world = split("parallel", &[edits(&[FIX_SOURCE]), edits(&[ADD_TEST])]);
    let work = |job: &Value| {
        let file = job["file"].as_str().unwrap();
        let text: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
        let folder = &text["workdir"];
        world.sh(&format!("a=$PWD/../agent/agent.sh; cd {folder}; DEVGATE_JOB='{file}' sh $a"))
    };
    let mut run: Ran = world.json(&["implement", TASK, "--agent", "host"]);
    let mut together = Vec::new();
    while run.json["outcome"] == "waiting" {
        let jobs = run.json["pending"].as_array().unwrap().clone();
        together.push(jobs.len());
        for (job, report) in jobs.iter().zip(Vec::from_iter(jobs.iter().map(work))).rev() {
            run = world
                .devgate_with_input(&["submit", job["id"].as_str().unwrap(), "--json"], report);
        }
    }
    run.ends("ready");
    assert_eq!((together, changed(&world).as_str()), (vec![1, 2, 1, 1, 2], "slug.py test_slug.py"));
}

#[test]
fn the_flag_overrides_the_plans_strategy_or_says_why_it_cannot() {
    let world =
        split("parallel", &[edits(&[FIX_SOURCE]), edits(&["grep -q findall slug.py", ADD_TEST])]);
    world.json(&["implement", TASK, "--strategy", "sequential"]).ends("ready");
    world.agent("implement", script::fixes_and(&[]));
    world.json(&["implement", TASK, "--strategy", "single"]).ends("ready");
    assert_eq!(world.count("implement"), 3);
    world.agent("plan", report(script::plan_report()));
    world
        .json(&["implement", TASK, "--strategy", "parallel"])
        .ends("ready")
        .says("has no subtasks");
}

#[test]
fn a_conflict_with_no_markers_is_explained_and_must_be_settled() {
    let first = [FIX_SOURCE, "rm old.txt; echo file > x"];
    let second = [ADD_TEST, "echo more >> old.txt; mkdir x; echo inside > x/y"];
    let world = split("parallel", &[edits(&first), edits(&second)]);
    world.write("old.txt", "old\n").publish("a file");
    world.implement().ends("failed").says("x~");
    let prompt = world.prompt("conflict-fix.1");
    assert!(prompt.contains("old.txt deleted in our side and modified in their side"), "{prompt}");
    world.agent("validation-fix", edits(&["mv x~* x/z"]));
    let pr = world.json(&["resume", "--retry"]).ends("ready").pr();
    assert!(pr.contains("settled merge conflicts** in `old.txt`"), "{pr}");
}

#[test]
fn a_run_whose_subtask_no_branch_holds_cannot_be_given_up() {
    let world = colliding();
    world.agent("conflict-fix", report(with(done_report(), json!({"status": "blocked"}))));
    let run = world.implement().ends("blocked");
    world.devgate(&["clean", run.text("/run")]).exits(2).says("commits of its subtasks");
}
