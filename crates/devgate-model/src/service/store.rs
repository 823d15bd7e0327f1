//! The databases and queues that devgate recognises but has no way of its own to start.

use strum::VariantArray;

use super::ServiceKind;

/// Each by the words that name it in a URL's scheme or a variable, with its usual port.
const OTHERS: &[(&[&str], Option<u16>)] = &[
    (&["rabbitmq", "rabbit", "amqp", "amqps", "pyamqp", "cloudamqp"], Some(5672)),
    (&["kafka"], Some(9092)),
    (&["nats"], Some(4222)),
    (&["mqtt", "mqtts"], Some(1883)),
    (&["activemq", "stomp"], Some(61616)),
    (&["pulsar"], Some(6650)),
    (&["beanstalkd", "beanstalk"], Some(11300)),
    (&["memcached", "memcache", "pymemcache"], Some(11211)),
    (&["elasticsearch", "opensearch", "elastic"], Some(9200)),
    (&["mssql", "sqlserver"], Some(1433)),
    (&["oracle", "oracledb"], Some(1521)),
    (&["cockroachdb", "cockroach"], Some(26257)),
    (&["cassandra", "scylla"], Some(9042)),
    (&["clickhouse"], Some(8123)),
    (&["neo4j", "bolt"], Some(7687)),
    (&["couchdb"], Some(5984)),
    (&["influxdb", "influx"], Some(8086)),
    (&["etcd"], Some(2379)),
    (&["dynamodb", "sqs", "supabase", "libsql", "turso", "snowflake", "redshift"], None),
    (&["couchbase", "meilisearch", "typesense", "qdrant", "weaviate", "pgbouncer"], None),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Store {
    Startable(ServiceKind),
    Other { name: &'static str, usual_port: Option<u16> },
}

impl Store {
    pub fn all() -> impl Iterator<Item = Self> {
        let others =
            OTHERS.iter().map(|&(words, usual_port)| Self::Other { name: words[0], usual_port });
        ServiceKind::VARIANTS.iter().copied().map(Self::Startable).chain(others)
    }

    pub fn named(word: &str) -> Option<Self> {
        let is_word = |known: &&str| known.eq_ignore_ascii_case(word);
        let other = OTHERS.iter().find(|(words, _)| words.iter().any(is_word));
        let other = other.map(|&(words, usual_port)| Self::Other { name: words[0], usual_port });
        ServiceKind::named(word).map(Self::Startable).or(other)
    }

    pub fn on_port(port: &str) -> Option<Self> {
        let port = port.parse().ok()?;
        Self::all().find(|store| store.usual_port() == Some(port))
    }

    pub fn usual_port(self) -> Option<u16> {
        match self {
            Self::Startable(kind) => Some(kind.usual_port()),
            Self::Other { usual_port, .. } => usual_port,
        }
    }

    /// The schemes of its URLs.
    pub fn words(self) -> &'static [&'static str] {
        match self {
            Self::Startable(ServiceKind::Postgres) => &["postgres", "postgresql"],
            Self::Startable(ServiceKind::Mysql) => &["mysql", "mariadb"],
            Self::Startable(ServiceKind::Redis) => &["redis"],
            Self::Startable(ServiceKind::Mongodb) => &["mongodb"],
            Self::Other { name, .. } => OTHERS
                .iter()
                .map(|(words, _)| *words)
                .find(|words| words[0] == name)
                .unwrap_or_default(),
        }
    }

    pub fn kind(self) -> Option<ServiceKind> {
        match self {
            Self::Startable(kind) => Some(kind),
            Self::Other { .. } => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Startable(kind) => kind.into(),
            Self::Other { name, .. } => name,
        }
    }
}
