use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Duration;

use devgate_model::check::Exit;
use devgate_process::{GIT_REPOSITORY_VARIABLES, Launcher};
use libtest_mimic::Trial;
use rustix::process::{Pid, test_kill_process};

use crate::{block_on, exe, launcher, trials};

pub fn all() -> Vec<Trial> {
    trials![
        exit_and_both_streams_are_reported,
        a_missing_program_reads_127,
        input_is_written_while_output_is_read,
        long_output_is_cut_but_logged_whole,
        lines_arrive_while_the_child_runs,
        nothing_outlives_a_normal_end,
        nothing_outlives_the_deadline,
        nothing_outlives_a_dropped_future,
        nothing_outlives_a_killed_engine,
        credentials_and_repository_variables_are_dropped,
        git_names_no_repository_variable_that_is_kept,
    ]
}

/// One in the background, one in a session of its own that ignores TERM; both hold the pipes.
const STRAYS: &str = r#"sleep 600 & echo $! > pids
python3 -c 'import os, signal, time
if os.fork(): os._exit(0)
os.setsid(); signal.signal(signal.SIGTERM, signal.SIG_IGN)
print(os.getpid(), file=open("pids", "a"), flush=True); open("ready", "w"); time.sleep(600)'
until [ -e ready ]; do sleep 0.01; done
"#;

