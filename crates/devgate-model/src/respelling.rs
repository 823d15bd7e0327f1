//! Text is escaped and shortened before it is scrubbed. This finds what that hides.

use std::collections::BTreeSet;
use std::ops::Bound::{Included, Unbounded};
use std::ops::Range;

use regex::regex;

/// A shorter piece of a value could be there by chance, and gives little away.
const SHORTEST_REMNANT: usize = 8;

/// Text as it was before it was made inert, fitted to a test-plan line or put in a page.
pub struct Unescaped {
    pub text: String,
    /// Where each byte of `text`, and its end, is in the escaped text.
    origins: Vec<usize>,
}

impl Unescaped {
    /// `None` when nothing in the text is escaped.
    pub fn of(escaped: &str) -> Option<Self> {
        let escape = regex!(r"\x{200b}|&(?:lt|gt|amp|quot|#x27|#x2f);|\\[|`]|[！-～]");
        let mut escapes = escape.find_iter(escaped).peekable();
        escapes.peek()?;
        let (mut text, mut origins, mut copied) = (String::new(), Vec::new(), 0);
        for found in escapes {
            text.push_str(&escaped[copied..found.start()]);
            text.extend(meaning(found.as_str()));
            origins.extend(copied..found.start());
            origins.resize(text.len(), found.start());
            copied = found.end();
        }
        text.push_str(&escaped[copied..]);
        origins.extend(copied..=escaped.len());
        Some(Self { text, origins })
    }

    pub fn origin(&self, range: Range<usize>) -> Range<usize> {
        self.origins[range.start]..self.origins[range.end]
    }
}

fn meaning(escape: &str) -> Option<char> {
    const TO_FULL_WIDTH: u32 = '！' as u32 - '!' as u32;
    match (escape, escape.chars().next_back()?) {
        ("&lt;", _) => Some('<'),
        ("&gt;", _) => Some('>'),
        ("&amp;", _) => Some('&'),
        ("&quot;", _) => Some('"'),
        ("&#x27;", _) => Some('\''),
        ("&#x2f;", _) => Some('/'),
        (_, wide @ '！'..='～') => char::from_u32(wide as u32 - TO_FULL_WIDTH),
        (_, last) => Some(last).filter(char::is_ascii),
    }
}

/// Finds the starts and ends of values that stand beside the mark of a cut.
#[derive(Clone, Default)]
pub struct Remnants {
    forwards: BTreeSet<Vec<u8>>,
    backwards: BTreeSet<Vec<u8>>,
    longest: usize,
}

impl Remnants {
    pub fn of(values: &[String]) -> Self {
        Self {
            forwards: values.iter().map(|value| value.bytes().collect()).collect(),
            backwards: values.iter().map(|value| value.bytes().rev().collect()).collect(),
            longest: values.iter().map(String::len).max().unwrap_or(0),
        }
    }

    pub fn find_in(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for (at, mark) in text.match_indices('…').chain(text.match_indices("...")) {
            let end = text[..at].trim_end_matches([' ', '\n', '[']).len();
            let before = &text.as_bytes()[end.saturating_sub(self.longest)..end];
            found.extend(overlap(before, &self.forwards).map(|length| end - length..end));

            let after = text[at + mark.len()..].trim_start_matches([' ', '\n', ']']);
            let start = text.len() - after.len();
            let after: Vec<u8> = after.bytes().take(self.longest).rev().collect();
            found.extend(overlap(&after, &self.backwards).map(|length| start..start + length));
        }
        found
    }
}

/// The length of the longest end of `bytes` that one of `values` starts with.
fn overlap(bytes: &[u8], values: &BTreeSet<Vec<u8>>) -> Option<usize> {
    (SHORTEST_REMNANT..=bytes.len()).rfind(|length| {
        let end = &bytes[bytes.len() - length..];
        let mut from_there = values.range::<[u8], _>((Included(end), Unbounded));
        from_there.next().is_some_and(|value| value.starts_with(end))
    })
}
