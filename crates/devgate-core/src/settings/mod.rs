//! devgate's own settings: flags over the repository's file over the user's over what is detected.

mod checks;
pub mod file;
mod parse;
mod services;
pub mod strength;
pub mod survey;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use devgate_detect::Detected;
use devgate_model::agent::AgentSpec;
use devgate_model::check::{Check, DEFAULT_TIMEOUT};
use devgate_model::forge::ForgeKind;
use devgate_model::service::World;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use self::file::SettingsFile;
pub use self::parse::{Author, SettingsError, parse};
use crate::job::Role;

pub const FILE_NAME: &str = "devgate.toml";
const CI_TIMEOUT: Duration = Duration::from_secs(3 * 570);

/// The rules of one run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub setup: Option<String>,
    pub copy: Vec<String>,
    #[serde(default, skip_serializing_if = "World::is_empty")]
    pub world: World,
    #[serde(default)]
    pub known_failures: Vec<String>,
    /// `None` when no check is set or detected.
    pub checks: Option<Vec<Check>>,
    /// What CI runs and these checks do not, each as a line of plain text with the reason.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
    /// The programs of pinned toolchains, which go before the user's `PATH`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub toolchains: Vec<PathBuf>,
    #[serde(default)]
    pub search: survey::Search,
    /// Empty when no agent is set or installed.
    pub workers: BTreeMap<Role, Worker>,
    pub fallback: Option<AgentSpec>,
    pub job_timeout: Duration,
    /// The repository's additions to each role's prompt.
    pub prompts: BTreeMap<Role, String>,
    pub forge: Option<ForgeKind>,
    pub forge_url: Option<String>,
    pub always_draft: bool,
    #[serde(default)]
    pub public_images: bool,
    #[serde(default)]
    pub notify: Option<String>,
    #[serde(default)]
    pub team: crate::team_rules::TeamFiles,
    pub labels: Vec<String>,
    pub reviewers: Vec<String>,
    #[serde(default)]
    pub review_bots: Vec<String>,
    pub ci_timeout: Duration,
    pub pre_push: bool,
    #[serde(default)]
    pub strength: devgate_model::strength::Budget,
    pub sandbox: bool,
    pub writable: Vec<PathBuf>,
    #[serde(default)]
    pub pass_env: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Worker {
    pub agent: AgentSpec,
    pub model: Option<String>,
}

/// The settings that flags can give.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Flags {
    pub agent: Option<AgentSpec>,
    pub model: Option<String>,
    pub forge: Option<ForgeKind>,
    pub no_sandbox: bool,
    #[serde(default)]
    pub use_local_services: bool,
}

impl Flags {
    /// These flags, with those of an earlier command where they say nothing.
    pub fn over(self, earlier: Self) -> Self {
        Self {
            model: self.model.or(earlier.model.filter(|_| self.agent.is_none())),
            agent: self.agent.or(earlier.agent),
            forge: self.forge.or(earlier.forge),
            no_sandbox: self.no_sandbox || earlier.no_sandbox,
            use_local_services: self.use_local_services || earlier.use_local_services,
        }
    }
}

#[derive(Default)]
pub struct Layers {
    pub flags: Flags,
    pub repository: SettingsFile,
    pub user: SettingsFile,
    /// The checks of the `[checks]` table, with what their commands show about them.
    pub described: Vec<Check>,
    pub detected: Detected,
    pub toolchains: Vec<PathBuf>,
    pub detected_agent: Option<AgentSpec>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Source {
    Flag,
    #[strum(to_string = "devgate.toml")]
    Repository,
    #[strum(to_string = "config.toml")]
    User,
    Detected,
    Default,
}

/// Each setting's key, its value as JSON, and where that came from.
pub type Sources = Vec<(String, String, Source)>;

struct Picker<'a> {
    layers: &'a Layers,
    sources: Sources,
}

impl Picker<'_> {
    fn pick<T: Serialize>(
        &mut self,
        key: &str,
        flag: Option<T>,
        read: impl Fn(&SettingsFile) -> Option<T>,
        last: (Option<T>, Source),
    ) -> Option<T> {
        let candidates = [
            (flag, Source::Flag),
            (read(&self.layers.repository), Source::Repository),
            (read(&self.layers.user), Source::User),
            last,
        ];
        let found = candidates.into_iter().find(|(value, _)| value.is_some());
        let (value, source) = found.unwrap_or((None, Source::Default));
        let shown = serde_json::to_string(&value).unwrap_or_default();
        self.sources.push((key.to_owned(), shown, source));
        value
    }

    fn or<T: Serialize + Clone>(
        &mut self,
        key: &str,
        read: impl Fn(&SettingsFile) -> Option<T>,
        default: T,
    ) -> T {
        self.pick(key, None, read, (Some(default.clone()), Source::Default)).unwrap_or(default)
    }

    fn maybe<T: Serialize>(
        &mut self,
        key: &str,
        flag: Option<T>,
        read: impl Fn(&SettingsFile) -> Option<T>,
    ) -> Option<T> {
        self.pick(key, flag, read, (None, Source::Default))
    }

    fn time(
        &mut self,
        key: &str,
        read: impl Fn(&SettingsFile) -> Option<file::Span>,
        default: Duration,
    ) -> Duration {
        let time = self.or(key, |file| read(file).map(|span| span.0), default);
        if let (Some(row), Ok(signed)) =
            (self.sources.last_mut(), jiff::SignedDuration::try_from(time))
        {
            row.1 = format!("\"{signed:#}\"");
        }
        time
    }

    /// `--agent` is for the whole run: it also replaces the roles' agents, and models that were
    /// chosen for another agent.
    fn workers(&mut self) -> BTreeMap<Role, Worker> {
        let Layers { flags, repository, user, detected_agent, .. } = self.layers;
        let detected = (detected_agent.clone(), Source::Detected);
        let default =
            self.pick("agent.default", flags.agent.clone(), |f| f.agent.default.clone(), detected);
        let suits =
            |file: &SettingsFile| file.agent.default.is_none() || file.agent.default == default;
        let read_model = |file: &SettingsFile| file.agent.model.clone().filter(|_| suits(file));
        let model = self.maybe("agent.model", flags.model.clone(), read_model);
        let mut workers = BTreeMap::new();
        for &role in Role::VARIANTS {
            let layers = [(repository, Source::Repository), (user, Source::User)];
            let own = layers
                .into_iter()
                .find_map(|(file, source)| Some((file.agent.roles.get(&role)?, source)));
            let own = own.filter(|(own, _)| {
                flags.agent.is_none() || own.agent.is_none() || own.agent == flags.agent
            });
            let own_agent = own.and_then(|(own, _)| own.agent.clone());
            let Some(agent) = own_agent.or(default.clone()) else { continue };
            let is_default = Some(&agent) == default.as_ref();
            let own_model = own.and_then(|(own, _)| own.model.clone());
            let model = match is_default {
                true => flags.model.clone().or(own_model).or(model.clone()),
                false => own_model,
            };
            let worker = Worker { agent, model };
            if let Some((_, source)) = own {
                let shown = serde_json::to_string(&worker).unwrap_or_default();
                self.sources.push((format!("agent.roles.{role}"), shown, source));
            }
            workers.insert(role, worker);
        }
        workers
    }
}

