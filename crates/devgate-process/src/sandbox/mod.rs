//! Decides what a confined child may write and may not read. The system's sandbox enforces it.

mod denial;
mod dotnet;
#[cfg(target_os = "linux")]
mod landlock;
#[cfg(target_os = "linux")]
mod namespaces;
mod places;
mod pnpm;
#[cfg(target_os = "linux")]
mod relay;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

pub use self::denial::{denial, denial_hint};
#[cfg(target_os = "linux")]
pub(crate) use self::landlock::{Means, can_block_ports};
#[cfg(target_os = "linux")]
pub(crate) use self::namespaces::trial as try_namespaces;
#[cfg(not(target_os = "linux"))]
pub(crate) use self::seatbelt::{Means, can_block_ports};
use crate::Launcher;

#[derive(Clone, Debug, Default)]
pub struct Sandbox {
    /// Unwritable even below a temporary folder, a cache or a `writable` path.
    pub protected: Vec<PathBuf>,
    /// The user's additions.
    pub writable: Vec<PathBuf>,
}

/// Every path exists and is free of links.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Policy {
    grants: Vec<Grant>,
    unreadable: Vec<OsString>,
    blocked_ports: Vec<u16>,
    is_isolated: bool,
    means: Means,
}

/// What the engine keeps for a confined child while it lives.
#[derive(Default)]
pub(crate) struct Provisions {
    #[cfg(target_os = "linux")]
    relay: relay::Relay,
    /// The child's `TMPDIR`, if it cannot have the usual one.
    own_temp: Option<TempDir>,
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
    /// Creates missing caches, and points the launcher's variables away from what is closed.
    pub fn prepare(launcher: &mut Launcher) -> io::Result<(Option<Self>, Provisions)> {
        let Some(sandbox) = &launcher.sandbox else { return Ok((None, Provisions::default())) };
        let is_isolated = launcher.is_isolated;
        let environment = &mut launcher.environment;
        let home = real(environment.path("$HOME"));
        let git_settings = places::git_settings_with_tokens(&sandbox.protected);
        let unreadable =
            real(places::secrets(environment, is_isolated).into_iter().chain(git_settings));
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
        let mut provisions = Provisions::default();
        if is_isolated || !allowed.contains(&temp) && !is_whole(&temp) {
            let folder = tempfile::Builder::new().prefix("devgate-").tempdir_in("/tmp")?;
            temp = provisions.own_temp.insert(folder).path().to_owned();
            environment.set("TMPDIR", &temp);
        }
        if is_isolated || !is_whole(&"/tmp".into()) {
            // Java takes no notice of `TMPDIR`.
            let mut options = environment.get("JAVA_TOOL_OPTIONS").unwrap_or_default().to_owned();
            options.push(format!(" \"-Djava.io.tmpdir={}\"", temp.display()));
            environment.set("JAVA_TOOL_OPTIONS", options);
            allowed.extend(dotnet::lock_folder(environment));
        }
        pnpm::keep_to_store(environment, &allowed);
        // `uvx` takes a lock among the user's installed tools, which must stay as they are.
        environment.set("UV_TOOL_DIR", temp.join("devgate-uv-tools"));
        // Go stops at a `.netrc` that it cannot read.
        environment.set("NETRC", "/dev/null");
        allowed.push(temp);

        let shared = places::shared(environment, is_isolated, is_open);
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
        let policy = Self {
            grants,
            unreadable: unreadable.iter().map(Into::into).collect(),
            blocked_ports: launcher.blocked_ports.clone(),
            is_isolated,
            means: Means::choose(launcher, &unreadable, &mut provisions)?,
        };
        Ok((Some(policy), provisions))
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
