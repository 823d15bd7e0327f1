//! Tells the secret values of an environment or a private file from the ordinary ones.

pub(crate) mod looks;
pub(crate) mod shapes;

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use self::looks::{is_distinctive, is_only_a_placeholder, looks_generated};
use self::shapes::{Place, hits};
use crate::text::decode_lossy;

/// The last words of names that hold what a person chose, which may look like anything.
const PASSWORD_WORDS: &[&str] = &["pass", "passphrase", "passwd", "password", "pw", "pwd"];
const KEY_WORDS: &[&str] = &["apikey", "pepper", "pin", "secret", "token"];
const KEY_KINDS: &[&str] =
    &["access", "api", "encryption", "master", "private", "secret", "signing"];
const SECRET_WORDS: &[&str] = &[
    "auth",
    "bearer",
    "cookie",
    "credential",
    "credentials",
    "creds",
    "jwt",
    "key",
    "pat",
    "pepper",
    "pin",
    "salt",
    "secret",
    "secrets",
    "token",
];
/// These count even when they are joined to another word, as in `PGPASSWORD`.
const JOINED_WORDS: &[&str] = &["apikey", "passwd", "password", "secret", "token"];
/// A name that ends so says something about a secret, and does not hold it.
const ABOUT_WORDS: &[&str] = &[
    "algorithm",
    "backend",
    "command",
    "dir",
    "domain",
    "email",
    "endpoint",
    "file",
    "header",
    "helper",
    "host",
    "id",
    "method",
    "mode",
    "name",
    "path",
    "prefix",
    "provider",
    "region",
    "scheme",
    "store",
    "ttl",
    "type",
    "uri",
    "url",
    "user",
    "username",
    "version",
];
const DIGEST_WORDS: &[&str] = &["checksum", "commit", "digest", "ref", "rev", "sha", "sha256"];
/// What tutorials and compose files use for a password.
const STOCK_PASSWORDS: &[&str] = &[
    "administrator",
    "database",
    "default",
    "developer",
    "development",
    "disabled",
    "elastic",
    "enabled",
    "localhost",
    "mariadb",
    "minioadmin",
    "mongodb",
    "optional",
    "postgres",
    "postgresql",
    "production",
    "rabbitmq",
    "required",
    "staging",
    "testing",
];
const FORGE_WORDS: &[&str] = &[
    "ACTIONS",
    "ATLASSIAN",
    "CI",
    "FORGEJO",
    "GH",
    "GITEA",
    "GITHUB",
    "GITLAB",
    "GL",
    "GLAB",
    "JIRA",
    "LINEAR",
];
/// Anything shorter turns up in ordinary text by chance.
const SHORTEST_SECRET: usize = 6;

/// A value that must not leave the machine.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct KnownSecret {
    /// The variable or setting that holds it. It may be shown.
    pub name: String,
    pub value: String,
}

impl KnownSecret {
    /// `None` for a token so plain that it would match ordinary text.
    pub fn token(token: &str) -> Option<Self> {
        let value = token.trim().to_owned();
        is_distinctive(&value).then(|| Self { name: String::new(), value })
    }

    /// The value as it is, and as JSON, an address or base64 would hold it.
    pub(crate) fn spellings(&self) -> Vec<String> {
        let mut spellings = vec![
            self.value.clone(),
            self.value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"),
            self.value.replace('/', "\\/"),
            self.value.bytes().map(percent_encoded).collect(),
        ];
        // Base64 spells a value in one of three ways, by where in the whole it starts.
        let bytes = self.value.as_bytes();
        for rest in (0..3).filter_map(|skipped| bytes.get(skipped..)) {
            let whole_groups = &rest[..rest.len() / 3 * 3];
            spellings.extend((whole_groups.len() >= 9).then(|| STANDARD.encode(whole_groups)));
        }
        spellings
    }
}

fn percent_encoded(byte: u8) -> String {
    if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
        char::from(byte).to_string()
    } else {
        format!("%{byte:02X}")
    }
}

/// What a name says of its value.
#[derive(Clone, Copy, PartialEq)]
enum Naming {
    Password,
    /// The name ends in what it holds, as `API_KEY` does.
    Key,
    /// The name only has such a word, as `SORT_KEY` and `AUTH_STRATEGY` do.
    Secret,
    Public,
    Neutral,
}

/// Whether a variable of this name holds a token for a forge, its CI or a tracker.
pub fn names_forge_token(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let has = |words: &[&str]| name.split('_').any(|word| words.contains(&word));
    // `glab` takes its token from `OAUTH_TOKEN` too.
    has(FORGE_WORDS) && has(&["JWT", "KEY", "PASSWORD", "PAT", "SECRET", "TOKEN"])
        || name == "OAUTH_TOKEN"
}

