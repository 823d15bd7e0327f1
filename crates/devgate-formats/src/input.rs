//! What the user asked for: the shape of INPUT, and the criteria that a request states.

use regex::regex;
use serde::{Deserialize, Serialize};

use crate::markdown::{self, Item, Kind, Line};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Input {
    /// No argument: piped stdin, or an error.
    Nothing,
    /// `-`
    Stdin,
    /// A path, which may not exist.
    Plan(String),
    /// One token, for the tracker to judge.
    Issue(String),
    Task(String),
}

/// Sorts the arguments by shape. Several words that end in `.md` are a task, such as
/// `update README.md`, unless `exists` knows them or their folder, or they are written like one.
pub fn classify(arguments: &[impl AsRef<str>], exists: impl Fn(&str) -> bool) -> Input {
    let joined = arguments.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(" ");
    let text = joined.trim_start_matches('\u{feff}').trim();
    let is_token = !text.contains(char::is_whitespace);
    let is_markdown = text.to_ascii_lowercase().ends_with(".md") && !text.contains("://");
    let is_rooted =
        arguments.len() == 1 && ["/", "./", "../"].iter().any(|root| text.starts_with(root));
    let is_in_a_folder =
        text.rsplit_once('/').is_some_and(|(folder, name)| !name.contains(' ') && exists(folder));
    // Japanese, Chinese and Thai put no spaces between words, and no tracker's key is written in them.
    let is_unspaced_prose =
        !text.contains("://") && text.chars().any(|c| c >= '\u{e00}' && c.is_alphabetic());
    match text {
        "" => Input::Nothing,
        "-" => Input::Stdin,
        _ if is_markdown && (is_token || is_rooted || is_in_a_folder || exists(text)) => {
            Input::Plan(text.to_owned())
        }
        _ if is_token && !is_unspaced_prose => Input::Issue(text.to_owned()),
        _ => Input::Task(markdown::normalise(text).trim().to_owned()),
    }
}

pub(crate) const CRITERIA_NAMES: &[&str] = &["acceptance criteria", "acceptance criterion"];

/// Parts of a criteria section that ask for nothing.
const NO_CRITERIA: &[&str] = &[
    "out of scope",
    "not in scope",
    "non goals",
    "nongoals",
    "not required",
    "not included",
    "excluded",
    "nice to have",
    "future work",
    "open questions",
];

/// `42`, `#42`, `!42`, or a pull request's URL.
pub fn pr_number(text: &str) -> Option<u64> {
    let spelling = regex!(
        r"^(?:[#!]|https?://\S+/(?:pulls?|merge_requests)/)?([1-9][0-9]{0,8})(?:[/?#]\S*)?$"
    );
    spelling.captures(text.trim())?[1].parse().ok()
}

/// The criteria under an issue's or a task's `Acceptance Criteria` heading.
pub fn acceptance_criteria(body: &str) -> Vec<String> {
    let text = markdown::normalise(body);
    let lines = markdown::lines(&text, 0);
    let sections = markdown::named(&lines, CRITERIA_NAMES);
    let mut outermost = sections.clone();
    outermost.dedup_by(|inner, outer| outer.holds(inner));
    outermost.iter().flat_map(|section| criteria(section.body)).map(|each| each.text).collect()
}

pub(crate) struct Criterion {
    /// The `n` of a leading `AC-n`.
    pub label: Option<usize>,
    pub line: usize,
    pub text: String,
}

/// A section's list items; failing that its table rows; failing that its lines.
pub(crate) fn criteria(lines: &[Line]) -> Vec<Criterion> {
    let label = regex!(
        r"^(\*\*|[(\[`])?(?i-u:AC)[-‐‑– ]?([0-9]{1,3})(?:\*\*|[)\]`])?(?:[:：]|[.)] | [-–—] | |$)(?:\*\*)? *"
    );
    let is_labelled =
        |line: &Line| label.is_match(markdown::bullet(line.text).unwrap_or(line.text));
    let aside = markdown::named(lines, NO_CRITERIA).into_iter().map(|section| {
        let length = section.body.iter().take_while(|line| !is_labelled(line)).count();
        section.line..=section.line + length
    });
    let aside: Vec<_> = aside.collect();
    let is_aside = |line: &&Line| aside.iter().any(|section| section.contains(&line.number));
    let lines = &lines.iter().filter(|line| !is_aside(line)).copied().collect::<Vec<_>>();
    let plain = |line, lead| Item { line, lead, rest: Vec::new() };
    let mut items = markdown::items(lines, |text| label.is_match(text));
    if items.is_empty() {
        let rows = markdown::table(lines).into_iter().skip(1);
        items.extend(rows.map(|(line, cells)| plain(line, cells.join(" — "))));
    }
    if items.is_empty() {
        let prose = lines.iter().filter(|line| line.kind == Kind::Prose);
        let prose: Vec<_> = prose.filter(|line| markdown::bullet(line.text).is_none()).collect();
        let paragraphs = prose.split(|line| line.text.is_empty()).filter(|lines| !lines.is_empty());
        items.extend(paragraphs.map(|lines| {
            plain(
                lines[0].number,
                lines.iter().map(|l| l.text.trim()).collect::<Vec<_>>().join(" "),
            )
        }));
    }
    let criteria = items.iter().map(|item| {
        let text = item.on_one_line();
        let number = label.captures(&text).and_then(|parts| parts[2].parse().ok());
        Criterion {
            label: number,
            line: item.line,
            text: label.replace(&text, "").trim().to_owned(),
        }
    });
    let is_blank = |text: &str| {
        let word = text.trim_matches(|c: char| c.is_ascii_punctuation()).to_lowercase();
        ["", "none", "n/a", "tbd", "todo", "no response"].contains(&word.as_str())
    };
    criteria.filter(|criterion| !is_blank(&criterion.text)).collect()
}
