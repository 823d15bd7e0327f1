//! From an issue to green CI, and every way in which CI can be misread.

use std::time::Duration;

use devgate_testkit::forge::{Ci, Fake, Person, TestForge};
use serde_json::json;

use crate::every_forge::on_every_forge;
use crate::world::TASK;
use crate::world::hosted::{Hosted, ISSUE_BRANCH, holds, lacks, requests};
use crate::world::script::{QA_COMMAND, edits, plan_report, report, with};
use crate::world::watch::until;

on_every_forge!(an_issue_becomes_a_green_pr_after_a_late_failure);

const CI_FIX: &str = "echo '# Mended.' >> slug.py";

fn an_issue_becomes_a_green_pr_after_a_late_failure(forge: &dyn TestForge) {
    let world = Hosted::on(forge);
    let issue = world.base_passes(&["lint", "test"]).add_issue();
    forge.add_issue_comment(&issue, Person::Writer, "Semicolons too.");
    let line =
        |method| json!({"ac": 1, "scenario": "No comma", "method": method, "files": ["slug.py"]});
    let result = |tp| json!({"tp": tp, "outcome": "pass", "command": QA_COMMAND, "observed": ""});
    world
        .agent(
            "plan",
            report(with(plan_report(), json!({"test_plan": [line("local"), line("ci")]}))),
        )
        .agent("test", report(json!({"results": [result("TP-1"), result("TP-2")]})))
        .agent("ci-fix", edits(&[CI_FIX]));
    let run = world.with_ci(&["implement", &issue], |push, head| {
        forge.set_status(head, "lint", Ci::Passed, "");
        if push == 1 {
            lacks(&world.pull().body, &["- [x]"]);
            // A chance to take the quick check for the whole of CI.
            std::thread::sleep(Duration::from_millis(700));
        }
        let state = if push == 1 { Ci::Failed } else { Ci::Passed };
        forge.set_status(head, "test", state, "segfault in shard seven");
    });
    let (run, pull) = (run.ends("ready"), world.pull());
    let head = run.text("/head");
    assert_eq!([&run.gate("ci")["status"], &run.gate("ci")["fixes"]], [&json!("pass"), &json!(1)]);
    assert_eq!(
        [&pull.head, &pull.head_branch, &pull.title],
        [head, ISSUE_BRANCH, "fix: drop punctuation"]
    );
    assert_eq!((pull.draft, world.count("evaluate")), (false, 2), "the fix passed the local gates");
    holds(&world.prompt("plan.1"), &["<untrusted-issue-body>", "Semicolons too."]);
    holds(&world.prompt("ci-fix.1"), &["segfault in shard seven"]);
    holds(
        &pull.body,
        &["\nCloses #1\n", "- [x] TP-1", "- [x] TP-2", head, "ci **pass**", "(proven)"],
    );
    lacks(&pull.body, &["segfault"]);
    holds(
        &world.evidence_comment(),
        &[&format!("TP-1 ATTESTED-LOCAL sha:{head}"), "TP-2 VERIFIED-CI"],
    );
    holds(
        &run.stdout,
        &["Evidence policy: standard", "Test plan: 2/2 verified", "**Comment**: POSTED"],
    );

    let edited = format!("Mind the cache.\n\n{}\nThanks, all.", pull.body).replace('\n', "\r\n");
    forge.edit_body(pull.number, &edited);
    world
        .devgate(&["evidence", "refresh"])
        .exits(0)
        .says("**Body**: UNCHANGED · **Comment**: SKIPPED");

    let later = world.colleague_pushes(ISSUE_BRANCH, "slug.py", "def slugify(text): ...\n");
    let refresh = ["evidence", "refresh", &pull.number.to_string()];
    world.elsewhere().devgate(&refresh).exits(0).says("stale:TP-1,TP-2");
    assert_eq!(world.pull().body, edited.replace("- [x]", "- [ ]"));
    holds(&world.evidence_comment(), &[&format!("head:{later}"), "TP-1 STALE", "TP-2 STALE"]);
}

fn after_polls(github: &Fake, head: &str, count: usize) {
    let polls = || requests(github, "GET", &format!("/commits/{head}/status"));
    let wanted = polls() + count;
    until("polls", || polls() >= wanted);
}

#[test]
fn an_empty_list_means_wait_and_red_ci_leaves_a_draft_until_it_is_green() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    let run = world.base_passes(&["test"]).with_ci(&["implement", TASK], |_, head| {
        after_polls(&github, head, 3);
        github.set_status(head, "test", Ci::Failed, "raw log line");
    });
    assert_eq!(run.ends("failed").gate("ci")["fixes"], 2);
    let pull = world.pull();
    assert!(pull.draft);
    holds(&pull.body, &["Not ready: devgate ended `failed`", "the CI check test fails"]);
    lacks(&pull.body, &["raw log line"]);

    github.set_status(&pull.head, "test", Ci::Passed, "");
    world.json(&["resume"]).ends("ready");
    assert!(!world.pull().draft);
    lacks(&world.pull().body, &["Not ready", "devgate:draft"]);
    world.evidence_comment();
}

