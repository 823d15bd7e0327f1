//! Commit messages.

use devgate_model::inert::names_standard;
use devgate_model::text::{one_line, without_escapes};

use crate::gates::declared::{TRAILER, trailer_in};

const LONGEST: usize = 20_000;
const SIGN_OFF: &str = "Signed-off-by";

/// What an agent wrote, as text that acts on nothing: it mentions nobody, closes no issue, skips no
/// CI and vouches for nobody but the user, whose `identity` is `NAME <ADDRESS>`.
pub fn from_agent(written: &str, fallback: &str, identity: &str) -> String {
    let skips_ci = regex::regex!(
        r"(?im) ?(?:\[(?:(?:skip|no)[ _-]\w+|\w+[ _-]skip)\]|\*\*\*NO_CI\*\*\*)|^skip-checks\s*:.*$"
    );
    let mention = regex::regex!(r"(^|[^\w.+-])@(\w)");
    let mut text = printable(written);
    while skips_ci.is_match(&text) {
        text = skips_ci.replace_all(&text, "").into_owned();
    }
    let lines = text.lines().filter(|line| !vouches_for_another(line, identity));
    let text = without_claims(&lines.collect::<Vec<_>>().join("\n"), fallback);
    closing_nothing(&mention.replace_all(&text, "${1}＠$2"))
}

/// Without the trailer that only the engine may write.
pub fn without_claims(written: &str, fallback: &str) -> String {
    match as_hooks_left(&written[..written.floor_char_boundary(LONGEST)], "").as_str() {
        "" => one_line(fallback, 72),
        message => message.to_owned(),
    }
}

/// What the hooks made of `given`. They may add anything but the engine's own trailer.
pub fn as_hooks_left(left: &str, given: &str) -> String {
    let text = printable(left);
    let is_given = |line: &str| given.lines().any(|known| known.trim() == line.trim());
    let lines = text.lines().filter(|line| trailer_in(line).is_none() || is_given(line));
    match lines.collect::<Vec<_>>().join("\n").trim() {
        "" => given.to_owned(),
        message => message.to_owned(),
    }
}

pub fn has_sign_off(message: &str) -> bool {
    message.lines().any(|line| line.starts_with(SIGN_OFF))
}

/// As `git commit --signoff` would have it.
pub fn signed_off(message: &str, identity: &str) -> String {
    let (message, trailer) = (message.trim_end(), format!("{SIGN_OFF}: {identity}"));
    if message.lines().any(|line| line == trailer) {
        return message.to_owned();
    }
    let is_trailer = |line: &str| regex::regex!(r"^[\w-]+: ").is_match(line);
    let last_paragraph = message.rsplit_once("\n\n").map(|(_, last)| last);
    let has_trailers = last_paragraph.is_some_and(|last| last.lines().all(is_trailer));
    format!("{message}\n{}{trailer}", if has_trailers { "" } else { "\n" })
}

fn printable(text: &str) -> String {
    let text = without_escapes(&text.replace("\r\n", "\n").replace('\r', "\n"));
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "")
}

/// A program that names itself as a co-author claims nothing for a person.
fn vouches_for_another(line: &str, identity: &str) -> bool {
    let trailer = regex::regex!(
        r"(?i)^\s*(signed-off|reviewed|acked|tested|approved|co-authored|co-developed)-by\s*:(.*)"
    );
    trailer.captures(line).is_some_and(|found| match found[1].to_lowercase().as_str() {
        "signed-off" => found[2].trim() != identity,
        "co-authored" => !found[2].contains("<noreply@"),
        _ => true,
    })
}

/// A merged commit that says `fixes #7` closes that issue. Only the pull request's link line may.
fn closing_nothing(message: &str) -> String {
    let closing = regex::regex!(
        r"(?ix)\b( (?: (?:clos|resolv|complet)(?:e[sd]?|ing) | fix(?:e[sd]|ing)? | implement(?:s|ed|ing)? )
        :?\s+ (?:issues?\s+)? ) ( [\w./-]*\#\d | https?:// | gh-\d | (?-i:([A-Z][A-Z0-9_]+))-\d )"
    );
    let defused = closing.replace_all(message, |found: &regex::Captures| {
        let is_standard = found.get(3).is_some_and(|key| names_standard(key.as_str()));
        format!("{}{}{}", &found[1], if is_standard { "" } else { "ref " }, &found[2])
    });
    defused.into_owned()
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
    fn an_agents_message_acts_on_nothing() {
        const USER: &str = "Dev <dev@example.invalid>";
        for (written, kept) in [
            (
                "fix: #1 crash\n\nCloses a/b#2, see #3.",
                "fix: ref #1 crash\n\nCloses ref a/b#2, see #3.",
            ),
            ("Fixes GH-1, resolves PROJ-2", "Fixes ref GH-1, resolves ref PROJ-2"),
            ("fix UTF-8. Fixes the prefix #4", "fix UTF-8. Fixes the prefix #4"),
            ("thank @name, not a@b.test", "thank ＠name, not a@b.test"),
            ("a [skip ci] [CI SKIP] [no  [skip ci]ci]\n\n\nskip-checks: true", "a"),
            ("\u{1b}[31mred\u{1b}[0m\r\nnext", "red\nnext"),
            ("a\n\nSigned-off-by: Other <o@example.invalid>\nReviewed-by: Other", "a"),
            (&signed_off("a", USER), "a\n\nSigned-off-by: Dev <dev@example.invalid>"),
        ] {
            assert_eq!(from_agent(written, "", USER), kept);
            assert_eq!(from_agent(kept, "", USER), kept);
        }
        assert!(recording(&["a: fixes #1".into()]).ends_with("Test-Change: a: fixes ref #1\n"));
    }

    #[test]
    fn garbled_input_never_panics() {
        let samples = ["fix: x\n\nTest-Change: a.py::b: why\nRefs: 1\n"];
        devgate_testkit::garble::never_panics(&samples, |text| {
            signed_off(&from_agent(text, text, text), text);
        });
    }
}
