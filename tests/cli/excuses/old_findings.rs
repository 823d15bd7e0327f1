//! A scanner that is red on the base.

use crate::world::World;
use crate::world::script::{edits, fixes_and};

#[test]
fn a_new_finding_fails_and_an_old_one_that_moved_does_not() {
    let world = World::python();
    world.write("legacy.py", "def run(text):\n    return eval(text)\n");
    world.write("devgate.toml", "[checks]\nsecurity = '! grep -n -H -o \"eval(\" *.py'\n");
    world.publish("a scanner with one finding");
    let moved = "(echo '# Old code.'; cat legacy.py) > new; mv new legacy.py";
    world.agent("implement", fixes_and(&[moved, "echo 'LIMIT = eval(\"3\")' >> slug.py"]));
    world.agent("validation-fix", edits(&["grep -v LIMIT slug.py > new; mv new slug.py"]));
    let run = world.implement().ends("ready");
    assert!(world.prompt("validation-fix.1").contains("has a new finding"));
    assert_eq!(world.count("validation-fix"), 1);
    assert_eq!(run.rules("note"), ["failed-before"]);
    assert_eq!(run.text("/tests/0/proof"), "proven", "the detected tests still ran");
}

#[test]
fn a_red_linter_stops_a_run_only_if_somebody_asked_for_it() {
    let world = World::python();
    world.write(
        "Makefile",
        "test:\n\tpython3 -m unittest\nlint:\n\tpython3 -m tabnanny . && exit 3\n",
    );
    world.publish("a linter that never passed");
    world.implement().ends("ready").says("no CI runs it");
    world.write("devgate.toml", "[checks]\nlint = 'make lint'\ntest = 'make test'\n");
    assert_eq!(world.implement().ends("waiting").text("/pending/0/topic"), "red-baseline");
}

#[test]
fn old_findings_do_not_vouch_for_the_tools_that_they_keep_from_running() {
    let scan = "! grep -n -H -o 'eval(' *.py";
    for (command, steps, outcome) in [
        ("make lint", "", "pass"),
        ("make lint", "\tpython3 -m tabnanny slug.py\n", "unverified"),
        ("make lint && python3 -m tabnanny slug.py", "", "unverified"),
    ] {
        let world = World::python();
        world.write("legacy.py", "def run(text):\n    return eval(text)\n");
        world.write(
            "scan",
            format!("#!/usr/bin/env python3\nimport os\nexit(bool(os.system({scan:?})))\n"),
        );
        world.write("Makefile", format!("lint:\n\tpython3 scan\n{steps}"));
        world.write("devgate.toml", format!("[checks]\nlint = '{command}'\n")).publish("a finding");
        world.git("switch -qc topic");
        world.write("other.py", "LIMIT = 3\n").commit("chore: a limit");
        world.json(&["check"]).ends(outcome);
    }
}
