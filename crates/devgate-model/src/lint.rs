//! What a linter, type checker or scanner says about a place in the code.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lint {
    /// Relative to the repository root.
    pub file: String,
    /// `None` when the tool only names the file, which may be no complaint at all.
    pub line: Option<usize>,
    pub message: String,
    /// The code on that line, by which the finding is known again after it has moved.
    pub source: String,
}
