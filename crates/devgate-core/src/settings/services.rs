//! `prepare`, `start`, `[env]` and `[services]`: what can be wrong with them, and how layers combine.

use std::collections::BTreeMap;

use devgate_model::service::placeholder::{Part, Placeholder, placeholders, services_in};
use devgate_model::service::{Service, ServiceKind, World};
use schemars::JsonSchema;
use serde::Deserialize;
use strum::VariantNames;

use super::file::SettingsFile;
use super::{Picker, Source};

/// A variable's value. People write ports and switches without quotes.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a variable's value must be text, a whole number, true or false")]
pub enum Value {
    Text(String),
    Number(i64),
    Switch(bool),
}

impl Value {
    fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Number(number) => number.to_string(),
            Self::Switch(switch) => switch.to_string(),
        }
    }
}

pub(super) struct Fault {
    /// The key whose line is at fault.
    key: String,
    pub cause: String,
    pub hint: String,
}

impl Fault {
    fn new(key: &str, cause: String, hint: impl Into<String>) -> Self {
        Self { key: key.to_owned(), cause, hint: hint.into() }
    }

    pub fn line_in(&self, text: &str) -> Option<usize> {
        let sets_key = |line: &str| {
            let keys = line.split('=').next().unwrap_or_default();
            keys.split(['.', '[', ']']).any(|key| key.trim().trim_matches(['"', '\'']) == self.key)
        };
        let line = text.lines().position(sets_key);
        line.or_else(|| text.lines().position(|line| line.contains(&self.key))).map(|at| at + 1)
    }
}

pub(super) fn check(file: &SettingsFile) -> Result<(), Fault> {
    let services = stated_services(file);
    for (name, service) in services.iter().flatten() {
        check_service(name, service)?;
        for text in service.run.iter().chain(service.env.values()) {
            // A command may hold a program with braces of its own.
            let is_ours = |found: &Placeholder| match found {
                Placeholder::Service { part, .. } => part.parse::<Part>().is_ok(),
                Placeholder::Port => true,
            };
            for found in placeholders(text).filter(is_ours) {
                check_placeholder(name, found, services.as_ref())?;
            }
        }
    }
    for (name, value) in file.env.iter().flatten() {
        if name.is_empty() || name.contains(['=', '\0']) || value.text().contains('\0') {
            let cause = format!("`{name}` cannot be set as a variable");
            return Err(Fault::new(name, cause, "use letters, digits and `_` in its name"));
        }
        if ["prepare", "setup"].contains(&name.as_str()) {
            let cause = format!("`{name}` stands below `[env]`, where it would be a variable");
            return Err(Fault::new(name, cause, "move it above the first table"));
        }
        for found in placeholders(&value.text()) {
            check_placeholder(name, found, services.as_ref())?;
        }
    }
    Ok(())
}

fn check_service(name: &str, service: &Service) -> Result<(), Fault> {
    let fault = |cause: &str, hint: &str| {
        Err(Fault::new(name, format!("the service `{name}` {cause}"), hint))
    };
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) || !name.chars().all(is_plain) {
        return fault(
            "has a name that no placeholder can hold",
            "use letters, digits, `_` and `-`",
        );
    }
    match service {
        Service { kind: Some(_), run: Some(_), .. } => {
            fault("has both `kind` and `run`", "keep one of them")
        }
        Service { run: Some(run), .. } if run.trim().is_empty() => {
            fault("has an empty command", "write the command that starts it")
        }
        Service { kind: None, run: None, image: None, .. } => fault(
            "is of no known kind",
            "set `kind` to postgres, mysql, redis or mongodb, or give a command in `run`",
        ),
        Service { kind: None, run: None, port: None, .. } => {
            fault("has an image of no known kind", "set `port` to the one that it listens on")
        }
        Service { port: Some(_), image: None, .. } => {
            fault("cannot choose its port", "remove `port`: each run gets a free one")
        }
        _ => Ok(()),
    }
}

fn check_placeholder(
    key: &str,
    found: Placeholder,
    services: Option<&BTreeMap<String, Service>>,
) -> Result<(), Fault> {
    let Placeholder::Service { name, part } = found else { return Ok(()) };
    let exists = match services {
        Some(services) => services.contains_key(name),
        None => name.parse::<ServiceKind>().is_ok(),
    };
    let written = format!("{{{name}.{part}}}");
    if !exists {
        let hint =
            format!("add `{name}` to [services], or write {{{written}}} for the text itself");
        return Err(Fault::new(key, format!("`{written}` names no service"), hint));
    }
    part.parse::<Part>().map(drop).map_err(|_| {
        let hint = format!("use one of: {}", Part::VARIANTS.join(", "));
        Fault::new(key, format!("`{written}`: a service has no `{part}`"), hint)
    })
}

