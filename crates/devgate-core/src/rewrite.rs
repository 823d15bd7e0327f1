//! Tells what the checks always do to tracked files, such as stamping a date, from an edit.

use std::collections::BTreeSet;

use devgate_model::text::digest;
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::output::Checked;

/// How one tracked file was changed, in digests.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rewrite {
    pub path: String,
    result: String,
    /// The lines that were replaced or added to. Empty if only the layout changed: a formatter's
    /// lines may hold an edit as well.
    places: BTreeSet<String>,
}

impl Rewrite {
    pub fn of(path: &str, before: &[u8], after: &[u8]) -> Self {
        let places = if before.contains(&0) || after.contains(&0) {
            BTreeSet::from([String::new()])
        } else if words(before).eq(words(after)) {
            BTreeSet::new()
        } else {
            places(&lines(before), &lines(after))
        };
        Self { path: path.to_owned(), result: digest(lines(after).join(&b'\n')), places }
    }

    pub fn equals(&self, other: &Self) -> bool {
        self.path == other.path && self.result == other.result
    }

    /// Whether it does no more than `known` did, perhaps with another date or count.
    pub fn repeats(&self, known: &Self) -> bool {
        let is_within = !self.places.is_empty() && self.places.is_subset(&known.places);
        self.equals(known) || self.path == known.path && is_within
    }
}

impl Checked {
    /// Whether the check changed tracked files in a way that none of these runs of the base did.
    pub fn rewrites_more_than<'a>(&self, base: impl IntoIterator<Item = &'a Checked>) -> bool {
        let known: Vec<&Rewrite> = base.into_iter().flat_map(|base| &base.rewritten).collect();
        let is_known = |rewrite: &Rewrite| known.iter().any(|known| rewrite.repeats(known));
        !self.rewrites.is_empty()
            && (self.rewritten.is_empty() || !self.rewritten.iter().all(is_known))
    }
}

fn words(text: &[u8]) -> impl Iterator<Item = &u8> {
    text.iter().filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
}

/// A blob and its file may differ in their line ends.
fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split(|byte| *byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line)).collect()
}

/// The same for any date or count, since a commit may hold a later stamp than the base does.
fn shape(line: &[u8]) -> String {
    let number = regex::regex!(r"[[:alnum:].:+-]*[0-9][[:alnum:].:+-]*");
    digest(number.replace_all(&String::from_utf8_lossy(line), "0").as_bytes())
}

fn places(before: &[&[u8]], after: &[&[u8]]) -> BTreeSet<String> {
    let mut places = BTreeSet::new();
    for (kind, old, _) in
        capture_diff_slices(Algorithm::Myers, before, after).iter().map(|op| op.as_tag_tuple())
    {
        match kind {
            DiffTag::Equal => {}
            DiffTag::Insert => {
                let above = old.start.checked_sub(1).map(|line| before[line]);
                places.insert(format!("+{}", shape(above.unwrap_or_default())));
            }
            DiffTag::Delete | DiffTag::Replace => {
                places.extend(before[old].iter().copied().map(shape))
            }
        }
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_checks_did_on_the_base_is_a_repeat() {
        for (before, by_checks, now, is_repeat) in [
            ("a\nrun 1\nb\n", "a\nrun 2\nb\n", "a\nrun 3\nb\n", true),
            ("a\nrun 1\nb\n", "a\nrun 2\nb\n", "a\r\nrun 3\r\nb\r\n", true),
            ("a\nrun 1\nb\n", "a\nrun 2\nb\n", "a\nrun 3\nc\n", false),
            ("log\n", "log\none\n", "log\ntwo\nthree\n", true),
            ("log\nend\n", "log\nend\none\n", "log\ntwo\nend\n", false),
            ("x=0.25\n", "x = 0.25\n", "x = 0.25\n", true),
            ("x=0.25\n", "x = 0.25\n", "x = 0.5\n", false),
            ("x=a+b\n", "x = a + b\n", "x = a - b\n", false),
            ("\0db 1", "\0db 2", "\0db 3", true),
        ] {
            let of = |after: &str| Rewrite::of("file", before.as_bytes(), after.as_bytes());
            assert_eq!(of(now).repeats(&of(by_checks)), is_repeat, "{now:?}");
        }
    }
}
