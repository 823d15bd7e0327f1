//! A repository's pool of slots. A slot holds one run's trees, at paths that never change, so
//! that builds stay warm for the next run.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use devgate_core::run::Run;
use devgate_git::{Repo, Tree};
use devgate_model::ids::RunId;
use rustix::fs::FallocateFlags;
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::lock::Lock;
use crate::store::Store;
pub use crate::workspace::Use;
use crate::workspace::Workspace;
use crate::{Error, Result, files};

const CHILDREN_END_WITHIN: Duration = Duration::from_secs(30);
const SPARE_ROOM: u64 = 4 << 20;

pub struct Slot {
    path: PathBuf,
    workspaces: RefCell<BTreeMap<String, std::sync::Arc<Mutex<Workspace>>>>,
    _lock: Lock,
}

impl Slot {
    /// The slot that `run` left unfinished work in, else the first free one.
    pub async fn lease(store: &Store, run: &RunId) -> Result<Self> {
        let own = files::entries(&store.trees())
            .into_iter()
            .find(|path| owner(path).as_ref() == Some(run));
        let slot = match own {
            Some(path) => {
                let lock = Lock::take_within(&path.join("lock"), CHILDREN_END_WITHIN).await?;
                let busy =
                    || Error::new(format!("{} is in use", path.display()), "try again in a moment");
                let lock = lock.ok_or_else(busy)?;
                Self::new(path, lock)
            }
            None => Self::first_free(store)?,
        };
        slot.await_children().await?;
        Ok(slot)
    }

    fn first_free(store: &Store) -> Result<Self> {
        let mut number = 0;
        loop {
            let path = store.trees().join(number.to_string());
            fs_err::create_dir_all(&path)?;
            if let Some(slot) = Self::try_take(path)?.filter(|slot| slot.owner().is_none()) {
                return Ok(slot);
            }
            number += 1;
        }
    }

    pub fn try_take(path: PathBuf) -> Result<Option<Self>> {
        Ok(Lock::try_take(&path.join("lock"))?.map(|lock| Self::new(path, lock)))
    }

    fn new(path: PathBuf, lock: Lock) -> Self {
        Self { path, workspaces: RefCell::default(), _lock: lock }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn owner(&self) -> Option<RunId> {
        owner(&self.path)
    }

    /// Keeps the slot for `run` even when no engine holds it.
    pub fn reserve(&self, run: &RunId) -> Result<()> {
        files::write_json(&self.path.join("owner"), run)?;
        // A disk that cannot set room aside is no reason to stop.
        if let Ok(spare) = std::fs::File::create_new(self.path.join("spare")) {
            let _ = rustix::fs::fallocate(spare, FallocateFlags::empty(), 0, SPARE_ROOM);
        }
        Ok(())
    }

    /// Lets a run on a full disk commit its edits and record why it stopped.
    pub fn give_up_spare_room(&self) -> Result<()> {
        files::remove(&self.path.join("spare"))
    }

    pub fn free(&self) -> Result<()> {
        files::remove(&self.path.join("owner"))
    }

    /// Every child holds this lock until its descendants are dead.
    pub fn busy_lock(&self) -> PathBuf {
        self.path.join("busy")
    }

    pub async fn await_children(&self) -> Result<()> {
        let free = Lock::take_within(&self.busy_lock(), CHILDREN_END_WITHIN).await?;
        let message = format!("processes of an earlier run still work in {}", self.path.display());
        free.map(drop).ok_or_else(|| Error::new(message, "wait for them to end, and try again"))
    }

    pub fn tree_path(&self, purpose: Use) -> PathBuf {
        self.path.join(purpose.folder())
    }

    /// Waits for its turn in that tree.
    pub async fn enter(&self, repo: &Repo, run: &Run, purpose: Use) -> OwnedMutexGuard<Workspace> {
        let open = || {
            let base = run.opening.base.branch.clone().map(|branch| (branch, run.base().clone()));
            let tree = Tree::new(repo, self.tree_path(purpose), base, self.busy_lock());
            // If this fails, so does git in the tree, and it says why.
            let _ = tree.borrow_from_checkout();
            Mutex::new(Workspace::open(tree, purpose)).into()
        };
        let workspace =
            self.workspaces.borrow_mut().entry(purpose.folder()).or_insert_with(open).clone();
        let mut workspace = workspace.lock_owned().await;
        workspace.tree.branch = run.branch().cloned();
        workspace
    }
}

fn owner(slot: &Path) -> Option<RunId> {
    files::read_json(&slot.join("owner"))
}
