//! The `Forge` trait. Adapters give the single calls; what must hold on every forge is built here.

mod draft;
mod gitea;
mod github;
mod gitlab;
mod hub;
mod product;

use std::collections::BTreeMap;

use async_trait::async_trait;
use devgate_model::forge::{CiCheck, CiRun, Comment, Pr, PrState, Repository, Thread};
use devgate_model::ids::{Branch, Commit};
use devgate_model::scrub::Scrubbed;
use devgate_model::text::digest;
pub(crate) use product::Product;

use crate::ci::log;
use crate::error::{Absent, Error, ErrorKind, HIDDEN, MISSING, Result};
use crate::once::{comment_once, create_once, marked, own_marked};
use crate::tracker::Tracker;

pub(crate) const PRODUCTS: &[&dyn Product] = &[&github::Github, &gitea::Gitea, &gitlab::Gitlab];

pub struct NewPr {
    pub head: Branch,
    pub base: Branch,
    pub title: Scrubbed,
    pub body: Scrubbed,
    pub draft: bool,
    pub labels: Vec<String>,
    /// Logins, or `org/team` on GitHub and Gitea.
    pub reviewers: Vec<String>,
}

pub struct OpenedPr {
    pub pr: Pr,
    /// What could not be set: the draft state, labels or reviewers.
    pub warnings: Vec<String>,
}

/// A review that approves, asks for changes or was dismissed.
pub struct Review {
    pub author: String,
    pub approves: bool,
}

/// Text that this crate has made from scrubbed text. Callers cannot make one, which keeps the
/// calls that may duplicate to this crate.
pub struct Outgoing<'a>(pub(crate) &'a str);

/// A file for a pull request. Its name is safe in a header and an address, and tells its content.
pub struct Upload<'a> {
    pub(crate) name: String,
    pub(crate) bytes: &'a [u8],
}

/// One repository on a forge. In a fork, pull requests, issues and CI are the parent's.
///
/// A `marker` is the start of a line, such as `<!-- devflow:evidence`. It is added to a text that
/// lacks it, and counts only in the signed-in user's own comments.
#[async_trait(?Send)]
pub trait Forge {
    /// The repository that is pushed to, as read by `connect`.
    fn repository(&self) -> &Repository;

    /// The forge's own issues. Its `secrets` are this forge's token.
    fn tracker(&self) -> &dyn Tracker;

    /// The ref of the upstream repository from which a pull request's head can be fetched.
    fn head_ref(&self, pr: u64) -> String {
        format!("refs/pull/{pr}/head")
    }

    async fn pr(&self, number: u64) -> Result<Pr>;

    /// The pull requests from this repository's branch, in all states.
    async fn prs_from(&self, branch: &Branch) -> Result<Vec<Pr>>;

    /// Recent ones first.
    async fn merged_titles(&self, limit: usize) -> Result<Vec<String>>;

    async fn set_body(&self, pr: u64, body: &Scrubbed) -> Result<()>;

    /// Keeps the draft state, which some forges hold in the title.
    async fn set_title(&self, pr: u64, title: &Scrubbed) -> Result<()>;

    /// Gives the pull request as it is afterwards: some repositories have no drafts.
    async fn set_draft(&self, pr: u64, draft: bool) -> Result<Pr>;

    async fn add_labels(&self, pr: u64, labels: &[String]) -> Result<()>;

    async fn request_reviews(&self, pr: u64, reviewers: &[String]) -> Result<()>;

    /// The whole conversation, oldest first.
    async fn comments(&self, pr: u64) -> Result<Vec<Comment>>;

    /// Review threads, review summaries and conversation comments, by anyone. The answer to a
    /// summary or a conversation comment may be a thread of its own.
    async fn feedback(&self, pr: u64) -> Result<Vec<Thread>>;

    /// Oldest first.
    async fn reviews(&self, pr: u64) -> Result<Vec<Review>>;

    /// Whether that user may push to the upstream repository.
    async fn can_write(&self, login: &str) -> Result<bool>;

    /// The latest attempt of each check on that commit. A run that has not finished, or that
    /// failed with no failing job, is a check too.
    async fn checks(&self, commit: &Commit) -> Result<Vec<CiCheck>>;

    /// Names, or patterns with `*`.
    async fn required_checks(&self, base: &Branch) -> Result<Vec<String>>;

    /// The latest attempt of each workflow run, pipeline and commit status on that commit.
    async fn runs(&self, commit: &Commit) -> Result<Vec<CiRun>>;

