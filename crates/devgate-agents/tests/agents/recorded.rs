//! Each adapter against what its program printed when it failed.

use std::path::{Path, PathBuf};
use std::time::Duration;

use devgate_agents::Failure;
use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::trial;
use crate::world::{World, report};

fn tests() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests")
}

pub fn all() -> Vec<Trial> {
    let mut trials = Vec::new();
    for entry in tests().join("failures").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let name = format!("recorded::{}", path.file_stem().unwrap().display());
        trials.push(trial(name, async move || is_classified(&path).await));
    }
    for agent in ["claude", "codex", "acp:opencode acp"] {
        let name = agent.split(':').next().unwrap();
        trials.push(trial(format!("{name}::a_report_survives_a_hang"), async move || {
            a_report_survives_a_hang(agent).await
        }));
        trials.push(trial(format!("{name}::silence_times_out"), async move || {
            silence_times_out(agent).await
        }));
    }
    trials
}

fn replaying(agent: &str, recording: &Value) -> World {
    let mut world = World::new(agent);
    world.write("bin/recording", recording);
    for name in devgate_agents::names() {
        std::os::unix::fs::symlink(tests().join("agents/replay.py"), world.path("bin").join(name))
            .unwrap();
    }
    let path = format!("{}:{}", world.path("bin").display(), world.environment["PATH"]);
    world.environment.insert("PATH".into(), path);
    world.environment.insert("RECORDING".into(), world.path("bin/recording").display().to_string());
    world
}

async fn is_classified(file: &Path) {
    let (agent, case) = file.file_stem().unwrap().to_str().unwrap().split_once('-').unwrap();
    let mut recording: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    if recording["exit"] == "timeout" {
        // A recording holds only the last events of an endless loop.
        let events = recording["events"].as_array().unwrap();
        recording["events"] = events.iter().cycle().take(100).cloned().collect();
    }
    let result = replaying(agent, &recording).run().await.result;
    let is_right = match (case, &result) {
        ("401" | "not-logged-in", Err(Failure::Fatal { hint, .. })) => {
            hint.starts_with(&format!("run `{agent}"))
        }
        ("no-credit", Err(Failure::Fatal { hint, .. })) => hint.contains("add credit"),
        ("max-turns", Err(Failure::Fatal { hint, .. })) => hint.contains("raise that limit"),
        ("usage-limit", Err(Failure::Limited { until, .. })) => match agent {
            "claude" => until.is_some_and(|until| until.as_second() == 1_798_891_200),
            _ => until.is_some() == (agent == "codex"),
        },
        // Codex validates nothing, so this one is the engine's to refuse.
        ("invalid-report", Ok(report)) => agent == "codex" && report.contains("maybe"),
        ("429" | "500" | "529" | "dropped", Err(Failure::Transient(_)))
        | ("429-long", Err(Failure::Limited { until: None, .. }))
        | ("too-long", Err(Failure::TooLong(_)))
        | ("max-budget", Err(Failure::OverBudget))
        | ("missing-report" | "invalid-report", Err(Failure::NoReport(_))) => true,
        _ => false,
    };
    assert!(is_right, "{result:?}");
}

async fn a_report_survives_a_hang(agent: &str) {
    let text = report().to_string();
    let events = match agent {
        "claude" => json!([{"type": "result", "is_error": false, "structured_output": report()}]),
        "codex" => json!([
            {"type": "item.completed", "item": {"type": "agent_message", "text": text}},
            {"type": "turn.completed"},
        ]),
        _ => json!([
            {"jsonrpc": "2.0", "method": "session/update", "params": {"sessionId": "s", "update":
                {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}}},
            {"jsonrpc": "2.0", "id": 0, "result": {"stopReason": "end_turn"}},
        ]),
    };
    let world = replaying(agent, &json!({"exit": "timeout", "events": events}));
    tokio::time::timeout(world.timeout / 2, world.succeeds()).await.unwrap();
}

async fn silence_times_out(agent: &str) {
    let mut world = replaying(agent, &json!({"exit": "timeout", "events": []}));
    world.timeout = Duration::from_millis(500);
    assert_eq!(world.run().await.result, Err(Failure::TimedOut));
}
