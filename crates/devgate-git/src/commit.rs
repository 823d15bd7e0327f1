//! Makes commits and merges without touching any checkout.

use std::time::Duration;

use devgate_model::ids::{Commit, TreeId};

use crate::command::{fields, lossy};
use crate::{Error, Repo, Result};

const SIGNING_DEADLINE: Duration = Duration::from_secs(60);

pub struct Merge {
    /// Holds conflict markers in the files of `conflicts`.
    pub tree: TreeId,
    pub conflicts: Vec<String>,
}

impl Repo {
    /// Signed when the user's settings say so, which `commit-tree` would not do on its own.
    pub async fn commit(
        &self,
        tree: &TreeId,
        parents: &[&Commit],
        message: &str,
    ) -> Result<Commit> {
        let sign = self.config().await?.is_on("commit.gpgsign").then_some("-S");
        let parents = parents.iter().flat_map(|parent| ["-p", parent.as_str()]);
        let git = self.git(&["commit-tree", tree.as_str()]).args(sign).args(parents);
        let git = git.input(format!("{}\n", message.trim_end()));
        if sign.is_some() { git.may_ask(SIGNING_DEADLINE) } else { git }.id().await
    }

    /// Fails as a real commit would: for want of an identity, or of a key that signs.
    pub async fn check_can_commit(&self, on: &Commit) -> Result<()> {
        let identity = |name| self.git(&["var", name]).run();
        tokio::try_join!(identity("GIT_AUTHOR_IDENT"), identity("GIT_COMMITTER_IDENT"))?;
        if self.config().await?.is_on("commit.gpgsign") {
            self.commit(&self.tree_of(on).await?, &[], "devgate: test of signing").await?;
        }
        Ok(())
    }

    pub async fn merge(&self, ours: &Commit, theirs: &Commit) -> Result<Merge> {
        let merge = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"];
        let (_, output) = self.git(&merge).args([ours.as_str(), theirs.as_str()]).answer().await?;
        let mut fields = fields(&output.stdout).map(lossy);
        let tree = fields.next().ok_or_else(|| Error::Unexpected(lossy(&output.stderr)))?;
        Ok(Merge { tree: tree.parse()?, conflicts: fields.collect() })
    }
}
