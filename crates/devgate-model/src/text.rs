//! Bytes to text, and text to a bounded size. No cut hides a credential from the scrubber.

use std::borrow::Cow;

use sha2::{Digest, Sha256};

use crate::scrub::clear_of_credentials;

/// The most that a task, plan, report or settings file may hold.
pub const INPUT_LIMIT: usize = 1 << 20;

/// Reads UTF-8, or whatever a byte-order mark names. `None` when the bytes are neither.
pub fn decode(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    (!malformed).then_some(text)
}

/// As [`decode`], with U+FFFD for what cannot be read.
pub fn decode_lossy(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Without colours and other terminal escapes. One that never ends hides no more than its line.
pub fn without_escapes(text: &str) -> String {
    let lines = text.split('\n').map(|line| anstream::adapter::strip_str(line).to_string());
    lines.collect::<Vec<_>>().join("\n")
}

/// At most `limit` characters on one line, ending in `…` when cut.
pub fn one_line(text: &str, limit: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    let mut starts = line.char_indices().map(|(at, _)| at).skip(limit.saturating_sub(1));
    let (Some(cut), Some(_)) = (starts.next(), starts.next()) else { return line };
    format!("{}…", line[..clear_of_credentials(&line, cut).start].trim_end())
}

/// Two texts on one line each, cut to about `limit` characters around where they first differ.
pub fn around_difference(
    old: Option<&str>,
    new: Option<&str>,
    limit: usize,
) -> [Option<String>; 2] {
    let sides = [old, new].map(|side| side.map(|text| one_line(text, usize::MAX)));
    let [Some(old), Some(new)] = &sides else {
        return sides.map(|side| side.map(|text| one_line(&text, limit)));
    };
    let shared = old.chars().zip(new.chars()).take_while(|(a, b)| a == b).count();
    let longest = old.chars().count().max(new.chars().count());
    let skipped = shared.saturating_sub(limit / 3).min(longest.saturating_sub(limit));
    [old, new].map(|text| {
        let cut = text.char_indices().nth(skipped).map_or(0, |(at, _)| at);
        let start = if cut == 0 { 0 } else { clear_of_credentials(text, cut).end };
        let mark = if start == 0 { "" } else { "…" };
        Some(format!("{mark}{}", one_line(&text[start..], limit)))
    })
}

/// About `limit` bytes: the start, and more of the end, where failures are summed up.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let head = clear_of_credentials(text, text.floor_char_boundary(limit / 4)).start;
    let tail = text.ceil_char_boundary(text.len() - (limit - limit / 4));
    let tail = clear_of_credentials(text, tail).end;
    format!("{}\n[… {} bytes cut …]\n{}", &text[..head], tail - head, &text[tail..]).into()
}

/// The first 12 hex digits of the SHA-256.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes)[..6].iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_pair_is_cut_around_its_difference() {
        let side = |value| format!("{}== {value}, {}", "é + ".repeat(90), "y, ".repeat(90));
        let [old, new] =
            around_difference(Some(&side(25)), Some(&side(50)), 30).map(Option::unwrap);
        assert!(old.starts_with('…') && old.ends_with('…') && old.contains("== 25"), "{old}");
        assert_eq!(old.replace("25", "50"), new);
        assert_eq!(around_difference(Some("a 1"), Some("a 2"), 30)[1].as_deref(), Some("a 2"));
    }

    #[test]
    fn cuts_fall_on_whole_characters() {
        assert_eq!(one_line("日本\n語 🌲🌲", 6), "日本 語…");
        assert_eq!(clip(&"é".repeat(50), 9), "é\n[… 92 bytes cut …]\nééé");
    }

    #[test]
    fn a_byte_order_mark_picks_the_encoding() {
        assert_eq!(decode(b"\xff\xfea\0").unwrap(), "a");
        assert_eq!(decode(b"\xef\xbb\xbfa").unwrap(), "a");
        assert_eq!(decode(b"caf\xe9"), None);
    }
}
