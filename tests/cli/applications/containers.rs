//! Containers, against a stand-in for the engine that runs the real server in their place.

use devgate_testkit::tools::tool;
use rustix::process::Signal;

use crate::world::World;
use crate::world::watch::{HOLD, stop};

/// As with a real engine, a container outlives the client that started it, until `rm`. The client
/// is told so by a file, and the server is started by the test, beyond devgate's reach.
const ENGINE: &str = r#"echo "$*" >> "$TMPDIR/engine"
case $1 in
  run) echo "$6" | cut -d: -f2 > "$TMPDIR/wanted"; mv "$TMPDIR/wanted" "$TMPDIR/port"; exec sleep 600 ;;
  rm) touch "$TMPDIR/removed" ;;
esac"#;

const DAEMON: &str = r#"cd "$TMPDIR"; until [ -e port ]; do sleep 0.05; done
"$0" --bind 127.0.0.1 --port "$(cat port)" --save '' >/dev/null &
until [ -e removed ]; do sleep 0.05; done; kill $!; wait; rm port removed"#;

#[test]
#[ignore = "needs Redis"]
fn a_container_gets_one_port_and_is_removed_however_devgate_ends() {
    let world = World::empty().with_programs(&[]);
    world.program("bin/podman", ENGINE);
    let service = "cache = { image = 'example/cache:2', port = 7000, env = { MODE = 'test' } }";
    world.write("devgate.toml", format!("[env]\nAT = '{{cache.port}}'\n[services]\n{service}"));
    let ping = format!("'{}' -p $AT ping; {HOLD}", tool("services/redis/bin/redis-cli").display());
    for signal in [Signal::TERM, Signal::KILL] {
        let mut daemon = world.command("sh");
        daemon.args(["-c", DAEMON]).arg(tool("services/redis/bin/redis-server"));
        let mut daemon = daemon.spawn().unwrap();
        let child = world.spawn(&["exec", "--", "sh", "-c", &ping]);
        world.until_held();
        assert_eq!(stop(child, signal).stdout, "PONG\n");
        world.until_nothing_is_left();
        assert!(daemon.wait().unwrap().success());
    }
    let calls = world.noted("engine");
    let words: Vec<&str> = calls[1].split(' ').collect();
    let (name, port) = (words[3], words[5].split(':').nth(1).unwrap());
    let run =
        format!("run --rm --name {name} -p 127.0.0.1:{port}:7000 -e MODE=test example/cache:2");
    assert_eq!(calls[..3], ["info", &run, &format!("rm -f -v {name}")]);
}

#[test]
fn with_no_program_and_no_engine_the_error_says_what_to_install() {
    let world = World::python().with_programs(&[]);
    world.write("devgate.toml", "[services]\nmongodb = {}").publish("use MongoDB");
    let run = world.implement().ends("error").says("`mongod` is not installed");
    run.says("no daemon is running").says("conda's `mongodb`");
    world.devgate(&["doctor"]).exits(1).says("`mongod` is not installed");
    assert_eq!(world.calls(), [""; 0]);
}

#[test]
fn a_server_that_cannot_start_is_an_error_with_its_log() {
    let world = World::python().with_programs(&[]);
    world.program("bin/mongod", "echo 'this processor lacks AVX'; exit 4");
    world.write("devgate.toml", "[services]\nmongodb = {}").publish("use MongoDB");
    world.implement().ends("error").says("`mongodb` cannot start: exit 4").says("lacks AVX");
    assert_eq!(world.calls(), [""; 0]);
}
