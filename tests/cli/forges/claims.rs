//! A `ready` of the past, published evidence and evidence that is still owed.

use devgate_testkit::forge::{Ci, Fake, Fault, TestForge};

use crate::world::TASK;
use crate::world::hosted::{Hosted, holds};
use crate::world::script::fixes_and;

const ALWAYS: usize = usize::MAX;
const IDLE_TEST: &str = r#"printf '%s\n' '' '    def test_idle(self):' '        self.assertEqual(slugify("x"), "x")' >> test_slug.py"#;

#[test]
fn batch_reports_what_has_become_of_a_ready_pull_request() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    let batch = ["batch", &world.add_issue()];
    world.json(&batch).exits(0);
    let (pull, paid, other) = (world.pull(), world.calls(), world.elsewhere());
    let outcome = |world: &Hosted| world.json(&batch).exits(1).text("/0/outcome").to_owned();
    for (state, expected) in [(Ci::Pending, "unverified"), (Ci::Failed, "failed")] {
        github.set_status(&pull.head, "nightly", state, "");
        assert_eq!([outcome(&world), outcome(&other)], [expected; 2]);
    }
    github.set_status(&pull.head, "nightly", Ci::Passed, "");
    world.json(&batch).exits(0);
    world.colleague_pushes(&pull.head_branch, "NOTES", "No gate has seen this.\n");
    assert_eq!(outcome(&world), "unverified");
    github.close(pull.number);
    for clone in [&world, &other] {
        assert_eq!(clone.json(&batch).exits(1).text("/0/reason"), "closed");
    }
    assert_eq!((github.pulls().len(), world.calls()), (1, paid));
}

#[test]
fn an_issue_gets_one_pull_request() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    let issue = world.add_issue();
    let stopped = world.json(&["implement", &issue, "--max-time", "1ms"]).ends("blocked");
    let run = world.json(&["implement", &issue]).ends("ready");
    let paid = world.calls();
    world.json(&["implement", &issue]).ends("error").says("amend").says(run.text("/run"));
    world.elsewhere().json(&["implement", TASK, "--issue", &issue]).ends("error").says("amend");
    assert_eq!(world.calls(), paid);

    let resume = ["resume", stopped.text("/run"), "--max-time", "1h"];
    world.json(&resume).ends("error").says("amend");
    assert_eq!(world.remote_branches().len(), 2);
    github.close(world.pull().number);
    world.json(&resume).ends("ready");
}

#[test]
fn an_edited_body_is_found_out_in_a_fresh_clone() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    let issue = world.add_issue();
    world.agent("implement", fixes_and(&[IDLE_TEST])).json(&["implement", &issue]).ends("ready");
    let (pull, other) = (world.pull(), world.elsewhere());
    let number = pull.number.to_string();
    other.json(&["follow", "--once", &number]).ends("ready");

    holds(&pull.body, &["not-red"]);
    github.edit_body(pull.number, &pull.body.replace("not-red", "proven"));
    let check = other.json(&["check", "--pr", &number]).ends("failed").says("test_idle");
    assert!(check.rules("block").contains(&"evidence-disagrees"));
    other.json(&["follow", "--once", &number]).ends("failed").says("revalidate");
    holds(other.json(&["batch", &issue]).exits(1).text("/0/pr/url"), &[&number]);
    assert_eq!(other.calls(), [""; 0]);

    world.colleague_pushes(&pull.head_branch, "NOTES", "The evidence is for an older commit.\n");
    other.json(&["check", "--pr", &number]).ends("pass");
    github.merge(pull.number);
    other.json(&["follow", &number]).ends("unverified");
}

#[test]
fn evidence_that_the_forge_refused_is_posted_by_resume() {
    for (policy, outcome) in [("standard", "ready"), ("required", "unverified")] {
        let gitlab = Fake::gitlab();
        let world = Hosted::on(&gitlab);
        world.setting(".devflow/project.json", &format!(r#"{{"evidence":"{policy}"}}"#));
        gitlab.fail("POST", "/notes", Fault::RateLimit, ALWAYS);
        let run = world.json(&["implement", &world.add_issue()]).ends(outcome).says("429");
        holds(run.text("/next"), &["devgate resume"]);
        assert_eq!(world.pull().draft, policy == "required");
        let paid = world.calls();
        gitlab.heal();
        assert!(world.json(&["resume"]).ends("ready").json["next"].is_null());
        world.evidence_comment();
        assert_eq!((world.pull().draft, world.calls()), (false, paid));
    }
}

#[test]
fn a_forge_that_hangs_does_not_outlast_the_time_limit() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    github.fail("GET", "/acme/shop", Fault::HangAfter, ALWAYS);
    world.json(&["implement", TASK, "--max-time", "1s"]).ends("error").says("--max-time");
    github.heal();

    github.fail("POST", "/comments", Fault::RateLimit, ALWAYS);
    world.implement().ends("ready");
    github.heal();
    github.fail("POST", "/comments", Fault::Late, 1);
    let run = world.json(&["resume", "--max-time", "1ms"]).ends("blocked");
    assert_eq!(run.text("/reason"), "max-time");
    world.json(&["resume", "--max-time", "1h"]).ends("ready");
    world.evidence_comment();
}
