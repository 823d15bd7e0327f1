//! `batch`: many runs, one budget, one summary.

use devgate_testkit::forge::{Fake, Fault, TestForge, TestTracker};
use rustix::process::Signal;
use serde_json::json;

use crate::every_forge::on_every_forge;
use crate::world::hosted::{Hosted, ISSUE, holds, requests};
use crate::world::script::{done_report, edits, fixes_and, plan_report, report, with};
use crate::world::watch::{HOLD, stop, until};
use crate::world::{Ran, World};

on_every_forge!(a_label_takes_each_open_issue_once);

fn column<'a>(run: &'a Ran, field: &str) -> Vec<&'a str> {
    let runs = run.json.as_array().unwrap_or_else(|| panic!("{}", run.output()));
    runs.iter().map(|run| run[field].as_str().unwrap_or_default()).collect()
}

fn a_label_takes_each_open_issue_once(forge: &dyn TestForge) {
    let world = Hosted::on(forge);
    for label in ["ready", "later", "ready"] {
        forge.add_issue("Drop punctuation", ISSUE, &[label]);
    }
    let batch = ["batch", "#3", "--label", "ready"];
    assert_eq!(column(&world.json(&batch).exits(0), "input"), ["3", "1", "3"]);
    let other = world.elsewhere();
    assert_eq!(column(&other.json(&batch).exits(0), "reason"), ["has-pr"; 3]);
    world.devgate(&batch).exits(0).says("3 of 3 ready");
    assert_eq!((forge.pulls().len(), world.count("implement"), other.calls().len()), (2, 2, 0));
}

#[test]
fn runs_overlap_are_listed_in_order_and_outlive_a_failure() {
    let world = World::python();
    let blocked = report(with(done_report(), json!({"status": "blocked"})));
    let script = format!(
        "if grep -q 'the slow one' \"$DEVGATE_JOB\"; then {}; fi\n\
         if grep -q 'the hard one' \"$DEVGATE_JOB\"; then touch \"$TMPDIR/go\"\n{blocked}exit; fi\n{}",
        HOLD,
        fixes_and(&[])
    );
    let inputs = ["the slow one", "missing.md", "the hard one", "the last one"];
    let run = world.agent("implement", script).json(&[&["batch"], &inputs[..]].concat()).exits(1);
    assert_eq!(column(&run, "input"), inputs);
    assert_eq!(column(&run, "outcome"), ["ready", "error", "blocked", "ready"]);
    assert_eq!(world.remote_branches().len(), 3);
}

#[test]
fn a_plan_for_the_same_input_is_not_the_work() {
    let world = World::python();
    world.json(&["plan", "drop the commas"]).ends("pass");
    world.json(&["batch", "drop the commas"]).exits(0);
    assert_eq!(world.count("implement"), 1);
}

#[test]
fn a_batch_that_only_waits_lists_its_jobs() {
    let world = World::python();
    let batch = ["batch", "task one", "task two", "--agent", "host"];
    let (run, text) = (world.json(&batch).exits(3), world.devgate(&batch).exits(3).stdout);
    for job in ["/0/pending/0", "/1/pending/0"] {
        let submit = format!("devgate submit {}", run.text(&format!("{job}/id")));
        holds(&text, &[&submit, run.text(&format!("{job}/file"))]);
    }
}

#[test]
fn one_cost_budget_covers_all_runs() {
    let world = World::python();
    let result =
        json!({"type": "result", "structured_output": plan_report(), "total_cost_usd": 0.75});
    world.program("bin/claude", &format!("cat >/dev/null\n{}", report(result)));
    let path = format!("{}:{}", world.path("bin").display(), world.sh("echo $PATH"));
    let batch =
        ["batch", "task one", "task two", "--jobs", "1", "--agent", "claude", "--max-cost", "0.5"];
    let run = world.env("PATH", path).json(&batch).exits(1);
    assert_eq!(column(&run, "reason"), ["max-cost", "budget"]);
    assert_eq!(run.json[0]["usage"]["cost_usd"], 0.75);
}

#[test]
fn what_the_time_budget_cut_off_goes_on_next_time() {
    let world = World::python();
    world.agent("implement", fixes_and(&[HOLD]));
    let batch = ["batch", "task one", "task two", "--jobs", "1"];
    let run = world.json(&[&batch[..], &["--max-time", "2s"]].concat()).exits(1);
    assert_eq!(column(&run, "reason"), ["max-time", "budget"]);
    world.release();
    let again = world.json(&batch).exits(0);
    assert_eq!(again.json[0]["run"], run.json[0]["run"]);
}

#[test]
fn a_usage_limit_pauses_every_run() {
    let world = World::python();
    // One run meets the limit while the other is in a job, which ends once devgate has noticed.
    let limit = "until [ -e \"$TMPDIR/held\" ]; do sleep 0.05; done
        reset=$(($(date +%s) + 4)); echo $reset > \"$TMPDIR/reset\"; echo \"Usage limit reached|$reset\"";
    world.agent("implement.1", limit).agent("implement.2", fixes_and(&[HOLD]));
    world.agent("simplify", edits(&["date +%s >> \"$TMPDIR/later-jobs\""]));
    let progress = std::fs::File::create(world.path("progress")).unwrap();
    let mut command = world.devgate_command(&["batch", "task one", "task two", "--json"]);
    let child = command.stderr(progress).spawn().unwrap();
    until("the limit", || world.read("../progress").contains("usage limit"));
    world.release();
    Ran::of(child).exits(0);
    let (reset, later) = (world.read("../tmp/reset"), world.read("../tmp/later-jobs"));
    assert_eq!(
        later.lines().filter(|started| *started >= reset.trim()).count(),
        2,
        "{reset} {later}"
    );
}

#[test]
fn a_limit_with_no_reset_time_starts_no_further_run() {
    let world = World::python();
    world.agent("plan.1", "echo 'Usage limit reached.'");
    let batch = ["batch", "task one", "task two", "--jobs", "1"];
    assert_eq!(column(&world.json(&batch).exits(3), "reason"), ["usage-limit"; 2]);
    assert_eq!(world.calls(), ["plan"]);
    world.json(&batch).exits(0);
}

#[test]
fn a_killed_batch_goes_on_with_no_second_pr() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    for _ in 0..3 {
        github.add_issue("Drop punctuation", ISSUE, &["ready"]);
    }
    let batch =
        ["batch", "a task in words", "another such task", "--label", "ready", "--jobs", "3"];
    github.fail("POST", "/pulls", Fault::HangAfter, 1);
    let child = world.spawn(&batch);
    until("half the batch", || requests(&github, "POST", "/pulls") >= 3);
    stop(child, Signal::KILL);
    world.json(&batch).exits(0);
    let pulls = github.pulls();
    assert_eq!((pulls.len(), world.remote_branches().len()), (5, 6));
    assert!(pulls.iter().all(|pull| github.comments(pull.number).len() == 1));
}

#[test]
fn work_for_one_base_is_not_done_for_another() {
    let world = World::python();
    world.git("push -q origin main:release/1");
    world.json(&["batch", "drop the commas"]).exits(0);
    for base in ["release/1", "origin/release/1"] {
        let run = world.json(&["batch", "drop the commas", "--base", base]).exits(0);
        assert_eq!(run.json[0]["base"]["branch"], "release/1");
    }
    assert_eq!(world.count("implement"), 2);
    world.git("push -q origin main:team/main");
    world.json(&["batch", "drop the commas", "--base", "team/main"]).exits(0);
    world.git("switch -qc only-here");
    world.json(&["batch", "drop the commas"]).exits(0);
    assert_eq!(world.count("implement"), 3);
}
