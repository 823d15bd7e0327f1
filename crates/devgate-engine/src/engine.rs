//! One run in one process: its journal, its repository, and what its steps share.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use devgate_core::fact::{FORMAT, Fact, Header, Record};
use devgate_core::opening::Opening;
use devgate_core::run::Run;
use devgate_core::step::Step;
use devgate_forges::Forge;
use devgate_git::Repo;
use devgate_model::change::FileChange;
use devgate_model::ids::Commit;
use devgate_model::scrub::Scrubber;
use jiff::Timestamp;
use tokio::sync::{OnceCell, OwnedMutexGuard};

use crate::event::{Event, Session};
use crate::journal::Journal;
use crate::lock::Lock;
use crate::pool::{Slot, Use};
use crate::store::{RunDir, Store};
use crate::workspace::{Grounds, Workspace};
use crate::{Error, Result, files, known};

/// Long enough for a `status` to let go of the lock.
const LOCK_PATIENCE: Duration = Duration::from_millis(200);

pub struct Engine {
    pub(crate) repo: Repo,
    pub(crate) store: Store,
    pub(crate) dir: RunDir,
    pub(crate) session: Session,
    pub(crate) services: Services,
    pub(crate) branch: BranchState,
    run: RefCell<Rc<Run>>,
    /// How many steps earlier engines had started.
    inherited_steps: usize,
    /// `check` keeps none.
    journal: Option<(RefCell<Journal>, Lock)>,
    slot: OnceCell<Slot>,
    told: RefCell<BTreeSet<String>>,
    latest_changes: RefCell<Option<(Commit, Rc<Vec<FileChange>>)>>,
}

impl<'a> From<&'a Engine> for Grounds<'a> {
    fn from(engine: &'a Engine) -> Self {
        let busy_lock = engine.leased_slot().map(Slot::busy_lock);
        Self { repo: &engine.repo, store: &engine.store, dir: &engine.dir, busy_lock }
    }
}

/// Each is made when it is first needed.
#[derive(Default)]
pub struct Services {
    pub(crate) forge: OnceCell<Box<dyn Forge>>,
    pub(crate) scrubber: OnceCell<Scrubber>,
    pub(crate) wary_scrubber: OnceCell<Scrubber>,
}

impl Services {
    pub fn with(forge: Option<Box<dyn Forge>>) -> Self {
        Self { forge: OnceCell::new_with(forge), ..Self::default() }
    }
}

#[derive(Default)]
pub(crate) struct BranchState {
    /// Where this engine last saw or put the run's branch.
    pub tip: RefCell<Option<Commit>>,
    pub may_be_parked: Cell<bool>,
}

impl Engine {
    pub(crate) fn create(
        repo: Repo,
        mut opening: Opening,
        services: Services,
        session: &Session,
    ) -> Result<Self> {
        opening.settings.known_failures.extend(known::remembered(&Store::of(&repo)?));
        let header = Header { format: FORMAT, at: Timestamp::now(), opening };
        let run = Run::new(header.clone());
        let store = if run.is_static() { Store::of(&repo)? } else { Store::of(&repo)?.create()? };
        let dir = store.run(&run.opening.id);
        let mut journal = None;
        if run.keeps_journal() {
            store.assign_if_free(&repo)?;
            fs_err::create_dir_all(dir.path())?;
            let lock = Lock::try_take(&dir.lock())?.filter(|_| !dir.journal().exists());
            let lock =
                lock.ok_or_else(|| Error::new("another run got the same id", "try again"))?;
            journal = Some((Journal::create(&dir.journal(), &header)?.into(), lock));
        }
        Ok(Self::new(repo, store, run, journal, services, session))
    }

    /// Takes up a run that no engine is working on.
    pub async fn open(dir: &RunDir, session: &Session) -> Result<Self> {
        let id = &dir.id;
        let lock = Lock::take_within(&dir.lock(), LOCK_PATIENCE).await?.ok_or_else(|| {
            Error::new(
                format!("run {id} is running"),
                format!("follow it with `devgate wait {id}`, or end it with `devgate cancel {id}`"),
            )
        })?;
        Self::open_locked(dir, lock, session).await
    }

