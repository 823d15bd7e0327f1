//! Claude Code, through `claude -p`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use devgate_model::agent::Usage;
use devgate_process::{Launcher, Process};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::events::{self, Next, count, text};
use crate::{Access, Agent, Attempt, Call, Failure, report};

const LOGIN: &str = "run `claude auth login`, or set a valid ANTHROPIC_API_KEY";

const STATE: &[&str] = &["$CLAUDE_CONFIG_DIR/projects/", "$CLAUDE_CONFIG_DIR/.credentials.json"];

/// What a Claude Code that started devgate exports about itself.
const PARENT_VARIABLES: &[&str] = &[
    "CLAUDE_CODE_CHILD_",
    "CLAUDE_CODE_MESSAGING_",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SIMPLE",
    "CLAUDE_EFFORT",
];

struct Claude(PathBuf);

pub fn open(program: PathBuf) -> Box<dyn Agent> {
    Box::new(Claude(program))
}

#[async_trait(?Send)]
impl Agent for Claude {
    fn reports_cost(&self) -> bool {
        true
    }

    async fn check_login(&self, launcher: &Launcher) -> Result<(), Failure> {
        events::check_login(self.program(&launcher.plain()).args(["auth", "status"]), LOGIN).await
    }

    async fn run(&self, call: Call<'_>) -> Attempt {
        let mut turn = Turn::default();
        let result = self.converse(&call, &mut turn).await;
        Attempt { usage: turn.usage(), model: turn.model, session: turn.session, result }
    }
}

impl Claude {
    fn program(&self, launcher: &Launcher) -> Process {
        launcher.program(&self.0).env_remove_prefixed(PARENT_VARIABLES)
    }

    async fn converse(&self, call: &Call<'_>, turn: &mut Turn) -> Result<String, Failure> {
        let keys = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];
        let renews_outside =
            call.launcher.is_confined() && keys.iter().all(|key| call.launcher.var(key).is_none());
        if renews_outside {
            // Renewing a subscription's token takes a lock in the home folder, which the sandbox
            // forbids. This renews it; if there is no login, the job says so.
            let _ = self.check_login(&call.launcher).await;
        }
        let finds_own =
            ["CLAUDE.md", ".claude/CLAUDE.md"].iter().any(|name| call.workdir.join(name).exists());
        let system =
            call.scratch_file(&call.system_with(if finds_own { &[] } else { &["AGENTS.md"] }))?;
        let process = self.process(call, system.path());
        let finished = events::follow(process, |event| turn.record(event, call)).await?;
        match turn.outcome(call.schema) {
            Some(Err(Failure::Fatal { hint, .. }))
                if hint == LOGIN && renews_outside && turn.worked =>
            {
                Err(Failure::Transient("Claude Code's login expired during the job".into()))
            }
            outcome => outcome.unwrap_or_else(|| Err(Failure::of_exit(&finished))),
        }
    }

    fn process(&self, call: &Call, system: &Path) -> Process {
        let (tools, allowed) = match call.access {
            Access::Edit => ("Bash,Read,Edit,Write", "Bash,Read,Edit(./**)"),

            _ if call.has_shell() => ("Bash,Read", "Bash,Read"),
            // With no rule, it runs only the commands that it knows to read.
            _ => ("Bash,Read", "Read"),
        };
        let settings = json!({
            "disableAllHooks": true,
            "autoMemoryEnabled": false,
            "includeGitInstructions": false,
            // It cannot start inside devgate's, and adds 10 KB to each request.
            "sandbox": {"enabled": false},
        });
        let launcher = call.launcher_with(STATE);
        let mut process = self
            .program(&launcher)
            .args(["-p", "--output-format", "stream-json", "--verbose"])
            .args(["--json-schema", &call.schema.to_string()])
            .arg("--system-prompt-file")
            .arg(system)
            .args(["--tools", tools, "--allowedTools", allowed, "--permission-mode", "dontAsk"])
            .args(["--strict-mcp-config", "--disable-slash-commands"])
            .args(["--settings", &settings.to_string()])
            // The repository's CLAUDE.md, but not its settings.
            .args(["--setting-sources", "user", "--add-dir", "."])
            .env("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD", "1")
            .env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1")
            // Otherwise an `@path` in an issue's text would send that file.
            .env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1")
            .env("CLAUDE_CODE_TMPDIR", call.scratch)
            .env("DISABLE_AUTOUPDATER", "1");
        if let Some(model) = call.model {
            process = process.arg(format!("--model={model}"));
        }
        if let Some(session) = call.resume {
            process = process
                .arg(format!("--resume={session}"))
                .args(["--system-prompt-snapshot", "off"]);
        }
        if let Some(dollars) = call.max_cost {
            process = process.arg(format!("--max-budget-usd={dollars}"));
        }
        // A leading slash would make the prompt a command.
        let lead = if call.prompt.trim_start().starts_with('/') { "Task:\n" } else { "" };
        call.place(process).stdin(format!("{lead}{}", call.prompt).into())
    }
}

