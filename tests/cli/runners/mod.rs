//! `check` with each real test runner.

mod chance;
mod samples;
mod subtests;

use self::samples::Sample;

/// A new test that fails on the old code is proven, and an old test that was bent to suit blocks.
fn proof_and_replay_work(sample: &Sample) {
    let world = sample.world(sample.command);
    let expects = |name, n, fee| (name, vec![(sample.fee_of(n), fee)]);
    sample.write(&world, "25", &[expects("zero", 0, 0), expects("one", 1, 25)]);
    world.commit("start");
    world.git("switch -qc work");
    let tests = [expects("zero", 0, 0), expects("one", 1, 50), expects("two", 2, 100)];
    sample.write(&world, "50", &tests);
    world.commit("fix: double the rate");

    let run = world.json(&["check", "--base", "main"]).ends("failed");
    assert!(run.rules("block").contains(&"old-test-fails"), "{}", run.output());
    let mut tests = run.json["tests"].as_array().unwrap().iter();
    let new = tests.find(|test| test["id"].as_str().unwrap().contains("two"));
    assert!(new.is_some_and(|test| test["proof"] == "proven"), "{}", run.output());
}

macro_rules! with_each {
    ($($name:ident: $sample:ident),*) => {$(
        mod $name {
            use super::samples::$sample;

            #[test]
            #[ignore = "needs the runner"]
            fn proof_and_replay_work() {
                super::proof_and_replay_work(&$sample);
            }

            #[test]
            #[ignore = "needs the runner"]
            fn only_a_break_is_refused() {
                super::chance::holds(&$sample, stringify!($name));
            }
        }
    )*};
}

with_each!(
    ava: AVA, bun: BUN, cargo: CARGO, ctest: CTEST, deno: DENO, exunit: EXUNIT, go: GO, junit: JUNIT,
    minitest: MINITEST, node: NODE, phpunit: PHPUNIT, rspec: RSPEC, tape: TAPE, unittest: UNITTEST
);
