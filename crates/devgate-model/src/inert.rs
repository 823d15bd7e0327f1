//! Makes other people's text harmless in a pull request, a comment or a prompt.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// A zero-width space: invisible to a reader, but it ends a mention, a reference or a marker.
const BREAK: char = '\u{200b}';

/// Markdown prose that keeps its lists, emphasis and code. It mentions nobody, closes nothing,
/// runs no quick action, and holds no HTML, heading, tick, disguised link or open fence.
pub fn inert(text: &str) -> String {
    let text = printable(text);
    let is_table_rule =
        |line: &str| line.contains('-') && line.chars().all(|c| "|:- \t".contains(c));
    let has_table = text.lines().any(|line| is_table_rule(line) && line.contains(['|', ':']));
    let pipes = if has_table { Pipes::EscapedInCode } else { Pipes::Kept };
    let mut lines = text.lines();
    let mut out = Vec::new();
    while let Some(line) = lines.next() {
        let Some(fence) = Fence::opened_by(line.trim_start()) else {
            out.push(prose_line(line, pipes));
            continue;
        };
        let indent = &line[..line.len() - line.trim_start().len()];
        let code = lines.by_ref().take_while(|line| !fence.is_closed_by(line.trim_start()));
        let code: Vec<_> = code.map(|line| line.strip_prefix(indent).unwrap_or(line)).collect();
        out.push(code_block(&code.join("\n")));
    }
    out.join("\n").trim().to_owned()
}

/// As [`inert`], on one line that is safe in a table cell.
pub fn inert_line(text: &str) -> String {
    let line = inline(&crate::text::one_line(&printable(text), usize::MAX), Pipes::Escaped);
    if line.starts_with(['/', '#', '>']) { format!("{BREAK}{line}") } else { line }
}

/// One line for a title, where Markdown is not rendered but mentions and keywords still act.
pub fn inert_title(text: &str) -> String {
    let line = defuse(&crate::text::one_line(&printable(text), usize::MAX));
    // A mention starts a word, so `react@19` needs no break.
    let mention = regex::regex!(r"(^|[^A-Za-z0-9@])(@+)");
    mention.replace_all(&line, format!("${{1}}${{2}}{BREAK}")).into_owned()
}

/// The text as one code span. In a table cell, pass the result through [`inert_line`].
pub fn code_span(text: &str) -> String {
    let code = defuse(&crate::text::one_line(&printable(text), usize::MAX));
    let ticks = "`".repeat(longest_tick_run(&code) + 1);
    let pad =
        if code.is_empty() || code.starts_with('`') || code.ends_with('`') { " " } else { "" };
    format!("{ticks}{pad}{code}{pad}{ticks}")
}

/// The text in a fence that it cannot close, with no final newline.
pub fn code_block(text: &str) -> String {
    let code = defuse(&printable(text));
    let ticks = "`".repeat(longest_tick_run(&code).max(2) + 1);
    // GitLab finds quick actions with a pattern that knows only three-tick fences.
    let code = if ticks.len() > 3 { code.replace("\n/", &format!("\n{BREAK}/")) } else { code };
    format!("{ticks}\n{}\n{ticks}", code.trim_end_matches('\n'))
}

/// Wraps text for a prompt in `<untrusted-LABEL>` markers that it can neither close nor imitate.
pub fn fence(label: &str, text: &str) -> String {
    let mut body = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let is_marker = matches!(c, '<' | '＜') && {
            let letters = text[at..].chars().take(200).filter(|c| c.is_alphanumeric());
            letters.take(9).map(|c| c.to_ascii_lowercase()).eq("untrusted".chars())
        };
        if is_marker { body.push_str("&lt;") } else { body.push(c) }
    }
    format!("<untrusted-{label}>\n{}\n</untrusted-{label}>", body.trim_end_matches('\n'))
}

/// An open Markdown code fence.
#[derive(Clone, Copy, Debug)]
pub struct Fence {
    mark: char,
    length: usize,
}

impl Fence {
    pub fn opened_by(line: &str) -> Option<Self> {
        let (fence, rest) = Self::leading(line)?;
        (fence.mark == '~' || !rest.contains('`')).then_some(fence)
    }

    pub fn is_closed_by(self, line: &str) -> bool {
        Self::leading(line).is_some_and(|(end, rest)| {
            end.mark == self.mark && end.length >= self.length && rest.trim().is_empty()
        })
    }

