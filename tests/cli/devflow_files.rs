//! `config` and `evidence`, on the cases that the formats are tested with.

use serde_json::Value;

use crate::world::World;

fn cases(group: &str) -> Vec<Value> {
    let all = include_str!("../../crates/devgate-formats/tests/formats/cases.json");
    let mut cases: Vec<Value> =
        serde_json::from_value(serde_json::from_str::<Value>(all).unwrap()["cases"].take())
            .unwrap();
    cases.retain(|case| case["group"] == group);
    assert!(!cases.is_empty());
    cases
}

fn lay_out(world: &World, input: &Value) {
    world.sh("rm -rf .devflow \"$HOME/.devflow\"");
    let put = |path, key: &str| input[key].as_str().map(|text| world.put(path, text));
    put("repo/.devflow/project.json", "project");
    world.commit("settings");
    put("repo/.devflow/project.json", "worktree_project");
    put("repo/.devflow/config.json", "personal");
    put("home/.devflow/manifest.json", "machine");
}

#[track_caller]
fn assert_line(world: &World, index: usize, case: &Value, key: &str) {
    let (run, expected) = (world.devgate(&["config", "--line"]), &case["expected"]);
    assert_eq!(run.stdout.lines().nth(index), expected[key].as_str(), "{}", case["name"]);
    assert_eq!(run.stdout.lines().count(), 2);
    match expected["valid"] == true {
        true => run.exits(0),
        false => run.exits(2).says(".json"),
    };
}

#[test]
fn the_settings_line() {
    let world = World::empty();
    for case in cases("settings") {
        lay_out(&world, &case["input"]);
        assert_line(&world, 1, &case, "line");
    }
}

#[test]
fn the_policy_line_online_and_offline() {
    let world = World::python();
    world.git("remote set-head origin main");
    for case in cases("policy") {
        lay_out(&world, &case["input"]);
        world.git("push -q origin main");
        assert_line(&world, 0, &case, "line_online");
        world.sh("mv ../remote.git ../away.git");
        assert_line(&world, 0, &case, "line");
        world.sh("mv ../away.git ../remote.git");
    }
}

#[test]
fn config_names_each_source() {
    let world = World::python();
    let rows =
        world.write("devgate.toml", "[ci]\ntimeout = \"5m\"\n").json(&["config"]).exits(0).json;
    let source = |key: &str| {
        let row = rows.as_array().unwrap().iter().find(|row| row["key"] == key);
        row.unwrap_or_else(|| panic!("no {key} in {rows}"))["source"].clone()
    };
    assert_eq!([source("ci.timeout"), source("pr.draft")], ["devgate.toml", "default"]);
}

#[test]
fn evidence_check_is_strict_and_names_the_line() {
    let world = World::empty();
    for case in cases("tp_file") {
        let (text, expected) = (case["input"]["text"].as_str().unwrap(), &case["expected"]);
        let run = world.write("e.md", text).devgate(&["evidence", "check", "e.md"]);
        // Exceptions are judged too, and lines count from the top of the file.
        let is_valid = expected["ok"] == true && expected["exceptions_ok"] != false;
        assert_eq!(run.code, Some(i32::from(!is_valid)), "{}: {}", case["name"], run.output());
        if let Some(line) = expected["line"].as_u64().filter(|_| text.starts_with("## Test Plan")) {
            run.says(&format!("e.md:{line}:"));
        }
    }
}

#[test]
fn evidence_render_prints_the_block_or_nothing() {
    let world = World::empty();
    for case in cases("render") {
        world.write("e.md", case["input"]["text"].as_str().unwrap());
        let run = world.devgate(&["evidence", "render", "e.md"]);
        assert_eq!(run.stdout, case["expected"]["stdout"], "{}", case["name"]);
        assert_eq!(run.code == Some(0), !run.stdout.is_empty());
    }
}
