//! Codex, through `codex exec`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use devgate_model::agent::Usage;
use devgate_process::{Launcher, Process};
use serde_json::{Value, json};

use crate::events::{self, Next, count, text};
use crate::session::Session;
use crate::{Access, Agent, Attempt, Call, Failure, report};

const LOGIN: &str = "run `codex login`, or set a valid CODEX_API_KEY";

/// Codex keeps these beside its settings by default, where nothing may be created.
const DATABASES: &str = "$CODEX_HOME/devgate/";
const INSTALLATION: &str = "$CODEX_HOME/installation_id";
const STATE: &[&str] = &[
    DATABASES,
    "$CODEX_HOME/sessions/",
    "$CODEX_HOME/thread-writer-locks/",
    "$CODEX_HOME/auth.json",
    "$CODEX_HOME/models_cache.json",
    INSTALLATION,
];

const SETTINGS: &[&str] = &[
    r#"approval_policy="never""#,
    r#"web_search="disabled""#,
    "agents.enabled=false",
    "skills.include_instructions=false",
    "include_permissions_instructions=false",
    "project_doc_max_bytes=0",
    // A login shell would put its own PATH before the tree's.
    "allow_login_shell=false",
    "features.apps=false",
    "features.goals=false",
    "features.hooks=false",
    "features.image_generation=false",
    "features.plugins=false",
    "features.shell_snapshot=false",
    "features.sleep_tool=false",
    "features.unbounded_connection_retries=false",
    "features.view_image=false",
];

/// What the service has answered to a ChatGPT login whose instructions are not Codex's own.
const ORDERS_REFUSED: &str = "Instructions are not valid";

/// Where devgate's standing instructions go.
#[derive(Clone, Copy, PartialEq)]
enum Orders {
    Replacing,
    InPrompt,
}

struct Codex(PathBuf);

pub fn open(program: PathBuf) -> Box<dyn Agent> {
    Box::new(Codex(program))
}

#[async_trait(?Send)]
impl Agent for Codex {
    fn reports_cost(&self) -> bool {
        false
    }

    async fn check_login(&self, launcher: &Launcher) -> Result<(), Failure> {
        // `login status` knows nothing of this key.
        if launcher.var("CODEX_API_KEY").is_some() {
            return Ok(());
        }
        events::check_login(launcher.plain().program(&self.0).args(["login", "status"]), LOGIN)
            .await
    }

    async fn run(&self, call: Call<'_>) -> Attempt {
        let mut session = Session::resuming(call.resume);
        let mut result = self.converse(&call, &mut session, Orders::Replacing).await;
        if result.as_ref().is_err_and(|failure| failure.to_string().contains(ORDERS_REFUSED)) {
            session = Session::default();
            result = self.converse(&call, &mut session, Orders::InPrompt).await;
        }
        Attempt {
            usage: session.spent_now(),
            model: call.model.map(str::to_owned),
            session: session.save(),
            result,
        }
    }
}

impl Codex {
    async fn converse(
        &self,
        call: &Call<'_>,
        session: &mut Session,
        orders: Orders,
    ) -> Result<String, Failure> {
        let system = call.system_with(&["AGENTS.override.md", "AGENTS.md", "CLAUDE.md"]);
        let system_file = call.scratch_file(&system)?;
        let schema = call.scratch_file(&strict(call.schema.clone()).to_string())?;
        let (replacement, prompt) = match orders {
            Orders::Replacing => (Some(system_file.path()), call.prompt.to_owned()),
            Orders::InPrompt => (None, format!("{system}\n\nJob:\n{}", call.prompt)),
        };
        let mut process = self.process(call, replacement).arg("--output-schema").arg(schema.path());
        if let Some(id) = &session.id {
            process = process.args(["resume", id]);
        }
        let process = call.place(process.arg("-")).stdin(prompt.into());

        let (mut said, mut result) = (String::new(), None);
        let finished = events::follow(process, |event| {
            let item = &event["item"];
            match event["type"].as_str() {
                Some("thread.started") => session.id = text(&event["thread_id"]),
                Some("item.started") => {
                    if let Some(subject) =
                        item["command"].as_str().or(item["changes"][0]["path"].as_str())
                    {
                        call.announce(subject);
                    }
                }
                Some("item.completed") if item["type"] == "agent_message" => {
                    said = text(&item["text"]).unwrap_or_default();
                }
                Some("turn.completed") => {
                    session.set_total(Usage {
                        input_tokens: count(&event["usage"], &["input_tokens"]),
                        output_tokens: count(&event["usage"], &["output_tokens"]),
                        cost_usd: None,
                    });
                    result = Some(report::extract(&said, call.schema));
                }
                Some("turn.failed") => {
                    let message = event["error"]["message"].as_str().unwrap_or("Codex failed");
                    result = Some(Err(Failure::of_service(None, message, LOGIN)));
                }
                _ => {}
            }
            if result.is_some() { Next::Finish } else { Next::Continue }
        })
        .await?;
        result.unwrap_or_else(|| match Failure::of_exit(&finished) {
            Failure::Transient(message) if message.contains("input_too_large") => {
                Err(Failure::TooLong(message))
            }
            failure => Err(failure),
        })
    }

