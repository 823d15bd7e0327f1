//! What a variable's name says about a database or queue: `ORDERS_DB_HOST`, `PGPORT`.

use super::placeholder::Part;
use super::store::Store;

const DATABASE_WORDS: &[&str] =
    &["DB", "DATABASE", "DATABASES", "DATASOURCE", "SQL", "RDS", "JDBC", "TYPEORM"];
const QUEUE_WORDS: &[&str] = &["BROKER", "QUEUE", "MQ", "CELERY", "SIDEKIQ", "MESSENGER"];
/// With one of these, the address is where a program or its data is fetched from.
const FETCH_WORDS: &[&str] = &["DOWNLOAD", "MIRROR", "UPDATE", "DOCS", "BINARY"];

/// After the word for a host, these show that the variable holds something else about it.
const DETAILS: &[&str] = &[
    "VERSION", "TYPE", "TIMEOUT", "PREFIX", "SUFFIX", "MODE", "METHOD", "CA", "CERT", "TIMEZONE",
    "SCHEME", "POOL", "DRIVER", "ENGINE",
];

const PARTS: &[(Part, &[&str])] = &[
    (
        Part::Url,
        &["URL", "URLS", "URI", "DSN", "ENDPOINT", "CONNECTIONSTRING", "CONNSTR", "STRING"],
    ),
    (
        Part::Host,
        &["HOST", "HOSTS", "HOSTNAME", "SERVER", "SERVERS", "ADDR", "ADDRESS", "BROKERS", "NODES"],
    ),
    (Part::Port, &["PORT"]),
    (Part::User, &["USER", "USERNAME"]),
    (Part::Password, &["PASSWORD", "PASS", "PASSWD", "PWD", "AUTH"]),
    (Part::Database, &["NAME", "DB", "DATABASE", "DBNAME"]),
];
/// Other ways to the user's server, for which the run's own needs no match.
const DETOURS: &[&str] = &["SOCKET", "HOSTADDR", "SERVICE", "SERVICEFILE", "PASSFILE"];

#[derive(Clone, Debug, PartialEq)]
pub struct Named {
    /// `None` for a detour, such as a socket's path.
    pub part: Option<Part>,
    pub store: Option<Store>,
    /// It says "database", and not which.
    pub is_database: bool,
    /// The name before and after the word for its part. Variables with the same belong together.
    pub family: (String, String),
}

impl Named {
    pub fn read(name: &str) -> Option<Self> {
        let name = name.to_ascii_uppercase();
        if name.starts_with("MYSQL_") && name.ends_with("_UNIX_PORT") {
            return Self::split(&name, "MYSQL_", None, "");
        }
        let is_break = |c: char| !c.is_ascii_alphanumeric();
        let ends = name.rmatch_indices(is_break).map(|(at, _)| at);
        let mut ends = [name.len()].into_iter().chain(ends);
        ends.find_map(|end| {
            let (head, after) = name.split_at(end);
            let parts = PARTS.iter().map(|(part, words)| (Some(*part), *words));
            // `DB_HOST_TEST` is a host, but `DB_PASSWORD_LENGTH` is no password.
            let may_end_here = |part| {
                after.is_empty() || matches!(part, Some(Part::Url | Part::Host | Part::Port))
            };
            let mut parts = parts.chain([(None, DETOURS)]).filter(|(part, _)| may_end_here(*part));
            parts.find_map(|(part, words)| {
                let mut heads = words.iter().filter_map(|word| head.strip_suffix(word));
                heads.find_map(|before| Self::split(&name, before, part, after))
            })
        })
    }

    fn split(name: &str, before: &str, part: Option<Part>, after: &str) -> Option<Self> {
        let is_break = |c: char| !c.is_ascii_alphanumeric();
        let words: Vec<&str> = before.split(is_break).chain(after.split(is_break)).collect();
        let has = |known: &[&str]| words.iter().any(|word| known.contains(word));
        let names_store = |word: &str| Store::named(word.strip_suffix("CLI").unwrap_or(word));
        // `PGHOST` and `DBHOST` are two words, but `DB_GHOST` and `DB_REPORT` are not three.
        let joined = before.rsplit(is_break).next().filter(|word| !word.is_empty());
        if joined.is_some_and(|word| names_store(word).is_none() && !DATABASE_WORDS.contains(&word))
        {
            return None;
        }
        if after.split(is_break).any(|word| DETAILS.contains(&word)) || name.ends_with("_SERVICE") {
            return None;
        }
        let store = words.iter().find_map(|word| names_store(word));
        let is_database = has(DATABASE_WORDS);
        let is_about_one = store.is_some() || is_database || has(QUEUE_WORDS);
        let is_fetched = FETCH_WORDS.iter().any(|word| name.contains(word));
        let family = (before.to_owned(), after.to_owned());
        (is_about_one && !is_fetched).then_some(Self { part, store, is_database, family })
    }

    /// The name of the variable that holds the port of this one's family.
    pub fn port_variable(&self) -> String {
        format!("{}PORT{}", self.family.0, self.family.1)
    }
}