    /// As `open`, but waits its turn while another engine works on the run.
    pub async fn open_in_turn(dir: &RunDir, session: &Session) -> Result<Self> {
        Self::open_locked(dir, Lock::take(&dir.lock()).await?, session).await
    }

    async fn open_locked(dir: &RunDir, lock: Lock, session: &Session) -> Result<Self> {
        let (journal, mut run) = Journal::reopen(&dir.journal())?;
        files::remove(&dir.cancellation())?;
        let repo = dir.repository(&run).await?;
        let store = dir.store().create()?;
        store.assign_to(&repo)?;
        run.opening.checkout = repo.checkout().to_owned();
        Ok(Self::new(repo, store, run, Some((journal.into(), lock)), Services::default(), session))
    }

    fn new(
        repo: Repo,
        store: Store,
        run: Run,
        journal: Option<(RefCell<Journal>, Lock)>,
        services: Services,
        session: &Session,
    ) -> Self {
        Self {
            dir: store.run(&run.opening.id),
            repo,
            store,
            session: session.clone(),
            services,
            branch: BranchState::default(),
            inherited_steps: run.timeline.len(),
            run: Rc::new(run).into(),
            journal,
            slot: OnceCell::new(),
            told: RefCell::default(),
            latest_changes: RefCell::default(),
        }
    }

    /// The run as it is now. Later records do not change this copy.
    pub fn run(&self) -> Rc<Run> {
        self.run.borrow().clone()
    }

    /// Whether an earlier engine started the step and did not finish it.
    pub(crate) fn took_over(&self, run: &Run, step: &Step) -> bool {
        run.number_of(step).is_some_and(|number| number < self.inherited_steps)
    }

    pub fn dir(&self) -> &RunDir {
        &self.dir
    }

    pub(crate) fn record(&self, fact: Fact) -> Result<()> {
        let record = Record { at: Timestamp::now(), fact };
        if let Some((journal, _)) = &self.journal {
            journal.borrow_mut().append(&record)?;
        }
        Rc::make_mut(&mut self.run.borrow_mut()).apply(record);
        Ok(())
    }

    pub(crate) fn sync(&self) -> Result<()> {
        self.journal.as_ref().map_or(Ok(()), |(journal, _)| journal.borrow_mut().sync())
    }

    pub(crate) fn tell(&self, event: Event) {
        self.session.observer.see(&self.run(), event);
    }

    pub(crate) fn tell_once(&self, notice: &str) {
        if self.told.borrow_mut().insert(notice.to_owned()) {
            self.tell(Event::Notice(notice));
        }
    }

    pub(crate) async fn slot(&self) -> Result<&Slot> {
        let lease = || async {
            let slot = Slot::lease(&self.store, &self.dir.id).await?;
            if self.journal.is_some() {
                slot.reserve(&self.dir.id)?;
            }
            Ok(slot)
        };
        self.slot.get_or_try_init(lease).await
    }

    pub(crate) fn leased_slot(&self) -> Option<&Slot> {
        self.slot.get()
    }

    pub(crate) async fn enter(
        &self,
        run: &Run,
        purpose: Use,
    ) -> Result<OwnedMutexGuard<Workspace>> {
        self.repo.read_config().await?;
        Ok(self.slot().await?.enter(&self.repo, run, purpose).await)
    }

    pub(crate) fn logs(&self) -> Result<PathBuf> {
        fs_err::create_dir_all(self.dir.logs())?;
        Ok(self.dir.logs())
    }

    pub(crate) fn new_log(&self, name: &str) -> Result<PathBuf> {
        Grounds::from(self).new_log(name)
    }

    /// From the base to `at`. Several steps want the same, so the last is kept.
    pub(crate) async fn changes(&self, run: &Run, at: &Commit) -> Result<Rc<Vec<FileChange>>> {
        if at == run.base() {
            return Ok(Rc::default());
        }
        if let Some((_, changes)) =
            self.latest_changes.borrow().as_ref().filter(|(known, _)| known == at)
        {
            return Ok(changes.clone());
        }
        let changes = Rc::new(self.repo.changes(run.base(), at).await?);
        self.latest_changes.replace(Some((at.clone(), changes.clone())));
        Ok(changes)
    }
}
