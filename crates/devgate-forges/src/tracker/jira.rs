//! Jira Cloud and Data Center, through version 2 of the API, which both serve.

use async_trait::async_trait;
use devgate_model::forge::{Comment, Issue};
use devgate_model::scrub::Scrubbed;
use devgate_model::text::clip;
use regex::{Captures, regex};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use url::Url;

use super::{
    RECENT_ISSUES, Tracker, TrackerSettings, by_marker, no_issue, not_configured, reference,
};
use crate::environment::Environment;
use crate::error::{Absent, Error, ErrorKind, Result};
use crate::http::{Auth, Client, MAX_PAGES, Query, parse_url, segment, too_many_pages};

const FIELDS: &str = "summary,description,status,labels,issuetype";
/// Jira takes 32,767 characters.
const TEXT_LIMIT: usize = 32_000;
const VERBATIM: &str = "{noformat}";

pub(super) struct Jira {
    client: Client,
    site: Url,
    search: &'static str,
    project: Option<String>,
}

#[derive(Deserialize)]
struct WireIssue {
    key: String,
    fields: Value,
}

#[derive(Deserialize)]
struct WireComment {
    id: String,
    #[serde(default)]
    author: Value,
    body: String,
}

impl Jira {
    pub fn open(settings: TrackerSettings<'_>, env: &Environment) -> Result<Self> {
        let own =
            env.first(&["JIRA_URL", "JIRA_BASE_URL", "JIRA_SITE"]).map(parse_url).transpose()?;
        let wanted = settings.site.map(parse_url).transpose()?;
        let site = own.filter(|own| wanted.is_none_or(|wanted| wanted.host() == own.host()));
        let site = site.ok_or_else(|| {
            let site = settings.site.unwrap_or("your Jira site");
            not_configured(&format!("set JIRA_URL to {site} to let your token go there"))
        })?;
        let token = env.token(&["JIRA_API_TOKEN", "JIRA_TOKEN"]);
        let token = token.ok_or_else(|| not_configured("set JIRA_API_TOKEN"))?;
        let (auth, search) = match env.get("JIRA_EMAIL") {
            Some(user) => (Auth::Basic { user: user.into(), token }, "/search/jql"),
            None if site.authority().ends_with(".atlassian.net") => {
                return Err(not_configured("set JIRA_EMAIL to the address of the token's account"));
            }
            None => (Auth::Bearer(token), "/search"),
        };
        // A scoped token works only through Atlassian's gateway.
        let root = env.get("JIRA_API_URL").unwrap_or(site.as_str());
        let api = format!("{}/rest/api/2", root.trim_end_matches('/'));
        let client = Client::new(&api, Some(auth))?;
        Ok(Self { client, site, search, project: settings.key.map(str::to_owned) })
    }

    fn project(&self) -> Result<&str> {
        self.project
            .as_deref()
            .ok_or_else(|| not_configured("set `tracker.key` to the Jira project"))
    }

    fn issue(&self, WireIssue { key, fields }: WireIssue) -> Issue {
        let text = |value: &Value| value.as_str().map(str::to_owned);
        Issue {
            title: text(&fields["summary"]).unwrap_or_default(),
            body: from_wiki(fields["description"].as_str().unwrap_or_default()),
            url: format!("{}/browse/{key}", self.site.as_str().trim_end_matches('/')),
            is_open: fields["status"]["statusCategory"]["key"] != "done",
            labels: fields["labels"].as_array().into_iter().flatten().filter_map(text).collect(),
            kind: text(&fields["issuetype"]["name"]),
            comments: Vec::new(),
            link_line: self.link_line(&key),
            id: key,
        }
    }

    /// Cloud's search pages by token; all else by offset.
    async fn pages<T: serde::de::DeserializeOwned>(
        &self,
        path: &str,
        query: Query<'_>,
        pointer: &str,
        limit: usize,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        let mut next: Option<(&str, String)> = None;
        for _ in 0..MAX_PAGES {
            let mut query = [query, &[("maxResults", "100")]].concat();
            query.extend(next.as_ref().map(|(name, value)| (*name, value.as_str())));
            let reply = self.client.read(path, &query).await?;
            let (page, paging): (Vec<T>, Value) = (reply.json_at(pointer)?, reply.json()?);
            let is_empty = page.is_empty();
            items.extend(page);
            next = match (paging["nextPageToken"].as_str(), paging["total"].as_u64()) {
                _ if is_empty || items.len() >= limit => return Ok(items),
                (Some(token), _) => Some(("nextPageToken", token.into())),
                (None, Some(total)) if total > items.len() as u64 => {
                    Some(("startAt", items.len().to_string()))
                }
                _ => return Ok(items),
            };
        }
        Err(too_many_pages(path))
    }

