//! What a run has learned about its base since it began, and what it still owes the forge.

use devgate_model::forge::BaseChange;
use devgate_model::ids::Commit;

use crate::output::Pushed;
use crate::run::Run;
use crate::step::Push;

impl Pushed {
    pub fn rebuilt_head(&self) -> Option<&Commit> {
        if let Self::HeldBack(BaseChange::Rebuilt { head, .. }) = self { Some(head) } else { None }
    }

    pub fn lost_base(&self) -> Option<&str> {
        if let Self::HeldBack(BaseChange::Lost(why)) = self { Some(why) } else { None }
    }
}

impl Run {
    /// The latest change of the base that the run has followed.
    pub fn base_change(&self) -> Option<&BaseChange> {
        self.all::<Push>().rev().find_map(|(_, pushed)| match pushed {
            Pushed::HeldBack(change) if change.new_base().is_some() => Some(change),
            _ => None,
        })
    }

    pub(crate) fn newer_base(&self) -> Option<&Commit> {
        self.base_change()?.new_base()
    }

    /// The newest commit of the base that the remote is known to have.
    pub fn published_base(&self) -> Option<&Commit> {
        self.newer_base().or(self.opening.base.published.as_ref())
    }

    /// Whether the run has ended with evidence that did not reach the pull request.
    pub fn owes_evidence(&self) -> bool {
        self.conclusion().is_some_and(|(_, reported)| !reported.degraded.is_empty())
    }
}
