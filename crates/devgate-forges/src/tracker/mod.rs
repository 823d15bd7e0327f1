//! The `Tracker` trait, and the trackers that are no forge.

pub(crate) mod by_marker;
mod jira;
mod linear;
pub(crate) mod reference;

use async_trait::async_trait;
use devgate_model::forge::Issue;
use devgate_model::scrub::Scrubbed;

use crate::environment::Environment;
use crate::error::{Error, ErrorKind, Result};

/// How far back an issue is looked for before it is made.
pub(crate) const RECENT_ISSUES: usize = 200;
const TITLE_LIMIT: usize = 250;

/// A `marker` is a whole line that no other issue or comment has, such as `<!-- devgate:RUN -->`.
#[async_trait(?Send)]
pub trait Tracker {
    /// The issue id in a reference of any spelling, or a `BadReference` error. Uses no network.
    fn parse_ref(&self, text: &str) -> Result<String>;

    /// The line that links a pull request to the issue.
    fn link_line(&self, id: &str) -> String {
        format!("Refs {id}")
    }

    /// The token, for the scrubber.
    fn secrets(&self) -> Vec<String>;

    /// The signed-in user, as a comment's `author` names them.
    async fn viewer(&self) -> Result<String>;

    /// The issue with its comments. Takes an id or any reference.
    async fn fetch(&self, id: &str) -> Result<Issue>;

    /// Oldest first, without their comments.
    async fn open_issues(&self, label: &str) -> Result<Vec<Issue>>;

    /// Makes an issue, unless the user has made one with that marker.
    async fn create(&self, title: &Scrubbed, body: &Scrubbed, marker: &str) -> Result<Issue>;

    /// Comments on an issue, unless the user has done so with that marker.
    async fn comment(&self, id: &str, body: &Scrubbed, marker: &str) -> Result<()>;
}

#[derive(Clone, Copy, Debug, Default)]
pub struct TrackerSettings<'a> {
    /// `jira` or `linear`.
    pub provider: &'a str,
    /// May come from a file in the repository, so it gets a token only if the environment names it.
    pub site: Option<&'a str>,
    /// The project or team that takes new issues.
    pub key: Option<&'a str>,
}

/// Uses no network. The error's kind is `NotConfigured` when a site or token is missing; a wrong
/// token shows as `BadToken` on the first call.
pub fn open_tracker(settings: TrackerSettings<'_>, env: &Environment) -> Result<Box<dyn Tracker>> {
    match settings.provider {
        "jira" => Ok(Box::new(jira::Jira::open(settings, env)?)),
        "linear" => Ok(Box::new(linear::Linear::open(settings, env)?)),
        other => Err(not_configured(&format!("`{other}` is unknown; choose jira or linear"))),
    }
}

fn not_configured(next_step: &str) -> Error {
    Error::new(ErrorKind::NotConfigured, format!("tracker not configured: {next_step}"))
}

pub(crate) fn no_issue(place: &str, id: &str) -> String {
    format!("{place} has no issue {id} that the token may see; check the reference")
}
