//! The user's environment: the only source of tokens.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::time::Duration;

use devgate_model::secret::names_forge_token;
use secrecy::SecretString;

const HELPER_DEADLINE: Duration = Duration::from_secs(20);

#[derive(Clone, Default)]
pub struct Environment(BTreeMap<String, String>);

pub(crate) struct Token {
    pub value: SecretString,
    /// Where it came from, for messages.
    pub source: String,
}

impl Environment {
    pub fn current() -> Self {
        std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect()
    }

    /// A blank value counts as unset.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub(crate) fn first(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.get(name))
    }

    pub(crate) fn token(&self, names: &[&str]) -> Option<Token> {
        names.iter().find_map(|&name| Some(Token::new(self.get(name)?, name)))
    }

    /// `gh` and `glab` give a variable's token for any host, so they get no such variable.
    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let kept = self.0.iter().filter(|(name, _)| !names_forge_token(name));
        command.env_clear().envs(kept).current_dir("/").stdin(Stdio::null());
        command
    }

    /// The token that a forge's own program keeps.
    pub(crate) async fn token_from(&self, program: &str, args: &[&str]) -> Option<Token> {
        let mut command = tokio::process::Command::from(self.command(program));
        let output = command.args(args).kill_on_drop(true).output();
        let output = tokio::time::timeout(HELPER_DEADLINE, output).await.ok()?.ok()?;
        let value = str::from_utf8(&output.stdout).ok()?.trim();
        (output.status.success() && !value.is_empty())
            .then(|| Token::new(value, &format!("`{program}`'s login")))
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

impl Token {
    pub fn new(value: &str, source: &str) -> Self {
        Self { value: value.into(), source: source.into() }
    }
}
