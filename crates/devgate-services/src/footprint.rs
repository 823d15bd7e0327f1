//! What one run of `prepare` rested on. While none of it changes, the result is used again.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use devgate_lang::paths::{Role, folder, is_manifest, role};
use devgate_model::text::{INPUT_LIMIT, digest};
use devgate_process::Launcher;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::watch::Seen;

/// The tree's files that git does not ignore. `None` outside a repository.
pub async fn sources(launcher: &Launcher, tree: &Path) -> Result<Option<BTreeSet<String>>, Error> {
    let args = ["-c", "core.fsmonitor=false", "ls-files", "-z", "-c", "-o", "--exclude-standard"];
    let mut git = launcher.program("git").args(args).dir(tree).spawn()?;
    let mut listed = Vec::new();
    while let Some(bytes) = git.read().await? {
        listed.extend(bytes);
    }
    let names =
        listed.split(|byte| *byte == 0).map(|name| String::from_utf8_lossy(name).into_owned());
    // Old code is put in place of new without git's index being told.
    let present =
        names.filter(|name| !name.is_empty() && tree.join(name).symlink_metadata().is_ok());
    Ok(git.wait().await?.exit.success().then(|| present.collect()))
}

#[derive(Default, Serialize, Deserialize)]
pub struct Footprint {
    /// The files that were read or written, as they were afterwards.
    files: BTreeMap<String, String>,
    /// The folders that were listed. `None` stands for all.
    listed: Option<BTreeSet<String>>,
    /// Of the sources' names, since a command can ask whether a file exists without opening it.
    names: String,
}

impl Footprint {
    pub fn of(
        tree: &Path,
        sources: &BTreeSet<String>,
        seen: Seen,
        rewritten: &BTreeSet<String>,
    ) -> Self {
        // Tests write on in a log, and nothing rests on it.
        let matters = |path: &String| !rewritten.contains(path) && !path.ends_with(".log");
        let is_there = |path: &String| tree.join(path).exists();
        // What was built from the sources can be run without one of them being opened.
        let is_built = |path: &String| !sources.contains(path) && matters(path) && is_there(path);
        let mut paths = seen.written;
        let mut listed = None;
        match seen.opened {
            Some(opened) if !opened.files.iter().any(is_built) => {
                paths.extend(opened.files);
                paths.extend(sources.iter().filter(|path| is_manifest(path)).cloned());
                listed = Some(opened.folders);
            }
            opened => {
                paths.extend(opened.into_iter().flat_map(|it| it.files).chain(sources.clone()))
            }
        }
        let files = paths.into_iter().filter(matters).map(|path| (state(tree, &path), path));
        let files = files.map(|(state, path)| (path, state)).collect();
        Self { files, names: names(sources, listed.as_ref()), listed }
    }

    /// Whether the tree is still as it was, but for the files in `overlooked`.
    pub fn holds(
        &self,
        tree: &Path,
        sources: &BTreeSet<String>,
        overlooked: &BTreeSet<String>,
    ) -> bool {
        let is_same = |(path, was): (&String, &String)| {
            overlooked.contains(path) || state(tree, path) == *was
        };
        self.names == names(sources, self.listed.as_ref()) && self.files.iter().all(is_same)
    }
}

/// A test or a page that is added beside none that `prepare` looked at changes nothing.
fn names(sources: &BTreeSet<String>, listed: Option<&BTreeSet<String>>) -> String {
    let matters = |path: &&String| {
        listed.is_none_or(|listed| listed.contains(folder(path)))
            || !matches!(role(path), Role::Test | Role::Prose | Role::Ci)
    };
    let names: Vec<&str> = sources.iter().filter(matters).map(String::as_str).collect();
    digest(names.join("\0"))
}

/// Empty for what is no file. A large file is known by its stamps, since reading it costs too much.
fn state(tree: &Path, path: &str) -> String {
    let path = tree.join(path);
    match path.metadata() {
        Ok(found) if found.is_file() && found.len() > INPUT_LIMIT as u64 => {
            format!("{} {}.{}", found.len(), found.ctime(), found.ctime_nsec())
        }
        Ok(found) if found.is_file() => {
            let content = std::fs::read(&path).map(digest).unwrap_or_default();
            format!("{content} {}", found.mode() & 0o100)
        }
        _ => String::new(),
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use crate::watch::Watch;

    fn sh(tree: &Path, script: &str) {
        let status =
            std::process::Command::new("sh").args(["-ec", script]).current_dir(tree).status();
        assert!(status.unwrap().success(), "{script}");
    }

    fn sources(tree: &Path) -> BTreeSet<String> {
        let mut found = BTreeSet::new();
        crate::watch::walk(tree, &mut |path, entry| {
            let is_folder = entry.path().is_dir();
            found.extend((!is_folder && !path.starts_with("out/")).then(|| path.to_owned()));
            is_folder
        });
        found
    }

    #[test]
    fn a_template_lasts_until_something_that_prepare_rests_on_changes() {
        let migrate = "cat db/*.sql >/dev/null";
        for (prepare, change, lasts) in [
            (migrate, "echo 2 >app.py; echo >tests/test_new.py; echo >out/new", true),
            (migrate, "echo 2 >db/1.sql", false),
            (migrate, "echo >db/2.sql", false),
            (migrate, "rm db/1.sql", false),
            (migrate, "echo 2 >package.json", false),
            ("cat tests/*.py >/dev/null", "echo >tests/seed.py", false),
            ("[ ! -f seed.sql ]", "echo >seed.sql", false),
            ("cat out/migrate >/dev/null", "echo 2 >app.py", false),
            ("echo >out/client", "rm out/client", false),
            ("echo >out/client; echo >out/a.log", "echo 2 >out/a.log", true),
        ] {
            let folder = tempfile::tempdir().unwrap();
            let (tree, none) = (folder.path(), BTreeSet::new());
            sh(
                tree,
                "mkdir db tests out; for f in db/1.sql app.py package.json tests/test_a.py out/migrate; do echo 1 >$f; done; sleep 0.02",
            );
            let watch = Watch::start(tree).unwrap();
            sh(tree, prepare);
            let seen = watch.finish();
            let footprint = Footprint::of(tree, &sources(tree), seen, &none);
            assert!(footprint.holds(tree, &sources(tree), &none));
            sh(tree, change);
            assert_eq!(footprint.holds(tree, &sources(tree), &none), lasts, "{prepare} / {change}");
        }
    }
}
