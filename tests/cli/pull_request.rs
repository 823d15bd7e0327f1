//! What the pull request holds and targets, and `check --pr` on it.

use devgate_testkit::forge::{Fake, Person, TestForge};
use serde_json::json;

use crate::every_forge::on_every_forge;
use crate::world::hosted::{Hosted, holds, lacks, requests};
use crate::world::script::{self, done_report, edits, fixes_and, report, with};
use crate::world::{BRANCH, Ran, SOURCE, TASK};

on_every_forge!(settings_and_the_template_shape_the_pr, check_pr_finds_forged_evidence);

fn settings_and_the_template_shape_the_pr(forge: &dyn TestForge) {
    let world = Hosted::on(forge);
    // Gitea takes only labels that exist.
    forge.add_issue("Another", "", &["agent"]);
    world.write(
        ".github/PULL_REQUEST_TEMPLATE.md",
        "## Description\r\n\r\n## Checklist\r\n- [ ] Docs\r\n",
    );
    world.setting(
        "devgate.toml",
        "[pr]\ndraft = true\nlabels = [\"agent\"]\nreviewers = [\"@writer\"]\n",
    );
    assert_eq!(world.implement().ends("ready").json["pr"]["draft"], true);
    let pull = world.pull();
    assert_eq!(
        (pull.draft, pull.labels, pull.reviewers),
        (true, vec!["agent".into()], vec!["writer".into()])
    );
    holds(
        &pull.body,
        &["## Description\n\n<!-- devgate:request -->\nThe request:", "## Checklist\n- [ ] Docs"],
    );
    lacks(&pull.body, &["Not ready"]);
}

fn disagreements(run: &Ran) -> String {
    let findings = run.json["findings"].as_array().unwrap().iter();
    let said = findings.filter(|finding| finding["rule"] == "evidence-disagrees");
    said.map(|finding| finding["message"].to_string()).collect()
}

fn check_pr_finds_forged_evidence(forge: &dyn TestForge) {
    let world = Hosted::on(forge);
    let number = world.ready_pr();
    let (reviewer, honest) = (world.elsewhere(), world.pull());
    let check = || reviewer.json(&["check", "--pr", &number.to_string()]);
    let run = check().ends("pass");
    assert_eq!([run.text("/tests/0/proof"), &disagreements(&run)], ["proven", ""]);

    let broken = world.colleague_pushes(BRANCH, "slug.py", &format!("{SOURCE}# Undone.\n"));
    holds(&disagreements(&check().ends("failed")), &["not for the head"]);
    let forged = honest.body.replace(&honest.head, &broken);
    forge.edit_body(number, &forged);
    forge.add_comment(
        number,
        Person::Outsider,
        &world.evidence_comment().replace(&honest.head, &broken),
    );
    let lies = [
        "validate gate is published as passed",
        "test is published as exit 0",
        "TP-1 is ticked, and is STALE",
    ];
    holds(&disagreements(&check().ends("failed")), &lies);
    forge.edit_body(number, &forged.replace(r#"["test","exit 0"]"#, ""));
    holds(&disagreements(&check().ends("failed")), &["test is not in the published evidence"]);
    assert_eq!(reviewer.calls(), [""; 0]);
}

#[test]
fn only_the_forge_says_which_pr_exists() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    let boast = report(with(done_report(), json!({"summary": "PR 1241 is merged."})));
    let work = [script::FIX_SOURCE, script::ADD_TEST, "echo new > NOTES", &boast].join("\n");
    world.agent("implement.1", &boast).agent("implement.2", work);
    assert!(world.implement().ends("no-change").json["pr"].is_null());
    assert_eq!((github.pulls().len(), world.remote_branches().len()), (0, 1));
    assert_eq!(world.implement().ends("ready").json["pr"]["number"], world.pull().number);
    let changed = world.git(&format!("diff --name-only main {}", world.pull().head));
    assert_eq!(changed, "NOTES\nslug.py\ntest_slug.py");
}

#[test]
fn unpushed_commits_are_asked_about_and_the_pr_targets_the_current_branch() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    world.sh("git switch -qc develop; git push -q origin develop");
    let remote_tip = world.colleague_pushes("develop", "THEIRS", "x");
    world.write("MINE", "x").commit("An unrelated experiment");
    let run = world.implement().ends("waiting").says("An unrelated experiment");
    assert_eq!(world.calls(), [""; 0]);
    world
        .devgate(&["answer", run.text("/pending/0/id"), "exclude"])
        .exits(0)
        .says(&remote_tip[..7]);
    let pull = world.pull();
    assert_eq!(pull.base_branch, "develop");
    assert_eq!(world.git(&format!("rev-parse {}^", pull.head)), remote_tip);
}

