//! Trees are reused for speed, and still hold only their commit.

use rustix::process::Signal;

use super::confinement::{cargo_project, sysroot};
use crate::world::script::{self, edits, fixes_and};
use crate::world::watch::{HOLD, stop};
use crate::world::{SOURCE, World};

#[test]
fn setup_runs_again_only_for_a_changed_manifest_or_a_lost_tree() {
    let world = World::python();
    let setup = r#"setup = 'echo >> "$TMPDIR/setups"; mkdir -p deps; touch deps/installed'"#;
    let checks = "[checks]\ntest = 'python3 -m unittest'\nlint = 'cat deps/installed .env && touch report.txt'";
    world.write("devgate.toml", format!("{setup}\ncopy = ['.env']\n{checks}"));
    world.write(".gitignore", ".env\n").write(".env", "A=1").publish("setup");
    world.agent(
        "implement",
        fixes_and(&["cat deps/installed .env", "touch report.txt", "ln -s deps node_modules"]),
    );
    let setups = || world.read("../tmp/setups").len();

    world.implement().ends("ready");
    assert_eq!(world.changed_files(), ["slug.py", "test_slug.py"]);
    assert_eq!(setups(), 3, "once each for the agent, the checks and the tester's old code");
    world.implement().ends("ready");
    assert_eq!(setups(), 3);

    world.sh("cd ../state/repos/*/trees/0; rm -rf agent; echo damaged > check.index");
    world.agent("implement", fixes_and(&["touch requirements.txt"])).implement().ends("ready");
    assert!(setups() >= 5);
}

#[test]
fn half_an_install_is_done_again_in_full() {
    let world = World::python();
    let setup = format!("mkdir deps && {HOLD} && touch deps/installed");
    let checks = "[checks]\ntest = 'python3 -m unittest'\nlint = 'cat deps/installed'";
    world.write("devgate.toml", format!("setup = '{setup}'\n{checks}"));
    world.write(".gitignore", "deps\n").publish("setup");
    stop(world.implement_until_held(), Signal::KILL);
    world.release();
    assert_eq!(world.json(&["resume"]).ends("ready").gate("validate")["fixes"], 0);
}

#[test]
fn a_check_that_rewrites_a_file_has_not_passed() {
    let world = World::python();
    let format = "! grep -q untidy slug.py || { grep -v untidy slug.py > t; mv t slug.py; }";
    world.write(
        "devgate.toml",
        format!("[checks]\nformat = '{format}'\ntest = 'python3 -m unittest'"),
    );
    world.publish("a formatter");
    world.agent("implement", fixes_and(&["echo '# untidy' >> slug.py"]));
    world.agent("validation-fix", edits(&[script::FIX_SOURCE])).implement().ends("ready");
    assert!(world.prompt("validation-fix.1").contains("-# untidy"));
}

/// Checks a sound branch, a broken one of the same size, and the sound one again.
fn never_runs_old_code(world: &World, file: &str, sound: &str, broken: &str) {
    assert_eq!(sound.len(), broken.len());
    for (branch, source) in [("sound", sound), ("broken", broken)] {
        world.git(&format!("switch -qc {branch} main"));
        world.write(file, source).commit(branch);
    }
    for (branch, outcome) in [("sound", "pass"), ("broken", "failed"), ("sound", "pass")] {
        world.json(&["check", "--head", branch]).ends(outcome);
    }
    assert_eq!(world.sh("ls ../state/repos/*/trees"), "0");
}

#[test]
fn a_warm_tree_never_runs_old_bytecode() {
    let world = World::python();
    // With one time for every version, only removing the bytecode can tell them apart.
    let test =
        "touch -t 200001010000 slug.py; python3 -m compileall -q slug.py; python3 -m unittest";
    world
        .write("devgate.toml", format!("[checks]\ntest = '{test}'"))
        .write(".gitignore", "__pycache__");
    world.publish("bytecode");
    let sound = format!("{SOURCE}# a remark\n");
    never_runs_old_code(&world, "slug.py", &sound, &sound.replace("lower", "upper"));
}

#[test]
fn a_warm_tree_never_runs_an_old_binary() {
    let world = cargo_project(&sysroot());
    let shared = world.path("tmp/target").display().to_string();
    let world = world.env("CARGO_TARGET_DIR", shared);
    let sound = world.read("src/lib.rs") + "// a remark\n";
    never_runs_old_code(&world, "src/lib.rs", &sound, &sound.replacen("lowercase", "uppercase", 1));
}

#[test]
fn an_agents_files_are_kept_in_a_folder_that_a_check_writes_to() {
    let world = World::python();
    let test = "mkdir -p reports; touch reports/run-$$.xml; python3 -m unittest";
    world.write("devgate.toml", format!("[checks]\ntest = '{test}'")).publish("a check");
    world.agent("implement", fixes_and(&[test, "touch reports/__init__.py"]));
    world.implement().ends("ready");
    assert_eq!(world.changed_files(), ["reports/__init__.py", "slug.py", "test_slug.py"]);
}

#[test]
fn work_that_git_ignores_is_named_when_there_is_no_other() {
    let world = World::python();
    world.write(".gitignore", "lib/\n").publish("ignore");
    world.agent("implement", edits(&["mkdir lib; touch lib/new.py"]));
    assert!(world.implement().ends("no-change").text("/message").ends_with("them: lib/"));
}

#[test]
fn a_setup_that_the_change_breaks_is_named() {
    let world = World::python();
    world.write("setup.sh", "").write("devgate.toml", "setup = 'sh setup.sh'").publish("setup");
    world.on_work_branch(&["echo 'exit 7' > setup.sh"], "Break setup");
    assert!(
        world.json(&["check"]).ends("failed").text("/message").contains("`setup` failed (exit 7)")
    );
}

#[test]
fn two_trees_never_install_with_yarn_at_once() {
    let world = World::python();
    let install = r#"mkdir "$TMPDIR/cache" && sleep 1 && rmdir "$TMPDIR/cache""#;
    world.write("devgate.toml", format!("setup = '{install}'")).write("yarn.lock", "");
    world.publish("a project that uses yarn");
    world.implement().ends("ready");
}

#[test]
fn what_a_failed_setup_left_is_gone_before_the_next() {
    let world = World::python();
    let setup = "mkdir node_modules && touch node_modules/half && [ -e \"$TMPDIR/online\" ]";
    world
        .write(".gitignore", "node_modules/\n")
        .write("devgate.toml", format!("setup = '{setup}'"));
    world.publish("settings");
    world.fix_by_hand();
    world.json(&["check"]).ends("error");
    world.put("tmp/online", "").json(&["check"]).ends("pass");
}
