//! Who logs in to a service, and which databases it has.

use devgate_model::service::{MYSQL_ROOT_PASSWORD, Service};

pub const HOST: &str = "127.0.0.1";
/// These servers hold nothing but what a test put there.
pub const PASSWORD: &str = "devgate";

#[derive(Clone, Debug, Default)]
pub struct Account {
    pub user: String,
    pub password: String,
    /// Of the administrator, where that is another account with another password.
    pub root_password: Option<String>,
    /// The first is the service's own.
    pub databases: Vec<String>,
}

impl Account {
    /// With these values where the service sets none.
    pub fn of(service: &Service, user: &str, password: &str, database: &str) -> Self {
        let own = service.database.as_deref().unwrap_or(database);
        let more = service.more_databases.iter().filter(|name| *name != own).cloned();
        Self {
            user: service.user.as_deref().unwrap_or(user).to_owned(),
            password: service.password.as_deref().unwrap_or(password).to_owned(),
            root_password: service.env.get(MYSQL_ROOT_PASSWORD).cloned(),
            databases: [own.to_owned()].into_iter().chain(more).collect(),
        }
    }

    pub fn database(&self) -> &str {
        &self.databases[0]
    }

    /// As it stands before the host in a URL.
    pub fn login(&self) -> String {
        match (self.user.as_str(), self.password.as_str()) {
            ("", "") => String::new(),
            (user, "") => format!("{}@", in_url(user)),
            (user, password) => format!("{}:{}@", in_url(user), in_url(password)),
        }
    }

    pub fn url(&self, scheme: &str, port: u16) -> String {
        let path = if self.database().is_empty() { "" } else { "/" };
        format!("{scheme}://{}{HOST}:{port}{path}{}", self.login(), in_url(self.database()))
    }
}

fn in_url(text: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
    let escaped = text.bytes().map(|byte| {
        if is_plain(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") }
    });
    escaped.collect()
}

/// `text` between two of `mark`, as SQL quotes names and strings.
pub fn quoted(text: &str, mark: char) -> String {
    format!("{mark}{}{mark}", text.replace(mark, &format!("{mark}{mark}")))
}
