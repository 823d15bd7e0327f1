//! What a test can do to any issue tracker, as its other users would.

use crate::forge::Fake;

/// The accounts of every test service. devgate acts as `Dev`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Person {
    Dev,
    /// A colleague who may push.
    Writer,
    Outsider,
    /// An app, which only the fake GitHub has.
    Bot,
}

impl Person {
    pub const ALL: [Self; 3] = [Self::Dev, Self::Writer, Self::Outsider];

    pub fn login(self) -> &'static str {
        ["dev", "writer", "outsider", "critic[bot]"][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub author: String,
    pub body: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ticket {
    /// Such as `1` or `SHOP-1`.
    pub id: String,
    pub title: String,
    pub body: String,
    pub is_open: bool,
    pub comments: Vec<Note>,
}

pub trait TestTracker {
    /// `github`, `gitea`, `gitlab`, `jira` or `linear`.
    fn kind(&self) -> &'static str;

    /// The variables that point devgate at this service and sign it in.
    fn env(&self) -> Vec<(String, String)>;

    /// Files an issue as the writer, and gives its id.
    fn add_issue(&self, title: &str, body: &str, labels: &[&str]) -> String;

    fn add_issue_comment(&self, id: &str, author: Person, body: &str);

    /// Oldest first.
    fn issues(&self) -> Vec<Ticket>;

    /// For faults and the request log, which a real server does not offer.
    fn as_fake(&self) -> Option<&Fake> {
        None
    }
}
