//! Recognises the sandbox's doing in a child's output.

use devgate_model::text::one_line;

/// How the C library, Node, Java, .NET and Erlang word a refusal, in lower case.
const SIGNS: &[&str] = &[
    "permission denied",
    "operation not permitted",
    "eacces",
    "accessdeniedexception",
    "unauthorizedaccessexception",
    "permissiondenied",
];

/// What cannot work under the sandbox, whatever may be written.
const UNCONFINABLE: &[(&str, &str)] = &[
    ("snap-confine", "a snap cannot start in the sandbox; install that program another way"),
    ("\"no new privileges\" flag", "`sudo` cannot work in the sandbox; do that step beforehand"),
    ("sandbox_apply: ", "macOS allows no sandbox inside another; turn the inner one off"),
    ("/bin/ps: operation not permitted", "macOS does not let `ps` start in a sandbox"),
];

/// The first line that shows a refusal of the kind that the sandbox gives.
pub fn denial(output: &str) -> Option<&str> {
    output.lines().find(|line| {
        let line = line.to_lowercase();
        let mut signs = SIGNS.iter().chain(UNCONFINABLE.iter().map(|(sign, _)| sign));
        signs.any(|sign| line.contains(sign)) && !line.contains("(publickey")
    })
}

/// Advice for a confined child that failed, when its output shows a [`denial`].
pub fn denial_hint(output: &str) -> Option<String> {
    let lower = output.to_lowercase();
    if let Some((_, cause)) = UNCONFINABLE.iter().find(|(sign, _)| lower.contains(sign)) {
        return Some(format!("{cause}, or pass --no-sandbox"));
    }
    Some(format!(
        "the sandbox may have denied a write (\"{}\"); if that path is safe to write, add it to \
         `[sandbox] writable` in your devgate/config.toml",
        one_line(denial(output)?, 200)
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_no_setting_can_allow_is_named() {
        for (output, cause) in [
            (
                "snap-confine is packaged without necessary permissions and cannot continue",
                "a snap",
            ),
            ("sudo: The \"no new privileges\" flag is set, which prevents sudo", "`sudo`"),
            ("sandbox-exec: sandbox_apply: Operation not permitted", "inside another"),
            ("sh: /bin/ps: Operation not permitted", "`ps`"),
        ] {
            let hint = denial_hint(output).unwrap();
            assert!(denial(output).is_some(), "{output}");
            assert!(hint.contains(cause) && hint.contains("--no-sandbox"), "{hint}");
        }
    }
}
