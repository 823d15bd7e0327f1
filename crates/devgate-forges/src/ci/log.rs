//! A CI log as an agent should read it.

use devgate_model::text::{clip, without_escapes};
use regex::regex;

const LIMIT: usize = 32 << 10;

pub(crate) fn clean(raw: &str) -> String {
    // Timestamps, with GitLab's stream number, and the markers that fold a section.
    let noise = regex!(
        r"(?x) ^\x{feff}?\d{4}-\d\d-\d\dT[\d:.]+Z(?:\ [0-9a-f]{2}[OE][\ +]|\ |$)
        | section_(?:start|end):\d+:\S+ | \#\#\[(?:end)?group\]"
    );
    let mut lines = Vec::new();
    for line in raw.lines() {
        // A carriage return starts the line again, as progress bars use it.
        let redraws = line.split('\r').map(without_escapes);
        let shown = redraws.map(|part| noise.replace_all(&part, "").trim_end().to_owned());
        lines.extend(shown.rev().find(|part| !part.is_empty()));
    }
    // What follows GitHub's last error is the clean-up, which would push the failure out.
    if let Some(last_error) = lines.iter().rposition(|line| line.starts_with("##[error]")) {
        let clean_up = lines[last_error..].iter().position(|line| line == "Post job cleanup.");
        lines.truncate(clean_up.map_or(lines.len(), |offset| last_error + offset));
    }
    clip(&lines.join("\n"), LIMIT).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stamps_colours_folds_and_redraws_go() {
        let raw = "\u{feff}2026-01-02T03:04:05.678Z ##[group]Run\r\n\
            section_start:17:step\r\x1b[0K\x1b[31mFAILED\x1b[0m a\n10%\r100%\n\
            2026-01-02T03:04:05.6Z 01O+b\n##[error]exit 1\nPost job cleanup.\ngit config";
        assert_eq!(clean(raw), "Run\nFAILED a\n100%\nb\n##[error]exit 1");
    }

    #[test]
    fn a_long_log_keeps_its_end() {
        let log = clean(&("noise\n".repeat(20_000) + "error: boom"));
        assert!(log.len() < LIMIT + 100 && log.ends_with("error: boom"));
    }

    #[test]
    fn garbled_input_never_panics() {
        let samples = [
            "2026-01-02T03:04:05.678Z ##[group]Run\r\nsection_start:17:a\r\x1b[31mFAILED\n##[error]1\nPost job cleanup.\n",
        ];
        devgate_testkit::garble::never_panics(&samples, |text| {
            clean(text);
        });
    }
}
