//! The one way to a service: a token bound to one origin, retries, paging and conditional requests.

mod graphql;
mod reply;
mod upload;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

pub(crate) use graphql::Page;
use reply::Reply;
pub(crate) use reqwest::Method;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, IF_NONE_MATCH};
use secrecy::ExposeSecret;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::{Host, Url};

use crate::environment::Token;
use crate::error::{Error, ErrorKind, Result};

const CALL_DEADLINE: Duration = Duration::from_secs(30);
const RETRY_PAUSES: [Duration; 3] =
    [Duration::from_millis(200), Duration::from_secs(1), Duration::from_secs(3)];
/// A longer limit is reported, so that the run can be resumed instead.
const LONGEST_RATE_WAIT: Duration = Duration::from_secs(90);
const MAX_REDIRECTS: usize = 5;
pub(crate) const MAX_PAGES: usize = 400;

pub(crate) type Query<'a> = &'a [(&'a str, &'a str)];

pub(crate) enum Auth {
    Bearer(Token),
    Bare(Token),
    Basic { user: String, token: Token },
}

/// Whether a request may be sent again when its fate is unknown.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Repeat {
    Harmless,
    Duplicates,
}

/// The query parameter that sets a page's size, and its largest value.
#[derive(Clone, Copy)]
pub(crate) struct PageSize(pub &'static str, pub usize);

#[derive(Clone, Copy)]
enum Body<'a> {
    Json(&'a Value),
    Bytes { content_type: &'a str, bytes: &'a [u8] },
}

pub(crate) struct Client {
    http: reqwest::Client,
    base: Url,
    auth: Option<Auth>,
    page_size: PageSize,
    cache: RefCell<HashMap<Url, Rc<Reply>>>,
}

impl Auth {
    fn token(&self) -> &Token {
        let (Self::Bearer(token) | Self::Bare(token) | Self::Basic { token, .. }) = self;
        token
    }
}

impl Client {
    pub fn new(base: &str, auth: Option<Auth>) -> Result<Self> {
        let base = parse_url(base)?;
        if let Some(Token { value, source }) = auth.as_ref().map(Auth::token)
            && !value.expose_secret().bytes().all(|byte| matches!(byte, b' '..=b'~'))
        {
            let message = format!("the token in {source} holds a stray character; copy it again");
            return Err(Error::new(ErrorKind::BadToken, message));
        }
        // Fails only when a provider is installed already.
        #[allow(deprecated, reason = "the other provider is a far heavier C build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("devgate/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .timeout(CALL_DEADLINE);
        if is_loopback(&base) {
            builder = builder.no_proxy();
        }
        let http = builder.build().map_err(|error| unreachable(&base, error))?;
        let page_size = PageSize("per_page", 100);
        Ok(Self { http, base, auth, page_size, cache: RefCell::default() })
    }

    pub fn paged_by(self, page_size: PageSize) -> Self {
        Self { page_size, ..self }
    }

    pub fn secrets(&self) -> Vec<String> {
        self.auth.iter().map(|auth| auth.token().value.expose_secret().to_owned()).collect()
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str, query: Query<'_>) -> Result<T> {
        self.read(path, query).await?.json()
    }

    pub async fn read(&self, path: &str, query: Query<'_>) -> Result<Rc<Reply>> {
        self.call(Method::GET, self.url(path, query)?, None, Repeat::Harmless).await
    }

    /// A path of the server that is outside its API.
    pub async fn read_page(&self, path: &str) -> Result<Rc<Reply>> {
        let mut url = self.base.clone();
        url.set_path(path);
        self.call(Method::GET, url, None, Repeat::Harmless).await
    }

    /// One try, whatever the status.
    pub async fn peek(&self, path: &str) -> Result<Rc<Reply>> {
        self.exchange(&Method::GET, &self.url(path, &[])?, None).await
    }

    /// Every page of a list.
    pub async fn list<T: DeserializeOwned>(&self, path: &str, query: Query<'_>) -> Result<Vec<T>> {
        self.pages(path, query, "", |_| false).await
    }

    /// The list at the JSON `pointer` of each page, until there is `enough` or no more.
    pub async fn pages<T: DeserializeOwned>(
        &self,
        path: &str,
        query: Query<'_>,
        pointer: &str,
        enough: impl Fn(&[T]) -> bool,
    ) -> Result<Vec<T>> {
        let PageSize(size_name, size) = self.page_size;
        let mut items = Vec::new();
        for page in 1..=MAX_PAGES {
            let paging = [(size_name, &*size.to_string()), ("page", &*page.to_string())];
            let reply = self.read(path, &[query, &paging].concat()).await?;
            let found: Vec<T> = reply.json_at::<Option<_>>(pointer)?.unwrap_or_default();
            let count = found.len();
            items.extend(found);
            // A full page that has not changed may have gained a successor.
            let may_go_on = count == size || count > 0 && reply.has_more_than(items.len());
            // GitLab drops what the user may not see after paging, which can empty a page.
            let more = may_go_on || reply.names_next_page();
            if !more || reply.is_all_of(items.len()) || enough(&items) {
                return Ok(items);
            }
        }
        Err(too_many_pages(path))
    }

    /// A POST that makes something, and so is never sent twice.
    pub async fn create<T: DeserializeOwned>(&self, path: &str, body: Value) -> Result<T> {
        let url = self.url(path, &[])?;
        self.call(Method::POST, url, Some(Body::Json(&body)), Repeat::Duplicates).await?.json()
    }

    /// A write that has the same effect however often it is sent.
    pub async fn put(&self, method: Method, path: &str, body: Value) -> Result<()> {
        let body = (!body.is_null()).then_some(Body::Json(&body));
        self.call(method, self.url(path, &[])?, body, Repeat::Harmless).await.map(drop)
    }

    fn prefix(&self) -> &str {
        self.base.path().trim_end_matches('/')
    }

    fn url(&self, path: &str, query: Query<'_>) -> Result<Url> {
        let origin = self.base.origin().ascii_serialization();
        let mut url = parse_url(&format!("{origin}{}{path}", self.prefix()))?;
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        Ok(url)
    }

    async fn call(
        &self,
        method: Method,
        url: Url,
        body: Option<Body<'_>>,
        repeat: Repeat,
    ) -> Result<Rc<Reply>> {
        let source = self.auth.as_ref().map_or("the token", |auth| &auth.token().source);
        let mut pauses = RETRY_PAUSES.into_iter();
        // A limit that names no end is waited for only once.
        let mut blind_wait = Some(reply::MINUTE);
        loop {
            let (error, asked_wait) = match self.exchange(&method, &url, body).await {
                Ok(reply) => match reply.failure(source) {
                    None => return Ok(reply),
                    Some(error) => (error, reply.asked_wait()),
                },
                Err(error) => (error, None),
            };
            let pause = match error.kind() {
                ErrorKind::RateLimited => {
                    pauses.next().and(asked_wait.or_else(|| blind_wait.take()))
                }
                ErrorKind::Unavailable if repeat == Repeat::Harmless => pauses.next(),
                _ => None,
            };
            match pause.filter(|pause| *pause <= LONGEST_RATE_WAIT) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return Err(error),
            }
        }
    }

    /// Redirects are followed here, so that only the service's own origin ever sees the token.
    async fn exchange(
        &self,
        method: &Method,
        url: &Url,
        body: Option<Body<'_>>,
    ) -> Result<Rc<Reply>> {
        let is_read = method == Method::GET;
        let cached = self.cache.borrow().get(url).filter(|_| is_read).cloned();
        let mut target = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let mut request = self.request(method, &target);
            if let Some(etag) = cached.as_ref().and_then(|reply| reply.header("etag")) {
                request = request.header(IF_NONE_MATCH, etag);
            }
            request = match body {
                None => request,
                Some(Body::Json(json)) => request.json(json),
                Some(Body::Bytes { content_type, bytes }) => {
                    request.header(CONTENT_TYPE, content_type).body(bytes.to_vec())
                }
            };
            let received = async { Reply::receive(method, url, request.send().await?).await };
            let reply = Rc::new(received.await.map_err(|error| unreachable(&target, error))?);
            log::debug!("{method} {}: {}", target.path(), reply.status);
            let next = reply.header("location").and_then(|next| target.join(next).ok());
            match (reply.status, next, &cached) {
                (304, _, Some(cached)) => return Ok(cached.clone()),
                (301 | 302 | 307 | 308, Some(next), _) if self.has_moved(&target, &next) => {
                    return Err(moved(&target, &next));
                }
                (301..=303 | 307 | 308, Some(next), _) if is_read => target = next,
                (307 | 308, Some(next), _) if next.origin() == self.base.origin() => target = next,
                _ => {
                    if is_read && reply.status == 200 && reply.header("etag").is_some() {
                        self.cache.borrow_mut().insert(url.clone(), reply.clone());
                    }
                    return Ok(reply);
                }
            }
        }
        let message = format!("{url} redirects in a circle; check the server's address");
        Err(Error::new(ErrorKind::Unreadable, message))
    }

    /// Whether the server itself is elsewhere. Without the token, it would deny all that is private.
    fn has_moved(&self, from: &Url, to: &Url) -> bool {
        let leaves = from.origin() == self.base.origin() && to.origin() != self.base.origin();
        self.auth.is_some() && leaves && from.path() == to.path()
    }

    fn request(&self, method: &Method, url: &Url) -> reqwest::RequestBuilder {
        let request = self.http.request(method.clone(), url.clone());
        if url.origin() != self.base.origin() {
            return request;
        }
        let request =
            request.header(ACCEPT, "application/json").header("X-GitHub-Api-Version", "2022-11-28");
        match &self.auth {
            Some(Auth::Bearer(token)) => request.bearer_auth(token.value.expose_secret()),
            Some(Auth::Bare(token)) => request.header(AUTHORIZATION, token.value.expose_secret()),
            Some(Auth::Basic { user, token }) => {
                request.basic_auth(user, Some(token.value.expose_secret()))
            }
            None => request,
        }
    }
}

