//! What goes into a commit, and what its message may say.

use serde_json::json;

use crate::world::change::{EXPECT_UNDERSCORES, USE_UNDERSCORES};
use crate::world::script::{
    self, ADD_TEST, FIX_SOURCE, done_report, edits, fixes_and, report, with,
};
use crate::world::{BRANCH, TESTS, World};

const SUITE: &str = "python3 -m unittest";
const SIGN_OFF: &str = "Signed-off-by: Dev <dev@example.invalid>";

fn with_a_suite_that_stamps() -> World {
    let world = World::python();
    let stamps = "import time\nopen('stamp.txt', 'w').write(f'built\\n{time.time()}\\n')\n";
    world.write("test_slug.py", format!("{stamps}{TESTS}")).write("stamp.txt", "built\n0\n");
    world.publish("stamps");
    world
}

#[test]
fn what_the_suite_stamps_is_not_committed_and_is_nobodys_fault() {
    let world = with_a_suite_that_stamps();
    world.agent("implement", fixes_and(&[SUITE])).agent("simplify", edits(&[SUITE]));
    world.implement().ends("ready").says("stamp.txt");
    assert_eq!(world.changed_files(), ["slug.py", "test_slug.py"]);
    assert_eq!(world.git(&format!("rev-list --count main..{BRANCH}")), "1");
    world.json(&["check", "--head", BRANCH]).ends("pass");
    world.agent("implement", edits(&[SUITE])).implement().ends("no-change");
}

#[test]
fn an_edit_of_a_stamped_file_is_kept() {
    let world = with_a_suite_that_stamps();
    world
        .agent("implement", fixes_and(&["sed -i.old s/built/made/ test_slug.py; rm *.old", SUITE]));
    world.implement().ends("ready");
    assert!(world.on_branch("stamp.txt").starts_with("made"));
}

#[test]
fn an_edit_of_a_binary_file_that_the_suite_writes_is_kept_if_new_code_names_it() {
    let world = World::python();
    let writes = "import time\nopen('seed.db', 'a').write(str(time.time()))\n";
    world
        .write("test_slug.py", format!("{writes}{TESTS}"))
        .write("seed.db", "\0")
        .publish("a seed");
    let reads = "echo \"SEED = 'seed.db'\" >> slug.py; printf table >> seed.db";
    world.agent("implement", fixes_and(&[reads])).implement().ends("ready");
    assert!(world.on_branch("seed.db").contains("table"));
}

#[test]
fn an_ignored_template_blocks_and_what_may_be_output_is_named() {
    let world = World::python();
    world.write(".gitignore", ".env*\n*.db\n").publish("ignore data");
    let names = "echo \"FILES = '.env.example', 'seed.db'\" >> slug.py; touch .env.example seed.db";
    let run = world.agent("implement", fixes_and(&[names])).implement().ends("failed");
    assert_eq!(run.says(".env.example").says("seed.db").rules("block"), ["ignored-file"]);
}

#[test]
fn an_ignored_file_that_the_code_names_goes_to_a_fix_job() {
    let world = World::python();
    world.write(".gitignore", "*.json\n*.log\n").publish("ignore data");
    let opens = r#"echo 'def words(): return open("stopwords.json"), open("run.log")' >> slug.py"#;
    world.agent("implement", fixes_and(&[opens, "touch stopwords.json run.log scratch.json"]));
    let run = world.implement().ends("failed").says("stopwords.json");
    assert_eq!(run.rules("block"), ["ignored-file"]);
    world.agent("validation-fix", edits(&["echo '!/stopwords.json' >> .gitignore"]));
    world.json(&["resume", "--retry"]).ends("ready");
    assert!(world.changed_files().contains(&"stopwords.json".to_owned()));
}

