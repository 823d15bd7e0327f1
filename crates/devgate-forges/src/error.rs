//! Why a forge or tracker call failed.

pub type Result<T> = std::result::Result<T, Error>;

/// The message gives the cause and the next step.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// A site, key, repository or token is not set.
    NotConfigured,
    BadToken,
    /// The token is good, but lacks the right.
    Forbidden,
    NotFound,
    /// Not an issue reference of this tracker.
    BadReference,
    /// The service refused what it was sent.
    Rejected,
    /// The reply has the wrong shape.
    Unreadable,
    RateLimited,
    /// No answer, or a server error. A write may have happened all the same.
    Unavailable,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The same call may work later.
    pub fn is_transient(&self) -> bool {
        matches!(self.kind, ErrorKind::RateLimited | ErrorKind::Unavailable)
    }

    pub(crate) fn says(&self, lowercase_words: &str) -> bool {
        self.message.to_lowercase().contains(lowercase_words)
    }
}

pub(crate) trait Absent<T> {
    /// `None` for an error of one of these kinds.
    fn none_if(self, kinds: &[ErrorKind]) -> Result<Option<T>>;
    /// Gives a "not found" error a message that names what was looked for.
    fn when_missing(self, message: impl FnOnce() -> String) -> Result<T>;
}

/// What an optional feature answers when the server or the token lacks it.
pub(crate) const HIDDEN: &[ErrorKind] = &[ErrorKind::NotFound, ErrorKind::Forbidden];
pub(crate) const MISSING: &[ErrorKind] = &[ErrorKind::NotFound];

impl<T> Absent<T> for Result<T> {
    fn none_if(self, kinds: &[ErrorKind]) -> Result<Option<T>> {
        match self {
            Err(error) if kinds.contains(&error.kind) => Ok(None),
            other => other.map(Some),
        }
    }

    fn when_missing(self, message: impl FnOnce() -> String) -> Result<T> {
        self.none_if(MISSING)?.ok_or_else(|| Error::new(ErrorKind::NotFound, message()))
    }
}
