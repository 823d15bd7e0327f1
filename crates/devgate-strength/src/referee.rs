//! devgate's side of the conversations with warm runners: what to try, and what a result means.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::pin::pin;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::time::timeout;

use crate::ledger::{Fate, Ledger, MutantId};
use crate::protocol::{self, CONTROL, Order, Ran, Report, Tried};

/// A trial may take this many times as long as its tests did, and this many seconds more.
const SLOWDOWN: f64 = 5.0;
const SLACK: f64 = 1.0;

pub struct Referee<'a> {
    pub ledger: &'a RefCell<Ledger>,
    /// The ids of the tests that have had their turn.
    pub done: &'a BTreeSet<String>,
    /// Whether runners may stop once more tests could change nothing.
    pub may_stop_early: bool,
    /// After this, runners only report reach.
    pub last_trial: Instant,
    pub minutes: RefCell<Minutes>,
}

/// What came of all conversations of one run.
#[derive(Default)]
pub struct Minutes {
    pub ran: Vec<Ran>,
    /// The ids of the tests whose conversation came to its end.
    pub finished: Vec<String>,
    /// A runner died or hung, so some tests may not have run.
    pub lost_runner: bool,
    /// A mutant did that, and is dead now.
    pub killed_by_loss: bool,
}

impl Referee<'_> {
    /// Talks to each runner that connects during `run`. Gives the run up when it loses one.
    pub async fn preside<T>(
        &self,
        listener: &UnixListener,
        run: impl Future<Output = T>,
    ) -> Option<T> {
        let (mut run, mut conversations) = (pin!(run), FuturesUnordered::new());
        loop {
            tokio::select! {
                // A runner that the budget ends must not look like one that a mutant ended.
                biased;
                ended = &mut run => {
                    self.minutes.borrow_mut().lost_runner |= !conversations.is_empty();
                    return Some(ended);
                }
                Some(talked) = conversations.next() => if let Err::<(), io::Error>(error) = talked {
                    log::debug!("strength: a warm runner was lost: {error}");
                    self.minutes.borrow_mut().lost_runner = true;
                    return None;
                },
                Ok((stream, _)) = listener.accept() => {
                    conversations.push(self.converse(Runner(BufReader::new(stream))));
                }
            }
        }
    }

    async fn converse(&self, mut runner: Runner) -> io::Result<()> {
        let Report::Ran(tests) = runner.report().await? else { return Err(out_of_turn()) };
        let reaching = self.note(&tests);
        let mut kills: BTreeMap<&[usize], Vec<MutantId>> = BTreeMap::new();
        for (&id, chosen) in &reaching {
            if !self.ledger.borrow().is_open(id) {
                continue;
            }
            if Instant::now() > self.last_trial {
                self.ledger.borrow_mut().entry_mut(id).needs_own_run = true;
                continue;
            }
            let number = self.ledger.borrow().number(id);
            let limit = runner.start(number, chosen, &tests).await?;
            let tried = runner.result(limit).await;
            if tried.as_ref().is_ok_and(|tried| *tried == Tried::Passed) {
                continue;
            }
            self.ledger.borrow_mut().entry_mut(id).fate = Fate::Killed;
            self.minutes.borrow_mut().killed_by_loss |= tried.is_err();
            if let Tried::Failed(count) = tried? {
                kills.entry(&chosen[..count.clamp(1, chosen.len())]).or_default().push(id);
            }
        }
        // Tests that fail when they run again, or without the others, would kill anything.
        for (killers, killed) in kills {
            let control = match runner.start(CONTROL, killers, &tests).await {
                Ok(limit) => runner.result(limit).await,
                Err(error) => Err(error),
            };
            if !matches!(control, Ok(Tried::Passed)) {
                let mut ledger = self.ledger.borrow_mut();
                for id in killed {
                    let entry = ledger.entry_mut(id);
                    (entry.fate, entry.needs_own_run) = (Fate::Open, true);
                }
            }
            control?;
        }
        self.minutes.borrow_mut().finished.extend(tests.into_iter().map(|test| test.id));
        let wants_more = !self.may_stop_early || !self.ledger.borrow().is_settled();
        runner.order(&Order::End { wants_more }).await
    }

    /// Returns, for each mutant that is to be tried, the tests that reach it.
    fn note(&self, tests: &[Ran]) -> BTreeMap<MutantId, Vec<usize>> {
        let mut ledger = self.ledger.borrow_mut();
        let mut reaching: BTreeMap<MutantId, Vec<usize>> = BTreeMap::new();
        for (index, test) in tests.iter().enumerate().filter(|(_, it)| !self.done.contains(&it.id))
        {
            if !test.passed {
                ledger.note_strays(test.hits.iter().copied());
                continue;
            }
            ledger.hits.extend(&test.hits);
            let file = test.file.as_ref().and_then(|file| file.strip_prefix(&ledger.tree).ok());
            let file = file.map(|file| file.to_string_lossy().into_owned());
            for number in BTreeSet::from_iter(&test.hits) {
                let Some(id) = ledger.mutant_with(*number) else { continue };
                let entry = ledger.entry_mut(id);
                entry.test_files.insert(file.clone());
                entry.may_spread |= !test.is_apart;
                if entry.fate == Fate::Open {
                    reaching.entry(id).or_default().push(index);
                }
            }
        }
        self.minutes.borrow_mut().ran.extend_from_slice(tests);
        reaching
    }
}

struct Runner(BufReader<UnixStream>);

impl Runner {
    async fn report(&mut self) -> io::Result<Report> {
        let mut line = String::new();
        self.0.read_line(&mut line).await?;
        Ok(serde_json::from_str(&line)?)
    }

    async fn order(&mut self, order: &Order) -> io::Result<()> {
        self.0.write_all(&protocol::line(order)?).await
    }

    /// Returns the time limit of the trial, once that has begun.
    async fn start(&mut self, mutant: usize, chosen: &[usize], tests: &[Ran]) -> io::Result<f64> {
        let usual: f64 = chosen.iter().map(|index| tests[*index].seconds.clamp(0.0, 3600.0)).sum();
        let seconds = SLACK + SLOWDOWN * usual;
        self.order(&Order::Try { mutant, tests: chosen.to_vec(), seconds }).await?;
        let Report::Started = self.report().await? else { return Err(out_of_turn()) };
        Ok(seconds)
    }

    /// The runner keeps the time limit itself. One that cannot is given up a little later.
    async fn result(&mut self, seconds: f64) -> io::Result<Tried> {
        match timeout(Duration::from_secs_f64(seconds + 2.0 * SLACK), self.report()).await?? {
            Report::Tried(tried) => Ok(tried),
            _ => Err(out_of_turn()),
        }
    }
}

fn out_of_turn() -> io::Error {
    io::Error::other("a report came out of turn")
}
