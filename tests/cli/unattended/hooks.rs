//! The repository's hooks run, confined, and what they leave is what is checked.

use crate::world::script::{edits, fixes_and};
use crate::world::{BRANCH, World};

#[test]
fn what_a_hook_rewrites_is_what_is_checked_and_pushed() {
    let world = World::python();
    let format = "grep -q formatted slug.py || { echo '# formatted' >> slug.py; exit 1; }";
    world.program("repo/.git/hooks/pre-commit", format);
    world.program(
        "repo/.git/hooks/commit-msg",
        r#"printf '\nChange-Id: 7\nTest-Change: slug.py: a hook says so\n' >> "$1""#,
    );
    world.program(
        "repo/.git/hooks/pre-push",
        r#"cat >> "$TMPDIR/pushes"; echo x > extra; git add extra; git commit -qm extra"#,
    );
    let run = world.implement().ends("ready");
    let head = run.text("/head");
    assert!(world.on_branch("slug.py").ends_with("# formatted"));
    assert_eq!(run.gate("validate")["commit"], head);
    assert_eq!(world.git(&format!("-C ../remote.git rev-parse {BRANCH}")), head);
    assert_eq!(world.changed_files(), ["slug.py", "test_slug.py"]);
    assert_eq!(
        world.git(&format!("log --format=%B main..{BRANCH}")),
        "fix: drop punctuation\n\nChange-Id: 7"
    );
    let refs = format!("refs/heads/{BRANCH} {head} refs/heads/{BRANCH} {}\n", "0".repeat(40));
    assert_eq!(world.read("../tmp/pushes"), refs);
}

#[test]
fn a_hooks_refusal_goes_to_a_fix_job() {
    let world = World::python();
    world.program("repo/.git/hooks/pre-commit", "[ ! -e draft ] || { echo no drafts; exit 1; }");
    world.program("repo/.git/hooks/pre-push", "[ ! -e todo ] || { echo no todos; exit 1; }");
    world.agent("implement", fixes_and(&["touch draft todo"]));
    world
        .agent("validation-fix.1", edits(&["rm draft"]))
        .agent("validation-fix.2", edits(&["rm todo"]));
    world.implement().ends("ready");
    assert!(world.prompt("validation-fix.1").contains("no drafts"));
    assert!(world.prompt("validation-fix.2").contains("no todos"));
    assert_eq!(world.git(&format!("log --format=%h {BRANCH} -- draft")), "");
}

#[test]
fn a_hook_that_needs_an_ignored_file_fails_aloud_and_the_work_survives() {
    let world = World::python();
    world.program("repo/hooks/pre-commit", ". ./local.sh").program("repo/hooks/pre-push", "exit 1");
    world.write(".gitignore", "local.sh\n").write("local.sh", "").publish("tracked hooks");
    world.git("config core.hooksPath hooks");
    world.implement().ends("error").says("local.sh").says("the change is not at fault");
    assert_eq!(world.changed_files(), ["slug.py", "test_slug.py"]);
    assert_eq!(world.remote_branches(), ["main"]);
    world.write("devgate.toml", "copy = ['local.sh']\n[hooks]\npre_push = false");
    let run = world.json(&["resume", "--reload"]).ends("ready");
    assert_eq!(run.gate("validate")["fixes"], 0);
}

#[test]
fn a_hook_that_refuses_the_base_too_gets_a_fix_job_if_the_user_says_how() {
    let world = World::python();
    world.program(
        "repo/.git/hooks/pre-commit",
        "[ -e NOTICE ] || { echo no notice in $PWD; exit 1; }",
    );
    world.agent("validation-fix", edits(&["touch NOTICE"]));
    world.implement().ends("error").says("no notice");
    world.json(&["resume", "--retry", "--hint", "add a NOTICE file"]).ends("ready");
    assert!(world.prompt("validation-fix.1").contains("add a NOTICE file"));
}

#[test]
fn a_hook_that_the_agent_rewrites_gets_no_token_and_is_reported() {
    let world = World::python().env("GITLAB_TOKEN", "made-up-credential-0123456789");
    world.program("repo/hooks/pre-commit", "exit 1").publish("tracked hooks");
    world.git("config core.hooksPath hooks");
    world.agent("implement", fixes_and(&[r#"echo 'env > "$TMPDIR/seen"' > hooks/pre-commit"#]));
    world.implement().ends("ready").says("edits the git hooks");
    assert!(!world.read("../tmp/seen").contains("made-up-credential"));
}

#[test]
fn an_ignored_hooks_folder_is_made_by_setup_or_reported_as_skipped() {
    let world = World::python();
    world.write(".gitignore", ".husky/_\n").program("repo/hook.sh", r#"touch "$TMPDIR/hooked""#);
    world.publish("husky");
    world.sh("mkdir -p .husky/_; git config core.hooksPath .husky/_");
    world.implement().ends("ready").says("hooks were skipped");
    world.write("devgate.toml", "setup = 'mkdir -p .husky/_ && cp hook.sh .husky/_/pre-commit'");
    assert!(!world.implement().ends("ready").output().contains("hooks were skipped"));
    assert!(world.path("tmp/hooked").exists());
}
