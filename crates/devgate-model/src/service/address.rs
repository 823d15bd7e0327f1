//! Finds the variables that address a database or queue, and leads them to a run's own services.

use std::collections::BTreeMap;

use super::connection::{Connection, NOWHERE, connections};
use super::placeholder::{Part, services_in};
use super::store::Store;
use super::variable::Named;
use super::{Service, ServiceKind, World};

/// Whether the variable leads to a database or queue, or opens one, by its name or its value.
pub fn is_address(name: &str, value: &str) -> bool {
    !connections(value).is_empty()
        || Named::read(name).is_some_and(|named| leads_out(&named, value))
}

fn leads_out(named: &Named, value: &str) -> bool {
    let is_switch =
        ["true", "false", "null", "none"].iter().any(|it| it.eq_ignore_ascii_case(value));
    let is_number = value.parse::<f64>().is_ok();
    if value.is_empty() || is_switch || services_in(value).next().is_some() {
        return false;
    }
    match named.part {
        Some(Part::Url) => !is_number && !stays_in_the_tree(value),
        Some(Part::Host) | None => !is_number,
        Some(Part::Port) => is_number,
        Some(Part::Password) => true,
        Some(_) => false,
    }
}

/// A database in memory, or in a file with a relative path.
fn stays_in_the_tree(url: &str) -> bool {
    let url = url.strip_prefix("jdbc:").unwrap_or(url);
    let (scheme, rest) = url.split_once(':').unwrap_or(("", url));
    match scheme.split('+').next().unwrap_or_default() {
        "sqlite" | "sqlite3" | "duckdb" | "spatialite" => !["///", "//"]
            .iter()
            .find_map(|start| rest.strip_prefix(start))
            .unwrap_or(rest)
            .starts_with('/'),
        "file" => !rest.starts_with('/'),
        "h2" | "hsqldb" | "derby" | "tc" => !rest.starts_with("tcp:"),
        "memory" | "locmem" | "cache" | "sync" | "in-memory" | "doctrine" | "null" | "rpc" => true,
        "" => {
            rest == "memory:"
                || rest.starts_with("./")
                || rest.ends_with(".db")
                || rest.contains(".sqlite")
        }
        _ => false,
    }
}

/// Whether a host is this machine, or a container beside a CI job.
pub fn is_nearby(host: &str) -> bool {
    host.starts_with("127.")
        || host.starts_with('/')
        || !host.contains('.') && !host.contains(':')
        || ["0.0.0.0", "[::1]", "::1", "host.docker.internal"].contains(&host)
}

/// The server that an address leads to.
#[derive(Clone, Copy, Debug)]
pub struct Destination<'a> {
    pub store: Option<Store>,
    pub host: &'a str,
}

/// What the caller makes of a destination.
pub enum Route {
    /// The service of this name takes its place.
    Service(String),
    Nowhere,
    AsItIs,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fate {
    /// By this value, with placeholders.
    Replaced(String),
    /// Where the variable cannot be left out, this value leads nowhere.
    Withheld(String),
    Passed,
}

pub type Router<'a> = &'a mut dyn FnMut(&mut World, Destination) -> Route;

/// The fate of each address among `variables`, and of the kin that must go with it. A host whose
/// port was not set gains a variable for it. The services gain the databases that are named.
pub fn redirect(
    variables: &[(String, String)],
    world: &mut World,
    route: Router,
) -> BTreeMap<String, Fate> {
    let mut fates = BTreeMap::new();
    let mut families: BTreeMap<_, Vec<Member>> = BTreeMap::new();
    for (name, value) in variables {
        let found = connections(value);
        let named = Named::read(name);
        if !found.is_empty() && services_in(value).next().is_none() {
            let by_name = named.as_ref().and_then(|named| named.store);
            fates.insert(name.clone(), redirect_connections(value, &found, by_name, world, route));
        }
        if let Some(named) = named {
            families.entry(named.family.clone()).or_default().push(Member { name, value, named });
        }
    }
    for members in families.values() {
        let family = Family { members, variables };
        for (name, fate) in family.redirect(world, route) {
            fates.entry(name).or_insert(fate);
        }
    }
    fates
}

fn redirect_connections(
    value: &str,
    found: &[Connection],
    by_name: Option<Store>,
    world: &mut World,
    route: Router,
) -> Fate {
    let (mut text, mut is_replaced, mut is_withheld) = (value.to_owned(), false, false);
    for connection in found.iter().rev() {
        let store = connection.store.or(by_name).or_else(|| only_database(world));
        let led = match route(world, Destination { store, host: connection.host }) {
            Route::Service(service) => {
                is_replaced = true;
                add_database(world, &service, connection.database);
                connection.led_to(&service)
            }
            Route::Nowhere => {
                is_withheld = true;
                connection.led_nowhere()
            }
            Route::AsItIs => continue,
        };
        text.replace_range(connection.range.clone(), &led);
    }
    match (is_replaced, is_withheld) {
        (true, _) => Fate::Replaced(text),
        (false, true) => Fate::Withheld(text),
        (false, false) => Fate::Passed,
    }
}

/// What "the database" must mean, if the world has only one kind.
fn only_database(world: &World) -> Option<Store> {
    let kinds = [ServiceKind::Postgres, ServiceKind::Mysql, ServiceKind::Mongodb];
    let mut present = kinds.into_iter().filter(|kind| world.service_of(*kind).is_some());
    present.next().filter(|_| present.next().is_none()).map(Store::Startable)
}

fn add_database(world: &mut World, service: &str, database: &str) {
    let is_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    let Some(service) = world.services.get_mut(service) else { return };
    if database.is_empty()
        || !database.chars().all(is_name)
        || service.kind == Some(ServiceKind::Redis)
    {
        return;
    }
    if service.database.as_deref() != Some(database) {
        service.more_databases.insert(database.to_owned());
    }
}

struct Member<'a> {
    name: &'a str,
    value: &'a str,
    named: Named,
}

