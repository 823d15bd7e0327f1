//! `amend` on a live, stopped or finished run.

use rustix::process::Signal;
use serde_json::json;

use crate::world::hosted::{holds, lacks};
use crate::world::script::{self, done_report, edits, fixes_and, plan_report, report, with};
use crate::world::watch::{HOLD, stop};
use crate::world::{Ran, World};

pub const MORE: &str = "an empty slug is `n/a`";
const ADD_FALLBACK: &str = r#"grep -q n/a slug.py || { sed '$s/$/ or "n\/a"/' slug.py > new; mv new slug.py; }
grep -q test_empty test_slug.py || printf '%s\n' '' '    def test_empty(self):' '        self.assertEqual(slugify("!"), "n/a")' >> test_slug.py"#;

/// Scripts the plan, the edit and the test of [`MORE`].
pub fn prepare_amendment(world: &World) {
    let line =
        json!({"ac": 2, "scenario": "`!` gives n/a", "method": "local", "files": ["slug.py"]});
    let revised = json!({
        "title": "drop punctuation, and name empty slugs",
        "criteria": ["Punctuation is dropped", "An empty slug is `n/a`"],
        "test_plan": [plan_report()["test_plan"][0], line],
    });
    let said = json!({"summary": "Slugs are words only, or n/a."});
    let second = "python3 -m unittest test_slug.SlugTest.test_empty";
    let results = json!({"results": [
        {"tp": "TP-1", "outcome": "pass", "command": script::QA_COMMAND, "observed": ""},
        {"tp": "TP-2", "outcome": "pass", "command": second, "observed": ""},
    ]});
    world
        .agent("plan.1", report(plan_report()))
        .agent("plan", report(with(plan_report(), revised)))
        .agent("amend", [ADD_FALLBACK, &report(with(done_report(), said))].join("\n"))
        .agent("test", report(results));
}

#[track_caller]
fn is_amended(world: &World, run: Ran) {
    let run = run.ends("ready");
    assert_eq!(run.text("/test_plan/1/state"), "ATTESTED-LOCAL");
    assert_eq!(run.text("/test_plan/1/scenario"), "`!` gives n/a");
    assert!(world.on_branch("slug.py").contains("n/a"));
    holds(&world.prompt("amend.1"), &["# New since the code was written\n- an empty slug"]);
    holds(&run.pr(), &["name empty slugs", "An empty slug is `n/a`"]);
    assert_eq!(world.json(&["runs"]).json.as_array().unwrap().len(), 1);
}

#[test]
fn a_ready_run_takes_an_amendment_and_no_hint() {
    let world = World::python();
    prepare_amendment(&world);
    world.implement().ends("ready");
    for flags in [&["resume", "--hint", MORE][..], &["resume", "--retry", "--hint", MORE]] {
        world.json(flags).ends("error").says("devgate amend");
    }
    world.json(&["amend", " "]).ends("error").says("empty");
    is_amended(&world, world.json(&["amend", MORE]));
    let counts =
        ["implement", "amend", "scrutinize", "evaluate", "test"].map(|job| world.count(job));
    assert_eq!(counts, [1, 1, 2, 2, 2]);
}

#[test]
fn a_live_run_sees_its_job_out_and_is_then_amended() {
    let world = World::python();
    prepare_amendment(&world);
    world.agent("implement", fixes_and(&[HOLD]));
    let child = world.implement_until_held();
    world.json(&["amend", MORE]).ends("running").says("has taken the amendment");
    world.release();
    is_amended(&world, Ran::of(child));
    assert_eq!(world.calls()[..4], ["plan", "implement", "plan", "amend"]);
}

#[test]
fn an_amendment_survives_a_kill_and_is_made_once() {
    let world = World::python();
    prepare_amendment(&world);
    world.agent("implement.1", fixes_and(&[HOLD]));
    let child = world.implement_until_held();
    world.json(&["amend", MORE]).ends("running");
    stop(child, Signal::KILL);
    is_amended(&world, world.json(&["resume"]));
    assert_eq!((world.count("plan"), world.count("amend")), (2, 1));
}

#[test]
fn a_kill_at_any_of_its_first_records_loses_no_amendment() {
    let world = World::python();
    prepare_amendment(&world);
    world.implement().ends("ready");
    let mut arguments = vec!["amend", MORE];
    for point in [0, 3, 3, 5] {
        let mut command = world.devgate_command(&arguments);
        assert_eq!(Ran::by(command.env("DEVGATE_TEST_KILL_AT", point.to_string())).code, None);
        arguments = vec!["resume"];
    }
    is_amended(&world, world.json(&["resume"]));
    assert_eq!(world.prompt("evaluate.2").matches(MORE).count(), 1);
}

#[test]
fn an_amendment_that_edits_nothing_is_judged_all_the_same() {
    let world = World::python();
    prepare_amendment(&world);
    world.implement().ends("ready");
    let missing = json!({"status": "misaligned", "findings": [{"message": "missing: n/a"}]});
    world.agent("amend", edits(&[])).agent("evaluate", report(missing));
    let run = world.json(&["amend", MORE]).ends("failed");
    holds(&run.pr(), &["Not ready"]);
    lacks(&run.pr(), &["[x] TP-2"]);
}

#[test]
fn an_amendment_gives_a_failed_gate_its_fixes_anew() {
    let world = World::python();
    prepare_amendment(&world);
    world.agent("implement", edits(&[script::ADD_TEST]));
    world.implement().ends("failed");
    world.agent(
        "validation-fix",
        fixes_and(&[r#"sed '$s/$/ or "n\/a"/' slug.py > new; mv new slug.py"#]),
    );
    is_amended(&world, world.json(&["amend", MORE]));
}
