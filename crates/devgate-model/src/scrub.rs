//! Finds credentials in files, and removes them from text that leaves the machine.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use crate::respelling::{Remnants, Unescaped};
use crate::text::decode_lossy;

/// Holds no character that a test-plan line or an exception's reason forbids.
const MASK: &str = "(redacted)";

/// Text with no credential in it. Only [`Scrubber::scrub`] makes one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Scrubbed(String);

impl Scrubbed {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Scrubbed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Where a credential is. It never holds the value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secret {
    pub kind: String,
    pub line: usize,
}

#[derive(Clone, Default)]
pub struct Scrubber {
    known_values: Needles,
    remnants: Remnants,
}

/// Finds any number of values in one pass over a text.
#[derive(Clone, Default)]
struct Needles(Option<AhoCorasick>);

impl Needles {
    fn new<T: AsRef<[u8]> + Ord>(values: impl Iterator<Item = T>) -> Self {
        let values: BTreeSet<T> = values.filter(|value| !value.as_ref().is_empty()).collect();
        let mut builder = AhoCorasick::builder();
        // The other kinds take longer to build than most texts take to search.
        builder.kind(Some(AhoCorasickKind::NoncontiguousNFA));
        let build = || builder.build(&values).expect("the values hold less than 2 GiB");
        Self((!values.is_empty()).then(build))
    }

    fn find_in(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        self.0
            .iter()
            .flat_map(move |all| all.find_overlapping_iter(text).map(|found| found.range()))
    }
}

impl fmt::Debug for Scrubber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scrubber").finish_non_exhaustive()
    }
}

impl Scrubber {
    /// Values such as `true` or `postgres` are dropped: they would match ordinary text.
    pub fn new(known_values: impl IntoIterator<Item = String>) -> Self {
        let trimmed = known_values.into_iter().map(|value| value.trim().to_owned());
        let values: Vec<String> = trimmed.filter(|value| is_distinctive(value)).collect();
        Self { known_values: Needles::new(values.iter()), remnants: Remnants::of(&values) }
    }

    pub fn scrub(&self, text: &str) -> Scrubbed {
        let mut places = self.to_mask(text);
        if let Some(plain) = Unescaped::of(text) {
            places.extend(self.to_mask(&plain.text).into_iter().map(|place| plain.origin(place)));
        }
        places.sort_by_key(|place| place.start);
        let mut clean = String::with_capacity(text.len());
        let mut done = 0;
        for place in places {
            if place.start >= done {
                clean.push_str(&text[done..place.start]);
                clean.push_str(MASK);
            }
            done = done.max(place.end);
        }
        Scrubbed(clean + &text[done..])
    }

    fn to_mask(&self, text: &str) -> Vec<Range<usize>> {
        let whole = self.hits(text, Place::Outgoing).into_iter().map(|hit| hit.range);
        whole.chain(self.remnants.find_in(text)).collect()
    }

    /// Scrubs a new version of someone's text, but leaves alone the lines that `old` already has.
    pub fn scrub_added(&self, old: &str, new: &str) -> Scrubbed {
        let published: BTreeSet<&str> = old.lines().collect();
        let is_published = |line: &&str| published.contains(line.trim_end_matches(['\r', '\n']));
        let lines: Vec<&str> = new.split_inclusive('\n').collect();
        let runs = lines.chunk_by(|a, b| is_published(a) == is_published(b));
        let scrubbed = runs.map(|run| match is_published(&run[0]) {
            true => run.concat(),
            false => self.scrub(&run.concat()).0,
        });
        Scrubbed(scrubbed.collect())
    }

    /// The credentials in `new` that `old` does not hold, one for each line.
    pub fn find_new(&self, path: &str, old: Option<&[u8]>, new: &[u8]) -> Vec<Secret> {
        let mut secrets = Vec::new();
        for text in readings(new) {
            let hits = self.hits(&text, Place::of(path));
            let values = Needles::new(hits.iter().map(|hit| &text[hit.range.clone()]));
            let before = old.filter(|_| !hits.is_empty()).map(readings).unwrap_or_default();
            let kept: BTreeSet<&str> =
                before.iter().flat_map(|old| values.find_in(old).map(|at| &old[at])).collect();
            let (mut line, mut counted) = (1, 0);
            for Hit { kind, range } in hits {
                line += text[counted..range.start].matches('\n').count();
                counted = range.start;
                if !kept.contains(&text[range]) {
                    secrets.push(Secret { kind: kind.to_owned(), line });
                }
            }
        }
        secrets.sort_by_key(|secret| secret.line);
        secrets.dedup_by_key(|secret| secret.line);
        secrets
    }

    fn hits(&self, text: &str, place: Place) -> Vec<Hit> {
        let known = self.known_values.find_in(text);
        let mut hits: Vec<Hit> = known.map(|at| Hit::new("known secret", text, at)).collect();
        hits.extend(tokens(text));
        if place != Place::Generated {
            hits.extend(url_passwords(text, place));
            hits.extend(assignments(text, place));
        }
        hits.sort_by_key(|hit| hit.range.start);
        hits
    }
}

