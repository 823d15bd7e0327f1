//! Lists, fetches from and pushes to remotes. Nothing here forces.

use std::collections::BTreeMap;
use std::time::Duration;

use devgate_model::ids::{Branch, Commit};

use crate::command::lossy;
use crate::refs::branches_in;
use crate::{Error, Repo, Result};

const LISTING_DEADLINE: Duration = Duration::from_secs(60);
pub(crate) const TRANSFER_DEADLINE: Duration = Duration::from_secs(20 * 60);

#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub default_branch: Option<Branch>,
    pub branches: BTreeMap<Branch, Commit>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Push {
    Done,
    /// The remote branch has commits that ours lacks. Its tip has been fetched.
    Behind(Commit),
}

impl Repo {
    /// The remote that `branch` follows, else `origin`, else the first.
    pub async fn remote_for(&self, branch: Option<&Branch>) -> Result<Option<String>> {
        let config = self.config().await?;
        let names = config.entries().iter().map(|entry| &entry.key);
        let mut names = names.filter_map(|key| key.strip_prefix("remote.")?.strip_suffix(".url"));
        let followed = branch.and_then(|branch| config.get(&format!("branch.{branch}.remote")));
        let exists = |name: &&str| config.get(&format!("remote.{name}.url")).is_some();
        let preferred = [followed, Some("origin")].into_iter().flatten().find(exists);
        Ok(preferred.or_else(|| names.next()).map(str::to_owned))
    }

    /// The remote that the user's own pushes go to, when `fetched_from` is only read.
    pub async fn push_remote(&self, fetched_from: &str) -> Result<String> {
        let config = self.config().await?;
        let fork = (fetched_from == "upstream" && config.get("remote.origin.url").is_some())
            .then_some("origin");
        Ok(config.get("remote.pushdefault").or(fork).unwrap_or(fetched_from).to_owned())
    }

    /// The URL as written, then as `insteadOf` rewrites it.
    pub async fn remote_urls(&self, remote: &str) -> Result<Vec<String>> {
        let written = self.config().await?.get(&format!("remote.{remote}.url")).map(str::to_owned);
        let rewritten = self.git(&["remote", "get-url", "--", remote]).text().await?;
        let mut urls: Vec<String> = written.into_iter().chain([rewritten]).collect();
        urls.dedup();
        Ok(urls)
    }

    pub async fn push_url(&self, remote: &str) -> Result<String> {
        self.git(&["remote", "get-url", "--push", "--", remote]).text().await
    }

    /// `remote` is a name or a URL.
    pub async fn list_remote(&self, remote: &str) -> Result<Listing> {
        let list = ["ls-remote", "--symref", "--", remote, "HEAD", "refs/heads/*"];
        let text = self.git(&list).may_ask(LISTING_DEADLINE).text().await?;
        let default_branch = text.lines().find_map(|line| {
            line.strip_prefix("ref: refs/heads/")?.strip_suffix("\tHEAD")?.parse().ok()
        });
        Ok(Listing { default_branch, branches: branches_in(&text) })
    }

    /// Makes sure that `commit`, seen at the remote's `name`, is in this clone. Moves no ref.
    pub async fn obtain(&self, remote: &str, name: &str, commit: &Commit) -> Result<()> {
        if self.has_commit(commit).await? {
            return Ok(());
        }
        self.fetch(&[], remote, name).await?;
        if !self.has_commit(commit).await? {
            self.fetch(&[], remote, commit.as_str()).await?;
        }
        Ok(())
    }

    /// Fetches the history that a shallow clone lacks.
    pub async fn deepen(&self, remote: &str, name: &str) -> Result<()> {
        self.fetch(&["--unshallow"], remote, name).await
    }

    async fn fetch(&self, flags: &[&str], remote: &str, name: &str) -> Result<()> {
        let fetch = ["fetch", "-q", "--no-tags", "--no-write-fetch-head", "--refmap="];
        let git = self.git(&fetch).args(["--no-recurse-submodules", "--no-prune"]).args(flags);
        git.args(["--", remote, name]).may_ask(TRANSFER_DEADLINE).run().await
    }

    /// Fails where the credentials allow no push. Sends nothing.
    pub async fn check_can_push(&self, remote: &str, commit: &Commit) -> Result<()> {
        let refspec = format!("{commit}:refs/heads/devgate-push-test");
        let push = ["push", "-q", "--dry-run", "--no-follow-tags", "--recurse-submodules=no"];
        self.git(&push).args(["--", remote, &refspec]).may_ask(LISTING_DEADLINE).run().await
    }

    pub async fn uses_lfs(&self, commit: &Commit) -> Result<bool> {
        let attributes = [".gitattributes", "*/.gitattributes"];
        Ok(!self.files_holding(commit, &["filter=lfs"], &attributes).await?.is_empty())
    }

    pub async fn has_lfs(&self) -> bool {
        self.git(&["lfs", "version"]).run().await.is_ok()
    }

    /// With hooks off, a push would leave the large files behind.
    pub async fn push_lfs(&self, remote: &str, commit: &Commit) -> Result<()> {
        self.git(&["lfs", "push", remote, commit.as_str()]).may_ask(TRANSFER_DEADLINE).run().await
    }

    pub async fn push(&self, remote: &str, commit: &Commit, branch: &Branch) -> Result<Push> {
        let refspec = format!("{commit}:{}", branch.full_ref());
        let push = ["push", "--porcelain", "--no-follow-tags", "--recurse-submodules=check"];
        let git = self.git(&push).args(["--", remote, &refspec]).may_ask(TRANSFER_DEADLINE);
        let (pushed, output) = git.answer().await?;
        if pushed {
            return Ok(Push::Done);
        }
        let url = self.push_url(remote).await?;
        if let Some(tip) = self.list_remote(&url).await?.branches.remove(branch) {
            self.obtain(&url, &branch.full_ref(), &tip).await?;
            if tip == *commit {
                return Ok(Push::Done);
            } else if !self.is_ancestor(&tip, commit).await? {
                return Ok(Push::Behind(tip));
            }
        }
        // The remote's reason is in the status line, which `--porcelain` sends to stdout.
        let (statuses, errors) = (lossy(&output.stdout), lossy(output.stderr.trim_ascii()));
        let refused =
            statuses.lines().filter(|line| line.starts_with('!') && !errors.contains(line));
        let reasons = refused.filter_map(|line| line.rsplit('\t').next());
        let stderr = reasons.chain([errors.as_str()]).collect::<Vec<_>>().join("\n");
        Err(Error::Failed { verb: "push".into(), stderr })
    }
}
