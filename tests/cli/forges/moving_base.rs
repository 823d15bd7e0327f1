//! A base that moves, is rewritten or is renamed while a run is at work.

use devgate_testkit::forge::{Fake, Person, TestForge};

use crate::world::hosted::{Hosted, holds};
use crate::world::script::{FIX_SOURCE, edits};
use crate::world::{BRANCH, Ran, SOURCE, World};

const KEEPS_COMMAS: &str = "import unittest\nfrom slug import slugify\n\n\nclass Commas(unittest.TestCase):\n    def test_kept(self):\n        self.assertEqual(slugify('1,5'), '1,5')\n";

/// A run that has passed no gate yet, because its first review broke down.
fn stopped(world: &World, arguments: &[&str]) -> Ran {
    world.agent("evaluate", "exit 9");
    let run = world.json(arguments).ends("error");
    world.agent("evaluate", r#"echo '{"status": "aligned", "findings": []}'"#);
    run
}

fn stopped_implement(world: &World) -> Ran {
    stopped(world, &["implement", crate::world::TASK])
}

/// Runs the commands in a colleague's clone, commits what they did, and forces `main` there.
fn colleague_forces(world: &World, commands: &str) -> String {
    world.sh(&format!(
        "rm -rf ../other; git clone -q \"$(git remote get-url origin)\" ../other; cd ../other
        {commands}
        git add -A; git commit -q --allow-empty -m Later; git push -qf origin HEAD:main
        git rev-parse HEAD"
    ))
}

#[test]
fn a_purged_commit_never_returns() {
    let world = World::python();
    let leak = world.write("deploy.key", "not for anyone\n").publish("oops");
    stopped_implement(&world);
    let tip = colleague_forces(&world, "git reset -q --hard HEAD~1; echo more > NOTES");
    let run = world.json(&["resume"]).ends("ready");
    assert_eq!(world.git(&format!("-C ../remote.git branch --contains {leak}")), "");
    assert_eq!(world.git(&format!("ls-tree --name-only {BRANCH}")), "NOTES\nslug.py\ntest_slug.py");
    assert_eq!([run.text("/base/commit"), &world.git(&format!("rev-parse {BRANCH}^"))], [&tip; 2]);
    assert_eq!(run.gate("validate")["commit"], run.json["head"]);
    assert_eq!(world.count("implement"), 1);

    let next = world.implement().ends("ready").says("was rewritten");
    assert_eq!(next.text("/base/commit"), tip, "though the local main still has that commit");
}

#[test]
fn a_change_that_cannot_follow_a_rewrite_is_kept_and_not_pushed() {
    let world = World::python();
    world.write("slug.py", SOURCE.replace("lower()", "lower().strip()")).publish("oops");
    stopped_implement(&world);
    colleague_forces(&world, "git reset -q --hard HEAD~1");
    world.json(&["resume"]).ends("blocked").says("conflicts with the new base in slug.py");
    assert_eq!(world.remote_branches(), ["main"]);
    holds(&world.on_branch("slug.py"), &["findall"]);
}

#[test]
fn a_persons_commits_on_a_purged_one_are_neither_rewritten_nor_pushed() {
    let world = World::python();
    world.write("deploy.key", "not for anyone\n").publish("oops");
    let own = world.fix_by_hand();
    stopped(&world, &["revalidate"]);
    colleague_forces(&world, "git reset -q --hard HEAD~1");
    let run = world.json(&["resume"]).ends("blocked").says("never rewrites your commits");
    assert_eq!((world.git("rev-parse work"), world.remote_branches()), (own, vec!["main".into()]));

    let paid = world.calls();
    world.git("fetch -q");
    world.json(&["revalidate"]).ends("error").says("git rebase --onto");
    assert_eq!(world.calls(), paid);
    world.sh(run.text("/message").split('`').nth(1).unwrap());
    world.json(&["revalidate"]).ends("ready");
    assert_eq!(world.git("-C ../remote.git log --all --format=%h -- deploy.key"), "");
}

#[test]
fn a_pushed_branch_gets_no_more_once_its_base_is_purged() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    world.setting("deploy.key", "not for anyone\n");
    github.add_comment(world.ready_pr(), Person::Writer, "Say what is kept.");
    let head = world.pull().head;
    colleague_forces(&world, "git reset -q --hard HEAD~1");
    world.agent("review-fix", edits(&["echo '# Words only.' >> slug.py"]));
    world.json(&["follow", "--once"]).ends("blocked").says("never forces a push");
    assert_eq!((world.pull().head, world.pull().draft), (head, true));
}

#[test]
fn a_base_that_moves_harmlessly_is_not_merged() {
    let world = World::python();
    let first = stopped_implement(&world);
    colleague_forces(&world, "echo more > NOTES");
    let run = world.json(&["resume"]).ends("ready");
    assert_eq!([&run.json["head"], &run.json["base"]], [&first.json["head"], &first.json["base"]]);
}

#[test]
fn a_new_test_on_the_base_that_the_change_breaks_is_gated() {
    let world = World::python();
    stopped_implement(&world);
    world.put("commas.py", KEEPS_COMMAS);
    let tip = colleague_forces(&world, "cp ../commas.py test_commas.py");
    let run = world.json(&["resume"]).ends("failed").says("test_kept");
    assert_eq!((run.text("/base/commit"), world.remote_branches()), (&*tip, vec!["main".into()]));

    world.agent(
        "validation-fix",
        edits(&[r#"sed 's/\\w+/\\w+(?:,\\d+)?/' slug.py > new; mv new slug.py"#]),
    );
    let run = world.json(&["resume", "--retry"]).ends("ready");
    assert_eq!(
        run.json["tests"].as_array().unwrap().len(),
        1,
        "the base's test is not the change's"
    );
}

#[test]
fn a_base_that_moves_into_conflict_is_merged_by_a_job() {
    let world = World::python();
    stopped_implement(&world);
    let tip = colleague_forces(&world, "sed s/lower/casefold/ slug.py > new; mv new slug.py");
    world.agent("conflict-fix", edits(&[FIX_SOURCE]));
    world.json(&["resume"]).ends("ready");
    world.git(&format!("-C ../remote.git merge-base --is-ancestor {tip} {BRANCH}"));
}

#[test]
fn a_renamed_base_is_followed_before_a_run_and_during_one() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    stopped_implement(&world);
    world.git(&format!("-C {} branch -m main trunk", github.remote_url()));
    world.json(&["resume"]).ends("ready").says("so the base is trunk");
    assert_eq!(world.pull().base_branch, "trunk");
    assert_eq!(world.implement().ends("ready").text("/base/branch"), "trunk");
    world.fix_by_hand();
    assert_eq!(world.json(&["check", "--static"]).ends("pass").text("/base/branch"), "trunk");
}
