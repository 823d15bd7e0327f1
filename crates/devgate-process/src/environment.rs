//! The variables that children inherit, and those that they do not.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use devgate_model::secret::{self, names_forge_token};

/// What `git rev-parse --local-env-vars` lists in any supported version, and git's namespace.
/// Hooks export these, and they beat `-C`.
pub const GIT_REPOSITORY_VARIABLES: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NAMESPACE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

const CREDENTIAL_SOURCES: &[&str] =
    &["GIT_ASKPASS", "SSH_AGENT_PID", "SSH_ASKPASS", "SSH_AUTH_SOCK", "VSCODE_GIT_IPC_HANDLE"];
/// A shorter value could be part of another variable by chance.
const SHORTEST_TOKEN: usize = 16;

#[derive(Clone, Default)]
pub(crate) struct Environment {
    pub variables: BTreeMap<OsString, OsString>,
    /// The names that the user lets through.
    passed: Vec<String>,
    withheld: BTreeSet<String>,
}

impl Environment {
    pub fn whole(variables: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        Self { variables: variables.into_iter().collect(), ..Self::default() }
    }

    /// `inherited` without tokens, under any name, and without the ways to ask for one.
    pub fn for_children(
        inherited: impl IntoIterator<Item = (OsString, OsString)>,
        passed: &[String],
    ) -> Self {
        let mut environment = Self { passed: passed.to_vec(), ..Self::whole(inherited) };
        environment.variables.retain(|name, _| {
            let name = name.to_string_lossy();
            !GIT_REPOSITORY_VARIABLES.contains(&&*name) && !name.starts_with("GIT_CONFIG_VALUE_")
        });
        let tokens: Vec<String> = (environment.variables.iter())
            .filter(|(name, _)| names_forge_token(&name.to_string_lossy()))
            .map(|(_, token)| token.to_string_lossy().trim().to_owned())
            .filter(|token| token.len() >= SHORTEST_TOKEN)
            .collect();
        environment.withhold(|name, value| {
            names_forge_token(name)
                || CREDENTIAL_SOURCES.contains(&name)
                || tokens.iter().any(|token| value.contains(token))
        });
        environment.set("CI", "true");
        environment.set("GIT_TERMINAL_PROMPT", "0");
        // An empty helper clears those that the user's git settings name.
        environment.set("GIT_CONFIG_PARAMETERS", "'credential.helper='");
        environment
    }

    pub fn withhold(&mut self, is_withheld: impl Fn(&str, &str) -> bool) {
        self.variables.retain(|name, value| {
            let name = name.to_string_lossy().into_owned();
            let stays =
                self.passed.contains(&name) || !is_withheld(&name, &value.to_string_lossy());
            self.withheld.extend((!stays).then_some(name));
            stays
        });
    }

    /// Of the values that came from `inherited`, even those that the user lets through.
    pub fn withhold_secrets(&mut self, inherited: &Self) {
        self.passed.clear();
        self.withhold(|name, value| {
            let is_secret = names_forge_token(name)
                || CREDENTIAL_SOURCES.contains(&name)
                || !secret::in_variable(name, value).is_empty();
            is_secret && inherited.get(name) == Some(value.as_ref())
        });
    }

    pub fn withheld(&self) -> Vec<String> {
        self.withheld.iter().filter(|name| self.get(name).is_none()).cloned().collect()
    }

    pub fn set(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
        self.variables.insert(name.as_ref().into(), value.as_ref().into());
    }

    pub fn get(&self, name: &str) -> Option<&OsStr> {
        let value = self.variables.get(OsStr::new(name));
        value.map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    /// Expands `$VARIABLE/rest`. `None` when that is unset or not an absolute path.
    pub fn path(&self, template: &str) -> Option<PathBuf> {
        let Some(template) = template.strip_prefix('$') else { return Some(template.into()) };
        let mut parts = template.split('/');
        let name = parts.next()?;
        let value = self.get(name).map(|value| match name {
            "GOPATH" => std::env::split_paths(value).next().unwrap_or_default(),
            _ => value.into(),
        });
        let mut path =
            value.filter(|path| path.is_absolute()).or_else(|| self.path(default_of(name)?))?;
        path.extend(parts);
        Some(path)
    }
}

fn default_of(variable: &str) -> Option<&'static str> {
    Some(match variable {
        "BUN_INSTALL" => "$HOME/.bun",
        "CARGO_HOME" => "$HOME/.cargo",
        "CLAUDE_CONFIG_DIR" => "$HOME/.claude",
        "CODEX_HOME" => "$HOME/.codex",
        "GEMINI_CLI_HOME" => "$HOME",
        "GOPATH" => "$HOME/go",
        "GRADLE_USER_HOME" => "$HOME/.gradle",
        "MAVEN_USER_HOME" => "$HOME/.m2",
        "PNPM_HOME" if cfg!(target_os = "macos") => "$HOME/Library/pnpm",
        "PNPM_HOME" => "$XDG_DATA_HOME/pnpm",
        "TMPDIR" => "/tmp",
        "XDG_CACHE_HOME" => "$HOME/.cache",
        "XDG_CONFIG_HOME" => "$HOME/.config",
        "XDG_DATA_HOME" => "$HOME/.local/share",
        "XDG_STATE_HOME" => "$HOME/.local/state",
        "YARN_GLOBAL_FOLDER" => "$HOME/.yarn/berry",
        _ => return None,
    })
}
