//! What a project's code needs around it to run: services, variables and a command that prepares them.

pub mod address;
mod adopt;
pub mod connection;
pub mod placeholder;
pub mod store;
mod variable;

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// In a MySQL service's `env`, it gives root another password than the account's.
pub const MYSQL_ROOT_PASSWORD: &str = "MYSQL_ROOT_PASSWORD";

/// The servers that devgate knows how to start.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ServiceKind {
    Postgres,
    Mysql,
    Redis,
    Mongodb,
}

impl ServiceKind {
    pub fn usual_port(self) -> u16 {
        match self {
            Self::Postgres => 5432,
            Self::Mysql => 3306,
            Self::Redis => 6379,
            Self::Mongodb => 27017,
        }
    }

    /// The kind that a product's or driver's name stands for, in any case.
    pub fn named(word: &str) -> Option<Self> {
        Some(match word.to_ascii_lowercase().as_str() {
            "postgres" | "postgresql" | "pg" | "pgsql" | "psql" | "postgis" | "pgvector"
            | "timescaledb" => Self::Postgres,
            "mysql" | "mysql2" | "mariadb" | "percona" | "trilogy" => Self::Mysql,
            "redis" | "rediss" | "valkey" | "valkeys" => Self::Redis,
            "mongo" | "mongodb" => Self::Mongodb,
            _ => return None,
        })
    }

    /// The kind of server that a container image such as `bitnami/postgresql:16` holds.
    pub fn of_image(image: &str) -> Option<Self> {
        let name = image.split('@').next()?.rsplit('/').next()?.split(':').next()?;
        let mut words = name.split('-');
        let kind = Self::named(words.next()?)?;
        // `mongo-express` and `redis-commander` are clients.
        let is_server = |word| ["server", "stack", "community", "ha", "alpine"].contains(&word);
        words.all(is_server).then_some(kind)
    }
}

/// A server that every run of tests gets for itself. It has a `kind`, a `run` or an `image`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Service {
    /// Default: the kind that the service's name or image stands for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<ServiceKind>,
    /// Any other server, as a command for `sh -c`. It is ready when `{port}` answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// The container image to use when the program is not installed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    /// The port inside the container, for an image of no known kind.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<u16>,
    /// Variables for the command or the container.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    /// The account to create. It may do everything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// That account's password.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub password: Option<String>,
    /// The database to create. Default: `test`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub database: Option<String>,
    /// Further databases to create.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub more_databases: BTreeSet<String>,
}

impl Service {
    pub fn of(kind: ServiceKind) -> Self {
        Self { kind: Some(kind), ..Self::default() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct World {
    /// Runs at the tree's root once the services are up, before the tests.
    pub prepare: Option<String>,
    /// How to start the application. Jobs are told; devgate does not run it.
    pub start: Option<String>,
    /// Values may hold placeholders.
    pub env: BTreeMap<String, String>,
    pub services: BTreeMap<String, Service>,
}

impl World {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether there is anything to start or run, and so anything that can fail.
    pub fn has_work(&self) -> bool {
        self.prepare.is_some() || !self.services.is_empty()
    }

    /// The name of the service of that kind; of several, the one that is called after it.
    pub fn service_of(&self, kind: ServiceKind) -> Option<&str> {
        let of_kind = self.services.iter().filter(|(_, service)| service.kind == Some(kind));
        of_kind.map(|(name, _)| name.as_str()).min_by_key(|name| *name != kind.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_is_known_by_its_last_name() {
        for (image, kind) in [
            ("postgres:16-alpine", Some(ServiceKind::Postgres)),
            ("registry.example:5000/postgis/postgis@sha256:00", Some(ServiceKind::Postgres)),
            ("mariadb", Some(ServiceKind::Mysql)),
            ("redis/redis-stack-server:7", Some(ServiceKind::Redis)),
            ("mongo-express", None),
            ("postgres/rabbitmq", None),
        ] {
            assert_eq!(ServiceKind::of_image(image), kind, "{image}");
        }
    }
}
