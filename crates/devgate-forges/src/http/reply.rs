//! A service's answer, and what it means.

use std::time::Duration;

use devgate_model::text::{decode_lossy, one_line};
use reqwest::Method;
use reqwest::header::HeaderMap;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::error::{Error, ErrorKind, Result};

pub(super) const MINUTE: Duration = Duration::from_secs(60);
/// Of a longer body, which can only be a log, the end is kept.
const BODY_LIMIT: usize = 32 << 20;

pub(crate) struct Reply {
    pub status: u16,
    method: Method,
    url: Url,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl Reply {
    pub(super) async fn receive(
        method: &Method,
        url: &Url,
        mut response: reqwest::Response,
    ) -> reqwest::Result<Self> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            if body.len() > BODY_LIMIT {
                body.drain(..BODY_LIMIT / 2);
            }
            body.extend_from_slice(&chunk);
        }
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Ok(Self { status, method: method.clone(), url: url.clone(), headers, body })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().filter(|value| !value.is_empty())
    }

    pub fn text(&self) -> String {
        decode_lossy(&self.body).into_owned()
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        self.json_at("")
    }

    pub fn json_at<T: DeserializeOwned>(&self, pointer: &str) -> Result<T> {
        let mut whole: Value =
            serde_json::from_slice(&self.body).map_err(|e| self.unreadable(e))?;
        let part =
            whole.pointer_mut(pointer).ok_or_else(|| self.unreadable(format!("no {pointer}")));
        serde_json::from_value(part?.take()).map_err(|error| self.unreadable(error))
    }

    pub(super) fn names_next_page(&self) -> bool {
        self.header("link").is_some_and(|link| link.contains("rel=\"next\""))
            || self.header("x-next-page").is_some()
    }

    pub(super) fn has_more_than(&self, seen: usize) -> bool {
        self.number("x-total-count").is_some_and(|total| total > seen as u64)
    }

    pub(super) fn is_all_of(&self, seen: usize) -> bool {
        self.number("x-total-count").is_some_and(|total| total <= seen as u64)
    }

    /// How long a rate limit lasts, if the reply says.
    pub(super) fn asked_wait(&self) -> Option<Duration> {
        let until_reset = || {
            let in_milliseconds = self.number("x-ratelimit-requests-reset").map(|at| at / 1000);
            let reset = self.number("x-ratelimit-reset").filter(|_| self.is_quota_spent());
            let now = jiff::Timestamp::now().as_second().unsigned_abs();
            Some(reset.or(in_milliseconds)?.saturating_sub(now).saturating_add(1))
        };
        self.number("retry-after").or_else(until_reset).map(Duration::from_secs)
    }

    /// The error that this reply stands for. GraphQL gives its errors under any status.
    pub(super) fn failure(&self, token_source: &str) -> Option<Error> {
        let is_graphql = self.url.path().ends_with("/graphql") && self.method == Method::POST;
        let is_success = (200..300).contains(&self.status);
        if is_success && !is_graphql {
            return None;
        }
        let json: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let first = &json["errors"][0];
        if is_success && first.is_null() {
            return None;
        }
        let said = one_line(&complaints(&json).join(": "), 300);
        let lowercase = said.to_lowercase();
        let code = first["extensions"]["code"].as_str().or(first["type"].as_str());
        let is_limited = self.is_quota_spent()
            || self.header("retry-after").is_some()
            || lowercase.contains("rate limit");
        let kind = match (self.status, code.unwrap_or_default()) {
            (429, _) | (_, "RATELIMITED" | "RATE_LIMITED") => ErrorKind::RateLimited,
            (403, _) if is_limited => ErrorKind::RateLimited,
            _ if is_graphql && lowercase.contains("rate limit") => ErrorKind::RateLimited,
            (401, _) | (_, "AUTHENTICATION_ERROR") => ErrorKind::BadToken,
            (403, _) | (_, "FORBIDDEN" | "INSUFFICIENT_SCOPES") => ErrorKind::Forbidden,
            (404 | 410, _) | (_, "NOT_FOUND") => ErrorKind::NotFound,
            _ if is_graphql && lowercase.contains("entity not found") => ErrorKind::NotFound,
            (408 | 500.., _) => ErrorKind::Unavailable,
            _ => ErrorKind::Rejected,
        };
        let said = if said.is_empty() { said } else { format!(" ({said})") };
        let next_step = self.next_step(kind, token_source);
        let message = format!("{} answered {}{said}; {next_step}", self.request(), self.status);
        Some(Error::new(kind, message))
    }

    fn next_step(&self, kind: ErrorKind, token_source: &str) -> String {
        match kind {
            ErrorKind::BadToken => {
                format!("the token from {token_source} is wrong or has expired: replace it")
            }
            ErrorKind::Forbidden => {
                format!("the token from {token_source} lacks this right: check its scopes")
            }
            ErrorKind::NotFound => format!("it does not exist, or {token_source} may not see it"),
            ErrorKind::RateLimited => {
                let minutes = self.asked_wait().unwrap_or(MINUTE).as_secs().div_ceil(60).max(1);
                format!("the rate limit is reached: try again in {minutes} min")
            }
            ErrorKind::Unavailable => "try again later".into(),
            _ => "put that right and try again".into(),
        }
    }

    fn is_quota_spent(&self) -> bool {
        self.number("x-ratelimit-remaining") == Some(0)
    }

    fn number(&self, header: &str) -> Option<u64> {
        self.header(header)?.parse().ok()
    }

    fn request(&self) -> String {
        format!("{} {}", self.method, &self.url[..url::Position::AfterPath])
    }

    fn unreadable(&self, why: impl ToString) -> Error {
        let (request, why) = (self.request(), one_line(&why.to_string(), 200));
        let message = format!(
            "cannot read the answer to {request}: {why}; check the server's kind and address"
        );
        Error::new(ErrorKind::Unreadable, message)
    }
}

/// The services nest their messages in different ways, under the same few keys.
fn complaints(json: &Value) -> Vec<String> {
    const KEYS: [&str; 5] = ["message", "error", "error_description", "errorMessages", "errors"];
    match json {
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(complaints).collect(),
        Value::Object(fields) if KEYS.iter().any(|key| fields.contains_key(*key)) => {
            KEYS.iter().filter_map(|key| fields.get(*key)).flat_map(complaints).collect()
        }
        Value::Object(fields) => fields
            .iter()
            .map(|(field, why)| format!("{field} {}", complaints(why).join(", ")))
            .collect(),
        _ => Vec::new(),
    }
}
