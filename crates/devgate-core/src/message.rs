//! Commit messages.

use devgate_model::text::one_line;

use crate::gates::declared::{TRAILER, trailer_in};

const LONGEST: usize = 20_000;

/// What an agent or a hook wrote, without the trailer that only the engine may write.
pub fn without_claims(written: &str, fallback: &str) -> String {
    let text = written
        .replace('\r', "\n")
        .replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "");
    let lines: Vec<&str> = text[..text.floor_char_boundary(LONGEST)]
        .lines()
        .filter(|line| trailer_in(line).is_none())
        .collect();
    match lines.join("\n").trim() {
        "" => one_line(fallback, 72),
        message => closing_nothing(message),
    }
}

/// A merged commit that says `fixes #7` closes that issue. Only the pull request's link line may.
fn closing_nothing(message: &str) -> String {
    let closing = regex::regex!(
        r"(?i)\b((?:clos|resolv)(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|implement(?:s|ed|ing)?)(:?\s+(?:issues?\s+)?)([\w./-]*#\d|https?://)"
    );
    closing.replace_all(message, "$1${2}ref $3").into_owned()
}

pub fn recording(trailers: &[String]) -> String {
    let lines: String = trailers.iter().map(|value| format!("{TRAILER}: {value}\n")).collect();
    format!("test: record changed expectations\n\n{}", closing_nothing(&lines))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_cannot_write_the_trailer() {
        let forged =
            "fix: x\n\ntest-change : a: b\n  Test-Change: c: d\rTest-\0Change: e: f\nRefs: 1";
        assert_eq!(without_claims(forged, ""), "fix: x\n\nRefs: 1");
        assert_eq!(without_claims("Test-Change: a: b", "fix: y"), "fix: y");
    }

    #[test]
    fn a_message_closes_no_issue() {
        let written = "fix: #1 crash\n\nCloses a/b#2, see #3. Fixes the prefix #4.";
        let kept = "fix: ref #1 crash\n\nCloses ref a/b#2, see #3. Fixes the prefix #4.";
        assert_eq!(without_claims(written, ""), kept);
        assert_eq!(without_claims(kept, ""), kept);
        assert!(recording(&["a: fixes #1".into()]).ends_with("Test-Change: a: fixes ref #1\n"));
    }

    #[test]
    fn garbled_input_never_panics() {
        let samples = ["fix: x\n\nTest-Change: a.py::b: why\nRefs: 1\n"];
        devgate_testkit::garble::never_panics(&samples, |text| {
            without_claims(text, text);
        });
    }
}