#[test]
fn publish_failed_opens_a_draft_that_a_retry_lifts() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    world.agent("implement", edits(&[script::ADD_TEST]));
    world.json(&["implement", TASK, "--publish-failed"]).ends("failed");
    let opened = github.requests().into_iter().find(|sent| sent.method == "POST").unwrap();
    assert_eq!(opened.request["draft"], true, "it never looked ready");
    holds(&world.pull().body, &["Not ready: devgate ended `failed`.** The validate gate failed"]);
    lacks(&world.pull().body, &["- [x]", "Traceback"]);
    world.agent("validation-fix", fixes_and(&[]));
    world.json(&["resume", "--retry"]).ends("ready");
    assert!(!world.pull().draft);
    holds(&world.pull().body, &["validate **pass**", "- [x] TP-1"]);
    lacks(&world.pull().body, &["Not ready"]);
}

#[test]
fn the_publication_setting_decides_what_is_posted() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    for (setting, comments, has_table) in [("off", 0, false), ("auto", 1, false), ("full", 1, true)]
    {
        world.write(".devflow/config.json", json!({"reviewPublication": setting}).to_string());
        let posted = github.comments(world.ready_pr());
        assert_eq!(posted.len(), comments, "{setting}");
        assert_eq!(
            posted.iter().any(|note| note.body.contains("| TP | AC |")),
            has_table,
            "{setting}"
        );
        let body = github.pulls().pop().unwrap().body;
        holds(&body, &["- [x] TP-1"]);
        assert_eq!(body.contains("devgate:evidence"), setting != "off");
    }
}

#[test]
fn a_pr_that_a_person_opened_is_updated_and_keeps_their_words() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    let issue = world.add_issue();
    world.sh(&["git switch -qc mine", script::FIX_SOURCE, script::ADD_TEST].join("\n"));
    world.publish("fix: drop punctuation");
    github.add_pull("mine", "main", "My title", "My words, @writer.");
    world.json(&["revalidate", &issue]).ends("ready");
    let pull = world.pull();
    assert!(pull.title == "My title" && pull.body.starts_with("My words, @writer.\n"), "{pull:?}");
    holds(&pull.body, &["validate **pass**", "\nCloses #1\n", "- [x] TP-1"]);
    assert_eq!(requests(&github, "POST", "/pulls"), 0);
}

#[test]
fn publish_failed_also_shows_what_a_job_gave_up_on() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    let blocked =
        serde_json::json!({"status": "blocked", "findings": [{"message": "It is unsafe."}]});
    world.agent("scrutinize", script::report(blocked));
    world.json(&["implement", TASK, "--publish-failed"]).ends("blocked");
    assert!(world.pull().draft);
    holds(&world.pull().body, &["Not ready", "It is unsafe."]);
}

#[test]
fn a_waived_gate_shows_once_even_when_publication_is_off() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    world.write(".devflow/config.json", r#"{"reviewPublication": "off"}"#);
    world.agent("implement", edits(&[script::FIX_SOURCE]));
    world.agent("test", script::qa("python3 -m unittest"));
    world.answer_to(world.implement(), "proof", &["accept", "hard to test"]).ends("ready");
    assert_eq!(world.pull().body.matches("`proof` question: hard to test").count(), 1);
}
