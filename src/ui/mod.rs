//! All that devgate prints. Results go to stdout and progress to stderr; a closed pipe is no error.

pub mod ask;
pub mod board;
mod mark;
pub mod page;
pub mod progress;
mod step_result;
mod summary;
pub mod table;

use std::fmt::Display;
use std::io::Write;

use console::style;
pub use devgate_core::describe::words::{count, duration};
use devgate_core::outcome::Summary;
use devgate_core::verdict::{End, Outcome};
use devgate_engine::Error;
use serde::Serialize;

pub fn say(line: impl Display) {
    write_raw(format!("{line}\n").as_bytes());
}

/// Returns whether anybody still reads.
pub fn write_raw(bytes: &[u8]) -> bool {
    let mut out = std::io::stdout().lock();
    out.write_all(bytes).and_then(|()| out.flush()).is_ok()
}

pub fn tell(line: impl Display) {
    let _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
}

pub fn print_json(value: &impl Serialize) {
    say(serde_json::to_string(value).unwrap_or_default());
}

/// Prints how a run stands, and returns its exit code.
pub fn conclude(summary: &Summary, json: bool) -> u8 {
    match (json, summary.outcome) {
        (true, _) => print_json(summary),
        (false, Outcome::Error) => tell(summary::render(summary)),
        (false, _) => say(summary::render(summary)),
    }
    summary.outcome.exit_code()
}

pub fn as_summary(error: &Error) -> Summary {
    Summary::bare(End::new(Outcome::Error, "error", error.with_hint_text()))
}

pub fn fail(error: &Error, json: bool) -> u8 {
    tell(format!("{} {}", style("error:").for_stderr().red().bold(), plain(&error.message)));
    if let Some(hint) = &error.hint {
        tell(format!("{} {}", style("hint:").for_stderr().cyan().bold(), plain(hint)));
    }
    if json {
        print_json(&as_summary(error));
    }
    Outcome::Error.exit_code()
}

/// Text from agents, issues and logs cannot steer the terminal.
pub fn plain(text: &str) -> String {
    devgate_model::text::without_escapes(text)
        .replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "")
}

/// The terminal's width, or `None` in a pipe, where nothing is cut.
fn width() -> Option<usize> {
    console::Term::stdout().size_checked().map(|(_, columns)| usize::from(columns))
}

pub fn wrapped(text: &str, first: usize, rest: usize) -> String {
    wrapped_to(&console::Term::stdout(), text, first, rest)
}

/// Breaks at spaces on a terminal. In a pipe, a line stays whole for `grep`.
fn wrapped_to(stream: &console::Term, text: &str, first: usize, rest: usize) -> String {
    let (first, rest) = (" ".repeat(first), " ".repeat(rest));
    let width = stream.size_checked().map_or(usize::MAX, |(_, columns)| columns.into());
    let options = textwrap::Options::new(width).initial_indent(&first).subsequent_indent(&rest);
    textwrap::fill(
        text,
        options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation),
    )
}

/// With `~` for the home folder, but only on a terminal: a program wants the whole path.
pub fn from_home(path: &std::path::Path) -> String {
    let below = std::env::home_dir()
        .filter(|_| width().is_some())
        .and_then(|home| path.strip_prefix(home).ok());
    below.map_or_else(|| path.display().to_string(), |below| format!("~/{}", below.display()))
}

fn painted(outcome: Outcome) -> console::StyledObject<Outcome> {
    match outcome.exit_code() {
        0 => style(outcome).green(),
        1 | 2 => style(outcome).red(),
        _ => style(outcome).yellow(),
    }
    .bold()
}
