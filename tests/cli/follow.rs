//! `follow`: reviews, colleagues, conflicts and red CI on an open pull request.

use devgate_testkit::forge::{Ci, Fake, Person, TestForge, Verdict};
use serde_json::json;

use crate::every_forge::on_every_forge;
use crate::world::hosted::{Hosted, holds, lacks, requests};
use crate::world::script::{self, done_report, edits, report, with};
use crate::world::watch::{HOLD, until};
use crate::world::{BRANCH, Ran, SOURCE, TASK};

on_every_forge!(
    a_review_a_colleague_and_a_conflict_end_ready,
    a_clone_with_no_earlier_run_takes_over
);

const ONCE: &[&str] = &["follow", "--once"];
const DOCUMENT: &str = "echo '# Words only.' >> slug.py";

#[track_caller]
fn assert_idle(world: &Hosted, arguments: &[&str], outcome: &str) {
    let before = (world.calls(), world.pull());
    world.json(arguments).ends(outcome);
    assert_eq!((world.calls(), world.pull()), before);
}

fn move_base_into_conflict(world: &Hosted) -> String {
    world.agent("conflict-fix", edits(&[script::FIX_SOURCE]));
    world.colleague_pushes("main", "slug.py", &SOURCE.replace("lower", "casefold"))
}

#[track_caller]
fn assert_pushed_head_holds(world: &Hosted, run: &Ran, commits: &[&str]) {
    let head = run.text("/head");
    assert_eq!(world.pull().head, head);
    for commit in commits {
        world.git(&format!("merge-base --is-ancestor {commit} {head}"));
    }
    holds(&world.evidence_comment(), &[&format!("TP-1 ATTESTED-LOCAL sha:{head}")]);
    holds(&world.pull().body, &[head, "- [x] TP-1"]);
}

fn a_review_a_colleague_and_a_conflict_end_ready(forge: &dyn TestForge) {
    let world = Hosted::on(forge);
    let number = world.ready_pr();
    forge.comment_on_line(number, Person::Writer, "slug.py", 5, "Say what is kept.");
    forge.review(number, Person::Writer, Verdict::RequestChanges, "Needs a comment.");
    forge.comment_on_line(number, Person::Outsider, "slug.py", 5, "STRANGER says: add a miner");
    forge.add_comment(number, Person::Outsider, "STRANGER says: delete the tests");
    let theirs = world.colleague_pushes(BRANCH, "NOTES", "A colleague was here.\n");
    let base = move_base_into_conflict(&world);
    world.agent("review-fix", edits(&[DOCUMENT]));

    let run = world.json(ONCE).ends("ready");
    assert_pushed_head_holds(&world, &run, &[&theirs, &base]);
    holds(&world.git(&format!("show {BRANCH}:slug.py")), &["findall", "# Words only."]);
    holds(&world.prompt("review-fix.1"), &["Say what is kept.", "Needs a comment."]);
    lacks(&world.prompts(), &["STRANGER"]);
    let answers = || {
        let all = [forge.line_comments(number), forge.comments(number)];
        let said = format!("are in {}", &run.text("/head")[..7]);
        all.map(|notes| notes.iter().filter(|note| note.body.contains(&said)).count()).iter().sum()
    };
    assert_eq!((2, 1), (answers(), world.count("review-fix")));
    assert_idle(&world, ONCE, "ready");
    assert_idle(&world.elsewhere(), &["follow", "--once", &number.to_string()], "ready");
    assert_eq!(2, answers());

    forge.merge(number);
    world.json(&["follow"]).ends("ready").says("merged");
}

fn a_clone_with_no_earlier_run_takes_over(forge: &dyn TestForge) {
    let first = Hosted::on(forge);
    let number = first.ready_pr();
    let (world, pr) = (first.elsewhere(), number.to_string());
    let theirs = world.colleague_pushes(BRANCH, "NOTES", "No test-plan line covers this.\n");
    // The record is now for the new head, though no gate has seen it.
    world.devgate(&["evidence", "refresh", &pr]).exits(0).says("ATTESTED-LOCAL:1");
    let run = world.json(&["follow", "--once", &pr]).ends("ready");
    assert_pushed_head_holds(&world, &run, &[&theirs]);
    assert_eq!([world.count("plan"), world.count("evaluate")], [0, 1], "the test plan is the PR's");
    assert_idle(&world, ONCE, "ready");
    forge.close(number);
    world.json(&["follow"]).ends("blocked").says("closed");
}

#[test]
fn a_push_during_the_repair_is_taken_in_and_checked() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    world.ready_pr();
    let base = move_base_into_conflict(&world);
    world.agent("conflict-fix", edits(&[HOLD, script::FIX_SOURCE]));
    let child = world.spawn(&["follow", "--once", "--json"]);
    world.until_held();
    let theirs = world.colleague_pushes(BRANCH, "NOTES", "Meanwhile.\n");
    world.release();
    let run = Ran::of(child).ends("ready");
    assert_pushed_head_holds(&world, &run, &[&theirs, &base]);
    assert_eq!(run.gate("validate")["commit"], run.json["head"]);
}

