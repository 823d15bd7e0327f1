//! Tests whose results differ between runs of the same code.

use super::test_file;
use crate::world::World;
use crate::world::script::{self, ADD_TEST, FIX_SOURCE, fixes_and};

/// The body of a test that fails whenever `condition` holds of `n`, the number of its run on this
/// code, and of `new`, which is whether that is the change.
fn fails_when(world: &World, condition: &str) -> String {
    let tally = world.path("tmp/tally");
    test_file(&format!(
        "def test_luck(self):\n    new = slugify('a!') == 'a'\n    \
         with open({tally:?} + str(new), 'a') as tally:\n        n = tally.tell() + tally.write('.')\n    \
         self.assertFalse({condition})"
    ))
}

#[test]
fn a_steady_test_that_the_change_makes_fail_half_the_time_fails() {
    let world = World::python();
    world.write("test_luck.py", fails_when(&world, "new and n % 2")).publish("a steady test");
    world.fix_by_hand();
    world.json(&["check"]).ends("failed").says("test_luck fails at times");
}

#[test]
fn a_test_that_is_as_flaky_on_the_base_is_excused() {
    let world = World::python();
    world.write("test_luck.py", fails_when(&world, "n % 4 == 1")).publish("a flaky test");
    world.fix_by_hand();
    assert_eq!(world.json(&["check"]).ends("pass").rules("note"), ["flaky"]);
}

#[test]
fn a_new_test_that_fails_once_has_failed_however_often_the_run_is_resumed() {
    let world = World::python();
    world.put("tmp/test_luck.py", fails_when(&world, "n == 1"));
    world.agent("implement", fixes_and(&["cp \"$TMPDIR/test_luck.py\" ."]));
    world.implement().ends("failed").says("test_luck fails");
    assert_eq!(world.count("evaluate") + world.count("simplify"), 0);
    world.json(&["resume"]).ends("failed").says("test_luck fails");
}

#[test]
fn a_fix_job_that_edits_nothing_gets_the_check_run_again() {
    let world = World::python();
    world.write("test_luck.py", fails_when(&world, "new and n <= 2")).publish("a rare flake");
    world.implement().ends("ready").says("test_luck is flaky");
    assert_eq!(world.count("validation-fix"), 1);
}

#[test]
fn a_test_that_fails_beside_others_and_passes_alone_has_failed() {
    let world = World::python();
    let body = "def test_clean(self):\n    self.assertNotIn('DIRTY', os.environ)";
    world.write("test_z.py", test_file(body)).publish("a test");
    let spoils =
        "printf '        __import__(\"os\").environ[\"DIRTY\"] = \"1\"\\n' >> test_slug.py";
    world.on_work_branch(&[FIX_SOURCE, ADD_TEST, spoils], "Keep only the words");
    world.json(&["check"]).ends("failed").says("test_clean fails");
}

#[test]
fn a_test_that_the_tester_got_in_the_way_of_costs_no_fix() {
    let world = World::python();
    let (held, seen) = (world.path("tmp/held"), world.path("tmp/seen"));
    // On the change it waits for the tester, who holds its resource until it has failed once.
    let body = format!(
        "def test_port(self):\n    import time\n    \
         while slugify('a!') == 'a' and not any(map(os.path.exists, [{held:?}, {seen:?}])):\n        \
         time.sleep(0.02)\n    taken = os.path.exists({held:?})\n    \
         taken and open({seen:?}, 'w').close()\n    self.assertFalse(taken)"
    );
    world.write("test_port.py", test_file(&body)).publish("a test with a fixed port");
    let holds = format!("touch {held:?}; until [ -e {seen:?} ]; do sleep 0.02; done; rm {held:?}");
    world.agent("test", format!("{holds}\n{}", script::qa(script::QA_COMMAND)));
    world.implement().ends("ready");
    assert!(world.calls().iter().all(|call| !call.ends_with("-fix")), "{:?}", world.calls());
}

#[test]
fn a_runner_with_no_ids_is_repeated_as_a_whole() {
    for (condition, outcome) in [("new and n % 2", "failed"), ("new and n == 1", "pass")] {
        let world = World::python();
        world.write("test_luck.py", fails_when(&world, condition));
        let settings = "[checks]\ntest = 'env -i python3 -m unittest 2>/dev/null'\n";
        world.write("devgate.toml", settings).publish("no ids");
        world.fix_by_hand();
        world.json(&["check"]).ends(outcome).says("failed, then passed");
    }
}
