//! What is around the checkout: installed packages, its own path, git's version and the remote.

use devgate_testkit::tools::tool;
use rustix::process::Signal;

use crate::world::script::{ADD_TEST, FIX_SOURCE, edits};
use crate::world::watch::{HOLD, stop};
use crate::world::{Ran, World};

#[test]
fn copied_packages_keep_their_links_and_those_lead_into_the_tree() {
    let world = World::python();
    let lint = "cmp slug.py node_modules/own/slug.py && cmp slug.py node_modules/whole/slug.py && \
        test -L node_modules/.bin/tool && node_modules/.bin/tool";
    world.write(
        "devgate.toml",
        format!("copy = ['node_modules']\n[checks]\nlint = '{lint}'\ntest = 'python3 -m unittest'"),
    );
    world.write(".gitignore", "node_modules\n").publish("a workspace");
    world.program("repo/node_modules/tool/run", "true");
    world.sh("cd node_modules; mkdir .bin; ln -s ../tool/run .bin/tool; ln -s .. own; ln -s $(cd ..; pwd) whole");
    world.implement().ends("ready");
}

#[test]
#[ignore = "needs pnpm"]
fn pnpm_uses_the_users_store() {
    for (settings, store) in [("", ".local/share/pnpm/store"), ("store-dir=~/kept\n", "kept")] {
        let path = format!(
            "{}:{}",
            tool("git/node_modules/.bin").display(),
            std::env::var("PATH").unwrap()
        );
        let world = World::python().env("PATH", path);
        world.put("home/.npmrc", settings).write("package.json", "{}").write("pnpm-lock.yaml", "");
        let setup = r#"setup = 'pnpm store path > "$TMPDIR/store"'"#;
        world
            .write("devgate.toml", format!("{setup}\n[checks]\ntest = 'python3 -m unittest'"))
            .publish("pnpm");
        world.fix_by_hand();
        world.json(&["check"]).ends("pass");
        let used = world.read("../tmp/store");
        assert!(used.starts_with(world.path("home").join(store).to_str().unwrap()), "{used}");
    }
}

#[test]
fn a_run_is_resumed_after_its_checkout_was_renamed() {
    let world = World::python();
    world.git(&format!("remote set-url origin {}", world.path("remote.git").display()));
    world.agent("implement.1", edits(&[FIX_SOURCE, HOLD]));
    world.agent("implement.2", edits(&["git diff main | grep -q findall", ADD_TEST]));
    stop(world.implement_until_held(), Signal::KILL);
    world.sh("mv ../repo ../renamed; git clone -q ../remote.git ../repo");
    let mut resume = world.devgate_command(&["resume", "--json"]);
    Ran::by(resume.current_dir(world.path("renamed"))).ends("ready");
    assert_eq!((world.count("plan"), world.git("branch --list 'fix/*'")), (1, String::new()));
}

#[test]
#[ignore = "needs git 2.34"]
fn an_old_git_is_named_before_any_job() {
    let world = World::python();
    let path = format!("{}:{}", tool("git/old/bin").display(), world.sh("echo $PATH"));
    let world = world.env("PATH", path);
    world.implement().ends("error").says("2.34.1").says("2.39");
    world.json(&["check"]).ends("error").says("2.34.1");
    assert_eq!(world.calls().len(), 0);
}

#[test]
fn the_remotes_reason_for_refusing_a_push_is_shown_on_a_terminal_too() {
    let world = World::python();
    // Git gives this reason in the status line alone.
    world.git("-C ../remote.git config receive.hideRefs refs/heads/fix");
    world.implement().ends("error").says("deny updating a hidden ref");
    let on_terminal = "import os, subprocess, sys, threading
ours, theirs = os.openpty()
threading.Thread(target=lambda: open(ours, 'rb').read(), daemon=True).start()
subprocess.run(sys.argv[1:], stdin=theirs, stderr=theirs, timeout=120)
os._exit(0)";
    let mut python = world.command("python3");
    python.args(["-c", on_terminal, env!("CARGO_BIN_EXE_devgate"), "resume", "--json"]);
    Ran::by(&mut python).says("deny updating a hidden ref");
}
