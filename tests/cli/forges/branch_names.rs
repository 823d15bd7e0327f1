//! `--branch`, and hooks that care about a branch's name.

use crate::world::{TASK, World};

fn demands_dev(world: &World, complaint: &str) {
    let hook =
        format!("read -r _ _ ref _; case $ref in refs/heads/dev/*) ;; *) {complaint} exit 1; esac");
    world.program("repo/.git/hooks/pre-push", &hook);
}

#[test]
fn a_refused_name_costs_no_fix_and_no_work() {
    for (complaint, advice) in
        [("echo 'Push under dev/ only.';", "--branch dev/drop-punctuation"), ("", "--branch NAME")]
    {
        let world = World::python();
        demands_dev(&world, complaint);
        world.implement().ends("error").says(advice);
        let paid = world.calls();
        assert_eq!(world.count("validation-fix"), 0);
        world.json(&["resume", "--branch", "dev/slugs"]).ends("ready");
        assert_eq!(world.remote_branches(), ["dev/slugs", "main"]);
        assert_eq!(world.git("branch --format='%(refname:short)'"), "dev/slugs\nmain");
        assert_eq!(world.calls(), paid);
        world
            .json(&["resume", "--branch", "dev/other"])
            .ends("error")
            .says("on the remote already");
    }
}

#[test]
fn a_given_name_is_used_as_it_is_or_refused_before_any_job() {
    let world = World::python();
    world.git("push -q origin main:team/old");
    for (name, said) in
        [("main", "protected"), ("team/old", "already"), ("team", "beside"), ("a..b", "--branch")]
    {
        world.devgate(&["implement", TASK, "--branch", name]).exits(2).says(said);
    }
    world.devgate(&["batch", "task one", "task two", "--branch", "x"]).exits(2).says("one branch");
    assert_eq!(world.calls(), [""; 0]);

    let run = world.json(&["implement", TASK, "--branch", "dev/Été"]).ends("ready");
    assert_eq!(run.text("/branch"), "dev/Été");
    world.fix_by_hand();
    world.json(&["revalidate", "--branch", "dev/mine"]).ends("ready");
    assert_eq!(world.remote_branches(), ["dev/mine", "dev/Été", "main", "team/old"]);
}
