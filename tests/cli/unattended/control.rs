//! Looking after runs: the background, `resume`, `clean`, and many runs at once.

use std::fs;
use std::process::Child;

use rustix::process::Signal;
use serde_json::json;

use crate::world::script::{self, done_report, edits, fixes_and, plan_report, report, with};
use crate::world::watch::{HOLD, stop};
use crate::world::{BRANCH, Ran, TASK, World};

fn commit_on_branch(world: &World, change: &str) -> String {
    world.sh(&format!("git switch -q {BRANCH}; {change}"));
    let commit = world.commit("the user's own");
    world.git("switch -q main");
    commit
}

#[test]
fn a_detached_run_can_be_cancelled_resumed_awaited_and_cleaned() {
    let world = World::python();
    world.agent("implement", fixes_and(&[HOLD]));
    let run = world.json(&["implement", TASK, "--detach"]).ends("running");
    world.until_held();
    world.devgate(&["clean"]).exits(0).says("it is running");
    assert_eq!(world.json(&["cancel", run.text("/run")]).json["outcome"], "interrupted");
    world.json(&["wait"]).ends("interrupted");
    world.devgate(&["cancel"]).exits(2).says("not running");
    world.devgate(&["clean"]).exits(0).says("can still be resumed");

    world.json(&["resume", "--detach"]).ends("running");
    let waiting = world.spawn(&["wait", "--json"]);
    world.release();
    Ran::of(waiting).ends("ready");
    world.devgate(&["logs"]).exits(0).says("Slugs are made of words only");
    world.devgate(&["clean"]).exits(0).says("Removed 1 ended run");
    assert_eq!(
        world.sh("find ../state -name '*.py' -o -name '*.jsonl'; git for-each-ref refs/devgate"),
        ""
    );
    assert_eq!(world.changed_files(), ["slug.py", "test_slug.py"]);
}

#[test]
fn a_failed_run_is_kept_while_no_branch_holds_it_and_retried_with_a_hint() {
    let world = World::python();
    world.agent("implement", edits(&[script::ADD_TEST]));
    world.implement().ends("failed");
    world.git(&format!("branch -D {BRANCH}"));
    world.devgate(&["clean"]).exits(0).says("no branch holds");
    world.json(&["resume"]).ends("failed");
    assert_eq!(world.count("validation-fix"), 2);
    world.agent("validation-fix", fixes_and(&[]));
    world.json(&["resume", "--retry", "--hint", "use re.findall"]).ends("ready");
    assert!(world.prompt("validation-fix.3").contains("use re.findall"));
}

#[test]
fn only_an_agents_judgement_can_be_overruled() {
    let world = World::python();
    let misaligned = json!({"status": "misaligned", "findings": [{"message": "Too terse."}]});
    world.agent("evaluate", report(misaligned)).implement().ends("failed");
    world.json(&["resume", "--accept", "validate=fine"]).ends("error");
    world.json(&["resume", "--accept", "qa=fine"]).ends("error").says("has not failed");
    let run = world.json(&["resume", "--accept", "evaluate=terse is good"]).ends("unverified");
    assert!(run.pr().contains("terse is good"), "{}", run.pr());
}

#[test]
fn a_terminal_is_offered_the_logs_and_a_retry() {
    let world = World::python();
    world.agent("implement.1", "echo no report").agent("implement.2", "echo still none");
    let (up, enter) = ("k", "\r");
    let dialogue =
        json!([["show the logs", format!("{up}{enter}")], ["<==", format!("{up}{up}{enter}")]]);
    world.put("dialogue.json", dialogue.to_string());
    let mut terminal = world.command("python3");
    terminal.args([
        "-c",
        include_str!("terminal.py"),
        env!("CARGO_BIN_EXE_devgate"),
        "implement",
        TASK,
    ]);
    terminal.stdin(fs::File::open(world.path("dialogue.json")).unwrap());
    Ran::by(&mut terminal).exits(0).says("<==");
    assert_eq!(world.count("implement"), 3);
}

#[test]
fn a_users_commit_on_a_failed_runs_branch_goes_through_the_gates() {
    let world = World::python();
    world.agent("implement", edits(&[script::ADD_TEST]));
    world.implement().ends("failed");
    let own = commit_on_branch(&world, script::FIX_SOURCE);
    assert_eq!(world.json(&["resume"]).ends("ready").text("/head"), own);
}

#[test]
fn a_users_commit_costs_a_killed_job_none_of_its_edits() {
    let world = World::python();
    world.agent("implement.1", fixes_and(&[HOLD])).agent("implement", edits(&[]));
    stop(world.implement_until_held(), Signal::KILL);
    commit_on_branch(&world, "echo mine > notes.txt");
    world.json(&["resume"]).ends("ready");
    assert_eq!(world.changed_files(), ["notes.txt", "slug.py", "test_slug.py"]);
}

