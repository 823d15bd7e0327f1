//! What the pull request tells a reviewer, and what stays when it is renewed.

use devgate_testkit::forge::{Fake, Person, TestForge};
use serde_json::json;

use super::amending::{MORE, prepare_amendment};
use crate::every_forge::on_every_forge;
use crate::world::hosted::{Hosted, holds, lacks, requests};
use crate::world::script::{self, done_report, edits, fixes_and, plan_report, report, with};
use crate::world::{BRANCH, TASK, World};

on_every_forge!(an_amendment_renews_the_pr_and_keeps_a_persons_edits);

#[track_caller]
pub fn in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("no `{part}` in its place in:\n{text}")).1
    });
}

#[test]
fn the_body_answers_a_reviewers_questions_in_order() {
    let world = World::python();
    let line = json!({"ac": 1, "scenario": "POST /items/<id> keeps 日本/語", "method": "local", "files": []});
    let plan = json!({"test_plan": [line], "assumptions": ["Digits stay"]});
    let risky = "mkdir migrations; printf '%s\\n' '-- Why' 'DROP TABLE slugs;' > migrations/2.sql";
    let stale = report(with(done_report(), json!({"summary": "I could not run the tests."})));
    let left = json!({"message": "Accents are untested.", "severity": "note", "fixed": false});
    world
        .agent("plan", report(with(plan_report(), plan)))
        .agent("implement", [script::ADD_TEST, risky, &stale].join("\n"))
        .agent("validation-fix", fixes_and(&[]))
        .agent("scrutinize", report(json!({"status": "pass", "findings": [left]})));
    let body = world.implement().ends("ready").pr();
    in_order(
        &body,
        &[
            "## Summary",
            TASK,
            "1. Punctuation is dropped",
            "Digits stay",
            "## Changes\n\nSlugs are made of words only.",
            "`migrations/2.sql` (new, +2 −0)",
            "## Breaking Changes",
            "## Reviewer Focus Areas",
            "`DROP TABLE slugs;` at `migrations/2.sql:2`",
            "not fixed",
            "Accents are untested.",
            "## Testing",
            "exit 0, 2 passed",
            "POST /items/&lt;id> keeps 日本/語",
            script::QA_COMMAND,
            "**Cost:** ",
            "<details>",
            "\n\n<!-- devflow:test-plan -->\n## Test Plan\n\
             - [x] TP-1 (AC-1) POST ／items／＜id＞ keeps 日本／語 — method:local\n\
             <!-- /devflow:test-plan -->\n\n</details>",
        ],
    );
    let words = body.split("<!-- devflow:test-plan").next().unwrap();
    lacks(words, &["could not run", "TP-1", "AC-1", "ATTESTED", "NO_PR", "／"]);
}

fn an_amendment_renews_the_pr_and_keeps_a_persons_edits(forge: &dyn TestForge) {
    let world = Hosted::on(forge);
    prepare_amendment(&world);
    let number = world.ready_pr();
    let theirs = ["Mine, first @writer.", "Words only, I would say.", "Mine, last."];
    let edited = world.pull().body.replace("Slugs are made of words only.", theirs[1]);
    let edited = format!("{}\n\n{edited}\n{}", theirs[0], theirs[2]).replace('\n', "\r\n");
    forge.edit_body(number, &edited);
    world.json(&["amend", MORE]).ends("ready");
    let pull = world.pull();
    assert_eq!(pull.title, "fix: drop punctuation, and name empty slugs");
    let renewed = [TASK, MORE, "2. An empty slug is `n/a`", "words only, or n/a.", theirs[1]];
    in_order(&pull.body, &[&theirs[..1], &renewed, &[&pull.head, "[x] TP-2", theirs[2]]].concat());
    world.elsewhere().json(&["check", "--pr", &number.to_string()]).ends("pass");

    forge.close(number);
    world.json(&["amend", "and more"]).ends("error").says("closed");
    assert_eq!(world.count("plan"), 2);
}

#[test]
fn another_clone_follows_with_the_amended_request_and_reviews_what_is_added() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    prepare_amendment(&world);
    let number = world.ready_pr();
    world.json(&["amend", MORE]).ends("ready");
    github.add_comment(number, Person::Writer, "Say why in a comment.");
    let other = world.elsewhere();
    prepare_amendment(&other);
    let said = report(with(done_report(), json!({"summary": "Words only, and it says why."})));
    other.agent("review-fix", format!("echo '# For URLs.' >> slug.py\n{said}"));
    other.json(&["follow", &number.to_string(), "--once"]).ends("ready");
    assert_eq!((other.count("plan"), other.count("scrutinize")), (0, 1));
    let body = world.pull().body;
    in_order(&body, &[TASK, MORE, "2. An empty slug", "and it says why."]);
    lacks(&body, &["words only, or n/a."]);
}

#[test]
fn evidence_whose_words_were_edited_is_not_believed() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    let number = world.ready_pr();
    github.edit_body(number, &world.pull().body.replace("2 passed", "200 passed"));
    world.json(&["check", "--pr", &number.to_string()]).ends("failed").says("was edited");
}

