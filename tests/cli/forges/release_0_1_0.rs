//! Runs and pull requests that release 0.1.0 left behind open and go on.
//!
//! Each sample is what that release wrote: its journal, with placeholders for the places, and the
//! clone's commits as `git fast-export` prints them. They are frozen, and are never made again.

use devgate_model::text::digest;
use devgate_testkit::forge::{Fake, Person, TestForge};
use serde_json::Value;

use crate::world::hosted::{Hosted, ISSUE_BRANCH, holds};
use crate::world::script::{ADD_TEST, FIX_SOURCE, done_report, edits};
use crate::world::{BRANCH, World};

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/forges/release_0_1_0");

fn sample(name: &str) -> String {
    std::fs::read_to_string(format!("{SAMPLES}/{name}")).unwrap()
}

/// Puts a sample's commits and journal where that release kept them, and pushes `main`.
fn thaw(world: &World, name: &str, forge_url: &str) {
    world.git(&format!("fast-import --quiet < '{SAMPLES}/{name}.commits'"));
    world.sh("git reset -q --hard main; git push -q origin main");
    let store = format!("state/repos/{}", digest(world.path("repo/.git").to_str().unwrap()));
    let journal = sample(&format!("{name}.jsonl"))
        .replace("{STORE}", world.path(&store).to_str().unwrap())
        .replace("{WORLD}/", world.path("").to_str().unwrap())
        .replace("{FORGE}", forge_url);
    let header: Value = serde_json::from_str(journal.lines().next().unwrap()).unwrap();
    let id = header["opening"]["id"].as_str().unwrap();
    world.put(&format!("{store}/runs/{id}/journal.jsonl"), journal);
}

fn stopped_at(name: &str) -> World {
    let world = World::empty();
    world.sh("git init -q --bare ../remote.git; git remote add origin ../remote.git");
    thaw(&world, name, "");
    world
}

#[track_caller]
fn assert_not_paid_again(world: &World, jobs: &[&str]) {
    assert!(jobs.iter().all(|job| world.count(job) == 0), "{:?}", world.calls());
}

fn published(github: &Fake) -> Hosted<'_> {
    let world = Hosted::connected(github);
    thaw(&world, "published", &github.url());
    world.git(&format!("push -q origin {ISSUE_BRANCH}"));
    world.add_issue();
    let text = |name| sample(name).replace("{FORGE}", &github.url());
    let title = "fix: drop punctuation";
    let number = github.add_pull(ISSUE_BRANCH, "main", title, &text("published.body.md"));
    github.add_comment(number, Person::Dev, &text("published.comment.md"));
    world
}

#[test]
fn a_question_is_answered() {
    let world = stopped_at("question");
    let answer = ["accept", "it is tried by hand"];
    let run = world.answer_to(world.json(&["status"]), "proof", &answer).ends("ready");
    holds(&run.pr(), &["it is tried by hand"]);
    assert_not_paid_again(&world, &["plan", "implement", "scrutinize", "evaluate", "proof-fix"]);
}

#[test]
fn a_host_job_keeps_its_id_and_is_handed_in() {
    let world = stopped_at("host-job");
    let before = world.json(&["status"]).ends("waiting");
    let run = world.json(&["resume"]).ends("waiting");
    assert_eq!(run.json["pending"], before.json["pending"]);
    let job: Value = serde_json::from_str(&world.read(run.text("/pending/0/file"))).unwrap();
    world.sh(&format!("cd {}\n{FIX_SOURCE}\n{ADD_TEST}", job["workdir"]));
    let submit = ["submit", run.text("/pending/0/id"), "--json"];
    world.devgate_with_input(&submit, done_report().to_string()).ends("waiting");
    let agent = format!("command:sh '{}'", world.path("agent/agent.sh").display());
    world.json(&["resume", "--agent", &agent]).ends("ready");
    assert_not_paid_again(&world, &["plan", "implement"]);
}

#[test]
fn a_failed_gate_gets_more_fixes() {
    let world = stopped_at("failed-gate");
    assert_eq!(world.json(&["status"]).ends("failed").gate("validate")["fixes"], 2);
    world.agent("validation-fix", edits(&[FIX_SOURCE]));
    assert_eq!(world.json(&["resume", "--retry"]).ends("ready").gate("validate")["fixes"], 3);
    assert_not_paid_again(&world, &["plan", "implement", "scrutinize"]);
}

#[test]
fn a_head_that_passed_every_gate_is_pushed_with_no_further_job() {
    let world = stopped_at("refused-push");
    let before = world.json(&["status"]).ends("error");
    world.json(&["resume"]).ends("ready");
    assert_eq!(world.git(&format!("-C ../remote.git rev-parse {BRANCH}")), before.text("/head"));
    assert_eq!(world.calls(), [""; 0]);
}

#[test]
fn a_published_run_is_followed_and_keeps_one_comment() {
    let github = Fake::github();
    let world = published(&github);
    for command in [&["status"][..], &["resume"], &["follow", "--once"]] {
        world.json(command).ends("ready");
    }
    world.json(&["batch", "1"]).exits(0);
    world.json(&["implement", "1"]).ends("error").says("amend");
    assert_eq!(world.calls(), [""; 0]);

    github.add_comment(world.pull().number, Person::Writer, "Say what is kept.");
    world.agent("review-fix", edits(&["echo '# Words only.' >> slug.py"]));
    let run = world.json(&["follow", "--once"]).ends("ready");
    holds(&world.evidence_comment(), &[&format!("TP-1 ATTESTED-LOCAL sha:{}", run.text("/head"))]);
    holds(&world.pull().body, &[run.text("/head"), "- [x] TP-1", "Closes #1"]);
}

#[test]
fn published_evidence_is_read_and_checked_from_any_clone() {
    let github = Fake::github();
    let world = published(&github).elsewhere();
    let (pull, number) = (world.pull(), world.pull().number.to_string());
    world.devgate(&["evidence", "check", &format!("{SAMPLES}/published.evidence.md")]).exits(0);
    world.devgate(&["evidence", "refresh", &number]).exits(0).says("**Comment**: SKIPPED");
    world.json(&["follow", "--once", &number]).ends("ready");
    assert_eq!(world.calls(), [""; 0]);
    github.edit_body(pull.number, &pull.body.replace("test_punctuation", "test_invented"));
    world.json(&["check", "--pr", &number]).ends("failed").says("test_invented");
}