/// An address as people write it: `https://` may be left out. Any user and password are dropped.
pub(crate) fn parse_url(text: &str) -> Result<Url> {
    let full = if text.contains("://") { text.into() } else { format!("https://{text}") };
    let mut url = Url::parse(&full).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.take_if(|url| url.set_username("").and(url.set_password(None)).is_ok()).ok_or_else(|| {
        let shown = text.rsplit('@').next().unwrap_or(text);
        let message = format!("`{shown}` is not a web address; write it as https://HOST");
        Error::new(ErrorKind::NotConfigured, message)
    })
}

/// Text as one segment of a path.
pub(crate) fn segment(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        _ => url.host_str() == Some("localhost"),
    }
}

fn moved(from: &Url, to: &Url) -> Error {
    let [from, to] = [from, to].map(|url| url.origin().ascii_serialization());
    let message = format!(
        "{from} has moved to {to}; put that address in your git remote, or in the variable that names the server"
    );
    Error::new(ErrorKind::NotConfigured, message)
}

fn unreachable(url: &Url, error: reqwest::Error) -> Error {
    // A redirect's address may be signed, so only the origin is shown.
    let error = error.without_url();
    let mut cause: &dyn std::error::Error = &error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    let origin = url.origin().ascii_serialization();
    let message = format!("no answer from {origin}: {cause}; check the network and try again");
    Error::new(ErrorKind::Unavailable, message)
}

pub(crate) fn too_many_pages(list: &str) -> Error {
    Error::new(
        ErrorKind::Unreadable,
        format!("{list} has over {MAX_PAGES} pages, too many to read"),
    )
}
