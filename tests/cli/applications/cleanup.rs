//! However devgate ends, no server and no data is left.

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::SETTINGS;
use crate::world::World;
use crate::world::watch::{HOLD, stop, until};

impl World {
    #[track_caller]
    pub(super) fn until_nothing_is_left(&self) {
        until("no server and no data is left", || self.leftovers().is_empty());
    }

    fn has_data_folder(&self) -> bool {
        self.leftovers().iter().any(|name| name.starts_with("devgate-services-"))
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_run_that_is_stopped_at_any_moment_leaves_nothing_and_resumes() {
    let world = World::shop();
    let mail = "mail = { run = 'python3 -m http.server -b 127.0.0.1 {port}' }\n";
    world.write("devgate.toml", format!("{SETTINGS}{mail}")).commit("add a command");
    let mut random = fastrand::Rng::with_seed(13);
    let mut command = ["implement", "keep stock"].as_slice();
    for signal in [Signal::KILL, Signal::INT].repeat(4) {
        let mut child = world.spawn(command);
        let mut has_ended = false;
        until("a server is on its way", || {
            has_ended = child.try_wait().unwrap().is_some();
            has_ended || world.has_data_folder()
        });
        if has_ended {
            break;
        }
        std::thread::sleep(Duration::from_millis(random.u64(..1_200)));
        stop(child, signal);
        if signal == Signal::INT {
            assert_eq!(world.leftovers(), [""; 0]);
        }
        world.until_nothing_is_left();
        command = &["resume"];
    }
    assert_eq!(world.json(&["resume"]).ends("ready").text("/tests/0/proof"), "proven");
    assert_eq!(world.leftovers(), [""; 0]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn exec_leaves_nothing_either() {
    let world = World::shop();
    for (signal, code) in
        [(Signal::TERM, Some(143)), (Signal::INT, Some(130)), (Signal::KILL, None)]
    {
        let script = format!(r#"trap 'touch "$TMPDIR/held"' HUP; {HOLD}"#);
        let child = world.spawn(&["exec", "--", "sh", "-c", &script]);
        world.until_held();
        // devgate passes signals on only once the janitor knows the command.
        kill_process(Pid::from_child(&child), Signal::HUP).unwrap();
        world.until_held();
        assert!(world.has_data_folder());
        assert_eq!(stop(child, signal).code, code);
        world.until_nothing_is_left();
    }
}

#[test]
fn data_that_a_power_cut_left_goes_at_the_next_start() {
    let world = World::empty().with_programs(&[]);
    world.put("tmp/devgate-services-0/.claimed", "").put("tmp/devgate-services-0/0/data/rows", "");
    world.exec("true");
    assert_eq!(world.leftovers(), [""; 0]);
}
