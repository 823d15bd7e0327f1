//! Decides which services a project gets on this machine, and what becomes of the user's addresses.

mod told;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use devgate_model::service::address::{Destination, Fate, Route, is_nearby, redirect};
use devgate_model::service::connection::NOWHERE;
use devgate_model::service::placeholder::{Part, services_in};
use devgate_model::service::store::Store;
use devgate_model::service::{Service, ServiceKind, World};
use devgate_process::Launcher;

use crate::server::Means;
use crate::settings_file::{self, SettingsFile};
use crate::{Error, container, kinds, program};

/// Many programs set `CI` on a developer's machine. Only a CI system sets one of these too.
const CI_SYSTEMS: [&str; 12] = [
    "GITHUB_ACTIONS",
    "GITEA_ACTIONS",
    "FORGEJO_ACTIONS",
    "GITLAB_CI",
    "CIRCLECI",
    "BUILDKITE",
    "TRAVIS",
    "DRONE",
    "CI_PIPELINE_NUMBER",
    "BITBUCKET_BUILD_NUMBER",
    "CIRRUS_CI",
    "TF_BUILD",
];

/// The lists of variables that projects commit. The later one wins.
const COMMITTED: [&str; 2] = [".env", ".env.test"];

/// What lies around a run.
pub struct Outside<'a> {
    /// The user's environment.
    pub variables: Vec<(String, String)>,
    pub pass_env: &'a [String],
    /// The user's checkout, and the paths in it whose addresses are to be replaced.
    pub checkout: &'a Path,
    pub copy: &'a [String],
    /// The user's own servers, of kinds that the project uses.
    pub local: &'a [Store],
    /// The variables are a job's, so they lead to that job's services.
    pub is_in_job: bool,
}

impl Outside<'_> {
    pub fn own_variables() -> Vec<(String, String)> {
        let variables = std::env::vars_os();
        variables
            .map(|(name, value)| (name.display().to_string(), value.display().to_string()))
            .collect()
    }

    /// Whether the servers nearby are a CI job's own.
    fn is_ci(&self) -> bool {
        let names_system = |(name, value): &(String, String)| {
            CI_SYSTEMS.contains(&name.as_str()) && !["", "0", "false"].contains(&value.as_str())
        };
        !self.is_in_job && self.variables.iter().any(names_system)
    }
}

/// The world of a run, with the services that stand in for the user's.
#[derive(Default)]
pub struct Cast {
    pub(crate) world: World,
    pub(crate) means: BTreeMap<String, Result<Means, String>>,
    /// Of the user's variables, but for those that the world sets.
    pub(crate) fates: BTreeMap<String, Fate>,
    /// The user's addresses that children get as they are.
    pub(crate) passed: BTreeMap<String, String>,
    pub(crate) files: Vec<SettingsFile>,
    /// Lead a client's defaults away from a local server for which there is no stand-in.
    pub(crate) dead_ends: Vec<&'static str>,
    exposed: Vec<Store>,
}

impl Cast {
    /// `launcher` asks a container engine whether it works, if a service needs one.
    pub async fn new(declared: &World, outside: &Outside<'_>, launcher: &Launcher) -> Self {
        let mut cast = Self { world: declared.clone(), ..Self::default() };
        let mut meant = cast.find_addresses(declared, outside);
        meant.extend(outside.local.iter().filter(|_| outside.is_ci()));
        cast.exposed =
            outside.local.iter().copied().filter(|store| !meant.contains(store)).collect();
        for kind in cast.exposed.iter().filter_map(|store| store.kind()) {
            if stand_in(&mut cast.world, kind).is_none() {
                let defaults = kinds::of(kind).facts().defaults.iter();
                cast.dead_ends
                    .extend(defaults.filter(|(_, part)| *part == Part::Host).map(|(name, _)| name));
            }
        }
        for (name, service) in cast.world.services.clone() {
            let means = means(&service, launcher).await;
            let has_jobs_own =
                service.kind.is_some_and(|kind| meant.contains(&Store::Startable(kind)));
            if means.is_err() && has_jobs_own {
                cast.world.services.remove(&name);
                cast.world.env.retain(|_, value| services_in(value).all(|used| used != name));
            } else {
                cast.means.insert(name, means);
            }
        }
        cast.fates.retain(|name, _| !cast.world.env.contains_key(name));
        cast
    }

    /// Returns the kinds of server that the user or the CI job lets children reach.
    fn find_addresses(&mut self, declared: &World, outside: &Outside) -> BTreeSet<Store> {
        let is_passed = |name: &str| outside.pass_env.iter().any(|passed| passed == name);
        let (passed, open): (Vec<_>, Vec<_>) =
            outside.variables.iter().cloned().partition(|(name, _)| is_passed(name));
        let mut meant = BTreeSet::new();
        let mut let_through = |_: &mut World, to: Destination| {
            meant.extend(to.store);
            Route::AsItIs
        };
        let texts = settings_file::read_all(outside.checkout, outside.copy);
        let mut addresses = redirect(&passed, &mut self.world, &mut let_through);
        for (path, text) in texts.iter().filter(|_| !outside.pass_env.is_empty()) {
            let is_other = |name: &str| !is_passed(name);
            SettingsFile::redirected(
                path.clone(),
                text.clone(),
                &is_other,
                &mut self.world,
                &mut |world, to| {
                    if to.host.is_empty() { Route::AsItIs } else { let_through(world, to) }
                },
            );
        }
        let mut route = |world: &mut World, to: Destination| {
            if is_nearby(to.host) && outside.is_ci() {
                return let_through(world, to);
            }
            replace(world, to)
        };
        self.fates = redirect(&open, &mut self.world, &mut route);
        for (path, text) in texts {
            self.files.extend(SettingsFile::redirected(
                path,
                text,
                &is_passed,
                &mut self.world,
                &mut route,
            ));
        }
        self.revive_dead_ends();
        self.override_committed(declared, outside);
        addresses.extend(self.fates.extract_if(.., |_, fate| *fate == Fate::Passed));
        let as_they_are = outside.variables.iter().filter(|(name, _)| addresses.contains_key(name));
        self.passed = as_they_are.cloned().collect();
        meant
    }

