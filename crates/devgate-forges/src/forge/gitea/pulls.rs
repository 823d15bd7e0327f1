//! Gitea as a `Forge`.

use async_trait::async_trait;
use devgate_model::forge::{CiCheck, CiRun, Comment, Pr, Repository, Thread};
use devgate_model::ids::{Branch, Commit};
use devgate_model::scrub::Scrubbed;
use serde_json::{Value, json};

use super::{Connection, DIALECT, ci, threads};
use crate::error::{Absent, Error, ErrorKind, HIDDEN, MISSING, Result};
use crate::forge::draft::DraftPrefixes;
use crate::forge::hub::wire;
use crate::forge::{Forge, NewPr, Outgoing, Review, Upload};
use crate::http::segment;
use crate::once::create_once;
use crate::tracker::Tracker;

const DRAFT: DraftPrefixes = DraftPrefixes(&["WIP:", "[WIP]"]);
/// Gitea cannot list by branch, and a project may have thousands of closed pull requests.
const RECENTLY_CLOSED: usize = 100;

fn pr_of(pull: wire::Pull) -> Pr {
    Pr { title: DRAFT.strip(&pull.title).into(), ..pull.into() }
}

#[async_trait(?Send)]
impl Forge for Connection {
    fn repository(&self) -> &Repository {
        &self.0.repository
    }

    fn tracker(&self) -> &dyn Tracker {
        &self.0
    }

    async fn pr(&self, number: u64) -> Result<Pr> {
        Ok(pr_of(self.0.pull(number).await?))
    }

    async fn prs_from(&self, branch: &Branch) -> Result<Vec<Pr>> {
        let (client, path) = (&self.0.client, self.0.path("pulls"));
        // An empty repository has no such list.
        let Some(mut pulls) = client.list(&path, &[("state", "open")]).await.none_if(MISSING)?
        else {
            return Ok(Vec::new());
        };
        let closed = [&[("state", "closed")], DIALECT.recently_updated].concat();
        pulls.extend(client.pages(&path, &closed, "", |seen| seen.len() >= RECENTLY_CLOSED).await?);
        // These are everybody's, and one that cannot be read must not hide ours.
        let readable = pulls.into_iter().filter_map(|pull| serde_json::from_value(pull).ok());
        Ok(readable.map(pr_of).filter(|pr| self.0.is_from(pr, branch)).collect())
    }

    async fn merged_titles(&self, limit: usize) -> Result<Vec<String>> {
        self.0.merged_titles(limit).await
    }

    async fn set_body(&self, pr: u64, body: &Scrubbed) -> Result<()> {
        self.0.edit_pull(pr, json!({ "body": body.as_str() })).await
    }

    async fn set_title(&self, pr: u64, title: &Scrubbed) -> Result<()> {
        let title = DRAFT.title(title.as_str(), self.0.pull(pr).await?.draft);
        self.0.edit_pull(pr, json!({ "title": title })).await
    }

    async fn set_draft(&self, pr: u64, draft: bool) -> Result<Pr> {
        let pull = self.0.pull(pr).await?;
        if pull.draft == draft {
            return Ok(pr_of(pull));
        }
        self.0.edit_pull(pr, json!({ "title": DRAFT.title(&pull.title, draft) })).await?;
        self.pr(pr).await
    }

    async fn add_labels(&self, pr: u64, labels: &[String]) -> Result<()> {
        self.0.add_labels(pr, labels).await?;
        // An unknown name is dropped without a word.
        let set: Vec<wire::Named> =
            self.0.client.get(&self.0.path(format!("issues/{pr}/labels")), &[]).await?;
        let unknown = labels.iter().find(|label| !set.iter().any(|has| has.name == **label));
        unknown.map_or(Ok(()), |label| {
            Err(Error::new(
                ErrorKind::NotFound,
                format!("the repository has no label `{label}`; create it"),
            ))
        })
    }

    async fn request_reviews(&self, pr: u64, reviewers: &[String]) -> Result<()> {
        self.0.request_reviews(pr, reviewers).await
    }

