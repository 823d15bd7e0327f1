//! The outline of Markdown as people write it, which is looser than CommonMark: `##Heading`, a
//! bold line for a heading and `•` for a bullet all count.

use devgate_model::inert::Fence;
use regex::regex;

/// The level of a line that only looks like a heading: `**Title**` or `Title:`.
pub(crate) const LABEL: usize = 7;

/// LF line ends, and no byte-order mark, terminal colour or trailing space.
pub(crate) fn normalise(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let text = regex!(r"\x1b\[[0-9;]*m").replace_all(&text, "");
    text.lines().flat_map(|line| [line.trim_end(), "\n"]).collect()
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind<'a> {
    Prose,
    Heading {
        level: usize,
        title: &'a str,
    },
    Code,
    /// A comment, a rule or a heading's underline.
    Decoration,
}

#[derive(Clone, Copy)]
pub(crate) struct Line<'a> {
    pub number: usize,
    pub text: &'a str,
    pub kind: Kind<'a>,
}

/// The lines of normalised text, after the first `skip`.
pub(crate) fn lines(text: &str, skip: usize) -> Vec<Line<'_>> {
    let mut lines: Vec<Line> = Vec::new();
    let mut fence: Option<Fence> = None;
    let mut in_comment = false;
    for (number, text) in (1..).zip(text.lines()).skip(skip) {
        let bare = text.trim_start();
        let is_run = |mark: char| bare.len() >= 3 && bare.chars().all(|c| c == mark);
        let kind = if let Some(open) = fence {
            fence = (!open.is_closed_by(bare)).then_some(open);
            Kind::Code
        } else if in_comment || bare.starts_with("<!--") {
            in_comment = !bare.contains("-->");
            Kind::Decoration
        } else if let Some(open) = Fence::opened_by(bare) {
            fence = Some(open);
            Kind::Code
        } else if is_run('=') || is_run('-') || is_run('*') {
            if !is_run('*') {
                underline(&mut lines, if is_run('=') { 1 } else { 2 });
            }
            Kind::Decoration
        } else {
            heading(text).unwrap_or(Kind::Prose)
        };
        lines.push(Line { number, text, kind });
    }
    lines
}

/// Makes the last line a heading, if it stands alone.
fn underline(lines: &mut [Line], level: usize) {
    let [earlier @ .., last] = lines else { return };
    let stands_alone = earlier.last().is_none_or(|line| line.text.is_empty());
    let is_text = matches!(last.kind, Kind::Prose | Kind::Heading { level: LABEL, .. });
    if stands_alone && is_text && !last.text.is_empty() && bullet(last.text).is_none() {
        last.kind = Kind::Heading { level, title: last.text.trim() };
    }
}

fn heading(text: &str) -> Option<Kind<'_>> {
    let bare = text.trim_start();
    let title = bare.trim_start_matches('#');
    let level = bare.len() - title.len();
    let is_spaced = title.starts_with(char::is_whitespace);
    if (1..=6).contains(&level) && indent(text) < 4 && (is_spaced || level > 1) {
        let unclosed = title.trim_end_matches('#');
        let title = if unclosed.ends_with(' ') { unclosed } else { title };
        return Some(Kind::Heading { level, title: title.trim() });
    }
    let bold = text.strip_prefix("**").and_then(|t| t.trim_end_matches(':').strip_suffix("**"));
    let plain = text.strip_suffix([':', '：']).filter(|t| t.split_whitespace().count() <= 4);
    let title = bold.or(plain).filter(|t| !t.contains("**") && bullet(text).is_none())?;
    (indent(text) == 0).then_some(Kind::Heading { level: LABEL, title })
}

fn indent(text: &str) -> usize {
    text.chars().take_while(|c| c.is_whitespace()).map(|c| if c == '\t' { 4 } else { 1 }).sum()
}

/// The text after a list item's bullet or number, and after its box.
pub(crate) fn bullet(text: &str) -> Option<&str> {
    let marker =
        regex!(r"^(?:[-*+–][ \t\xA0]|[•・]|[0-9]{1,3}[.)][ \t\xA0])[ \t]*(?:\[[ xX]?\](?: |$))?");
    let text = text.trim_start();
    marker.find(text).map(|found| text[found.end()..].trim_start())
}

/// A title without its number, emphasis, symbols, case and final remark in brackets.
fn key(title: &str) -> String {
    let title = title.split(['(', '（']).next().unwrap_or(title).to_lowercase();
    let words = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let is_number = |word: &&str| {
        *word == "section" || word.chars().all(|c| c.is_ascii_digit() || "ivx".contains(c))
    };
    words.skip_while(is_number).collect::<Vec<_>>().join(" ")
}

