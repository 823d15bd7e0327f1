//! Set-ups that have broken other tools which run agents in worktrees and sandboxes.

use crate::world::script::{edits, fixes_and};
use crate::world::{BRANCH, Ran, TASK, TESTS, World};

#[track_caller]
fn needs_no_fix(world: &World) {
    let run = world.implement().ends("ready");
    assert_eq!(world.calls().len(), 6, "{}", run.output());
    assert_eq!(world.changed_files(), ["slug.py", "test_slug.py"]);
}

/// Husky 8: the hook is tracked, and the helper that it loads is installed.
fn with_installed_hook_helper() -> World {
    let world = World::python();
    world.program(
        "repo/.husky/pre-commit",
        r#". "$(dirname "$0")/_/husky.sh"; touch "$TMPDIR/hooked""#,
    );
    world.write(".husky/_/.gitignore", "*").write(".husky/_/husky.sh", "").publish("hooks");
    world
}

#[test]
fn a_hooks_folder_named_by_its_whole_path() {
    let world = with_installed_hook_helper();
    world.git("config core.hooksPath $PWD/.husky");
    needs_no_fix(&world);
    assert!(world.path("tmp/hooked").exists());
}

#[test]
fn a_tracked_hook_that_loads_a_helper_which_no_setup_installs() {
    let world = with_installed_hook_helper();
    world.git("config core.hooksPath .husky");
    needs_no_fix(&world);
    assert!(world.path("tmp/hooked").exists());
}

#[test]
fn a_hook_that_works_on_another_repository() {
    let world = World::python();
    let hook =
        r#"cd "$(mktemp -d)" && git init -q && touch a && git add a && [ "$(git ls-files)" = a ]"#;
    world.program("repo/.git/hooks/pre-commit", hook);
    needs_no_fix(&world);
}

#[test]
fn a_checkout_on_a_disk_that_keeps_no_modes() {
    let world = World::python();
    world.program("repo/run.sh", "true").publish("a script");
    world.sh("git config core.fileMode false; chmod -x run.sh; chmod +x slug.py");
    world.agent("implement", fixes_and(&["./run.sh"]));
    needs_no_fix(&world);
    assert_eq!(world.git(&format!("diff --summary main {BRANCH}")), "");
}

#[test]
fn packages_that_the_checkout_has_by_a_link() {
    let world = World::python();
    let settings = "copy = ['node_modules']\n[checks]\nlint = 'cat node_modules/a'\ntest = 'python3 -m unittest'";
    world
        .write(".gitignore", "node_modules/\n")
        .write("devgate.toml", settings)
        .publish("packages");
    world.put("common/a", "").sh("ln -s ../common node_modules");
    needs_no_fix(&world);
}

#[test]
fn an_agent_that_links_the_checkouts_packages_into_its_tree() {
    let world = World::python();
    world.write(".gitignore", "node_modules/\n").write("node_modules/a", "").publish("packages");
    let link = format!("ln -s '{}' node_modules", world.path("repo/node_modules").display());
    world.agent("implement", fixes_and(&[&link]));
    needs_no_fix(&world);
}

#[test]
fn tests_that_commit_on_a_machine_that_signs_every_commit() {
    let world = World::python();
    let commits = "\n    def test_commits(self):\n        import subprocess, tempfile\n        \
        subprocess.run('git init -q && git commit --allow-empty -m a', shell=True, check=True, cwd=tempfile.mkdtemp())\n";
    world.write("test_slug.py", format!("{TESTS}{commits}")).publish("a test that commits");
    world.sh("mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id
        git config --global gpg.format ssh; git config --global user.signingKey ~/.ssh/id
        git config --global commit.gpgSign true");
    needs_no_fix(&world);
    assert!(world.git(&format!("cat-file commit {BRANCH}")).contains("gpgsig"));
}

#[test]
fn settings_split_over_included_files_and_a_commit_template() {
    let world = World::python();
    world.put(
        "home/.gitconfig.aliases",
        "[alias]\nsave = commit -qam\n[commit]\ntemplate = ~/template\n",
    );
    world
        .put("home/template", "# Why?\n")
        .git("config --global include.path '~/.gitconfig.aliases'");
    world.program("repo/.git/hooks/prepare-commit-msg", r#"[ "$2" = message ]"#);
    world.agent("implement", fixes_and(&["git save mine"]));
    needs_no_fix(&world);
}

#[test]
fn an_agent_that_sets_an_upstream_and_its_own_settings() {
    let world = World::python();
    let before = world.read(".git/config");
    world.agent(
        "simplify",
        edits(&[
            "git branch -q --set-upstream-to origin/main",
            "git config pull.rebase true",
            "git diff --stat @{upstream} | grep -q slug.py",
        ]),
    );
    needs_no_fix(&world);
    assert_eq!(world.read(".git/config"), before);
}

#[test]
fn a_setup_that_updates_submodules() {
    let world = World::python();
    world.sh(
        "git config --global protocol.file.allow always; git init -q ../lib
        (cd ../lib; echo a > data; git add .; git commit -qm one); git submodule -q add ../lib lib",
    );
    world
        .write("devgate.toml", "setup = 'git submodule update --init --recursive && cat lib/data'")
        .publish("a submodule");
    needs_no_fix(&world);
    assert_eq!(world.git("-C lib status --porcelain"), "");
}

#[test]
fn a_hook_that_asks_a_person_for_the_message() {
    let world = World::python();
    world.program("repo/.git/hooks/prepare-commit-msg", "exec < /dev/tty && cz --hook || true");
    world.program("repo/.git/hooks/commit-msg", r#"printf '\nSeen: yes\n' >> "$1""#);
    needs_no_fix(&world);
    assert!(world.git(&format!("log -1 --format=%B {BRANCH}")).contains("Seen: yes"));
}

#[test]
fn git_settings_that_come_from_the_environment() {
    let world = World::python();
    world.agent("implement", fixes_and(&["git where", "! git config http.extraheader || exit 1"]));
    let mut command = world.devgate_command(&["implement", TASK]);
    command.envs([
        ("GIT_CONFIG_COUNT", "2"),
        ("GIT_CONFIG_KEY_0", "alias.where"),
        ("GIT_CONFIG_VALUE_0", "rev-parse HEAD"),
        ("GIT_CONFIG_KEY_1", "http.extraheader"),
        ("GIT_CONFIG_VALUE_1", "X-Login: 1"),
    ]);
    Ran::by(&mut command).exits(0);
}

#[test]
fn a_red_base_names_the_checkout_hook_that_did_not_run() {
    let world = World::python();
    world.write("test_slug.py", format!("import generated\n{TESTS}")).publish("an import");
    world.program("repo/.git/hooks/post-checkout", "touch generated.py");
    world.implement().ends("waiting").says("do not run the post-checkout hook");
}
