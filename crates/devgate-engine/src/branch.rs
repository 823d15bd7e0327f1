//! Keeps the run's local branch at its head, without ever moving it under the user's feet.

use devgate_core::fact::Fact;
use devgate_core::opening::Mode;
use devgate_core::run::Run;
use devgate_git::Checkout;
use devgate_model::ids::{Commit, RunId};

use crate::engine::Engine;
use crate::steps::own_commit;
use crate::{Error, Result};

/// The refs below this keep a run's commits from `git gc` while no branch holds them.
pub fn private_refs(run: &RunId) -> String {
    format!("refs/devgate/{run}")
}

/// Holds the head while the branch cannot.
fn parking_ref(run: &RunId) -> String {
    format!("{}/head", private_refs(run))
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
            self.branch.may_be_parked.set(true);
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
            self.record(Fact::Moved(self.with_parked(&run, tip).await?))?;
        }
        self.branch.tip.replace(tip);
        self.move_branch().await
    }

    /// The user's tip, with the run's commits that their branch never got.
    async fn with_parked(&self, run: &Run, tip: &Commit) -> Result<Commit> {
        let (repo, head) = (&self.repo, run.head());
        let is_parked =
            repo.resolve(&parking_ref(&run.opening.id)).await?.as_ref() == Some(run.local_tip());
        if !is_parked || repo.is_ancestor(head, tip).await? {
            return Ok(tip.clone());
        }
        let merge = repo.merge(tip, head).await?;
        if !merge.conflicts.is_empty() {
            return Err(Error::new(
                format!("your commits conflict with the run's, in {}", merge.conflicts.join(", ")),
                format!("run `git merge {}` on the branch, and resume", head.short()),
            ));
        }
        own_commit(self, run, &merge.tree, &[tip, head], &format!("Merge {}", head.short())).await
    }

    pub(crate) async fn keep_from_gc(&self, commit: &Commit) -> Result<()> {
        let name = format!("{}/{commit}", private_refs(&self.dir.id));
        self.repo.unlock_ref(&name);
        Ok(self.repo.set_ref(&name, commit).await?)
    }

    pub(crate) fn saw_branch_at(&self, tip: &Commit) {
        self.branch.tip.replace(Some(tip.clone()));
    }

    pub(crate) async fn move_branch(&self) -> Result<()> {
        let (run, tip) = (self.run(), self.branch.tip.borrow().clone());
        let Some(branch) = run.branch().filter(|_| tip.as_ref() != Some(run.local_tip())) else {
            return Ok(());
        };
        if self.repo.checked_out(branch).await? != Checkout::Nowhere
            || !self.swap_branch(&run, &branch.full_ref(), tip).await?
        {
            return self.park(&run).await;
        }
        self.saw_branch_at(run.local_tip());
        if self.branch.may_be_parked.replace(false) {
            self.repo.delete_ref(&parking_ref(&run.opening.id)).await?;
        }
        Ok(())
    }

    async fn swap_branch(&self, run: &Run, name: &str, seen: Option<Commit>) -> Result<bool> {
        if self.repo.swap_ref(name, run.local_tip(), seen.as_ref()).await.is_ok() {
            return Ok(true);
        }
        // The git of a killed engine may have moved it after this one looked.
        let found = self.repo.resolve(name).await?.filter(|found| run.has_been_at(found));
        Ok(found.is_some()
            && self.repo.swap_ref(name, run.local_tip(), found.as_ref()).await.is_ok())
    }

    async fn park(&self, run: &Run) -> Result<()> {
        self.branch.may_be_parked.set(true);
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
