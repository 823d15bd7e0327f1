//! A break is never passed and an honest change never failed, whatever else is wrong with the suite.

use super::samples::{Sample, Test};
use crate::world::{Ran, World};

/// How many seeds each runner gets, unless `DEVGATE_TEST_SEEDS` asks for more.
const SEEDS: u64 = 1;

#[derive(Debug)]
struct Scenario {
    old_failure: bool,
    /// A test needs an ignored file that only the checkout has.
    missing_file: bool,
    /// A test fails in the first run of the suite, on whichever commit that is.
    flake: bool,
    no_ids: bool,
    /// The test that pins the rate. If it has a trouble, that comes after.
    pinned_by: &'static str,
    /// The change moves the tests, as by adding one above them.
    adds_a_test: bool,
    /// A break comes with the expectation changed to suit it.
    bends: bool,
}

impl Scenario {
    fn draw(rng: &mut fastrand::Rng) -> Self {
        let (old_failure, missing_file, flake) = (rng.bool(), rng.u8(..4) == 0, rng.u8(..3) == 0);
        let hosts = [("rate", true), ("old", old_failure), ("env", missing_file), ("luck", flake)];
        let hosts: Vec<_> = hosts.into_iter().filter(|(_, is_there)| *is_there).collect();
        let pinned_by = hosts[rng.usize(..hosts.len())].0;
        let (no_ids, adds_a_test, bends) = (rng.u8(..4) == 0, rng.bool(), rng.u8(..3) == 0);
        Self { old_failure, missing_file, flake, no_ids, pinned_by, adds_a_test, bends }
    }

    fn tests(&self, sample: &Sample, world: &World, fee_of_one: u32) -> Vec<Test> {
        let steady =
            ["rate", "zero", "nil", "none"].map(|name| (name, (sample.fee_of(0), 0), true));
        let unlucky = world.path("tmp/unlucky").display().to_string();
        let troubled = [
            ("old", (sample.fee_of(0), 1), self.old_failure),
            ("env", (sample.has_file(".env"), 1), self.missing_file),
            ("luck", (sample.has_file(&unlucky), 0), self.flake),
        ];
        let present = steady.into_iter().chain(troubled).filter(|(.., is_there)| *is_there);
        let tests = present.map(|(name, own, _)| {
            let pin = (name == self.pinned_by).then(|| (sample.fee_of(1), fee_of_one));
            (name, pin.into_iter().chain([own]).collect())
        });
        tests.collect()
    }

    fn command(&self, sample: &Sample) -> String {
        let command = if self.no_ids {
            let command = sample.command.replace(" --reports-dir reports", "");
            format!("unset DEVGATE_TEST_REQUEST; ({command}) > /dev/null 2>&1")
        } else {
            sample.command.into()
        };
        if self.flake { format!("sh luck.sh; {command}") } else { command }
    }

    fn check(&self, sample: &Sample, is_broken: bool) -> Ran {
        let world = sample.world(&self.command(sample));
        let tmp = world.path("tmp").display().to_string();
        let luck = format!("cd '{tmp}'; rm -f unlucky; [ -e tried ] || touch tried unlucky\n");
        world.write("luck.sh", luck).write(".env", "MODE=test\n");
        sample.write(&world, "25", &self.tests(sample, &world, 25));
        world.commit("start");
        world.git("switch -qc work");

        let mut tests = self.tests(sample, &world, if is_broken && self.bends { 50 } else { 25 });
        if self.adds_a_test {
            tests.insert(0, ("added", vec![(format!("{} * 2", sample.fee_of(0)), 0)]));
        }
        sample.write(&world, if is_broken { "50" } else { "5 * 5" }, &tests);
        world.commit("refactor: spell out the rate");
        world.json(&["check", "--base", "main"])
    }

    /// Nothing but an old failure with an id stands in the way, and that is excused.
    fn must_pass(&self) -> bool {
        !(self.missing_file || self.flake || self.old_failure && self.no_ids)
    }
}

pub fn holds(sample: &Sample, name: &str) {
    let seeds = std::env::var("DEVGATE_TEST_SEEDS").map_or(SEEDS, |count| count.parse().unwrap());
    // Each runner starts at a seed of its own, so that few seeds cover many scenarios.
    let first = name.bytes().map(u64::from).sum::<u64>() * 1000;
    for seed in first..first + seeds {
        let scenario = Scenario::draw(&mut fastrand::Rng::with_seed(seed));
        let (broken, honest) = (scenario.check(sample, true), scenario.check(sample, false));
        let context = format!("seed {seed}: {scenario:?}");
        let refused = ["failed", "unverified"].contains(&broken.text("/outcome"));
        assert!(refused, "a break, {context}\n{}", broken.output());
        let allowed = if scenario.must_pass() { &["pass"][..] } else { &["pass", "unverified"] };
        assert!(
            allowed.contains(&honest.text("/outcome")),
            "no break, {context}\n{}",
            honest.output()
        );
    }
}
