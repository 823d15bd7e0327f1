//! Keeps the run's local branch at its head, without ever moving it under the user's feet.

use std::cell::RefCell;

use devgate_core::fact::Fact;
use devgate_core::opening::Mode;
use devgate_core::run::Run;
use devgate_git::Checkout;
use devgate_model::ids::{Commit, RunId};

use crate::Result;
use crate::engine::Engine;

#[derive(Default)]
pub struct BranchState {
    /// Where this engine last saw or put the branch.
    tip: RefCell<Option<Commit>>,
}

/// Holds the head while the branch cannot.
pub fn parking_ref(run: &RunId) -> String {
    format!("refs/devgate/{run}/head")
}

impl Engine {
    /// At the start: takes in what the user has committed since, or catches up after a kill.
    pub(crate) async fn align_branch(&self) -> Result<()> {
        let run = self.run();
        let Some(branch) = run.branch().filter(|_| !run.is_check() && run.conclusion().is_none())
        else {
            return Ok(());
        };
        if !run.timeline.is_empty() {
            self.slot().await?;
            self.repo.unlock_ref(&branch.full_ref());
            self.repo.unlock_ref(&parking_ref(&run.opening.id));
        }
        let tip = self.repo.resolve(&branch.full_ref()).await?;
        if let Some(tip) = tip.as_ref().filter(|tip| !run.has_been_at(tip))
            && !self.repo.is_ancestor(tip, run.head()).await?
        {
            // What `follow` finds on the local branch is the user's own, unpushed business.
            if matches!(run.opening.mode, Mode::Follow(_)) {
                return self.park(&run).await;
            }
            self.record(Fact::Moved(tip.clone()))?;
        }
        self.branch.tip.replace(tip);
        self.move_branch().await
    }

    pub(crate) fn saw_branch_at(&self, tip: &Commit) {
        self.branch.tip.replace(Some(tip.clone()));
    }

    pub(crate) async fn move_branch(&self) -> Result<()> {
        let (run, tip) = (self.run(), self.branch.tip.borrow().clone());
        let Some(branch) = run.branch().filter(|_| tip.as_ref() != Some(run.local_tip())) else {
            return Ok(());
        };
        if self.repo.checked_out(branch).await? == Checkout::Nowhere
            && self.repo.swap_ref(&branch.full_ref(), run.local_tip(), tip.as_ref()).await.is_ok()
        {
            self.saw_branch_at(run.local_tip());
            return Ok(());
        }
        self.park(&run).await
    }

    async fn park(&self, run: &Run) -> Result<()> {
        Ok(self.repo.set_ref(&parking_ref(&run.opening.id), run.local_tip()).await?)
    }

    /// At the end: brings a clean checkout forward, or says how to get the commits.
    pub(crate) async fn deliver_branch(&self, run: &Run) -> Result<Option<String>> {
        let (tip, head) = (self.branch.tip.borrow().clone(), run.head());
        let Some(branch) = run.branch().filter(|_| tip.as_ref() != Some(run.local_tip())) else {
            return Ok(None);
        };
        let may_update = matches!(run.opening.mode, Mode::Revalidate | Mode::Follow(_));
        if may_update
            && self.repo.checked_out(branch).await? == Checkout::Here
            && !self.repo.has_edits().await?
            && self.repo.fast_forward(head).await.is_ok()
        {
            self.saw_branch_at(head);
            self.repo.delete_ref(&parking_ref(&run.opening.id)).await?;
            return Ok(Some(format!(
                "Your checkout of {branch} was brought forward to {}.",
                head.short()
            )));
        }
        Ok(Some(format!(
            "Your local {branch} is checked out or has moved, and was left alone. To get the run's commits, run `git merge {}` on it.",
            head.short()
        )))
    }

    /// A branch that the run made and never added to is only in the way.
    pub(crate) async fn drop_empty_branch(&self, run: &Run) -> Result<()> {
        let is_empty =
            run.head() == run.base() && self.branch.tip.borrow().as_ref() == Some(run.base());
        if let Some(branch) = run.branch().filter(|_| is_empty && run.opening.branch.is_none())
            && self.repo.checked_out(branch).await? == Checkout::Nowhere
        {
            self.repo.delete_ref(&branch.full_ref()).await?;
        }
        Ok(())
    }
}