async fn strays_started(dir: &Path) {
    while !dir.join("ready").exists() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

fn assert_strays_dead(dir: &Path) {
    let pids = fs::read_to_string(dir.join("pids")).unwrap();
    assert_eq!(pids.lines().count(), 2);
    for pid in pids.lines() {
        let pid = Pid::from_raw(pid.parse().unwrap()).unwrap();
        assert!(test_kill_process(pid).is_err(), "{pid:?} is alive");
    }
}

pub fn act_as_engine() -> Option<ExitCode> {
    (std::env::args().nth(1)? == "engine").then(|| {
        let process = launcher().holding("lock".into()).shell(&format!("{STRAYS} sleep 600"));
        block_on(process.run()).unwrap();
        ExitCode::SUCCESS
    })
}

async fn exit_and_both_streams_are_reported() {
    let script = r"printf '\033[31mred\033[0m\n'; echo $CI >&2; cat; exit 3";
    let finished = launcher().shell(script).run().await.unwrap();
    assert_eq!(finished.exit, Exit::Code(3));
    assert!(finished.output.contains("red\n") && finished.output.contains("true\n"));
    assert_eq!(finished.stdout, b"\x1b[31mred\x1b[0m\n");
    assert_eq!(launcher().shell("kill -9 0").run().await.unwrap().exit, Exit::Code(137));
}

async fn a_missing_program_reads_127() {
    let finished = launcher().program("no-such-program").run().await.unwrap();
    assert_eq!(finished.exit, Exit::Code(127));
    assert!(finished.output.starts_with("no-such-program: "));
    let error = launcher().shell("true").dir("/no/such/folder").run().await.unwrap_err();
    assert!(error.to_string().contains("/no/such/folder"));
}

async fn input_is_written_while_output_is_read() {
    let run = |script| launcher().shell(script).stdin(vec![b'x'; 3_000_000]).run();
    let finished = run("head -c 1000000 /dev/zero >&2; wc -c").await.unwrap();
    assert_eq!(String::from_utf8(finished.stdout).unwrap().trim(), "3000000");
    assert!(run("true").await.unwrap().exit.success());
}

async fn long_output_is_cut_but_logged_whole() {
    let dir = tempfile::tempdir().unwrap();
    let log = dir.path().join("new/log");
    let script = "echo first; yes 日本語 | head -n 500000; echo last";
    let finished = launcher().shell(script).log(&log).run().await.unwrap();
    assert!(finished.output.starts_with("first\n") && finished.output.ends_with("last\n"));
    assert!(finished.output.contains("bytes cut") && !finished.output.contains('\u{fffd}'));
    assert!(finished.output.len() < 33_000);
    assert_eq!(finished.stdout.len(), (1 << 20) + 1);
    assert_eq!(fs::metadata(log).unwrap().len(), 5_000_011);
}

async fn lines_arrive_while_the_child_runs() {
    let mut child = launcher().shell(r"printf 'a\n\n'; read x; printf b").spawn().unwrap();
    assert_eq!(child.line().await.unwrap().unwrap(), "a");
    assert_eq!(child.line().await.unwrap().unwrap(), "");
    drop(child.take_stdin());
    assert_eq!(child.line().await.unwrap().unwrap(), "b");
    assert_eq!(child.line().await.unwrap(), None);
    assert!(child.wait().await.unwrap().exit.success());
}

async fn nothing_outlives_a_normal_end() {
    let dir = tempfile::tempdir().unwrap();
    let mut bystander = Command::new("sleep").arg("60").spawn().unwrap();
    assert!(launcher().shell(STRAYS).dir(dir.path()).run().await.unwrap().exit.success());
    assert_strays_dead(dir.path());
    assert_eq!(bystander.try_wait().unwrap(), None);
    bystander.kill().unwrap();
    bystander.wait().unwrap();
}

async fn nothing_outlives_the_deadline() {
    let dir = tempfile::tempdir().unwrap();
    let process = launcher().shell(&format!("{STRAYS} sleep 600")).dir(dir.path());
    assert_eq!(process.deadline(Duration::from_secs(3)).run().await.unwrap().exit, Exit::TimedOut);
    assert_strays_dead(dir.path());
}

async fn nothing_outlives_a_dropped_future() {
    let dir = tempfile::tempdir().unwrap();
    tokio::select! {
        _ = launcher().shell(&format!("{STRAYS} sleep 600")).dir(dir.path()).run() => panic!("it ended"),
        () = strays_started(dir.path()) => {}
    }
    assert_strays_dead(dir.path());
}

async fn nothing_outlives_a_killed_engine() {
    let dir = tempfile::tempdir().unwrap();
    let mut engine = Command::new(exe()).arg("engine").current_dir(&dir).spawn().unwrap();
    strays_started(dir.path()).await;
    let lock = fs::File::open(dir.path().join("lock")).unwrap();
    assert!(lock.try_lock().is_err());
    engine.kill().unwrap();
    engine.wait().unwrap();
    lock.lock().unwrap();
    assert_strays_dead(dir.path());
}

async fn credentials_and_repository_variables_are_dropped() {
    let home = tempfile::tempdir().unwrap();
    let helper = "[credential]\nhelper = \"!echo username=u; echo password=dropped; :\"\n";
    fs::write(home.path().join(".gitconfig"), helper).unwrap();
    let path = std::env::var("PATH").unwrap();
    let variables = [
        ("HOME", home.path().to_str().unwrap()),
        ("PATH", &path),
        ("GH_TOKEN", "dropped-0123456789"),
        ("CLONE_URL", "https://dropped-0123456789@example.invalid"),
        ("JIRA_API_TOKEN", "dropped"),
        ("LINEAR_API_KEY", "dropped"),
        ("OAUTH_TOKEN", "dropped"),
        ("SSH_AUTH_SOCK", "dropped"),
        ("GIT_DIR", "dropped"),
        ("ANTHROPIC_API_KEY", "kept"),
        ("GITHUB_PATH", "kept"),
    ];
    let script = "env; echo url=https://example.invalid | git credential fill";
    let output = Launcher::inheriting(exe(), variables).shell(script).run().await.unwrap().output;
    assert!(!output.contains("dropped") && output.contains("prompts disabled"), "{output}");
    assert_eq!(output.matches("=kept").count(), 2);
}

async fn git_names_no_repository_variable_that_is_kept() {
    let listed = launcher().shell("git rev-parse --local-env-vars").run().await.unwrap().output;
    assert!(listed.contains("GIT_DIR"));
    assert!(listed.lines().all(|name| GIT_REPOSITORY_VARIABLES.contains(&name)), "{listed}");
}
