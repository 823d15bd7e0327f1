//! Connection strings in the forms that drivers take, and the same strings led to another server.

use std::ops::Range;

use super::ServiceKind;
use super::placeholder::Part;
use super::store::Store;

/// A name that no resolver answers, for an address that must lead nowhere.
pub const NOWHERE: &str = "withheld.invalid";

#[derive(Clone, Debug, PartialEq)]
pub struct Connection<'a> {
    /// Where it stands in the text that was searched.
    pub range: Range<usize>,
    pub store: Option<Store>,
    pub host: &'a str,
    pub port: &'a str,
    pub database: &'a str,
    form: Form<'a>,
}

#[derive(Clone, Debug, PartialEq)]
enum Form<'a> {
    /// `scheme://login@host:port/database?query`
    Url { scheme: &'a str, query: &'a str },
    /// `host=… dbname=…`, `Host=…;Database=…` or `pgsql:host=…;dbname=…`
    Pairs { prefix: &'a str, pairs: Vec<(&'a str, &'a str)>, separator: &'a str },
    /// `login@tcp(host:port)/database?query`
    Dialled { query: &'a str },
    /// `host:port`
    Bare,
}

/// Every connection string in a variable's value.
pub fn connections(value: &str) -> Vec<Connection<'_>> {
    let whole = pairs(value).or_else(|| dialled(value)).or_else(|| bare(value));
    whole.map_or_else(|| urls(value), |whole| vec![whole])
}

/// The URLs of databases and queues, wherever they stand in `text`.
pub fn urls(text: &str) -> Vec<Connection<'_>> {
    let mut found: Vec<Connection> = Vec::new();
    for (at, _) in text.match_indices("://") {
        if found.last().is_none_or(|last| last.range.end <= at) {
            found.extend(url_at(text, at));
        }
    }
    found
}

fn url_at(text: &str, at: usize) -> Option<Connection<'_>> {
    let is_in_scheme = |c: char| c.is_ascii_alphanumeric() || "+_".contains(c);
    let mut start = text[..at].trim_end_matches(is_in_scheme).len();
    let product = text[start..at].split('+').next()?;
    for wrapper in ["pool:", "r2dbc:", "jdbc:"] {
        start = text[..start].strip_suffix(wrapper).map_or(start, str::len);
    }
    let rest = &text[at + "://".len()..];
    // A value that is one URL may have anything in its password.
    let is_end = |c: char| c.is_whitespace() || (start > 0 && "\"'`<>\\".contains(c));
    let rest = rest.split(is_end).next()?;
    let place = without_login(rest);
    let (place, query) = place.split_once(['?', ';']).unwrap_or((place, ""));
    let (hosts, database) = place.split_once('/').unwrap_or((place, ""));
    let (host, port) = host_and_port(hosts.split(',').next()?);
    let store = match product {
        "ecto" => Store::on_port(port).or(Some(Store::Startable(ServiceKind::Postgres))),
        // Such a gateway does not speak the protocol of the server behind it.
        "http" | "https" => Store::on_port(port).filter(|store| store.kind().is_none()),
        _ => Store::named(product).or_else(|| Store::on_port(port)),
    };
    let is_driver = text[start..].starts_with("jdbc:") || product == "prisma";
    let form = Form::Url { scheme: &text[start..at], query };
    let range = start..at + "://".len() + rest.len();
    (store.is_some() || is_driver).then_some(Connection {
        range,
        store,
        host,
        port,
        database,
        form,
    })
}

fn without_login(rest: &str) -> &str {
    let is_in_query =
        |at: &usize| rest[..*at].split_once('?').is_some_and(|(_, after)| after.contains('='));
    let mut signs = rest.rmatch_indices('@').map(|(at, _)| at);
    signs.find(|at| !is_in_query(at)).map_or(rest, |at| &rest[at + 1..])
}

fn host_and_port(place: &str) -> (&str, &str) {
    place.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).unwrap_or((place, ""))
}

fn part_of_key(key: &str) -> Option<Part> {
    Some(match key.to_ascii_lowercase().as_str() {
        "host" | "hostaddr" | "server" | "data source" | "socket" | "unix_socket" => Part::Host,
        "port" => Part::Port,
        "user" | "username" | "user id" | "uid" => Part::User,
        "password" | "pwd" => Part::Password,
        "dbname" | "database" | "initial catalog" => Part::Database,
        _ => return None,
    })
}