/// With the kinds that names and images stand for.
fn stated_services(file: &SettingsFile) -> Option<BTreeMap<String, Service>> {
    let mut services = file.services.clone()?;
    for (name, service) in services.iter_mut().filter(|(_, service)| service.run.is_none()) {
        let of_image = service.image.as_deref().and_then(ServiceKind::of_image);
        service.kind = service.kind.or(of_image).or(ServiceKind::named(name));
        if service.kind.is_some() {
            service.take_account_from_env();
        }
    }
    Some(services)
}

impl Picker<'_> {
    pub(super) fn world(&mut self) -> World {
        let detected = &self.layers.detected.world;
        let prepare = (detected.prepare.clone(), Source::Detected);
        let prepare = self.pick("prepare", None, |file| file.prepare.clone(), prepare);
        let start = (detected.start.clone(), Source::Detected);
        let start = self.pick("start", None, |file| file.start.clone(), start);
        let mut world = World {
            prepare: prepare.filter(|command| !command.trim().is_empty()),
            start: start.filter(|command| !command.trim().is_empty()),
            ..World::default()
        };
        self.services(&mut world);
        self.variables(&mut world);
        world
    }

    fn services(&mut self, world: &mut World) {
        let layers = self.layers;
        let stated = [(&layers.repository, Source::Repository), (&layers.user, Source::User)]
            .into_iter()
            .find_map(|(file, source)| Some((stated_services(file)?, source)));
        let (services, source) =
            stated.unwrap_or_else(|| (layers.detected.world.services.clone(), Source::Detected));
        for (name, service) in services {
            self.add_service(world, name, service, source);
        }
    }

    fn add_service(&mut self, world: &mut World, name: String, service: Service, source: Source) {
        let shown = serde_json::to_string(&service).unwrap_or_default();
        self.sources.push((format!("services.{name}"), shown, source));
        world.services.insert(name, service);
    }

    /// Variables add up, one by one. A detected one goes with the service that it names.
    fn variables(&mut self, world: &mut World) {
        let layers = self.layers;
        let detected = &layers.detected.world;
        let is_gone =
            |name| detected.services.contains_key(name) && !world.services.contains_key(name);
        let mut chosen = BTreeMap::new();
        for (name, value) in
            detected.env.iter().filter(|(_, value)| !services_in(value).any(is_gone))
        {
            chosen.insert(name, (value.clone(), Source::Detected));
        }
        for (file, source) in
            [(&layers.user, Source::User), (&layers.repository, Source::Repository)]
        {
            chosen.extend(
                file.env.iter().flatten().map(|(name, value)| (name, (value.text(), source))),
            );
        }
        for (name, (value, source)) in chosen {
            // `{postgres.url}` is enough to ask for a PostgreSQL.
            for service in services_in(&value) {
                if let (Ok(kind), false) = (service.parse(), world.services.contains_key(service)) {
                    self.add_service(world, service.to_owned(), Service::of(kind), source);
                }
            }
            self.sources.push((format!("env.{name}"), format!("{value:?}"), source));
            world.env.insert(name.clone(), value);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Author, Layers, parse};
    use super::*;

    fn world(text: &str, detected_world: World) -> World {
        let repository = parse("r", text.as_bytes(), Author::Repository, &[]).unwrap();
        let detected = devgate_detect::Detected { world: detected_world, ..Default::default() };
        Layers { repository, detected, ..Layers::default() }.resolve().0.world
    }

    #[test]
    fn stated_services_replace_detected_ones_and_variables_add_up() {
        let detected = World {
            env: [("A".into(), "{mysql.url}".into()), ("B".into(), "b".into())].into(),
            services: [("mysql".into(), Service::of(ServiceKind::Mysql))].into(),
            ..World::default()
        };
        let stated = world("[env]\nN = 1\n[services]\nvalkey = {}", detected.clone());
        assert_eq!(stated.env, [("B".into(), "b".into()), ("N".into(), "1".into())].into());
        assert_eq!(stated.services, [("valkey".into(), Service::of(ServiceKind::Redis))].into());
        let implied = world("[env]\nA = '{postgres.url}'", detected);
        assert_eq!(Vec::from_iter(implied.services.keys()), ["mysql", "postgres"]);
    }

    #[test]
    fn a_fault_names_its_line() {
        for (text, fault) in [
            ("[services]\npostgress = {}", "r:2: the service `postgress` is of no known kind"),
            ("[services]\ndb = { kind = 'oracle' }", "r:2: unknown value `oracle`"),
            ("[services]\nredis = { port = 1 }", "r:2: the service `redis` cannot choose its port"),
            ("[services]\nq = { image = 'nats' }", "r:2: the service `q` has an image of no known"),
            ("# URL\n[env]\nURL = '{db.url}'", "r:3: `{db.url}` names no service"),
            ("[env]\nURL = '{redis.uri}'", "r:2: `{redis.uri}`: a service has no `uri`"),
            ("[env]\nprepare = 'make db'", "r:2: `prepare` stands below `[env]`"),
            ("[env]\nA = [1]", "r:2: a variable's value must be text"),
        ] {
            let error = parse("r", text.as_bytes(), Author::Repository, &[]).unwrap_err();
            assert!(error.to_string().starts_with(fault), "{error}");
        }
    }
}
