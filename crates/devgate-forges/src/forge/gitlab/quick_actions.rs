//! GitLab runs a line such as `/merge` with the writer's rights. A backslash makes it text.

use std::sync::LazyLock;

use regex::Regex;

/// Any word counts, in a code block too, since commands and block rules differ between versions.
/// GitLab drops carriage returns before it looks.
const COMMAND: &str = r"(/\r*\w+(?:\s|$))";
static ARMED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"^(\s*){COMMAND}")).expect("valid"));
static DISARMED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"^(\s*)\\{COMMAND}")).expect("valid"));

pub(super) fn disarm(text: &str) -> String {
    text.split_inclusive('\n').map(|line| ARMED.replace(line, r"$1\$2")).collect()
}

/// The text as it was given to [`disarm`], so that what is read back equals what was written.
pub(super) fn restore(text: &str) -> String {
    text.split_inclusive('\n').map(|line| DISARMED.replace(line, "$1$2")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_become_text_and_paths_stay() {
        let text = "/merge\r\n/approve\n  /Label ~a\n\r/\rclose\n/usr/bin/env\na /close";
        let safe = "\\/merge\r\n\\/approve\n  \\/Label ~a\n\r\\/\rclose\n/usr/bin/env\na /close";
        assert_eq!((&*disarm(text), &*disarm(safe), &*restore(safe)), (safe, safe, text));
    }
}
