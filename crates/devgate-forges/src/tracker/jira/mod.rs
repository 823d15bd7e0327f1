//! Jira Cloud and Data Center, through version 2 of the API, which both serve.

mod wiki;

use async_trait::async_trait;
use devgate_model::forge::{Comment, Issue};
use devgate_model::scrub::Scrubbed;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use url::Url;
use wiki::{from_wiki, to_wiki};

use super::{
    RECENT_ISSUES, Tracker, TrackerSettings, by_marker, no_issue, not_configured, reference,
};
use crate::environment::Environment;
use crate::error::{Absent, Error, ErrorKind, HIDDEN, Result};
use crate::http::{Auth, Client, MAX_PAGES, Method, Query, parse_url, segment, too_many_pages};

const FIELDS: &str = "summary,description,status,labels,issuetype,creator";
/// How many issues are read beyond the newest that a search shows.
const UNINDEXED: u64 = 20;
/// So many keys in a row with no issue are the project's end, not deleted or hidden issues.
const KEY_GAP: u64 = 3;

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
        let mut site = site.ok_or_else(|| {
            let site = settings.site.unwrap_or("your Jira site");
            not_configured(&format!("set JIRA_URL to {site} to let your token go there"))
        })?;
        let is_cloud = site.authority().ends_with(".atlassian.net");
        // Only Data Center can be below a path, so this is a page's address, pasted whole.
        if is_cloud {
            site = parse_url(site.authority())?;
        }
        let token = env.token(&["JIRA_API_TOKEN", "JIRA_TOKEN"]);
        let token = token.ok_or_else(|| not_configured("set JIRA_API_TOKEN"))?;
        let (auth, search) = match env.get("JIRA_EMAIL") {
            Some(user) => (Auth::Basic { user: user.into(), token }, "/search/jql"),
            None if is_cloud => {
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
            is_open: !is_done(&fields["status"]),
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
            let size = limit.min(100).to_string();
            let mut query = [query, &[("maxResults", &size)]].concat();
            query.extend(next.as_ref().map(|(name, value)| (*name, value.as_str())));
            let reply = self.client.read(path, &query).await?;
            let (page, paging): (Vec<T>, Value) = (reply.json_at(pointer)?, reply.json()?);
            let is_empty = page.is_empty();
            items.extend(page);
            next = match (paging["nextPageToken"].as_str(), paging["total"].as_u64()) {
                _ if items.len() >= limit => return Ok(items),
                (Some(token), _) => Some(("nextPageToken", token.into())),
                (None, Some(total)) if !is_empty && total > items.len() as u64 => {
                    Some(("startAt", items.len().to_string()))
                }
                _ => return Ok(items),
            };
        }
        Err(too_many_pages(path))
    }

    /// `clauses` follows the condition on the project.
    async fn search(&self, clauses: &str, limit: usize) -> Result<Vec<WireIssue>> {
        let jql = format!("project = {} {clauses}", json!(self.project()?));
        self.pages(self.search, &[("jql", &jql), ("fields", FIELDS)], "/issues", limit).await
    }

    async fn read(&self, key: &str) -> Result<WireIssue> {
        self.client.get(&format!("/issue/{key}"), &[("fields", FIELDS)]).await
    }

    /// The issues that searches do not show yet, newest first. Keys count up, and reading one
    /// does not go through the index.
    async fn unindexed(&self) -> Result<Vec<WireIssue>> {
        let newest = self.search("ORDER BY key DESC", 1).await?;
        let number = |issue: &WireIssue| issue.key.rsplit_once('-')?.1.parse::<u32>().ok();
        let indexed = u64::from(newest.first().and_then(number).unwrap_or(0));
        let (mut found, mut last) = (Vec::new(), indexed);
        for next in indexed + 1..=indexed + UNINDEXED {
            match self
                .read(&format!("{}-{next}", segment(self.project()?)))
                .await
                .none_if(HIDDEN)?
            {
                Some(issue) => {
                    found.insert(0, issue);
                    last = next;
                }
                None if next - last == KEY_GAP => break,
                None => {}
            }
        }
        Ok(found)
    }

    /// `Task` where the project has it, else its first type that is no subtask or epic.
    async fn issue_type(&self) -> Result<Value> {
        let project = self.project()?;
        let path = format!("/issue/createmeta/{}/issuetypes", segment(project));
        let reply: Value = self.client.get(&path, &[("maxResults", "200")]).await?;
        // Cloud describes two names for the list, and Data Center has a third.
        let lists = ["issueTypes", "createMetaIssueType", "values"].map(|name| &reply[name]);
        let types = lists.into_iter().filter_map(Value::as_array).flatten();
        let is_epic =
            |kind: &Value| kind["name"] == "Epic" || kind["hierarchyLevel"].as_i64() > Some(0);
        let chosen = types
            .filter(|kind| kind["subtask"] != true)
            .min_by_key(|kind| (kind["name"] != "Task", is_epic(kind)));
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
        let read = self.read(&id).await;
        let issue = self.issue(read.when_missing(|| no_issue(self.site.authority(), &id))?);
        let (path, query) = (format!("/issue/{id}/comment"), [("orderBy", "created")]);
        let comments = self.pages(&path, &query, "/comments", usize::MAX).await?;
        let comment = |WireComment { id, author, body }| Comment {
            id,
            author: account(&author),
            body: from_wiki(&body),
        };
        Ok(Issue { comments: comments.into_iter().map(comment).collect(), ..issue })
    }

    async fn open_issues(&self, label: &str) -> Result<Vec<Issue>> {
        // With a bad token, a search finds nothing instead of failing.
        self.viewer().await?;
        let clauses = format!(
            "AND labels = {} AND statusCategory != Done ORDER BY created ASC",
            json!(label)
        );
        let found = self.search(&clauses, usize::MAX).await?;
        Ok(found.into_iter().map(|wire| self.issue(wire)).collect())
    }

    async fn create(&self, title: &Scrubbed, body: &Scrubbed, marker: &str) -> Result<Issue> {
        by_marker::create(self, title, body, marker).await
    }

    async fn comment(&self, id: &str, body: &Scrubbed, marker: &str) -> Result<()> {
        by_marker::comment(self, id, body, marker).await
    }
}