#[test]
fn a_line_that_no_test_runs_is_shown_in_the_pr_and_in_the_diff() {
    let world = World::python();
    world.write("devgate.toml", "[strength]\nbudget = '2m'\n").publish("settings");
    let unused = r"printf '%s\n' '' '' 'def shout(text):' '    return text.upper()' >> slug.py";
    world.agent("implement", fixes_and(&[unused]));
    let body = world.implement().ends("ready").pr();
    in_order(&body, &["**Untested** at `slug.py:9`", "How much the tests cover: tests run"]);
    world.devgate(&["report", "--html", "../run.html"]).exits(0);
    holds(&world.read("../run.html"), &["text.upper()</span><span class=\"untested\">"]);
}

#[test]
fn a_testers_own_script_is_shown_beside_its_command() {
    let world = World::python();
    let tester = r#"probe=$(dirname "$DEVGATE_JOB")/../../scripts; probe=$(cd "$probe"; pwd)/probe.sh
echo 'grep -q findall slug.py' > "$probe"
echo "{\"results\": [{\"tp\": \"TP-1\", \"outcome\": \"pass\", \"command\": \"sh $probe\", \"observed\": \"\"}]}""#;
    let body = world.agent("test", tester).implement().ends("ready").pr();
    in_order(&body, &["`sh scripts/probe.sh`", "not part of the change", "grep -q findall"]);
}

#[test]
fn an_issue_is_quoted_only_where_it_cannot_be_confidential() {
    for (forge, is_quoted) in [(Fake::github(), true), (Fake::gitlab(), false)] {
        let world = Hosted::on(&forge);
        world.json(&["implement", &world.add_issue()]).ends("ready");
        holds(&world.pull().body, &["> Drop punctuation"]);
        assert_eq!(world.pull().body.contains("Slugs keep commas."), is_quoted);
    }
}

fn attaching(world: &World) {
    let files = r#"printf '\211PNG\r\n\032\nimage' > shot.png; echo "GET / $KEY" > http.txt
ln -s "$HOME/.gitconfig" link.txt; printf 'a\0b' > blob.png; head -c 300000 /dev/zero | tr '\0' a > long.txt"#;
    let outside = world.path("home/.gitconfig").display().to_string();
    let paths = ["shot.png", "http.txt", "link.txt", "blob.png", "long.txt", "gone.png", &outside];
    let attachments = paths.map(|path| json!({"path": path, "caption": "<b>Seen</b>"}));
    let result =
        json!({"tp": "TP-1", "outcome": "pass", "command": script::QA_COMMAND, "observed": ""});
    let token = ["gh", "p_", "u7Kd93LmQx0Zr5Vt1Bn8Yc4Hs6Wf2Ge9JpAa"].concat();
    let said = report(json!({"results": [result], "attachments": attachments}));
    world.agent("test", format!("KEY={token}\n{files}\n{said}"));
}

#[test]
fn only_small_regular_files_of_the_job_are_attached() {
    let world = World::python();
    attaching(&world);
    let run = world.implement().ends("ready");
    let refusals =
        ["no regular file", "no PNG, JPEG or text", "256 KiB", "no such file", "outside"];
    in_order(&run.json["notes"].to_string(), &refusals);
    world.devgate(&["report", "--html", "../run.html"]).exits(0);
    let page = world.read("../run.html");
    holds(&page, &["src=\"data:image/png;base64,iVBORw0KGgppbWFnZQ==\""]);
    for text in [page, run.pr()] {
        holds(&text, &["(redacted)", "&lt;b"]);
        lacks(&text, &["u7Kd93", "defaultBranch", "<b>"]);
    }
}

#[test]
fn an_image_reaches_a_public_pr_only_when_the_team_says_so() {
    let gitlab = Fake::gitlab();
    let world = Hosted::on(&gitlab);
    attaching(&world);
    world.ready_pr();
    holds(&world.pull().body, &["`[pr] images` is off"]);
    world.setting("devgate.toml", "[pr]\nimages = true\n");
    world.write(".devflow/config.json", r#"{"reviewPublication": "off"}"#);
    world.ready_pr();
    assert_eq!(requests(&gitlab, "POST", "/uploads"), 0);
    world.write(".devflow/config.json", "{}");
    world.ready_pr();
    holds(&gitlab.pulls().pop().unwrap().body, &["![Screenshot]("]);
}

#[test]
fn commits_that_a_person_adds_are_reviewed_too() {
    let world = World::python();
    world.agent("simplify", edits(&[])).implement().ends("ready");
    world.git(&format!("switch -q {BRANCH}"));
    world.sh("echo '# Mine.' >> slug.py; git commit -qam 'Say whose it is'; git switch -q main");
    let run = world.json(&["resume"]).ends("ready");
    assert_eq!(world.count("scrutinize"), 2);
    holds(&run.pr(), &["- Say whose it is"]);
}