    fn process(&self, call: &Call, system: Option<&Path>) -> Process {
        let launcher = call.launcher_with(STATE);
        if let Some(file) = launcher.path(INSTALLATION) {
            // Codex fills it in, but could not create it.
            let _ = std::fs::File::create_new(file);
        }
        // Its own sandbox cannot start inside devgate's.
        let own_sandbox = call.access == Access::Read && !launcher.is_confined();
        let quoted = |path: &Path| json!(path.to_string_lossy());
        let tree = call.workdir.canonicalize().unwrap_or_else(|_| call.workdir.into());
        let mut settings = vec![
            without_mcp_servers(&launcher),
            // This shuts out the repository's settings, and its AGENTS.md too.
            format!(r#"projects={{{}={{trust_level="untrusted"}}}}"#, quoted(&tree)),
        ];
        settings.extend(system.map(|file| format!("model_instructions_file={}", quoted(file))));
        settings
            .extend(launcher.path(DATABASES).map(|path| format!("sqlite_home={}", quoted(&path))));
        let settings = settings.iter().map(String::as_str).chain(SETTINGS.iter().copied());
        launcher
            .program(&self.0)
            .args(["exec", "--json", "--skip-git-repo-check"])
            .args(["-s", if own_sandbox { "read-only" } else { "danger-full-access" }])
            .args(settings.flat_map(|setting| ["-c", setting]))
            .args(call.model.map(|model| format!("--model={model}")))
    }
}

/// The user's servers act with the user's tokens. Codex can turn one off only by its name.
fn without_mcp_servers(launcher: &Launcher) -> String {
    let files = ["/etc/codex/config.toml", "$CODEX_HOME/config.toml"];
    let texts = files.iter().filter_map(|file| std::fs::read_to_string(launcher.path(file)?).ok());
    let mut names = BTreeSet::new();
    for settings in texts.filter_map(|text| text.parse::<toml::Table>().ok()) {
        let servers = settings.get("mcp_servers").and_then(toml::Value::as_table);
        names.extend(servers.into_iter().flat_map(|servers| servers.keys().cloned()));
    }
    let off: Vec<_> =
        names.iter().map(|name| format!("{}={{enabled=false}}", json!(name))).collect();
    format!("mcp_servers={{{}}}", off.join(","))
}

/// The service wants closed objects whose fields are all required, so optional ones become nullable.
fn strict(mut schema: Value) -> Value {
    let Some(node) = schema.as_object_mut() else { return schema };
    node.retain(|key, _| !matches!(key.as_str(), "default" | "format"));
    if let Some(choices) = node.remove("oneOf") {
        node.insert("anyOf".into(), choices);
    }
    for key in ["anyOf", "allOf"] {
        for choice in node.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten() {
            *choice = strict(choice.take());
        }
    }
    if let Some(items) = node.get_mut("items") {
        *items = strict(items.take());
    }
    let required = node.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    if let Some(Value::Object(fields)) = node.get_mut("properties") {
        for (name, field) in fields.iter_mut() {
            *field = strict(field.take());
            let nullable =
                field["type"].as_array().is_some_and(|types| types.contains(&json!("null")));
            if !nullable && !required.contains(&json!(name)) {
                *field = json!({"anyOf": [field, {"type": "null"}]});
            }
        }
        let names = fields.keys().cloned().collect();
        node.insert("required".into(), names);
        node.insert("additionalProperties".into(), false.into());
    }
    // A lone `allOf` only attaches a description, and the service refuses it.
    if let Some([only]) = schema["allOf"].as_array().map(Vec::as_slice) {
        return only.clone();
    }
    schema
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn optional_fields_become_required_and_nullable_at_every_depth() {
        let item = json!({"properties": {"format": {"type": "integer", "format": "uint"}}, "required": ["format"]});
        let schema = json!({"properties": {
            "list": {"type": "array", "default": [], "items": item},
            "note": {"type": ["string", "null"]},
            "state": {"allOf": [{"oneOf": [{"const": "done"}]}]},
        }, "required": ["state"]});
        let item = json!({"properties": {"format": {"type": "integer"}}, "required": ["format"],
            "additionalProperties": false});
        let expected = json!({"properties": {
            "list": {"anyOf": [{"type": "array", "items": item}, {"type": "null"}]},
            "note": {"type": ["string", "null"]},
            "state": {"anyOf": [{"const": "done"}]},
        }, "required": ["list", "note", "state"], "additionalProperties": false});
        assert_eq!(strict(schema), expected);
    }
}
