//! What all fakes do around a request: faults, paging, entity tags and the log.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::net::TcpStream;
use std::sync::Mutex;
use std::time::Duration;

use serde_json::{Value, json};

use super::state::State;
use super::{Service, TOKEN};
use crate::forge::wire::{self, Headers, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Does what was asked, then drops the connection.
    DropAfter,
    /// Does what was asked, then stays silent until the client goes: the moment for a kill.
    HangAfter,
    /// Stays silent, and does what was asked only just before the next request of its kind.
    Late,
    /// Answers 502 and does nothing.
    ServerError,
    /// Refuses for one second.
    RateLimit,
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct Exchange {
    pub method: String,
    /// With the query.
    pub path: String,
    pub authorization: Option<String>,
    pub request: Value,
    pub status: u16,
    pub response: Value,
}

pub(super) struct Trap {
    pub method: String,
    pub target: String,
    pub fault: Fault,
    pub times: usize,
}

#[derive(Clone)]
pub(super) struct Request {
    pub method: String,
    pub path: String,
    pub query: BTreeMap<String, String>,
    pub authorization: Option<String>,
    pub body: Value,
}

pub(super) struct Response {
    pub status: u16,
    pub headers: Headers,
    pub body: Value,
}

impl Request {
    /// The decoded segments of the path below `prefix`.
    pub fn segments(&self, prefix: &str) -> Vec<String> {
        let decode = |part: &str| {
            url::form_urlencoded::parse(part.as_bytes()).map(|(name, _)| name).collect()
        };
        self.path
            .strip_prefix(prefix)
            .into_iter()
            .flat_map(|rest| rest.split('/'))
            .map(decode)
            .collect()
    }

    pub fn param(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    pub fn number(&self, name: &str) -> Option<usize> {
        self.param(name)?.parse().ok()
    }

    /// Whether the filter of that name is absent, or is `value`.
    pub fn allows(&self, name: &str, value: &str) -> bool {
        self.param(name).is_none_or(|wanted| wanted == value)
    }

    pub fn is_signed_in(&self, state: &State, scheme: &str) -> bool {
        state.token_is_good && self.authorization == Some(format!("{scheme}{TOKEN}"))
    }

    pub fn page(&self, all: impl IntoIterator<Item = Value>) -> Response {
        let (size, page) =
            (self.number("per_page").unwrap_or(20).min(100), self.number("page").unwrap_or(1));
        let mut rest = all.into_iter().skip(size * page.saturating_sub(1));
        let mut response = Response::ok(rest.by_ref().take(size).collect());
        if rest.next().is_some() {
            response
                .headers
                .push(("link", format!("<{}?page={}>; rel=\"next\"", self.path, page + 1)));
        }
        response
    }
}

impl Response {
    pub fn new(status: u16, body: Value) -> Self {
        Self { status, headers: Vec::new(), body }
    }

    pub fn ok(body: Value) -> Self {
        Self::new(200, body)
    }

    pub fn refusal(status: u16, message: &str) -> Self {
        Self::new(status, json!({ "message": message, "documentation_url": "" }))
    }

    pub fn with(mut self, header: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((header, value.into()));
        self
    }
}

pub(super) fn serve(
    stream: &TcpStream,
    state: &Mutex<State>,
    route: fn(&mut State, &Request) -> Response,
) -> io::Result<()> {
    let mut message = wire::read(stream)?;
    let [method, target, ..] = &message.start[..] else { return Ok(()) };
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let request = Request {
        method: method.clone(),
        path: path.into(),
        query: url::form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
        authorization: message.headers.remove("authorization"),
        body: message.body,
    };
    let mut state = state.lock().map_err(|_| io::ErrorKind::Other)?;
    let fault = spring(&mut state.traps, &request);
    let is_alike = |late: &mut Request| {
        (&late.method, &late.path, &late.body["query"])
            == (method, &request.path, &request.body["query"])
    };
    if let Some(late) = state.late.take_if(is_alike) {
        route(&mut state, &late);
    }
    let mut response = match fault {
        Some(Fault::Late) => {
            state.late = Some(request.clone());
            Response::refusal(504, "Gateway Timeout")
        }
        Some(Fault::ServerError) => Response::refusal(502, "Bad Gateway"),
        Some(Fault::RateLimit) => rate_limit(state.service, &request),
        _ => match state.answers.iter().find(|(end, _)| method == "GET" && path.ends_with(*end)) {
            Some((_, (status @ 301..=308, to))) => {
                Response::new(*status, Value::Null).with("location", text(to))
            }
            Some((_, (status, body))) => Response::new(*status, body.clone()),
            None => route(&mut state, &request),
        },
    };
    if method == "GET" && response.status == 200 {
        let hash =
            BuildHasherDefault::<DefaultHasher>::default().hash_one(response.body.to_string());
        let tag = format!("W/\"{hash:x}\"");
        if message.headers.get("if-none-match") == Some(&tag) {
            response = Response::new(304, Value::Null);
        }
        response.headers.push(("etag", tag));
    }
    state.log.push(Exchange {
        method: request.method,
        path: target.clone(),
        authorization: request.authorization,
        request: request.body,
        status: response.status,
        response: response.body.clone(),
    });
    drop(state);
    match fault {
        Some(Fault::DropAfter) => Ok(()),
        Some(Fault::HangAfter | Fault::Late) => {
            stream.set_read_timeout(Some(Duration::from_secs(60)))?;
            stream.peek(&mut [0]).map(drop)
        }
        _ => wire::write(
            stream,
            &format!("HTTP/1.1 {} Fake", response.status),
            &response.headers,
            &response.body,
        ),
    }
}

fn spring(traps: &mut [Trap], request: &Request) -> Option<Fault> {
    let query = text(&request.body["query"]);
    let trap = traps.iter_mut().find(|trap| {
        let is_aimed = request.path.ends_with(&trap.target) || query.contains(&trap.target);
        trap.times > 0 && trap.method == request.method && is_aimed
    })?;
    trap.times -= 1;
    Some(trap.fault)
}

fn rate_limit(service: Service, request: &Request) -> Response {
    let response = match service {
        Service::Github if request.path.ends_with("/graphql") => Response::ok(
            json!({ "errors": [{ "type": "RATE_LIMIT", "message": "API rate limit already exceeded" }] }),
        ),
        Service::Github => Response::refusal(403, "You have exceeded a secondary rate limit"),
        Service::Linear => super::linear::error(400, "RATELIMITED", "Rate limit exceeded"),
        _ => Response::refusal(429, "Retry later"),
    };
    response.with("retry-after", "1")
}
