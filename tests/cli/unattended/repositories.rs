//! Repositories as they are: submodules, LFS, partial checkouts and monorepos.

use crate::world::script::{self, edits, fixes_and};
use crate::world::{BRANCH, Ran, SOURCE, TASK, TESTS, World};

/// Its lint check needs a file from a submodule of a submodule.
fn with_submodules() -> World {
    let world = World::python();
    world.write(
        "devgate.toml",
        "[checks]\ntest = 'python3 -m unittest'\nlint = 'grep deep lib/inner/data'",
    );
    world.sh("git config --global protocol.file.allow always
        git init -q ../inner; git init -q ../lib
        (cd ../inner; echo deep > data; git add .; git commit -qm one)
        (cd ../lib; git submodule -q add ../inner inner; git commit -qm one)
        git submodule -q add ../lib lib; git submodule -q update --init --recursive
        (cd ../inner; echo newer > data; git commit -qam two)");
    world.publish("submodules");
    world
}

#[test]
fn a_submodule_is_filled_and_an_edit_inside_it_stops_the_run() {
    let world = with_submodules();
    world.agent("implement", fixes_and(&["echo edited > lib/new.txt"]));
    let run = world.implement().ends("error").says("submodule lib");
    world.devgate(&["clean", run.text("/run")]).exits(2).says("no commit can take the edits");
    world.sh(&format!("rm '{}/lib/new.txt'", run.text("/worktree")));
    world.json(&["resume"]).ends("ready");
    assert_eq!(world.changed_files(), ["slug.py", "test_slug.py"]);
}

#[test]
fn a_submodule_that_the_checkout_lacks_is_fetched_or_named() {
    let world = with_submodules();
    world.sh("git submodule -q deinit -f lib; rm -rf .git/modules; mv ../lib ../away");
    world.implement().ends("waiting").says("the submodule lib stays empty");
    world.sh("mv ../away ../lib");
    world.implement().ends("ready");
    assert_eq!(world.changed_files(), ["slug.py", "test_slug.py"]);
    assert_eq!(world.sh("ls -A lib; git status --porcelain; find .git -name modules"), "");
}

#[test]
fn a_nested_repository_goes_to_a_fix_job_and_its_files_are_kept() {
    let world = World::python();
    let nest = "git init -q one; git init -q two; echo a | tee one/a two/a; git -C two add a; git -C two commit -qm a";
    world
        .agent("implement", fixes_and(&[nest]))
        .agent("validation-fix", edits(&["rm -rf one/.git two/.git"]));
    world.implement().ends("ready");
    assert!(world.prompt("validation-fix.1").contains("one/, two/"));
    assert_eq!(world.changed_files(), ["one/a", "slug.py", "test_slug.py", "two/a"]);
}

#[test]
#[ignore = "needs git-lfs"]
fn large_files_are_whole_in_the_trees_and_reach_the_remote() {
    let world = World::python();
    world.git(&format!("remote set-url origin file://{}", world.path("remote.git").display()));
    world.sh("git lfs install; git lfs track '*.bin'; echo old content > old.bin");
    world.write(
        "devgate.toml",
        "[checks]\ntest = 'python3 -m unittest'\nlint = 'grep content old.bin'",
    );
    world.publish("large files");
    world.agent("implement", fixes_and(&["echo new content > new.bin"]));
    world.implement().ends("ready");
    assert_eq!(world.changed_files(), ["new.bin", "slug.py", "test_slug.py"]);
    assert!(world.on_branch("new.bin").starts_with("version https://git-lfs"));
    world.git(&format!("clone -q -b {BRANCH} $(git remote get-url origin) ../fresh"));
    assert_eq!(world.read("../fresh/new.bin"), "new content\n");
    assert_eq!(world.git("status --porcelain"), "");
}

#[test]
fn a_sparse_linked_worktree_of_a_shallow_clone_works_under_paths_with_spaces() {
    let world = World::python();
    world.write("data/needed.txt", "text");
    world.write(
        "devgate.toml",
        "[checks]\ntest = 'python3 -m unittest'\nlint = 'cat data/needed.txt'",
    );
    world.publish("data");
    world.sh(r#"git clone -q --depth 1 "file://$PWD/../remote.git" "../a clone"; cd "../a clone"
        git switch -q --detach; git worktree add -q "../it's linked" main
        cd "../it's linked"; git sparse-checkout set other; [ ! -e data ]"#);
    let mut run = world.devgate_command(&["implement", TASK, "--json"]);
    run.current_dir(world.path("it's linked")).env("DEVGATE_HOME", world.path("state with space"));
    Ran::by(&mut run).ends("ready");
    assert_eq!(
        world.git(&format!("-C ../remote.git diff --name-only main {BRANCH}")),
        "slug.py\ntest_slug.py"
    );
}

#[test]
fn a_shallow_clone_is_deepened_to_find_where_a_branch_began() {
    let world = World::python();
    let start = world.git("rev-parse HEAD");
    world.sh(&format!("git switch -qc feature; {}", script::FIX_SOURCE));
    world.publish("the fix");
    world.sh("git switch -q main; sed s/spaces/more/ test_slug.py > test_more.py");
    world.publish("more tests");
    world.sh(r#"git clone -q --depth 1 -b feature "file://$PWD/../remote.git" ../shallow"#);
    let mut check = world.devgate_command(&["check", "--base", "main", "--json"]);
    let run = Ran::by(check.current_dir(world.path("shallow"))).ends("pass");
    assert_eq!(run.text("/base/commit"), start);
}

#[test]
fn each_check_of_a_monorepo_runs_in_its_folder_wherever_the_user_starts() {
    let world = World::python();
    world.git("rm -q slug.py test_slug.py");
    world.write("api/slug.py", SOURCE).write("api/test_slug.py", TESTS).write("web/page.html", "");
    let checks = "[checks]\ntest = { run = 'python3 -m unittest', dir = 'api' }\nlint = { run = 'cat page.html', dir = 'web' }";
    world
        .write("devgate.toml", checks)
        .write("web/plan.md", "# Drop punctuation\n\nIn both halves.\n");
    world.publish("two halves");
    world.agent("implement", format!("echo text > web/page.html; cd api\n{}", fixes_and(&[])));
    world.agent("test", script::qa(&format!("cd api && {}", script::QA_COMMAND)));
    let mut run = world.devgate_command(&["implement", "plan.md", "--json"]);
    let run = Ran::by(run.current_dir(world.path("repo/web"))).ends("ready");
    assert_eq!(run.text("/tests/0/proof"), "proven");
    assert!(world.prompt("implement.1").contains("In both halves."));
    assert_eq!(world.changed_files(), ["api/slug.py", "api/test_slug.py", "web/page.html"]);
}
