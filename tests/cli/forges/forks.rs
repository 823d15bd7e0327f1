//! Where a fork's pull request goes, and what its work is compared with.

use devgate_testkit::forge::{Fake, Gitea, TestForge};
use serde_json::json;

use crate::world::hosted::{Hosted, holds, lacks, requests};
use crate::world::{BRANCH, TASK, World};

/// A clone of a fork, and the commit by which its parent is ahead.
fn forked(forge: &dyn TestForge) -> (Hosted<'_>, String) {
    let parent = Hosted::on(forge);
    parent.add_issue();
    forge.fork();
    let fork = parent.elsewhere();
    fork.put("parent-url", parent.git("remote get-url origin"));
    (fork, parent.write("NOTES", "Only the parent has this.\n").publish("ahead"))
}

#[test]
fn the_question_comes_before_any_job_and_is_remembered() {
    let github = Fake::github();
    let (fork, ahead) = forked(&github);
    let run = fork.json(&["implement", "1"]);
    assert_eq!(run.json["pending"][0]["choices"], json!(["parent", "fork", "stop"]));
    holds(run.text("/pending/0/text"), &["acme/shop", "dev/shop"]);
    assert_eq!((fork.calls().len(), requests(&github, "POST", "/")), (0, 0));
    fork.answer_to(run, "target", &["fork"]).ends("error").says("cannot fetch the issue");

    let run = fork.answer_to(fork.implement(), "target", &["parent"]).ends("ready");
    lacks(&fork.pull().body, &["`target`"]);
    assert_eq!(run.text("/base/commit"), ahead);
    holds(run.text("/pr/url"), &["acme/shop"]);
    fork.json(&["implement", "1"]).ends("ready");
}

#[test]
fn one_answer_serves_a_whole_batch() {
    let github = Fake::github();
    let (fork, _) = forked(&github);
    let batch = ["batch", "task one", "task two", "--jobs", "1"];
    let run = fork.json(&batch).exits(3);
    fork.json(&["answer", run.text("/0/pending/0/id"), "parent"]).ends("ready");
    fork.json(&batch).exits(0);
    assert_eq!(github.pulls().len(), 2);
}

#[test]
fn what_the_clone_says_settles_the_target() {
    let github = Fake::github();
    let (fork, ahead) = forked(&github);
    let own = fork.git("rev-parse main");
    let upstream = r#"git remote add upstream "$(cat ../parent-url)""#;
    for (commands, base) in [
        (upstream.to_owned(), Some(&ahead)),
        (format!("{upstream}; git config remote.origin.gh-resolved base"), Some(&own)),
        (format!("{upstream}; git config remote.upstream.gh-resolved base"), Some(&ahead)),
        ("git config remote.origin.gh-resolved Acme/shop".to_owned(), Some(&ahead)),
        ("git remote add upstream git@forge.invalid:third/shop.git".to_owned(), None),
    ] {
        fork.sh(&format!("cp .git/config ../config; {commands}"));
        let run = fork.json(&["implement", TASK, "--agent", "host"]).ends("waiting");
        let asks = run.json["pending"][0]["topic"] == "target";
        assert_eq!((!asks).then(|| run.text("/base/commit")), base.map(|it| &**it), "{commands}");
        fork.sh("mv ../config .git/config");
    }
    fork.json(&["batch", "--label", "bug"]).exits(2).says("gh repo set-default");
    fork.git("config remote.origin.gh-resolved third/shop");
    fork.implement().ends("error").says("third/shop");
}

#[test]
#[ignore = "needs gitea"]
fn a_team_whose_product_is_a_fork_keeps_its_pull_requests() {
    let gitea = Gitea::start();
    let asked = Hosted::on(&gitea);
    gitea.fork();
    let own = asked.write("NOTES", "Only the fork has this.\n").publish("ahead");
    let told = asked.elsewhere();
    told.git(&format!("remote add upstream {}", gitea.remote_url().replace("/dev/", "/writer/")));
    told.git("config remote.origin.gh-resolved base");
    for run in [asked.answer_to(asked.implement(), "target", &["fork"]), told.implement()] {
        let run = run.ends("ready");
        holds(run.text("/pr/url"), &["/dev/shop/"]);
        assert_eq!(run.text("/base/commit"), own);
    }
    assert_eq!(gitea.pulls(), [], "the parent has none");
    asked.json(&["follow", "--once"]).ends("ready");
}

#[test]
fn the_base_comes_from_the_remote_that_it_follows() {
    let world = World::python();
    world.sh("git clone -q --bare . ../upstream.git; git remote add upstream ../upstream.git");
    let ahead = world.write("NOTES", "The fork lacks this.\n").commit("ahead");
    world.git("push -qu upstream main");
    world.fix_by_hand();
    world.git("push -qu origin work");
    for base in [&[][..], &["--base", "main"], &["--base", "upstream/main"]] {
        let run = world.json(&[&["check", "--static"], base].concat()).ends("pass");
        assert_eq!(run.text("/base/commit"), ahead);
    }
    assert_eq!(world.json(&["revalidate"]).ends("ready").text("/base/commit"), ahead);
    assert_eq!(world.git("-C ../upstream.git branch --format='%(refname:short)'"), "main");
}

#[test]
fn a_local_name_for_the_base_and_a_push_remote_are_honoured() {
    let world = World::python();
    world.sh("git push -q origin main:develop; git switch -qc team-develop --track origin/develop
        git init -q --bare ../mine.git; git remote add mine ../mine.git
        git config branch.team-develop.pushRemote mine");
    assert_eq!(world.implement().ends("ready").text("/base/branch"), "develop");
    assert_eq!(world.remote_branches(), ["develop", "main"]);
    holds(&world.git("ls-remote mine"), &[BRANCH]);
}

#[test]
fn what_would_be_pushed_to_the_wrong_repository_stops_before_any_job() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    world.fix_by_hand();
    for (key, value, said) in [
        ("branch.work.merge", "refs/pull/7/head", "check --pr"),
        ("branch.work.remote", "https://forge.invalid/stranger/shop.git", "check --pr"),
        ("remote.origin.pushurl", "https://forge.invalid/me/shop.git", "another repository"),
    ] {
        world.git(&format!("config {key} {value}"));
        world.json(&["revalidate"]).ends("error").says(said);
        world.git(&format!("config --unset {key}"));
    }
    assert_eq!(world.calls(), [""; 0]);
}
