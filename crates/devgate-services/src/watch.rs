//! Sees which files of a tree a command opens and writes.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use devgate_lang::paths::{is_installed, join};

/// Paths are relative to the tree.
#[derive(Default)]
pub struct Seen {
    /// `None` where the system does not tell. Installed packages are not watched.
    pub opened: Option<Opened>,
    pub written: BTreeSet<String>,
    pub created: BTreeSet<String>,
}

#[derive(Default)]
pub struct Opened {
    pub files: BTreeSet<String>,
    pub folders: BTreeSet<String>,
}

pub struct Watch {
    tree: PathBuf,
    /// By the clock that stamps files, which lags the ordinary one.
    since: SystemTime,
    opens: Option<opens::Opens>,
}

impl Watch {
    pub fn start(tree: &Path) -> io::Result<Self> {
        let mut folders = vec![String::new()];
        walk(tree, &mut |path, entry| {
            let is_watched = entry.file_type().is_ok_and(|it| it.is_dir()) && !is_installed(path);
            folders.extend(is_watched.then(|| path.to_owned()));
            is_watched
        });
        let since = tempfile::tempfile()?.metadata()?.modified()?;
        Ok(Self { tree: tree.to_owned(), since, opens: opens::Opens::watch(tree, folders) })
    }

    pub fn finish(self) -> Seen {
        let mut seen =
            Seen { opened: self.opens.and_then(opens::Opens::finish), ..Seen::default() };
        let since = self.since.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let since = (since.as_secs() as i64, i64::from(since.subsec_nanos()));
        walk(&self.tree, &mut |path, entry| {
            let Ok(found) = entry.metadata() else { return false };
            if found.is_file() && (found.ctime(), found.ctime_nsec()) >= since {
                seen.written.insert(path.to_owned());
                if found.created().is_ok_and(|at| at >= self.since) {
                    seen.created.insert(path.to_owned());
                }
            }
            found.is_dir()
        });
        seen
    }
}

/// Visits all but git's own files. `visit` says whether to go into the entry.
pub fn walk(root: &Path, visit: &mut dyn FnMut(&str, &std::fs::DirEntry) -> bool) {
    let mut pending = vec![String::new()];
    while let Some(folder) = pending.pop() {
        let entries = root.join(&folder).read_dir().into_iter().flatten().flatten();
        for entry in entries.filter(|entry| entry.file_name() != ".git") {
            let path = join(&folder, &entry.file_name().to_string_lossy());
            if visit(&path, &entry) {
                pending.push(path);
            }
        }
    }
}

#[cfg(target_os = "linux")]
mod opens {
    use std::collections::HashMap;
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::path::Path;

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;

    use super::{Opened, join};

    pub struct Opens {
        queue: OwnedFd,
        folders: HashMap<i32, String>,
    }

    impl Opens {
        /// `None` if the system has no watches left.
        pub fn watch(tree: &Path, folders: Vec<String>) -> Option<Self> {
            let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            let watched = folders.into_iter().map(|folder| {
                Some((
                    inotify::add_watch(&queue, tree.join(&folder), WatchFlags::OPEN).ok()?,
                    folder,
                ))
            });
            let folders = watched.collect::<Option<_>>()?;
            Some(Self { queue, folders })
        }

        /// `None` if there was more than the queue holds.
        pub fn finish(self) -> Option<Opened> {
            let mut buffer = vec![MaybeUninit::uninit(); 64 << 10];
            let mut events = inotify::Reader::new(&self.queue, &mut buffer);
            let mut opened = Opened::default();
            loop {
                let event = match events.next() {
                    Err(Errno::AGAIN) => return Some(opened),
                    other => other.ok()?,
                };
                // An overflow is an event of no folder.
                let folder = self.folders.get(&event.wd())?;
                let name = event.file_name().map(|name| name.to_string_lossy()).unwrap_or_default();
                let is_folder = event.events().contains(ReadFlags::ISDIR) || name.is_empty();
                let kind = if is_folder { &mut opened.folders } else { &mut opened.files };
                kind.insert(join(folder, &name));
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod opens {
    pub enum Opens {}

    impl Opens {
        pub fn watch(_: &std::path::Path, _: Vec<String>) -> Option<Self> {
            None
        }

        pub fn finish(self) -> Option<super::Opened> {
            match self {}
        }
    }
}