/// Variables that give one address piece by piece, such as `DB_HOST`, `DB_PORT` and `DB_USER`.
struct Family<'a> {
    members: &'a [Member<'a>],
    variables: &'a [(String, String)],
}

impl Family<'_> {
    fn value_of(&self, part: Part) -> Option<&str> {
        let mut members = self.members.iter().filter(|member| !member.value.is_empty());
        members.find(|member| member.named.part == Some(part)).map(|member| member.value)
    }

    fn store(&self, world: &World) -> Option<Store> {
        let named = &self.members[0].named;
        let url = self.value_of(Part::Url);
        if url.is_some_and(|url| url.starts_with("http")) {
            return None;
        }
        // As in `DB_CONNECTION=pgsql` or `DB_ENGINE=django.db.backends.mysql`.
        let is_kin = |name: &str| name.to_ascii_uppercase().starts_with(&named.family.0);
        let mut kin = self.variables.iter().filter(|(name, _)| is_kin(name));
        let driver = kin.find_map(|(_, value)| value.split(['.', '_']).find_map(Store::named));
        named
            .store
            .or_else(|| connections(url?).first()?.store)
            .or_else(|| Store::on_port(self.value_of(Part::Port)?))
            .or(driver)
            .or_else(|| only_database(world).filter(|_| named.is_database))
    }

    fn redirect(&self, world: &mut World, route: Router) -> Vec<(String, Fate)> {
        let is_piece = |member: &&Member| connections(member.value).is_empty();
        let pieces = || self.members.iter().filter(is_piece);
        let addresses = || pieces().filter(|member| leads_out(&member.named, member.value));
        let in_url = self.value_of(Part::Url).map(connections).unwrap_or_default();
        // A user's name goes with the URL beside it, but is no address by itself.
        if addresses().next().is_none() && (in_url.is_empty() || pieces().next().is_none()) {
            return Vec::new();
        }
        let host = self.value_of(Part::Host).or(in_url.first().map(|url| url.host));
        let host = host.or(self.value_of(Part::Url)).unwrap_or_default();
        match route(world, Destination { store: self.store(world), host }) {
            Route::AsItIs => {
                addresses().map(|member| (member.name.to_owned(), Fate::Passed)).collect()
            }
            Route::Nowhere => {
                addresses().map(|member| (member.name.to_owned(), member.withheld())).collect()
            }
            Route::Service(service) => {
                add_database(world, &service, self.value_of(Part::Database).unwrap_or_default());
                if self.value_of(Part::User).is_some() {
                    ensure_account(world, &service);
                }
                let replaced = pieces()
                    .filter_map(|member| Some((member.name.to_owned(), member.led_to(&service)?)));
                let mut fates: Vec<_> = replaced.collect();
                if !self.members.iter().any(|member| member.named.part == Some(Part::Port)) {
                    let hosts = addresses().filter(|member| member.named.part == Some(Part::Host));
                    let port = Fate::Replaced(Part::Port.of(&service));
                    fates.extend(hosts.map(|host| (host.named.port_variable(), port.clone())));
                }
                fates
            }
        }
    }
}

/// MongoDB has no account unless asked, and a client that is given a user wants one.
fn ensure_account(world: &mut World, service: &str) {
    let service = world.services.get_mut(service);
    if let Some(service) = service.filter(|service| service.kind == Some(ServiceKind::Mongodb)) {
        service.user.get_or_insert_with(|| "devgate".to_owned());
    }
}

