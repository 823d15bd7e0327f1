//! Names that are checked once and cannot be mixed up afterwards.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Debug, thiserror::Error)]
#[error("`{text}` is not a valid {kind}")]
pub struct InvalidId {
    kind: &'static str,
    text: String,
}

macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident, $kind:literal, $valid:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize, schemars::JsonSchema)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = InvalidId;
            fn try_from(text: String) -> Result<Self, InvalidId> {
                if $valid(&text) { Ok(Self(text)) } else { Err(InvalidId { kind: $kind, text }) }
            }
        }

        impl FromStr for $name {
            type Err = InvalidId;
            fn from_str(text: &str) -> Result<Self, InvalidId> {
                text.to_owned().try_into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

text_id!(
    /// The full id of a commit.
    Commit, "commit id", is_object_id
);
text_id!(
    /// The full id of a git tree: a commit's content without its history.
    TreeId, "tree id", is_object_id
);
text_id!(
    /// A branch name, without `refs/heads/`.
    Branch, "branch name", is_branch_name
);
text_id!(
    /// Names a run. Later runs sort after earlier ones.
    RunId, "run id", is_run_id
);

impl Commit {
    /// As git names it.
    pub fn object_format(&self) -> &'static str {
        if self.as_str().len() == 64 { "sha256" } else { "sha1" }
    }

    pub fn short(&self) -> &str {
        &self.0[..7]
    }
}

impl Branch {
    pub fn full_ref(&self) -> String {
        format!("refs/heads/{self}")
    }

    /// The name as it appears in file names.
    pub fn slug(&self) -> String {
        self.0.replace('/', "-")
    }
}

fn is_object_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
}

/// The rules of `git check-ref-format --branch`.
fn is_branch_name(text: &str) -> bool {
    let bad_part = |part: &str| part.is_empty() || part.starts_with('.') || part.ends_with(".lock");
    !(matches!(text, "@" | "HEAD")
        || text.starts_with('-')
        || text.ends_with('.')
        || text.contains("..")
        || text.contains("@{")
        || text.chars().any(|c| c.is_ascii_control() || " ~^:?*[\\".contains(c))
        || text.split('/').any(bad_part))
}

fn is_run_id(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-')
}

/// A test-plan line's number, written `TP-1` to `TP-200`.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct TpId(u8);

impl TpId {
    pub const MAX: usize = 200;

    pub fn new(number: usize) -> Option<Self> {
        (1..=Self::MAX).contains(&number).then_some(Self(number as u8))
    }
}

impl FromStr for TpId {
    type Err = InvalidId;
    fn from_str(text: &str) -> Result<Self, InvalidId> {
        text.strip_prefix("TP-")
            .filter(|digits| !digits.starts_with(['0', '+']))
            .and_then(|digits| Self::new(digits.parse().ok()?))
            .ok_or_else(|| InvalidId { kind: "test-plan id such as TP-1", text: text.to_owned() })
    }
}

impl TryFrom<String> for TpId {
    type Error = InvalidId;
    fn try_from(text: String) -> Result<Self, InvalidId> {
        text.parse()
    }
}

impl From<TpId> for String {
    fn from(id: TpId) -> String {
        id.to_string()
    }
}

impl fmt::Display for TpId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TP-{}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn branch_names_follow_git() {
        for good in ["main", "fix/日本", "a.b/c-d"] {
            assert!(good.parse::<Branch>().is_ok(), "{good}");
        }
        for bad in ["", "-x", "a//b", "a..b", "a b", "a/.b", "a.lock", "a/", "HEAD"] {
            assert!(bad.parse::<Branch>().is_err(), "{bad}");
        }
    }

    #[test]
    fn test_plan_ids_have_one_spelling() {
        assert_eq!("TP-200".parse::<TpId>().unwrap().to_string(), "TP-200");
        for bad in ["TP-0", "TP-01", "TP-+1", "TP-201", "tp-1"] {
            assert!(bad.parse::<TpId>().is_err(), "{bad}");
        }
    }
}