    async fn comments(&self, pr: u64) -> Result<Vec<Comment>> {
        self.0.comments(pr).await
    }

    async fn feedback(&self, pr: u64) -> Result<Vec<Thread>> {
        let reviews = self.0.submitted_reviews(pr).await?;
        let mut threads = threads::read(&self.0, pr, &reviews).await?;
        threads.extend(self.0.flat_feedback(pr, reviews).await?);
        Ok(threads)
    }

    async fn reviews(&self, pr: u64) -> Result<Vec<Review>> {
        self.0.deciding_reviews(pr).await
    }

    async fn can_write(&self, login: &str) -> Result<bool> {
        // Only a repository's admins may ask that about others.
        if let Some(can_write) = self.0.can_write(login).await.none_if(&[ErrorKind::Forbidden])? {
            return Ok(can_write);
        }
        let writers: Vec<wire::User> = self.0.client.get(&self.0.path("assignees"), &[]).await?;
        Ok(writers.iter().any(|user| user.login == login))
    }

    async fn checks(&self, commit: &Commit) -> Result<Vec<CiCheck>> {
        ci::checks(&self.0, commit).await
    }

    async fn required_checks(&self, base: &Branch) -> Result<Vec<String>> {
        let path = self.0.path(format!("branches/{}", segment(base.as_str())));
        let branch: Value =
            self.0.client.get(&path, &[]).await.none_if(HIDDEN)?.unwrap_or_default();
        let names = branch["status_check_contexts"]
            .as_array()
            .filter(|_| branch["enable_status_check"] == true);
        Ok(names.into_iter().flatten().filter_map(|name| Some(name.as_str()?.into())).collect())
    }

    async fn runs(&self, commit: &Commit) -> Result<Vec<CiRun>> {
        let statuses = self.0.statuses(commit).await?.into_iter();
        Ok(statuses.map(|status| status.run(self.0.repository.upstream(), commit)).collect())
    }

    async fn raw_log(&self, log_id: &str) -> Result<String> {
        ci::log(&self.0, log_id).await
    }

    async fn post_pr(&self, new: &NewPr) -> Result<Pr> {
        let is_fork = self.0.repository.parent.is_some();
        let head = if is_fork { self.0.qualified(&new.head) } else { new.head.to_string() };
        let title = DRAFT.title(new.title.as_str(), new.draft);
        let fields = json!({ "title": title, "body": new.body, "head": head, "base": new.base });
        Ok(pr_of(self.0.client.create(&self.0.path("pulls"), fields).await?))
    }

    async fn store_once(&self, pr: u64, file: &Upload<'_>) -> Result<Option<String>> {
        #[derive(serde::Deserialize)]
        struct Asset {
            name: String,
            browser_download_url: String,
        }
        let (client, path) = (&self.0.client, self.0.path(format!("issues/{pr}/assets")));
        let find = async || {
            let assets: Option<Vec<Asset>> = client.get(&path, &[]).await?;
            Ok(assets.into_iter().flatten().find(|asset| asset.name == file.name))
        };
        let stored = create_once(find, async || client.upload(&path, "attachment", file).await);
        // A server that has attachments turned off has no such route.
        Ok(stored.await.none_if(MISSING)?.map(|asset| asset.browser_download_url))
    }

    async fn post_comment(&self, pr: u64, body: Outgoing<'_>) -> Result<Comment> {
        self.0.add_comment(pr, body).await
    }

    async fn edit_comment(&self, _pr: u64, id: &str, body: Outgoing<'_>) -> Result<()> {
        self.0.edit_comment(id, body).await
    }

    async fn delete_comment(&self, _pr: u64, id: &str) -> Result<()> {
        self.0.delete_comment(id).await
    }

    async fn post_reply(&self, pr: u64, thread: &Thread, body: Outgoing<'_>) -> Result<()> {
        threads::reply(&self.0, pr, thread, body).await
    }
}