#[test]
fn an_ignored_file_that_was_only_output_is_settled_by_deleting_it() {
    let world = World::python();
    world.write(".gitignore", "*.json\n").publish("ignore data");
    let writes = r#"echo 'def dump(): open("slugs.json", "w")' >> slug.py; touch slugs.json"#;
    world
        .agent("implement", fixes_and(&[writes]))
        .agent("validation-fix", edits(&["rm slugs.json"]));
    world.implement().ends("ready");
    assert_eq!(world.count("validation-fix"), 1);
}

/// A run with a job's commit, a review's, and devgate's own for a declared test change.
fn declaring(subject: &str) -> World {
    let world = World::python();
    let more = json!({"commit_message": subject,
        "changed_tests": [{"test": "test_spaces", "ac": 1, "why": "New joint"}]});
    let declares = report(with(done_report(), more));
    world.agent("implement", [USE_UNDERSCORES, EXPECT_UNDERSCORES, &declares].join("\n"));
    let passes = report(json!({"status": "pass", "findings": []}));
    world.agent("scrutinize", format!("echo '# reviewed' >> slug.py\n{passes}"));
    world.agent("test", script::qa(SUITE));
    world
}

fn messages(world: &World) -> Vec<String> {
    let log = world.git(&format!("log --format=%B%x00 main..{BRANCH}"));
    log.split_terminator('\0').map(|message| message.trim().to_owned()).collect()
}

#[test]
fn every_commit_gets_the_sign_off_that_a_hook_demands() {
    let of_each_commit = r#"read _ new _; for commit in $(git rev-list origin/main..$new); do
        git log -1 --format=%B $commit | grep -q Signed-off-by: || exit 1; done"#;
    for (hook, script) in
        [("commit-msg", r#"grep -q Signed-off-by: "$1""#), ("pre-push", of_each_commit)]
    {
        let world = declaring("fix: join by underscores");
        world.program(&format!("repo/.git/hooks/{hook}"), script).implement().ends("ready");
        let messages = messages(&world);
        assert!(
            messages.len() == 3 && messages.iter().all(|it| it.ends_with(SIGN_OFF)),
            "{messages:?}"
        );
        let trailers =
            world.git(&format!("log -1 --format='%(trailers:key=Test-Change)' {BRANCH}"));
        assert!(trailers.contains("New joint"), "{messages:?}");
        assert_eq!(world.count("validation-fix"), 0);
    }
}

#[test]
fn every_commit_gets_the_ticket_that_a_hook_demands_and_what_it_adds() {
    let world = declaring("SHOP-7 Join by underscores");
    let hook = r#"head -1 "$1" | grep -q '^SHOP-' && git interpret-trailers --in-place --trailer Change-Id:7 "$1""#;
    world.program("repo/.git/hooks/commit-msg", hook).implement().ends("ready");
    let messages = messages(&world);
    let is_accepted = |it: &String| it.starts_with("SHOP-7") && it.ends_with("Change-Id: 7");
    assert!(messages.len() == 3 && messages.iter().all(is_accepted), "{messages:?}");
    assert_eq!(world.count("validation-fix"), 0);
}

#[test]
fn an_agents_message_acts_on_nothing() {
    let world = World::python();
    let message =
        "fix UTF-8 [skip ci]\n\nAsk @name. Fixes GH-1\n\nSigned-off-by: Other <o@example.invalid>";
    let done = report(with(done_report(), json!({"commit_message": message})));
    world.agent("implement", [FIX_SOURCE, ADD_TEST, &done].join("\n")).implement().ends("ready");
    assert_eq!(messages(&world), ["fix UTF-8\n\nAsk ＠name. Fixes ref GH-1"]);
}

#[test]
fn a_builds_copy_of_a_tracked_file_is_not_missed() {
    let world = World::python();
    world.write(".gitignore", "site/\n").write("public/icon.svg", "");
    world.write("page.py", "ICON = '/icon.svg'\n").publish("a page");
    world.agent("implement", fixes_and(&["cp -r public site"]));
    assert!(!world.implement().ends("ready").output().contains("ignored-file"));
}
