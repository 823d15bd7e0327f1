//! A run's past, for a report: how it stood at each of its commits, and what it changed.

use devgate_core::run::Run;
use devgate_model::change::FileChange;
use devgate_model::scrub::Scrubber;
use devgate_model::text::decode;

pub use crate::steps::attachments::{Content, Kept};
use crate::store::RunDir;
use crate::{Result, journal, services};

pub struct History {
    /// The run just before each head gave way to the next, and last as it is now.
    pub stages: Vec<Run>,
    /// With credentials masked: a report is made to be passed on.
    pub changes: Vec<FileChange>,
    pub attachments: Vec<Kept>,
    pub scrubber: Scrubber,
}

impl History {
    pub async fn of(dir: &RunDir) -> Result<Self> {
        let mut stages: Vec<Run> = Vec::new();
        let (run, _) = journal::replay(&dir.journal(), |before| {
            stages.pop_if(|last| last.head() == before.head());
            stages.push(before.clone());
        })?;
        let repo = dir.repository(&run).await?;
        let mut changes = repo.changes(run.base(), run.head()).await?;
        let scrubber = services::scrubber(None, repo.checkout(), &run.settings.copy);
        for version in
            changes.iter_mut().flat_map(|change| change.old.iter_mut().chain(&mut change.new))
        {
            if let Some(masked) = decode(&version.bytes).map(|text| scrubber.scrub(&text)) {
                version.bytes = masked.as_str().into();
            }
        }
        stages.pop_if(|last| last.head() == run.head());
        let attachments = crate::steps::attachments::kept(dir, &run);
        stages.push(run);
        Ok(Self { stages, changes, attachments, scrubber })
    }
}
