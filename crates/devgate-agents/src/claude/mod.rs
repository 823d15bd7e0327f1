//! Claude Code, through `claude -p`.

mod login;
mod turn;

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use devgate_process::{Launcher, Process};
use serde_json::json;

use self::turn::Turn;
use crate::{Access, Agent, Attempt, Call, Failure, events};

const STATE: &[&str] = &["$CLAUDE_CONFIG_DIR/projects/", login::FILE];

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

    fn warning(&self, launcher: &Launcher) -> Option<&'static str> {
        (launcher.var(login::API_KEY).is_some() && login::expiry(launcher).is_some()).then_some(
            "ANTHROPIC_API_KEY is set, so Claude Code bills that key and not your subscription; \
             unset it to use the subscription",
        )
    }

    async fn check_login(&self, launcher: &Launcher) -> Result<(), Failure> {
        let claude = self.program(&launcher.plain());
        let is_in_keychain = cfg!(target_os = "macos") && login::expiry(launcher).is_none();
        if login::has_key(launcher) {
            Ok(())
        } else if login::is_due(launcher) || is_in_keychain {
            login::renew(claude).await
        } else {
            events::check_login(claude.args(["auth", "status"]), login::HINT).await
        }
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
        let outside = || self.program(&call.launcher.plain());
        let has_key = login::has_key(&call.launcher);
        if !has_key {
            login::renew_if_due(outside(), &call.launcher).await?;
        }
        let outcome = self.start(call, turn).await;
        let is_refused =
            matches!(&outcome, Err(Failure::Fatal { hint, .. }) if hint == login::HINT);
        let may_have_expired = cfg!(target_os = "macos") || login::is_due(&call.launcher);
        if is_refused && !has_key && may_have_expired {
            login::renew(outside()).await?;
            if !login::is_due(&call.launcher) {
                return Err(Failure::Transient(
                    "Claude Code's login expired, and is renewed".into(),
                ));
            }
        }
        outcome
    }

    async fn start(&self, call: &Call<'_>, turn: &mut Turn) -> Result<String, Failure> {
        let is_bare = can_go_bare(call);
        let has_own =
            ["CLAUDE.md", ".claude/CLAUDE.md"].iter().any(|name| call.workdir.join(name).exists());
        let unread: &[&str] = if has_own && !is_bare { &[] } else { &["CLAUDE.md", "AGENTS.md"] };
        let system = call.scratch_file(&call.system_with(unread))?;
        let shell = call.plain_bash()?;
        let mut mcp_flag = "--strict-mcp-config";
        loop {
            let mut process =
                self.process(call, system.path()).arg(mcp_flag).args(is_bare.then_some("--bare"));
            if let Some(folder) = &shell {
                process = process.env("CLAUDE_CODE_SHELL", folder.path().join("bash"));
            }
            let finished = events::follow(process, |event| turn.record(event, call)).await?;
            match turn.outcome(call.schema) {
                Some(outcome) => return outcome,
                // Where an organisation manages the servers, only their tools can be kept out.
                None if finished.output.contains(&format!("You cannot use {mcp_flag}")) => {
                    mcp_flag = "--disallowedTools=mcp__*";
                }
                None => return Err(Failure::of_exit(&finished)),
            }
        }
    }

    fn process(&self, call: &Call, system: &Path) -> Process {
        let (tools, allowed) = match call.access {
            Access::Edit | Access::Revise => ("Bash,Read,Edit,Write", "Bash,Read,Edit(./**)"),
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
            .arg("--disable-slash-commands")
            .args(["--settings", &settings.to_string()])
            // The repository's CLAUDE.md, but not its settings.
            .args(["--setting-sources", "user", "--add-dir", "."])
            .env("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD", "1")
            .env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1")
            // Otherwise an `@path` in an issue's text would send that file.
            .env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1")
            // The short descriptions of the tools, which only its newest models get by default.
            .env("CLAUDE_CODE_SIMPLE_SYSTEM_PROMPT", "1")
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

/// `--bare` halves what each request says of the tools. It has no `Write`, and reads no stored login
/// and no instructions; devgate can stand in only for one file that imports no other.
fn can_go_bare(call: &Call) -> bool {
    let users = ["$CLAUDE_CONFIG_DIR/CLAUDE.md", "$CLAUDE_CONFIG_DIR/rules"];
    let users = users.iter().filter_map(|path| call.launcher.path(path));
    let repositorys = [".claude/CLAUDE.md", ".claude/rules"].map(|path| call.workdir.join(path));
    call.access != Access::Edit
        && call.launcher.var(login::API_KEY).is_some()
        && !users.chain(repositorys).any(|path| path.exists())
        && !call.read("CLAUDE.md").is_some_and(|text| text.contains('@'))
}