fn pairs(value: &str) -> Option<Connection<'_>> {
    let first_key = value.split_once('=').filter(|(key, _)| !key.contains("://"))?.0;
    let (prefix, rest) = value.split_at(first_key.find(':').map_or(0, |at| at + 1));
    let separator = if rest.contains(';') { ";" } else { " " };
    let pieces = rest.split(separator).filter_map(|pair| pair.split_once('='));
    let pairs: Vec<_> = pieces.map(|(key, value)| (key.trim(), value.trim())).collect();
    let pair = |part| pairs.iter().copied().find(|(key, _)| part_of_key(key) == Some(part));
    let (host_key, host) = pair(Part::Host)?;
    let database = pair(Part::Database)?.1;
    let port = pair(Part::Port).map_or("", |(_, port)| port);
    // Only PostgreSQL's drivers take these words without a prefix.
    let by_wording = host_key.eq_ignore_ascii_case("host").then_some(ServiceKind::Postgres);
    let store = Store::named(prefix.trim_end_matches(':'))
        .or_else(|| Store::on_port(port))
        .or(by_wording.filter(|_| prefix.is_empty()).map(Store::Startable));
    let form = Form::Pairs { prefix, pairs, separator };
    Some(Connection { range: 0..value.len(), store, host, port, database, form })
}

fn dialled(value: &str) -> Option<Connection<'_>> {
    let rest = ["@tcp(", "@unix("].iter().find_map(|sign| value.split_once(sign));
    let (place, rest) = rest.filter(|(login, _)| !login.contains("://"))?.1.split_once(")/")?;
    let (database, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (host, port) = host_and_port(place);
    let store = Some(Store::Startable(ServiceKind::Mysql));
    Some(Connection {
        range: 0..value.len(),
        store,
        host,
        port,
        database,
        form: Form::Dialled { query },
    })
}

fn bare(value: &str) -> Option<Connection<'_>> {
    let (host, port) = host_and_port(value.split(',').next()?);
    let is_host =
        !host.is_empty() && !host.contains(['/', ' ', '=']) && host.parse::<u16>().is_err();
    let store = Some(Store::on_port(port).filter(|_| is_host)?);
    Some(Connection { range: 0..value.len(), store, host, port, database: "", form: Form::Bare })
}

impl Connection<'_> {
    /// The same driver, database and options, with placeholders for that service.
    pub fn led_to(&self, service: &str) -> String {
        self.rewritten(&|part| part.of(service))
    }

    pub fn led_nowhere(&self) -> String {
        let port = Some(self.port).filter(|port| port.parse::<u16>().is_ok());
        let usual = self.store.and_then(Store::usual_port).unwrap_or(1).to_string();
        self.rewritten(&|part| match part {
            Part::Host => NOWHERE.to_owned(),
            Part::Port => port.unwrap_or(&usual).to_owned(),
            Part::Login => String::new(),
            _ => "withheld".to_owned(),
        })
    }

    fn rewritten(&self, fill: &dyn Fn(Part) -> String) -> String {
        let place = format!("{}:{}", fill(Part::Host), fill(Part::Port));
        let database = self.database;
        match &self.form {
            Form::Bare => place,
            Form::Url { scheme, query } => {
                let login =
                    if scheme.starts_with("jdbc:") { String::new() } else { fill(Part::Login) };
                let path = if database.is_empty() && query.is_empty() { "" } else { "/" };
                let (scheme, query) = (plain_scheme(scheme), plain_query(query, fill));
                format!("{scheme}://{login}{place}{path}{database}{query}")
            }
            Form::Dialled { query } => {
                format!("{}tcp({place})/{database}{}", fill(Part::Login), plain_query(query, fill))
            }
            Form::Pairs { prefix, pairs, separator } => {
                let mut kept = Vec::new();
                for &(key, value) in pairs {
                    match part_of_key(key) {
                        Some(Part::Host) => {
                            let is_lower = key.starts_with(char::is_lowercase);
                            let host = if is_lower { "host" } else { key };
                            let port = if is_lower { "port" } else { "Port" };
                            kept.push(format!("{host}={}", fill(Part::Host)));
                            kept.push(format!("{port}={}", fill(Part::Port)));
                        }
                        _ => kept.extend(plain_option(key, value, fill)),
                    }
                }
                format!("{prefix}{}", kept.join(separator))
            }
        }
    }
}

