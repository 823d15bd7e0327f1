//! The gates for commits that the user made.

use devgate_testkit::forge::{Fake, TestForge};

use crate::world::change::{EXPECT_UNDERSCORES, SKIP_OLD_TEST, USE_UNDERSCORES};
use crate::world::hosted::Hosted;
use crate::world::script::{self, ADD_TEST, FIX_SOURCE, edits};
use crate::world::{BRANCH, TASK, World};

#[test]
fn a_work_branch_is_judged_by_its_messages_and_brought_forward() {
    let world = World::python();
    let own = world.fix_by_hand();
    world.agent("simplify.1", edits(&["echo '# Words only.' >> slug.py"]));
    let run = world.json(&["revalidate"]).ends("ready").says("brought forward");
    assert_eq!(world.count("implement"), 0);
    assert!(world.prompt("evaluate.1").contains("Keep only the words"));
    assert_eq!(
        world.git("rev-parse HEAD origin/work HEAD~"),
        format!("{0}\n{0}\n{own}", run.text("/head"))
    );
    assert_eq!(world.git("status --porcelain"), "");
    world.write("notes.txt", "notes").commit("Write some notes");
    world.json(&["revalidate"]).ends("ready");
    assert!(world.prompt("evaluate.2").contains("Write some notes"), "the request has grown");
}

#[test]
fn commits_on_a_protected_branch_go_out_on_a_work_branch() {
    let world = World::python();
    let base = world.git("rev-parse HEAD");
    world.sh(&[FIX_SOURCE, ADD_TEST].join("\n"));
    let own = world.commit("Keep only the words");
    let run = world.json(&["revalidate", TASK]).ends("ready");
    assert_eq!([run.text("/branch"), run.text("/head")], [BRANCH, &own]);
    assert_eq!(world.git("ls-remote origin main"), format!("{base}\trefs/heads/main"));
    assert_eq!(world.git("branch --show-current"), "main");
    assert!(world.prompt("evaluate.1").contains(TASK));
}

#[test]
fn the_earlier_runs_request_and_test_plan_go_on() {
    let world = World::python();
    world.implement().ends("ready");
    world.git(&format!("switch -q {BRANCH}"));
    let own = world.write("notes.txt", "notes").commit("notes");
    assert_eq!(world.json(&["revalidate"]).ends("ready").text("/head"), own);
    assert_eq!(world.count("plan"), 1);
    assert!(world.prompt("evaluate.2").contains(TASK));
    let evidence = world.read(".devflow/docs/evidence-fix-drop-punctuation.md");
    assert_eq!(evidence.matches("- TP-1 PASS").count(), 2, "{evidence}");
}

#[test]
fn the_base_sets_the_rules() {
    let world = World::python();
    world.write("devgate.toml", "[checks]\ntest = 'python3 -m unittest'\n").publish("settings");
    let neuter = r#"printf '[checks]\ntest = "true"\n' > devgate.toml"#;
    world.on_work_branch(&[USE_UNDERSCORES, neuter], "Use underscores");
    world.json(&["revalidate"]).ends("failed").says("test_spaces fails");
    assert_eq!(world.remote_branches(), ["main"]);
}

#[test]
fn unpushed_commits_of_a_named_base_are_judged_too() {
    let world = World::python();
    world.sh(SKIP_OLD_TEST);
    world.commit("Skip a test");
    world.fix_by_hand();
    let run = world.json(&["revalidate", "--base", "main"]).ends("waiting");
    assert_eq!(run.text("/pending/0/topic"), "guard");
}

#[test]
fn uncommitted_changes_and_an_empty_branch_get_a_message() {
    let world = World::python();
    world.git("switch -qc work");
    world.json(&["revalidate", TASK]).ends("no-change");
    world.sh(FIX_SOURCE);
    world.json(&["revalidate"]).ends("error").says("commit them first");
    assert_eq!(world.git("status --porcelain"), " M slug.py");
    world.sh(ADD_TEST);
    let own = world.commit("Keep only the words");
    let run = world.write("slug.py", "mine").json(&["revalidate"]).ends("ready");
    assert_eq!(run.says("uncommitted changes are not part").text("/head"), own);
    assert_eq!(world.read("slug.py"), "mine");
}

#[test]
fn a_checkout_that_was_edited_meanwhile_is_left_alone() {
    let world = World::python();
    let own = world.fix_by_hand();
    world
        .agent("simplify.1", edits(&["echo '# Words only.' >> slug.py"]))
        .agent("evaluate", "exit 1");
    world.json(&["revalidate"]).ends("error");
    world.write("slug.py", "mine").agent("evaluate", &script::defaults()[4].1);
    world.json(&["resume"]).ends("ready").says("git merge");
    assert_eq!((world.git("rev-parse HEAD"), world.read("slug.py")), (own, "mine".to_owned()));
}

#[test]
fn a_trailer_covers_the_users_change_and_not_what_a_job_adds_to_it() {
    let world = World::python();
    let message = "Use underscores\n\nTest-Change: test_slug.py: slugs use underscores";
    world.on_work_branch(&[USE_UNDERSCORES, EXPECT_UNDERSCORES], message);
    world.agent("test", script::qa("python3 -m unittest"));
    world.agent("simplify", edits(&["echo '# Slugs.' >> test_slug.py"]));
    world.json(&["revalidate"]).ends("ready").says("declared by a commit trailer");
    let gut = "sed 's/self.assertEqual.*/slugify(\"\")/' test_slug.py > new; mv new test_slug.py";
    world.agent("simplify", edits(&[gut]));
    assert_eq!(world.json(&["revalidate"]).ends("failed").text("/reason"), "guard");
}

#[test]
fn commits_on_a_protected_branch_keep_to_one_pull_request_until_it_is_closed() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    world.sh(&[FIX_SOURCE, ADD_TEST].join("\n"));
    world.commit("Keep only the words");
    world.json(&["revalidate"]).ends("ready");
    world.json(&["revalidate"]).ends("ready");
    let more = world.write("notes.txt", "notes").commit("Write some notes");
    world.json(&["revalidate"]).ends("ready");
    assert_eq!(world.pull().head, more);
    github.close(world.pull().number);
    world.json(&["revalidate"]).ends("ready");
    assert_eq!(github.pulls().len(), 2);
}

#[test]
fn the_pull_requests_test_plan_outlives_clean() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    world.ready_pr();
    world.devgate(&["clean"]).exits(0).says("1 ended run");
    world.git(&format!("switch -q {BRANCH}"));
    world.json(&["revalidate"]).ends("ready");
    assert_eq!(world.count("plan"), 1);
    assert!(world.prompt("test.2").contains("A comma leaves no trace"));
}

#[test]
fn a_commit_that_an_earlier_run_could_not_push_is_not_taken_for_the_users() {
    let world = World::python();
    world.sh(&[FIX_SOURCE, ADD_TEST].join("\n"));
    let own = world.commit("Keep only the words");
    world.program("repo/.git/hooks/pre-commit", "test ! -e refused.txt");
    world.agent("simplify.1", edits(&["touch refused.txt"]));
    world.json(&["revalidate"]).ends("failed");
    assert_eq!(world.json(&["revalidate"]).ends("ready").text("/head"), own);
}
