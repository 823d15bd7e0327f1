//! Finds the record that a pull request's comments carry.

use std::collections::BTreeSet;

use devgate_forges::Forge;
use devgate_formats::Fault;
use devgate_formats::comment::{Record, marked_head};
use devgate_model::forge::{Comment, Pr};

/// Later authors are untrusted, so that a flood of comments cannot use up the rate limit.
const MOST_AUTHORS: usize = 20;

/// What the newest trusted evidence comment says.
#[derive(Clone, Debug, PartialEq)]
pub enum Published {
    Record(Record),
    Nothing,
    /// It contradicts itself. An older comment never stands in for it.
    Void(Fault),
    /// The forge would not say whether a newer comment's author is trusted.
    Unchecked,
}

impl Published {
    pub fn record(&self) -> Option<&Record> {
        match self {
            Self::Record(record) => Some(record),
            Self::Nothing | Self::Void(_) | Self::Unchecked => None,
        }
    }
}

pub async fn published_record(forge: &dyn Forge, pr: &Pr) -> devgate_forges::Result<Published> {
    Ok(among(forge, pr, &forge.comments(pr.number).await?).await)
}

pub(super) async fn among(forge: &dyn Forge, pr: &Pr, comments: &[Comment]) -> Published {
    let viewer = forge.viewer().await.ok();
    let mut asked = BTreeSet::new();
    for Comment { author, body, .. } in comments.iter().rev() {
        let is_candidate = marked_head(body).is_some()
            && (viewer.as_ref() == Some(author)
                || asked.len() < MOST_AUTHORS && asked.insert(author));
        if is_candidate {
            match forge.is_trusted(author, pr).await {
                Ok(true) => {
                    return Record::parse(body).map_or_else(Published::Void, Published::Record);
                }
                Ok(false) => {}
                Err(_) => return Published::Unchecked,
            }
        }
    }
    Published::Nothing
}
