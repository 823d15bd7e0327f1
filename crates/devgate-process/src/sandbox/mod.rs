//! Decides what a confined child may write and may not read. The system's sandbox enforces it.

#[cfg(target_os = "linux")]
mod landlock;
mod places;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use devgate_model::text::one_line;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::Launcher;

#[derive(Clone, Debug, Default)]
pub struct Sandbox {
    /// Unwritable even below a temporary folder, a cache or a `writable` path.
    pub protected: Vec<PathBuf>,
    /// The user's additions.
    pub writable: Vec<PathBuf>,
}

/// Every path exists and is free of links.
#[derive(Serialize, Deserialize)]
pub(crate) struct Policy {
    grants: Vec<Grant>,
    unreadable: Vec<OsString>,
}

/// Everything below `root` is writable, but for what is below `except`.
#[derive(Serialize, Deserialize)]
struct Grant {
    root: OsString,
    except: Vec<OsString>,
}

impl Grant {
    fn new(root: PathBuf, guarded: &[PathBuf]) -> Self {
        let except = guarded.iter().filter(|path| path.starts_with(&root)).map(Into::into);
        Self { except: except.collect(), root: root.into() }
    }

    fn covers(&self, folder: &Path) -> bool {
        let mut except = self.except.iter().map(Path::new);
        folder.starts_with(&self.root)
            && !except.any(|path| folder.starts_with(path) || path.starts_with(folder))
    }
}

impl Policy {
    /// Creates missing caches, and points the launcher's variables away from what is closed. The
    /// folder, if any, is the child's `TMPDIR`, since the usual one holds a protected path.
    pub fn prepare(launcher: &mut Launcher) -> io::Result<(Option<Self>, Option<TempDir>)> {
        let Some(sandbox) = &launcher.sandbox else { return Ok((None, None)) };
        let environment = &mut launcher.environment;
        let home = real(environment.path("$HOME"));
        let git_settings = places::git_settings_with_tokens(&sandbox.protected);
        let unreadable = real(places::secrets(environment).into_iter().chain(git_settings));
        let mut protected: Vec<_> = sandbox.protected.iter().map(|path| resolve(path)).collect();
        protected.extend_from_slice(&unreadable);
        let guarded = [protected.as_slice(), &home].concat();
        // A checkout that is the home folder itself does not close the caches in it.
        let is_open = |path: &PathBuf| {
            let path = resolve(path);
            let mut around = protected.iter().filter(|outer| path.starts_with(outer));
            around.all(|outer| home.iter().any(|home| home.starts_with(outer)))
        };
        let is_whole = |path: &PathBuf| {
            path.is_dir() && is_open(path) && Grant::new(resolve(path), &guarded).except.is_empty()
        };

        let mut allowed = launcher.allowed.clone();
        let mut temp = environment.path("$TMPDIR").unwrap_or_default();
        let mut own_temp = None;
        if !allowed.contains(&temp) && !is_whole(&temp) {
            let folder = tempfile::Builder::new().prefix("devgate-").tempdir_in("/tmp")?;
            temp = own_temp.insert(folder).path().to_owned();
            environment.set("TMPDIR", &temp);
        }
        if !is_whole(&"/tmp".into()) {
            // Java takes no notice of `TMPDIR`.
            let mut options = environment.get("JAVA_TOOL_OPTIONS").unwrap_or_default().to_owned();
            options.push(format!(" \"-Djava.io.tmpdir={}\"", temp.display()));
            environment.set("JAVA_TOOL_OPTIONS", options);
        }
        if let Some(store) = environment.path("$pnpm_config_store_dir") {
            // Unable to write beside its store, pnpm would make a new one, perhaps in the tree.
            environment.set("pnpm_config_store_dir", store);
        }
        // Go stops at a `.netrc` that it cannot read.
        environment.set("NETRC", "/dev/null");
        allowed.push(temp);

        let shared = places::shared(environment, is_open);
        let grant = |shared: &[PathBuf], allowed: &[PathBuf]| -> Vec<Grant> {
            let kinds =
                [(shared, &guarded), (&sandbox.writable, &protected), (allowed, &unreadable)];
            let grants = kinds.into_iter().flat_map(|(roots, guarded)| {
                real(roots).into_iter().map(|root| Grant::new(root, guarded))
            });
            grants.collect()
        };
        let mut grants = grant(&shared, &allowed);
        // A child could swap a folder inside a writable one for a link, and so widen the next grant.
        let is_planted = |path: &Path| {
            let folder = path.parent().filter(|_| path.is_symlink()).map(resolve);
            folder.is_some_and(|folder| grants.iter().any(|grant| grant.covers(&folder)))
        };
        let count = shared.len() + allowed.len();
        let shared: Vec<_> =
            shared.into_iter().filter(|path| !path.ancestors().any(is_planted)).collect();
        allowed.retain(|path| !is_planted(path));
        if shared.len() + allowed.len() < count {
            grants = grant(&shared, &allowed);
        }
        let unreadable = unreadable.into_iter().map(Into::into).collect();
        Ok((Some(Self { grants, unreadable }), own_temp))
    }
}

/// Those that exist, free of links.
fn real(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        paths.into_iter().filter_map(|path| path.as_ref().canonicalize().ok()).collect();
    paths.sort();
    paths.dedup();
    paths
}

/// Free of links as far as it exists.
fn resolve(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolve(parent).join(name),
        _ => path.to_owned(),
    })
}

/// Advice for a confined child that failed, when its output looks like a denied write.
pub fn denied_write_hint(output: &str) -> Option<String> {
    const SIGNS: &[&str] =
        &["permission denied", "operation not permitted", "accessdeniedexception"];
    let line = output.lines().find(|line| {
        let line = line.to_lowercase();
        SIGNS.iter().any(|sign| line.contains(sign)) && !line.contains("(publickey")
    })?;
    Some(format!(
        "the sandbox may have denied a write (\"{}\"); if that path is safe to write, add it to \
         `[sandbox] writable` in your devgate/config.toml",
        one_line(line, 200)
    ))
}
