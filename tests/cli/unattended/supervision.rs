//! No child hangs a run, outlives it or fills its memory.

use std::fs;

use rustix::process::{Pid, Signal, test_kill_process};

use crate::world::script::{self, edits, fixes_and};
use crate::world::watch::{HOLD, stop, until};
use crate::world::{Ran, TASK, World};

const STRAYS: &str = r#"sleep 900 & echo $! >> "$TMPDIR/strays"
python3 -c 'import subprocess as s; print(s.Popen(["sleep", "900"], stdout=2, start_new_session=True).pid)' >> "$TMPDIR/strays""#;

fn living_strays(world: &World) -> usize {
    let ids = world.read("../tmp/strays");
    assert!(!ids.is_empty());
    let ids = ids.lines().map(|id| Pid::from_raw(id.parse().unwrap()).unwrap());
    ids.filter(|id| test_kill_process(*id).is_ok()).count()
}

#[test]
fn nothing_outlives_a_timeout_ctrl_c_a_kill_or_a_normal_end() {
    let world = World::python();
    let mut bystander = world.command("sleep").arg("900").spawn().unwrap();
    world.write("check.sh", format!("{STRAYS}\npython3 -m unittest"));
    world.write("devgate.toml", "[checks]\ntest = 'sh check.sh'").publish("a check with strays");
    world.agent("implement", format!("{STRAYS}\n{HOLD}\n{}", fixes_and(&[])));

    stop(world.implement_until_held(), Signal::INT).ends("interrupted");
    assert_eq!(living_strays(&world), 0);

    let resumed = world.spawn(&["resume"]);
    world.until_held();
    assert_eq!(living_strays(&world), 2);
    stop(resumed, Signal::KILL);
    until("the strays are dead", || living_strays(&world) == 0);

    world.user_settings("timeout = '1s'");
    world.json(&["resume", "--reload"]).ends("error").says("time limit of 1 s");
    assert_eq!(living_strays(&world), 0);

    world.user_settings("").release();
    world.json(&["resume", "--reload"]).ends("ready");
    assert_eq!(living_strays(&world), 0);
    assert!(bystander.try_wait().unwrap().is_none());
    stop(bystander, Signal::KILL);
}

#[test]
fn an_agent_that_hangs_after_its_report_and_a_check_that_hangs_are_ended() {
    let world = World::python();
    let checks = "[checks]\ntest = 'python3 -m unittest'\nlint = { run = '[ ! -e slow ] || sleep 900', timeout = '3s' }";
    world.write("devgate.toml", checks).publish("a check that can hang");
    world.agent("implement", fixes_and(&["touch slow"]) + "sleep 900");
    world.agent("validation-fix", edits(&["rm slow"]));
    assert_eq!(world.implement().ends("ready").gate("validate")["fixes"], 1);
    assert_eq!(world.count("implement"), 1);
}

#[test]
fn a_git_that_hangs_has_no_terminal_and_ends_with_the_engine() {
    let world = World::python();
    // Not rustix's `getsid`: it panics on the 0 of a session that began outside a container.
    let session = "python3 -c 'import os; print(os.getsid(0))'";
    let server = format!("echo $$ > \"$TMPDIR/strays\"\n{session} > \"$TMPDIR/session\"\n{HOLD}");
    world.program("server", &server);
    world.git(&format!("config remote.origin.uploadpack {}", world.path("server").display()));
    let run = world.implement_until_held();
    assert_ne!(world.read("../tmp/session").trim(), world.sh(session));
    stop(run, Signal::KILL);
    until("git's helper is dead", || living_strays(&world) == 0);
}

#[test]
fn a_run_under_nohup_outlives_its_terminal() {
    let world = World::python();
    world.agent("implement", fixes_and(&[HOLD]));
    let mut nohup = world.command("nohup");
    nohup.args([env!("CARGO_BIN_EXE_devgate"), "implement", TASK]);
    let log = fs::File::create(world.path("nohup.out")).unwrap();
    let run = nohup.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
    world.until_held();
    rustix::process::kill_process(Pid::from_child(&run), Signal::HUP).unwrap();
    world.release();
    Ran::of(run).exits(0);
}

#[test]
fn a_long_plan_and_a_long_log_reach_an_agent_that_talks_first() {
    let world = World::python();
    let noise = "yes 'all is well' | head -c 2500000";
    let lint = format!(
        "[ ! -e bad ] || {{ {noise}; printf '\\\\377'; echo; echo error: needle; {noise}; false; }}"
    );
    world.write(
        "devgate.toml",
        format!("[checks]\ntest = 'python3 -m unittest'\nlint = \"{lint}\""),
    );
    world.publish("a noisy check");
    let steps: String = (0..10_000).map(|n| format!("Step {n} of the long way round.\n")).collect();
    world.put("plan.md", format!("# Drop punctuation\n\n{steps}"));
    let talk_then_read = r#"yes | head -c 1000000; cat > "$TMPDIR/input""#;
    world.agent("implement", fixes_and(&[talk_then_read, "touch bad"]));
    world.agent("validation-fix", edits(&["rm bad"]));

    world.json(&["implement", "../plan.md"]).ends("ready");
    assert!(steps.len() > 300_000 && world.read("../tmp/input").contains(steps.trim()));
    let prompt = world.prompt("validation-fix.1").replace(steps.trim(), "");
    assert!(prompt.len() < 50_000 && prompt.contains("error: needle"), "{prompt}");
    assert!(prompt.contains(" cut "), "{prompt}");
    let words =
        prompt.split([' ', '\n', '`', '(', ')']).map(|word| word.trim_end_matches(['.', ':']));
    assert!(words.filter_map(|word| fs::metadata(word).ok()).any(|log| log.len() > 5_000_000));
}

#[test]
#[cfg(target_os = "linux")]
fn a_gigabyte_of_output_goes_to_the_log_and_not_to_memory() {
    let world = World::python();
    let flood = "head -c 1000000000 /dev/zero";
    world.agent("implement", edits(&[script::FIX_SOURCE, script::ADD_TEST, flood]));
    world.agent("simplify", edits(&[HOLD]));
    let run = world.implement_until_held();
    let kibibytes = |field: &str| -> u64 {
        let read = format!("awk '/^{field}:/ {{ print $2 }}' /proc/{}/status", run.id());
        world.sh(&read).parse().unwrap()
    };
    // A debug build's own code is several times the size of a release's.
    let (peak, code) = (kibibytes("VmHWM"), kibibytes("RssFile"));
    println!("peak memory: {peak} KiB, of which {code} KiB are code");
    world.release();
    Ran::of(run).ends("ready");
    assert!(peak - code < 25_000, "{peak} KiB");
    assert_eq!(world.sh("find ../state -name 'code-*.log' -size +999999999c | wc -l"), "1");
}
