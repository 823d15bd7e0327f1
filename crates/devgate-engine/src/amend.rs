//! Amendments reach a run through files in its folder, since only its engine writes its journal.
//! One that is there is never lost: whichever engine next has the run takes it in.

use std::path::PathBuf;
use std::time::Duration;

use devgate_core::fact::{Amended, Fact};
use devgate_core::flow::Halt;
use devgate_core::pipeline::next;
use devgate_core::step::Step;
use devgate_model::forge::PrState;
use devgate_model::text::INPUT_LIMIT;

use crate::engine::Engine;
use crate::store::{RunDir, new_run_id};
use crate::{Error, Result, files, steps};

const POLL: Duration = Duration::from_millis(100);

/// An amendment on its way to a run.
pub struct Posted(PathBuf);

impl Posted {
    /// `true` once a live engine has it, and `false` if no engine is left to take it.
    pub async fn is_taken_by_engine(&self, dir: &RunDir) -> bool {
        while self.0.exists() && dir.is_live() {
            tokio::time::sleep(POLL).await;
        }
        !self.0.exists()
    }
}

fn check_text(text: &str) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Error::new("the text is empty", "say what you want, in words"));
    }
    if text.len() > INPUT_LIMIT {
        return Err(Error::new("the text is over 1 MiB", "shorten it, or split the work"));
    }
    Ok(())
}

impl RunDir {
    fn inbox(&self) -> PathBuf {
        self.path().join("amendments")
    }

    pub fn post_amendment(&self, text: &str) -> Result<Posted> {
        check_text(text)?;
        let file = self.inbox().join(format!("{}.txt", new_run_id()?));
        files::write_whole(&file, text.trim())?;
        Ok(Posted(file))
    }

    pub(crate) fn has_posted_amendment(&self) -> bool {
        !self.posted_amendments().is_empty()
    }

    /// Oldest first. A file that is still being written has another name.
    fn posted_amendments(&self) -> Vec<PathBuf> {
        let mut found = files::entries(&self.inbox());
        found.retain(|file| file.extension().is_some_and(|ending| ending == "txt"));
        found
    }
}

impl Engine {
    /// Fails, before any job is paid for, if the run's pull request can take no more commits.
    pub async fn check_can_amend(&self) -> Result<()> {
        let run = self.run();
        let (Some(forge), Some(pr)) = (self.forge(&run).await?, run.pr()) else { return Ok(()) };
        match forge.pr(pr.number).await?.state {
            PrState::Open => Ok(()),
            state => Err(Error::new(
                format!("the pull request {} is {state}, so it cannot be amended", pr.url),
                "start a new run with `devgate implement`, or reopen a closed one",
            )),
        }
    }

    pub(crate) async fn amendment_arrives(&self) {
        while !self.dir.has_posted_amendment() {
            tokio::time::sleep(POLL).await;
        }
    }

    pub(crate) fn take_amendments(&self) -> Result<()> {
        for file in self.dir.posted_amendments() {
            let id = file.file_stem().unwrap_or_default().display().to_string();
            // A kill may have come between the record and the file's removal.
            if !self.run().has_taken_amendment(&id) {
                if self.run().conclusion().is_some() || self.run().paused.is_some() {
                    self.record(Fact::Continued)?;
                }
                if self.run().conclusion().is_some() {
                    self.record(Fact::Reopened)?;
                }
                let under_way = self.steps_worth_finishing();
                let text = fs_err::read_to_string(&file)?;
                self.record(Fact::Amended(Amended { id, text, under_way }))?;
                self.sync()?;
            }
            files::remove(&file)?;
        }
        Ok(())
    }

    /// Edits are paid for, and what a forge is being sent may arrive anyway. A review of the old
    /// request is worth nothing.
    fn steps_worth_finishing(&self) -> Vec<usize> {
        let run = self.run();
        let Err(Halt::Need(needed)) = next(&run) else { return Vec::new() };
        let worthy = needed.iter().filter(|step| match step {
            Step::Edit(_) => true,
            Step::Report(_) => false,
            step => step.role().is_none() && steps::reaches_outside(step),
        });
        worthy.filter_map(|step| run.number_of(step)).collect()
    }
}
