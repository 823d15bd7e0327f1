//! Fills a tree's submodules, whether or not the user's checkout has them.

use std::path::Path;

use devgate_model::ids::Commit;
use devgate_model::text::digest;

use crate::command::{Git, fields, lossy};
use crate::remote::TRANSFER_DEADLINE;
use crate::{Error, Repo, Result, Sweep, Tree};

pub(crate) struct Submodule {
    pub path: String,
    pub tree: Tree,
    at: Commit,
    /// The user's checkout lacks it, so the tree has a clone of its own.
    is_own_clone: bool,
}

impl Tree {
    pub(crate) async fn submodules(&self) -> Result<Vec<Submodule>> {
        let mut found = Vec::new();
        if !self.path.join(".gitmodules").exists() {
            return Ok(found);
        }
        for entry in self.git(&["ls-files", "-z", "--stage"]).names().await? {
            let link = entry.strip_prefix("160000 ").and_then(|rest| rest.split_once(" 0\t"));
            let Some((commit, path)) = link else { continue };
            if self.path.join(path).is_symlink() {
                continue;
            }
            let index = self.index.with_added_extension(digest(path));
            let users = self.repo.checkout().join(path);
            let is_own_clone = !users.join(".git").exists();
            let repo = match is_own_clone {
                true => Repo::bare(index.with_added_extension("git")),
                false => Repo::discover(&users).await?,
            };
            let at: Commit = commit.parse()?;
            let tree = Self {
                repo,
                path: self.path.join(path),
                index,
                base: None,
                branch: None,
                trusted: at.to_string(),
                ..self.clone()
            };
            found.push(Submodule { path: path.to_owned(), tree, at, is_own_clone });
        }
        Ok(found)
    }

    pub(crate) async fn fill_submodules(&self, sweep: Sweep, spared: &[String]) -> Result<()> {
        for Submodule { path, tree, at, is_own_clone } in self.submodules().await? {
            if !is_own_clone {
                tree.repo.obtain("origin", "HEAD", &at).await?;
            } else if !self.obtain_own_clone(&path, &tree.repo, &at).await? {
                tree.empty()?;
                continue;
            }
            Box::pin(tree.switch(&at, sweep, spared)).await?;
        }
        Ok(())
    }

    /// Each submodule that could not be fetched and is empty, with the reason.
    pub fn unreachable_submodules(&self) -> Vec<(String, String)> {
        self.unreachable.borrow().clone().into_iter().collect()
    }

    /// A user may have no access to a submodule, and no need of it. The checks will tell.
    async fn obtain_own_clone(&self, path: &str, clone: &Repo, at: &Commit) -> Result<bool> {
        if clone.common_dir().exists() && clone.has_commit(at).await.unwrap_or_default() {
            return Ok(true);
        }
        if self.unreachable.borrow().contains_key(path) {
            return Ok(false);
        }
        let Some(url) = self.submodule_url(path).await? else { return Ok(false) };
        let fetched = fetch_into(clone, &url, at).await;
        if let Err(error) = &fetched {
            self.unreachable.borrow_mut().insert(path.to_owned(), error.to_string());
        }
        Ok(fetched.is_ok())
    }

    /// From the base, so that no agent chooses where the user's credentials are used.
    async fn submodule_url(&self, path: &str) -> Result<Option<String>> {
        let blob = format!("--blob={}:.gitmodules", self.trusted);
        let listed = self.repo.git(&["config", &blob, "--list", "-z"]).bytes().await;
        let entries: Vec<String> = fields(&listed.unwrap_or_default()).map(lossy).collect();
        let declared = entries.iter().filter_map(|entry| entry.split_once('\n'));
        let section = declared
            .clone()
            .find_map(|(key, value)| key.strip_suffix(".path").filter(|_| value == path));
        let Some(section) = section else { return Ok(None) };
        let config = self.repo.config().await?;
        let setting = |name: &str| {
            let key = format!("{section}.{name}");
            config.get(&key).or_else(|| Some(declared.clone().rfind(|(own, _)| *own == key)?.1))
        };
        let Some(url) = setting("url").filter(|_| setting("update") != Some("none")) else {
            return Ok(None);
        };
        let remote = self.repo.remote_for(None).await?;
        let parent = remote.and_then(|remote| config.get(&format!("remote.{remote}.url")));
        Ok(Some(resolve(url, parent.unwrap_or("."), self.repo.checkout())))
    }

    fn empty(&self) -> Result<()> {
        if self.index.exists() {
            fs_err::remove_file(&self.index)?;
        }
        if self.path.is_dir() {
            fs_err::remove_dir_all(&self.path)?;
        }
        Ok(fs_err::create_dir_all(&self.path)?)
    }
}

async fn fetch_into(clone: &Repo, url: &str, at: &Commit) -> Result<()> {
    let folder = clone.common_dir();
    // A fetch that was killed may have left locks.
    if folder.exists() {
        fs_err::remove_dir_all(folder)?;
    }
    fs_err::create_dir_all(folder)?;
    let format = format!("--object-format={}", at.object_format());
    Git::new(folder, &["init", "-q", "--bare", "--template=", &format]).run().await?;
    clone.git(&["config", "--", "remote.origin.url", url]).run().await?;
    let fetch = |what: &[&str]| {
        // Git then allows only the protocols that it allows for submodules.
        let git = clone.git(&["fetch", "-q", "--no-tags"]).env("GIT_PROTOCOL_FROM_USER", "0");
        git.args(what).may_ask(TRANSFER_DEADLINE).run()
    };
    if fetch(&["--depth=1", "origin", at.as_str()]).await.is_err() {
        fetch(&["origin", "+refs/heads/*:refs/remotes/origin/*"]).await?;
    }
    let missing = || Error::Unexpected(format!("the submodule's remote has no commit {at}"));
    clone.resolve(at.as_str()).await?.map(drop).ok_or_else(missing)
}

/// A submodule's `../x` is relative to its parent's remote, and a local remote to the checkout.
fn resolve(url: &str, parent: &str, checkout: &Path) -> String {
    if !url.starts_with("./") && !url.starts_with("../") {
        return url.to_owned();
    }
    if !parent.contains(':') {
        let parent = checkout.join(parent);
        let mut path = parent.components().collect::<std::path::PathBuf>();
        for part in url.split('/').filter(|part| *part != ".") {
            if part == ".." {
                path.pop();
            } else {
                path.push(part);
            }
        }
        return path.display().to_string();
    }
    let (mut parent, mut rest) = (format!("{}/", parent.trim_end_matches('/')), url);
    while let Some((step @ ("." | ".."), after)) = rest.split_once('/') {
        if step == ".." {
            parent.pop();
            parent.truncate(parent.rfind(['/', ':']).map_or(0, |end| end + 1));
        }
        rest = after;
    }
    parent + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_address_follows_the_parents_remote() {
        for (url, parent, expected) in [
            ("../lib.git", "https://host.test/a/app.git", "https://host.test/a/lib.git"),
            ("../../b/lib", "git@host.test:a/app.git/", "git@host.test:b/lib"),
            ("./lib", "git@host.test:app", "git@host.test:app/lib"),
            ("../lib", "../remote.git", "/code/app/../lib"),
            ("../lib", ".", "/code/lib"),
            ("git@other.test:lib", "https://host.test/app", "git@other.test:lib"),
        ] {
            assert_eq!(resolve(url, parent, Path::new("/code/app")), expected);
        }
    }
}
