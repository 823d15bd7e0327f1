//! Points the real agent programs at a scripted model, and scripts their tools.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::model::{ModelServer, Step};
use crate::tools::tool;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AgentProgram {
    Claude,
    Codex,
    Gemini,
    Opencode,
}

impl AgentProgram {
    pub const ALL: [Self; 4] = [Self::Claude, Self::Codex, Self::Gemini, Self::Opencode];

    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Opencode => "opencode",
        }
    }

    /// Writes the program's settings into `home` and returns its whole environment, with a dummy
    /// key. The environments of several programs can be merged.
    pub fn environment(self, home: &Path, server: &ModelServer) -> BTreeMap<String, String> {
        let url = server.url();
        let program = tool(&format!("agents/node_modules/.bin/{}", self.name()));
        let path =
            format!("{}:{}", program.parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut variables = vec![
            ("PATH", path.as_str()),
            ("HOME", home.to_str().unwrap()),
            // Whatever else a program would call is refused on loopback.
            ("HTTPS_PROXY", &url),
            ("NO_PROXY", "127.0.0.1,localhost"),
        ];
        variables.extend(match self {
            Self::Claude => vec![
                ("ANTHROPIC_BASE_URL", url.as_str()),
                ("ANTHROPIC_API_KEY", "dummy"),
                ("DISABLE_TELEMETRY", "1"),
                ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ],
            Self::Codex => vec![("CODEX_API_KEY", "dummy")],
            Self::Gemini => vec![
                ("GEMINI_API_KEY", "dummy"),
                ("GEMINI_MODEL", "gemini-2.5-pro"),
                ("GOOGLE_GEMINI_BASE_URL", &url),
            ],
            Self::Opencode => vec![
                ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
                ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
            ],
        });
        let (file, settings) = self.settings(&url);
        fs::create_dir_all(home.join(file).parent().unwrap()).unwrap();
        fs::write(home.join(file), settings).unwrap();
        variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
    }

    fn settings(self, url: &str) -> (&'static str, String) {
        match self {
            Self::Claude => (".claude/settings.json", "{}".into()),
            Self::Codex => (
                ".codex/config.toml",
                format!(
                    r#"model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false }}

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "CODEX_API_KEY"
"#
                ),
            ),
            Self::Gemini => {
                let settings = json!({
                    "security": {"auth": {"selectedType": "gemini-api-key"}},
                    "privacy": {"usageStatisticsEnabled": false},
                    "telemetry": {"enabled": false},
                    "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
                });
                (".gemini/settings.json", settings.to_string())
            }
            Self::Opencode => {
                let model = json!({"limit": {"context": 200_000, "output": 8000},
                    "cost": {"input": 1, "output": 5}});
                let provider = json!({"npm": "@ai-sdk/openai-compatible",
                    "options": {"baseURL": format!("{url}/v1"), "apiKey": "dummy"},
                    "models": {"m": model, "other": model}});
                let settings = json!({"model": "mock/m", "enabled_providers": ["mock"],
                    "provider": {"mock": provider}});
                (".config/opencode/opencode.json", settings.to_string())
            }
        }
    }

    pub fn shell(self, command: &str) -> Step {
        match self {
            Self::Claude => Step::tool("Bash", json!({"command": command})),
            Self::Codex => codex_tool("exec_command", &json!({"cmd": command})),
            Self::Gemini => Step::tool("run_shell_command", json!({"command": command})),
            Self::Opencode => Step::tool("bash", json!({"command": command, "description": "run"})),
        }
    }

    /// Creates a file with the program's own editing tool. `path` may be relative to the tree.
    pub fn create(self, path: &str, content: &str) -> Step {
        match self {
            Self::Claude => Step::tool("Write", json!({"file_path": path, "content": content})),
            Self::Codex => {
                let lines: String = content.lines().map(|line| format!("+{line}\n")).collect();
                let patch =
                    format!("*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n");
                codex_tool("apply_patch", &json!(patch))
            }
            Self::Gemini => {
                Step::tool("write_file", json!({"file_path": path, "content": content}))
            }
            Self::Opencode => Step::tool("write", json!({"filePath": path, "content": content})),
        }
    }

    pub fn report(self, report: &Value) -> Step {
        match self {
            Self::Claude => Step::tool("StructuredOutput", report.clone()),
            Self::Codex | Self::Gemini | Self::Opencode => Step::text(report),
        }
    }
}

/// Codex's model calls its tools from JavaScript.
fn codex_tool(name: &str, input: &Value) -> Step {
    Step::tool("exec", json!(format!("text(await tools.{name}({input}))")))
}
