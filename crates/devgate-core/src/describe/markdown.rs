//! Pieces of Markdown. Those that take others' text make it inert.

use devgate_model::inert::{code_span, inert, inert_line};
use devgate_model::text::{around_difference, clip, one_line};

const LONGEST_CODE: usize = 200;
const LONGEST_LINE: usize = 600;
const LONGEST_PROSE: usize = 5_000;

/// Safe in a table's cell too.
pub fn cell_code(text: &str) -> String {
    inert_line(&code(text))
}

pub fn code(text: &str) -> String {
    code_span(&one_line(text, LONGEST_CODE))
}

pub fn cell(text: &str) -> String {
    inert_line(&one_line(text, LONGEST_LINE))
}

/// For a list's item, where an escaped `|` in code would show its backslash.
pub fn line(text: &str) -> String {
    let text = one_line(text, LONGEST_LINE);
    // After a word, nothing in the text can open a block.
    inert(&format!("a {text}"))[1..].trim_start().to_owned()
}

pub fn prose(text: &str) -> String {
    inert(&clip(text.trim(), LONGEST_PROSE))
}

pub fn quote(text: &str) -> String {
    let lines = prose(text).lines().map(|line| format!("> {line}")).collect::<Vec<_>>();
    lines.join("\n")
}

pub fn place(file: &str, line: Option<usize>) -> String {
    code(&line.map_or(file.to_owned(), |line| format!("{file}:{line}")))
}

pub fn before_and_after(old: Option<&str>, new: Option<&str>) -> String {
    let sides = ["Before", "Now"].into_iter().zip(around_difference(old, new, LONGEST_CODE - 2));
    sides.filter_map(|(label, text)| Some(format!("\n  - {label}: {}", code(&text?)))).collect()
}

/// Ends the text as a sentence.
pub fn sentence(text: &str) -> String {
    let text = text.trim();
    if text.ends_with(['.', '!', '?', '…', '。']) { text.to_owned() } else { format!("{text}.") }
}

pub fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.trim().is_empty()).collect::<Vec<_>>().join("\n\n")
}

/// `title` must be devgate's own words.
pub fn folded(title: &str, content: &str) -> String {
    if content.is_empty() {
        return String::new();
    }
    format!("<details><summary>{title}</summary>\n\n{content}\n\n</details>")
}

pub fn titled(title: &str, content: String) -> String {
    if content.is_empty() { content } else { format!("**{title}**\n\n{content}") }
}

/// How many items a list or table may show. It says how many more there are.
#[derive(Clone, Copy)]
pub struct Room(pub usize);

impl Room {
    pub fn bullets(self, items: impl IntoIterator<Item = String>) -> String {
        self.lines(items.into_iter().map(|item| format!("- {item}")).collect())
    }

    pub fn numbered(self, items: impl IntoIterator<Item = String>) -> String {
        self.lines((1..).zip(items).map(|(number, item)| format!("{number}. {item}")).collect())
    }

    pub fn table<const N: usize>(self, header: [&str; N], rows: Vec<[String; N]>) -> String {
        if rows.is_empty() {
            return String::new();
        }
        let rows = rows.iter().map(|cells| format!("| {} |", cells.join(" | "))).collect();
        format!("| {} |\n|{}\n{}", header.join(" | "), "---|".repeat(N), self.lines(rows))
    }

    fn lines(self, mut lines: Vec<String>) -> String {
        if lines.len() > self.0 {
            let more = lines.split_off(self.0).len();
            lines.push(format!("\nAnd {more} more."));
        }
        lines.join("\n")
    }
}
