//! Finds credentials by the text around them: a maker's prefix, an address or an assignment.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder};

use crate::secret::looks::{is_distinctive, is_example, is_mixed, is_placeholder, looks_random};

/// What the text is, which decides how much a weak sign counts.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// Made to hold real credentials.
    Private,
    /// About to be published, where a needless mask costs little.
    Outgoing,
    Source,
    /// Full of hashes: only a token's own prefix counts.
    Generated,
}

impl Place {
    pub fn of(path: &str) -> Self {
        let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
        let has = |parts: &[&str]| name.split(['.', '-', '_']).any(|part| parts.contains(&part));
        let is_sample = has(&["example", "sample", "template", "dist", "test", "defaults", "ci"]);
        let is_private = name.starts_with(".env")
            || name.ends_with(".env")
            || [".npmrc", ".pypirc", ".git-credentials", "credentials"].contains(&name.as_str());
        let generated = [".lock", "-lock.json", "-lock.yaml", ".sum", ".min.js", ".map", ".svg"];
        if is_private && !is_sample {
            Self::Private
        } else if generated.iter().any(|ending| name.ends_with(ending)) {
            Self::Generated
        } else {
            Self::Source
        }
    }
}

pub struct Hit {
    pub kind: &'static str,
    pub range: Range<usize>,
}

impl Hit {
    fn new(kind: &'static str, text: &str, range: Range<usize>) -> Self {
        let range = text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end);
        Self { kind, range }
    }
}

pub fn hits(text: &str, place: Place) -> Vec<Hit> {
    let mut hits: Vec<Hit> = tokens(text).collect();
    if place != Place::Generated {
        hits.extend(url_passwords(text, place));
        hits.extend(assignments(text, place));
    }
    hits.sort_by_key(|hit| hit.range.start);
    hits
}

/// Compiled only when a text holds one of its needles, so that most runs compile almost none.
struct Pattern {
    kind: &'static str,
    needles: &'static str,
    source: &'static str,
    regex: OnceLock<Regex>,
}

static PATTERNS: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
    let rows = include_str!("patterns.txt").lines().filter(|row| !row.starts_with('#'));
    rows.filter_map(|row| {
        let (kind, rest) = row.split_once(" | ")?;
        let (needles, source) = rest.split_once(" | ")?;
        Some(Pattern { kind, needles, source, regex: OnceLock::new() })
    })
    .collect()
});

fn ascii_regex(source: &str) -> Regex {
    RegexBuilder::new(source).unicode(false).build().expect("a built-in pattern is valid")
}

fn tokens(text: &str) -> impl Iterator<Item = Hit> {
    let present = PATTERNS.iter().filter(|p| p.needles.split(',').any(|n| text.contains(n)));
    let hits = present.flat_map(move |pattern| {
        let regex = pattern.regex.get_or_init(|| ascii_regex(pattern.source));
        let groups = regex.captures_iter(text.as_bytes()).filter_map(|found| found.get(1));
        groups.map(move |group| Hit::new(pattern.kind, text, group.range()))
    });
    hits.filter(|hit| !is_example(&text[hit.range.clone()]))
}

fn url_passwords(text: &str, place: Place) -> impl Iterator<Item = Hit> {
    text.match_indices("://").filter_map(move |(at, _)| {
        let is_end = |c: char| c.is_whitespace() || "/\"'`\\".contains(c);
        let (login, host) = text[at + 3..].split(is_end).next()?.rsplit_once('@')?;
        let (user, password) = login.split_once(':')?;
        let is_remote = host.contains('.') && !host.starts_with("127.");
        let is_real = password != user
            && !is_placeholder(password)
            && match place {
                Place::Source => looks_random(password) || is_remote && is_distinctive(password),
                _ => is_distinctive(password) || is_remote && password.len() >= 6,
            };
        let start = at + 3 + user.len() + 1;
        is_real.then(|| Hit::new("password in a URL", text, start..start + password.len()))
    })
}

static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    ascii_regex(concat!(
        r#"(?i)(?:(?:secret|token|passw(?:or)?d|pass|pwd|key|credentials?|auth)(?:_base)?"#,
        r#"["'\]]*(?:: *&?(?:'static )?str(?:ing)?)?[ \t]*(?::=|=>|[:=])[ \t]*["'`]?"#,
        r#"|bearer +|authorization["']?: *["']?(?:basic|token) +)"#,
        r#"([\w+/=.~!@#$%^*-]{8,})"#,
    ))
});

fn assignments(text: &str, place: Place) -> impl Iterator<Item = Hit> {
    ASSIGNMENT.captures_iter(text.as_bytes()).filter_map(move |found| {
        let hit = Hit::new("secret value", text, found.get(1)?.range());
        let value = &text[hit.range.clone()];
        let is_name_part = |b: &u8| b.is_ascii_alphanumeric() || b"_-".contains(b);
        let start = found.get(0)?.start();
        let lead = text.as_bytes()[..start].iter().rev().take(40).take_while(|b| is_name_part(b));
        let name = text[start - lead.count()..hit.range.start].to_ascii_lowercase();
        let name = name.replace(['_', '-'], "");
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        let is_harmless = has(&["public", "publishable", "page", "next", "csrf", "continuation"]);
        // A bare `key` is mostly a map's or a cache's.
        let is_plain_key = has(&["key"])
            && !has(&["api", "secret", "access", "private", "signing", "encryption", "master"]);
        let is_secret = match place {
            Place::Private => {
                let is_phrase = value.len() >= 16 && !is_plain_key && !value.contains('.');
                (is_mixed(value) || is_phrase)
                    && (looks_random(value) || !value.starts_with(['/', '.', '~']))
            }
            _ => looks_random(value) && !is_plain_key,
        };
        let is_code =
            ["::", "(", "<", "[", "{"].iter().any(|c| text[hit.range.end..].starts_with(c));
        (is_secret && !is_harmless && !is_code && !is_placeholder(value)).then_some(hit)
    })
}
