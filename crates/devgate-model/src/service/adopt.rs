//! Takes the services and variables of a CI job or a compose file into a world.

use std::collections::BTreeMap;

use super::address::{Destination, Fate, Route, is_nearby, redirect};
use super::placeholder::Part;
use super::store::Store;
use super::{MYSQL_ROOT_PASSWORD, Service, ServiceKind, World};

impl Service {
    /// `port` is the one inside the container. The account and the database are read from the
    /// variables that the usual images take.
    pub fn of_container(image: &str, env: BTreeMap<String, String>, port: Option<u16>) -> Self {
        let image_name = image.rsplit('/').next().and_then(|name| name.split([':', '-']).next());
        let Some(kind) = ServiceKind::of_image(image) else {
            let port = port.or_else(|| Store::named(image_name?)?.usual_port());
            return Self { image: Some(image.to_owned()), env, port, ..Self::default() };
        };
        let mut service = Self { image: Some(image.to_owned()), env, ..Self::of(kind) };
        service.take_account_from_env();
        // What the images do when they are told nothing.
        if kind == ServiceKind::Postgres && service.database.is_none() {
            service.database = service.user.clone().or(Some("postgres".to_owned()));
        } else if kind == ServiceKind::Mysql {
            service.password.get_or_insert_default();
        }
        service
    }

    /// devgate makes the account and the database itself, so an installed program has them too.
    pub fn take_account_from_env(&mut self) {
        let user = self.take_variable(&["_USER", "_USERNAME"]);
        let root = self.env.iter().find(|(name, _)| name.ends_with("_ROOT_PASSWORD"));
        let root_password = root.map(|(_, password)| password.clone());
        let password = self.take_variable(&["_PASSWORD"]);
        let database = self.take_variable(&["_DB", "_DATABASE"]);
        if let Some(root) = root_password.filter(|_| self.kind == Some(ServiceKind::Mysql)) {
            self.env.insert(MYSQL_ROOT_PASSWORD.to_owned(), root);
        }
        self.user = self.user.take().or(user);
        self.password = self.password.take().or(password);
        self.database = self.database.take().or(database);
    }

    /// Removes all with these endings. An ordinary account's counts before root's.
    fn take_variable(&mut self, endings: &[&str]) -> Option<String> {
        let is_it = |name: &String, _: &mut String| {
            endings.iter().any(|ending| name.ends_with(ending))
                && !name.contains("EMPTY")
                && !name.contains("RANDOM")
        };
        let taken = self.env.extract_if(.., is_it).filter(|(_, value)| !value.is_empty());
        taken.min_by_key(|(name, _)| name.contains("_ROOT_")).map(|(_, value)| value)
    }
}

impl World {
    /// Adds variables that were written for this world's services at their fixed addresses. An
    /// address that is not one of theirs leads nowhere afterwards.
    pub fn adopt(&mut self, variables: impl IntoIterator<Item = (String, String)>) {
        let (mut theirs, mut rest) = (BTreeMap::new(), Vec::new());
        for (name, value) in variables {
            match self.led_to_other_image(&name, &value) {
                Some(led) => drop(theirs.insert(name, led)),
                None => rest.push((name, value)),
            }
        }
        let fates = redirect(&rest, self, &mut route);
        self.env.extend(rest.into_iter().chain(theirs));
        for (name, fate) in fates {
            if let Fate::Replaced(value) | Fate::Withheld(value) = fate {
                self.env.insert(name, value);
            }
        }
    }

    /// Of a service of no known kind only the host and the port change.
    fn led_to_other_image(&self, name: &str, value: &str) -> Option<String> {
        let mut others = self.services.iter().filter(|(_, service)| service.kind.is_none());
        others.find_map(|(service, Service { port, .. })| {
            let (port, upper) = (port.as_ref()?.to_string(), name.to_ascii_uppercase());
            let place = format!("{}:{}", Part::Host.of(service), Part::Port.of(service));
            let is_its_own = upper.starts_with(&service.to_ascii_uppercase());
            if upper.ends_with("HOST") && (value == service || is_its_own && is_nearby(value)) {
                return Some(Part::Host.of(service));
            }
            if upper.ends_with("_PORT") && value == port {
                return Some(Part::Port.of(service));
            }
            let start = value.rfind('@').map(|at| at + 1).or(value.find("://").map(|at| at + 3));
            let (before, rest) = value.split_at(start.unwrap_or(0));
            let (written, after) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
            let is_it = match written.split_once(':') {
                Some((host, written)) => host == service || is_nearby(host) && written == port,
                None => {
                    let usual =
                        before.split(':').next().and_then(Store::named).and_then(Store::usual_port);
                    let is_usual = usual.is_some_and(|usual| usual.to_string() == port);
                    start.is_some() && (written == service || is_nearby(written) && is_usual)
                }
            };
            is_it.then(|| format!("{before}{place}{after}"))
        })
    }
}

fn route(world: &mut World, to: Destination) -> Route {
    let by_host = world.services.get(to.host).filter(|service| service.kind.is_some());
    let by_kind = || world.service_of(to.store?.kind()?).filter(|_| is_nearby(to.host));
    by_host
        .map(|_| to.host)
        .or_else(by_kind)
        .map_or(Route::Nowhere, |name| Route::Service(name.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(text: &str) -> BTreeMap<String, String> {
        let pairs = text.split_whitespace().filter_map(|pair| pair.split_once('='));
        pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }

    #[test]
    fn a_jobs_addresses_become_placeholders() {
        let db = Service::of_container(
            "postgres:16",
            pairs("POSTGRES_USER=app POSTGRES_PASSWORD=pw"),
            None,
        );
        assert_eq!(
            [&db.user, &db.password, &db.database].map(Option::as_deref),
            ["app", "pw", "app"].map(Some)
        );
        let queue = Service::of_container("rabbitmq:4", BTreeMap::new(), None);
        let services = [("db".to_owned(), db), ("queue".to_owned(), queue)].into();
        let mut world = World { services, ..World::default() };
        world.adopt(pairs(
            "URL=postgres://app:pw@localhost:5433/shop DB_HOST=db AMQP=amqp://guest:guest@localhost/ \
             CACHE=redis://localhost/1 PROD=postgres://u:p@db.example/app DEBUG=1",
        ));
        let adopted = pairs(
            "URL=postgres://{db.login}{db.host}:{db.port}/shop DB_HOST={db.host} DB_PORT={db.port} \
             AMQP=amqp://guest:guest@{queue.host}:{queue.port}/ CACHE=redis://withheld.invalid:6379/1 \
             PROD=postgres://withheld.invalid:5432/app DEBUG=1",
        );
        assert_eq!(world.env, adopted);
        assert!(world.services["db"].more_databases.contains("shop"));
    }
}
