//! Renews a subscription's token without losing it.
//!
//! Any start of Claude Code renews a token that is due, and the service then refuses the old one.
//! Commands such as `auth status` do not wait for the new one to be saved; only a request to the
//! model does. In the sandbox nothing is renewed, since that takes a lock in the home folder.

use std::time::Duration;

use devgate_process::{Launcher, Process};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::Failure;
use crate::failure::last_words;

pub const HINT: &str = "run `claude auth login`, or set a valid ANTHROPIC_API_KEY";
pub const FILE: &str = "$CLAUDE_CONFIG_DIR/.credentials.json";
pub const API_KEY: &str = "ANTHROPIC_API_KEY";

/// Claude Code renews five minutes before the end.
const MARGIN: SignedDuration = SignedDuration::from_mins(6);
const DEADLINE: Duration = Duration::from_secs(90);

/// Jobs that start together would each make a request.
static TURN: Mutex<()> = Mutex::const_new(());

/// Whether the environment gives a key, which Claude Code prefers to a stored login.
pub fn has_key(launcher: &Launcher) -> bool {
    let keys = [API_KEY, "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];
    keys.iter().any(|key| launcher.var(key).is_some())
}

/// When the stored token ends. `None` if there is none, or it is in macOS's keychain.
pub fn expiry(launcher: &Launcher) -> Option<Timestamp> {
    let stored: Value = serde_json::from_slice(&std::fs::read(launcher.path(FILE)?).ok()?).ok()?;
    Timestamp::from_millisecond(stored["claudeAiOauth"]["expiresAt"].as_i64()?).ok()
}

pub fn is_due(launcher: &Launcher) -> bool {
    expiry(launcher).is_some_and(|end| end.duration_since(Timestamp::now()) < MARGIN)
}

pub async fn renew_if_due(claude: Process, launcher: &Launcher) -> Result<(), Failure> {
    let _turn = TURN.lock().await;
    if is_due(launcher) { renew(claude).await } else { Ok(()) }
}

/// The smallest request that there is. `claude` must not be confined.
pub async fn renew(claude: Process) -> Result<(), Failure> {
    let request = claude
        .args(["-p", "--output-format", "json", "--model=haiku", "--max-turns=1", "--tools="])
        .args(["--system-prompt=Answer: ok", "--no-session-persistence", "--safe-mode"])
        .args(["--setting-sources", "user"])
        .env("CLAUDE_CODE_MAX_RETRIES", "1")
        .env("DISABLE_AUTOUPDATER", "1");
    let finished = request.stdin("ok".into()).dir("/").deadline(DEADLINE).seen_out().run().await?;
    let result: Value = serde_json::from_slice(&finished.stdout).unwrap_or_default();
    // A usage limit or a missing model is for the job to meet.
    if result["api_error"] == "no_credential" || result["api_error_status"] == 401 {
        let said = last_words(result["result"].as_str().unwrap_or_default());
        return Err(Failure::fatal(
            &format!("Claude Code's login cannot be renewed: {said}"),
            HINT,
        ));
    }
    Ok(())
}
