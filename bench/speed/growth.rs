//! The parts of a project that come in numbers, each at a usual count and at ten times that.

use std::fmt::Write;

use crate::once::tenfold;
use crate::overhead::{STRENGTH_ON, instant};
use crate::scale::{with_branch, with_change_of};
use crate::world::World;
use crate::world::script::report;
use crate::{Cost, measure};

const CHECK: [&str; 2] = ["check", "--base=main"];

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).fold(String::new(), |mut text, number| {
        writeln!(text, "{}", line(number)).unwrap();
        text
    })
}

fn check_of(world: &World, files: &[(&str, String)]) -> Cost {
    world.git("switch -qc work");
    for (path, text) in files {
        world.write(path, text);
    }
    world.commit("work");
    measure(&world.devgate_command(&CHECK))
}

fn workflows(count: usize) -> Cost {
    let world = World::python();
    for number in 0..count {
        let steps = format!("    steps:\n      - run: python3 -m unittest test_{number}\n");
        let workflow =
            format!("on: pull_request\njobs:\n  test:\n    runs-on: ubuntu-latest\n{steps}");
        world.write(&format!(".github/workflows/{number}.yml"), workflow);
    }
    measure(&world.devgate_command(&["config"]))
}

/// Each has moved by a line, and is excused.
fn findings(count: usize) -> Cost {
    let world = World::python();
    let lint = r#"lint = '! grep -Hn print old.py | sed "s/:print/: no print/" | grep .'"#;
    let old = lines(count, |number| format!("print({number})"));
    world
        .write("devgate.toml", format!("[checks]\n{lint}\n"))
        .write("old.py", &old)
        .publish("lint");
    check_of(&world, &[("old.py", format!("import os\n{old}"))])
}

/// Each function has a test, and gives several mutants.
fn mutants(functions: usize) -> Cost {
    let world = World::python();
    world.write("devgate.toml", "[strength]\nbudget = '10m'\n").publish("settings");
    let source = lines(functions, |n| format!("def f{n}(a):\n    return a + 1 if a > {n} else 0"));
    let tests = lines(functions, |n| {
        let (above, answer) = (n + 1, n + 2);
        format!(
            "    def test_{n}(self):\n        self.assertEqual((f{n}({n}), f{n}({above})), (0, {answer}))"
        )
    });
    let header = "import unittest\nfrom many import *\nclass T(unittest.TestCase):\n";
    check_of(&world, &[("many.py", source), ("test_many.py", format!("{header}{tests}"))])
}

fn changed_lines(count: usize) -> Cost {
    let world = World::python();
    let table = |word: &str| lines(count, |number| format!("WORD_{number} = '{word} {number}'"));
    world.write("devgate.toml", STRENGTH_ON).write("words.py", table("old")).publish("words");
    check_of(&world, &[("words.py", table("new"))])
}

fn review(files: usize) -> Cost {
    let world = with_branch(files, 3);
    world.agent("test", report(serde_json::json!({"results": []})));
    measure(&world.devgate_command(&["review", "--base=main"]))
}

fn amend(files: usize) -> Cost {
    let world = with_change_of(files);
    world.implement().ends("ready");
    world.agent("amend", crate::world::script::edits(&["echo '# more' >> slug.py"]));
    measure(&world.devgate_command(&["amend", "say more"]))
}

fn exec(files: usize) -> Cost {
    let world = instant();
    for number in 0..files {
        world.write(&format!("m{number}.py"), "import os\n");
    }
    world.commit("modules");
    measure(&world.devgate_command(&["exec", "--", "true"]))
}

pub fn run() {
    tenfold("config", 20, "workflows", workflows);
    tenfold("check", 1_000, "old findings", findings);
    tenfold("check", 10, "functions with mutants", mutants);
    tenfold("check", 1_000, "changed lines", changed_lines);
    tenfold("review", 100, "files", review);
    tenfold("amend", 100, "files", amend);
    tenfold("exec", 1_000, "files", exec);
}
