//! What a user waits for besides the model: their own suite, and their CI.

use std::time::{Duration, Instant};

use devgate_testkit::forge::{Ci, Fake, TestForge};

use crate::world::hosted::Hosted;
use crate::world::script::{self, edits, fixes_and};
use crate::world::{TASK, World};

/// No change reaches this test, so only a whole run of the suite holds it.
const WITNESS: &str = "import os, unittest
class T(unittest.TestCase):
    def test_witness(self):
        with open(os.environ['TMPDIR'] + '/whole-runs', 'a') as runs:
            runs.write('run\\n')
";
/// Its own tests pass, and an old one that the change does not touch fails.
const BREAK_OTHER: &str = "echo 'LIMIT = 2' > limit.py";
const OTHER_TEST: &str = "import unittest, limit
class T(unittest.TestCase):
    def test_limit(self):
        self.assertEqual(limit.LIMIT, 1)
";

pub fn run() {
    let fail_own = "sed 's/a, b!/a, c!/' test_slug.py > new; mv new test_slug.py";
    let mend_own = "sed 's/a, c!/a, b!/' test_slug.py > new; mv new test_slug.py";
    whole_runs("of its own test", fail_own, mend_own);
    whole_runs("of an old test elsewhere", BREAK_OTHER, "echo 'LIMIT = 1' > limit.py");
    noticing_ci();
}

fn whole_runs(failure: &str, mistake: &str, remedy: &str) {
    let world = World::python();
    world.write("test_witness.py", WITNESS).write("limit.py", "LIMIT = 1\n");
    world.write("test_limit.py", OTHER_TEST).publish("more tests");
    // The first task fills the baseline's cache.
    world.implement().ends("ready");
    world.put("tmp/whole-runs", "");
    world.agent("implement", fixes_and(&[mistake])).agent("validation-fix", edits(&[remedy]));
    world.agent("test", script::qa(script::QA_COMMAND));
    assert_eq!(world.implement().ends("ready").gate("validate")["fixes"], 1);
    let runs = world.read("../tmp/whole-runs").lines().count();
    println!("  {runs} whole runs of the suite, with one fix {failure}");
}

fn noticing_ci() {
    let mut delays = [7, 13, 31].map(|seconds| {
        let github = Fake::github();
        let (world, mut finished) = (Hosted::on(&github), Instant::now());
        let run = world.base_passes(&["test"]).with_ci(&["implement", TASK], |_, head| {
            github.set_status(head, "test", Ci::Pending, "");
            std::thread::sleep(Duration::from_secs(seconds));
            github.set_status(head, "test", Ci::Passed, "");
            finished = Instant::now();
        });
        run.ends("ready");
        finished.elapsed().as_secs_f64()
    });
    delays.sort_by(f64::total_cmp);
    println!("  the run ends {:.1} to {:.1} s after CI does", delays[0], delays[2]);
    let timed = |world: &World| {
        let started = Instant::now();
        world.implement().ends("ready");
        started.elapsed().as_secs_f64()
    };
    let github = Fake::github();
    let (hosted, local) = (timed(&Hosted::on(&github)), timed(&World::python()));
    println!("  with no CI, a run takes {hosted:.2} s on a forge and {local:.2} s without one");
}
