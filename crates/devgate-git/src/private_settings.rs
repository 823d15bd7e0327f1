//! The settings of a tree's own repository: all that hold in the user's checkout, short of
//! credentials and of those that describe the checkout itself.

use std::fmt::Write;
use std::path::Path;

use devgate_model::ids::Commit;
use devgate_model::scrub::Scrubber;
use devgate_model::secret::names_forge_token;

use crate::config::Config;

/// Starts of keys, in lower case.
const LEFT_OUT: &[&str] = &[
    // Already followed, for the checkout's path.
    "include.",
    "includeif.",
    // Ways to log in.
    "core.askpass",
    "core.sshcommand",
    "credential.",
    "imap.",
    "sendemail.",
    // The layout of the user's own repository.
    "core.bare",
    "core.ignorestat",
    "core.repositoryformatversion",
    "core.worktree",
    "extensions.",
    "index.",
    "lfs.storage",
    "maintenance.",
];

/// These come last, and so win.
const FIXED: &[(&str, &str)] = &[
    ("commit.gpgsign", "false"),
    ("tag.gpgsign", "false"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("core.fsmonitor", "false"),
    ("core.logallrefupdates", "true"),
    ("core.sparsecheckout", "false"),
    ("core.splitindex", "false"),
];

/// Git names it in its refusal.
const NO_PUSH: &str = "/dev/null/only-devgate-pushes";

/// `commit` shows the repository's kind of object id.
pub fn text(config: &Config, checkout: &Path, commit: &Commit) -> String {
    let mut text = String::new();
    let format = commit.object_format();
    let version = if format == "sha1" { "0" } else { "1" };
    write_entry(&mut text, "core.repositoryformatversion", version);
    if format != "sha1" {
        write_entry(&mut text, "extensions.objectformat", format);
    }
    for entry in config.entries() {
        let (key, value) = (entry.key.as_str(), without_login(&entry.value));
        if key == "extensions.partialclone" {
            write_entry(&mut text, &format!("remote.{value}.promisor"), "true");
        } else if is_remote_address(key) {
            write_entry(&mut text, key, &seen_from_anywhere(&value, checkout));
        } else if is_carried(key, &value) {
            write_entry(&mut text, key, &value);
        }
    }
    for remote in config.entries().iter().filter(|entry| is_remote_address(&entry.key)) {
        write_entry(&mut text, &format!("{}pushurl", remote.key.trim_end_matches("url")), NO_PUSH);
    }
    FIXED.iter().for_each(|(key, value)| write_entry(&mut text, key, value));
    text
}

fn is_remote_address(key: &str) -> bool {
    key.starts_with("remote.") && key.ends_with(".url")
}

fn is_carried(key: &str, value: &str) -> bool {
    let holds_credential = names_forge_token(&key.replace('.', "_"))
        || key.ends_with(".extraheader")
        || without_login(key) != key
        || Scrubber::default().scrub(value).as_str() != value;
    !holds_credential
        && !key.ends_with(".pushurl")
        && !LEFT_OUT.iter().any(|start| key.starts_with(start))
}

/// In a web address even the user's name may be a token.
fn without_login(text: &str) -> String {
    let Some((scheme, rest)) = text.split_once("://") else { return text.to_owned() };
    let authority = rest.split('/').next().unwrap_or(rest);
    match authority.rfind('@').filter(|_| scheme.ends_with("http") || scheme.ends_with("https")) {
        Some(at) => format!("{scheme}://{}", &rest[at + 1..]),
        None => text.to_owned(),
    }
}

fn seen_from_anywhere(address: &str, checkout: &Path) -> String {
    if address.starts_with('.') {
        checkout.join(address).display().to_string()
    } else {
        address.into()
    }
}

fn write_entry(text: &mut String, key: &str, value: &str) {
    let Some((section, name)) = key.rsplit_once('.') else { return };
    let section = match section.split_once('.') {
        Some((section, sub)) => format!("{section} {}", quoted(sub)),
        None => section.to_owned(),
    };
    let _ = writeln!(text, "[{section}]\n\t{name} = {}", quoted(value));
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_credential_is_carried() {
        for (key, value, carried) in [
            ("user.email", "1234567+dev@example.invalid", true),
            ("diff.git-crypt.textconv", "git-crypt diff", true),
            ("url.git@host.test:.insteadof", "https://host.test/", true),
            ("url.https://token@host.test/.insteadof", "https://host.test/", false),
            ("http.https://host.test/.extraheader", "X-Login: 1", false),
            ("github.token", "short", false),
            ("credential.helper", "store", false),
        ] {
            assert_eq!(is_carried(key, value), carried, "{key}");
        }
        assert_eq!(without_login("https://a:b@c@host.test/x@y"), "https://host.test/x@y");
        assert_eq!(without_login("ssh://git@host.test/x"), "ssh://git@host.test/x");
    }
}
