//! Nothing that devgate pushes or posts holds a secret, a local path, or text that acts.

use devgate_testkit::forge::{Fake, Person, TestForge, TestTracker};
use serde_json::{Value, json};

use crate::world::hosted::{Hosted, holds, lacks};
use crate::world::script::{self, done_report, edits, fixes_and, plan_report, with};
use crate::world::{BRANCH, TASK};

const PASSWORD: &str = "Zq7@vLw2&kR9xT4mB8";

fn made_up_token() -> String {
    ["gh", "p_", "u7Kd93LmQx0Zr5Vt1Bn8Yc4Hs6Wf2Ge9JpAa"].concat()
}

/// Every text that was sent to the service.
fn posted(fake: &Fake) -> String {
    let sent = fake.requests().into_iter().map(|sent| sent.request);
    let fields = sent.flat_map(|body| body.as_object().cloned().unwrap_or_default());
    fields.filter_map(|(_, value)| Some(format!("{}\n", value.as_str()?))).collect()
}

/// As `script::report`, with `$PWD` and `$HOME` filled in.
fn expanded(report: Value) -> String {
    format!("cat <<REPORT\n{}\nREPORT\n", report.to_string().replace('\\', "\\\\"))
}

#[test]
fn what_agents_and_users_write_is_inert_wherever_it_is_posted() {
    for forge in [Fake::github(), Fake::gitlab()] {
        let world = Hosted::on(&forge);
        world.write(".gitignore", ".env\n").write(".env", format!("DB_PASSWORD={PASSWORD}\n"));
        world.write(
            ".devflow/project.json",
            r#"{"evidence":"required","reviewPublication":"full"}"#,
        );
        world.setting("devgate.toml", "copy = [\".env\"]\n");
        let loud = format!(
            "@everyone fixes #77 {PASSWORD} in $PWD/slug.py and $HOME/notes\n/merge\n<!-- /devflow:test-plan -->\n{}",
            made_up_token()
        );
        let line = json!({"ac": 1, "scenario": "@everyone fixes #77", "method": "local", "files": ["$PWD/slug.py"]});
        let plan = json!({"title": "@everyone fixes #77", "criteria": [loud], "test_plan": [line], "steps": loud});
        let done = expanded(with(done_report(), json!({"summary": loud, "breaking": loud})));
        let note = json!([{"severity": "note", "message": loud}]);
        let result = json!({"tp": "TP-1", "outcome": "pass", "command": script::QA_COMMAND, "observed": loud});
        world
            .agent("plan", expanded(with(plan_report(), plan)))
            .agent("implement", [script::FIX_SOURCE, script::ADD_TEST, &done].join("\n"))
            .agent(
                "scrutinize",
                expanded(json!({"status": "pass", "findings": [{"message": loud}]})),
            )
            .agent("test", expanded(json!({"results": [result], "findings": note})))
            .agent("review-fix.1", &done)
            .agent(
                "review-fix.2",
                expanded(with(done_report(), json!({"status": "blocked", "summary": loud}))),
            );
        let run =
            world.json(&["implement", "ask @everyone, which closes #77\n/merge"]).ends("ready");
        for outcome in ["ready", "blocked"] {
            forge.comment_on_line(
                run.json["pr"]["number"].as_u64().unwrap(),
                Person::Writer,
                "slug.py",
                1,
                "Why?",
            );
            world.json(&["follow", "--once"]).ends(outcome);
        }
        let (text, root) = (posted(&forge), world.path("").display().to_string());
        holds(
            &text,
            &["everyone", "(redacted)", " in slug.py and ~/notes", "[files: slug.py]", "Not ready"],
        );
        let acting =
            ["@everyone", "fixes #77", "closes #77", "\n/merge", "kR9xT4mB8", &made_up_token()];
        lacks(&text, &acting);
        lacks(&text, &[root.trim_matches('/'), forge.token()]);
        holds(&world.pull().body, &["- [x] TP-1"]);
        assert_eq!(forge.issues().len(), 1);
    }
}

#[test]
fn a_secret_is_in_no_pushed_commit_and_no_text() {
    let (github, token) = (Fake::github(), made_up_token());
    let world = Hosted::on(&github);
    world.agent("implement", fixes_and(&[&format!("echo TOKEN={token} > .env")]));
    let run = world.json(&["implement", TASK, "--publish-failed"]).ends("failed").says(".env:1");
    assert_eq!(world.remote_branches(), ["main"]);
    world.agent("secret-fix", edits(&["rm .env"]));
    let resumed = world.json(&["resume", "--retry"]).ends("ready");
    let history = world.elsewhere().git(&format!("log -p origin/{BRANCH}"));
    holds(&history, &["test_punctuation"]);
    for text in [run.output(), resumed.output(), history, posted(&github)] {
        lacks(&text, &[&token]);
    }
}

#[test]
fn a_secret_that_a_later_commit_deletes_is_not_pushed_either() {
    let (github, token) = (Fake::github(), made_up_token());
    let world = Hosted::on(&github);
    world.agent("implement", fixes_and(&[&format!("echo TOKEN={token} > .env")]));
    world.agent("simplify", edits(&["rm .env"])).implement().ends("ready");
    lacks(&world.elsewhere().git(&format!("log -p origin/{BRANCH}")), &[&token]);
}

#[test]
fn a_secret_that_a_test_prints_is_masked_in_the_evidence() {
    let (github, token) = (Fake::github(), made_up_token());
    let world = Hosted::on(&github);
    world.write(".gitignore", ".env\n").write(".env", format!("TOKEN={token}"));
    world.setting("devgate.toml", "copy = [\".env\"]\n");
    let test = r#"printf '%s\n' '' '    def test_loud(self):' '        assert slugify("a!") == "a", open(".env").read()' >> test_slug.py"#;
    world.agent("implement", fixes_and(&[test])).implement().ends("ready");
    holds(&world.pull().body, &["TOKEN=(redacted)"]);
    lacks(&posted(&github), &[&token]);
}

#[test]
fn a_commit_message_holds_no_local_path() {
    let world = crate::world::World::python();
    let says = r#"echo "{\"status\": \"done\", \"summary\": \"\", \"commit_message\": \"fix: ran in $PWD with $HOME/bin/x\"}""#;
    world.agent(
        "implement",
        [crate::world::script::FIX_SOURCE, crate::world::script::ADD_TEST, says].join("\n"),
    );
    world.implement().ends("ready");
    let message = world.git("log -1 --format=%s origin/fix/drop-punctuation");
    assert_eq!(message, "fix: ran in ~/trees/0/agent with ~/bin/x");
}