/// A server on loopback has no TLS, no service record and no cluster.
fn plain_scheme(scheme: &str) -> &str {
    match scheme {
        "rediss" | "redis+socket" | "redis+sentinel" => "redis",
        "valkeys" => "valkey",
        "mongodb+srv" => "mongodb",
        other => other,
    }
}

fn plain_query(query: &str, fill: &dyn Fn(Part) -> String) -> String {
    let options = query.split(['&', ';']).filter_map(|option| option.split_once('='));
    let kept: Vec<_> = options.filter_map(|(key, value)| plain_option(key, value, fill)).collect();
    if kept.is_empty() { String::new() } else { format!("?{}", kept.join("&")) }
}

/// `None` for an option that would lead back to the old server, or that asks for TLS.
fn plain_option(key: &str, value: &str, fill: &dyn Fn(Part) -> String) -> Option<String> {
    let lower = key.to_ascii_lowercase();
    let is_about = |words: &[&str]| words.iter().any(|word| lower.contains(word));
    let value = match part_of_key(key) {
        Some(Part::Host | Part::Port) => return None,
        Some(part @ (Part::User | Part::Password)) => fill(part),
        _ if key == "sslmode" => "disable".to_owned(),
        _ if value.eq_ignore_ascii_case("false") => value.to_owned(),
        _ if is_about(&["ssl", "tls", "socket", "replicaset", "service", "channel_binding"]) => {
            return None;
        }
        _ if is_about(&["key", "token", "secret", "pass"]) && !is_about(&["retrieval"]) => {
            return None;
        }
        _ => value.to_owned(),
    };
    Some(format!("{key}={value}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_keeps_its_driver_and_database() {
        let at = "{s.host}:{s.port}";
        for (value, led) in [
            (
                "postgresql+psycopg://u:p@s/s@h/app?sslmode=require&host=/run",
                format!("postgresql+psycopg://{{s.login}}{at}/app?sslmode=disable"),
            ),
            ("postgres:///app", format!("postgres://{{s.login}}{at}/app")),
            ("rediss://:pw@cache.example:6380", format!("redis://{{s.login}}{at}")),
            (
                "mongodb+srv://u:p@a,b/app?replicaSet=r&w=1",
                format!("mongodb://{{s.login}}{at}/app?w=1"),
            ),
            (
                "jdbc:mysql://h/app?user=a@b&password=p",
                format!("jdbc:mysql://{at}/app?user={{s.user}}&password={{s.password}}"),
            ),
            (
                "u:p@tcp(h:3307)/app?parseTime=true",
                format!("{{s.login}}tcp({at})/app?parseTime=true"),
            ),
            (
                "host=h port=1 dbname=app password=p",
                "host={s.host} port={s.port} dbname=app password={s.password}".into(),
            ),
            (
                "Host=h;Database=app;Username=u",
                "Host={s.host};Port={s.port};Database=app;Username={s.user}".into(),
            ),
            ("mysql:host=h;dbname=app", "mysql:host={s.host};port={s.port};dbname=app".into()),
            ("[::1]:6379", at.into()),
        ] {
            let found = connections(value);
            assert_eq!(found.len(), 1, "{value}");
            assert_eq!((found[0].led_to("s"), found[0].range.clone()), (led, 0..value.len()));
            assert!(found[0].store.and_then(Store::kind).is_some(), "{value}");
        }
    }

    #[test]
    fn garbled_input_never_panics() {
        let samples =
            ["é postgres://u:p@h:1/d?a=b x", "pgsql:host=h;dbname=é", "u@tcp(h)/d?x", "h:5432"];
        devgate_testkit::garble::never_panics(&samples, |text| {
            for found in connections(text) {
                assert!(text.get(found.range.clone()).is_some() && !found.led_nowhere().is_empty());
            }
        });
    }
}
