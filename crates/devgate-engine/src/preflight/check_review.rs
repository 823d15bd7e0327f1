//! What `review` adds to a check: whose code may run, and what the change is meant to do.

use devgate_core::opening::{Opening, ReviewOptions};
use devgate_formats::splice;
use devgate_model::forge::{Issue, Pr};
use devgate_model::text::clip;

use super::site::Site;
use super::{devflow, target};
use crate::{Error, Result, services};

const LONGEST_PART: usize = 20_000;

/// Before any of the pull request's code is fetched or run.
pub fn admit(site: &Site, pr: &Pr, review: ReviewOptions) -> Result<()> {
    if pr.from_fork && !review.trust {
        return Err(Error::new(
            format!("{} is from a fork, and its code would run beside your agent's key", pr.url),
            format!(
                "read it, then pass --trust; `devgate check --pr {}` needs no agent",
                pr.number
            ),
        ));
    }
    if review.post && !site.is_own(pr) { target::require_stated(site) } else { Ok(()) }
}

/// Fills the request from the pull request, the issues that it links, and the commit messages.
pub async fn describe(site: &Site, pr: Option<&Pr>, opening: &mut Opening) -> Result<()> {
    let head = opening.head.as_ref().unwrap_or(&opening.base.commit);
    let log = site.repo.log(head, &[&opening.base.commit]).await?;
    let messages: Vec<&str> = log.iter().map(|entry| entry.message.as_str()).collect();
    let mut parts = Vec::from_iter(pr.map(|pr| format!("Pull request: {}", in_words(pr))));
    parts.push(format!("Commit messages:\n\n{}", messages.join("\n\n")));
    for reference in linked(&parts.join("\n")) {
        match fetch(site, &reference).await {
            Ok(issue) if opening.request.issue.is_none() => opening.request.issue = Some(issue),
            Ok(Issue { id, title, body, .. }) => {
                parts.push(format!("Issue {id}: {title}\n\n{body}"))
            }
            Err(error) => {
                opening.notes.push(format!("The review lacks issue {reference}: {error}"))
            }
        }
    }
    let parts: Vec<_> = parts.iter().map(|part| clip(part, LONGEST_PART)).collect();
    opening.request.quoted = parts.join("\n\n");
    Ok(())
}

/// The title and the body, without devgate's verdicts on them.
pub fn in_words(pr: &Pr) -> String {
    let without = |body: String, block: splice::Block| block.remove(&body).unwrap_or(body);
    let body = [splice::DRAFT, splice::EVIDENCE].into_iter().fold(pr.body.clone(), without);
    format!("{}\n\n{body}", pr.title)
}

/// The issues that the text says it closes or refers to, each once.
fn linked(text: &str) -> Vec<String> {
    let link = regex::regex!(
        r"\b(?i:clos(?:e[sd]?)|fix(?:e[sd])?|resolve[sd]?|refs?|implements):?[ \t]+((?:[\w.-]+/[\w./-]+)?#\d+|[A-Z][A-Z0-9]+-\d+\b|https?://\S+/issues/\d+)"
    );
    let mut references: Vec<String> = Vec::new();
    for found in link.captures_iter(text) {
        if references.iter().all(|known| *known != found[1]) {
            references.push(found[1].to_owned());
        }
    }
    references
}

async fn fetch(site: &Site, reference: &str) -> Result<Issue> {
    let tracker = services::tracker(&devflow(site).await?.0, site.forge.as_deref())?;
    Ok(tracker.get().fetch(reference).await?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_linked_is_an_issue() {
        let text = "Fixes: #4, like #5.\r\nRefs SHOP-7\ncloses a/b#6\nfix: #4\nprefix #8\n\
                    Resolves https://forge.test/a/b/issues/9.";
        assert_eq!(linked(text), ["#4", "SHOP-7", "a/b#6", "https://forge.test/a/b/issues/9"]);
    }
}
