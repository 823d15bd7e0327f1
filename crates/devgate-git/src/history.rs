//! Questions about commits and their files.

use devgate_model::ids::{Commit, TreeId};

use crate::{Repo, Result};

#[derive(Clone, Debug)]
pub struct LogEntry {
    pub commit: Commit,
    pub message: String,
}

impl Repo {
    pub async fn has_commit(&self, commit: &Commit) -> Result<bool> {
        Ok(self.resolve(commit.as_str()).await?.is_some())
    }

    /// A commit counts as its own ancestor.
    pub async fn is_ancestor(&self, ancestor: &Commit, of: &Commit) -> Result<bool> {
        let ask = ["merge-base", "--is-ancestor", ancestor.as_str(), of.as_str()];
        Ok(ancestor == of || self.git(&ask).answer().await?.0)
    }

    /// Where `head` left the nearest of `bases`. `None` if they share no history in this clone.
    pub async fn merge_base(&self, head: &Commit, bases: &[&Commit]) -> Result<Option<Commit>> {
        let bases = bases.iter().map(|base| base.as_str());
        self.git(&["merge-base", head.as_str()]).args(bases).id_if_any().await
    }

    /// The newest commit of `head` that the ref `name` has ever pointed at, by its reflog.
    pub async fn fork_point(&self, name: &str, head: &Commit) -> Result<Option<Commit>> {
        self.git(&["merge-base", "--fork-point", name, head.as_str()]).id_if_any().await
    }

    pub async fn tree_of(&self, commit: &Commit) -> Result<TreeId> {
        self.git(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")]).id().await
    }

    /// The commits that `head` has and none of `not` has, oldest first.
    pub async fn log(&self, head: &Commit, not: &[&Commit]) -> Result<Vec<LogEntry>> {
        let list = ["rev-list", "--reverse", "--topo-order", "--no-commit-header"];
        let range = not.iter().map(|commit| format!("^{commit}"));
        let git = self.git(&list).args(["--format=%H %B%x00", head.as_str()]).args(range);
        let records = git.args(["--"]).names().await?;
        let entries = records.iter().filter_map(|record| record.trim_start().split_once(' '));
        entries
            .map(|(id, text)| Ok(LogEntry { commit: id.parse()?, message: text.trim().to_owned() }))
            .collect()
    }

    /// The files at `commit` that are one of `paths` or lie below one; all, if there are none.
    pub async fn files(&self, commit: &Commit, paths: &[&str]) -> Result<Vec<String>> {
        let list = ["ls-tree", "-r", "-z", "--name-only", commit.as_str(), "--"];
        self.git(&list).args(paths).names().await
    }

    /// What lies directly in each of `folders` at `commit`. The root is `.`.
    pub async fn files_directly_in(
        &self,
        commit: &Commit,
        folders: impl Iterator<Item = &str>,
    ) -> Result<Vec<String>> {
        let list = ["ls-tree", "-z", "--name-only", commit.as_str(), "--"];
        self.git(&list).args(folders.map(|folder| format!("{folder}/"))).names().await
    }

    /// The files at `commit` that match a pathspec and hold one of `needles`.
    pub async fn files_holding(
        &self,
        commit: &Commit,
        needles: &[&str],
        pathspecs: &[&str],
    ) -> Result<Vec<String>> {
        let patterns = needles.iter().flat_map(|needle| ["-e", needle]);
        let git = self.git(&["grep", "-l", "-z", "-F", "--no-color"]).args(patterns);
        let (_, output) = git.args([commit.as_str(), "--"]).args(pathspecs).answer().await?;
        let names = crate::command::fields(&output.stdout);
        let path = |name: &[u8]| name.get(commit.as_str().len() + 1..).map(crate::command::lossy);
        Ok(names.filter_map(path).collect())
    }

    /// Each file at `commit` that holds one of `needles`, with that needle. They go to git on its
    /// input, so they may be secret. One with a line break is never found.
    pub async fn mentions(
        &self,
        commit: &Commit,
        needles: &[&str],
    ) -> Result<Vec<(String, String)>> {
        let needles =
            Vec::from_iter(needles.iter().copied().filter(|needle| !needle.contains('\n')));
        if needles.is_empty() {
            return Ok(Vec::new());
        }
        let grep = ["grep", "-zoaF", "--no-color", "--no-line-number", "--no-column", "-f", "-"];
        let git = self.git(&grep).args([commit.as_str(), "--"]).input(needles.join("\n"));
        let (listing, mut found) =
            (crate::command::lossy(&git.answer().await?.1.stdout), Vec::new());
        let matches = listing.lines().filter_map(|line| line.split_once(':')?.1.split_once('\0'));
        for (file, text) in matches {
            let held = needles.iter().filter(|needle| text.contains(**needle));
            found.extend(held.map(|needle| (file.to_owned(), (*needle).to_owned())));
        }
        Ok(found)
    }

    pub async fn message_of(&self, commit: &Commit) -> Result<String> {
        let list = ["rev-list", "-1", "--no-commit-header", "--format=%B", commit.as_str(), "--"];
        self.git(&list).text().await
    }

    /// Each file's content at `commit`, in the order asked.
    pub async fn read_files(
        &self,
        commit: &Commit,
        paths: &[impl AsRef<str>],
    ) -> Result<Vec<Option<Vec<u8>>>> {
        self.blobs(paths.iter().map(|path| format!("{commit}:{}", path.as_ref())).collect()).await
    }

    pub async fn read_file(&self, commit: &Commit, path: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.read_files(commit, &[path]).await?.pop().flatten())
    }

    /// Reads many objects through one process. What is missing, or no blob, is `None`.
    pub(crate) async fn blobs(&self, names: Vec<String>) -> Result<Vec<Option<Vec<u8>>>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let batch = ["cat-file", "-z", "--batch=%(objecttype) %(objectsize)"];
        let output = self.git(&batch).input(names.join("\0") + "\0").bytes().await?;
        let mut rest = output.as_slice();
        let mut next = |name: &String| {
            if let Some(after) = rest.strip_prefix(format!("{name} missing\n").as_bytes()) {
                rest = after;
                return Some(None);
            }
            let end = rest.iter().position(|&byte| byte == b'\n')?;
            let (kind, size) = std::str::from_utf8(&rest[..end]).ok()?.rsplit_once(' ')?;
            let Ok(size) = size.parse::<usize>() else {
                rest = &rest[end + 1..];
                return Some(None);
            };
            let body = rest.get(end + 1..end + 1 + size)?;
            rest = rest.get(end + 2 + size..)?;
            Some((kind == "blob").then(|| body.to_vec()))
        };
        let unexpected = |name| crate::Error::Unexpected(format!("no content for {name}"));
        names.iter().map(|name| next(name).ok_or_else(|| unexpected(name))).collect()
    }
}
