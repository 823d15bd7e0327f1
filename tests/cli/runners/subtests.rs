//! A runner's list of tests lacks the subtests that appear only as their parent runs.

use super::samples::{GO, Sample, TAPE};

/// `parent` is a test with one subtest, which skips itself when `fee(0)` is not 0.
fn old_subtests_are_known_on_the_base(sample: &Sample, parent: &str) {
    let world = sample.world(sample.command);
    let expects = |name, n, fee| (name, vec![(sample.fee_of(n), fee)]);
    let write = |rate, new: &[_]| {
        let old = ["a", "b", "c", "d"].map(|name| expects(name, 1, 25));
        sample.write(&world, rate, &[&old, new].concat());
        world.write(sample.tests.0, world.read(sample.tests.0) + parent);
    };
    write("25", &[]);
    world.commit("start");
    world.git("switch -qc work");
    write("n * 25", &[expects("two", 2, 100)]);
    world.commit("fix: square it");
    let run = world.json(&["check", "--base", "main", "--require-proof"]).ends("pass");
    assert_eq!(run.json["tests"].as_array().unwrap().len(), 1, "{}", run.output());

    write("24 + 1", &[]);
    world.commit("add a fixed part");
    let run = world.json(&["check", "--base", "main"]).ends("failed");
    assert!(run.rules("block").contains(&"test-not-run"), "{}", run.output());
}

#[test]
#[ignore = "needs the runner"]
fn go() {
    let parent = "func Test_z(t *testing.T) {\n\tt.Run(\"free\", func(t *testing.T) {\n\
        \t\tif Fee(0) != 0 {\n\t\t\tt.Skip()\n\t\t}\n\t})\n}\n";
    old_subtests_are_known_on_the_base(&GO, parent);
}

#[test]
#[ignore = "needs the runner"]
fn tape() {
    let parent = "test('z', (t) => {\n  t.test('free', { skip: fee(0) !== 0 }, (t) => {\n    \
        t.equal(fee(0), 0);\n    t.end();\n  });\n  t.end();\n});\n";
    old_subtests_are_known_on_the_base(&TAPE, parent);
}
