//! Makes commits and merges without touching any checkout.

use std::time::Duration;

use devgate_model::ids::{Commit, TreeId};

use crate::command::lossy;
use crate::{Error, Repo, Result};

const SIGNING_DEADLINE: Duration = Duration::from_secs(60);

pub struct Merge {
    /// Holds conflict markers in the files of `conflicts`.
    pub tree: TreeId,
    pub conflicts: Vec<String>,
    /// Git's sentence on each conflict that leaves no marker, such as an edit to a deleted file.
    pub unmarked: Vec<String>,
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

    /// The committer, as `NAME <ADDRESS>`.
    pub async fn identity(&self) -> Result<&str> {
        let ask = || async {
            let dated = self.git(&["var", "GIT_COMMITTER_IDENT"]).text().await?;
            Result::Ok(dated.split_inclusive('>').next().unwrap_or_default().to_owned())
        };
        Ok(self.identity.get_or_try_init(ask).await?)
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
        let merge = ["merge-tree", "--write-tree", "-z", "--name-only"];
        let (_, output) = self.git(&merge).args([ours.as_str(), theirs.as_str()]).answer().await?;
        let mut fields = output.stdout.split(|byte| *byte == 0).map(lossy);
        let tree = fields.next().ok_or_else(|| Error::Unexpected(lossy(&output.stderr)))?;
        let conflicts = fields.by_ref().take_while(|path| !path.is_empty()).collect();
        let is_unmarked = |said: &String| {
            said.starts_with("warning: Cannot merge binary")
                || said.starts_with("CONFLICT (")
                    && said.contains("): ")
                    && !said.contains("): Merge conflict in ")
        };
        let named = |said: String| {
            said.trim().replace(ours.as_str(), "our side").replace(theirs.as_str(), "their side")
        };
        Ok(Merge {
            tree: tree.parse()?,
            conflicts,
            unmarked: fields.filter(is_unmarked).map(named).collect(),
        })
    }
}