    async fn search(&self, condition: &str, limit: usize) -> Result<Vec<Issue>> {
        // With a bad token, a search finds nothing instead of failing.
        self.viewer().await?;
        let jql = format!("project = {} AND {condition}", json!(self.project()?));
        let found =
            self.pages(self.search, &[("jql", &jql), ("fields", FIELDS)], "/issues", limit).await?;
        Ok(found.into_iter().map(|wire| self.issue(wire)).collect())
    }

    /// `Task` where the project has it, else its first type that is no subtask.
    async fn issue_type(&self) -> Result<Value> {
        let project = self.project()?;
        let path = format!("/issue/createmeta/{}/issuetypes", segment(project));
        let reply: Value = self.client.get(&path, &[]).await?;
        let types = reply["issueTypes"].as_array().or(reply["values"].as_array());
        let types = types.into_iter().flatten().filter(|kind| kind["subtask"] != true);
        let chosen = types.min_by_key(|kind| (kind["name"] != "Task", kind["name"] == "Epic"));
        chosen.map(|kind| kind["id"].clone()).ok_or_else(|| {
            Error::new(
                ErrorKind::Forbidden,
                format!("you may not create issues in {project}; ask for that right"),
            )
        })
    }
}

#[async_trait(?Send)]
impl Tracker for Jira {
    fn parse_ref(&self, text: &str) -> Result<String> {
        reference::keyed(text, "jira", self.site.authority(), |url| url.host() == self.site.host())
    }

    fn secrets(&self) -> Vec<String> {
        self.client.secrets()
    }

    async fn viewer(&self) -> Result<String> {
        Ok(account(&self.client.get("/myself", &[]).await?))
    }

    async fn fetch(&self, id: &str) -> Result<Issue> {
        let id = self.parse_ref(id)?;
        // With a bad token, an issue is "not found".
        self.viewer().await?;
        let read = self.client.get(&format!("/issue/{id}"), &[("fields", FIELDS)]).await;
        let issue = self.issue(read.when_missing(|| no_issue(self.site.authority(), &id))?);
        let comments =
            self.pages(&format!("/issue/{id}/comment"), &[], "/comments", usize::MAX).await?;
        let comment = |WireComment { id, author, body }| Comment {
            id,
            author: account(&author),
            body: from_wiki(&body),
        };
        Ok(Issue { comments: comments.into_iter().map(comment).collect(), ..issue })
    }

    async fn open_issues(&self, label: &str) -> Result<Vec<Issue>> {
        let condition =
            format!("labels = {} AND statusCategory != Done ORDER BY created ASC", json!(label));
        self.search(&condition, usize::MAX).await
    }

    async fn find(&self, marker: &str) -> Result<Option<Issue>> {
        let own =
            self.search("creator = currentUser() ORDER BY created DESC", RECENT_ISSUES).await?;
        Ok(by_marker::find(own, marker))
    }

    async fn create(&self, title: &Scrubbed, body: &Scrubbed, marker: &str) -> Result<Issue> {
        #[derive(Deserialize)]
        struct Made {
            key: String,
        }
        let post = async |title: &str, body: &str| {
            let fields = json!({
                "project": { "key": self.project()? }, "issuetype": { "id": self.issue_type().await? },
                "summary": title, "description": to_wiki(body),
            });
            let Made { key } = self.client.create("/issue", json!({ "fields": fields })).await?;
            Ok(self.issue(WireIssue { key, fields }))
        };
        by_marker::create(self, title, body, marker, post).await
    }

    async fn comment(&self, id: &str, body: &Scrubbed, marker: &str) -> Result<()> {
        let post = async |id: &str, body: &str| {
            let fields = json!({ "body": to_wiki(body) });
            self.client
                .create::<IgnoredAny>(&format!("/issue/{id}/comment"), fields)
                .await
                .map(drop)
        };
        by_marker::comment(self, id, body, marker, post).await
    }
}

fn account(user: &Value) -> String {
    user["accountId"].as_str().or(user["name"].as_str()).unwrap_or_default().into()
}

/// A block that the text cannot close, so that it mentions nobody and runs no macro.
fn to_wiki(text: &str) -> String {
    let closer = regex!(r"(?i)\{(noformat)");
    format!("{VERBATIM}\n{}\n{VERBATIM}", clip(&closer.replace_all(text, "{ $1"), TEXT_LIMIT))
}

/// Headings and lists become Markdown, so that acceptance criteria are found as on a forge.
fn from_wiki(text: &str) -> String {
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
