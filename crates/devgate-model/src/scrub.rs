//! Finds credentials in files, and removes them from text that leaves the machine.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use serde::{Deserialize, Serialize};

use crate::respelling::{Remnants, Unescaped};
use crate::secret::KnownSecret;
use crate::secret::looks::is_distinctive;
use crate::secret::shapes::{self, Place};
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
    /// For each spelling of a known value, what holds it.
    names: BTreeMap<String, String>,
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
    pub fn new(tokens: impl IntoIterator<Item = String>) -> Self {
        Self::knowing(tokens.into_iter().filter_map(|token| KnownSecret::token(&token)))
    }

    pub fn knowing(secrets: impl IntoIterator<Item = KnownSecret>) -> Self {
        let mut names = BTreeMap::new();
        for secret in secrets {
            names.extend(secret.spellings().into_iter().map(|text| (text, secret.name.clone())));
        }
        let values: Vec<String> = names.keys().cloned().collect();
        Self { known_values: Needles::new(values.iter()), remnants: Remnants::of(&values), names }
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
                    secrets.push(Secret { kind, line });
                }
            }
        }
        secrets.sort_by_key(|secret| secret.line);
        secrets.dedup_by_key(|secret| secret.line);
        secrets
    }

    fn hits(&self, text: &str, place: Place) -> Vec<Hit> {
        let known = self.known_values.find_in(text).filter(|range| stands_out(text, range));
        let known = known.map(|range| {
            let kind = match self.names[&text[range.clone()]].as_str() {
                "" => "known secret".to_owned(),
                name => format!("secret value of {name}"),
            };
            Hit { kind, range }
        });
        let shaped = shapes::hits(text, place).into_iter();
        let shaped = shaped.map(|hit| Hit { kind: hit.kind.to_owned(), range: hit.range });
        let mut hits: Vec<Hit> = known.chain(shaped).collect();
        hits.sort_by_key(|hit| hit.range.start);
        hits
    }
}

struct Hit {
    kind: String,
    range: Range<usize>,
}

/// A short or plain value counts only as a whole word: inside a longer one it is there by chance.
fn stands_out(text: &str, range: &Range<usize>) -> bool {
    is_distinctive(&text[range.clone()])
        || !text[..range.start].ends_with(char::is_alphanumeric)
            && !text[range.end..].starts_with(char::is_alphanumeric)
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
    let hits = shapes::hits(window, Place::Outgoing);
    let hits = hits.iter().map(|hit| from + hit.range.start..from + hit.range.end);
    let loses_sequel = |cut, hit: &Range<usize>| hit.start < cut && cut < hit.end + CONTEXT;
    let loses_lead = |cut, hit: &Range<usize>| hit.start < cut + CONTEXT && cut < hit.end;
    let before =
        hits.clone().rfold(at, |cut, hit| if loses_sequel(cut, &hit) { hit.start } else { cut });
    before..hits.fold(at, |cut, hit| if loses_lead(cut, &hit) { hit.end } else { cut })
}

/// A blob as text. Without a byte-order mark, UTF-16 shows only once its zero bytes are gone.
fn readings(blob: &[u8]) -> Vec<String> {
    let text = decode_lossy(blob).replace("\r\n", "\n");
    let narrowed = text.contains('\0').then(|| text.replace("\0\0", " ").replace('\0', ""));
    [text].into_iter().chain(narrowed).collect()
}
