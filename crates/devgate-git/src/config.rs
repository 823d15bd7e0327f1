//! The user's git settings, read once.

use crate::command::OVERRIDES;
use crate::{Repo, Result};

pub(crate) struct Config(Vec<Entry>);

pub(crate) struct Entry {
    pub is_local: bool,
    pub key: String,
    pub value: String,
}

impl Config {
    pub fn entries(&self) -> &[Entry] {
        &self.0
    }

    /// `key` has its section and name in lower case, as git lists them.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rfind(|entry| entry.key == key).map(|entry| entry.value.as_str())
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.get(key).is_some_and(is_true)
    }
}

fn is_true(value: &str) -> bool {
    !matches!(value.to_ascii_lowercase().as_str(), "false" | "no" | "off" | "0" | "")
}

impl Repo {
    /// For a caller that can do other work meanwhile; later calls then wait for nothing.
    pub async fn read_config(&self) -> Result<()> {
        self.config().await.map(drop)
    }

    /// `key` has its section and name in lower case.
    pub async fn setting(&self, key: &str) -> Result<Option<&str>> {
        Ok(self.config().await?.get(key))
    }

    pub async fn remote_names(&self) -> Result<Vec<&str>> {
        let keys = self.config().await?.entries().iter().map(|entry| &entry.key);
        Ok(keys.filter_map(|key| key.strip_prefix("remote.")?.strip_suffix(".url")).collect())
    }

    /// Whether the user signs in every repository, even one that a test makes. False until the
    /// settings are read.
    pub fn signs_everywhere(&self) -> bool {
        let entries = self.config.get().into_iter().flat_map(Config::entries);
        entries.filter(|entry| !entry.is_local).any(|entry| {
            ["commit.gpgsign", "tag.gpgsign"].contains(&entry.key.as_str()) && is_true(&entry.value)
        })
    }

    pub(crate) async fn config(&self) -> Result<&Config> {
        let read = || async {
            let fields = self.git(&["config", "--list", "--show-scope", "-z"]).names().await?;
            // The command scope holds settings from the user's environment too.
            let is_own = |pair: &[String]| {
                let setting = pair[1].replacen('\n', "=", 1);
                pair[0] == "command"
                    && OVERRIDES.iter().any(|own| own.eq_ignore_ascii_case(&setting))
            };
            let pairs = fields.chunks_exact(2).filter(|pair| !is_own(pair));
            let entries = pairs.map(|pair| {
                let (key, value) = pair[1].split_once('\n').unwrap_or((&pair[1], "true"));
                let is_local = matches!(pair[0].as_str(), "local" | "worktree");
                Entry { is_local, key: key.to_owned(), value: value.to_owned() }
            });
            Ok(Config(entries.collect()))
        };
        self.config.get_or_try_init(read).await
    }
}