    /// A CI file may give an address with no service behind it. A stand-in serves it, if one can.
    fn revive_dead_ends(&mut self) {
        let variables: Vec<_> = self.world.env.clone().into_iter().collect();
        let mut route = |world: &mut World, to: Destination| match to.host {
            NOWHERE => replace(world, to),
            _ => Route::AsItIs,
        };
        for (name, fate) in redirect(&variables, &mut self.world, &mut route) {
            if let Fate::Replaced(value) = fate {
                self.world.env.insert(name, value);
            }
        }
    }

    /// A committed `.env` cannot be rewritten, but its loaders let the environment win. Only an
    /// address that must mean one of the project's own services is overridden.
    fn override_committed(&mut self, declared: &World, outside: &Outside) {
        if declared.services.is_empty() {
            return;
        }
        let mut paths = COMMITTED.map(str::to_owned).to_vec();
        paths.retain(|path| !outside.copy.contains(path));
        let files = settings_file::read_all(outside.checkout, &paths);
        let variables = files.iter().flat_map(|(path, text)| settings_file::variables(path, text));
        let variables = Vec::from_iter(BTreeMap::from_iter(variables));
        let mut route = |_: &mut World, to: Destination| {
            let own = to.store.and_then(Store::kind).and_then(|kind| declared.service_of(kind));
            own.filter(|_| is_nearby(to.host))
                .map_or(Route::AsItIs, |name| Route::Service(name.into()))
        };
        for (name, fate) in redirect(&variables, &mut self.world, &mut route) {
            let is_set = outside.variables.iter().any(|(set, _)| *set == name);
            if let (Fate::Replaced(value), false) = (fate, is_set) {
                self.world.env.entry(name).or_insert(value);
            }
        }
    }

    pub fn world(&self) -> &World {
        &self.world
    }

    /// The user's servers that the project's code could reach by an address of its own.
    pub fn exposed(&self) -> &[Store] {
        &self.exposed
    }

    pub fn is_empty(&self) -> bool {
        let sets_nothing =
            self.fates.is_empty() && self.passed.is_empty() && self.dead_ends.is_empty();
        self.world.is_empty() && sets_nothing && self.files.is_empty() && self.exposed.is_empty()
    }

    /// Fails if there is no way to start one of the services.
    pub fn check(&self) -> Result<(), Error> {
        self.world.services.keys().try_for_each(|name| self.means_of(name).map(drop))
    }

    pub(crate) fn means_of(&self, name: &str) -> Result<Means, Error> {
        self.means[name].clone().map_err(|why| {
            let facts = self.world.services[name].kind.map(|kind| kinds::of(kind).facts());
            let (cause, hint) = match facts {
                Some(facts) => (
                    format!("`{}` is not installed, and {why}", facts.programs.join("` or `")),
                    format!("install it ({}), or start Docker or Podman", facts.packages),
                ),
                None => (
                    format!("it needs a container, and {why}"),
                    "start Docker or Podman, or name the services under [services] in devgate.toml"
                        .into(),
                ),
            };
            Error::Unavailable { name: name.to_owned(), cause, hint }
        })
    }
}

fn replace(world: &mut World, to: Destination) -> Route {
    let kind = to.store.and_then(Store::kind);
    kind.and_then(|kind| stand_in(world, kind)).map_or(Route::Nowhere, Route::Service)
}

/// An image that nobody named is not fetched.
fn stand_in(world: &mut World, kind: ServiceKind) -> Option<String> {
    let can_start = world.service_of(kind).is_some() || program::find(kind, None).is_some();
    can_start.then(|| world.provide(kind))
}

async fn means(service: &Service, launcher: &Launcher) -> Result<Means, String> {
    let image = service.image.as_deref();
    if let Some(kind) = service.kind
        && let Some(program) = program::find(kind, image)
    {
        if !program::can_stand_for(kind, &program, image)
            && let Ok(engine) = container::engine(launcher).await
        {
            return Ok(Means::Container(engine));
        }
        // The tests may not need what it lacks.
        return Ok(Means::Program(program));
    }
    let is_installed =
        |run: &&String| which::which(run.split_whitespace().next().unwrap_or_default()).is_ok();
    match service.run.as_ref().filter(|run| service.image.is_none() || is_installed(run)) {
        Some(run) => Ok(Means::Command(run.clone())),
        None if container::image(service).is_none() => Err("it has no image".to_owned()),
        None => container::engine(launcher).await.map(Means::Container),
    }
}