#[derive(Default)]
struct Turn {
    session: Option<String>,
    model: Option<String>,
    /// By message id; all there is to go by when no result comes.
    requests: HashMap<String, Usage>,
    worked: bool,
    retried: bool,
    refused_login: bool,
    resets_at: Option<Timestamp>,
    result: Option<Value>,
}

impl Turn {
    fn record(&mut self, event: Value, call: &Call) -> Next {
        match (event["type"].as_str(), event["subtype"].as_str()) {
            (Some("system"), Some("init")) => {
                (self.session, self.model) = (text(&event["session_id"]), text(&event["model"]));
            }
            (Some("system"), Some("api_retry")) => {
                self.retried = true;
                // The first retry may renew a token. The rest would take three minutes.
                if event["error"] == "authentication_failed" && count(&event, &["attempt"]) > 1 {
                    self.refused_login = true;
                    return Next::Abort;
                }
            }
            (Some("rate_limit_event"), _) if event["rate_limit_info"]["status"] == "rejected" => {
                let seconds = event["rate_limit_info"]["resetsAt"].as_i64();
                self.resets_at = seconds.and_then(|seconds| Timestamp::from_second(seconds).ok());
            }
            (Some("assistant"), _) => {
                self.worked |= event["error"].is_null();
                let message = &event["message"];
                self.requests.insert(message["id"].to_string(), tokens(&message["usage"]));
                for block in message["content"].as_array().into_iter().flatten() {
                    let subject =
                        block["input"]["command"].as_str().or(block["input"]["file_path"].as_str());
                    if let Some((tool, subject)) = block["name"].as_str().zip(subject) {
                        call.announce(&format!("{tool} {subject}"));
                    }
                }
            }
            (Some("result"), _) => {
                self.result = Some(event);
                return Next::Finish;
            }
            _ => {}
        }
        Next::Continue
    }

    fn usage(&self) -> Usage {
        let Some(result) = &self.result else { return self.requests.values().copied().sum() };
        // The total counts a resumed session's earlier turns too.
        let cost_usd = match result["model_usage_since_last_result"].as_object() {
            Some(models) => Some(
                models
                    .values()
                    .filter_map(|model| model["costUSD"].as_f64())
                    .fold(0.0, |sum, cost| sum + cost),
            ),
            None => result["total_cost_usd"].as_f64(),
        };
        Usage { cost_usd, ..tokens(&result["usage"]) }
    }

    fn outcome(&self, schema: &Value) -> Option<Result<String, Failure>> {
        if self.refused_login {
            return Some(Err(Failure::fatal("the service refused Claude Code's login", LOGIN)));
        }
        let result = self.result.as_ref()?;
        Some(match (&result["structured_output"], result["is_error"] == true) {
            (_, true) => Err(self.failure(result)),
            (Value::Null, _) => {
                report::extract(result["result"].as_str().unwrap_or_default(), schema)
            }
            (report, _) => report::extract(&report.to_string(), schema),
        })
    }

    fn failure(&self, result: &Value) -> Failure {
        let message = text(&result["result"]).or_else(|| text(&result["errors"][0]));
        let message = message.unwrap_or_else(|| "Claude Code stopped with an error".into());
        let status = result["api_error_status"].as_u64();
        match result["subtype"].as_str() {
            Some("error_max_budget_usd") => Failure::OverBudget,
            Some("error_max_turns") => Failure::out_of_turns(),
            Some("error_max_structured_output_retries") => Failure::NoReport(message),
            Some("error_during_execution") => Failure::Transient(message),
            // It does not retry a 429 that asks for a long wait.
            _ if result["api_error"] == "usage_limit_reached"
                || (status == Some(429) && !self.retried) =>
            {
                Failure::Limited { until: self.resets_at, message }
            }
            _ => Failure::of_service(status, &message, LOGIN),
        }
    }
}

fn tokens(usage: &Value) -> Usage {
    let input = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
    Usage {
        input_tokens: count(usage, &input),
        output_tokens: count(usage, &["output_tokens"]),
        cost_usd: None,
    }
}