#[test]
fn a_checked_out_branch_is_not_moved_and_neither_side_loses_a_commit() {
    let world = World::python();
    world
        .agent("implement", fixes_and(&[HOLD]))
        .agent("simplify.1", "echo")
        .agent("simplify.2", "echo");
    let run = world.implement_until_held();
    world.git(&format!("switch -q {BRANCH}"));
    world.release();
    Ran::of(run).ends("error");
    assert_eq!(world.git("status --porcelain; git diff main"), "");
    commit_on_branch(
        &world,
        "git reflog expire --expire=now --all; git gc -q --prune=now; echo mine > notes.txt",
    );
    world.json(&["resume"]).ends("ready");
    assert_eq!(world.changed_files(), ["notes.txt", "slug.py", "test_slug.py"]);
}

#[test]
fn reports_handed_in_at_the_same_moment_all_count() {
    let world = World::python();
    let subtasks: Vec<_> =
        (0..4).map(|n| json!({"title": format!("part {n}"), "description": "A file."})).collect();
    world.agent(
        "plan",
        report(with(plan_report(), json!({"strategy": "parallel", "subtasks": subtasks}))),
    );
    world
        .user_settings("roles.code = { agent = 'host' }")
        .put("report.json", done_report().to_string());
    let run = world.implement().ends("waiting");
    let do_job = |n: usize| {
        let job = world.read(run.text(&format!("/pending/{n}/file")));
        let job: serde_json::Value = serde_json::from_str(&job).unwrap();
        let edit = if n == 0 { fixes_and(&[]) } else { format!("echo text > part{n}.txt") };
        world.sh(&format!("cd {}\n{edit}", job["workdir"]));
    };
    (0..4).for_each(do_job);
    let submit = |n| {
        world.spawn(&["submit", run.text(&format!("/pending/{n}/id")), "../report.json", "--json"])
    };
    Ran::of(submit(0)).ends("waiting");
    world.git("gc -q --prune=now");
    let at_once: Vec<Child> = (1..4).map(submit).collect();
    let mut codes: Vec<_> = at_once.into_iter().map(|child| Ran::of(child).code).collect();
    codes.sort();
    assert_eq!(codes, [Some(0), Some(3), Some(3)]);
    assert_eq!(
        world.changed_files(),
        ["part1.txt", "part2.txt", "part3.txt", "slug.py", "test_slug.py"]
    );
}

#[test]
fn sixteen_runs_at_once_each_keep_to_their_own_diff() {
    let world = World::python();
    world.sh("git switch -qc develop; git push -q origin develop; git switch -q main; git branch -qD develop; touch .git/config.lock");
    let own_file = r#"echo text > "$(grep -o 'errand[0-9]*' "$DEVGATE_JOB" | head -1).txt""#;
    let all_at_work = r#"until [ -e "$TMPDIR/implement.16" ]; do sleep 0.5; done"#;
    world.agent("implement", fixes_and(&[own_file, all_at_work]));
    let start = |n| {
        world.spawn(&[
            "implement",
            &format!("{TASK} errand{n}"),
            "--base",
            "develop",
            "--max-time",
            "10m",
            "--json",
        ])
    };
    let children: Vec<Child> = (0..16).map(start).collect();
    let runs: Vec<Ran> = children.into_iter().map(Ran::of).collect();
    for (n, run) in runs.into_iter().enumerate() {
        let diff = format!("diff --name-only main origin/{}", run.ends("ready").text("/branch"));
        assert_eq!(world.git(&diff), format!("errand{n}.txt\nslug.py\ntest_slug.py"));
    }
    assert_eq!([world.git("branch").lines().count(), world.remote_branches().len()], [17, 18]);
}

#[test]
fn a_waiting_run_can_be_cancelled_and_given_up_and_its_edits_stay() {
    let world = World::python();
    let planning = world.json(&["implement", TASK, "--agent", "host"]).ends("waiting");
    let submit = ["submit", planning.text("/pending/0/id"), "--json"];
    let run = world.devgate_with_input(&submit, script::plan_report().to_string()).ends("waiting");
    let edit = |file: &str| world.sh(&format!("touch '{}/{file}'", run.text("/worktree")));
    edit("first.py");
    assert_eq!(world.json(&["cancel"]).exits(0).json["outcome"], "interrupted");
    assert_eq!(world.changed_files(), ["first.py"]);
    assert_eq!(world.json(&["resume"]).ends("waiting").json["pending"], run.json["pending"]);
    edit("second.py");
    world.devgate(&["clean"]).exits(0).says(&format!("devgate clean {}", run.text("/run")));
    world.devgate(&["clean", run.text("/run")]).exits(0);
    assert_eq!(world.changed_files(), ["first.py", "second.py"]);
    world.devgate(&["runs"]).exits(0).says("No runs yet");
}
