//! `/implement` inside the real Claude Code, on a scripted model.

use std::collections::VecDeque;
use std::path::Path;

use devgate_testkit::agent::AgentProgram::Claude;
use devgate_testkit::model::{ModelServer, Request, Step};
use serde_json::{Value, json};

use crate::world::script::{self, QA_COMMAND};
use crate::world::{BRANCH, Ran, SOURCE, TASK, TESTS, World};

const SKILL: &str = include_str!("../../plugin/skills/implement/SKILL.md");

/// Runs a command of the skill's, so that the test fails if one of those is wrong.
fn obey(command: &str, blanks: &[(&str, &str)]) -> Step {
    assert!(SKILL.contains(command), "the skill does not say `{command}`");
    let filled =
        blanks.iter().fold(command.to_owned(), |text, (blank, own)| text.replace(blank, own));
    Claude.shell(&filled)
}

fn last_result(request: &Request) -> Option<&str> {
    let messages = request.body["messages"].as_array()?;
    let mut blocks = messages.iter().filter_map(|message| message["content"].as_array()).flatten();
    blocks.rfind(|block| block["type"] == "tool_result")?["content"].as_str()
}

/// The run as devgate printed it, if that is what the last tool gave.
fn printed_run(request: &Request) -> Option<Value> {
    serde_json::from_str(last_result(request)?.lines().find(|line| line.starts_with('{'))?).ok()
}

/// What a subagent does for the job in this folder.
fn work(folder: &str) -> VecDeque<Step> {
    let job: Value =
        serde_json::from_slice(&std::fs::read(format!("{folder}/job.json")).unwrap()).unwrap();
    let read = |path: &str| Step::tool("Read", json!({"file_path": path}));
    let mut steps = vec![read(&format!("{folder}/prompt.md"))];
    let report = match job["role"].as_str().unwrap() {
        "plan" => script::plan_report(),
        "code" => {
            let source = SOURCE.replace("text.lower()", "text.lower().replace(\",\", \"\")");
            let test = "\n    def test_punctuation(self):\n        self.assertEqual(slugify(\"a, b\"), \"a-b\")\n";
            for (file, text) in [("slug.py", source), ("test_slug.py", format!("{TESTS}{test}"))] {
                let path = format!("{}/{file}", job["workdir"].as_str().unwrap());
                steps.extend([read(&path), Claude.create(&path, &text)]);
            }
            script::done_report()
        }
        "simplify" => script::done_report(),
        "scrutinize" => json!({"status": "pass", "findings": []}),
        "evaluate" => json!({"status": "aligned", "findings": []}),
        _ => {
            json!({"results": [{"tp": "TP-1", "outcome": "pass", "command": QA_COMMAND, "observed": ""}]})
        }
    };
    steps.extend([
        Claude.create(&format!("{folder}/result.json"), &report.to_string()),
        Step::text("Done."),
    ]);
    steps.into()
}

/// `input` is what follows `/implement`.
fn model(input: &'static str) -> ModelServer {
    let (mut job, mut subagent) = ((String::new(), String::new()), VecDeque::new());
    let mut has_started = false;
    ModelServer::answering(move |request| {
        if request.body["system"].to_string().contains("You do one job of a devgate run") {
            return subagent.pop_front().unwrap();
        }
        if !request.mentions(&format!("<input>\n{input}\n</input>")) {
            return Step::text("Agreed.");
        }
        if !std::mem::replace(&mut has_started, true) {
            assert!(request.mentions(TASK), "the model cannot know the task");
            let start =
                "devgate implement - --agent host --json <<'END_OF_TASK'\nTASK\nEND_OF_TASK";
            return obey(start, &[("\nTASK\n", &format!("\n{TASK}\n"))]);
        }
        let Some(run) = printed_run(request) else {
            let (id, folder) = std::mem::take(&mut job);
            if id.is_empty() {
                return Step::text(format!("devgate printed no run: {:?}", last_result(request)));
            }
            let submit = "devgate submit ID FOLDER/result.json --json || true";
            return obey(submit, &[("ID", &id), ("FOLDER", &folder)]);
        };
        let pending = &run["pending"][0];
        match (pending["id"].as_str(), pending["file"].as_str()) {
            (None, _) => Step::text(format!("The outcome is {}.", run["outcome"])),
            (Some(id), None) => {
                let answer = "devgate answer ID CHOICE 'REASON' --json || true";
                obey(answer, &[("ID", id), ("CHOICE", "exclude"), ("REASON", "not related")])
            }
            (Some(id), Some(file)) => {
                let folder = file.strip_suffix("/job.json").unwrap();
                (job, subagent) = ((id.to_owned(), folder.to_owned()), work(folder));
                Step::tool(
                    "Agent",
                    json!({"subagent_type": "devgate:job", "description": "job", "prompt": folder}),
                )
            }
        }
    })
}

#[test]
#[ignore = "needs claude"]
fn claude_code_installs_the_plugin_and_takes_implement_to_ready() {
    implement_in_claude_code(TASK);
}

#[test]
#[ignore = "needs claude"]
fn with_no_argument_the_task_comes_from_the_conversation() {
    implement_in_claude_code("");
}

fn implement_in_claude_code(input: &'static str) {
    let (world, server) = (World::python(), model(input));
    world.commit("Something to ask about");
    let mut environment = Claude.environment(&world.path("home"), &server);
    let binaries = Path::new(env!("CARGO_BIN_EXE_devgate")).parent().unwrap().display();
    environment.insert("PATH".into(), format!("{binaries}:{}", environment["PATH"]));
    environment.insert("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS".into(), "1".into());
    let permissions = json!({"permissions": {"additionalDirectories": [world.path("state")]}});
    world.put("home/.claude/settings.json", permissions.to_string()).put("state/.keep", "");
    // Claude Code would otherwise retry for minutes when the script fails.
    environment.insert("CLAUDE_CODE_MAX_RETRIES".into(), "0".into());
    let claude = |arguments: &[&str]| {
        let mut command =
            world.command(devgate_testkit::tools::tool("agents/node_modules/.bin/claude"));
        command.envs(&environment).args(arguments);
        let piped = std::process::Stdio::piped;
        Ran::of(command.stdout(piped()).stderr(piped()).spawn().unwrap()).exits(0)
    };
    let root = env!("CARGO_MANIFEST_DIR");
    for manifest in [root, &format!("{root}/plugin")] {
        claude(&["plugin", "validate", "--strict", manifest]);
    }
    claude(&["plugin", "marketplace", "add", root]);
    claude(&["plugin", "install", "devgate@devgate"]).says("devgate@devgate");
    let opening = if input.is_empty() { TASK } else { "Hello" };
    claude(&["-p", opening]).says("Agreed.");
    let command = format!("/implement {input}");
    claude(&["-p", command.trim(), "--continue", "--permission-mode", "acceptEdits"])
        .says("is \"ready\"");
    assert_eq!(world.json(&["status"]).ends("ready").json["usage"]["jobs"], 6);
    assert_eq!(world.remote_branches(), [BRANCH, "main"]);
    let subagents =
        server.requests().into_iter().filter(|request| request.mentions("# Schema of the report"));
    assert_eq!(
        subagents.filter(|request| request.turn() == 1).count(),
        6,
        "each job is read afresh"
    );
}

#[test]
fn the_plugin_has_the_programs_version() {
    let manifest: Value =
        serde_json::from_str(include_str!("../../plugin/.claude-plugin/plugin.json")).unwrap();
    assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
}
