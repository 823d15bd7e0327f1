//! What is wrong with a text, and where.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    /// Counted from 1 at the top of the file.
    pub line: Option<usize>,
    pub cause: String,
}

impl Fault {
    pub(crate) fn at(line: usize, cause: impl fmt::Display) -> Self {
        Self { line: Some(line), cause: cause.to_string() }
    }

    pub(crate) fn whole(cause: impl fmt::Display) -> Self {
        Self { line: None, cause: cause.to_string() }
    }

    /// `FILE:LINE: cause`, which an editor can jump to.
    pub fn in_file(&self, file: impl fmt::Display) -> String {
        match self.line {
            Some(line) => format!("{file}:{line}: {}", self.cause),
            None => format!("{file}: {}", self.cause),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "line {line}: {}", self.cause),
            None => f.write_str(&self.cause),
        }
    }
}

impl std::error::Error for Fault {}

/// The text of a file that a person saved.
pub(crate) fn decode(bytes: &[u8]) -> Result<std::borrow::Cow<'_, str>, Fault> {
    if bytes.len() > devgate_model::text::INPUT_LIMIT {
        return Err(Fault::whole("the file is over 1 MiB; make it shorter"));
    }
    let text = devgate_model::text::decode(bytes).filter(|text| !text.contains('\0'));
    text.ok_or_else(|| Fault::whole("the file is not UTF-8 text; save it as UTF-8"))
}