/// The nearest places before and after `at` where text can be cut without leaving a piece of a
/// credential, or one parted from the words by which it is known.
pub(crate) fn clear_of_credentials(text: &str, at: usize) -> Range<usize> {
    /// Holds the longest private key.
    const WINDOW: usize = 8_192;
    /// Holds the name before a value, or the host after a password.
    const CONTEXT: usize = 80;
    let from = text.floor_char_boundary(at.saturating_sub(WINDOW));
    let window = &text[from..text.ceil_char_boundary(at + WINDOW)];
    let hits = Scrubber::default().hits(window, Place::Outgoing);
    let hits = hits.iter().map(|hit| from + hit.range.start..from + hit.range.end);
    let loses_sequel = |cut, hit: &Range<usize>| hit.start < cut && cut < hit.end + CONTEXT;
    let loses_lead = |cut, hit: &Range<usize>| hit.start < cut + CONTEXT && cut < hit.end;
    let before =
        hits.clone().rfold(at, |cut, hit| if loses_sequel(cut, &hit) { hit.start } else { cut });
    before..hits.fold(at, |cut, hit| if loses_lead(cut, &hit) { hit.end } else { cut })
}

/// The values in a private file, such as `.env`, that are worth giving to [`Scrubber::new`].
pub fn secret_values(file: &[u8]) -> Vec<String> {
    let text = decode_lossy(file);
    let hits = Scrubber::default().hits(&text, Place::Private);
    let recognised = hits.into_iter().map(|hit| &text[hit.range]);
    let settings = text.lines().filter_map(|line| line.split_once('='));
    let others = settings.filter_map(|(name, value)| {
        let value = value.split(" #").next()?.trim().trim_matches(['"', '\'']);
        let name = name.to_ascii_lowercase();
        let named = ["secret", "password"].iter().any(|word| name.trim_end().ends_with(word));
        ((named || looks_random(value)) && !name.contains("public") && !is_placeholder(value))
            .then_some(value)
    });
    let values: BTreeSet<&str> = recognised.chain(others).collect();
    values.into_iter().map(str::to_owned).collect()
}

/// A blob as text. Without a byte-order mark, UTF-16 shows only once its zero bytes are gone.
fn readings(blob: &[u8]) -> Vec<String> {
    let text = decode_lossy(blob).replace("\r\n", "\n");
    let narrowed = text.contains('\0').then(|| text.replace("\0\0", " ").replace('\0', ""));
    [text].into_iter().chain(narrowed).collect()
}

/// What the text is, which decides how much a weak sign counts.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// Made to hold real credentials.
    Private,
    /// About to be published, where a needless mask costs little.
    Outgoing,
    Source,
    /// Full of hashes: only a token's own prefix counts.
    Generated,
}

impl Place {
    fn of(path: &str) -> Self {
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

struct Hit {
    kind: &'static str,
    range: Range<usize>,
}

impl Hit {
    fn new(kind: &'static str, text: &str, range: Range<usize>) -> Self {
        let range = text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end);
        Self { kind, range }
    }
}

/// Compiled only when a text holds one of its needles, so that most runs compile almost none.
struct Pattern {
    kind: &'static str,
    needles: &'static str,
    source: &'static str,
    regex: OnceLock<Regex>,
}

static PATTERNS: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
    let rows = include_str!("secret_patterns.txt").lines().filter(|row| !row.starts_with('#'));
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

/// Long and odd enough that finding it in other text is no accident.
fn is_distinctive(value: &str) -> bool {
    let is_word = value.len() < 16 && value.bytes().all(|b| b.is_ascii_lowercase());
    value.len() >= 8 && !is_word && !value.bytes().all(|b| b.is_ascii_digit() || b == b'.')
}

fn is_mixed(value: &str) -> bool {
    value.len() >= 12
        && value.bytes().any(|b| b.is_ascii_digit())
        && value.bytes().any(|b| b.is_ascii_alphabetic())
}

/// Generated text changes between digits, capitals and small letters far more often than names do.
fn looks_random(value: &str) -> bool {
    let bytes = value.as_bytes();
    let changes = bytes.windows(2).filter(|pair| {
        pair.iter().all(u8::is_ascii_alphanumeric)
            && (pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
    });
    let counts_up = |run: &[u8]| run.windows(2).all(|pair| pair[0].wrapping_add(1) == pair[1]);
    bytes.len() >= 20
        && is_mixed(value)
        && changes.count() * 9 >= bytes.len() * 2
        && bytes.iter().collect::<BTreeSet<_>>().len() >= 11
        && !bytes.windows(6).any(counts_up)
        && !["0x", "sha1-", "sha256", "sha384", "sha512"].iter().any(|p| value.starts_with(p))
}

/// A token of the right shape that documentation made up.
fn is_example(value: &str) -> bool {
    // The claims of jwt.io's sample, and the key of Azure's storage emulator.
    const PUBLISHED: [&str; 2] = ["eyJzdWIiOiIxMjM0NTY3ODkw", "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1"];
    const WORDS: [&str; 6] = ["example", "xxxxx", "your", "placeholder", "redacted", "0000000000"];
    let has = |word: &&str| value.contains(word) || value.contains(&word.to_ascii_uppercase());
    // A long key holds a short word by chance.
    PUBLISHED.iter().any(has) || value.len() <= 200 && WORDS.iter().any(has)
}

fn is_placeholder(value: &str) -> bool {
    const WORDS: [&str; 6] = ["changeme", "change-me", "change_me", "dummy", "***", "..."];
    let lower = value.to_ascii_lowercase();
    is_example(value)
        || value.starts_with(['$', '%', '['])
        || value.contains(['{', '<', '('])
        || WORDS.iter().any(|word| lower.contains(word))
        || ["password", "passwd", "secret", "token"].contains(&lower.as_str())
}
