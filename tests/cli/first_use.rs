//! The first five minutes: `init`, `doctor`, and errors that say what to do.

use crate::world::{Ran, TASK, World};

#[test]
fn init_writes_what_is_detected_and_never_overwrites() {
    let world = World::python();
    world.devgate(&["init"]).exits(0).says("1 check");
    assert!(
        world.read("devgate.toml").contains("[checks]\ntest = \"python3 -m unittest"),
        "{}",
        world.read("devgate.toml")
    );
    assert!(
        world
            .devgate(&["config"])
            .exits(0)
            .stdout
            .lines()
            .any(|line| line.starts_with("checks.test") && line.contains("devgate.toml"))
    );
    world.devgate(&["init"]).exits(2).says("exists already");
}

#[test]
fn doctor_names_the_fix_for_each_failure() {
    let world = World::python();
    world.devgate(&["doctor"]).exits(0).says("✓ sandbox").says("tests: 1, failing: 0");
    world.write("devgate.toml", "[checks]\ntest = { run = 'true', dir = 'web' }\n");
    let run = world.devgate(&["doctor", "--agent", "command:no-such-agent --fast"]).exits(1);
    run.says("no program `no-such-agent`").says("no folder `web`");
    world
        .put("home/.gitconfig", "[user]\nuseConfigOnly = true\n")
        .write("devgate.toml", "[checks]\ntest = 'no-such-runner'\n");
    world.git("remote set-url origin ../gone.git");
    let run = world.devgate(&["doctor", "--agent", "clawed"]).exits(1);
    run.says("git config user.name")
        .says("unknown agent `clawed`")
        .says("✗ forge")
        .says("install the program");
}

#[test]
fn with_no_agent_it_names_those_it_supports() {
    let world = World::python();
    world.sh("mkdir ../bin; ln -s \"$(command -v git)\" ../bin/git");
    world.put("home/.config/devgate/config.toml", "");
    let run = Ran::of(
        world.devgate_command(&["implement", TASK]).env("PATH", world.path("bin")).spawn().unwrap(),
    );
    run.exits(2).says("claude, codex, gemini, opencode").says("devgate demo");
}

#[test]
fn bad_input_names_the_cause_and_starts_nothing() {
    let world = World::python();
    let cases: [(&[&str], &str); 9] = [
        (&["implement"], "unquoted #42"),
        (&["implement", "refactor"], "one-word task"),
        (&["implement", "docs/plan.md"], "no plan document at docs/plan.md"),
        (&["implement", TASK, "--base", "nope"], "`nope`"),
        (&["implement", TASK, "--max-cost", "1"], "--max-time"),
        (&["implement", TASK, "--max-time", "soon"], "`soon`"),
        (&["resume"], "no runs"),
        (&["status", "../../etc"], "there is no run"),
        (&["answer", "x", "stop"], "devgate status"),
    ];
    for (arguments, cause) in cases {
        assert!(
            world.json(arguments).ends("error").text("/message").contains(cause),
            "{arguments:?}"
        );
    }
    world
        .devgate_with_input(&["implement", "--json"], b"caf\xe9 au lait")
        .ends("error")
        .says("not UTF-8");
    assert!(world.calls().is_empty());
    World::empty().implement().ends("error").says("make a first commit");
}

#[test]
fn a_closed_stdout_is_no_error_and_a_pipe_gets_no_colour() {
    let world = World::python();
    let mut child = world.spawn(&["implement", TASK]);
    drop(child.stdout.take());
    let run = Ran::of(child).exits(0);
    assert!(!run.output().contains('\x1b') && !world.devgate(&["status"]).stdout.contains('\x1b'));
    world.devgate(&["runs"]).exits(0).says("ready").says("drop punctuation");
    world.devgate(&["logs"]).exits(0).says("Ran 2 tests");
}

#[test]
fn the_debug_log_shows_steps_and_commands_but_no_secret() {
    let secret = "q7Zk2Xw9Lm4Tq8Zk3Xw";
    let world = World::python().env("SMTP_PASS", secret);
    world.write("devgate.toml", format!("[checks]\nlint = 'test -n {secret}'\ntest = 'true'\n"));
    let run = world.json(&["check", "-v"]).ends("pass");
    let log =
        Vec::from_iter(run.stderr.lines().filter(|line| line.starts_with("debug "))).join("\n");
    assert!(["step starts: lint", "git [", "test -n"].iter().all(|it| log.contains(it)), "{log}");
    assert!(!log.contains(secret), "{log}");
}
