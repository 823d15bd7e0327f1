//! Settings, variables and names that would mislead a careless caller of git.

use serde_json::json;

use crate::world::script::{self, edits, fixes_and, plan_report, report, with};
use crate::world::watch::HOLD;
use crate::world::{BRANCH, Ran, TASK, World};

#[test]
fn unusual_settings_and_variables_change_nothing() {
    let world = World::python();
    world.write("a", "one\n").write("skipped.txt", "old\n").write("assumed.txt", "old\n");
    world.write(".gitattributes", "test_slug.py export-ignore\n").publish("more files");
    world.sh("git branch -qu origin/main; git tag -am private private; git tag main HEAD~
        git clone -q --bare ../remote.git ../pushed.git; git config remote.origin.pushurl ../pushed.git
        for setting in diff.external=false color.ui=always diff.noprefix=true core.autocrlf=true \
            status.showUntrackedFiles=no core.quotepath=true core.fileMode=false core.ignoreStat=true \
            push.default=upstream push.followTags=true; do git config ${setting%=*} ${setting#*=}; done
        git init -q ../other");
    world.program("repo/.git/hooks/post-checkout", "exit 1");
    let hide = "git update-index --skip-worktree skipped.txt; git update-index --assume-unchanged assumed.txt";
    world.agent("implement", fixes_and(&[
        hide,
        "echo new | tee skipped.txt assumed.txt '[a]' run.sh 'line\nbreak' ./-rf; chmod +x run.sh",
        "git config user.name Agent; touch .git/index.lock",
    ]));
    world.agent("simplify", edits(&["echo more > later.txt", "rm -rf .git"]));
    let state = || world.sh("cksum .git/config .git/index; git stash list; ls ../other/.git");
    let before = state();
    let mut run = world.devgate_command(&["implement", TASK, "--json"]);
    run.env("GIT_DIR", world.path("other/.git")).env("GIT_WORK_TREE", world.repo());
    let run = Ran::by(run.env("GIT_INDEX_FILE", world.path("repo/.git/index"))).ends("ready");

    assert_eq!(state(), before);
    world.git("tag -d main");
    let expected = [
        "-rf",
        "[a]",
        "assumed.txt",
        "later.txt",
        "line\nbreak",
        "run.sh",
        "skipped.txt",
        "slug.py",
        "test_slug.py",
    ];
    assert_eq!(world.changed_files(), expected);
    assert!(world.git(&format!("ls-tree {BRANCH} run.sh")).starts_with("100755"));
    assert!(!world.on_branch("test_slug.py").contains('\r'));
    let pushed = world.git("-C ../pushed.git for-each-ref --format='%(refname) %(objectname)'");
    let (head, base) = (run.text("/head"), run.text("/base/commit"));
    assert_eq!(pushed, format!("refs/heads/{BRANCH} {head}\nrefs/heads/main {base}"));
}

#[test]
fn neither_an_attribute_nor_a_replaced_object_hides_a_secret() {
    let world = World::python();
    world.write(".gitattributes", "* -diff\n").publish("no diffs");
    world.git("switch -qc feature");
    world
        .write("key.txt", format!("ghp_{}\n", "x7Kq2mZ9vB4nR8tW1cY6dF3gH5jL0pS2aE9u"))
        .commit("add a key");
    world.sh("git replace HEAD:key.txt $(echo harmless | git hash-object -w --stdin)");
    let run = world.json(&["revalidate"]).ends("blocked").says("key.txt");
    assert_eq!(run.json["reason"], "secrets");
    assert_eq!(world.remote_branches(), ["main"]);
}

#[test]
fn a_branch_name_steps_around_others_that_it_would_clash_with() {
    let world = World::python();
    world.git("push -q origin main:refs/heads/fix main:refs/heads/x/fix-drop-punctuation");
    world.git("branch fix-drop-punctuation/older");
    let run = world.implement().ends("ready");
    assert_eq!(run.text("/branch"), "fix-drop-punctuation-2");
}

#[test]
fn a_title_and_a_file_name_may_be_in_any_script() {
    let world = World::python();
    let title = "句読点🌲を".repeat(60);
    world.agent("plan", report(with(plan_report(), json!({"title": title}))));
    let name = "test_café 日本.py";
    let test = "import unittest, slug\nclass Words(unittest.TestCase):\n    def test_comma(self):\n        self.assertEqual(slug.slugify(\"a,\"), \"a\")";
    world.agent("implement", fixes_and(&[&format!("mkdir tests; echo '{test}' > 'tests/{name}'")]));
    let run = world.json(&["implement", &format!("{title} {title}")]).ends("ready");
    let files = world.git(&format!("diff --name-only -z main '{}'", run.text("/branch")));
    assert!(files.contains(&format!("tests/{name}")), "{files}");
    let heading = run.pr().lines().next().unwrap().to_owned();
    assert!(heading.contains("句読点🌲") && heading.chars().count() < 80, "{heading}");
    assert!(world.prompt("evaluate.1").contains(name));
    run.says(name);
}

#[test]
fn what_stops_a_commit_is_found_before_any_job() {
    let empty = World::empty();
    empty.implement().ends("error").says("first commit");

    let world = World::python();
    world.git("switch -q --detach");
    world.implement().ends("error").says("--base");
    world.sh("git switch -q main; git config commit.gpgsign true; git config gpg.program false");
    world.implement().ends("error").says("signing key");
    world.sh("git config commit.gpgsign false; git config user.useConfigOnly true; git config --global --unset user.email");
    world.implement().ends("error").says("user.email");
    assert_eq!(world.calls().len(), 0);
}

#[test]
fn commits_are_signed_and_a_key_that_locks_loses_no_work() {
    let world = World::python();
    let signer = r#"cat > /dev/null; [ ! -e "$TMPDIR/locked" ] || exit 2
        printf '\n[GNUPG:] SIG_CREATED \n' >&2
        printf '%s\n' '-----BEGIN PGP SIGNATURE-----' made-up '-----END PGP SIGNATURE-----'"#;
    world.program("signer", signer).git("config commit.gpgsign true");
    world.git(&format!("config gpg.program {}", world.path("signer").display()));
    world.agent("implement", fixes_and(&[r#"touch "$TMPDIR/locked""#]));
    world.implement().ends("error").says("sign");
    world.sh("rm ../tmp/locked");
    world.json(&["resume"]).ends("ready");
    assert!(world.git(&format!("cat-file commit {BRANCH}")).contains("gpgsig"));
    assert_eq!(world.count("implement"), 1);
}

#[test]
fn a_base_that_moves_during_the_run_is_no_part_of_the_diff() {
    let world = World::python();
    let base = world.git("rev-parse HEAD");
    world.agent("implement", edits(&[script::FIX_SOURCE, script::ADD_TEST, HOLD]));
    let run = world.implement_until_held();
    world.write("theirs.txt", "text").publish("a colleague's work");
    world.release();
    assert_eq!(Ran::of(run).ends("ready").text("/base/commit"), base);
    assert!(!world.prompt("evaluate.1").contains("theirs.txt"));
}