#[async_trait(?Send)]
impl by_marker::IssueCalls for Jira {
    async fn own_issues(&self) -> Result<Vec<Issue>> {
        let viewer = self.viewer().await?;
        // First, so that an issue that is indexed meanwhile is in both lists rather than in none.
        let mut own = self.unindexed().await?;
        own.retain(|issue| account(&issue.fields["creator"]) == viewer);
        let mut indexed =
            self.search("AND creator = currentUser() ORDER BY key DESC", RECENT_ISSUES).await?;
        indexed.retain(|issue| own.iter().all(|seen| seen.key != issue.key));
        Ok(own.into_iter().chain(indexed).map(|wire| self.issue(wire)).collect())
    }

    async fn post_issue(&self, title: &str, body: &str) -> Result<Issue> {
        #[derive(Deserialize)]
        struct Made {
            key: String,
        }
        let fields = json!({
            "project": { "key": self.project()? }, "issuetype": { "id": self.issue_type().await? },
            "summary": title, "description": to_wiki(body),
        });
        let Made { key } = self.client.create("/issue", json!({ "fields": fields })).await?;
        Ok(self.issue(WireIssue { key, fields }))
    }

    /// Leaves the issue open when its workflow has no direct way to a finished status.
    async fn close_issue(&self, id: &str) -> Result<()> {
        let path = format!("/issue/{id}/transitions");
        let ways: Vec<Value> = self.client.read(&path, &[]).await?.json_at("/transitions")?;
        let Some(way) = ways.iter().find(|way| is_done(&way["to"])) else { return Ok(()) };
        self.client.put(Method::POST, &path, json!({ "transition": { "id": way["id"] } })).await
    }

    async fn post_issue_comment(&self, id: &str, body: &str) -> Result<()> {
        let fields = json!({ "body": to_wiki(body) });
        self.client.create::<IgnoredAny>(&format!("/issue/{id}/comment"), fields).await.map(drop)
    }

    async fn delete_issue_comment(&self, id: &str, comment: &str) -> Result<()> {
        let path = format!("/issue/{id}/comment/{}", segment(comment));
        self.client.put(Method::DELETE, &path, Value::Null).await
    }
}

fn is_done(status: &Value) -> bool {
    status["statusCategory"]["key"] == "done"
}

fn account(user: &Value) -> String {
    user["accountId"].as_str().or(user["name"].as_str()).unwrap_or_default().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pasted_page_names_a_cloud_site_and_a_path_belongs_to_data_center() {
        for (url, site) in [
            ("https://acme.atlassian.net/jira/for-you?tab=1", "https://acme.atlassian.net/"),
            ("https://tools.example.invalid/jira", "https://tools.example.invalid/jira"),
        ] {
            let env = [("JIRA_URL", url), ("JIRA_EMAIL", "a"), ("JIRA_API_TOKEN", "b")];
            let jira = Jira::open(TrackerSettings::default(), &env.into_iter().collect());
            assert_eq!(jira.unwrap().site.as_str(), site);
        }
    }
}
