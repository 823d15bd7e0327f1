//! How far a check's tests have come, while it runs.
//!
//! Adapters and shims append lines to one file: `+` for a test that is done, and a number for the
//! tests that a runner has collected.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::pin::pin;
use std::time::{Duration, Instant};

use devgate_model::check::Progress;
use tokio::sync::watch;

use crate::records::Request;

const INTERVAL: Duration = Duration::from_millis(250);

tokio::task_local! {
    static WATCHER: watch::Sender<Progress>;
}

/// Does `work`, and tells `see` of the tests of each check that it runs. Each starts from zero.
pub async fn with_progress<T>(work: impl Future<Output = T>, mut see: impl FnMut(Progress)) -> T {
    let (sender, mut receiver) = watch::channel(Progress::default());
    let mut work = pin!(WATCHER.scope(sender, work));
    loop {
        tokio::select! {
            output = &mut work => return output,
            Ok(()) = receiver.changed() => see(*receiver.borrow_and_update()),
        }
    }
}

impl Request {
    pub fn progress_file(&self) -> PathBuf {
        self.folder.join("progress")
    }

    /// Counts one test as done. A count that is lost changes no result.
    pub fn tick(&self) {
        let file = fs_err::OpenOptions::new().append(true).open(self.progress_file());
        file.and_then(|mut file| file.write_all(b"+\n")).ok();
    }
}

pub struct Counter {
    file: fs_err::File,
    /// The start of a line that is still being written.
    unread: String,
    progress: Progress,
    first_sign: Option<Instant>,
}

impl Counter {
    pub fn start(request: &Request) -> io::Result<Self> {
        fs_err::write(request.progress_file(), "")?;
        let file = fs_err::File::open(request.progress_file())?;
        Ok(Self { file, unread: String::new(), progress: Progress::default(), first_sign: None })
    }

    /// Counts until `process` has ended.
    pub async fn during<T>(mut self, process: impl Future<Output = T>) -> T {
        let mut process = pin!(process);
        loop {
            if let Ok(output) = tokio::time::timeout(INTERVAL, &mut process).await {
                return output;
            }
            if let Some(progress) = self.advance() {
                WATCHER.try_with(|watcher| watcher.send_replace(progress)).ok();
            }
        }
    }

    /// `None` when nothing has happened since the last call.
    fn advance(&mut self) -> Option<Progress> {
        self.file.read_to_string(&mut self.unread).ok()?;
        let lines: String = self.unread.drain(..=self.unread.rfind('\n')?).collect();
        for line in lines.lines() {
            match line.parse::<u32>() {
                Ok(collected) => {
                    // An earlier runner of the command may not have said how many tests it has.
                    let earlier = self.progress.expected.unwrap_or(0).max(self.progress.done);
                    self.progress.expected = Some(earlier.saturating_add(collected));
                }
                Err(_) => self.progress.done += 1,
            }
        }
        let Progress { done, expected, .. } = self.progress;
        let elapsed = self.first_sign.get_or_insert_with(Instant::now).elapsed();
        Some(Progress { done, expected: expected.filter(|expected| *expected >= done), elapsed })
    }
}