/// The secrets in a variable: its whole value, or parts of it, such as the password in an address.
pub fn in_variable(name: &str, value: &str) -> Vec<KnownSecret> {
    let value = value.trim();
    let recognised = hits(value, Place::Private).into_iter().map(|hit| &value[hit.range]);
    let mut values: BTreeSet<&str> = recognised.collect();
    let naming = naming(name);
    if naming != Naming::Public && !is_path(value) {
        if is_secret(naming, value) {
            values.insert(value);
        } else if value.contains(is_separator) {
            values.extend(value.split(is_separator).filter(|part| is_secret_part(part)));
        }
    }
    let known = |value: &str| KnownSecret { name: name.to_owned(), value: value.to_owned() };
    values.into_iter().map(known).collect()
}

/// The secrets in a private file: `.env`, INI, YAML, JSON, or a key on a line of its own.
pub fn in_file(path: &str, bytes: &[u8]) -> Vec<KnownSecret> {
    let text = decode_lossy(bytes);
    let recognised = hits(&text, Place::Private).into_iter();
    let mut found: Vec<KnownSecret> = recognised
        .map(|hit| KnownSecret { name: path.to_owned(), value: text[hit.range].to_owned() })
        .collect();
    for line in text.lines() {
        let settings = settings_on(line);
        if settings.is_empty() && is_secret(Naming::Neutral, line.trim()) {
            found.push(KnownSecret { name: path.to_owned(), value: line.trim().to_owned() });
        }
        found.extend(settings.into_iter().flat_map(|(name, value)| in_variable(name, value)));
    }
    found
}

/// Each `name = value` or `"name": "value"`.
fn settings_on(line: &str) -> Vec<(&str, &str)> {
    let setting = regex::regex!(
        r#"(?x)
        ([A-Za-z_][A-Za-z0-9_.-]*) ["']? [\ \t]*
        (?: =>? | :\  | :\B ) [\ \t]*
        (?: "((?:[^"\\]|\\.)*)" | '([^']*)' | ([^\s{\[=] (?:[^\ ]|\ [^\#])*) )"#
    );
    let settings = setting.captures_iter(line).filter_map(|found| {
        let value = found.iter().skip(2).flatten().next()?;
        Some((found.get(1)?.as_str(), value.as_str()))
    });
    settings.collect()
}

fn naming(name: &str) -> Naming {
    let words = words_of(name);
    let has = |list: &[&str]| words.iter().any(|word| list.contains(&word.as_str()));
    let Some(last) = words.last().map(String::as_str) else { return Naming::Neutral };
    if has(&["public", "publishable"]) || DIGEST_WORDS.contains(&last) {
        Naming::Public
    } else if PASSWORD_WORDS.contains(&last) || last.ends_with("password") {
        Naming::Password
    } else if KEY_WORDS.contains(&last) || last == "key" && has(KEY_KINDS) {
        Naming::Key
    } else if ABOUT_WORDS.contains(&last) {
        Naming::Neutral
    } else if has(SECRET_WORDS)
        || has(PASSWORD_WORDS)
        || JOINED_WORDS.iter().any(|word| last.ends_with(word))
    {
        Naming::Secret
    } else {
        Naming::Neutral
    }
}

/// In lower case, whether they were joined by `_`, `-`, `.` or capitals.
fn words_of(name: &str) -> Vec<String> {
    let words = regex::regex!("[A-Z][a-z]+[0-9]*|[A-Z]+[0-9]*|[a-z]+[0-9]*").find_iter(name);
    words.map(|word| word.as_str().to_ascii_lowercase()).collect()
}

fn is_secret(naming: Naming, value: &str) -> bool {
    if value.len() < SHORTEST_SECRET || value.contains("://") {
        return false;
    }
    let is_generated = looks_generated(value);
    let is_word = value.len() < 16 && value.bytes().all(|byte| byte.is_ascii_alphabetic());
    let is_stock = STOCK_PASSWORDS.contains(&value.to_ascii_lowercase().as_str());
    match naming {
        Naming::Public => false,
        Naming::Neutral => is_generated && !is_hex(value, 40) && !is_path(value),
        _ if is_only_a_placeholder(value) => is_generated,
        Naming::Password => !is_stock,
        Naming::Key => is_generated || !is_stock && value.len() >= 8,
        Naming::Secret => is_generated || !is_word && is_distinctive(value),
    }
}

/// A piece of an address or of a list of options, such as the last part of a webhook's path.
fn is_secret_part(part: &str) -> bool {
    part.len() >= 16 && !is_hex(part, 64) && is_secret(Naming::Neutral, part)
}

fn is_separator(c: char) -> bool {
    c.is_whitespace() || "\"',;:&?=@/".contains(c)
}

fn is_hex(value: &str, length: usize) -> bool {
    value.len() == length && value.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Base64 may begin with a slash too, but not with a word between two.
fn is_path(value: &str) -> bool {
    regex::regex!(r"^(?:unix:(?:path=)?)?(?:~/|\.\.?/|/[A-Za-z.][a-z._-]*[0-9]*(?:[/:]|$))")
        .is_match(value)
}
