//! Jira's wiki markup.

use devgate_model::text::clip;
use regex::{Captures, regex};

/// Jira takes 32,767 characters.
const TEXT_LIMIT: usize = 32_000;
const VERBATIM: &str = "{noformat}";

/// A block that the text cannot close, so that it mentions nobody and runs no macro.
pub(super) fn to_wiki(text: &str) -> String {
    let closer = regex!(r"(?i)\{(noformat)");
    format!("{VERBATIM}\n{}\n{VERBATIM}", clip(&closer.replace_all(text, "{ $1"), TEXT_LIMIT))
}

/// Headings and lists become Markdown, so that acceptance criteria are found as on a forge.
pub(super) fn from_wiki(text: &str) -> String {
    let markup = regex!(
        r"(?mx) (?s:\{(?:code(?::[^}]*)?|noformat)\}(?<code>.*?)\{(?:code|noformat)\})
        | ^h(?<level>[1-6])\.\ + | ^\ *(?<depth>[*\#]+)\ +"
    );
    let inner = text.strip_prefix(VERBATIM).and_then(|rest| rest.strip_suffix(VERBATIM));
    if let Some(inner) = inner.filter(|inner| !inner.contains(VERBATIM)) {
        return inner.trim().into();
    }
    let markdown = |found: &Captures| match (found.name("code"), found.name("level")) {
        (Some(code), _) => format!("\n```\n{}\n```\n", code.as_str().trim_matches(['\r', '\n'])),
        (_, Some(level)) => "#".repeat(level.as_str().parse().unwrap_or(1)) + " ",
        _ => "  ".repeat(found["depth"].len() - 1) + "- ",
    };
    markup.replace_all(text, markdown).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wiki_headings_and_lists_become_markdown() {
        let wiki = "h2. Acceptance Criteria\r\n# One\r\n** Two\r\n{code:sh}\n# kept\n{code}";
        let markdown = "## Acceptance Criteria\r\n- One\r\n  - Two\r\n\n```\n# kept\n```\n";
        assert_eq!(from_wiki(wiki), markdown);
    }

    #[test]
    fn text_cannot_leave_its_block_and_keeps_its_last_line() {
        let wiki = to_wiki(&format!("{{NoFormat}} [~admin] {}\nmarker", "x".repeat(50_000)));
        assert_eq!(wiki.to_lowercase().matches(VERBATIM).count(), 2);
        assert!(wiki.len() < 32_767 && from_wiki(&wiki).ends_with("\nmarker"));
    }
}
