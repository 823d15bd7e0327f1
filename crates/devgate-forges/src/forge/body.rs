//! A pull request's new body: nothing in it is both new and unscrubbed.

use std::collections::HashSet;

use devgate_model::forge::Pr;
use devgate_model::scrub::Scrubbed;

use crate::error::{Error, ErrorKind, Result};

pub struct PrBody(String);

impl PrBody {
    /// Accepts `text` when each of its lines is in the present body or in one of `blocks`.
    pub fn spliced(text: String, present: &Pr, blocks: &[&Scrubbed]) -> Result<Self> {
        let sources = blocks.iter().map(|block| block.as_str()).chain([present.body.as_str()]);
        let known: HashSet<_> = sources.flat_map(str::lines).map(str::trim).chain([""]).collect();
        match text.lines().position(|line| !known.contains(line.trim())) {
            None => Ok(Self(text)),
            Some(index) => {
                let message = format!(
                    "line {} of the new body was not scrubbed, so it is not sent",
                    index + 1
                );
                Err(Error::new(ErrorKind::Rejected, message))
            }
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&Scrubbed> for PrBody {
    fn from(text: &Scrubbed) -> Self {
        Self(text.to_string())
    }
}
