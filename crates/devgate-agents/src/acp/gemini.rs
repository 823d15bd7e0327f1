//! Gemini CLI.

use std::path::{Path, PathBuf};

use fs_err::os::unix::fs::symlink;
use serde_json::json;

use super::{Acp, Preset, Start};
use crate::{Agent, Call, Failure};

const SESSIONS: &str = "$GEMINI_CLI_HOME/.gemini/devgate/";
const STATE: &[&str] = &[
    SESSIONS,
    "$GEMINI_CLI_HOME/.gemini/oauth_creds.json",
    "$GEMINI_CLI_HOME/.gemini/gemini-credentials.json",
    "$GEMINI_CLI_HOME/.gemini/google_accounts.json",
];
/// What Gemini CLI rewrites on each start.
const REWRITTEN: &[&str] = &["history", "projects.json", "projects.json.lock", "tmp"];

const UNUSED_TOOLS: &[&str] = &[
    "activate_skill",
    "enter_plan_mode",
    "google_web_search",
    "invoke_agent",
    "list_background_processes",
    "list_directory",
    "read_background_output",
    "update_topic",
    "web_fetch",
    "write_todos",
];

struct Gemini(PathBuf);

pub fn open(program: PathBuf) -> Box<dyn Agent> {
    Box::new(Acp(Gemini(program)))
}

impl Preset for Gemini {
    fn login(&self) -> &'static str {
        "run `gemini` once and log in, or set a valid GEMINI_API_KEY"
    }

    fn start(&self, call: &Call, own: &Path) -> Result<Start, Failure> {
        let launcher = call.launcher_with(STATE);
        if let Some(sessions) = launcher.path(SESSIONS) {
            mirror_home(&sessions, own)?;
        }
        let mut unused = UNUSED_TOOLS.to_vec();
        if !call.edits() {
            unused.extend(["replace", "write_file"]);
        }
        if call.has_shell() {
            unused.extend(["glob", "grep_search"]);
        } else {
            unused.push("run_shell_command");
        }
        let (system, policy) = (own.join("system.md"), own.join("policy.toml"));
        fs_err::write(&system, call.system_with(&["GEMINI.md", "AGENTS.md", "CLAUDE.md"]))?;
        let rule = format!(
            "[[rule]]\ntoolName = {}\ndecision = \"deny\"\npriority = 999\n",
            json!(unused)
        );
        fs_err::write(&policy, rule)?;
        let process = launcher
            .program(&self.0)
            .args(["--acp", "--extensions=none", "--policy"])
            .arg(policy)
            .args(call.model.map(|model| format!("--model={model}")))
            .env("GEMINI_CLI_HOME", own)
            .env("GEMINI_SYSTEM_MD", system)
            // This shuts out the repository's settings, and its GEMINI.md too.
            .env("GEMINI_CLI_TRUST_WORKSPACE", "false")
            .env("GEMINI_CLI_NO_RELAUNCH", "true")
            .env("GEMINI_SANDBOX", "false")
            .env("NO_BROWSER", "true");
        // Started outside the tree, it reads the user's `.env` before the repository's.
        Ok(Start { process: call.place(process).dir(own), preamble: String::new() })
    }
}

/// Gemini CLI must create files beside its settings, so it gets a folder of links to them.
fn mirror_home(sessions: &Path, home: &Path) -> std::io::Result<()> {
    let (real, mirror) = (sessions.with_file_name(""), home.join(".gemini"));
    fs_err::create_dir(&mirror)?;
    for entry in fs_err::read_dir(&real)? {
        let name = entry?.file_name();
        if !REWRITTEN.iter().any(|rewritten| name == *rewritten) {
            symlink(real.join(&name), mirror.join(&name))?;
        }
    }
    let variables = [real.join(".env"), real.with_file_name(".env")];
    if let Some(file) = variables.iter().find(|file| file.exists()) {
        symlink(file, home.join(".env"))?;
    }
    symlink(sessions, mirror.join("tmp"))
}
