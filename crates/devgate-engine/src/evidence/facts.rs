//! Asks git and the forge what the ladder needs, once for each commit. A failure is an unknown fact.

use std::collections::BTreeMap;

use devgate_forges::Forge;
use devgate_formats::evidence::Claim;
use devgate_formats::ladder::{self, Conclusion, Facts, Judged, Run};
use devgate_formats::test_plan::{Method, TpLine};
use devgate_git::Repo;
use devgate_model::forge::{CiRun, CiState, Pr};
use devgate_model::ids::Commit;
use tokio::sync::OnceCell;

/// Runs are read for at most this many commits.
const RUN_READS: usize = 10;

#[derive(Default)]
struct History {
    in_pr: Option<bool>,
    diff: Option<Vec<String>>,
}

pub(super) struct Judge<'a> {
    forge: &'a dyn Forge,
    repo: &'a Repo,
    pr: &'a Pr,
    base: OnceCell<Option<Commit>>,
    histories: BTreeMap<Commit, History>,
    runs: BTreeMap<Commit, Option<Vec<Run>>>,
}

impl<'a> Judge<'a> {
    pub fn new(forge: &'a dyn Forge, repo: &'a Repo, pr: &'a Pr) -> Self {
        Self {
            forge,
            repo,
            pr,
            base: OnceCell::new(),
            histories: BTreeMap::new(),
            runs: BTreeMap::new(),
        }
    }

    pub async fn judge(&mut self, line: &TpLine, claim: &Claim) -> Judged {
        let (commit, head) = (&claim.commit, &self.pr.head);
        self.read_history(commit).await;
        if line.method == Method::Ci {
            self.read_runs(commit).await;
            if self.runs_at(commit).is_some_and(<[Run]>::is_empty) {
                self.read_runs(head).await;
            }
        }
        let History { in_pr, diff } = &self.histories[commit];
        let facts = Facts {
            head,
            in_pr: *in_pr,
            diff: diff.as_deref(),
            runs: self.runs_at(commit),
            head_runs: self.runs_at(head),
            repo_url: &self.forge.repository().upstream().web_url,
        };
        ladder::judge(line, Some(claim), &facts)
    }

    pub async fn is_outside(&mut self, commit: &Commit) -> bool {
        self.read_history(commit).await;
        self.histories[commit].in_pr == Some(false)
    }

    async fn read_history(&mut self, commit: &Commit) {
        if !self.histories.contains_key(commit) {
            let history = self.history(commit).await.unwrap_or_default();
            self.histories.insert(commit.clone(), history);
        }
    }

    async fn history(&self, commit: &Commit) -> Option<History> {
        let (repo, head) = (self.repo, &self.pr.head);
        let base = self.base.get_or_init(|| self.fetch_base()).await.as_ref()?;
        let (in_head, in_base) =
            tokio::join!(repo.is_ancestor(commit, head), repo.is_ancestor(commit, base));
        let in_pr = in_head.ok()? && !in_base.ok()?;
        let diff = if in_pr && commit != head {
            repo.changed_paths(commit, head).await.ok()
        } else {
            None
        };
        Some(History { in_pr: Some(in_pr), diff })
    }

    /// The base branch's tip, once this clone has the whole history of it and of the head.
    async fn fetch_base(&self) -> Option<Commit> {
        let (repo, pr) = (self.repo, self.pr);
        let remote = match &self.forge.repository().parent {
            Some(parent) => parent.clone_url.clone(),
            None => repo.remote_for(Some(&pr.base_branch)).await.ok()??,
        };
        let base = repo.list_remote(&remote).await.ok()?.branches.remove(&pr.base_branch)?;
        repo.obtain(&remote, &pr.base_branch.full_ref(), &base).await.ok()?;
        if repo.obtain(&remote, &self.forge.head_ref(pr.number), &pr.head).await.is_err() {
            // A forge makes the pull request's own ref a moment after the push.
            repo.obtain(&remote, &pr.head_branch.full_ref(), &pr.head).await.ok()?;
        }
        // A shallow clone will do if it reaches back to where the branch left the base.
        let is_whole =
            !repo.is_shallow() || repo.merge_base(&pr.head, &[&base]).await.ok()?.is_some();
        is_whole.then_some(base)
    }

    async fn read_runs(&mut self, commit: &Commit) {
        if !self.runs.contains_key(commit) && self.runs.len() < RUN_READS {
            let runs = self.forge.runs(commit).await.ok();
            self.runs.insert(commit.clone(), runs.map(|runs| runs.into_iter().map(run).collect()));
        }
    }

    fn runs_at(&self, commit: &Commit) -> Option<&[Run]> {
        self.runs.get(commit)?.as_deref()
    }
}

fn run(CiRun { id, attempt, commit, state, url }: CiRun) -> Run {
    let conclusion = match state {
        CiState::Passed => Conclusion::Success,
        CiState::Skipped => Conclusion::Skipped,
        CiState::Failed => Conclusion::Failing,
        CiState::Pending | CiState::AwaitingApproval | CiState::Cancelled | CiState::Unknown => {
            Conclusion::Unsettled
        }
    };
    Run { id, attempt: attempt.into(), conclusion, commit, url }
}
