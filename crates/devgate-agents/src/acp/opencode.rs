//! opencode.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::{Acp, Preset, Start};
use crate::{Agent, Call, Failure};

const STATE: &[&str] = &["$XDG_DATA_HOME/opencode/", "$XDG_STATE_HOME/opencode/"];
const SETTINGS: &str = "OPENCODE_CONFIG_CONTENT";

struct Opencode(PathBuf);

pub fn open(program: PathBuf) -> Box<dyn Agent> {
    Box::new(Acp(Opencode(program)))
}

impl Preset for Opencode {
    fn login(&self) -> &'static str {
        "run `opencode auth login`, or set a valid key for its provider"
    }

    fn reports_cost(&self) -> bool {
        true
    }

    fn start(&self, call: &Call, own: &Path) -> Result<Start, Failure> {
        if let Some(path) = plugins(call) {
            return Err(Failure::fatal(
                &format!("opencode would run the plugins that the repository has in {path}"),
                "choose another agent with --agent, or move those plugins to your own opencode settings",
            ));
        }
        let launcher = call.launcher_with(STATE);
        if let Some(folder) = launcher.path("$XDG_CONFIG_HOME/opencode") {
            // opencode does not start without it, and could not create it.
            fs_err::create_dir_all(folder)?;
        }
        // In a file, since `{env:…}` and `{file:…}` are expanded anywhere in the settings.
        let system = own.join("system.md");
        fs_err::write(&system, call.system_with(&["AGENTS.md", "CLAUDE.md"]))?;
        let mut tools = vec!["read", "external_directory"];
        tools.extend(if call.has_shell() { &["bash"][..] } else { &["glob", "grep"] });
        tools.extend(call.edits().then_some("edit"));
        let mut permission = json!({"*": "deny"});
        for tool in tools {
            permission[tool] = json!("allow");
        }
        let prompt = format!("{{file:{}}}", system.display());

        let users =
            launcher.var(SETTINGS).map(|text| serde_json::from_slice(text.as_encoded_bytes()));
        let mut settings: Map<String, Value> = users
            .transpose()
            .map_err(|error| {
                Failure::fatal(&format!("{SETTINGS}: {error}"), "make it a plain JSON object")
            })?
            .unwrap_or_default();
        let agents = json!({
            "devgate": {"mode": "primary", "prompt": prompt, "permission": permission},
            "title": {"disable": true},
        });
        let ours = [
            ("agent", agents),
            ("default_agent", json!("devgate")),
            ("share", json!("disabled")),
            ("snapshot", json!(false)),
            // Both would run programs that the repository names.
            ("formatter", json!(false)),
            ("lsp", json!(false)),
        ];
        settings.extend(ours.map(|(key, value)| (key.to_owned(), value)));
        let process = launcher
            .program(&self.0)
            .args(["acp", "--pure"])
            .env(SETTINGS, Value::from(settings).to_string())
            // This shuts out the repository's settings, and its AGENTS.md too.
            .env("OPENCODE_DISABLE_PROJECT_CONFIG", "1")
            .env("OPENCODE_DISABLE_AUTOUPDATE", "1");
        Ok(Start { process: call.place(process), preamble: String::new() })
    }
}

/// Where the repository has plugins. opencode loads them whatever its flags say.
fn plugins(call: &Call) -> Option<&'static str> {
    let mut folders = [".opencode/plugin", ".opencode/plugins"].into_iter();
    let mut files =
        ["opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"]
            .into_iter();
    let exists = |name: &&str| call.workdir.join(name).exists();
    // An escape could spell the key too.
    let names_none =
        |text: String| !["\"plugin", "\\u006", "\\u007"].iter().any(|sign| text.contains(sign));
    folders
        .find(exists)
        .or_else(|| files.find(|name| exists(name) && !call.read(name).is_some_and(names_none)))
}
