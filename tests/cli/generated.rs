//! What is generated from the types cannot drift from them.

use std::fs;
use std::path::Path;

use devgate_testkit::tools::tool;
use serde_json::{Value, json};

use crate::world::World;

/// `UPDATE_DOCS=1` rewrites the file in place of failing.
#[track_caller]
fn assert_current(relative: &str, text: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(relative);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, text).unwrap();
    }
    assert!(
        fs::read_to_string(&path).unwrap() == text,
        "{relative} is stale: run the tests with UPDATE_DOCS=1"
    );
}

fn schema(world: &World, of: &str) -> Value {
    world.devgate(&["generate", "schema", of]).exits(0).json
}

#[test]
fn the_reference_and_the_schemas_are_current() {
    let world = World::empty();
    let reference = world.devgate(&["generate", "reference"]).exits(0).stdout;
    assert_current(
        "docs/reference.md",
        &format!(
            "# Reference\n\nEvery command, flag and setting, generated from the program.\n\n{reference}"
        ),
    );
    for page in ["glossary", "stopped"] {
        assert_current(&format!("docs/{page}.md"), &world.devgate(&["generate", page]).stdout);
    }
    for of in ["settings", "output"] {
        let mut schema = schema(&world, of);
        schema.sort_all_objects();
        assert_current(&format!("docs/schemas/{of}.json"), &format!("{schema:#}\n"));
    }
}

#[test]
fn every_command_has_an_example() {
    let reference = World::empty().devgate(&["generate", "reference"]).stdout;
    let commands: Vec<&str> = reference.split("## devgate").skip(1).collect();
    assert!(commands.len() > 20);
    for help in commands {
        assert!(help.contains("Examples:"), "{help}");
    }
}

#[test]
#[ignore = "needs ajv"]
fn json_output_fits_its_schema_for_a_run_and_for_an_error() {
    let world = World::python();
    let hosted = world.json(&["implement", "a b", "--agent", "host"]);
    let outputs =
        [world.implement(), hosted, world.json(&["implement"]), world.json(&["check", "--nope"])];
    let mut cases = outputs.map(|output| output.json).to_vec();
    cases.push(json!({"outcome": "ready"}));
    world.put("cases.json", json!([schema(&world, "output"), cases]).to_string());
    let ajv = tool("forges/node_modules/ajv");
    let validate = format!(
        "const [schema, cases] = require('../cases.json');
         const fits = new (require({ajv:?}))({{ strict: false, validateFormats: false }}).compile(schema);
         console.log(cases.map((one) => fits(one)).join());"
    );
    world.write("validate.cjs", validate);
    assert_eq!(world.sh("node validate.cjs"), "true,true,true,true,false");
}

#[test]
fn completions_and_man_pages_know_the_commands() {
    let world = World::empty();
    for shell in ["bash", "zsh", "fish"] {
        world.devgate(&["generate", "completions", shell]).exits(0).says("require-proof");
    }
    world.devgate(&["generate", "man", "man"]).exits(0);
    assert!(world.read("man/devgate-implement.1").contains("max\\-cost"));
}