impl Layers {
    pub fn resolve(&self) -> (Settings, Sources) {
        let mut from = Picker { layers: self, sources: Vec::new() };
        let detected_setup = (self.detected.setup.clone(), Source::Detected);
        let copy = |file: &SettingsFile| {
            Some(
                file.copy.as_ref()?.iter().map(|p| p.0.clone()).filter(|p| !p.is_empty()).collect(),
            )
        };
        let sandbox_flag = self.flags.no_sandbox.then_some(false);
        let sandbox = |file: &SettingsFile| file.sandbox.as_ref()?.enabled;
        let settings = Settings {
            setup: from
                .pick("setup", None, |file| file.setup.clone(), detected_setup)
                .filter(|setup| !setup.trim().is_empty()),
            copy: from.or("copy", copy, Vec::new()),
            world: from.world(),
            known_failures: from.or(
                "known_failures",
                |file| file.known_failures.clone(),
                Vec::new(),
            ),
            checks: from.checks(),
            left_out: self.detected.left_out.clone(),
            toolchains: self.toolchains.clone(),
            search: from.search(),
            workers: from.workers(),
            fallback: from.maybe("agent.fallback", None, |file| file.agent.fallback.clone()),
            job_timeout: from.time("agent.timeout", |file| file.agent.timeout, DEFAULT_TIMEOUT),
            prompts: BTreeMap::new(),
            forge: from.maybe("forge.kind", self.flags.forge, |file| file.forge.kind),
            forge_url: from.maybe("forge.url", None, |file| file.forge.url.clone()),
            always_draft: from.or("pr.draft", |file| file.pr.draft, false),
            public_images: from.or("pr.images", |file| file.pr.images, false),
            notify: from.maybe("notify", None, |file| file.notify.clone()),
            team: Default::default(),
            labels: from.or("pr.labels", |file| file.pr.labels.clone(), Vec::new()),
            reviewers: from.or("pr.reviewers", |file| file.pr.reviewers.clone(), Vec::new()),
            review_bots: from.or("follow.bots", |file| file.follow.bots.clone(), Vec::new()),
            ci_timeout: from.time("ci.timeout", |file| file.ci.timeout, CI_TIMEOUT),
            strength: strength::budget(
                from.maybe("strength.budget", None, |it| it.strength.budget),
            ),
            pre_push: from.or("hooks.pre_push", |file| file.hooks.pre_push, true),
            sandbox: from.pick(
                "sandbox.enabled",
                sandbox_flag,
                sandbox,
                (Some(true), Source::Default),
            ) != Some(false),
            pass_env: from.or(
                "sandbox.pass_env",
                |f| f.sandbox.as_ref()?.pass_env.clone(),
                Vec::new(),
            ),
            writable: from.or(
                "sandbox.writable",
                |f| f.sandbox.as_ref()?.writable.clone(),
                Vec::new(),
            ),
        };
        (settings, from.sources)
    }
}

impl Settings {
    pub fn checks(&self) -> &[Check] {
        self.checks.as_deref().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layers(repository: &str, user: &str) -> Layers {
        Layers {
            repository: parse("r", repository.as_bytes(), Author::Repository, &["codex"]).unwrap(),
            user: parse("u", user.as_bytes(), Author::User, &["claude"]).unwrap(),
            ..Layers::default()
        }
    }

    #[test]
    fn a_model_goes_only_to_the_agent_it_was_chosen_for() {
        let user = "[agent]\ndefault = 'claude'\nmodel = 'opus'";
        let mut layers = layers("[agent]\nroles.evaluate = { agent = 'codex' }", user);
        let workers = layers.resolve().0.workers;
        assert_eq!(workers[&Role::Code].model.as_deref(), Some("opus"));
        assert_eq!(
            workers[&Role::Evaluate],
            Worker { agent: "codex".parse().unwrap(), model: None }
        );
        layers.flags.agent = Some(AgentSpec::Host);
        let host = Worker { agent: AgentSpec::Host, model: None };
        assert!(layers.resolve().0.workers.values().all(|worker| *worker == host));
    }
}
