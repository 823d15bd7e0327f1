//! Strength: the lines that no test runs, and the wrong edits that no test notices.

mod fix;
mod harm;
mod languages;

use serde_json::{Value, json};

use crate::world::{Ran, World};

const FEE: &str = "def fee(age):
    if age >= 18:
        print('an adult of', age + 1)
        return 10
    if age < 0:
        raise ValueError('not born')
    return 5
";

/// A file of unittest's with one test for each body.
fn unittests(imports: &str, bodies: &[&str]) -> String {
    let tests = bodies.iter().enumerate();
    let tests = tests.map(|(at, body)| format!("    def test_{at}(self):\n        {body}\n"));
    format!(
        "import unittest\n{imports}\nclass T(unittest.TestCase):\n{}",
        tests.collect::<String>()
    )
}

impl World {
    /// Publishes what is there, with strength on and these settings.
    fn with_strength(self, settings: &str) -> Self {
        self.write("devgate.toml", format!("{settings}\n[strength]\nbudget = \"5m\"\n"));
        self.publish("settings");
        self
    }

    /// Commits these files on a branch, and checks it.
    fn check_files(&self, files: &[(&str, &str)], flags: &[&str]) -> Ran {
        self.git("switch -qC work main");
        for (path, text) in files {
            self.write(path, text);
        }
        self.commit("feat: charge a fee");
        self.json(&[&["check"], flags].concat())
    }
}

impl Ran {
    fn strength(&self) -> &Value {
        &self.json["strength"]
    }

    /// Each survivor as `LINE: ORIGINAL to REPLACEMENT`, of a measurement that is complete.
    #[track_caller]
    fn survivors(&self) -> Vec<String> {
        assert_eq!(self.strength()["complete"], true, "{}", self.output());
        let survivors = self.strength()["survivors"].as_array().unwrap().iter();
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        survivors
            .map(|it| {
                format!("{}: {} to {}", it["line"], text(&it["original"]), text(&it["replacement"]))
            })
            .collect()
    }

    fn unreached(&self) -> Vec<u64> {
        let lines = self.strength()["unreached"].as_array().unwrap().iter();
        lines.map(|line| line["line"].as_u64().unwrap()).collect()
    }
}

#[test]
fn a_thin_change_passes_with_notes_and_fails_where_strength_is_required() {
    let world = World::python().with_strength("");
    let bodies = ["self.assertEqual(fee(30), 10)", "self.assertEqual(fee(0), 5)"];
    let tests = unittests("from fee import fee", &bodies);
    let ran = world.check_files(&[("fee.py", FEE), ("test_fee.py", &tests)], &[]).ends("pass");
    let expected = json!({
        "lines": 6, "reached": 5, "mutants": 6, "killed": 5, "complete": true,
        "unreached": [{"file": "fee.py", "line": 6}],
        "survivors": [{"file": "fee.py", "line": 2, "original": ">=", "replacement": ">"}],
    });
    assert_eq!(*ran.strength(), expected);
    assert_eq!(ran.gate("strength")["status"], "pass");
    assert_eq!(ran.rules("note"), ["survivor", "unreached"]);

    let required = world.json(&["check", "--require-strength"]).ends("failed");
    assert_eq!(required.text("/reason"), "strength");
    let more = ["self.assertEqual(fee(18), 10)", "self.assertRaises(ValueError, fee, -1)"];
    let strong = unittests("from fee import fee", &[bodies, more].concat());
    world
        .check_files(&[("fee.py", FEE), ("test_fee.py", &strong)], &["--require-strength"])
        .ends("pass");
}

#[test]
fn no_survivor_hides_behind_a_cache_an_import_a_subprocess_or_another_file() {
    let world = World::python();
    let source = "import functools\n@functools.cache\ndef cached(a):\n    return a >= 1\n\
        def early(a):\n    return a >= 2\nAT_IMPORT = early(2)\n\
        def outside(a):\n    return a >= 3\ndef far(a):\n    return a >= 4\ndef weak(a):\n    return a >= 5\n";
    world.write("limits.py", source.replace(">=", "+ 1 >"));
    let old = [
        "self.assertIs(cached(1), True)",
        "self.assertIs(AT_IMPORT, True)",
        "subprocess.run([sys.executable, '-c', 'from limits import *; assert outside(3)'], env={}, check=True)",
        "self.assertIs(far(4), True)",
    ];
    world.write("test_other.py", unittests("import subprocess, sys\nfrom limits import *", &old));
    let world = world.with_strength("");
    let own = unittests(
        "from limits import *\ncached(1)",
        &["self.assertTrue(weak(9) and far(9) and early(9))"],
    );
    let ran =
        world.check_files(&[("limits.py", source), ("test_limits.py", &own)], &[]).ends("pass");
    assert_eq!(ran.survivors(), ["13: >= to >"]);
    assert_eq!(ran.unreached(), [0; 0]);
}

#[test]
fn a_mutant_that_keeps_a_script_from_loading_is_killed() {
    let world = World::python().with_strength("");
    let source = "def half(a):\n    return 6 // (a + 1)\nAT_IMPORT = half(1)\n";
    let own = unittests("from half import *", &["self.assertEqual(AT_IMPORT, 3)"]);
    let ran =
        world.check_files(&[("half.py", source), ("test_half.py", &own)], &["-v"]).ends("pass");
    assert_eq!(ran.survivors(), [""; 0]);
    ran.says("mutant Killed [\"half.py\",2,32,33,\"-\"]");
}

#[test]
fn what_does_not_fit_the_budget_is_counted_and_zero_turns_it_off() {
    let tests =
        unittests("import time\nfrom fee import fee", &["time.sleep(0.5); fee(30); fee(3)"]);
    let files = [("fee.py", FEE), ("test_fee.py", &tests)];
    let world = World::python();
    world.write("devgate.toml", "[strength]\nbudget = \"1ms\"").publish("settings");
    let ran = world.check_files(&files, &["--require-strength"]).ends("failed");
    assert_eq!(
        (&ran.strength()["complete"], &ran.strength()["survivors"]),
        (&json!(false), &json!([]))
    );
    assert!(ran.strength()["mutants"].as_u64() > ran.strength()["killed"].as_u64());

    let off = World::python().check_files(&files, &[]).ends("pass");
    assert_eq!(
        (&off.gate("strength")["status"], off.strength()),
        (&json!("skipped"), &Value::Null)
    );
}

#[test]
fn a_test_that_runs_no_changed_line_proves_nothing() {
    let world = World::python().with_strength("");
    let tests = unittests("import slug", &["self.assertTrue(hasattr(slug, 'fee'))"]);
    let source = format!("{}{FEE}", crate::world::SOURCE);
    let files = [("slug.py", &*source), ("test_fee.py", &tests)];
    let ran = world.check_files(&files, &["--require-proof"]).ends("failed");
    assert_eq!(ran.text("/reason"), "proof");
    assert!(ran.text("/message").contains("runs a changed line"), "{}", ran.output());
}
