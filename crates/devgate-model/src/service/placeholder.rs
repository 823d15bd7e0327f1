//! `{port}` and `{NAME.url}` in a variable's value or a service's command.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// What can be asked about a service.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Part {
    Url,
    Host,
    Port,
    User,
    Password,
    Database,
    /// `user:password@` as a URL holds it, or nothing for a service without an account.
    Login,
}

impl Part {
    /// The placeholder for this part of a service.
    pub fn of(self, service: &str) -> String {
        format!("{{{service}.{self}}}")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placeholder<'a> {
    /// A free port of the process's own.
    Port,
    /// As written, so neither name need exist.
    Service { name: &'a str, part: &'a str },
}

/// `${name}` is the shell's, and `{{name}}` stands for `{name}` itself.
static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let inner = r"port|([A-Za-z][A-Za-z0-9_-]*)\.([a-z]+)";
    Regex::new(&format!(r"\{{(?:{inner})\}}|\{{(\{{(?:{inner})\}})\}}|\$\{{")).expect("it is fixed")
});

fn read<'a>(found: &Captures<'a>) -> Option<Placeholder<'a>> {
    match (found.get(1), found.get(2)) {
        (Some(name), Some(part)) => {
            Some(Placeholder::Service { name: name.as_str(), part: part.as_str() })
        }
        _ => (&found[0] == "{port}").then_some(Placeholder::Port),
    }
}

pub fn placeholders(text: &str) -> impl Iterator<Item = Placeholder<'_>> {
    // Most values have none, and need not pay for the pattern.
    let found = text.contains('{').then(|| PATTERN.captures_iter(text));
    found.into_iter().flatten().filter_map(|found| read(&found))
}

/// The names of the services that `text` refers to.
pub fn services_in(text: &str) -> impl Iterator<Item = &str> {
    placeholders(text).filter_map(|placeholder| match placeholder {
        Placeholder::Service { name, .. } => Some(name),
        Placeholder::Port => None,
    })
}

/// `text` with each placeholder that `value` knows filled in.
pub fn fill(text: &str, value: impl Fn(Placeholder) -> Option<String>) -> String {
    if !text.contains('{') {
        return text.to_owned();
    }
    let filled = PATTERN.replace_all(text, |found: &Captures| {
        let literal = found.get(3).map_or(&found[0], |escaped| escaped.as_str());
        read(found).and_then(&value).unwrap_or_else(|| literal.to_owned())
    });
    filled.into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_placeholders_are_filled() {
        let value = |placeholder: Placeholder| match placeholder {
            Placeholder::Port => Some("1".to_owned()),
            Placeholder::Service { name: "db", part } => Some(part.to_uppercase()),
            Placeholder::Service { .. } => None,
        };
        for (text, filled) in [
            ("{db.host}:{db.port}/{port}", "HOST:PORT/1"),
            (r#"{"at": {port}}"#, r#"{"at": 1}"#),
            (
                "${port} {{port}} {{db.url}} {other.url} {x}",
                "${port} {port} {db.url} {other.url} {x}",
            ),
        ] {
            assert_eq!(fill(text, value), filled);
        }
    }
}
