//! Plain words for numbers and codes, shared by the pull request and the terminal.

use std::time::Duration;

use regex::regex;

pub fn count(number: usize, thing: &str) -> String {
    let plural = if thing.ends_with('x') { "es" } else { "s" };
    format!("{number} {thing}{}", if number == 1 { "" } else { plural })
}

pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        0..10 => format!("{:.1}s", time.as_secs_f64()),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// One of devgate's own messages, with words for devflow's ids and without its status codes.
pub fn without_codes(message: &str) -> String {
    let status = regex!(r"\b(?:NO_PR|NO_CI|PASSING|FAILING|PENDING|INDETERMINATE): ");
    let message = status.replace_all(message, "");
    let message = regex!(r"\bTP-([0-9]+)\b").replace_all(&message, "scenario $1");
    let message = regex!(r"\bCE-([0-9]+)\b").replace_all(&message, "counter-example $1");
    regex!(r"\bAC-([0-9]+)\b").replace_all(&message, "criterion $1").into_owned()
}
