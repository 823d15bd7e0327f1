//! Linear. It lets the caller choose ids, so a marker becomes an id and nothing is made twice.

use async_trait::async_trait;
use devgate_model::forge::{Comment, Issue};
use devgate_model::scrub::Scrubbed;
use devgate_model::text::{digest, one_line};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{TITLE_LIMIT, Tracker, TrackerSettings, no_issue, not_configured, reference};
use crate::environment::Environment;
use crate::error::{Absent, Error, ErrorKind, MISSING, Result};
use crate::http::{Auth, Client};
use crate::once::create_once;

const FIELDS: &str = "id identifier title description url state { type } labels { nodes { name } }";
const PAGE: &str = "pageInfo { hasNextPage endCursor }";

pub(super) struct Linear {
    client: Client,
    team: Option<String>,
}

#[derive(Deserialize)]
struct WireIssue {
    id: String,
    identifier: String,
    title: String,
    description: Option<String>,
    url: String,
    state: Value,
    labels: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WireComment {
    id: String,
    body: String,
    created_at: String,
    user: Option<Id>,
}

#[derive(Deserialize)]
struct Id {
    id: String,
}

impl Linear {
    pub fn open(settings: TrackerSettings<'_>, env: &Environment) -> Result<Self> {
        let token =
            env.token(&["LINEAR_API_KEY"]).ok_or_else(|| not_configured("set LINEAR_API_KEY"))?;
        let is_oauth = token.value.expose_secret().starts_with("lin_oauth_");
        let auth = if is_oauth { Auth::Bearer(token) } else { Auth::Bare(token) };
        let api = env.get("LINEAR_API_URL").unwrap_or("https://api.linear.app");
        let client = Client::new(api.trim_end_matches("/graphql"), Some(auth))?;
        Ok(Self { client, team: settings.key.map(str::to_owned) })
    }

    fn team(&self) -> Result<&str> {
        self.team.as_deref().ok_or_else(|| not_configured("set `tracker.key` to the Linear team"))
    }

    fn issue(&self, wire: WireIssue) -> Issue {
        let labels = wire.labels["nodes"].as_array().into_iter().flatten();
        Issue {
            title: wire.title,
            body: wire.description.unwrap_or_default(),
            url: wire.url,
            is_open: !matches!(
                wire.state["type"].as_str(),
                Some("completed" | "canceled" | "duplicate")
            ),
            labels: labels.filter_map(|label| Some(label["name"].as_str()?.into())).collect(),
            kind: None,
            comments: Vec::new(),
            link_line: self.link_line(&wire.identifier),
            id: wire.identifier,
        }
    }

    async fn read(&self, id: &str) -> Result<WireIssue> {
        let query = format!("query($id: String!) {{ issue(id: $id) {{ {FIELDS} }} }}");
        let read = self.client.graphql(&query, json!({ "id": id }), "/issue").await;
        read.when_missing(|| no_issue("Linear", id))
    }

    async fn comments(&self, id: &str) -> Result<Vec<Comment>> {
        let query = format!(
            "query($id: String!, $after: String) {{ issue(id: $id) {{ comments(first: 100, after: $after) {{ {PAGE} nodes {{ id body createdAt user {{ id }} }} }} }} }}"
        );
        let mut all: Vec<WireComment> =
            self.client.nodes(&query, json!({ "id": id }), "/issue/comments").await?;
        all.sort_by(|a, b| a.created_at.cmp(&b.created_at));
        let comment = |WireComment { id, body, user, .. }| Comment {
            id,
            body,
            author: user.map(|user| user.id).unwrap_or_default(),
        };
        Ok(all.into_iter().map(comment).collect())
    }

