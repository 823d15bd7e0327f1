//! Small pieces of grammar that several formats share.

use std::fmt::Display;
use std::str::FromStr;

use regex::regex;

/// Digits with no sign and no leading zero.
pub fn plain_number<T: FromStr + Display>(text: &str) -> Option<T> {
    text.parse().ok().filter(|number: &T| number.to_string() == text)
}

/// A heading above its lines, with no final newline. `None` for no lines.
pub fn titled_lines(heading: &str, lines: impl IntoIterator<Item: Display>) -> Option<String> {
    let lines: String = lines.into_iter().map(|line| format!("\n{line}")).collect();
    (!lines.is_empty()).then(|| format!("{heading}{lines}"))
}

/// `text`, an empty line, and `paragraph`.
pub fn append_paragraph(text: &str, paragraph: &str, newline: &str) -> String {
    let breaks = if text.is_empty() {
        0
    } else if text.ends_with('\n') {
        1
    } else {
        2
    };
    [text, &newline.repeat(breaks), paragraph].concat()
}

/// `a,b,c`, or `empty` for no items.
pub fn list_or(items: impl IntoIterator<Item: Display>, empty: &str) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() { empty.to_owned() } else { items.join(",") }
}

pub fn comma_list(text: &str) -> Vec<String> {
    let items = text.split(',').map(|item| item.trim().trim_matches('`'));
    items.filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

/// The lower-case words of any script. Accents and vowel signs stay with their letters.
pub fn words(text: &str) -> impl Iterator<Item = String> {
    let word =
        if text.is_ascii() { regex!("[A-Za-z0-9]+") } else { regex!(r"(?:[\p{L}\p{N}]\p{M}*)+") };
    word.find_iter(text).map(|word| word.as_str().to_lowercase())
}