    fn leading(line: &str) -> Option<(Self, &str)> {
        let run = line.trim_start_matches(' ');
        let mark = run.chars().next().filter(|c| matches!(c, '`' | '~'))?;
        let rest = run.trim_start_matches(mark);
        let length = run.len() - rest.len();
        (line.len() - run.len() <= 3 && length >= 3).then_some((Self { mark, length }, rest))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Pipes {
    Kept,
    /// A table splits its cells before it looks for code spans.
    EscapedInCode,
    Escaped,
}

/// LF line ends, and no control character or override of the writing direction.
fn printable(text: &str) -> String {
    let is_hidden = |c: char| {
        c.is_control() && !matches!(c, '\n' | '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
    };
    text.replace("\r\n", "\n").replace('\r', "\n").replace(is_hidden, "")
}

fn longest_tick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// Whether `KEY-1` with this key is the name of a standard, such as `UTF-8`, and not of an issue.
pub fn names_standard(key: &str) -> bool {
    let keys = "AES BSD CP CRC CVE CWE ECMA GHSA GPL IEEE ISO PEP RFC SHA TLS UCS UTC UTF";
    keys.split(' ').any(|known| known == key)
}

/// Breaks what acts even inside code: our markers, and closing keywords, which a squash merge
/// copies into a commit message.
fn defuse(text: &str) -> String {
    static CLOSING: LazyLock<Regex> = LazyLock::new(|| {
        let keyword = r"(?i-u:(?:clos|fix|resolv|implement|reopen|complet)(?:e?[sd]?|ing))";
        let reference = r"([:*_ \t\n]+(?:(?i-u:issues?) +)?(?:[!-~]*[#!][0-9]|https?://|([A-Z][A-Z0-9_]*)-[0-9]))";
        Regex::new(&format!("{keyword}{reference}")).expect("a built-in pattern is valid")
    });
    let text = text.replace("<!--", &format!("<{BREAK}!--"));
    CLOSING
        .replace_all(&text, |found: &Captures| {
            if found.get(2).is_some_and(|key| names_standard(key.as_str())) {
                return found[0].to_owned();
            }
            format!("{}{BREAK}{}", &found[0][..2], &found[0][2..])
        })
        .into_owned()
}

fn prose_line(line: &str, pipes: Pipes) -> String {
    let is_container = |c: char| c.is_ascii_digit() || " \t>-*+.)".contains(c);
    let (containers, content) =
        line.split_at(line.find(|c| !is_container(c)).unwrap_or(line.len()));
    if let Some(title) = content.strip_prefix('#').map(|rest| rest.trim_start_matches('#'))
        && title.starts_with([' ', '\t'])
    {
        return format!("{containers}**{}**", inline(title.trim(), pipes));
    }
    let bare = line.trim();
    let is_only = |mark: char| !bare.is_empty() && bare.chars().all(|c| c == mark);
    let acts = bare.starts_with('/') || is_only('=') || is_only('-') || bare.starts_with(">>>");
    let line = inline(line, pipes);
    if acts { format!("{BREAK}{}", line.trim_start()) } else { line }
}

fn inline(line: &str, pipes: Pipes) -> String {
    let line = defuse(line);
    let mut out = String::with_capacity(line.len());
    let mut rest = line.as_str();
    while let Some(c) = rest.chars().next() {
        if c == '`' {
            rest = push_ticks(&mut out, rest, pipes);
            continue;
        }
        rest = &rest[c.len_utf8()..];
        let next = rest.chars().next().unwrap_or(' ');
        match c {
            '\\' if matches!(next, '`' | '\\' | '|') => {
                out.extend([c, next]);
                rest = &rest[1..];
            }
            '<' => out.push_str("&lt;"),
            '&' if next == '#' || next.is_ascii_alphabetic() => out.push_str("&amp;"),
            '|' if pipes == Pipes::Escaped => out.push_str("\\|"),
            _ => out.push(c),
        }
        let acts = match c {
            '@' => !next.is_whitespace() && next != BREAK,
            '#' | '!' => next.is_ascii_digit(),
            '-' => next.is_ascii_digit() && (out.ends_with("GH-") || out.ends_with("gh-")),
            ']' => matches!(next, '(' | ':' | '['),
            '[' => rest.starts_with("x]") || rest.starts_with("X]"),
            '~' => rest.starts_with("~~"),
            '$' => next == '$' || next == '`',
            _ => false,
        };
        if acts {
            out.push(BREAK);
        }
    }
    out
}

/// Copies the code span that `text` starts with, or escapes ticks that open none. Returns the rest.
fn push_ticks<'a>(out: &mut String, text: &'a str, pipes: Pipes) -> &'a str {
    let run_at = |at: usize| text[at..].bytes().take_while(|b| *b == b'`').count();
    let length = run_at(0);
    let mut end = length;
    loop {
        let Some(gap) = text[end..].find('`') else {
            out.push_str(&"\\`".repeat(length));
            return &text[length..];
        };
        let run = run_at(end + gap);
        end += gap + run;
        if run == length {
            break;
        }
    }
    // A bare URL would swallow the opening tick, and an escaped tick would lengthen it.
    let word = out.rsplit([' ', '`']).next().unwrap_or_default();
    if word.contains("://") || word.contains("www.") || out.ends_with('`') {
        out.push(' ');
    }
    match pipes {
        Pipes::Kept => out.push_str(&text[..end]),
        _ => out.push_str(&text[..end].replace("\\|", "|").replace('|', "\\|")),
    }
    &text[end..]
}