#[derive(Clone, Copy)]
pub(crate) struct Section<'a> {
    pub title: &'a str,
    pub level: usize,
    pub line: usize,
    /// With the sections below it.
    pub body: &'a [Line<'a>],
}

impl Section<'_> {
    pub fn text(&self) -> String {
        text_of(self.body)
    }

    pub fn holds(&self, other: &Section) -> bool {
        (self.line + 1..=self.line + self.body.len()).contains(&other.line)
    }
}

pub(crate) fn text_of(lines: &[Line]) -> String {
    let text = lines.iter().map(|line| line.text).collect::<Vec<_>>().join("\n");
    text.trim_end().trim_end_matches("\n---").trim_end().trim_start_matches('\n').to_owned()
}

pub(crate) fn sections<'a>(lines: &'a [Line<'a>]) -> impl Iterator<Item = Section<'a>> {
    lines.iter().enumerate().filter_map(|(index, line)| {
        let Kind::Heading { level, title } = line.kind else { return None };
        let rest = &lines[index + 1..];
        let is_underlined = level < LABEL && !line.text.trim_start().starts_with('#');
        let ends = |next: &Line| matches!(next.kind, Kind::Heading { level: l, .. } if l <= level);
        let end = rest.iter().position(ends).unwrap_or(rest.len());
        let body = &rest[usize::from(is_underlined).min(end)..end];
        Some(Section { title, level, line: line.number, body })
    })
}

/// The sections with one of these lower-case names.
pub(crate) fn named<'a>(lines: &'a [Line<'a>], names: &[&str]) -> Vec<Section<'a>> {
    sections(lines).filter(|section| names.contains(&key(section.title).as_str())).collect()
}

pub(crate) struct Item {
    pub line: usize,
    /// Without the bullet, and with the lines that it wraps onto.
    pub lead: String,
    /// Nested lists, paragraphs and code.
    pub rest: Vec<String>,
}

impl Item {
    pub fn on_one_line(&self) -> String {
        let rest = self.rest.iter().map(|line| line.trim()).filter(|line| !line.is_empty());
        [self.lead.as_str()].into_iter().chain(rest).collect::<Vec<_>>().join(" ")
    }
}

/// The outermost list items. A line or heading that `is_labelled` starts an item too, and owns the
/// lists below it.
pub(crate) fn items(lines: &[Line], is_labelled: impl Fn(&str) -> bool) -> Vec<Item> {
    let mut items: Vec<Item> = Vec::new();
    // The indent from which a line belongs to the last item.
    let mut open: Option<usize> = None;
    for line in lines.iter().filter(|line| line.kind != Kind::Decoration) {
        let is_inside = open.is_some_and(|from| indent(line.text) >= from);
        let start = match (line.kind, bullet(line.text)) {
            (Kind::Heading { title, .. }, _) if is_labelled(title) => Some((title, 0)),
            (Kind::Prose, Some(text)) if !is_inside || is_labelled(text) => {
                Some((text, indent(line.text) + 2))
            }
            (Kind::Prose, None) if is_labelled(line.text.trim()) => Some((line.text.trim(), 0)),
            _ => None,
        };
        if let Some((lead, from)) = start {
            items.push(Item { line: line.number, lead: lead.to_owned(), rest: Vec::new() });
            open = Some(from);
        } else if let (Some(item), Some(_)) = (items.last_mut(), open) {
            let is_text = line.kind == Kind::Prose && !line.text.is_empty();
            if is_text && item.rest.is_empty() && bullet(line.text).is_none() {
                item.lead.extend([" ", line.text.trim()]);
            } else if line.text.is_empty()
                || is_inside && !matches!(line.kind, Kind::Heading { .. })
            {
                item.rest.push(line.text.to_owned());
            } else {
                open = None;
            }
        }
    }
    items.retain(|item| !item.on_one_line().trim().is_empty());
    items
}

/// Each table row's line number and cells, the header first.
pub(crate) fn table<'a>(lines: &[Line<'a>]) -> Vec<(usize, Vec<String>)> {
    let is_row = |line: &&Line| line.kind == Kind::Prose && line.text.trim_start().starts_with('|');
    let rows = lines.iter().filter(is_row).filter(|row| row.text.contains(char::is_alphanumeric));
    rows.map(|row| {
        let text = row.text.trim().trim_matches('|').replace("\\|", "\0");
        (row.number, text.split('|').map(|cell| cell.trim().replace('\0', "|")).collect())
    })
    .collect()
}