    #[doc(hidden)]
    async fn raw_log(&self, log_id: &str) -> Result<String>;
    #[doc(hidden)]
    async fn post_pr(&self, new: &NewPr) -> Result<Pr>;
    #[doc(hidden)]
    async fn post_comment(&self, pr: u64, body: Outgoing<'_>) -> Result<Comment>;
    #[doc(hidden)]
    async fn edit_comment(&self, pr: u64, id: &str, body: Outgoing<'_>) -> Result<()>;
    #[doc(hidden)]
    async fn delete_comment(&self, pr: u64, id: &str) -> Result<()>;
    #[doc(hidden)]
    async fn post_reply(&self, pr: u64, thread: &Thread, body: Outgoing<'_>) -> Result<()>;
    #[doc(hidden)]
    async fn delete_reply(&self, pr: u64, _thread: &Thread, id: &str) -> Result<()> {
        self.delete_comment(pr, id).await
    }

    #[doc(hidden)]
    async fn store_once(&self, _pr: u64, _file: &Upload<'_>) -> Result<Option<String>> {
        Ok(None)
    }

    /// Stores a file with a pull request, and gives its address; `None` if the forge holds no
    /// files. The same name and bytes give the same address. The caller scrubs text first.
    async fn attach(&self, pr: u64, name: &str, bytes: &[u8]) -> Result<Option<String>> {
        let plain = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
        self.store_once(pr, &Upload { name: format!("{}-{plain}", digest(bytes)), bytes }).await
    }

    /// The login that the token acts as.
    async fn viewer(&self) -> Result<String> {
        self.tracker().viewer().await
    }

    /// The token, for the scrubber.
    fn secrets(&self) -> Vec<String> {
        self.tracker().secrets()
    }

    /// An error when the forge says that the user may not push.
    fn ensure_can_push(&self) -> Result<()> {
        let Repository { can_push: Some(false), path, .. } = self.repository() else {
            return Ok(());
        };
        let message = format!(
            "you have no push rights in {path}, or it is archived; ask for write access, or fork it and make the fork your remote"
        );
        Err(Error::new(ErrorKind::Forbidden, message))
    }

    /// The branch's open pull request, else its latest closed or merged one.
    async fn find_pr(&self, branch: &Branch) -> Result<Option<Pr>> {
        let all = self.prs_from(branch).await?;
        Ok(all.into_iter().max_by_key(|pr| (pr.state == PrState::Open, pr.number)))
    }

    /// Opens a pull request, unless the branch has an open one.
    async fn open_pr(&self, new: &NewPr) -> Result<OpenedPr> {
        let find =
            async || Ok(self.find_pr(&new.head).await?.filter(|pr| pr.state == PrState::Open));
        let pr = create_once(find, async || self.post_pr(new).await).await?;
        let mut warnings = Vec::new();
        if new.draft && !pr.draft {
            warnings.push("the pull request could not be opened as a draft".into());
        }
        if !new.labels.is_empty()
            && let Err(error) = self.add_labels(pr.number, &new.labels).await
        {
            warnings.push(format!("labels were not set: {error}"));
        }
        let mut reviewers: Vec<String> =
            new.reviewers.iter().map(|name| name.trim_start_matches('@').into()).collect();
        reviewers.retain(|name| !name.eq_ignore_ascii_case(&pr.author));
        if !reviewers.is_empty()
            && let Err(error) = self.request_reviews(pr.number, &reviewers).await
        {
            warnings.push(format!("reviews were not requested: {error}"));
        }
        Ok(OpenedPr { pr, warnings })
    }

    /// Leaves exactly one comment of the user's with that marker, holding `body`.
    async fn upsert_comment(&self, pr: u64, marker: &str, body: &Scrubbed) -> Result<Comment> {
        let (viewer, body) = (self.viewer().await?, marked(body, marker));
        let ours = async || Ok(own_marked(self.comments(pr).await?, &viewer, marker));
        let post = async || self.post_comment(pr, Outgoing(&body)).await;
        let history = ours().await?;
        let made = match history.last() {
            Some(latest) => latest.clone(),
            None => create_once(async || Ok(ours().await?.pop()), post).await?,
        };
        // Readers take the newest, so that is the one to keep.
        let mut all = ours().await?;
        let kept = all.pop().unwrap_or(made);
        if !kept.body.trim().lines().eq(body.trim().lines()) {
            self.edit_comment(pr, &kept.id, Outgoing(&body)).await?;
        }
        // Those that were there and say something else are another tool's, not a late write.
        for twin in all.iter().filter(|older| history.is_empty() || older.body == kept.body) {
            self.delete_comment(pr, &twin.id).await.none_if(MISSING)?;
        }
        Ok(Comment { body, ..kept })
    }

    /// Answers a thread, unless the user has written that marker anywhere in the feedback.
    async fn reply(&self, pr: u64, thread: &Thread, marker: &str, body: &Scrubbed) -> Result<()> {
        let (viewer, body) = (self.viewer().await?, marked(body, marker));
        let ours = async || {
            let comments = self.feedback(pr).await?.into_iter().flat_map(|thread| thread.comments);
            Ok(own_marked(comments, &viewer, marker))
        };
        let post = async || self.post_reply(pr, thread, Outgoing(&body)).await;
        comment_once(ours, post, async |twin| self.delete_reply(pr, thread, twin).await).await
    }

    /// Whether that user's word on this pull request counts as evidence.
    async fn is_trusted(&self, login: &str, pr: &Pr) -> Result<bool> {
        if login == self.viewer().await? {
            return Ok(true);
        }
        let is_person = !login.is_empty() && !login.ends_with("[bot]");
        let is_fork_author = pr.from_fork && login == pr.author;
        Ok(is_person && !is_fork_author && self.can_write(login).await?)
    }

    /// Whether the latest deciding review of a trusted person other than the author approves.
    async fn is_approved(&self, pr: &Pr) -> Result<bool> {
        let reviews = self.reviews(pr.number).await?.into_iter();
        let latest: BTreeMap<_, _> =
            reviews.map(|review| (review.author, review.approves)).collect();
        for (login, approves) in latest {
            if approves && login != pr.author && self.is_trusted(&login, pr).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The check's log, cleaned and bounded; or its summary when it has none.
    async fn check_log(&self, check: &CiCheck) -> Result<String> {
        let raw = match &check.log_id {
            Some(id) => self.raw_log(id).await.none_if(HIDDEN)?,
            None => None,
        };
        Ok(log::clean(raw.as_deref().unwrap_or(&check.summary)))
    }
}
