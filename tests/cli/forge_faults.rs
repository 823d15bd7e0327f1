//! What stops a run before any agent starts, and what a failing forge leaves behind.

use devgate_testkit::forge::{Ci, Fake, Fault, TestForge};
use rustix::process::Signal;

use crate::every_forge::on_every_forge;
use crate::world::TASK;
use crate::world::hosted::{Hosted, holds, requests};
use crate::world::watch::{stop, until};

on_every_forge!(a_missing_issue_or_a_bad_token_costs_nothing);

const ALWAYS: usize = usize::MAX;

#[track_caller]
fn assert_untouched(world: &Hosted) {
    assert_eq!(world.calls(), [""; 0]);
    assert_eq!(world.git("branch --format='%(refname:short)'"), "main");
}

fn a_missing_issue_or_a_bad_token_costs_nothing(forge: &dyn TestForge) {
    let world = Hosted::on(forge);
    world.json(&["implement", "99"]).ends("error").says("has no issue");
    world.json(&["implement", "tidy"]).ends("error").says("echo tidy | devgate implement -");
    let variable = forge.env().remove(0).0;
    let world = world.env(&variable, "not-the-right-one");
    world.implement().ends("error").says(&variable);
    let world = world.env(&variable, "");
    world.implement().ends("error").says(&format!("set {variable}"));
    assert_untouched(&world);
}

#[test]
fn without_push_rights_no_agent_starts() {
    for forge in [Fake::github(), Fake::gitlab()] {
        let world = Hosted::on(&forge);
        forge.deny_push();
        world.implement().ends("error").says("no push rights");
        assert_untouched(&world);
    }
}

#[test]
fn a_typo_in_any_settings_file_names_its_place() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    for (file, text, said) in [
        ("devgate.toml", "[checks]\ntest = { rnu = \"true\" }\n", ["devgate.toml:2", "rnu"]),
        ("devgate.toml", "[check]\ntest = \"true\"\n", ["devgate.toml:1", "`checks`"]),
        ("devgate.toml", "\n[checks]\ntest = 3\n", ["devgate.toml:3", "a command"]),
        ("devgate.toml", "[checks]\ntest = \"true\n", ["devgate.toml:2", "string"]),
        (".devflow/project.json", r#"{"evidence":"requierd"}"#, ["project.json", "evidence"]),
        (".devflow/config.json", r#"{"reviewPublication":"of",}"#, ["config.json", "JSON"]),
    ] {
        holds(world.write(file, text).implement().ends("error").text("/message"), &said);
        world.sh(&format!("rm {file}"));
    }
    assert_untouched(&world);
}

#[test]
fn a_dropped_connection_makes_no_second_pr_or_comment() {
    for (forge, pulls, comments) in
        [(Fake::github(), "/pulls", "/comments"), (Fake::gitlab(), "/merge_requests", "/notes")]
    {
        let world = Hosted::on(&forge);
        forge.fail("POST", pulls, Fault::DropAfter, 1);
        forge.fail("POST", comments, Fault::DropAfter, 1);
        world.implement().ends("ready");
        world.evidence_comment();
    }
}

#[test]
fn a_kill_just_after_each_write_repeats_none() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    world.setting(".devflow/project.json", r#"{"evidence":"required"}"#);
    let mut command = vec!["implement", TASK];
    for write in ["/issues", "/pulls", "/comments"] {
        github.fail("POST", write, Fault::HangAfter, 1);
        let child = world.spawn(&command);
        until(write, || requests(&github, "POST", write) > 0);
        stop(child, Signal::KILL);
        command = vec!["resume"];
    }
    world.json(&["resume"]).ends("ready");
    world.evidence_comment();
    assert_eq!((requests(&github, "POST", "/issues"), world.count("implement")), (2, 1));
}

#[test]
fn a_forge_that_refuses_the_pr_leaves_a_run_to_resume() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    github.fail("POST", "/pulls", Fault::ServerError, ALWAYS);
    assert!(
        world.implement().ends("error").says("502").text("/next").starts_with("devgate resume")
    );
    let paid = world.calls();
    github.heal();
    world.json(&["resume"]).ends("ready");
    world.evidence_comment();
    assert_eq!(world.calls(), paid);
}

#[test]
fn after_an_outage_during_ci_one_resume_waits_on() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    let down = |_, _: &str| github.fail("GET", "", Fault::ServerError, ALWAYS);
    let run = world.base_passes(&["test"]).with_ci(&["implement", TASK], down).ends("error");
    github.heal();
    github.set_status(run.text("/head"), "test", Ci::Passed, "");
    world.json(&["resume"]).ends("ready");
    world.evidence_comment();
}
