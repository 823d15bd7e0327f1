//! An error as the user reads it: what happened, and what to do.

use devgate_core::settings::SettingsError;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub message: String,
    pub hint: Option<String>,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { message: message.into(), hint: Some(hint.into()) }
    }

    pub fn plain(message: impl ToString) -> Self {
        Self { message: message.to_string(), hint: None }
    }

    /// Says what was being done, and what to do now.
    pub fn during(doing: &str, hint: &str) -> impl FnOnce(devgate_git::Error) -> Self {
        move |error| Self::new(format!("{doing}: {error}"), hint)
    }

    pub fn with_hint_text(&self) -> String {
        match &self.hint {
            Some(hint) => format!("{}\nhint: {hint}", self.message),
            None => self.message.clone(),
        }
    }
}

impl From<SettingsError> for Error {
    fn from(error: SettingsError) -> Self {
        Self::new(error.to_string(), error.hint)
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::StorageFull => Self::new(error.to_string(), "free some disk space"),
            _ => Self::plain(error),
        }
    }
}

macro_rules! self_explaining {
    ($($kind:ty),*) => {$(
        impl From<$kind> for Error {
            fn from(error: $kind) -> Self {
                Self::plain(error)
            }
        }
    )*};
}

self_explaining!(
    crate::evidence::Error,
    devgate_agents::Error,
    devgate_core::prompt::PromptError,
    devgate_forges::Error,
    devgate_git::Error,
    devgate_process::Error,
    devgate_lab::Error,
    serde_json::Error
);