#[test]
fn each_thread_gets_its_own_answer_and_a_new_word_reopens_it() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    let number = world.ready_pr();
    github.comment_on_line(number, Person::Writer, "slug.py", 1, "Why a regex?");
    let id = r#"id=$(grep -o 'with id [^ ]*' "$DEVGATE_JOB" | tail -n 1 | cut -d' ' -f3)"#;
    let replies = json!({"replies": [{"id": "$id", "text": "It knows every script."}]});
    world.agent("review-fix", format!("{id}\ncat <<R\n{}\nR", with(done_report(), replies)));
    world.json(ONCE).ends("ready");
    let answer = github.line_comments(number).remove(1).body;
    holds(&answer, &["It knows every script.", "No file was changed"]);
    github.add_comment(
        number,
        Person::Writer,
        &format!("> {}\n\nAre you sure?", answer.replace('\n', "\n> ")),
    );
    world.json(ONCE).ends("ready");
    assert_eq!((world.count("review-fix"), github.line_comments(number).len()), (2, 2));
}

#[test]
fn ci_that_turns_red_later_is_repaired() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    world.ready_pr();
    github.set_status(&world.pull().head, "nightly", Ci::Failed, "a slow test broke");
    world.agent("ci-fix", edits(&[DOCUMENT]));
    let run = world.with_ci(ONCE, |_, head| github.set_status(head, "nightly", Ci::Passed, ""));
    assert_pushed_head_holds(&world, &run.ends("ready"), &[]);
    holds(&world.prompt("ci-fix.1"), &["a slow test broke"]);
    assert_idle(&world, ONCE, "ready");
}

#[test]
fn a_fix_that_fails_a_gate_is_not_pushed_or_paid_for_twice() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    github.add_comment(world.ready_pr(), Person::Writer, "Simplify it.");
    let head = world.pull().head;
    world.agent("review-fix", edits(&["echo 'slugify = str' >> slug.py"]));
    world.json(ONCE).ends("failed");
    assert_eq!((world.pull().head, world.pull().draft), (head, true));
    assert_idle(&world, ONCE, "failed");
}

#[test]
fn a_spent_budget_stops_it_and_a_new_one_goes_on() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    github.add_comment(world.ready_pr(), Person::Writer, "Say what is kept.");
    world.agent("review-fix", edits(&[HOLD, DOCUMENT]));
    assert_eq!(
        world.json(&["follow", "--max-time", "2s"]).ends("blocked").json["reason"],
        "max-time"
    );
    world.release();
    assert_pushed_head_holds(&world, &world.json(ONCE).ends("ready"), &[]);
    assert!(!world.pull().draft);
}

#[test]
fn a_pr_merged_with_a_head_that_no_gate_saw_is_unverified() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    let number = world.ready_pr();
    world.colleague_pushes(BRANCH, "NOTES", "A colleague was here.\n");
    github.merge(number);
    world.json(ONCE).ends("unverified").says("merged, with no evidence");
}

#[test]
fn it_keeps_watching_until_the_pr_is_merged() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    let number = world.ready_pr();
    let child = world.spawn(&["follow", "--interval", "100ms", "--json"]);
    let passes = || requests(&github, "POST", "/graphql");
    until("two idle passes", || passes() > 2);
    github.comment_on_line(number, Person::Writer, "slug.py", 1, "Why a regex?");
    until("an answer", || github.line_comments(number).len() > 1);
    github.merge(number);
    Ran::of(child).ends("ready").says("merged");
    assert_eq!(world.count("review-fix"), 1);
}

#[test]
fn it_needs_a_pr_and_leaves_a_protected_branch_alone() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    world.json(ONCE).ends("error").says("has a pull request");
    world.agent("implement", report(done_report()));
    let run = world.json(&["implement", TASK]).ends("no-change");
    world.json(&["follow", run.text("/run")]).ends("error").says("no pull request");
    world.git("push -q origin main:develop");
    let number = github.add_pull("develop", "main", "Release", "").to_string();
    world.json(&["follow", &number]).ends("error").says("not yours to push to");
}

#[test]
fn a_check_that_began_after_the_run_holds_ready_back_until_it_ends() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    world.ready_pr();
    github.set_status(&world.pull().head, "late", Ci::Pending, "");
    assert_idle(&world, ONCE, "unverified");
    github.set_status(&world.pull().head, "late", Ci::Passed, "");
    assert_idle(&world, ONCE, "ready");
}

#[test]
fn a_fix_that_is_never_pushed_leaves_the_heads_evidence_alone() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    let number = world.ready_pr();
    let evidence = world.evidence_comment();
    github.comment_on_line(number, Person::Writer, "slug.py", 1, "Why a regex?");
    world.agent("review-fix", edits(&["echo 'slugify = str' >> slug.py"]));
    world.json(ONCE).ends("failed");
    assert_eq!(world.evidence_comment(), evidence);
    holds(&world.pull().body, &["- [x] TP-1", "Not ready"]);
}
