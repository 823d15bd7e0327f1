//! Each command on an input, and on one ten times its size.

use std::fs;

use crate::overhead::instant;
use crate::world::{TASK, World};
use crate::{compare, measure, median};

fn tenfold(what: &str, small: usize, make: impl Fn(usize) -> World, commands: &[&[&str]]) {
    let worlds = [make(small), make(10 * small)];
    for arguments in commands {
        let [few, many] =
            worlds.each_ref().map(|world| median(3, || measure(&world.devgate_command(arguments))));
        compare(
            &format!("{}, {} {what}", arguments[..arguments.len().min(2)].join(" "), 10 * small),
            many,
            &format!("with {small}"),
            few,
        );
    }
}

/// Copies of one real run, under other ids.
pub fn with_runs(count: usize) -> World {
    let world = instant();
    let id = world.implement().ends("ready").text("/run").to_owned();
    let runs = fs::read_dir(world.path("state/repos"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path()
        .join("runs");
    for number in 1..count {
        let copy = format!("{number:0width$}", width = id.len());
        fs::create_dir(runs.join(&copy)).unwrap();
        for name in ["journal.jsonl", "summary.json"] {
            fs::write(
                runs.join(&copy).join(name),
                fs::read_to_string(runs.join(&id).join(name)).unwrap().replace(&id, &copy),
            )
            .unwrap();
        }
    }
    world
}

fn suite(tests: std::ops::Range<usize>) -> String {
    let test = |number| {
        format!(
            "    def test_{number}(self):\n        self.assertEqual(slugify('A {number}'), 'a-{number}')\n"
        )
    };
    format!(
        "import unittest\nfrom slug import slugify\nclass T(unittest.TestCase):\n{}",
        tests.map(test).collect::<String>()
    )
}

/// A branch that adds a test to each of `files` files, which have `tests` each.
pub fn with_branch(files: usize, tests: usize) -> World {
    let world = World::python();
    let write = |more| {
        (0..files).for_each(|file| {
            drop(world.write(&format!("test_{file}.py"), suite(file..file + tests + more)).repo())
        })
    };
    write(0);
    world.publish("tests");
    world.git("switch -qc more");
    write(1);
    world.commit("more tests");
    world
}

pub fn with_task_of(lines: usize) -> World {
    let world = instant();
    let plan = "# Slugs\n## Acceptance Criteria\n- No commas\n## Test Plan\n- [ ] TP-1 (AC-1) A comma goes — method:local\n## Implementation Plan\n";
    let claim = format!("- TP-1 PASS sha:{} by:test exit:0\n", "a".repeat(40));
    world.put("plan.md", plan.to_owned() + &"1. Change `slug.py` in one more way.\n".repeat(lines));
    world.put(
        "evidence.md",
        format!(
            "## Test Plan\n- [ ] TP-1 (AC-1) A comma goes — method:local\n## Claims\n{}",
            claim.repeat(lines)
        ),
    );
    world
}

pub fn with_change_of(files: usize) -> World {
    let world = instant();
    let many = format!(
        "mkdir -p gen; for n in $(seq {files}); do echo \"value_$n = $n\" > gen/m$n.py; done"
    );
    world.agent("implement", crate::world::script::fixes_and(&[&many]));
    world
}

pub fn run() {
    tenfold(
        "runs",
        100,
        with_runs,
        &[
            &["status"],
            &["runs"],
            &["runs", "--json"],
            &["wait"],
            &["resume"],
            &["logs"],
            &["config"],
            &["doctor"],
        ],
    );
    let checks: [&[&str]; 2] =
        [&["check", "--static", "--base", "main"], &["check", "--base=main"]];
    tenfold("files", 100, |files| with_branch(files, 3), &checks);
    tenfold("tests", 1_000, |tests| with_branch(1, tests), &checks);
    tenfold(
        "lines",
        1_000,
        with_task_of,
        &[
            &["implement", "../plan.md"],
            &["plan", "../plan.md"],
            &["evidence", "check", "../evidence.md"],
            &["evidence", "render", "../evidence.md"],
        ],
    );
    tenfold(
        "files",
        100,
        with_change_of,
        &[&["implement", TASK], &["report", "--html", "../page.html"]],
    );
}
