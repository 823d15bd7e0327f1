//! What a person reads and answers on a terminal.

use serde_json::{Value, json};

use super::amending::{MORE, prepare_amendment};
use crate::world::change::SKIP_OLD_TEST;
use crate::world::hosted::{holds, lacks};
use crate::world::script::{plan_report, report, with};
use crate::world::{Ran, TASK, World};

/// `dialogue` is pairs of text to await and keys to type.
fn on_terminal(world: &World, arguments: &[&str], dialogue: Value) -> Ran {
    world.put("dialogue.json", dialogue.to_string());
    let mut terminal = world.command("python3");
    terminal.args(["-c", include_str!("../unattended/terminal.py"), env!("CARGO_BIN_EXE_devgate")]);
    Ran::by(
        terminal.args(arguments).stdin(std::fs::File::open(world.path("dialogue.json")).unwrap()),
    )
}

#[test]
fn a_plan_is_clarified_amended_and_approved_on_a_terminal() {
    let world = World::python();
    world.agent("plan.1", report(with(plan_report(), json!({"questions": ["Which marks?"]}))));
    let dialogue = json!([
        ["stop", "kk\r"],
        ["In your words", "all of them\r"],
        ["You added: all of them", "k\r"],
        ["What to change", "keep digits\r"],
        ["You added: keep digits", "kk\r"],
    ]);
    on_terminal(&world, &["implement", TASK, "--approve-plan"], dialogue).exits(0);
    holds(&world.prompt("implement.1"), &["all of them", "keep digits"]);
}

#[test]
fn a_run_is_told_in_words() {
    let world = World::python();
    prepare_amendment(&world);
    let skip = json!({"tp": "TP-1", "outcome": "skip", "command": null, "observed": "No printer."});
    world.agent("test.1", report(json!({"results": [skip]})));
    let run = world.devgate(&["implement", TASK]).exits(4).says("devgate explain not-verified");
    lacks(&run.output(), &["✓ qa", "**", "##", "TP-1", "ATTESTED", "NO_PR"]);
    on_terminal(&world, &["amend", MORE], json!([])).exits(0).says("2/2 verified");
    let listed = world.devgate(&["runs"]).stdout;
    let started: jiff::Timestamp = world.json(&["status"]).text("/started").parse().unwrap();
    let local = started.to_zoned_datetime(jiff::tz::TimeZone::system());
    holds(&listed, &[&local.strftime(" %F %R ").to_string(), "ready"]);
}

#[test]
fn a_finding_points_to_its_explanation() {
    let world = World::python();
    world.on_work_branch(&[SKIP_OLD_TEST], "Skip it");
    world.devgate(&["check", "--static"]).exits(1).says("`devgate explain test-skipped`");
    let explained = world.devgate(&["explain", "guard/Test_Skipped"]).exits(0).stdout;
    holds(&explained, &["now skipped", "Example: ", "What to do: "]);
    world.devgate(&["explain", "test-skiped"]).exits(2).says("did you mean `test-skipped`?");
    world.devgate(&["explain"]).exits(0).says("ATTESTED-LOCAL").says("clarify");
    assert_eq!(world.json(&["explain", "guard"]).json.as_array().unwrap().len(), 2);
}

#[test]
fn logs_cannot_steer_the_terminal() {
    let world = World::python();
    let noisy =
        format!("printf '\\033]0;title\\007\\033[2Jnoise\\n' >&2\n{}", report(plan_report()));
    world.agent("plan", noisy).json(&["plan", TASK]).ends("pass");
    lacks(&world.devgate(&["logs"]).says("noise").stdout, &["\u{1b}", "\u{7}"]);
}

#[test]
fn the_summary_says_where_the_time_went() {
    let world = World::python();
    world.write("devgate.toml", "setup = 'true'\n[checks]\nlint = '[ ! -e slow ] || sleep 1'");
    world.publish("settings");
    world.on_work_branch(&["touch slow"], "Slow down");
    let checked = world.json(&["check"]).ends("pass");
    let spent = checked.json["time"].as_array().unwrap().iter().find(|it| it["on"] == "checks");
    assert!(spent.unwrap()["seconds"].as_f64() >= Some(1.0));
    world.devgate(&["check"]).exits(0).says("s on the change's checks");
}
