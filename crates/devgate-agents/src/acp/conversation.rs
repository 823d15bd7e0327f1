//! The client's side of one connection: open a session, send one prompt, answer permissions.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::timeout;

use super::connection::{Broken, Connection, Incoming};
use super::turn::Turn;
use crate::events::{linger, text, without_events};
use crate::{Access, Call, Failure};

/// A loaded session's replay counts as over after this much silence.
const REPLAY_PAUSE: Duration = Duration::from_millis(300);

pub struct Start {
    pub process: devgate_process::Process,
    /// Goes before the prompt: the protocol has no place for standing instructions.
    pub preamble: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Session,
    Report,
}

pub async fn hold(start: Start, turn: &mut Turn<'_>, goal: Goal) -> Result<String, Failure> {
    let mut child = start.process.spawn()?;
    let call = turn.call;
    let decide = |request: &Value| permission(request, call);
    let answer = talk(Connection::new(&mut child, &decide), turn, &start.preamble, goal).await;
    linger(&mut child).await;
    let finished = without_events(child.stop().await?);
    match answer {
        Ok(result) => result,
        Err(Broken::Refused(error)) => Err(turn.failure(&error)),
        Err(Broken::Closed) => Err(Failure::of_exit(&finished)),
    }
}

/// Dropping the connection closes the agent's input, which ends it.
async fn talk(
    mut agent: Connection<'_>,
    turn: &mut Turn<'_>,
    preamble: &str,
    goal: Goal,
) -> Result<Result<String, Failure>, Broken> {
    let call = turn.call;
    let id = open_session(&mut agent, turn).await?;
    if goal == Goal::Session {
        return Ok(Ok(String::new()));
    }
    // The heading also keeps a leading slash from being read as a command.
    let prompt = format!(
        "{preamble}\n\nJob:\n{}\n\nEnd with your report: one JSON object that fits this schema.\n{}",
        call.prompt, call.schema
    );
    let prompt = json!([{"type": "text", "text": prompt.trim_start()}]);
    agent.request("session/prompt", json!({"sessionId": id, "prompt": prompt})).await;
    loop {
        match agent.next().await? {
            Incoming::Update(update) => {
                if let Err(failure) = turn.record(&update) {
                    return Ok(Err(failure));
                }
            }
            Incoming::Answer(response) => return Ok(turn.finish(&response)),
        }
    }
}

async fn open_session(agent: &mut Connection<'_>, turn: &mut Turn<'_>) -> Result<String, Broken> {
    let hello =
        agent.ask("initialize", json!({"protocolVersion": 1, "clientCapabilities": {}})).await?;
    let mut place = json!({"cwd": turn.call.workdir.to_string_lossy(), "mcpServers": []});
    let (id, session) = match turn.session.id.clone() {
        Some(id) => {
            place["sessionId"] = json!(id);
            let loaded = agent.ask("session/load", place).await?;
            while let Ok(Ok(_)) = timeout(REPLAY_PAUSE, agent.next()).await {}
            (id, loaded)
        }
        None => {
            let new = agent.ask("session/new", place).await?;
            (text(&new["sessionId"]).unwrap_or_default(), new)
        }
    };
    turn.session.id = (hello["agentCapabilities"]["loadSession"] == true).then(|| id.clone());
    turn.model = choose_model(agent, &id, &session["configOptions"], turn.call.model).await?;
    Ok(id)
}

/// The model in use, if the agent offers a choice.
async fn choose_model(
    agent: &mut Connection<'_>,
    session: &str,
    options: &Value,
    wanted: Option<&str>,
) -> Result<Option<String>, Broken> {
    let Some(option) = with_field(options, "category", "model") else { return Ok(None) };
    let Some(model) = wanted else { return Ok(text(&option["currentValue"])) };
    let choice = json!({"sessionId": session, "configId": option["id"], "value": model});
    agent.ask("session/set_config_option", choice).await?;
    Ok(Some(model.to_owned()))
}

fn permission(request: &Value, call: &Call) -> Value {
    let is_allowed = match request["toolCall"]["kind"].as_str() {
        _ if call.access != Access::Read => true,
        Some("read" | "search" | "think") => true,
        Some("edit" | "delete" | "move") => false,
        // The sandbox keeps the tree read-only.
        _ => call.launcher.is_confined(),
    };
    let wanted = if is_allowed { "allow_once" } else { "reject_once" };
    let outcome = match with_field(&request["options"], "kind", wanted) {
        Some(option) => json!({"outcome": "selected", "optionId": option["optionId"]}),
        None => json!({"outcome": "cancelled"}),
    };
    json!({"outcome": outcome})
}

fn with_field<'a>(list: &'a Value, field: &str, value: &str) -> Option<&'a Value> {
    list.as_array()?.iter().find(|item| item[field] == value)
}
