//! CI as teams set it up: bots on the base, concurrency groups and drafts that are skipped.

use devgate_testkit::forge::{Ci, Fake, TestForge};

use crate::world::hosted::{Hosted, requests};
use crate::world::script::edits;
use crate::world::watch::until;
use crate::world::{BRANCH, Ran, TASK};

#[test]
fn runs_that_no_pull_request_starts_are_no_sign_of_ci() {
    for (event, workflow) in [
        ("dynamic", None),
        ("schedule", Some("on: schedule")),
        ("push", Some("on: {push: {branches: [main]}}")),
        ("push", Some("on: {pull_request: {paths: ['web/**']}}")),
    ] {
        let github = Fake::github();
        let world = Hosted::on(&github);
        workflow.map(|text| world.setting(".github/workflows/ci.yml", text));
        github.add_workflow_run(&world.git("rev-parse main"), "updates", event, Ci::Passed);
        let run = world.implement().ends("ready");
        assert_eq!(run.gate("ci")["status"], "skipped");
        assert_eq!(requests(&github, "GET", &format!("{}/check-runs", run.text("/head"))), 1);
    }
}

#[test]
fn another_forges_workflows_are_no_sign_of_ci() {
    let gitlab = Fake::gitlab();
    let world = Hosted::on(&gitlab);
    world.setting(".github/workflows/ci.yml", "on: pull_request\n");
    assert_eq!(world.implement().ends("ready").gate("ci")["status"], "skipped");
}

#[test]
fn of_two_runs_in_one_concurrency_group_the_survivor_decides() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    let run = world.base_passes(&["test"]).with_ci(&["implement", TASK], |_, head| {
        github.add_workflow_run(head, "test", "push", Ci::Cancelled);
        github.add_workflow_run(head, "test", "pull_request", Ci::Passed);
    });
    assert_eq!(run.ends("ready").gate("ci")["fixes"], 0);
    world.json(&["follow", "--once"]).ends("ready");
}

#[test]
fn a_cancelled_run_is_a_doubt_and_costs_no_fix() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    world.setting("devgate.toml", "[ci]\ntimeout = \"3s\"\n").base_passes(&["test"]);
    let cancel = |_, head: &str| github.set_status(head, "test", Ci::Cancelled, "");
    world.with_ci(&["implement", TASK], cancel).ends("unverified").says("was cancelled");
    assert_eq!(world.count("ci-fix"), 0);
    github.set_status(&world.pull().head, "test", Ci::Passed, "");
    world.json(&["resume"]).ends("ready");
}

#[test]
fn a_mended_commit_is_not_pushed_to_a_draft() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    let red = |_, head: &str| github.set_status(head, "test", Ci::Failed, "");
    world.base_passes(&["test"]).with_ci(&["implement", TASK], red).ends("failed");
    assert!(world.pull().draft);
    world.agent("ci-fix", edits(&["echo '# Mended.' >> slug.py"]));
    let hook = format!("{}/hooks/pre-receive", github.remote_url());
    world.program(&hook, "exit 1").json(&["resume", "--retry"]).ends("error");
    assert!(world.pull().draft, "its head is still the red one");
    std::fs::remove_file(hook).unwrap();
    let run = world.with_ci(&["resume"], |_, head| {
        assert!(!world.pull().draft, "CI would skip this commit");
        github.set_status(head, "test", Ci::Passed, "");
    });
    run.ends("ready");
}

#[test]
fn a_draft_that_a_person_has_mended_is_lifted_for_ci() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    let red = |_, head: &str| github.set_status(head, "test", Ci::Failed, "");
    world.base_passes(&["test"]).with_ci(&["implement", TASK], red).ends("failed");
    let mended = world.colleague_pushes(BRANCH, "NOTES", "Mended by hand.\n");
    let child = world.spawn(&["follow", "--once", "--json"]);
    until("the draft is lifted", || !world.pull().draft);
    github.set_status(&mended, "test", Ci::Passed, "");
    Ran::of(child).ends("ready");
    assert_eq!(world.count("scrutinize"), 2, "the colleague's commit was reviewed");
}
