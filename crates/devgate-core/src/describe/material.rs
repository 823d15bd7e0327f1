//! What a description needs that the journal does not hold.

use devgate_model::agent::Usage;
use devgate_model::change::FileChange;

pub struct Material<'a> {
    pub changes: &'a [FileChange],
    /// The subject of each commit of the change, oldest first.
    pub subjects: Vec<String>,
    pub attachments: Vec<Attached>,
    /// What the earlier runs on the same pull request cost.
    pub earlier_runs: Vec<Usage>,
}

pub struct Attached {
    pub caption: String,
    pub shown: Shown,
}

pub enum Shown {
    /// The image's address.
    Image(String),
    Text(String),
    /// Why an image is not in the pull request.
    Withheld(&'static str),
}
