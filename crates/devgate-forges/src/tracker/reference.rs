//! The ways in which people write an issue reference.

use devgate_model::forge::Repository;
use devgate_model::text::one_line;
use regex::{Regex, regex};
use url::Url;

use crate::error::{Error, ErrorKind, Result};

fn short_form() -> &'static Regex {
    regex!(r"^(?:(?<path>[^#\s]+)#|#|[Gg][Hh]-)?(?<number>[1-9][0-9]{0,8})$")
}

/// `42`, `#42`, `GH-42`, `owner/name#42` or the issue's address.
pub(crate) fn numbered(text: &str, repository: &Repository) -> Result<String> {
    let text = text.trim();
    let (found, home) = match (page(text), page(&repository.web_url)) {
        (Some(url), Some(home)) => (place(&url), place(&home)),
        _ => (text.to_owned(), repository.path.clone()),
    };
    let address =
        regex!(r"^(?<path>.+?)(?:/-)?/(?:issues|work_items)/(?<number>[1-9][0-9]{0,8})(?:/.*)?$");
    let parts = short_form().captures(&found).or_else(|| address.captures(&found));
    let parts = parts.ok_or_else(|| wrong_shape(text, "the forge's", "42"))?;
    if parts.name("path").is_some_and(|path| !path.as_str().eq_ignore_ascii_case(&home)) {
        return Err(elsewhere(text, &repository.path));
    }
    Ok(parts["number"].into())
}

/// `SHOP-42` in any case, or an address that holds it and is `at_home`.
pub(super) fn keyed(
    text: &str,
    provider: &str,
    home: &str,
    at_home: impl Fn(&Url) -> bool,
) -> Result<String> {
    let text = text.trim();
    let shape = regex!("^[A-Z][A-Z0-9_]{0,9}-[1-9][0-9]{0,8}$");
    let key = |word: &str| Some(word.to_ascii_uppercase()).filter(|word| shape.is_match(word));
    let found = match page(text) {
        Some(url) if !at_home(&url) => return Err(elsewhere(text, home)),
        Some(url) => {
            let selected = url.query_pairs().find(|(name, _)| name == "selectedIssue");
            let mut segments =
                url.path().split('/').skip_while(|s| !matches!(*s, "browse" | "issue" | "issues"));
            selected.and_then(|(_, value)| key(&value)).or_else(|| key(segments.nth(1)?))
        }
        None if short_form().is_match(text) && key(text).is_none() => {
            let message = format!(
                "ambiguous issue reference \"{text}\"; give its {provider} key, such as SHOP-42"
            );
            return Err(Error::new(ErrorKind::BadReference, message));
        }
        None => key(text.trim_start_matches('#')),
    };
    found.ok_or_else(|| wrong_shape(text, provider, "SHOP-42"))
}

/// An address, with or without its scheme.
fn page(text: &str) -> Option<Url> {
    let has_host = text.split_once('/').is_some_and(|(start, _)| start.contains(['.', ':']));
    let is_short_form = !text.contains("://") && short_form().is_match(text);
    crate::http::parse_url(text).ok().filter(|_| has_host && !is_short_form)
}

fn place(url: &Url) -> String {
    format!("{}{}", url.authority().trim_start_matches("www."), url.path())
}

fn wrong_shape(text: &str, provider: &str, example: &str) -> Error {
    let text = one_line(text, 200);
    let message = format!(
        "issue reference \"{text}\" does not match {provider} reference grammar; write it as {example} or as the issue's address"
    );
    Error::new(ErrorKind::BadReference, message)
}

fn elsewhere(text: &str, home: &str) -> Error {
    let message = format!(
        "{} is not an issue of {home}; give one from there, or describe the task",
        one_line(text, 200)
    );
    Error::new(ErrorKind::BadReference, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn garbled_input_never_panics() {
        let samples = ["https://host.test/browse/SHOP-42?selectedIssue=A-1", "owner/name#42"];
        devgate_testkit::garble::never_panics(&samples, |text| {
            let _ = keyed(text, "jira", "host.test", |url| !place(url).is_empty());
        });
    }
}
