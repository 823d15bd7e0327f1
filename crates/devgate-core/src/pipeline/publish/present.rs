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
        self.base_changes().next_back()
    }

    fn base_changes(&self) -> impl DoubleEndedIterator<Item = &BaseChange> {
        self.all::<Push>().filter_map(|(_, pushed)| match pushed {
            Pushed::HeldBack(change) if change.new_base().is_some() => Some(change),
            _ => None,
        })
    }

    /// Every tip of the remote's base that the run has built on, oldest first.
    pub fn published_bases(&self) -> impl DoubleEndedIterator<Item = &Commit> {
        let later = self.base_changes().filter_map(BaseChange::new_base);
        self.opening.base.published.iter().chain(later)
    }

    pub(crate) fn newer_base(&self) -> Option<&Commit> {
        self.base_change()?.new_base()
    }

    /// The newest commit of the base that the remote is known to have.
    pub fn published_base(&self) -> Option<&Commit> {
        self.published_bases().next_back()
    }

    /// Whether the run has ended with evidence that did not reach the pull request.
    pub fn owes_evidence(&self) -> bool {
        self.conclusion().is_some_and(|(_, reported)| !reported.degraded.is_empty())
    }
}