impl Member<'_> {
    fn withheld(&self) -> Fate {
        Fate::Withheld(match self.named.part {
            Some(Part::Port) => self.value.to_owned(),
            Some(Part::Url) if self.value.starts_with("http") => format!("http://{NOWHERE}"),
            Some(Part::Host | Part::Url) => NOWHERE.to_owned(),
            _ => String::new(),
        })
    }

    /// `None` if it can stay as it is.
    fn led_to(&self, service: &str) -> Option<Fate> {
        let has_port =
            self.value.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        let is_unset = self.value.is_empty();
        Some(match self.named.part {
            Some(Part::Database) => return None,
            Some(part @ Part::User) => Fate::Replaced(part.of(service)),
            Some(part @ (Part::Host | Part::Port | Part::Password)) if is_unset => {
                Fate::Replaced(part.of(service))
            }
            _ if !leads_out(&self.named, self.value) => return None,
            Some(Part::Host | Part::Url) if has_port => {
                Fate::Replaced(format!("{}:{}", Part::Host.of(service), Part::Port.of(service)))
            }
            Some(part) => Fate::Replaced(part.of(service)),
            None => self.withheld(),
        })
    }
}

impl World {
    /// The service of a kind, which is added if there is none.
    pub fn provide(&mut self, kind: ServiceKind) -> String {
        if let Some(name) = self.service_of(kind) {
            return name.to_owned();
        }
        let mut name = kind.to_string();
        while self.services.contains_key(&name) {
            name.push('_');
        }
        self.services.insert(name.clone(), Service::of(kind));
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variables(text: &str) -> Vec<(String, String)> {
        let pairs = text.split_whitespace().filter_map(|pair| pair.split_once('='));
        pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }

    #[test]
    fn an_address_is_known_by_its_name_or_its_value() {
        let addresses = "DATABASE_URL=x ORDERS=postgres://h/d X=h:6379 PGHOST=/run PGSERVICE=prod \
            DB_HOST_TEST=h MYSQLHOST=h MYSQL_UNIX_PORT=/run/s KAFKA_BOOTSTRAP_SERVERS=a:1,b:1 \
            OPTS=-Durl=jdbc:oracle://h/d SQS_QUEUE_URL=https://q.example/1 REDISCLI_AUTH=pw \
            DATABASE_URL=sqlite:////home/me/dev.db SEARCH=http://h:9200 spring.datasource.url=x \
            CELERY_BROKER_URL=amqp:// DB_CONNECTION_STRING=x POSTGRES_SERVER=localhost";
        for (name, value) in variables(addresses) {
            assert!(is_address(&name, &value), "{name}={value}");
        }
        let others = "HOST=h PORT=5432 API_URL=https://a.example DATABASE_URL=sqlite:///dev.db \
            DATABASE_URL=file:./dev.db DATABASE_URL=sqlite://:memory: DB_REPORT=1 DB_NAME=app \
            DB_PASSWORD_LENGTH=8 DB_SERVER_VERSION=8.0 CELERY_BROKER_URL=memory:// PGDATA=/d POSTGRES_HOST_AUTH_METHOD=trust \
            REDIS_DOWNLOAD_URL=https://r.example/r.tgz DBUS_SESSION_BUS_ADDRESS=unix:path=/b \
            PWD=/srv/db OLDPWD=/srv/db PATH=/usr/lib/postgresql/15/bin:/bin DATABASE_URL= DISPLAY=:0";
        for (name, value) in variables(others) {
            assert!(!is_address(&name, &value), "{name}={value}");
        }
    }

    fn fates(text: &str) -> (String, World) {
        let mut world = World::default();
        let route = &mut |world: &mut World, to: Destination| match to.store.and_then(Store::kind) {
            Some(kind) => Route::Service(world.provide(kind)),
            None => Route::Nowhere,
        };
        let fates = redirect(&variables(text), &mut world, route);
        let shown = fates.iter().map(|(name, fate)| match fate {
            Fate::Replaced(value) => format!("{name}={value}"),
            _ => format!("-{name}"),
        });
        (shown.collect::<Vec<_>>().join(" "), world)
    }

    #[test]
    fn an_address_in_pieces_is_replaced_whole() {
        let (shown, world) =
            fates("DB_CONNECTION=pgsql DB_HOST=h DB_USER=u DB_NAME=app DB_SOCKET=/s");
        assert_eq!(
            shown,
            "DB_HOST={postgres.host} DB_PORT={postgres.port} -DB_SOCKET DB_USER={postgres.user}"
        );
        assert!(world.services["postgres"].more_databases.contains("app"));
        for (text, shown) in [
            ("DB_HOST=h DB_PORT=3306", "DB_HOST={mysql.host} DB_PORT={mysql.port}"),
            ("REDIS_ADDR=h:1", "REDIS_ADDR={redis.host}:{redis.port} REDIS_PORT={redis.port}"),
            ("DB_HOST=h DB_USER=u DB_PASSWORD=p", "-DB_HOST -DB_PASSWORD"),
            ("REDIS_REST_URL=https://r.example AMQP=amqp://h", "-AMQP -REDIS_REST_URL"),
            ("DB_USER=u DB_NAME=app", ""),
        ] {
            assert_eq!(fates(text).0, shown);
        }
    }
}