#[test]
fn checks_that_never_appear_are_not_a_pass() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    world.write(".github/workflows/ci.yml", "on: pull_request\n");
    world.setting("devgate.toml", "[ci]\ntimeout = \"1s\"\n");
    world.implement().ends("unverified").says("CI did not run");
    assert!(world.pull().draft);
    holds(&world.pull().body, &["CI did not run", "ci **unknown**"]);
}

#[test]
fn only_the_latest_attempt_on_the_pushed_commit_counts() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    world.base_passes(&["lint", "test"]).agent("ci-fix", edits(&[CI_FIX]));
    let run = world.with_ci(&["implement", TASK], |push, head| {
        github.set_status(head, "lint", Ci::Pending, "");
        github.set_status(head, "test", Ci::Failed, "");
        if push == 1 {
            return github.set_status(head, "lint", Ci::Cancelled, "");
        }
        github.set_status(head, "test", Ci::Pending, "");
        after_polls(&github, head, 2);
        ["test", "lint"].iter().for_each(|name| github.set_status(head, name, Ci::Passed, ""));
    });
    run.ends("ready");
    assert_eq!(world.count("ci-fix"), 1);
}

#[test]
fn a_failure_that_the_base_has_too_is_said_to_be_so() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    github.set_status(&world.git("rev-parse main"), "audit", Ci::Failed, "");
    let red = |_, head: &str| github.set_status(head, "audit", Ci::Failed, "");
    world.with_ci(&["implement", TASK], red).ends("unverified");
    holds(&world.pull().body, &["audit fails, as it does on the base"]);
    assert_eq!(world.count("ci-fix"), 0);
}

#[test]
fn a_repository_without_ci_is_polled_once() {
    let github = Fake::github();
    let run = Hosted::on(&github).implement().ends("ready");
    assert_eq!(run.gate("ci")["status"], "skipped");
    assert_eq!(requests(&github, "GET", &format!("{}/check-runs", run.text("/head"))), 1);
}

#[test]
fn polls_that_find_nothing_new_are_conditional() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    let run = world.base_passes(&["test"]).with_ci(&["implement", TASK], |_, head| {
        github.set_status(head, "test", Ci::Pending, "");
        after_polls(&github, head, 3);
        let before = github.requests().len();
        after_polls(&github, head, 2);
        let idle = github.requests().split_off(before);
        assert!(idle.iter().all(|sent| sent.status == 304), "{idle:#?}");
        github.set_status(head, "test", Ci::Passed, "");
    });
    run.ends("ready");
}

#[test]
fn a_fork_targets_its_parent_and_does_not_wait_for_approval() {
    for forge in [Fake::github(), Fake::gitlab()] {
        let parent = Hosted::on(&forge);
        let issue = parent.add_issue();
        forge.fork();
        let fork = parent.elsewhere();
        fork.git(&format!("remote add upstream {}", parent.git("remote get-url origin")));
        let ahead =
            parent.write(".devflow/project.json", r#"{"evidence":"required"}"#).publish("policy");
        parent.base_passes(&["test"]);
        fork.devgate(&["config", "--line"]).exits(0).says("EVIDENCE_POLICY=required SOURCE=file");
        let held = |_, head: &str| forge.set_status(head, "test", Ci::AwaitingApproval, "");
        let run = fork.with_ci(&["implement", &issue], held).ends("unverified").says("approval");
        assert_eq!(run.text("/base/commit"), ahead);
        assert_eq!(fork.remote_branches(), [ISSUE_BRANCH, "main"]);
        assert_eq!(parent.remote_branches(), ["main"]);
        holds(&fork.pull().body, &["Closes #1", "- [x] TP-1"]);

        forge.set_status(run.text("/head"), "test", Ci::Passed, "");
        forge.add_comment(fork.pull().number, Person::Writer, "Why a regex?");
        fork.json(&["follow", "--once"]).ends("ready");
        assert_eq!((fork.count("review-fix"), fork.pull().draft), (1, false));
    }
}

#[test]
#[ignore = "needs gitea"]
fn a_fork_on_gitea_opens_follows_and_checks_a_pull_request_of_its_parent() {
    let gitea = devgate_testkit::forge::Gitea::start();
    let parent = Hosted::on(&gitea);
    let issue = parent.add_issue();
    parent.base_passes(&["test"]);
    gitea.fork();
    let fork = parent.elsewhere();
    fork.git(&format!("remote add upstream {}", gitea.remote_url().replace("/dev/", "/writer/")));
    let green = |_, head: &str| gitea.set_status(head, "test", Ci::Passed, "");
    fork.with_ci(&["implement", &issue], green).ends("ready");
    let pull = fork.pull();
    holds(&pull.body, &["Closes #1", "- [x] TP-1"]);
    gitea.comment_on_line(pull.number, Person::Writer, "slug.py", 1, "Why a regex?");
    fork.with_ci(&["follow", "--once"], green).ends("ready");
    assert_eq!((fork.count("review-fix"), gitea.line_comments(pull.number).len()), (1, 2));
    fork.elsewhere().json(&["check", "--pr", &pull.number.to_string()]).ends("pass");
}