    async fn team_id(&self) -> Result<String> {
        let key = self.team()?;
        let query = "query($key: String!) { teams(filter: {key: {eq: $key}}) { nodes { id } } }";
        let mut teams: Vec<Id> =
            self.client.graphql(query, json!({ "key": key }), "/teams/nodes").await?;
        teams.pop().map(|team| team.id).ok_or_else(|| {
            Error::new(
                ErrorKind::NotFound,
                format!("Linear has no team {key}; check `tracker.key`"),
            )
        })
    }
}

#[async_trait(?Send)]
impl Tracker for Linear {
    fn parse_ref(&self, text: &str) -> Result<String> {
        let id = text.trim().to_ascii_lowercase();
        let is_hex = id.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit());
        if is_hex && id.split('-').map(str::len).eq([8, 4, 4, 4, 12]) {
            return Ok(id);
        }
        reference::keyed(text, "linear", "Linear", |url| url.host_str() == Some("linear.app"))
    }

    fn secrets(&self) -> Vec<String> {
        self.client.secrets()
    }

    async fn viewer(&self) -> Result<String> {
        self.client.graphql("query { viewer { id } }", json!({}), "/viewer/id").await
    }

    async fn fetch(&self, id: &str) -> Result<Issue> {
        let wire = self.read(&self.parse_ref(id)?).await?;
        Ok(Issue { comments: self.comments(&wire.id).await?, ..self.issue(wire) })
    }

    async fn open_issues(&self, label: &str) -> Result<Vec<Issue>> {
        let query = format!(
            "query($filter: IssueFilter, $after: String) {{ issues(filter: $filter, first: 50, after: $after) {{ {PAGE} nodes {{ {FIELDS} }} }} }}"
        );
        let filter = json!({
            "team": { "key": { "eq": self.team()? } },
            "labels": { "some": { "name": { "eqIgnoreCase": label } } },
            "state": { "type": { "nin": ["completed", "canceled", "duplicate"] } },
        });
        let found = self.client.nodes(&query, json!({ "filter": filter }), "/issues").await?;
        let mut issues: Vec<_> = found.into_iter().map(|wire| self.issue(wire)).collect();
        issues.sort_by_key(|issue| (issue.id.len(), issue.id.clone()));
        Ok(issues)
    }

    async fn create(&self, title: &Scrubbed, body: &Scrubbed, marker: &str) -> Result<Issue> {
        let id = uuid(&self.viewer().await?, marker);
        let input = json!({
            "teamId": self.team_id().await?, "id": id,
            "title": one_line(title.as_str(), TITLE_LIMIT), "description": body,
        });
        let query = format!(
            "mutation($input: IssueCreateInput!) {{ issueCreate(input: $input) {{ issue {{ {FIELDS} }} }} }}"
        );
        let post = async || {
            Ok(self.issue(
                self.client
                    .graphql(&query, json!({ "input": input }), "/issueCreate/issue")
                    .await?,
            ))
        };
        let find = async || Ok(self.read(&id).await.none_if(MISSING)?.map(|wire| self.issue(wire)));
        create_once(find, post).await
    }

    async fn comment(&self, id: &str, body: &Scrubbed, marker: &str) -> Result<()> {
        let issue = self.read(&self.parse_ref(id)?).await?.id;
        let id = uuid(&issue, marker);
        let variables = json!({ "input": { "id": id, "issueId": issue, "body": body } });
        let query = "mutation($input: CommentCreateInput!) { commentCreate(input: $input) { comment { id } } }";
        let find = async || {
            Ok(self.comments(&issue).await?.iter().any(|c| c.id == id).then_some(IgnoredAny))
        };
        let post = async || {
            self.client.graphql(query, variables.clone(), "/commentCreate/comment/id").await
        };
        create_once(find, post).await.map(drop)
    }
}

/// The same for the same words, in the form of version 4, which Linear insists on.
fn uuid(scope: &str, marker: &str) -> String {
    let [a, b, c] = [0, 1, 2].map(|part| digest(format!("{part} {scope} {marker}")));
    format!("{}-{}-4{}-8{}-{c}", &a[..8], &a[8..], &b[..3], &b[3..6])
}
